"""Usage: cuda_headers.py DIRECTORY

Gathers CUDA's and NCCL's headers from NVIDIA's wheels, so that clang-tidy can read the C code of
kernels/ and rootfs/ on a machine without CUDA.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

WHEELS = [
    "nvidia-cuda-runtime-cu12==12.9.79",
    "nvidia-cuda-nvcc-cu12==12.9.86",  # has crt/, which the runtime's headers include
    "nvidia-nccl-cu12==2.26.5",
]


def headers_extract(wheel: Path, directory: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            _, _, header = member.filename.partition("/include/")
            if header.endswith((".h", ".hpp")):
                member.filename = header
                archive.extract(member, directory)


def main() -> None:
    print("Downloading CUDA's and NCCL's headers", flush=True)
    with tempfile.TemporaryDirectory() as downloads:
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        options = ["--no-deps", "--only-binary=:all:", "--dest", downloads]
        subprocess.run([*pip, "download", *options, *WHEELS], check=True)
        for wheel in sorted(Path(downloads).iterdir()):
            headers_extract(wheel, Path(sys.argv[1]))


if __name__ == "__main__":
    main()
