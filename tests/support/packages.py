"""Makes tiny conda packages, and channels of them.

tool = Package("tool", "1.0", depends=["lib >=2"], files={
    "bin/tool": File(f"#!{PLACEHOLDER}/bin/sh\\n", mode=0o755, prefix="text"),
    "bin/alias": Link("tool"),
    "share/readme": "plain text or bytes",
})
write_channel(tmp_path / "channel", [tool, Package("lib", "2.1", format=".tar.bz2")])
"""

from __future__ import annotations

import bz2
import hashlib
import io
import json
import tarfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import zstandard

PLACEHOLDER = ("/build/_h_env" + "_placehold" * 30)[:255]
SUBDIRS = ("linux-64", "noarch")


@dataclass
class File:
    data: str | bytes = b""
    mode: int = 0o644
    prefix: str | None = None  # "text" or "binary": the data holds `placeholder`
    placeholder: str = PLACEHOLDER

    @property
    def content(self) -> bytes:
        return self.data.encode() if isinstance(self.data, str) else self.data


@dataclass
class Link:
    target: str


@dataclass
class HardLink:
    """A second name for an earlier file."""

    target: str


@dataclass
class Special:
    """An entry without data, such as tarfile.DIRTYPE or tarfile.CHRTYPE."""

    type: bytes


def as_entry(entry: Any) -> Any:
    return File(entry) if isinstance(entry, (str, bytes)) else entry


def tar_bytes(files: Mapping[str, Any], tar_format: int = tarfile.PAX_FORMAT) -> bytes:
    """Names go in as they are given, hostile ones too."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tar_format) as tar:
        for name, given in files.items():
            entry, header, content = as_entry(given), tarfile.TarInfo(name), b""
            if isinstance(entry, File):
                content, header.mode = entry.content, entry.mode
            elif isinstance(entry, Special):
                header.type = entry.type
            else:
                header.type = tarfile.SYMTYPE if isinstance(entry, Link) else tarfile.LNKTYPE
                header.linkname = entry.target
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return out.getvalue()


def zip_bytes(files: Mapping[str, str | bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return out.getvalue()


def zstd_bytes(data: bytes) -> bytes:
    return bytes(zstandard.ZstdCompressor(level=1).compress(data))


@dataclass
class Package:
    name: str
    version: str = "1.0"
    files: Mapping[str, Any] = field(default_factory=dict)  # text, bytes, File, Link, ...
    depends: Sequence[str] = ()
    constrains: Sequence[str] = ()
    build: str = "0"
    build_number: int = 0
    noarch: str | None = None  # "python" or "generic"
    entry_points: Sequence[str] = ()  # "name = module:function"
    license: str = "MIT"
    format: str = ".conda"  # or ".tar.bz2"
    info: Mapping[str, Any] = field(default_factory=dict)  # adds to info/; None removes a file
    record: Mapping[str, Any] = field(default_factory=dict)  # likewise for its repodata record

    @property
    def subdir(self) -> str:
        return "noarch" if self.noarch else "linux-64"

    @property
    def stem(self) -> str:
        return f"{self.name}-{self.version}-{self.build}"

    @property
    def file_name(self) -> str:
        return self.stem + self.format

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.archive).hexdigest()

    @cached_property
    def archive(self) -> bytes:
        """The package file. Assign to it to publish other bytes."""
        if self.format == ".tar.bz2":
            return bz2.compress(tar_bytes({**self._info_files(), **self.files}), 1)
        return zip_bytes(
            {
                "metadata.json": json.dumps({"conda_pkg_format_version": 2}),
                f"pkg-{self.stem}.tar.zst": zstd_bytes(tar_bytes(self.files)),
                f"info-{self.stem}.tar.zst": zstd_bytes(tar_bytes(self._info_files())),
            }
        )

    def repodata_record(self) -> dict[str, Any]:
        record = {**self._index(), "sha256": self.sha256, "size": len(self.archive), **self.record}
        return {key: value for key, value in record.items() if value is not None}

    def _index(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": self.version,
            "build": self.build,
            "build_number": self.build_number,
            "depends": list(self.depends),
            "constrains": list(self.constrains),
            "license": self.license,
            "subdir": self.subdir,
            **({"noarch": self.noarch} if self.noarch else {}),
        }

    def _path_record(self, path: str) -> dict[str, Any]:
        entry = as_entry(self.files[path])
        if isinstance(entry, HardLink):
            entry = as_entry(self.files.get(entry.target, b""))
        if not isinstance(entry, File):
            kind = "softlink" if isinstance(entry, Link) else "directory"
            return {"_path": path, "path_type": kind}
        record = {
            "_path": path,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(entry.content).hexdigest(),
            "size_in_bytes": len(entry.content),
        }
        if entry.prefix:
            record.update(prefix_placeholder=entry.placeholder, file_mode=entry.prefix)
        return record

    def _info_files(self) -> dict[str, Any]:
        paths = [self._path_record(path) for path in self.files]
        info: dict[str, Any] = {
            "index.json": json.dumps(self._index()),
            "paths.json": json.dumps({"paths_version": 1, "paths": paths}),
            "about.json": json.dumps({"license": self.license}),
            "licenses/LICENSE": f"The licence of {self.name}: {self.license}\n",
        }
        if self.noarch:
            noarch = {"type": self.noarch, "entry_points": list(self.entry_points)}
            info["link.json"] = json.dumps({"noarch": noarch, "package_metadata_version": 1})
        info.update(self.info)
        return {f"info/{name}": entry for name, entry in info.items() if entry is not None}


def write_channel(directory: Path, packages: Iterable[Package], zst: bool = True) -> Path:
    """Writes the packages and an index of exactly these, and returns `directory`."""
    indexes: dict[str, dict[str, Any]] = {
        subdir: {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
        for subdir in SUBDIRS
    }
    for subdir in SUBDIRS:
        (directory / subdir).mkdir(parents=True, exist_ok=True)
    for package in packages:
        (directory / package.subdir / package.file_name).write_bytes(package.archive)
        section = "packages.conda" if package.format == ".conda" else "packages"
        indexes[package.subdir][section][package.file_name] = package.repodata_record()
    for subdir, index in indexes.items():
        text = json.dumps(index).encode()
        (directory / subdir / "repodata.json").write_bytes(text)
        compressed = directory / subdir / "repodata.json.zst"
        if zst:
            compressed.write_bytes(zstd_bytes(text))
        else:
            compressed.unlink(missing_ok=True)
    return directory
