"""What comes out of archives, honest and hostile."""

import gzip
import hashlib
import io
import lzma
import os
import struct
import subprocess
import sys
import tarfile
import zipfile

import pytest
import zstandard
from support.archives import noise
from support.packages import File, HardLink, Link, Package, Special, tar_bytes, zip_bytes

FORMATS = pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])


def listing(directory):
    return sorted(str(p.relative_to(directory)) for p in directory.rglob("*") if not p.is_dir())


def unpack(depot, tmp_path, name, data, **options):
    (tmp_path / name).write_bytes(data)
    return depot.run("unpack", tmp_path / name, tmp_path / "out", **options)


@FORMATS
def test_contents_modes_and_hashes(depot, suffix):
    files = {
        "./bin//tool": File("tool", mode=0o6711),
        "bin/twin": HardLink("./bin//tool"),
        "lib/secret": File("first", mode=0o400),
        "./lib/secret": File("second", mode=0o666),
        "lib/into-sibling.so": Link("../targets/lib/absent.so"),
        "lib/roundabout": Link("../lib/../bin/tool"),
        "share/empty": Special(tarfile.DIRTYPE),
        "share/nothing": "",
    }
    package = Package("tool", files=files, format=suffix)
    depot.publish(package)
    root = depot.unpacked(package, umask=0o077)
    modes = {
        name: (root / name).stat().st_mode & 0o7777 for name in ("bin", "bin/tool", "lib/secret")
    }
    assert modes == {"bin": 0o755, "bin/tool": 0o755, "lib/secret": 0o644}
    assert (root / "lib/secret").read_text() == "second"
    assert (root / "bin/twin").read_text() == (root / "lib/roundabout").read_text() == "tool"
    assert os.readlink(root / "lib/into-sibling.so") == "../targets/lib/absent.so"
    assert (root / "share/empty").is_dir()

    lines = [line.split("\t") for line in depot.fetch(package).stdout.splitlines()[1:]]
    assert {path: digest for _, path, digest in lines} == {
        name: hashlib.sha256((root / name).read_bytes()).hexdigest()
        for name in listing(root)
        if not (root / name).is_symlink()
    }


def test_what_nobody_reads_is_not_written(depot):
    locales = "x86_64-conda-linux-gnu/sysroot/usr/lib/locale"
    names = ["locale-archive", "locale-archive.tmpl", "C.utf8/LC_CTYPE"]
    files = {f"{locales}/{name}": "x" for name in names}
    package = Package("sysroot", files=files, info={"recipe/meta.yaml": "x", "has_prefix": ""})
    depot.publish(package)
    kept = ["about.json", "has_prefix", "index.json", "licenses/LICENSE", "paths.json"]
    expected = [f"info/{name}" for name in kept] + [f"{locales}/C.utf8/LC_CTYPE"]
    assert listing(depot.unpacked(package)) == expected


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("tar_format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_names_are_bytes(depot, tmp_path, locale, tar_format):
    names = ["数据/模型 1", "caf\u00e9", "cafe\u0301", "latin-\udce9", "long/" + "長" * 80]
    files = {**dict.fromkeys(names, "x"), "链接": Link(names[0]), "硬": HardLink(names[2])}
    result = unpack(depot, tmp_path, "a.tar", tar_bytes(files, tar_format), env={"LC_ALL": locale})
    assert result.returncode == 0, result.stderr
    assert listing(tmp_path / "out") == sorted(files)
    assert os.readlink(tmp_path / "out/链接") == names[0]


def deb_bytes(files):
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.zst": zstandard.compress(tar_bytes({"control": "x"})),
        "data.tar.xz": lzma.compress(tar_bytes(files), preset=0),
    }
    return b"!<arch>\n" + b"".join(
        f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode()
        + data
        + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )


SAMPLE = {"pkg/模块.py": "print()"}
OTHER_FORMATS = {
    "a.whl": zip_bytes(SAMPLE, zipfile.ZIP_DEFLATED),
    "a.zip": zip_bytes(SAMPLE),
    "zip-without-suffix": zip_bytes(SAMPLE),
    "a.tar.gz": gzip.compress(tar_bytes(SAMPLE)),
    "a.tar.xz": lzma.compress(tar_bytes(SAMPLE), preset=0),
    "a.deb": deb_bytes(SAMPLE),
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_other_formats(depot, tmp_path, name):
    assert unpack(depot, tmp_path, name, OTHER_FORMATS[name]).stderr == ""
    assert listing(tmp_path / "out") == list(SAMPLE)
    assert (tmp_path / "out/pkg/模块.py").read_text() == "print()"


def test_absolute_links_of_a_deb_stay_inside(depot, tmp_path):
    unpack(
        depot, tmp_path, "a.deb", deb_bytes({"opt/tool": "x", "usr/bin/tool": Link("/opt/tool")})
    )
    assert os.readlink(tmp_path / "out/usr/bin/tool") == "../../opt/tool"


def test_sparse_member(depot, tmp_path):
    with open(tmp_path / "holes", "wb") as file:
        file.seek(100_000)
        file.write(b"middle")
        file.truncate(300_000)
    subprocess.run(["tar", "--sparse", "-cf", "a.tar", "holes"], cwd=tmp_path, check=True)
    assert depot.run("unpack", tmp_path / "a.tar", tmp_path / "out").stderr == ""
    assert (tmp_path / "out/holes").read_bytes() == (tmp_path / "holes").read_bytes()


def hostile_packages(outside):
    climb = "../" * 30 + str(outside).lstrip("/")
    return {
        "dots": ({f"lib/{climb}/new": "x"}, "escapes"),
        "absolute": ({f"{outside}/new": "x"}, "escapes"),
        "through a link": ({"door": Link(str(outside)), "door/new": "x"}, "through the link"),
        "absolute link": ({"door": Link(f"{outside}/victim")}, "escapes"),
        "climbing link": ({"lib/door": Link("../../x")}, "escapes"),
        "chain of links": ({"door": Link("a/up/.."), "a/up": Link("..")}, "escapes"),
        "hard link": ({"twin": HardLink(f"{outside}/victim")}, "escapes"),
        "hard link by dots": ({"twin": HardLink(f"{climb}/victim")}, "escapes"),
        "hard link by link": ({"d": Link(str(outside)), "twin": HardLink("d/victim")}, "escapes"),
        "device": ({"null": Special(tarfile.CHRTYPE)}, "device node"),
        "pipe": ({"pipe": Special(tarfile.FIFOTYPE)}, "pipe"),
        "file as directory": ({"a": "x", "a/b": "x"}, "both a file and a directory"),
        "directory as link": ({"a/b": "x", "a": Link("c")}, "both a file and a directory"),
        "deep": ({"a/" * 200 + "b": "x"}, "limit of 128 levels"),
    }


@pytest.fixture
def outside(tmp_path):
    """A directory that must stay as it is."""
    directory = tmp_path / "outside"
    directory.mkdir()
    (directory / "victim").write_text("safe")
    yield directory
    assert listing(directory) == ["victim"]
    assert (directory / "victim").read_text() == "safe"
    assert (directory / "victim").stat().st_nlink == 1


@FORMATS
@pytest.mark.parametrize("name", hostile_packages("/"))
def test_hostile_package(depot, outside, suffix, name):
    files, words = hostile_packages(outside)[name]
    package = Package("evil", files=files, format=suffix)
    depot.publish(package)
    message = depot.refusal(package)
    assert f"cannot unpack {package.file_name}" in message
    assert words in message


def test_file_replaces_a_link_instead_of_following_it(depot, outside):
    package = Package("sly", files={"door": Link(f"{outside}/victim"), "./door": "mine"})
    depot.publish(package)
    assert (depot.unpacked(package) / "door").read_text() == "mine"


def test_links_already_in_the_directory_are_not_followed(depot, tmp_path, outside):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/door").symlink_to(outside)
    assert (
        "through the link" in unpack(depot, tmp_path, "a.tar", tar_bytes({"door/new": "x"})).stderr
    )


def test_hostile_wheel(depot, tmp_path, outside):
    assert "escapes" in unpack(depot, tmp_path, "a.whl", zip_bytes({"../outside/new": "x"})).stderr


def test_bomb_is_refused_by_its_header(depot):
    header = tarfile.TarInfo("zeros")
    header.size = 2**40
    package = Package("bomb")
    package.archive = zip_bytes(
        {"pkg-bomb.tar.zst": zstandard.compress(header.tobuf() + bytes(9999))}
    )
    depot.publish(package)
    assert "BUNDLE_UNPACK_RATIO" in depot.refusal(package)


def test_more_data_than_declared(depot, tmp_path):
    size = 5_000_000
    data = zip_bytes({"zeros": bytes(size)}, zipfile.ZIP_DEFLATED)
    lie = data.replace(struct.pack("<I", size), struct.pack("<I", 10))
    assert "more data than it declares" in unpack(depot, tmp_path, "a.whl", lie).stderr
    assert (tmp_path / "out/zeros").stat().st_size <= 10


WHOLE = zstandard.compress(tar_bytes({"data": bytes(range(256)) * 2000}))
BROKEN = {
    "no archive": b"words " * 200,
    "empty wrapper": zip_bytes({"metadata.json": "{}"}),
    "cut tar": zip_bytes({"pkg-a.tar.zst": zstandard.compress(tar_bytes({"a": "x" * 9999})[:999])}),
    "cut zstd": zip_bytes({"pkg-a.tar.zst": WHOLE[:-9]}),
    "cut zip": zip_bytes({"pkg-a.tar.zst": WHOLE})[:-30],
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_package_with_the_right_hash(depot, name):
    package = Package("broken")
    package.archive = BROKEN[name]
    depot.publish(package)
    assert "cannot unpack broken-1.0-0.conda" in depot.refusal(package)


def wide_package(name):
    """Fills a window of 128 MiB with an entry that is decoded, but not written."""
    entry = tarfile.TarInfo("info/unwanted")
    entry.size, block = 2**27, 2**17
    header = entry.tobuf()
    raw_block = (len(header) << 3).to_bytes(3, "little") + header
    zeros, last_zeros = ((block << 3 | 2 | last).to_bytes(3, "little") + b"\0" for last in (0, 1))
    frame = b"\x28\xb5\x2f\xfd\0\x88" + raw_block + zeros * (entry.size // block) + last_zeros
    package = Package(name)
    members = {f"pkg-{package.stem}.tar.zst": frame}
    members[f"info-{package.stem}.tar.zst"] = zstandard.compress(tar_bytes({}))
    package.archive = zip_bytes(members)
    return package


@pytest.mark.plain
def test_wide_windows_take_turns(depot):
    packages = [wide_package(f"wide{number}") for number in range(4)]
    depot.publish(*packages)
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    result = depot.fetch(*packages, wrapper=[sys.executable, "-c", measure])
    assert result.returncode == 0, result.stderr
    assert 128 < int(result.stdout.split()[-1]) < 200


def deflated_members():
    """Either side of the size from which ISA-L inflates them, and of its buffers' sizes."""
    text = noise(400_000).hex().encode()
    members = {f"text-{size}": text[:size] for size in (16_383, 16_384, 262_144, 800_000)}
    return {**members, "random": noise(300_000), "zeros": bytes(1 << 20), "x" * 200: text}


class Unseekable(io.BytesIO):
    """Makes zipfile put each member's CRC and sizes after its data."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("style", ["plain", "zip64", "streamed", "stored", "long header"])
def test_large_members_of_a_zip(depot, tmp_path, style):
    members, out = deflated_members(), Unseekable() if style == "streamed" else io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in members.items():
            info = zipfile.ZipInfo(name)
            info.compress_type = zipfile.ZIP_STORED if style == "stored" else zipfile.ZIP_DEFLATED
            if style == "long header":
                info.extra = struct.pack("<HH2000x", 0xCAFE, 2000)
            with archive.open(info, "w", force_zip64=style == "zip64") as member:
                member.write(data)
    assert unpack(depot, tmp_path, "a.whl", out.getvalue()).stderr == ""
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == members


def with_size(archive, size):
    """Of a zip with one member: its size stands in the header and in the directory."""
    edited = bytearray(archive)
    struct.pack_into("<I", edited, 22, size)
    struct.pack_into("<I", edited, archive.rindex(b"PK\1\2") + 24, size)
    return edited


LARGE = zip_bytes({"data": noise(100_000)}, zipfile.ZIP_DEFLATED)
DAMAGED_MEMBERS = {
    "a flipped bit": (LARGE[:5000] + bytes([LARGE[5000] ^ 1]) + LARGE[5001:], 'damaged in "data"'),
    "no deflate stream": (LARGE[:34] + b"\xff" + LARGE[35:], 'damaged in "data"'),
    "a stream with no end": (LARGE[:34] + b"\0\xff\xff\0\0" + LARGE[39:], 'damaged in "data"'),
    "too short": (with_size(LARGE, 100_001), 'damaged in "data"'),
    "too long": (with_size(LARGE, 99_999), "more data than it declares"),
}


@pytest.mark.parametrize("name", DAMAGED_MEMBERS)
def test_a_damaged_large_member_is_refused(depot, tmp_path, name):
    data, message = DAMAGED_MEMBERS[name]
    result = unpack(depot, tmp_path, "a.whl", data)
    assert result.returncode == 1
    assert message in result.stderr
