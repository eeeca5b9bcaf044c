"""Makes tiny wheels and source releases, and an index (PEP 503) of them."""

import gzip
import hashlib
import json
import struct
from urllib.parse import quote

from support.packages import tar_bytes, zip_bytes
from support.tiny_stack import compile_c


def metadata(name, version, requires=(), more=""):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return "\n".join([*lines, *(f"Requires-Dist: {each}" for each in requires), more])


def wheel(name, version="1.0", files=None, requires=(), tag="py3-none-any", more=""):
    """Returns (file name, bytes). Without `files` it has one module, which knows its version."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    members = {
        **({f"{module}.py": f"version = {version!r}\n"} if files is None else files),
        f"{info}/METADATA": metadata(name, version, requires, more),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/RECORD": "",
    }
    return f"{module}-{version}-{tag}.whl", zip_bytes(members)


# Runs build.py, and packs package/. Like many real backends, it dates files by the clock.
BACKEND = """
import json, os, pathlib, runpy, zipfile

project = json.loads(pathlib.Path("project.json").read_text())
stem = project["stem"]

def get_requires_for_build_wheel(config_settings=None):
    return project["later"]

def prepare_metadata_for_build_wheel(directory, config_settings=None):
    info = pathlib.Path(directory, f"{stem}.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(project["metadata"])
    return info.name

def build_wheel(directory, config_settings=None, metadata_directory=None):
    os.makedirs("package", exist_ok=True)
    runpy.run_path("build.py")
    name = f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(directory, name), "w") as wheel:
        for path in pathlib.Path("package").rglob("*"):
            wheel.write(path, path.relative_to("package"))
        wheel.writestr(f"{stem}.dist-info/METADATA", project["metadata"])
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\\n")
    return name
"""


def source(name, files=None, build="", requires=(), build_requires=(), later=(), version="1.0"):
    """The files of a project. `later` are build requirements that only its backend tells."""
    project = {
        "stem": f"{name}-{version}",
        "metadata": metadata(name, version, requires),
        "later": list(later),
    }
    return {
        "pyproject.toml": f"[build-system]\nrequires = {json.dumps(list(build_requires))}\n"
        'build-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND,
        "project.json": json.dumps(project),
        "build.py": build,
        **(files or {}),
    }


def release(name, files, version="1.0"):
    """Returns (file name, bytes) of a source release."""
    top = f"{name}-{version}"
    archive = tar_bytes({f"{top}/{path}": content for path, content in files.items()})
    return f"{top}.tar.gz", gzip.compress(archive, mtime=0)


def library(*architectures):
    """A shared library with one cubin for each architecture, as nvcc would lay them out."""
    payload = b".text.kernel".ljust(16, b"\0")
    entries = b"".join(
        struct.pack("<HHIQIIHHIIIQQQ", 2, 0x0101, 64, len(payload), 0, 0, 0, 0, arch, 0, 0, 0, 0, 0)
        + payload
        for arch in architectures
    )
    fatbin = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    code = '__attribute__((section(".nv_fatbin"), aligned(8))) const unsigned char code[] = {%s};'
    text = code % ",".join(map(str, fatbin)) if architectures else "int code;"
    return compile_c(text, "-shared", "-nostdlib")


class Index:
    def __init__(self, directory, with_hashes=True):
        self.dir, self.with_hashes = directory, with_hashes

    def publish(self, *files):
        for name, data in files:
            project = self.dir / "simple" / name.split("-")[0].lower().replace("_", "-")
            project.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(data)
            fragment = f"#sha256={hashlib.sha256(data).hexdigest()}" if self.with_hashes else ""
            with (project / "index.html").open("a") as page:
                page.write(f'<a href="{quote(name)}{fragment}">{name}</a>\n')
