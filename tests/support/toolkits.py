"""Stand-in CUDA 11.8 toolkits, in each layout that versions.toolkit takes."""

import gzip
import lzma
import shutil

from support.packages import Link, Package, tar_bytes
from support.tiny_stack import COMPILER_SCRIPT, executable, library_files

TARGET = "targets/x86_64-linux"


def nvcc(release="11.8"):
    return executable(f"{COMPILER_SCRIPT}# Cuda compilation tools, release {release}, V{release}.1")


def compiler_files(release="11.8"):
    return {
        "bin/nvcc": nvcc(release),
        "bin/nvcc.profile": "the toolkit's own",
        "bin/ptxas": executable("#!/bin/sh\n"),
        "bin/cuda-gdb": executable("#!/bin/sh\n"),
        "nvvm/bin/cicc": executable("#!/bin/sh\n"),
        "nvvm/libdevice/libdevice.10.bc": "bitcode",
        "LICENSE": "terms",
    }


def runtime_files(include="include", lib="lib"):
    return {
        f"{include}/cuda_runtime_api.h": "#define CUDART_VERSION  11080\n",
        f"{include}/alias.h": Link("cuda_runtime_api.h"),
        f"{lib}/libcudadevrt.a": "device runtime",
        f"{lib}/stubs/libcuda.so": "stub",
        f"{lib}/libcudart.so": "the toolkit's own",
        f"{lib}/libcublas_static.a": "large",
    }


def installed_files():
    return {
        **compiler_files(),
        **runtime_files(f"{TARGET}/include", f"{TARGET}/lib"),
        "include": Link(f"{TARGET}/include"),
        "lib64": Link(f"{TARGET}/lib"),
    }


def below(top, files):
    return {f"{top}/{path}": entry for path, entry in files.items()}


def deb_bytes(files):
    members = {"debian-binary": b"2.0\n", "data.tar.gz": gzip.compress(tar_bytes(files), mtime=0)}
    archive = b"!<arch>\n"
    for name, data in members.items():
        header = f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n"
        archive += header.encode() + data + b"\n" * (len(data) % 2)
    return archive


def write_directory(directory):
    directory.mkdir()
    archive = directory.with_suffix(".tar")
    archive.write_bytes(tar_bytes(installed_files()))
    shutil.unpack_archive(archive, directory)
    archive.unlink()


def write_linked_directory(directory):
    """As module systems lay one out: links into another."""
    real = directory.with_name("real")
    write_directory(real)
    (directory / "bin").mkdir(parents=True)
    for path in (*real.glob("bin/*"), real / "include", real / "lib64", real / "nvvm"):
        (directory / path.relative_to(real)).symlink_to(path)


def write_redistributables(directory, release="11.8"):
    directory.mkdir(exist_ok=True)
    for name, files in {
        "cuda_nvcc": compiler_files(release),
        "cuda_cudart": runtime_files(),
    }.items():
        stem = f"{name}-linux-x86_64-11.8.89-archive"
        (directory / f"{stem}.tar.xz").write_bytes(lzma.compress(tar_bytes(below(stem, files))))


def write_debian_packages(directory):
    private = "usr/lib/nvidia-cuda-toolkit"
    compiler = {
        "usr/bin/nvcc": executable("#!/bin/sh\nexit 1\n"),
        "usr/bin/ptxas": executable("#!/bin/sh\n"),
        f"{private}/bin/nvcc": nvcc(),
        f"{private}/bin/cicc": executable("#!/bin/sh\n"),
        f"{private}/bin/gcc": executable("#!/bin/sh\nexit 1\n"),
        f"{private}/bin/nvcc.profile": Link("/etc/nvcc.profile"),
        f"{private}/libdevice/libdevice.10.bc": "bitcode",
    }
    runtime = below("usr", runtime_files(lib="lib/x86_64-linux-gnu"))
    directory.mkdir()
    for name, files in {"nvidia-cuda-toolkit": compiler, "nvidia-cuda-dev": runtime}.items():
        (directory / f"{name}_11.8.89~11.8.0-5_amd64.deb").write_bytes(deb_bytes(files))


def write_nvidia_package(directory):
    directory.mkdir()
    files = below("usr/local/cuda-11.8", installed_files())
    (directory / "cuda-11-8_11.8.89-1_amd64.deb").write_bytes(deb_bytes(files))


def cuda_11_packages(stack):
    """What replaces packages of a stand-in stack, as conda-forge has it for CUDA 11.8."""
    cuda = ["cuda-version >=11.8,<11.9.0a0"]
    compilers = [each for each in stack if each.name.startswith(("gcc_", "gxx_"))]
    return [
        Package("cuda-version", "11.8", noarch="generic"),
        Package("cudatoolkit", "11.8.0", library_files("libcudart.so.11.0"), cuda),
        Package("nccl", "2.26.5.1", library_files("libnccl.so.2", "libnccl.so"), cuda),
        *(Package(each.name, "11.4.0", each.files) for each in compilers),
    ]
