"""What a [[kernel]] compile can see, and when it runs again."""

import pytest
from support.images import Image
from support.packages import Package
from support.server import IMPATIENT, Server, serve

pytestmark = pytest.mark.cold

KERNEL = '[[kernel]]\nname = "ops"\nsources = ["ops/*.cu"]\ninclude = ["headers"]\n'
FILES = {
    "ops/add.cu": '#include "local.cuh"\n',
    "ops/mul.cu": "#ifdef RARE\n  #  include <shared.h>\n#endif\n",
    "ops/local.cuh": '#include "../deep/inner.inc"\n',
    "deep/inner.inc": "",
    "headers/shared.h": "",
    "headers/unused.h": "",
}


def objects(tiny):
    return set(tiny.bundle.cache.glob("*/objects/**/ops-*.o"))


def test_only_sources_that_include_an_edited_header_are_compiled_again(tiny):
    image = Image(tiny.build(KERNEL, files=FILES))
    assert "/opt/bundle/lib/libops.so" in image
    assert len(objects(tiny)) == 2

    for edited, recompiled in {
        "deep/inner.inc": [FILES["ops/add.cu"]],
        "headers/shared.h": [FILES["ops/mul.cu"]],
        "ops/shared.h": [FILES["ops/mul.cu"]],  # new, and could now be the one found
        "headers/unused.h": [],
    }.items():
        before = objects(tiny)
        tiny.build(KERNEL, files={edited: "// edited\n"})
        assert [path.read_text() for path in objects(tiny) - before] == recompiled


def test_a_computed_include_depends_on_every_header_in_reach(tiny):
    tiny.build(KERNEL, files={**FILES, "ops/mul.cu": "#include CHOSEN\n"})
    before = objects(tiny)
    tiny.build(KERNEL, files={"headers/unused.h": "// edited\n"})
    assert [path.read_text() for path in objects(tiny) - before] == ["#include CHOSEN\n"]


def test_a_source_saved_in_mid_build_is_not_cached_under_its_old_text(tiny):
    def save_then_serve(handler):
        (tiny.dir / "ops/add.cu").write_text("// second text\n")
        serve(handler)

    files = {"ops/add.cu": "// first text\n", "headers/unused.h": ""}
    with Server(tiny.channel.parent) as server:
        server.misbehave("*cuda-nvcc-impl*", save_then_serve)
        env = {**IMPATIENT, "CONDA_CHANNEL_ALIAS": server.url}
        tiny.build(KERNEL, files=files, env=env)
        assert (tiny.dir / "ops/add.cu").read_text() == "// second text\n"
        image = Image(tiny.build(KERNEL, files=files, env=env))
    assert image.contents["/opt/bundle/lib/libops.so"].endswith(b"// first text\n")


def test_cached_objects_need_no_compiler(tiny):
    first = tiny.build(KERNEL, files=FILES).read_bytes()
    tiny.run("cache", "clean", "--keep-objects", check=True)
    for compiler in tiny.channel.glob("linux-64/*_impl_*"):
        compiler.unlink()
    assert tiny.build(KERNEL).read_bytes() == first


@pytest.mark.parametrize("flag", ["-march=native", "-arch=native", "--gpu-architecture=native"])
def test_compiling_for_the_build_machine_is_refused(tiny, flag):
    result = tiny.try_build(f'{KERNEL}flags = ["{flag}"]', files=FILES)
    assert result.returncode != 0
    assert "native" in result.stderr
    assert "build machine" in result.stderr


def test_text_that_nvcc_would_give_to_a_shell_is_refused(tiny):
    result = tiny.try_build(KERNEL, files={**FILES, "ops/$(id).cu": ""})
    assert "nvcc cannot take the '$' in the path ops/$(id).cu" in result.stderr
    (tiny.dir / "ops/$(id).cu").unlink()
    result = tiny.try_build(f'{KERNEL}flags = ["-Xcompiler=-O2;id"]')
    assert "nvcc would let a shell interpret the ';'" in result.stderr


def test_adding_a_package_does_not_compile_the_operators_again(tiny):
    tiny.publish(Package("extra"))
    tiny.build()
    result = tiny.try_build('[packages]\nconda = ["extra"]', check=True)
    assert "Compiling" not in result.stderr
