"""Projects with conda-forge's real Python and uv, stand-ins for CUDA, and a loopback index."""

import dataclasses
import functools
import json
import shutil

import pytest
from support.packages import write_channel
from support.server import IMPATIENT, Server, serve
from support.tiny_stack import ENTRYPOINT_SOURCE, compile_c, executable, stack_packages
from support.wheels import Index

STAND_INS = ("cuda", "nccl", "gcc_", "gxx_")


@functools.cache
def stand_ins():
    """Their programs are static here, since conda-forge's glibc is older than this machine's."""
    packages = {each.name: each for each in stack_packages() if each.name.startswith(STAND_INS)}
    gcc = packages["gcc_impl_linux-64"]
    program = {"share/stand-ins/program": executable(compile_c(ENTRYPOINT_SOURCE, "-static"))}
    packages[gcc.name] = dataclasses.replace(gcc, files={**gcc.files, **program})
    return tuple(packages.values())


def serve_pages(handler):
    """An index's pages are directories, and must say that they are HTML."""
    page = handler.file / "index.html"
    if page.is_file():
        handler.reply(200, page.read_bytes(), {"Content-Type": "text/html"})
    else:
        serve(handler)


class Project:
    def __init__(self, directory, bundle, server):
        self.dir, self.bundle, self.server = directory, bundle, server
        self.manifest = directory / "app.toml"
        self.index = Index(server.root)
        self.env = {**IMPATIENT, "UV_DEFAULT_INDEX": f"{server.url}/simple"}
        self.conda = list(stand_ins())

    def write_files(self, directory, files):
        for name, content in files.items():
            path = self.dir / directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def write(self, more):
        """Writes the manifest, whose last table is [packages]."""
        shutil.rmtree(self.dir / "channel", ignore_errors=True)
        write_channel(self.dir / "channel", self.conda)
        self.manifest.write_text(
            '[image]\ncompression = "none"\n[versions]\ncuda = "12.9"\npython = "3.12"\n'
            '[target]\ngpus = ["H100"]\n[packages]\nchannels = ["./channel", "conda-forge"]\n'
            f"{more}\n"
        )

    def run(self, command, *arguments, env=None, check=True):
        variables = {**self.env, **(env or {})}
        return self.bundle(command, self.manifest, *arguments, env=variables, check=check)

    def refusal(self, command, *arguments, status=1):
        process = self.run(command, *arguments, check=False)
        assert process.returncode == status, process.stderr
        return process.stderr

    def locked(self, kind="wheel", env="run"):
        """The lock's packages, by name."""
        packages = json.loads((self.dir / "app.lock").read_text())["packages"]
        return {p["name"]: p for p in packages if p["kind"] == kind and env in p["env"]}

    def versions(self, env="run"):
        return {name: package["version"] for name, package in self.locked(env=env).items()}

    def inside(self, *command):
        return self.bundle("run", self.dir / "app.tar", *command, check=True).stdout

    def python(self, code):
        return self.inside("python", "-c", code).strip()


@pytest.fixture
def project(tmp_path, real_bundle):
    with Server(tmp_path / "www") as server:
        server.misbehave("*/", serve_pages)
        yield Project(tmp_path, real_bundle, server)
    (tmp_path / "app.tar").unlink(missing_ok=True)
