"""SIF and squashfs: what `export` writes, and what the readers make of bad files."""

import json
import os
import resource
import signal
import stat
import struct

import pytest
from support.archives import METADATA, Archive, noise, sample_owners, sha256
from support.images import Image
from support.packages import Package
from support.squashfs import (
    SIF_PREFIX_SIZE,
    TRAILER_SIZE,
    extract,
    needs_squashfs_tools,
    squash,
    unsquashfs,
    with_trailer,
)

pytestmark = needs_squashfs_tools

BLOCK = 128 * 1024
RECORD = {f"{METADATA}/image.json": b'{"format": 1}\n'}
STARTUP_FILES = {"/etc/environment", "/etc/fstab", "/etc/rc", "/etc/resolv.conf"}
AWKWARD_FILES = {
    "empty": b"",
    "almost": noise(BLOCK - 1, 1),
    "exact": noise(BLOCK, 2),
    "over": noise(BLOCK + 1, 3),
    "twin": noise(BLOCK + 1, 3),
    "text": b"a line\n" * 700_000,
    "holes": bytes(2 * BLOCK) + noise(100) + bytes(3 * BLOCK),
    "zeros": bytes(BLOCK - 1),
    "größe 中/a b\n": b"x",
    "n" * 255: b"long",
    "a/inside": b"sorts after a-b and a.c as a path, before them as a name",
    "a-b": None,
    "a.c": "../" + "far/" * 500,
    **{f"many/{'entry' * 20}-{i}": noise(i % 300, i) for i in range(1500)},
}


@pytest.fixture
def archive_of(shop):
    def pack(files, name="image.tar"):
        owners = {**sample_owners(), "files more": files, "metadata image": RECORD}
        return shop.pack(owners, name)

    return pack


@pytest.fixture
def export(bundle, tmp_path):
    def run(source, name, *options):
        bundle("export", source, "-o", name, *options, check=True)
        return tmp_path / name

    return run


@pytest.mark.parametrize("name", ["image.sif", "image.sqfs"])
def test_unsquashfs_agrees_with_the_archive(archive_of, export, name):
    archive = archive_of(AWKWARD_FILES)
    expected, root = Image(archive), extract(export(archive, name))
    found = {f"/{path.relative_to(root)}": path for path in root.rglob("*")}
    added = {path for path in found if path not in expected}
    assert {path for path in added if not path.startswith("/.singularity.d")} == STARTUP_FILES
    for path, member in expected.members.items():
        status = found[path].lstat()
        assert status.st_mtime == member.mtime
        if member.issym():
            assert os.readlink(found[path]) == member.linkname
            continue
        assert stat.S_IMODE(status.st_mode) == member.mode
        assert found[path].is_dir() or found[path].read_bytes() == expected.contents[path]


def test_all_belongs_to_root(archive_of, export):
    listing = unsquashfs(export(archive_of({"a": b""}), "image.sqfs"), "-lln").splitlines()
    assert {line.split()[1] for line in listing if "squashfs-root" in line} == {"0/0"}


def test_bundle_reads_back_what_it_wrote(tiny):
    for name, content in AWKWARD_FILES.items():
        if isinstance(content, bytes) and "\n" not in name:
            (tiny.dir / "app" / name).parent.mkdir(parents=True, exist_ok=True)
            (tiny.dir / "app" / name).write_bytes(content)
    image = tiny.build('[[files]]\nfrom = "app"\nto = "/app"', output="tiny.sif")
    checked = tiny.run("run", image, "sha256sum", "-c", f"/{METADATA}/files.sha256", check=True)
    assert "/app/holes: OK" in checked.stdout


def test_bytes_depend_on_neither_jobs_nor_route(archive_of, export):
    archive = archive_of(AWKWARD_FILES)
    sif, plain = export(archive, "one.sif", "-j1"), export(archive, "one.sqfs", "-j3")
    assert export(archive, "other.sif", "-j40").read_bytes() == sif.read_bytes()
    assert export(plain, "wrapped.sif").read_bytes() == sif.read_bytes()
    assert export(sif, "unwrapped.sqsh").read_bytes() == plain.read_bytes()


@pytest.mark.parametrize(("kind", "name"), [("sif", "tiny.sif"), ("squashfs", "tiny.sqfs")])
@pytest.mark.cold
def test_build_and_export_give_the_same_bytes(tiny, export, kind, name):
    built = json.loads(tiny.run("build", tiny.write(), "--format", kind, "--json").stdout)
    data = (tiny.dir / name).read_bytes()
    assert (built["file"], built["size"]) == (name, len(data))
    assert built["digest"] == f"sha256:{sha256(data)}"
    assert not list(tiny.bundle.cache.glob("**/layers/*"))
    assert export(tiny.build(), "exported", "--format", kind).read_bytes() == data


def test_only_a_sif_is_executable(archive_of, export):
    archive = archive_of({"a": b""})
    assert export(archive, "image.sif").stat().st_mode & stat.S_IXUSR
    assert not export(archive, "image.sqfs").stat().st_mode & stat.S_IXUSR


def test_zeros_and_copies_take_no_room(archive_of, export):
    files = {"zeros": bytes(400 * BLOCK), **{name: noise(4 * BLOCK) for name in "abc"}}
    assert export(archive_of(files), "image.sqfs").stat().st_size < 4 * BLOCK + 16384


def test_one_grown_file_makes_a_small_delta(archive_of, export, bundle, tmp_path):
    files = {f"lib/{i:04}.py": noise(4000 + i * 7, i).hex().encode() for i in range(1000)}
    old = export(archive_of(files, "old.tar"), "old.sif")
    files["lib/0003.py"] += b"# more\n" * 3000
    new = export(archive_of(files, "new.tar"), "new.sif")
    bundle("delta", old, new, "-o", "update", check=True)
    assert (tmp_path / "update").stat().st_size < new.stat().st_size / 15
    bundle("apply", old, "update", "-o", "applied.sif", check=True)
    assert (tmp_path / "applied.sif").read_bytes() == new.read_bytes()


def test_own_startup_files_are_kept_or_named(archive_of, bundle, tmp_path):
    archive = archive_of({"etc/rc": b"mine", "etc/environment": b"MINE=1\n"})
    result = bundle("export", archive, "-o", "image.sqfs", check=True)
    root = extract(tmp_path / "image.sqfs")
    assert (root / "etc/rc").read_bytes() == b"mine"
    assert "own /etc/environment is replaced" in result.stderr


def test_inspect_and_diff_accept_them(tiny):
    archive, sif = tiny.build(), tiny.build(output="tiny.sif")
    for option in ("--sbom", "--lock"):
        expected = tiny.run("inspect", archive, option, check=True).stdout
        assert tiny.run("inspect", sif, option).stdout == expected
    described = json.loads(tiny.run("inspect", sif, "--json").stdout)
    assert (described["file_format"], described["size"]) == ("sif", sif.stat().st_size)
    assert "2.26.5.1" in tiny.run("inspect", sif).stdout

    newer = tiny.build('[image]\ntag = "2"', output="newer.sif")
    difference = json.loads(tiny.run("diff", sif, newer, "--json").stdout)
    assert difference["settings"] == ["tag"]
    assert difference["update_size"] < difference["size"] / 4


@pytest.mark.parametrize("size", [100, 3 * BLOCK])
def test_a_file_altered_in_the_store_is_not_packed(tiny, size):
    from_package = noise(size, 9)
    tiny.publish(Package("data", files={"share/data": from_package}))
    manifest = '[packages]\nconda = ["data"]'
    good = tiny.build(manifest, output="good.sif").read_bytes()
    (stored,) = tiny.bundle.cache.glob("**/packages/**/share/data")
    times = stored.stat()
    stored.write_bytes(noise(size, 10))
    os.utime(stored, ns=(times.st_atime_ns, times.st_mtime_ns))
    result = tiny.try_build(manifest, output="again.sif", check=True)
    assert "starting over" in result.stderr
    assert (tiny.dir / "again.sif").read_bytes() == good


def test_a_failed_write_keeps_the_old_output(archive_of, bundle, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 * BLOCK, 4 * BLOCK))

    archive = archive_of({str(i): noise(2 * BLOCK, i) for i in range(4)})
    (tmp_path / "image.sif").write_text("old")
    result = bundle("export", archive, "-o", "image.sif", preexec_fn=limit_file_size)
    assert result.returncode == 1 and "cannot write image.sif" in result.stderr
    assert [path.read_text() for path in tmp_path.glob("image.sif*")] == ["old"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "image.img"], "add --format"),
        (["-o", "image.tar", "--format", "sif"], "would destroy the input"),
        (["-o", "image.sif", "--format", "oci"], "squashfs"),
    ],
)
def test_wrong_calls(archive_of, bundle, options, message):
    result = bundle("export", archive_of({"a": b""}), *options)
    assert result.returncode == 2 and message in result.stderr


def test_a_variables_name_cannot_be_shell_code(archive_of, bundle, tmp_path):
    archive = Archive(archive_of({"a": b""}))
    archive.config["config"]["Env"] = ["A;touch b=1"]
    archive.save_forged(tmp_path / "forged.tar")
    result = bundle("export", "forged.tar", "-o", "image.sif")
    assert result.returncode == 1 and "cannot set the image's variable A;" in result.stderr


@pytest.mark.parametrize("name", ["image.sif", "image.sqfs"])
def test_damage_is_refused(archive_of, export, bundle, name):
    image = export(archive_of({"a": noise(BLOCK)}), name)
    data = image.read_bytes()
    flipped = bytearray(data)
    flipped[len(data) // 2] ^= 1
    image.write_bytes(flipped)
    for command in (["verify"], ["run"], ["export", "-o", "other.sif"]):
        assert "do not match the digest" in bundle(*command, image).stderr
    for size in (50, 5000, len(data) // 2, len(data) - TRAILER_SIZE - 4096):
        image.write_bytes(data[:size])
        result = bundle("inspect", image)
        assert result.returncode == 1 and f"{name} is damaged" in result.stderr


def test_a_sif_whose_partition_lies_outside_is_refused(archive_of, export, bundle):
    image = export(archive_of({"a": b""}), "image.sif")
    data = image.read_bytes()
    place = struct.pack("<QQ", SIF_PREFIX_SIZE, len(data) - SIF_PREFIX_SIZE - TRAILER_SIZE)
    image.write_bytes(data.replace(place, struct.pack("<QQ", 2**64 - 1, 2)))
    assert "truncated" in bundle("inspect", image).stderr


@pytest.fixture
def root(shop):
    """A directory that passes for an image's root."""
    files = {**RECORD, "d/aaaa": "/tmp", "d/bbbb/file": b"x", "d/zz": None}
    return shop.lay_out({"files all": files})[-1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"bbbb", b"aaaa", "/d/aaaa is there twice"),
        (b"bbbb", b"../x", "is not that of a file"),
        (b"\1\0zz", b"\1\0..", "is not that of a file"),
        (b"/tmp", b"/t\0p", "has no valid target"),
    ],
)
def test_bad_names_are_refused(root, bundle, tmp_path, old, new, message):
    (tmp_path / "bad.sqfs").write_bytes(with_trailer(squash(root).replace(old, new)))
    result = bundle("run", "bad.sqfs")
    assert result.returncode == 125 and message in result.stderr


def test_a_pipe_is_refused(root, bundle, tmp_path):
    os.mkfifo(root / "pipe")
    (tmp_path / "bad.sqfs").write_bytes(with_trailer(squash(root)))
    assert "/pipe is a device, pipe or socket" in bundle("run", "bad.sqfs").stderr


def test_another_tools_squashfs_is_named_as_such(root, bundle, tmp_path):
    for directory, options in ((root / "d", []), (root, ["-comp", "xz"])):
        (tmp_path / "other.sqfs").write_bytes(squash(directory, *options))
        assert "was not written by bundle" in bundle("inspect", "other.sqfs").stderr
