"""Unpacking archives whose digests are in order, but whose layers are not."""

import os
import stat
import tarfile

import pytest
from support.archives import Archive, flip, noise, sha256

DIRECTORY = {"type": tarfile.DIRTYPE, "mode": 0o755}


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": str(target)}


def unpack(shop, path, action="root"):
    root = shop.dir / "deep" / action
    root.mkdir(parents=True)
    return shop.tool(action, path, root), root


def forged(sample, members):
    archive = Archive(sample)
    archive.set_layer(2, members)
    return archive.save_forged(sample)


def test_root_holds_the_image_and_nothing_else(shop, sample):
    result, root = unpack(shop, sample)
    assert result.returncode == 0, result.stderr
    assert sorted(os.listdir(root)) == ["app", "etc", "opt", "proc"]
    assert (root / "opt/lib/libnccl.so").read_bytes() == noise(3000)


def test_tree_has_each_file_with_its_digest(shop, sample):
    result, _ = unpack(shop, sample, "tree")
    lines = result.stdout.splitlines()
    assert len(lines) == 4
    assert f"{sha256(noise(3000))} /opt/lib/libnccl.so.2" in lines


def test_modes_are_kept_but_for_setuid(shop, sample):
    members = [("tmp", {**DIRECTORY, "mode": 0o1777}), ("su", {"mode": 0o6755})]
    result, root = unpack(shop, forged(sample, [*members, ("秘密", {"mode": 0o600})]))
    assert result.returncode == 0, result.stderr
    modes = [stat.S_IMODE((root / name).stat().st_mode) for name in ("tmp", "su", "秘密")]
    assert modes == [0o1777, 0o755, 0o600]


@pytest.mark.parametrize("action", ["root", "tree"])
@pytest.mark.parametrize(
    ("make_members", "message"),
    [
        (lambda _: [("../../outside/file", b"x")], "leads out"),
        (lambda outside: [(f"{outside}/file", b"x")], "leads out"),
        (lambda outside: [("out", link(outside)), ("out/file", b"x")], "which is a link"),
        (lambda outside: [("out", link(outside)), ("out", DIRECTORY)], "would replace /out"),
        (lambda outside: [("out", link(outside / "kept")), ("out", b"x")], "would replace /out"),
        (lambda outside: [("etc", link(outside))], "would replace /etc"),
        (lambda outside: [("hard", link(outside / "kept", tarfile.LNKTYPE))], "leads out"),
        (lambda _: [("hard", link("etc/passwd", tarfile.LNKTYPE))], "no file of this layer"),
        (lambda _: [("null", {"type": tarfile.CHRTYPE, "devmajor": 1})], "is a device"),
        (lambda _: [("pipe", {"type": tarfile.FIFOTYPE})], "is a device, pipe"),
        (lambda _: [("etc/.wh.passwd", b"")], "would delete"),
        (lambda _: [("twice", b"1"), ("twice", b"2")], "twice"),
        (lambda _: [("n" * 5000, b"")], "limit"),
    ],
)
def test_bad_entries_are_refused(shop, sample, action, make_members, message):
    outside = shop.dir / "outside"
    outside.mkdir()
    (outside / "kept").write_text("kept")
    result, _ = unpack(shop, forged(sample, make_members(outside)), action)
    assert result.returncode == 1
    assert message in result.stderr
    assert "layer 3" in result.stderr
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"kept": "kept"}


@pytest.mark.parametrize(
    ("declared", "message"), [(2048, "more data than the manifest declares"), (10**13, "limit")]
)
def test_declared_size_binds(shop, sample, declared, message):
    archive = Archive(sample)
    archive.set_layer(2, [("large", b"x" * 500_000)])
    archive.layers[2]["annotations"]["bundle.tar-size"] = str(declared)
    result, root = unpack(shop, archive.save_forged(sample))
    assert message in result.stderr
    assert sum(path.stat().st_size for path in root.rglob("*") if path.is_file()) < 10_000


@pytest.mark.parametrize("compression", ["gzip", "zstd", "none"])
def test_an_altered_layer_is_not_unpacked(shop, compression):
    path = shop.pack({"package nccl": {"data": noise(50_000)}}, compression=compression)
    archive = Archive(path)
    flip(path, archive.offsets[archive.path(archive.layers[0])] + 25_000)
    result, root = unpack(shop, path)
    assert "nccl" in result.stderr
    assert "does not match its digest" in result.stderr
    assert not (root / "data").exists()
