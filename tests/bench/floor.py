"""The CPU time to decompress, hash and compress an image's packages once, over the cores."""

import bz2
import ctypes
import hashlib
import os
import tarfile
import time
import zipfile

import zstandard

BLOCK = 1 << 20
FASTEST_LEVEL = 1


def contents(path):
    if path.name.endswith(".tar.bz2"):
        return bz2.open(path)
    archive = zipfile.ZipFile(path)
    name = next(name for name in archive.namelist() if name.startswith("pkg-"))
    return zstandard.ZstdDecompressor().stream_reader(archive.open(name))


def floor_of(paths):
    """Gives the seconds, and the bytes of the files."""
    deflate = ctypes.CDLL("libdeflate.so.0")
    deflate.libdeflate_alloc_compressor.restype = ctypes.c_void_p
    compressor = ctypes.c_void_p(deflate.libdeflate_alloc_compressor(FASTEST_LEVEL))
    packed = ctypes.create_string_buffer(2 * BLOCK)
    room = ctypes.c_size_t(len(packed))

    started, total = time.process_time(), 0
    for path in paths:
        with tarfile.open(fileobj=contents(path), mode="r|", bufsize=BLOCK) as tar:
            for member in tar:
                if not member.isfile() or "locale-archive" in member.name:
                    continue
                total += member.size
                source = tar.extractfile(member)
                while block := source.read(BLOCK):
                    hashlib.sha256(block)
                    size = ctypes.c_size_t(len(block))
                    deflate.libdeflate_gzip_compress(compressor, block, size, packed, room)
    return (time.process_time() - started) / len(os.sched_getaffinity(0)), total
