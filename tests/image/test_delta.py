"""`bundle delta` and `bundle apply`."""

import json
import os
import struct

import pytest
from support.archives import Archive, flip, noise, sample_owners, sha256, with_trailer

MIB = 1 << 20
HEADER_SIZE = 96
TRAILER_SIZE = 79


def compressible(size, seed):
    """Half its size once deflated, and all different if a piece's start moves."""
    return noise(size // 2, seed).hex().encode()


def round_trip(bundle, old, new):
    delta, result = old.with_name("update.delta"), old.with_name("result")
    made = json.loads(bundle("delta", old, new, "-o", delta, "--json", check=True).stdout)
    applied = json.loads(bundle("apply", old, delta, "-o", result, "--json", check=True).stdout)
    assert result.read_bytes() == new.read_bytes()
    assert made["new"]["sha256"] == applied["sha256"] == sha256(new.read_bytes())
    assert made["size"] == delta.stat().st_size
    return made["size"]


@pytest.fixture
def update(bundle, shop, sample):
    """The delta from `sample` to new.tar."""
    new = shop.pack({**sample_owners(), "files app": {"app/train.py": b"print(2)\n"}}, "new.tar")
    bundle("delta", sample, new, "-o", "update.delta", check=True)
    return shop.dir / "update.delta"


def refusal(bundle, old, delta):
    output = old.with_name("result")
    output.write_text("earlier")
    result = bundle("apply", old, delta, "-o", output)
    assert (result.returncode, result.stdout) == (1, "")
    assert output.read_text() == "earlier"
    assert not old.with_name("result.partial").exists()
    return result.stderr


@pytest.mark.parametrize("compression", ["gzip", "zstd", "none"])
def test_one_file_that_grows_among_many(bundle, shop, compression):
    files = {f"app/{n:03}": compressible(40_000, n) for n in range(300)}
    old = shop.pack({"files app": files}, "old.tar", compression)
    new = shop.pack({"files app": {**files, "app/007": noise(55_555)}}, "new.tar", compression)
    size = round_trip(bundle, old, new)
    assert size < MIB < 5 * MIB < new.stat().st_size
    assert int(shop.tool("measure", old, new).stdout) == size


def test_an_insertion_into_one_large_file(bundle, shop):
    data = compressible(12 * MIB, 0)
    old = shop.pack({"files app": {"data": data}}, "old.tar")
    new = shop.pack({"files app": {"data": data[:999] + b"new" + data[999:]}}, "new.tar")
    assert round_trip(bundle, old, new) < MIB


def test_unchanged_layers_cost_nothing(bundle, shop):
    large = {"package large": {"large": noise(2 * MIB)}}
    old = shop.pack({**large, "compiled ops": {"ops.so": b"1"}}, "old.tar")
    new = shop.pack({**large, "compiled ops": {"ops.so": b"22"}}, "new.tar")
    assert round_trip(bundle, old, new) < 10_000
    assert round_trip(bundle, old, old) < 200


def test_other_image_formats(bundle, tmp_path, sample):
    old, new = tmp_path / "old.sqfs", tmp_path / "new.sqfs"
    old.write_bytes(with_trailer(b"hsqs" + noise(2 * MIB)))
    new.write_bytes(with_trailer(b"hsqs shifted" + noise(2 * MIB)))
    assert round_trip(bundle, old, new) < MIB // 4
    round_trip(bundle, sample, new)


def test_applying_in_place(bundle, sample, update):
    bundle("verify", update, check=True)
    bundle("apply", sample, update, "-o", sample, check=True)
    assert sample.read_bytes() == sample.with_name("new.tar").read_bytes()


def test_wrong_bases(bundle, sample, update):
    needed = sha256(sample.read_bytes())
    assert "wrong base" in refusal(bundle, sample.with_name("new.tar"), update)
    flip(sample, 600)  # in a part that the delta does not use
    assert needed in refusal(bundle, sample, update)
    os.truncate(sample, 1000)
    assert "wrong base" in refusal(bundle, sample, update)


def test_damaged_deltas(bundle, sample, update):
    assert "is an OCI archive, not a delta" in refusal(bundle, update, sample)
    flip(update, 20)
    assert "update.delta is damaged" in refusal(bundle, sample, update)
    os.truncate(update, 50)
    assert "truncated" in refusal(bundle, sample, update)


@pytest.mark.parametrize(
    ("offset", "number", "message"),
    [
        (8, 0, "format that this bundle does not know"),
        (24, 10**13, "limit"),
        (24, 10**9, "do not add up"),
        (64, 0, "result does not match"),
        (HEADER_SIZE, 2**64 - 2, "past the end"),
        (HEADER_SIZE + 8, 2**64 - 1, "past the end"),
    ],
)
def test_deltas_that_lie(bundle, sample, update, offset, number, message):
    data = bytearray(update.read_bytes()[:-TRAILER_SIZE])
    struct.pack_into("<Q", data, offset, number)
    data[:13] = b"bundle-delta "
    update.write_bytes(with_trailer(bytes(data)))
    assert message in refusal(bundle, sample, update)


def test_no_delta_from_or_to_a_damaged_image(bundle, sample, update):
    archive, other = Archive(sample), sample.with_name("new.tar")
    flip(sample, archive.offsets[archive.path(archive.layers[1])] + 50)
    before = update.read_bytes()
    for pair in ((sample, other), (other, sample)):
        assert "image.tar is damaged" in bundle("delta", *pair, "-o", update).stderr
    assert update.read_bytes() == before


def test_inputs_are_not_overwritten(bundle, sample, update):
    new = sample.with_name("new.tar")
    assert bundle("delta", sample, new, "-o", "./image.tar").returncode == 2
    assert bundle("delta", sample, new, "-o", new).returncode == 2
    assert bundle("apply", sample, update, "-o", update).returncode == 2
    bundle("apply", sample, update, "-o", "result", check=True)
