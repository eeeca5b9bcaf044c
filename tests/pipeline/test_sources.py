"""Where a build's packages come from, and what it says of that."""

import re

import pytest
from support.server import IMPATIENT, Server

pytestmark = pytest.mark.cold

KERNEL = '[[kernel]]\nname = "ops"\nsources = ["add.cu"]\n'


@pytest.mark.parametrize("more, compiles", [("", False), (KERNEL, True)])
def test_one_total_is_announced_with_compilers_only_if_needed(tiny, more, compiles):
    with Server(tiny.channel.parent) as server:
        env = {**IMPATIENT, "CONDA_CHANNEL_ALIAS": server.url}
        cold = tiny.try_build(more, files={"add.cu": ""}, env=env, check=True)
        fetched = server.paths("*.conda")
        warm = tiny.try_build(more, env=env, check=True)
    assert re.findall(r"==> Downloading (.*) files? ", cold.stderr) == [str(len(fetched))]
    assert any("nvcc" in path for path in fetched) == compiles
    assert "Downloading" not in warm.stderr


def test_files_in_a_directory_are_not_said_to_be_downloaded(tiny):
    result = tiny.try_build(check=True)
    assert "==> Copying" in result.stderr
    assert "Downloading" not in result.stderr


@pytest.mark.parametrize("start", ["./", "", "~/"])
def test_a_channel_directory_serves_an_offline_build(tiny, start):
    more = f'[packages]\nchannels = ["{start}mirror/conda-forge"]'
    assert tiny.build(more, "--offline", env={"HOME": tiny.dir}).exists()


def test_a_mistyped_from_is_not_made_up_for_by_downloads(tiny):
    result = tiny.try_build("", "--from", "pakages")
    assert result.returncode == 2
    assert "--from: pakages is not a directory" in result.stderr
