"""The one real tarball in real Docker, Podman and Apptainer."""

import contextlib
import json

import pytest
from support.engines import STRANGER, Apptainer, docker, podman

pytestmark = [pytest.mark.engines, pytest.mark.real]

NAME = "localhost/default:latest"


@pytest.fixture(scope="module", params=["docker", "podman", "apptainer"])
def engine(request, engine_home, conda_program, default_image):
    def apptainer(home):
        return contextlib.nullcontext(Apptainer(conda_program("apptainer"), home))

    start = {"docker": docker, "podman": podman, "apptainer": apptainer}[request.param]
    with engine_home() as home, start(home) as engine:
        engine.load(default_image)
        yield engine


def statuses(output):
    report = json.loads(output)
    assert report["status"] == "pass"
    return {check["name"]: check["status"] for check in report["checks"]}


def test_it_keeps_its_name_and_its_entrypoint(engine):
    assert f"Self-test of {NAME}:" in engine.run(NAME, "--no-gpu")
    if not isinstance(engine, Apptainer):  # which has files, not names
        assert engine.names() == [NAME]


def test_every_file_arrives_intact(engine):
    checks = statuses(engine.run(NAME, "--no-gpu", "--integrity", "--json"))
    assert checks["image.files"] == checks["image.libraries.nccl"] == "pass"


def test_python_works_and_the_hosts_modules_stay_out(engine):
    (engine.home / "ssl.py").write_text("raise SystemExit('the host has leaked in')")
    script = "import ssl, sqlite3, zlib; print(ssl.__file__)"
    host = {"PYTHONPATH": engine.home, "PYTHONHOME": engine.home}
    assert engine.run(NAME, "python", "-P", "-c", script, env=host).startswith("/opt/bundle/")


def test_a_stranger_on_a_read_only_root(engine):
    assert statuses(engine.run(NAME, "--no-gpu", "--json", stranger=True))["image.python"] == "pass"
    script = (
        "import os, ssl, sqlite3, zlib; "
        "print(os.getuid(), os.statvfs('/opt').f_flag & os.ST_RDONLY)"
    )
    assert engine.run(NAME, "python", "-P", "-c", script, stranger=True) == f"{STRANGER} 1\n"
