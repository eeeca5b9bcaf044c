"""What the archive writer makes, read back with Python's own libraries and with tar."""

import gzip
import io
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import tarfile

import pytest
import zstandard
from support.archives import METADATA, Archive, flip, noise, sample_owners, sha256

MIB = 1 << 20
LONG = "目录/" + "d" * 120 + "/" + "é" * 100


def unzstd(data):
    return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()


DECOMPRESS = {"gzip": gzip.decompress, "zstd": unzstd, "none": bytes}


def skewed(size):
    """Like LZ4 data: some bytes are commoner than others, but nothing repeats."""
    return noise(size, 1).translate(bytes(value % 64 for value in range(256)))


def mixed():
    text = b"".join(b"line %d of some text\n" % number for number in range(30_000))
    return text + bytes(MIB + 77) + skewed(700_001) + noise(300_000) + bytes(40_000) + b"end"


def tar_in(archive, layer, compression="gzip"):
    return tarfile.open(fileobj=io.BytesIO(DECOMPRESS[compression](archive.blob(layer))))


def cached_blobs(shop):
    return {path: path.stat().st_mtime_ns for path in shop.cache.rglob("blob")}


def test_documents(sample):
    archive = Archive(sample)
    (entry,) = archive.index["manifests"]
    assert entry["annotations"] == {
        "io.containerd.image.name": "localhost/sample:1.0",
        "org.opencontainers.image.ref.name": "1.0",
    }
    assert archive.config["config"] == {
        "Env": ['GREETING=a "b"'],
        "Entrypoint": ["/opt/bundle/bin/bundle-selftest"],
    }
    assert json.loads(archive.files["manifest.json"]) == [
        {
            "Config": archive.path(archive.manifest["config"]),
            "RepoTags": ["localhost/sample:1.0"],
            "Layers": [archive.path(layer) for layer in archive.layers],
        }
    ]
    assert json.loads(archive.files["oci-layout"]) == {"imageLayoutVersion": "1.0.0"}
    assert archive.files["lock.json"] == b'{"format": 1}\n'
    assert "image.json" not in archive.files
    for descriptor in [entry, archive.manifest["config"], *archive.layers]:
        blob = archive.blob(descriptor)
        assert (descriptor["digest"], descriptor["size"]) == ("sha256:" + sha256(blob), len(blob))


@pytest.mark.parametrize("compression", DECOMPRESS)
def test_contents_survive(shop, bundle, compression):
    files = {"data": mixed(), "empty": b"", LONG: b"far", "link": LONG, "n" * 100: b"100"}
    path = shop.pack({"files app": files}, compression=compression)
    archive = Archive(path)
    (layer,) = archive.layers
    assert layer["mediaType"].endswith("tar" if compression == "none" else "tar+" + compression)
    plain = DECOMPRESS[compression](archive.blob(layer))
    assert archive.config["rootfs"]["diff_ids"] == ["sha256:" + sha256(plain)]
    bundle("verify", path, check=True)

    by_tar, by_bundle = shop.dir / "tar", shop.dir / "bundle"
    by_tar.mkdir()
    by_bundle.mkdir()
    subprocess.run(["tar", "-xC", by_tar], input=plain, check=True)
    assert shop.tool("root", path, by_bundle, env={"LC_ALL": "C"}).returncode == 0
    for root in (by_tar, by_bundle):
        assert os.readlink(root / "link") == LONG
        assert all((root / name).read_bytes() == files[name] for name in files if name != "link")


def test_same_bytes_whatever_the_circumstances(shop):
    owners = {**sample_owners(), "package big": {"big": mixed(), LONG: b"far"}}
    first = shop.pack(owners, "first.tar", jobs=1, env={"LC_ALL": "C", "TZ": "UTC"}, umask=0o022)
    shutil.rmtree(shop.cache)
    env = {"LC_ALL": "C.UTF-8", "TZ": "Asia/Tokyo"}
    second = shop.pack(dict(reversed(owners.items())), "second.tar", jobs=7, env=env, umask=0o077)
    assert first.read_bytes() == second.read_bytes()


def test_each_layer_stands_alone(shop):
    names = ["a/b/c", "a/b.txt", "a/b-c/d", "a/b/e/f", "a/z"]
    archive = Archive(shop.pack({**sample_owners(), "package p": dict.fromkeys(names, b"x")}))
    for layer in archive.layers:
        seen = {""}
        for member in tar_in(archive, layer):
            assert member.name not in seen
            assert os.path.dirname(member.name) in seen
            assert (member.uid, member.gid, member.mtime) == (0, 0, 1577836800)
            seen.add(member.name)


def test_a_new_package_changes_one_layer(shop):
    owners = {f"package p{n}": {f"lib/{n}": b"x"} for n in range(30)}
    before = Archive(shop.pack(owners)).digests()
    after = Archive(shop.pack({**owners, "package new": {"lib/new/file": b"y"}})).digests()
    assert len(set(after.values()) - set(before.values())) == 1


def test_packing_ahead_leaves_only_later_additions(shop):
    packages = {"package a": {"lib/a/m.py": b"a"}, "package b": {"lib/b/m.py": b"b"}}
    assert shop.tool("ahead", "-", "gzip", 2, *shop.lay_out(packages)).returncode == 0
    ahead = cached_blobs(shop)
    later = {
        "compiled bytecode": {"lib/a/__pycache__/m.pyc": b"c"},
        "metadata record": {f"{METADATA}/lock.json": b"{}"},
    }
    layers = Archive(shop.pack(packages | later)).layers
    assert ahead.items() <= cached_blobs(shop).items()
    assert len(cached_blobs(shop)) == len(layers) == len(ahead) + len(later)


def test_a_layer_that_bytecode_will_join_is_not_packed_ahead(shop):
    words = shop.lay_out({"package a": {"lib/site-packages/m.py": b"a"}})
    shop.tool("ahead", "-", "gzip", 2, *words, check=True)
    assert not cached_blobs(shop)
    words += shop.lay_out({"compiled bytecode": {"lib/site-packages/__pycache__/m.c.pyc": b"c"}})
    shop.tool("ahead", "-", "gzip", 2, *words, check=True)
    assert len(cached_blobs(shop)) == 1


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (bytes, 0.002),
        (skewed, 0.76),
        (noise, 1.001),
        (lambda size: noise(512) * (size // 512), 0.02),
    ],
)
def test_each_kind_of_data_gets_its_due(shop, make, most):
    (layer,) = Archive(shop.pack({"files app": {"data": make(4 * MIB)}})).layers
    assert layer["size"] < most * 4 * MIB


def test_copies_in_one_directory_are_stored_once(shop):
    data = random.Random(3).randbytes(100_000)
    path = shop.pack({"package p": {"lib/a.so": data, "lib/a.so.1": data, "other/a.so": data}})
    archive = Archive(path)
    links = {m.name: m.linkname for m in tar_in(archive, archive.layers[0]) if m.islnk()}
    assert links == {"lib/a.so.1": "lib/a.so"}
    root = shop.dir / "root"
    root.mkdir()
    assert shop.tool("root", path, root).returncode == 0
    assert (root / "lib/a.so.1").read_bytes() == data


@pytest.mark.parametrize("name", ["blob", "facts"])
def test_a_damaged_cached_layer_reaches_no_output(shop, name):
    words = shop.lay_out({"package p": {"data": noise(50_000)}})
    output = shop.dir / "image.tar"
    assert shop.tool("pack", output, "gzip", 2, *words).returncode == 0
    good = output.read_bytes()
    (cached,) = shop.cache.rglob(name)
    status = cached.stat()
    flip(cached, 20)
    os.utime(cached, ns=(status.st_atime_ns, status.st_mtime_ns))

    result = shop.tool("pack", output, "gzip", 2, *words)
    assert result.returncode == 1
    assert "damaged" in result.stderr
    assert output.read_bytes() == good
    assert shop.tool("pack", output, "gzip", 2, *words).returncode == 0
    assert output.read_bytes() == good


def test_a_name_that_engines_would_delete_is_refused(shop):
    words = shop.lay_out({"files app": {"app/.wh.data": b"x"}})
    result = shop.tool("pack", shop.dir / "image.tar", "gzip", 2, *words)
    assert result.returncode == 1
    assert "/app/.wh.data" in result.stderr
    assert not list(shop.dir.glob("image.tar*"))


@pytest.mark.parametrize("is_cached", [False, True])
def test_running_out_of_room_loses_nothing(shop, is_cached):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_001, 3_000_001))

    words = shop.lay_out({"package p": {"data": noise(9 * MIB)}})
    output = shop.dir / "image.tar"
    output.write_text("earlier")
    if is_cached:
        shop.tool("ahead", "-", "gzip", 4, *words, check=True)
    result = shop.tool("pack", output, "gzip", 4, *words, preexec_fn=limit_files)
    assert "File too large" in result.stderr
    assert output.read_text() == "earlier"
    assert shop.tool("pack", output, "gzip", 4, *words).returncode == 0
