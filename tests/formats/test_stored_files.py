"""Each numbered folder holds files that a release wrote. They never change, and always open."""

import json
import shutil
from pathlib import Path

import pytest

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(autouse=True, params=FOLDERS, ids=lambda folder: f"format-{folder.name}")
def stored_files(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


def test_the_lock_still_satisfies_its_manifest(bundle, tmp_path):
    before = (tmp_path / "minimal.lock").read_bytes()
    bundle("lock", "minimal.toml", "--locked", "--offline", check=True)
    assert (tmp_path / "minimal.lock").read_bytes() == before


@pytest.mark.parametrize("name", ["new.tar", "new.sif"])
def test_the_image_opens_whole(bundle, name):
    bundle("verify", name, check=True)
    facts = json.loads(bundle("inspect", name, "--json", check=True).stdout)
    assert (facts["name"], facts["versions"]["nccl"]) == ("localhost/sample", "2.26.5.1")
    bundle("export", name, "--format", "squashfs", "-o", "unpacked.sqfs", check=True)


def test_the_delta_gives_the_file_that_was_signed(bundle, tmp_path):
    bundle("apply", "old.tar", "update.delta", "-o", "applied.tar", check=True)
    assert (tmp_path / "applied.tar").read_bytes() == (tmp_path / "new.tar").read_bytes()
    bundle("verify", "applied.tar", "--key", "key.pub", "--signature", "new.tar.sig", check=True)
