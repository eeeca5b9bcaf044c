"""The operator library under test.

BUNDLEOPS_PREFIX names an image's /opt/bundle, unpacked anywhere. Without it the library is compiled
from kernels/ with the nvcc on PATH, and kept under build/ until a source changes.
"""

import fcntl
import functools
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from support.programs import BUILD, ROOT, gpu_is_present

KERNELS = ROOT / "kernels"
INCLUDES = [f"-I{KERNELS / 'include'}", f"-I{KERNELS}"]
C_COMPILER = ["gcc", "-std=c11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror", *INCLUDES]


class Installation(NamedTuple):
    library: Path
    cudart: Path
    module: Path


def cuda_root():
    return Path(shutil.which("nvcc")).resolve().parents[1]


def compile_library(output):
    units = sorted(KERNELS.glob("units/*.cu"))
    nvcc = ["nvcc", "-std=c++17", "-O3", "-Xcompiler=-fPIC,-fvisibility=hidden", *INCLUDES]
    nvcc += ["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]
    if gpu_is_present():
        nvcc.append("-arch=native")
    else:
        # No kernel will run: read the headers only once, and stop at PTX.
        nvcc.append("-gencode=arch=compute_75,code=compute_75")
        whole = output.with_name("whole.cu")
        whole.write_text("".join(f'#include "{unit}"\n' for unit in units))
        units = [whole]

    def compile_unit(unit):
        result = output.with_name(f"{unit.stem}.o")
        subprocess.run([*nvcc, "-c", unit, "-o", result], check=True)
        return result

    with ThreadPoolExecutor() as pool:
        objects = list(pool.map(compile_unit, units))
    libraries = cuda_root() / "lib64"
    link = ["g++", "-shared", *objects, f"-L{libraries}", "-lcudart", f"-Wl,-rpath,{libraries}"]
    subprocess.run([*link, "-o", output], check=True)


def _compiled_library():
    sources = sorted([*KERNELS.glob("*/*.cu*"), *KERNELS.glob("include/*.h"), Path(__file__)])
    inputs = [source.read_bytes() for source in sources]
    inputs.append(f"{cuda_root()} {gpu_is_present()}".encode())
    digest = hashlib.sha256(b"\0".join(inputs)).hexdigest()

    library = BUILD / "operators" / "libbundleops.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    with open(library.with_name("digest"), "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)  # parallel test workers compile it once between them
        stamp.seek(0)
        if stamp.read() != digest:
            stamp.truncate(0)
            compile_library(library)
            stamp.write(digest)
    return library


@functools.cache
def installation():
    if prefix := os.environ.get("BUNDLEOPS_PREFIX"):
        libraries = Path(prefix).resolve() / "lib"
        modules = sorted(libraries.glob("python3*/site-packages/bundleops"))
        assert modules, f"{libraries} has no bundleops module: use an image with Python"
        cudart = min(libraries.glob("libcudart.so.*"))
        return Installation(libraries / "libbundleops.so", cudart, modules[0])
    cudart = cuda_root() / "lib64" / "libcudart.so"
    return Installation(_compiled_library(), cudart, KERNELS / "python" / "bundleops")


@functools.cache
def import_bundleops():
    """By path, so that the image's other packages do not shadow those of this Python."""
    found = installation()
    spec = importlib.util.spec_from_file_location("bundleops", found.module / "__init__.py")
    module = sys.modules["bundleops"] = importlib.util.module_from_spec(spec)
    # Only for the import: a later test's `bundle run` would pass it on to an image.
    with mock.patch.dict(os.environ, BUNDLEOPS_LIBRARY=str(found.library)):
        spec.loader.exec_module(module)
    return module
