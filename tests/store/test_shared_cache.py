"""One cache for several users."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.programs import BUNDLE, bundle_runner, wait_for_clean_up
from support.tiny_stack import TinyProject

pytestmark = [
    pytest.mark.cold,
    pytest.mark.skipif(os.getuid() != 0, reason="acting as several users needs root"),
]

GROUP, ANN, BOB = 500, 1234, 1235


@pytest.fixture
def team():
    """Not under tmp_path, which only its owner can enter."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        program = shutil.copy(BUNDLE, directory)
        project = TinyProject(directory, bundle_runner(directory / "cache", directory, [program]))
        project.bundle.cache.mkdir()
        os.chown(project.bundle.cache, 0, GROUP)
        directory.chmod(0o777)
        yield project


def user(uid, umask=0o002):
    return {"user": uid, "group": uid, "extra_groups": [GROUP], "umask": umask}


def test_members_build_run_and_clean(team):
    team.bundle.cache.chmod(0o2775)
    first = team.build(output="ann.tar", **user(ANN))
    team.run("run", first, "true", check=True, **user(ANN))
    team.run("run", first, "true", check=True, **user(BOB))

    more = '[[files]]\nfrom = "note"\nto = "/note"'
    shared = team.build(more, files={"note": "hi"}, output="bob.tar", **user(BOB, 0o077))
    again = team.build(more, output="again.tar", **user(ANN))
    alone = team.build(more, output="alone.tar", env={"BUNDLE_CACHE": team.dir / "own"})
    assert shared.read_bytes() == again.read_bytes() == alone.read_bytes()

    entries = list(team.bundle.cache.glob("*/downloads/*")) + list(
        team.bundle.cache.glob("*/roots/*")
    )
    for entry in entries:
        os.utime(entry, (1, 1))
    team.run("run", first, "true", check=True, **user(BOB))
    team.run("fetch", team.manifest, "--to", "carried", check=True, **user(BOB))
    assert min(entry.stat().st_mtime for entry in entries) > 1

    wait_for_clean_up(team.bundle.cache)
    team.run("cache", "clean", check=True, **user(BOB))
    assert list(team.bundle.cache.glob("*/*/*")) == []


@pytest.mark.parametrize(("mode", "umask"), [(0o2775, 0o022), (0o775, 0o002), (0o2775, 0o077)])
def test_the_fix_shares_a_private_cache(team, mode, umask):
    team.bundle.cache.chmod(mode)
    image = team.build(**user(ANN, umask))
    image.chmod(0o644)
    team.run("run", image, "true", check=True, **user(ANN, umask))
    refusal = team.run("run", image, "true", **user(BOB)).stderr
    assert f"belongs to user {ANN}" in refusal
    wait_for_clean_up(team.bundle.cache)
    subprocess.run(re.findall("`(.*)`", refusal)[0], shell=True, check=True, **user(ANN))
    team.run("run", image, "true", check=True, **user(BOB))
