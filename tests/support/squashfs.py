"""Reads squashfs and SIF files with unsquashfs, and forges them with mksquashfs."""

import shutil
import subprocess

import pytest
from support.archives import sha256

SIF_PREFIX_SIZE = 32768
TRAILER_SIZE = 79

needs_squashfs_tools = pytest.mark.skipif(
    not shutil.which("unsquashfs"), reason="needs squashfs-tools"
)


def unsquashfs(image, *arguments):
    offset = SIF_PREFIX_SIZE if image.suffix == ".sif" else 0
    command = ["unsquashfs", "-no-progress", "-o", str(offset), *map(str, arguments), image]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def extract(image):
    root = image.with_name(f"{image.name}.root")
    unsquashfs(image, "-d", root)
    return root


def with_trailer(data):
    return data + f"bundle-sha256 {sha256(data)}\n".encode()


def squash(root, *options):
    """The bytes of a file system whose tables are not compressed, so that they can be edited."""
    image = root.with_name(f"{root.name}.squashed")
    command = ["mksquashfs", root, image, "-noI", "-no-xattrs", "-noappend", *options]
    subprocess.run(command, capture_output=True, check=True)
    return image.read_bytes()
