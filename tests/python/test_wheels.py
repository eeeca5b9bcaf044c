"""Wheels in an image."""

import json
import uuid

import pytest
from support.packages import Package
from support.server import corrupt
from support.tiny_stack import compile_c
from support.wheels import Index, wheel

pytestmark = pytest.mark.real

SITE = "/opt/bundle/lib/python3.12/site-packages"

INSPECT = f"""
import base64, hashlib, importlib.metadata, json, os, subprocess
def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
def is_as_recorded(file):
    digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_binary()).digest())
    return not file.hash or file.hash.value == digest.decode().rstrip("=")
files = importlib.metadata.files("tool")
print(json.dumps({{
    "programs": [output(name) for name in ("tool-entry", "tool-script")],
    "files": sorted(map(str, files)),
    "recorded": all(map(is_as_recorded, files)),
    "nccl": os.path.realpath("{SITE}/nvidia/nccl/lib/libnccl.so.2"),
    "nccl_files": sorted(str(file) for file in importlib.metadata.files("nvidia-nccl-cu12")),
    "cudart": os.path.realpath("{SITE}/nvidia/cuda_runtime/lib/libcudart.so.12"),
    "cublas": os.path.realpath("/opt/bundle/lib/libcublas.so"),
    "pip": output("python", "-m", "pip", "check"),
}}))
"""

IMPORT_AS_STRANGER = """
import json, os, subprocess, sys
code = "import getpass, os; print(getpass.getuser(), os.access(os.environ['HOME'], os.W_OK))"
print(subprocess.check_output([sys.executable, "-c", code], env={"HOME": "/opt"}, text=True))
"""


def nvidia_wheel(name, version, directory, soname):
    files = {
        f"nvidia/{directory}/lib/{soname}": compile_c("int theirs;", "-shared", "-nostdlib"),
        f"nvidia/{directory}/include/header.h": "",
    }
    return wheel(name, version, files)


def test_wheels_install_as_pip_would_around_one_nccl_and_one_runtime(project):
    pins = ["nvidia-nccl-cu12==2.20.5", "nvidia-cuda-runtime-cu12", "nvidia-cublas-cu12"]
    tool = {
        "tool/__init__.py": "def main():\n    print('entry')\n",
        "tool/a, b.txt": "odd name",
        "tool-1.0.dist-info/entry_points.txt": "[console_scripts]\r\ntool-entry = tool:main\r\n",
        "tool-1.0.data/scripts/tool-script": "#!python\nprint('script')\n",
        "tool-1.0.data/data/share/tool/notes": "data",
        "tool-1.0.data/purelib/tool_more.py": "",
    }
    project.index.publish(
        wheel("tool", files=tool, requires=pins),
        wheel("triton", files={"triton/__init__.py": ""}),
        nvidia_wheel("nvidia-nccl-cu12", "2.20.5", "nccl", "libnccl.so.2"),
        nvidia_wheel("nvidia-cuda-runtime-cu12", "12.1.105", "cuda_runtime", "libcudart.so.12"),
        nvidia_wheel("nvidia-cublas-cu12", "12.1.3.1", "cublas", "libcublas.so.12"),
    )
    project.write('conda = ["pip", "nccl"]\npypi = ["tool", "triton"]')
    said = project.run("build").stderr
    assert "the image includes gcc and g++" in said

    seen = json.loads(project.python(INSPECT))
    assert seen["programs"] == ["entry", "script"]
    assert seen["recorded"]
    placed = {"../../../bin/tool-entry", "../../../share/tool/notes", "tool_more.py"}
    assert {*placed, "tool/a, b.txt", "tool-1.0.dist-info/INSTALLER"} <= set(seen["files"])
    assert seen["nccl"] == "/opt/bundle/lib/libnccl.so.2"
    assert seen["cudart"] == "/opt/bundle/lib/libcudart.so.12"
    assert any(name.endswith(".h") for name in seen["nccl_files"])
    assert seen["cublas"] == f"{SITE}/nvidia/cublas/lib/libcublas.so.12"
    assert seen["pip"] == "No broken requirements found."
    assert project.python(IMPORT_AS_STRANGER).endswith(" True")

    project.server.requests.clear()
    project.run("build", "--locked", "--offline")
    assert project.server.requests == []


def test_a_wheel_never_overwrites_a_conda_package_unnoticed(project):
    project.conda.append(Package("native-tool", files={"share/tool/settings": "conda's"}))
    project.index.publish(wheel("tool", files={"tool-1.0.data/data/share/tool/settings": "mine"}))
    project.write('conda = ["native-tool"]\npypi = ["tool"]')
    said = project.refusal("build")
    assert "/opt/bundle/share/tool/settings" in said
    assert "native-tool" in said


def test_a_download_must_be_the_locked_file(project):
    project.index.publish(wheel("fresh", files={"fresh.py": f"# {project.dir}"}))
    project.write('pypi = ["fresh"]')
    project.run("lock")
    project.server.misbehave("*.whl", corrupt)
    assert "SHA-256" in project.refusal("build")


def test_wheels_come_from_urls_directories_and_an_index_in_uvs_own_settings(project):
    marked = {"files": {"mark": str(uuid.uuid4())}}
    names = ("linked", "beside", "nearby", "indexed")
    linked, beside, nearby, indexed = (wheel(name, "1.0+local", **marked) for name in names)
    project.index.publish(indexed)
    project.write_files("www", dict([linked]))
    project.write_files("some wheels", dict([beside]))
    Index(project.dir / "own index").publish(nearby)
    project.write_files(".", {"site.toml": f'index-url = "{project.server.url}/simple"\n'})
    project.env.update(UV_DEFAULT_INDEX=None, UV_CONFIG_FILE=project.dir / "site.toml")
    project.write(
        f'indexes = ["own index/simple"]\npypi = ["linked @ {project.server.url}/{linked[0]}", '
        f'"some wheels/{beside[0]}", "nearby", "indexed"]'
    )
    project.run("fetch", "--to", "carried")
    assert project.versions() == dict.fromkeys(names, "1.0+local")
    for name, data in (linked, beside, nearby, indexed):
        (carried,) = (project.dir / "carried").glob(f"*{name}")
        assert carried.read_bytes() == data
