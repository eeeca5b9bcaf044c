"""[[extension]]: Python packages built in the chroot."""

import hashlib
import json
import uuid
import zipfile

import pytest
from support.edits import saved_when_read
from support.keys import key_pair
from support.wheels import library, release, source, wheel

pytestmark = pytest.mark.real

REPORT_SURROUNDINGS = """
import json, os, pathlib, socket, cpuinfo, early, later, shared
seen = {
    "env": dict(os.environ),
    "modules": [early.version, later.version, shared.version],
    "vendored": [pathlib.Path(p).read_text() for p in ("third/party/a.h", "single.h", "mine/b.h")],
    "reaches_index": socket.socket().connect_ex(("127.0.0.1", int(os.environ["PORT"]))) == 0,
    "avx": "avx2" in cpuinfo.get_cpu_info()["flags"],
}
pathlib.Path("package/seen.json").write_text(json.dumps(seen))
"""

PATCH = """\
--- a/package/ops.py
+++ b/package/ops.py
@@ -1 +1 @@
-state = "as released"
+state = "patched"
"""


def download(project, name, data):
    project.write_files("www/files", {name: data})
    digest = hashlib.sha256(data).hexdigest()
    return f'url = "{project.server.url}/files/{name}", sha256 = "{digest}"'


def saved(project, member):
    (path,) = (project.dir / "wheels").glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        return archive.read(member).decode()


def test_builds_a_source_release_with_all_that_it_needs_locked(project):
    files = source(
        "ops",
        {"package/ops.py": 'state = "as released"\n'},
        build=REPORT_SURROUNDINGS,
        requires=["shared>=2"],
        build_requires=["early", "shared<2"],
        later=["later"],
    )
    project.index.publish(release("ops", files), wheel("ops"), wheel("user", requires=["ops"]))
    project.index.publish(wheel("early"), wheel("later"), wheel("shared"), wheel("shared", "2.0"))
    project.write_files(".", {"fix.patch": PATCH, "headers/b.h": "local"})
    project.write(
        'pypi = ["user"]\n[[extension]]\nsource = "ops==1.0"\npatches = ["fix.patch"]\n'
        f'env = {{ GREETING = "it\'s $HOME", PORT = "{project.server.server_port}" }}\nvendor = [\n'
        f'{{ to = "third/party", {download(project, *release("dep", {"a.h": "archived"}))} }},\n'
        f'{{ to = "single.h", {download(project, "one.h", b"single")} }},\n'
        '{ to = "mine", path = "headers" }]'
    )
    project.run("build", "--wheels", "wheels", "--jobs", "1")

    assert project.versions() == {"user": "1.0", "shared": "2.0"}
    assert {"early", "later"} <= set(project.versions("build"))
    assert len(project.locked("source", "build")) == 3
    assert project.python("import ops, shared; print(ops.state, shared.version)") == "patched 2.0"
    assert "import\tops\n" in project.inside("cat", "/opt/bundle/share/bundle/image.conf")

    seen = json.loads(saved(project, "seen.json"))
    assert seen["modules"] == ["1.0", "1.0", "1.0"]
    assert seen["vendored"] == ["archived", "single", "local"]
    assert not seen["reaches_index"]
    assert not seen["avx"]
    expected = {
        "GREETING": "it's $HOME",
        "CUDA_HOME": "/usr/local/cuda",
        "TORCH_CUDA_ARCH_LIST": "9.0",
        "DS_ACCELERATOR": "cuda",
        "MAX_JOBS": "1",
    }
    assert expected.items() <= seen["env"].items()
    assert "UV_DEFAULT_INDEX" not in seen["env"]


def test_wheels_are_cached_and_reproducible_and_an_edit_needs_no_network(project):
    files = source("ops", {"package/ops.py": "value = 1\n", "notes": str(uuid.uuid4())})
    project.write_files(".", files)
    project.write('[[extension]]\nsource = "."')
    built = project.dir / "wheels" / "ops-1.0-py3-none-any.whl"
    assert "Building ." in project.run("build", "--wheels", "wheels").stderr
    first = built.read_bytes()

    project.write_files(".", {"__pycache__/backend.pyc": "", ".git/HEAD": "moved"})
    assert "Building ." not in project.run("build").stderr

    project.write_files(".", {"notes": str(uuid.uuid4())})
    said = project.run("build", "--locked", "--offline", "--wheels", "wheels").stderr
    assert "Building ." in said
    assert built.read_bytes() == first


def test_a_command_builds_with_setuptools_on_top_of_an_earlier_extension(project):
    project.write_files("base", source("base", {"package/base.py": "NAME = 'inner'\n"}))
    setup = "import base, setuptools\nsetuptools.setup(name=base.NAME, py_modules=['inner'])\n"
    # Its root has bytecode of the kind that is tied to a hash, and so is valid at any time.
    setup += "import json\nfor module in json, setuptools:\n"
    setup += "    assert open(module.__cached__, 'rb').read()[4] & 1\n"
    files = {
        "pyproject.toml": '[build-system]\nrequires = ["setuptools", "base"]\n',
        "csrc/setup_cuda.py": setup,
        "csrc/inner.py": "value = 'from the command'\n",
    }
    project.write(
        '[[extension]]\nsource = "./base"\n'
        f"[[extension]]\nsource = {{ {download(project, *release('outer', files))} }}\n"
        'command = "cd csrc && python setup_cuda.py bdist_wheel"'
    )
    project.run("build")
    assert project.python("import inner; print(inner.value)") == "from the command"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            "import socket; socket.getaddrinfo('sources.invalid', 443)",
            "`vendor` key",
        ),
        (
            "import os, signal; os.kill(os.getpid(), signal.SIGKILL)",
            "killed for lack of memory",
        ),
        ("import undeclared.part", "imports undeclared without declaring it"),
    ],
)
def test_a_failed_build_names_its_cause(project, build, message):
    project.write_files("ops", source("ops", build=build))
    project.write('[[extension]]\nsource = "./ops"')
    said = project.refusal("build")
    assert message in said
    assert "extension ./ops: building it failed" in said
    assert not (project.dir / "app.tar").exists()


def test_a_patch_that_does_not_apply_is_named(project):
    project.write_files("ops", source("ops", {"package/ops.py": "something else\n"}))
    project.write_files(".", {"fix.patch": PATCH})
    project.write('[[extension]]\nsource = "./ops"\npatches = ["fix.patch"]')
    assert "applying fix.patch failed" in project.refusal("lock")


@pytest.mark.parametrize(
    ("architectures", "setting", "message"),
    [
        ((), "", "no cubin for sm_90, nor any GPU code at all"),
        ((80,), "", "follow TORCH_CUDA_ARCH_LIST"),
        ((80, 90), "", None),
        ((), "gpu = false", None),
    ],
)
def test_cuda_sources_must_give_a_cubin_for_each_target(project, architectures, setting, message):
    files = {"kernel.cu": "", "package/ops/libops.so": library(*architectures)}
    project.write_files("ops", source("ops", files))
    project.write(f'[[extension]]\nsource = "./ops"\n{setting}')
    if message:
        assert message in project.refusal("build")
    else:
        assert project.run("build").returncode == 0


def test_an_op_that_deepspeed_skipped_fails_the_build(project):
    listing = "installed_ops={'async_io': False, 'fused_adam': 1}\n"
    files = {"package/deepspeed/git_version_info_installed.py": listing}
    project.write_files("ds", source("deepspeed", files))
    env = 'env = { DS_BUILD_FUSED_ADAM = "1", DS_BUILD_AIO = "1" }'
    project.write(f'[[extension]]\nsource = "./ds"\n{env}')
    assert "DS_BUILD_AIO=1 is set, but DeepSpeed found async_io" in project.refusal("build")


def test_fetch_gathers_all_that_an_offline_build_of_an_extension_needs(project):
    files = source("ops", {"package/ops.py": ""}, requires=["used"], build_requires=["helper"])
    project.index.publish(release("ops", files), wheel("used"), wheel("helper"))
    project.write('[[extension]]\nsource = "ops"')
    project.run("fetch", "--to", "carried")
    for name in ("ops-1.0.tar.gz", wheel("used")[0], wheel("helper")[0]):
        assert list((project.dir / "carried").rglob(f"*{name}"))


def test_a_source_leaves_out_what_it_is_told_to_and_refuses_a_key(project):
    listing = "import os; open('package/seen', 'w').write(' '.join(sorted(os.listdir('.'))))"
    files = {"package/ops.py": "", "README.md": "", "a.md": "", "big": "", "e/conda-meta/x": ""}
    project.write_files("ops", source("ops", {**files, ".dockerignore": "*.md\n.*"}, build=listing))
    key_pair(project.dir / "ops")
    (project.dir / "ops/shared").symlink_to("../shared")
    entry = '[[extension]]\nsource = "./ops"\nexclude = ["big", "*.pub"]\n'
    project.write(entry)
    said = project.refusal("lock")
    assert "ops/key.pem holds a private key" in said

    project.write(entry + said[said.index("[[extension.vendor]]") :])
    said = project.run("build", "--wheels", "wheels").stderr
    assert said.count("left out of ops: ") == 1
    assert "shared is a link to ../shared, which its build cannot see" in said
    seen = set(saved(project, "seen").split())
    assert {"README.md", "key.pem"} <= seen
    assert not seen & {"a.md", "big", "e", "key.pub"}


def test_a_source_saved_in_mid_build_is_not_cached_under_its_old_text(project):
    good = f"rate = 'good'  # {uuid.uuid4()}\n"
    project.write_files("ops", source("ops", {"package/ops.py": good}))
    project.write_files("later", {"x": ""})
    project.write('[[extension]]\nsource = "./ops"\nvendor = { to = "later", path = "later" }')
    project.run("lock")
    with saved_when_read(project.dir / "later", project.dir / "ops/package/ops.py", "edited"):
        assert "ops.py changed while it was being read" in project.refusal("build")
    project.write_files("ops", {"package/ops.py": good})
    project.run("build", "--wheels", "wheels")
    assert saved(project, "ops.py") == good
