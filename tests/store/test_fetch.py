"""`bundle fetch`, offline builds from what it wrote, and whole builds on a troubled cache."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from support.packages import Package
from support.server import IMPATIENT, Server

pytestmark = pytest.mark.cold

MORE = '[packages]\nconda = ["tool"]\nbuild = ["helper"]\n[[files]]\nfrom = "app"\nto = "/app"'
TOOL = Package("tool", files={"share/tool": "original"})
HELPER = Package("helper", files={"share/helper": "x"}, format=".tar.bz2")


@pytest.fixture
def server(tiny):
    tiny.publish(TOOL, HELPER)
    tiny.write(MORE, {"app/main.py": "print()"})
    with Server(tiny.channel.parent) as server:
        tiny.env = {"CONDA_CHANNEL_ALIAS": server.url, **IMPATIENT}
        yield server


def fetch(tiny, *options):
    result = tiny.run("fetch", tiny.manifest, "--to", "cargo hold", "--json", *options, check=True)
    return json.loads(result.stdout)


def locked_files(tiny):
    return {p["file"] for p in json.loads((tiny.dir / "tiny.lock").read_text())["packages"]}


def test_offline_build_gives_the_same_bytes(tiny, server):
    online = tiny.build(MORE).read_bytes()
    result = tiny.run("fetch", tiny.manifest, "--to", "cargo hold", check=True)
    assert "bundle build tiny.toml --offline --from 'cargo hold'" in result.stdout
    assert set(os.listdir(tiny.dir / "cargo hold")) == locked_files(tiny) > {HELPER.file_name}

    shutil.rmtree(tiny.bundle.cache)
    server.requests.clear()
    offline = tiny.build(MORE, "--offline", "--from", "cargo hold", output="offline.tar")
    assert offline.read_bytes() == online
    assert server.requests == []


def test_fetch_adds_only_what_is_missing_or_damaged(tiny, server):
    first = fetch(tiny)
    assert first["copied_files"] == first["files"] == len(locked_files(tiny))
    assert first["carry"] == ["tiny.toml", "tiny.lock", "app"]

    cargo = tiny.dir / "cargo hold"
    (cargo / HELPER.file_name).unlink()
    (cargo / TOOL.file_name).write_bytes(TOOL.archive[::-1])
    (cargo / "notes").write_text("mine")
    shutil.rmtree(tiny.bundle.cache)
    server.requests.clear()
    assert fetch(tiny)["copied_files"] == len(server.requests) == 2
    assert (cargo / TOOL.file_name).read_bytes() == TOOL.archive
    assert (cargo / "notes").read_text() == "mine"


def test_all_that_is_missing_is_listed_at_once(tiny, server):
    fetch(tiny)
    cargo = tiny.dir / "cargo hold"
    (cargo / HELPER.file_name).unlink()  # of the build root alone
    (cargo / TOOL.file_name).write_bytes(TOOL.archive[:-1])
    (cargo / "nccl-2.26.5.1-0.conda").unlink()
    shutil.rmtree(tiny.bundle.cache)
    result = tiny.try_build(MORE, "--offline", "--from", cargo)
    assert result.returncode == 1
    for words in ("3 locked files", HELPER.file_name, f"{TOOL.file_name} is damaged", "nccl-2.26"):
        assert words in result.stderr


def test_directory_channel_serves_offline(tiny, server):
    tiny.write('[packages]\nchannels = ["./mirror/conda-forge"]')
    tiny.run("lock", tiny.manifest, check=True)
    assert fetch(tiny, "--offline")["copied_files"] == len(locked_files(tiny))


def test_destination_is_checked_before_downloading(tiny, server):
    result = tiny.run("fetch", tiny.manifest, "--to", "app/main.py")
    assert result.returncode == 1
    assert "cannot write in app/main.py: Not a directory" in result.stderr
    assert server.paths("*.conda") == []


def test_login_is_written_nowhere(tiny, server):
    secret = "hunter2secret"
    tiny.env["CONDA_CHANNEL_ALIAS"] = server.url.replace("://", f"://alice:{secret}@")
    result = tiny.try_build(MORE + '\n[image]\ncompression = "none"', check=True)
    assert all("authorization" in request.headers for request in server.requests)
    assert secret not in result.stdout + result.stderr
    for path in tiny.dir.rglob("*"):
        assert not path.is_file() or secret.encode() not in path.read_bytes(), path


def test_silent_damage_is_noticed_while_packing(tiny, server):
    first = tiny.build(MORE).read_bytes()
    [stored] = tiny.bundle.cache.glob("*/packages/*/files/share/tool")
    before = stored.stat()
    stored.write_text("tampered")
    os.utime(stored, ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(tiny.bundle.cache / "store-v1/layers")
    assert tiny.build(MORE).read_bytes() == first
    assert stored.read_text() == "original"


def test_cleaning_during_builds(tiny, server):
    first = tiny.build(MORE).read_bytes()
    with ThreadPoolExecutor() as pool:
        builds = [
            pool.submit(tiny.run, "build", tiny.manifest, "-o", f"{n}.tar", check=True)
            for n in range(3)
        ]
        while wait(builds, timeout=0.05).not_done:
            tiny.run("cache", "clean", check=True)
    for n, build in enumerate(builds):
        build.result()
        assert (tiny.dir / f"{n}.tar").read_bytes() == first
