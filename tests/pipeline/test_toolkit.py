"""versions.toolkit, with stand-in toolkits of each layout."""

import hashlib
import json
import shutil

import pytest
from support.images import Image
from support.server import Server
from support.toolkits import (
    cuda_11_packages,
    write_debian_packages,
    write_directory,
    write_linked_directory,
    write_nvidia_package,
    write_redistributables,
)


@pytest.fixture
def project(tiny):
    tiny.publish(*cuda_11_packages(tiny.packages.values()))
    configure(tiny)
    return tiny


def configure(project, toolkit='"toolkit"', more=""):
    line = f"toolkit = {toolkit}" if toolkit else ""
    project.manifest.write_text(f'[versions]\ncuda = "11.8"\npython = false\n{line}\n{more}\n')


def build(project, *arguments, **options):
    project.run("build", project.manifest, "-o", "out.tar", *arguments, check=True, **options)
    return project.dir / "out.tar"


def refusal(project, *arguments):
    result = project.run("lock", project.manifest, *arguments)
    assert result.returncode != 0
    return result.stderr


def lock_text(project):
    return project.manifest.with_suffix(".lock").read_text()


@pytest.mark.parametrize(
    "write",
    [
        write_directory,
        write_linked_directory,
        write_redistributables,
        write_debian_packages,
        write_nvidia_package,
    ],
)
def test_every_layout_gives_the_same_cuda_home(project, write):
    write(project.dir / "toolkit")
    script = """
        set -e; cd $CUDA_HOME
        cat include/alias.h nvvm/libdevice/libdevice.10.bc lib64/stubs/libcuda.so
        bin/ptxas; nvvm/bin/cicc
        echo source > /tmp/a.cu; bin/nvcc -c /tmp/a.cu -o /tmp/a.o; cat /tmp/a.o
        [[ lib64/libcudart.so -ef /opt/bundle/lib/libcudart.so.11.0 ]]
        [[ $(< /opt/bundle/bin/nvcc.profile) = *CICC_PATH* ]]
        [[ ! -e bin/cuda-gdb && ! -e lib64/libcublas_static.a ]]
    """
    result = project.run("shell", project.manifest, "--", "bash", "-c", script, check=True)
    assert result.stdout == "#define CUDART_VERSION  11080\nbitcodestubsource\n"
    assert str(project.dir) not in lock_text(project)
    assert json.loads(lock_text(project))["toolkit"]["version"] == "11.8"


def test_it_compiles_a_kernel_and_enters_the_image_only_when_asked(project):
    write_debian_packages(project.dir / "toolkit")
    (project.dir / "op.cu").write_text("the kernel's text")
    configure(project, more='[[kernel]]\nname = "op"\nsources = ["op.cu"]')
    image = Image(build(project))
    assert image.contents["/opt/bundle/lib/libop.so"].endswith(b"the kernel's text")
    assert not [path for path in image.members if "nvcc" in path or "/targets/" in path]

    configure(project, more='[image]\ncompiler = "cuda"')
    image = Image(build(project))
    assert "release 11.8" in image.text("/opt/bundle/bin/nvcc")
    assert image.env["CUDA_HOME"] == "/usr/local/cuda"
    assert "own use only" in project.run("inspect", "out.tar", "--json", check=True).stdout


def test_a_directory_is_pinned_by_the_files_that_are_used(project):
    toolkit = project.dir / "toolkit"
    write_directory(toolkit)
    build(project)
    (toolkit / "bin/cuda-gdb").write_text("patched")
    project.run("lock", project.manifest, "--locked", check=True)

    compiler = toolkit / "bin/nvcc"
    compiler.write_text(compiler.read_text().replace("inputs=()", "inputs=(/etc/hosts)"))
    assert "the toolkit in toolkit is not the locked one" in refusal(project, "--locked")
    assert b"localhost" in Image(build(project)).contents["/opt/bundle/lib/libbundleops.so"]


def test_a_changed_archive_makes_the_lock_stale(project):
    write_redistributables(project.dir / "toolkit")
    project.run("lock", project.manifest, check=True)
    write_redistributables(project.dir / "toolkit", release="11.7")
    assert "archive toolkit/cuda_nvcc-linux" in refusal(project, "--locked")
    assert "its nvcc is CUDA 11.7's, but its headers are CUDA 11.8's" in refusal(project)


@pytest.mark.cold
def test_fetched_archives_stand_in_for_downloads_and_local_files(project):
    served = project.dir / "served"
    write_redistributables(served)
    runtime, compiler = sorted(served.iterdir())
    local = runtime.rename(project.dir / runtime.name)
    digest = hashlib.sha256(compiler.read_bytes()).hexdigest()
    with Server(served) as server:
        url = f"{server.url}/{compiler.name}".replace("//", "//user:hunter2@", 1)
        configure(project, f'["{local.name}", {{ url = "{url}", sha256 = "{digest}" }}]')
        online = build(project).read_bytes()
        project.run("fetch", project.manifest, "--to", "carried", check=True)
    assert "hunter2" not in lock_text(project)
    packages = json.loads(lock_text(project))["packages"]
    (locked,) = [package for package in packages if package["sha256"] == digest]
    assert (locked["kind"], locked["name"], locked["version"]) == (
        "toolkit",
        "cuda_nvcc",
        "11.8.89",
    )
    assert (locked["size"], locked["env"]) == (compiler.stat().st_size, ["build"])

    local.unlink()
    shutil.rmtree(project.channel)
    shutil.rmtree(project.dir / "cache")
    assert build(project, "--offline", "--locked", "--from", "carried").read_bytes() == online


def test_a_toolkit_of_another_release_is_refused(tiny):
    write_directory(tiny.dir / "toolkit")
    result = tiny.try_build('toolkit = "toolkit"')
    assert result.returncode == 1
    assert (
        'tiny.toml:4: versions.toolkit: it is CUDA 11.8, but versions.cuda = "12.9"'
        in result.stderr
    )
    assert not (tiny.dir / "tiny.lock").exists()


def test_refusals_name_what_is_missing(project):
    assert f"versions.toolkit: cannot find {project.dir}/toolkit" in refusal(project)

    write_debian_packages(project.dir / "toolkit")
    next(project.dir.glob("toolkit/nvidia-cuda-dev*")).unlink()
    message = refusal(project)
    assert "it has no cuda_runtime_api.h" in message
    assert "nvidia-cuda-dev" in message

    write_directory(project.dir / "wrapped")
    (project.dir / "wrapped/bin/nvcc").write_text("#!/bin/sh\nexec /elsewhere/nvcc\n")
    configure(project, '"wrapped"')
    assert "its nvcc states no version" in refusal(project)

    configure(project, None)
    assert "CUDA 11.8 needs versions.toolkit: conda-forge has no nvcc before 12" in refusal(project)
