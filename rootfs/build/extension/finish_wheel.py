"""Rewrites a built wheel so that the same sources always give the same bytes."""

from __future__ import annotations

import base64
import csv
import hashlib
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

# Debug data and the symbols of nvcc's temporary files differ from one build to the next.
UNSTABLE_MARKS = (b".debug_info", b"tmpxft_")
PADDLE_BUILD_MODULE = "paddle.utils.cpp_extension.extension_utils"


def extract(wheel: Path, directory: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = archive.extract(member, directory)
            if member.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)


def strip(path: Path) -> None:
    content = path.read_bytes()
    is_host_code = content.startswith(b"\x7fELF") and path.suffix != ".cubin"
    if is_host_code and any(mark in content for mark in UNSTABLE_MARKS):
        subprocess.run(["strip", "--strip-unneeded", path], check=True)


def add_paddle_api(directory: Path) -> None:
    """Paddle 2 writes the Python functions for custom operators only into eggs."""
    paddle_build = sys.modules.get(PADDLE_BUILD_MODULE)
    if paddle_build is None or paddle_build.CustomOpInfo.instance().empty():
        return
    for leftover in [*directory.rglob("*.o"), *directory.glob("version.txt")]:
        leftover.unlink()  # it compiles in the directory that becomes the wheel
    for library in sorted(directory.glob("*.so")):
        module = library.with_suffix(".py")
        if not module.exists():
            paddle_build.custom_write_stub(library.name, str(module))
            library.rename(library.with_name(f"{library.stem}_pd_.so"))


def write_record(directory: Path, files: list[Path], record: Path) -> None:
    with record.open("w", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        for path in files:
            content = path.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
            name = path.relative_to(directory)
            writer.writerow([name, f"sha256={digest.rstrip('=')}", len(content)])
        writer.writerow([record.relative_to(directory), "", ""])


def pack(directory: Path, files: list[Path], wheel: Path) -> None:
    date = time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"]))[:6]
    with zipfile.ZipFile(wheel, "w") as archive:
        for path in files:
            member = zipfile.ZipInfo(str(path.relative_to(directory)), date)
            member.external_attr = (0o100755 if path.stat().st_mode & 0o100 else 0o100644) << 16
            archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)


def finish(wheel: Path, out: Path) -> None:
    directory = Path(tempfile.mkdtemp())
    extract(wheel, directory)
    add_paddle_api(directory)
    (info,) = directory.glob("*.dist-info")
    record = info / "RECORD"
    files = sorted(path for path in directory.rglob("*") if path.is_file() and path != record)
    for path in files:
        strip(path)
    write_record(directory, files, record)
    pack(directory, [*files, record], out / wheel.name)
