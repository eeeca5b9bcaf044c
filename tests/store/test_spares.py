"""What is large is on the disk once: not as a download too, nor as a layer beside its archive."""

import shutil

import pytest
from support.archives import Workshop, flip, noise, sample_owners
from support.packages import Package

pytestmark = pytest.mark.cold

FRUGAL = {"BUNDLE_CACHE_SPARES": "100k"}
OWNERS = {**sample_owners(), "package large": {"opt/large": noise(200_000)}}


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


def blobs(shop):
    return list(shop.cache.rglob("blob"))


@pytest.mark.parametrize("size, kept", [(200_000, 0), (2_000, 1)])
def test_only_small_downloads_outlive_their_unpacking(depot, size, kept):
    package = Package("p", files={"data": noise(size)})
    depot.publish(package)
    unpacked = depot.unpacked(package, env=FRUGAL)
    assert len(list(depot.root.glob("downloads/*"))) == kept
    shutil.rmtree(depot.server.root)
    assert depot.unpacked(package, env=FRUGAL) == unpacked


def test_large_layers_are_read_back_from_the_archive_that_is_replaced(shop):
    expected = shop.pack(OWNERS, env=FRUGAL).read_bytes()
    assert blobs(shop) == []
    assert shop.pack(OWNERS, env=FRUGAL).read_bytes() == expected
    assert blobs(shop) == []  # packing them again would have kept them


def test_layers_that_were_packed_before_a_refusal_are_lent_too(shop):
    words = shop.lay_out(OWNERS)
    shop.tool("ahead", "-", "gzip", 2, *words, env=FRUGAL, check=True)
    assert sum(blob.stat().st_size for blob in blobs(shop)) > 200_000
    shop.pack(OWNERS, env=FRUGAL)
    assert blobs(shop) == []


@pytest.mark.plain
def test_a_layer_beyond_the_sizes_at_which_writing_changes_arrives_whole(tiny):
    """The layer's disk is given back every 16 MiB, and archives past 512 use O_DIRECT."""
    block = noise(1 << 19).hex().encode()  # random bytes would count as weights
    with open(tiny.dir / "data.txt", "wb") as data:
        for number in range(520):
            data.write(b"%d" % number + block)
    manifest = '[image]\ncompression = "none"\n[[files]]\nfrom = "data.txt"\nto = "/data.txt"'
    archive = tiny.build(manifest, env=FRUGAL)
    assert archive.stat().st_size > 520 << 20
    assert sum(blob.stat().st_size for blob in tiny.bundle.cache.rglob("blob")) < 16 << 20
    tiny.run("verify", archive, check=True)


def test_any_archive_that_got_the_layers_serves(shop):
    first = shop.pack(OWNERS, "first.tar", env=FRUGAL)
    edited = {**OWNERS, "files app": {"app/train.py": b"print(2)\n"}}
    expected = shop.pack(edited, "second.tar", env=FRUGAL).read_bytes()
    first.unlink()
    assert shop.pack(edited, "third.tar", env=FRUGAL).read_bytes() == expected
    assert len(blobs(shop)) == 1  # the small new one


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_layers_whose_archive_was_lost_stay_in_the_cache_afterwards(shop, lose):
    archive = shop.pack(OWNERS, env=FRUGAL)
    expected = archive.read_bytes()
    lose(archive)
    assert shop.pack(OWNERS, env=FRUGAL).read_bytes() == expected
    assert sum(blob.stat().st_size for blob in blobs(shop)) > 200_000


def test_damage_to_the_earlier_archive_does_not_reach_the_next(tiny):
    manifest = '[[files]]\nfrom = "data"\nto = "/data"'
    data = noise(200_000)
    (tiny.dir / "data").write_bytes(data)
    archive = tiny.build(manifest, env=FRUGAL)
    expected = archive.read_bytes()
    flip(archive, expected.index(data[100_000:100_016]))
    result = tiny.try_build(manifest, env=FRUGAL, check=True)
    assert "tiny.tar, from which layers were to be reused, is damaged" in result.stderr
    assert archive.read_bytes() == expected


def test_a_wrong_setting_is_named(bundle):
    result = bundle("cache", env={"BUNDLE_CACHE_SPARES": "20"})
    assert result.returncode == 2
    assert 'BUNDLE_CACHE_SPARES: "20" is not a size' in result.stderr
