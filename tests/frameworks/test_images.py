"""The framework manifests: built, audited, and used inside their images, with no GPU."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest
from support.programs import BUNDLE, ROOT, bundle_runner

pytestmark = [pytest.mark.frameworks, pytest.mark.real]

SELF_TEST = ("--no-gpu", "--json")
STRANGER = 54321
CACHE_KEPT = "15G"  # between two images; all four together would take 70 GB


class Built:
    def __init__(self, name, directory, cache):
        self.dir = directory
        self.bundle = bundle_runner(cache=cache, cwd=directory)
        self.manifest = directory / f"{name}.toml"
        self.archive = directory / f"{name}.tar"

    def build(self):
        self.said = self.bundle("build", self.manifest, "--wheels", "wheels", check=True).stderr
        return self

    def inside(self, *command, **options):
        return self.bundle("run", self.archive, *command, check=True, **options).stdout

    def python(self, code, **options):
        """The last line that `code` prints. It runs from a file, which Triton needs."""
        (self.dir / "script.py").write_text(code)
        return self.inside("python", "script.py", **options).splitlines()[-1]

    def python_as_stranger(self, code):
        """Under a uid with no name and no home; the root is read-only as always."""
        enter = ["unshare", "--user", f"--map-user={STRANGER}", f"--map-group={STRANGER}"]
        forget = ["env", "-u", "USER", "-u", "LOGNAME", "HOME=/opt"]
        command = [*enter, BUNDLE, "run", self.archive, *forget, "python", "-c", code]
        variables = {**os.environ, "BUNDLE_CACHE": str(self.bundle.cache)}
        process = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return process.stdout.splitlines()[-1]


def shipped(name):
    return (ROOT / "manifests" / f"{name}.toml").read_text()


def image_fixture(name, text, prepare=lambda directory: None):
    @pytest.fixture(scope="class")
    @classmethod
    def fixture(cls, tmp_path_factory, real_cache):
        directory = tmp_path_factory.mktemp(name)
        (directory / f"{name}.toml").write_text(text)
        shutil.copytree(ROOT / "manifests/jobs", directory / "jobs")
        prepare(directory)
        image = Built(name, directory, real_cache).build()
        yield image
        image.bundle("cache", "clean", "--max-size", CACHE_KEPT, check=True)
        shutil.rmtree(directory)

    return fixture


LOADED_LIBRARIES = """
import torch
maps = open("/proc/self/maps").read().split()
print(*sorted({path for path in maps if "/libnccl.so" in path or "/libcudart.so" in path}))
"""

COMPILE_WITH_TORCH = """
import torch
def function(x):
    return (x.sin() + 1).relu() * 2
x = torch.linspace(-3, 3, 1000)
print(torch.allclose(torch.compile(function, fullgraph=True)(x), function(x), atol=1e-6))
"""

# The part of a kernel's launch that needs a C compiler. It links the driver, here the stub.
BUILD_TRITON_LAUNCHER = """
import os, pathlib, subprocess, sysconfig, triton
from triton.backends.nvidia import driver
from triton.runtime.build import _build
stubs = pathlib.Path("stubs").absolute()
stubs.mkdir(exist_ok=True)
stub = [os.environ["CC"], "-shared", "-xc", "/dev/null", "-o", stubs / "libcuda.so.1"]
subprocess.run(stub, check=True)
pathlib.Path("launcher.c").write_text(driver.make_launcher({}, {0: "*fp32", 1: "i32"}, None))
arguments = [str(stubs)], driver.include_dirs, driver.libraries, []
print(os.path.exists(_build("launcher", "launcher.c", str(stubs), *arguments)))
"""


def assert_self_test_imports(image, module):
    checks = json.loads(image.inside(*SELF_TEST))["checks"]
    assert {check["name"]: check["status"] for check in checks}[f"image.imports.{module}"] == "pass"


def assert_torch_loads_only_the_stacks_libraries(image):
    loaded = image.python(LOADED_LIBRARIES).split()
    assert len(loaded) == 2
    # The stack's NCCL may itself be a wheel's, to which the usual name then leads.
    stacks = image.inside("sh", "-c", "cd /opt/bundle/lib && realpath libnccl.so.* libcudart.so.*")
    assert set(loaded) == set(stacks.split())


class CompilesAtRunTime:
    def test_torch_compile_builds_and_runs_cpp(self, image):
        cache = {"TORCHINDUCTOR_CACHE_DIR": image.dir / "inductor"}
        assert image.python(COMPILE_WITH_TORCH, env=cache) == "True"
        assert list((image.dir / "inductor").rglob("*.so"))

    def test_triton_builds_its_launcher(self, image):
        assert image.python(BUILD_TRITON_LAUNCHER) == "True"


class TestPytorch(CompilesAtRunTime):
    image = image_fixture("pytorch", shipped("pytorch"))

    def test_it_is_the_cuda_build_and_uses_the_stacks_libraries(self, image):
        assert_self_test_imports(image, "torch")
        assert image.python("import torch; print(torch.version.cuda)") == "12.9"
        assert_torch_loads_only_the_stacks_libraries(image)

    def test_imports_under_any_uid(self, image):
        code = "import os, torch._dynamo, torch._inductor.codecache; print(os.getuid())"
        assert image.python_as_stranger(code) == str(STRANGER)


class TestTorchWheelWithCompiler(CompilesAtRunTime):
    """Unlike conda-forge's Triton, PyPI's brings no compiler of its own."""

    text = shipped("deepspeed").split("[[extension]]")[0]
    image = image_fixture("wheel", text)


LOAD_FUSED_ADAM = """
import shutil, deepspeed
assert not shutil.which("nvcc")
op = deepspeed.ops.op_builder.FusedAdamBuilder().load()
print(op.__name__, callable(op.multi_tensor_adam))
"""

STEP_CPU_ADAM = """
import torch
from deepspeed.ops.adam import DeepSpeedCPUAdam
ours = torch.nn.Parameter(torch.randn(10007))
theirs = torch.nn.Parameter(ours.detach().clone())
optimizers = DeepSpeedCPUAdam([ours], adamw_mode=False), torch.optim.Adam([theirs])
for _ in range(20):
    ours.grad = theirs.grad = torch.randn(10007)
    for optimizer in optimizers:
        optimizer.step()
print(torch.allclose(ours, theirs, atol=1e-5))
"""


class TestDeepspeed:
    image = image_fixture("deepspeed", shipped("deepspeed"))

    def test_its_loader_returns_the_op_with_no_nvcc(self, image):
        assert_self_test_imports(image, "deepspeed.ops.adam.fused_adam_op")
        assert image.python(LOAD_FUSED_ADAM) == "deepspeed.ops.adam.fused_adam_op True"

    def test_cpu_adam_steps_as_torchs_adam_does(self, image):
        assert image.python(STEP_CPU_ADAM).endswith("True")

    def test_the_op_is_the_gpu_one(self, image):
        (wheel,) = (image.dir / "wheels").iterdir()
        with zipfile.ZipFile(wheel) as archive:
            (op,) = (name for name in archive.namelist() if "fused_adam_op" in name)
            assert b".nv_fatbin" in archive.read(op)

    def test_torch_uses_the_stacks_libraries(self, image):
        assert_torch_loads_only_the_stacks_libraries(image)

    def test_imports_under_any_uid(self, image):
        code = "import os, deepspeed; print(os.getuid())"
        assert image.python_as_stranger(code) == str(STRANGER)


def place_paddle_sources(directory):
    toolkit = os.environ.get("BUNDLE_TEST_TOOLKIT")
    if not toolkit:
        pytest.skip("needs a CUDA 11.8 toolkit in $BUNDLE_TEST_TOOLKIT; see docs/cuda11.md")
    shutil.copytree(ROOT / "manifests/paddle", directory / "paddle")
    (directory / "cuda11").symlink_to(os.path.abspath(toolkit))


RUN_PADDLE_OPERATOR = """
import ctypes, paddle, swiglu_ops
ctypes.CDLL("libnccl.so")
gate, value = paddle.randn([7, 33]), paddle.randn([7, 33])
expected = paddle.nn.functional.silu(gate) * value
agrees = paddle.allclose(swiglu_ops.gated_silu(gate, value), expected, atol=1e-6)
print(paddle.is_compiled_with_cuda(), bool(agrees))
"""


class TestPaddle:
    image = image_fixture("paddle", shipped("paddle"), place_paddle_sources)

    def test_the_custom_operator_agrees_with_paddle_and_nccl_loads(self, image):
        assert_self_test_imports(image, "swiglu_ops")
        assert image.python(RUN_PADDLE_OPERATOR) == "True True"

    def test_imports_under_any_uid(self, image):
        assert image.python_as_stranger("import os, paddle; print(os.getuid())") == str(STRANGER)

    def test_a_second_compile_gives_the_same_wheel(self, image):
        (wheel,) = (image.dir / "wheels").iterdir()
        first = wheel.read_bytes()
        (image.dir / "paddle/unused").write_text(str(image.dir))
        assert "Building ./paddle" in image.build().said
        assert wheel.read_bytes() == first
        with zipfile.ZipFile(wheel) as archive:
            modules = [name for name in archive.namelist() if "/" not in name]
        assert modules == ["swiglu_ops.py", "swiglu_ops_pd_.so"]
