"""The cache's limit, and what is said of too little disk."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support.archives import noise
from support.packages import Package
from support.programs import BUNDLE, wait_for_clean_up

pytestmark = pytest.mark.cold

MB = 1_000_000


def usage(tiny):
    return json.loads(tiny.run("cache", "--json", check=True).stdout)


def manifest_with(name):
    return f'[packages]\nconda = ["{name}"]'


def unpacked(tiny):
    return sorted(path.name for path in tiny.bundle.cache.glob("*/packages/*/files/data-*"))


def publish(tiny, *names):
    tiny.publish(*(Package(name, files={f"data-{name}": noise(MB, name)}) for name in names))


def test_the_least_recently_used_go_but_never_what_a_command_uses(tiny):
    publish(tiny, *"abc")
    for name in "aba":
        tiny.build(manifest_with(name))
    shutil.rmtree(*tiny.bundle.cache.glob("*/downloads"))  # the oldest of all
    tiny.run("cache", "limit", f"{usage(tiny)['bytes'] + 3 * MB // 2}b", check=True)
    result = tiny.try_build(manifest_with("c"), check=True)
    assert "removed the least recently used" in result.stderr
    assert unpacked(tiny) == ["data-a", "data-c"]
    assert usage(tiny)["bytes"] <= usage(tiny)["limit"]

    command = [BUNDLE, "run", tiny.write(manifest_with("a")), "sh", "-c", "echo; read; ls /opt/*"]
    env = {**os.environ, **tiny.env, "BUNDLE_CACHE": tiny.bundle.cache}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as job:
        job.stdout.readline()
        result = tiny.try_build(manifest_with("b"), env={"BUNDLE_CACHE_LIMIT": "0"}, check=True)
        assert "since that much is in use" in result.stderr
        assert unpacked(tiny) == ["data-a", "data-b"]
        assert "data-a" in job.communicate("\n")[0]

    wait_for_clean_up(tiny.bundle.cache)
    tiny.run("cache", "limit", "none", check=True)
    assert usage(tiny)["limit"] is None


@pytest.mark.parametrize(
    "arguments, env",
    [
        (["limit"], {}),
        (["limit", "20"], {}),
        (["clean", "20G"], {}),
        (["limit", "1G", "--keep-objects"], {}),
        (["clean"], {"BUNDLE_CACHE_LIMIT": "lots"}),
    ],
)
def test_a_wrong_limit_changes_nothing(bundle, arguments, env):
    result = bundle("cache", *arguments, env=env)
    assert result.returncode == 2
    assert "fix: " in result.stderr
    assert json.loads(bundle("cache", "--json").stdout)["limit"] == 40_000 * MB


def on_small_disk(tiny, script):
    """Runs `script` with the cache on a disk that `leave KIB` gives that much free space."""
    prologue = """
        mkdir disk; mount -t tmpfs tmpfs disk; cp -a "$BUNDLE_CACHE" disk/cache
        export BUNDLE_CACHE=$PWD/disk/cache
        leave() { mount -o remount,size=$(($(df -k --output=used disk | tail -1) + $1))k disk; }
    """
    env = {**os.environ, **tiny.env, "BUNDLE_CACHE": tiny.bundle.cache}
    command = ["unshare", "-Urm", "sh", "-c", prologue + script, BUNDLE]
    return subprocess.run(command, env=env, cwd=tiny.dir, capture_output=True, text=True)


def test_too_little_disk_is_said_first_and_the_room_that_it_names_is_enough(tiny):
    tiny.publish(Package("large", files={"data": noise(8 * MB) + bytes(4 * MB)}))
    tiny.write(manifest_with("large"))
    refusal = on_small_disk(tiny, 'leave 4000; "$0" build tiny.toml -o disk/out.tar')
    assert refusal.returncode == 1
    assert re.search(
        r"MB free, and this needs about .* MB for the unpacked packages, .* MB for out.tar",
        refusal.stderr,
    )
    assert "Installing" not in refusal.stderr
    lacking = float(re.search(r"fix: free ([\d.]+) MB", refusal.stderr)[1])
    script = f'leave {4000 + int(lacking * 1000)}; "$0" build tiny.toml -o disk/out.tar'
    result = on_small_disk(tiny, script)
    assert result.returncode == 0, result.stderr


def test_fetch_says_so_too(tiny):
    tiny.write()
    result = on_small_disk(tiny, 'leave 500; "$0" fetch tiny.toml --to disk/files; ls disk/files')
    assert "MB for the copies" in result.stderr
    assert result.stdout == ""
