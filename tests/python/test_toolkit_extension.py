"""An [[extension]] built with versions.toolkit."""

import zipfile

import pytest
from support.toolkits import cuda_11_packages, write_debian_packages
from support.wheels import source

pytestmark = pytest.mark.real

COPY_HEADER = """
import os, shutil
shutil.copy(os.environ["CUDA_HOME"] + "/include/cuda_runtime_api.h", "package/seen.h")
"""


def test_cuda_home_is_the_toolkit(project):
    project.conda = cuda_11_packages(project.conda)
    write_debian_packages(project.dir / "toolkit")
    project.write_files("ops", source("ops", {"package/__init__.py": ""}, build=COPY_HEADER))
    project.write('[[extension]]\nsource = "./ops"')
    text = project.manifest.read_text()
    project.manifest.write_text(text.replace('"12.9"', '"11.8"\ntoolkit = "toolkit"'))
    project.run("build", "--wheels", project.dir / "wheels")

    assert set(project.locked("toolkit", "build")) == {"nvidia-cuda-dev", "nvidia-cuda-toolkit"}
    (wheel,) = (project.dir / "wheels").glob("*.whl")
    assert b"CUDART_VERSION  11080" in zipfile.Path(wheel, "seen.h").read_bytes()
