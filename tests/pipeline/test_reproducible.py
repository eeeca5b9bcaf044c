"""The same inputs give the same bytes."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.programs import BUNDLE
from support.server import IMPATIENT, Server

pytestmark = pytest.mark.cold

MANIFEST = """
[image]
trim = true
[[files]]
from = "app"
to = "/app"
[[kernel]]
name = "ops"
sources = ["add.cu"]
"""
FILES = {"app/模型 v1.txt": "weights", "add.cu": "// adds"}
STRANGER = 54321


def test_whatever_the_directory_user_umask_locale_time_or_jobs(tiny):
    tiny.run("cache", "clean", check=True)
    expected = tiny.build(MANIFEST, "--jobs", "4", files=FILES, env={"LC_ALL": "C.UTF-8"})

    with tempfile.TemporaryDirectory(suffix=" 别处") as name:
        elsewhere = Path(name)
        for item in ("app", "mirror"):
            shutil.copytree(tiny.dir / item, elsewhere / item)
        for item in (tiny.manifest, tiny.dir / "add.cu", BUNDLE):
            shutil.copy(item, elsewhere)
        os.utime(elsewhere / "app/模型 v1.txt", (1, 1))
        subprocess.run(["chmod", "-R", "a+rwX", elsewhere], check=True)
        stranger = {"user": STRANGER, "group": STRANGER, "extra_groups": []}
        subprocess.run(
            [elsewhere / BUNDLE.name, "build", "tiny.toml", "-j1", "--channel-alias", "mirror"],
            cwd=elsewhere,
            env={"HOME": name, "LC_ALL": "C", "TZ": "Asia/Shanghai", "SOURCE_DATE_EPOCH": "5"},
            umask=0o077,
            check=True,
            **(stranger if os.geteuid() == 0 else {}),
        )
        assert (elsewhere / "tiny.tar").read_bytes() == expected.read_bytes()


def test_an_unchanged_build_makes_no_request_and_reports_its_stages(tiny):
    with Server(tiny.channel.parent) as server:
        env = {"CONDA_CHANNEL_ALIAS": server.url, **IMPATIENT}
        first = tiny.build(MANIFEST, files=FILES, env=env).read_bytes()
        server.requests.clear()
        result = tiny.try_build(MANIFEST, "--json", output="again.tar", env=env, check=True)
    assert server.requests == []
    assert (tiny.dir / "again.tar").read_bytes() == first

    summary = json.loads(result.stdout)
    assert summary["size"] == len(first)
    assert summary["digest"].encode() in first
    assert {"lock", "install", "compile", "audit", "pack", "total"} <= summary["seconds"].keys()
    assert "no kernel ran" in result.stderr


def test_an_offline_build_from_fetched_files_is_the_same_and_can_recompile(tiny):
    expected = tiny.build(MANIFEST, files=FILES).read_bytes()
    tiny.run("fetch", tiny.manifest, "--to", "carried", check=True)
    shutil.rmtree(tiny.channel)
    shutil.rmtree(tiny.bundle.cache)

    offline = (MANIFEST, "--offline", "--from", "carried")
    assert tiny.build(*offline).read_bytes() == expected
    assert tiny.build(*offline, files={"add.cu": "// edited"}).read_bytes() != expected


def test_all_that_an_offline_build_lacks_is_listed_at_once(tiny):
    tiny.run("fetch", tiny.write(), "--to", "carried", check=True)
    shutil.rmtree(tiny.bundle.cache)
    for name in ("nccl", "gcc_impl"):
        next((tiny.dir / "carried").rglob(f"{name}*")).unlink()
    result = tiny.try_build("", "--offline", "--from", "carried")
    assert result.returncode == 1
    assert "nccl-2.26.5.1-0.conda" in result.stderr
    assert "gcc_impl_linux-64-13.3.0-0.conda" in result.stderr
