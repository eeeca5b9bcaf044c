import importlib
import shutil
import subprocess
from pathlib import Path

import pytest
from support import operator_library


@pytest.fixture(scope="session")
def installation():
    if not shutil.which("nvcc"):
        pytest.skip("needs the CUDA toolkit, and nvcc is not on PATH")
    return operator_library.installation()


@pytest.fixture(scope="session")
def ops(installation):
    return operator_library.import_bundleops()


@pytest.fixture(scope="session")
def fused_adam(ops):
    return importlib.import_module("bundleops.torch").FusedAdam


@pytest.fixture(scope="session")
def checks_library(installation, tmp_path_factory):
    """The CPU references and the table of checks, with every function visible."""
    output = tmp_path_factory.mktemp("checks") / "libchecks.so"
    command = [*operator_library.C_COMPILER, "-isystem", operator_library.cuda_root() / "include"]
    command += ["-shared", "-fPIC", *sorted(operator_library.KERNELS.glob("*/*.c")), "-o", output]
    for library in (installation.library, installation.cudart):
        command += [library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run([*command, "-lm"], check=True)
    return output


@pytest.fixture(scope="session")
def check_runner(checks_library):
    source = Path(__file__).with_name("run_checks.c")
    output = checks_library.with_name("run_checks")
    subprocess.run([*operator_library.C_COMPILER, source, checks_library, "-o", output], check=True)
    return output
