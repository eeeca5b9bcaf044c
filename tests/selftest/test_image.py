"""The checks of the image, and the training step's verdict."""

import hashlib
import platform
import shutil
from pathlib import Path

import pytest

# A framework reduced to its result. Like the real ones it gets its place from the arguments.
TRAINER = """
import selftest_training as problem
def train(place):
    assert (place.world, place.device) == (2, place.rank) and place.port > 0
    {}
problem.run(train)
"""


@pytest.fixture
def files(node):
    (node.prefix / "bin/sha256sum").symlink_to(shutil.which("sha256sum"))
    paths = [node.prefix / "lib" / name for name in ("a.so", "with: OK", "é b")]
    for path in paths:
        path.write_text(path.name)
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}\n" for path in paths]
    (node.prefix / "share/bundle/files.sha256").write_text("".join(lines))
    return paths


def test_files_are_hashed_only_on_request(node, files):
    assert node.run("--no-gpu")["image.files"]["status"] == "skip"
    assert node.run("--no-gpu", "--integrity")["image.files"]["detail"].startswith("3 files match")


def test_altered_and_missing_files_are_named(node, files):
    files[1].write_text("changed")
    files[2].unlink()
    detail = node.run("--no-gpu", "--integrity").failure("image.files")["detail"]
    assert detail == f"2 of 3 files are altered or unreadable: {files[1]}, {files[2]}"


@pytest.mark.parametrize("text", ["", "not a hash\n"])
def test_a_broken_list_of_hashes_does_not_pass(node, files, text):
    (node.prefix / "share/bundle/files.sha256").write_text(text)
    assert "could not check" in node.run("--only", "files").failure("image.files")["detail"]


def test_a_missing_description_fails(node):
    (node.prefix / "share/bundle/image.conf").unlink()
    assert "image.conf" in node.run().failure("image")["detail"]


def test_the_cpu_level_agrees_with_the_kernels_flags(node):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    level = 2 + ("avx2" in flags) + ("avx512vl" in flags)
    node.describe(cpu=f"x86-64-v{level}")
    assert node.run("--only", "cpu").exit == 0
    node.describe(cpu=f"x86-64-v{level + 1}")
    assert f'"x86-64-v{level}"' in node.run("--only", "cpu").failure("image.cpu")["fix"]


@pytest.mark.parametrize(
    ("path", "version", "words"),
    [
        ("/usr/lib/libnccl.so.2", "2.26.5", "not the image's"),
        ("{prefix}-other/lib/libnccl.so.2", "2.26.5", "not the image's"),
        ("{prefix}/lib/libnccl.so.2", "2.26.51", "built with 2.26.5.1"),
    ],
)
def test_a_foreign_library_fails(node, path, version, words):
    path = path.format(prefix=node.prefix)
    node.set_faults({"on": "libraries", "reply": [f"library\tnccl\t{path}\t{version}"]})
    detail = node.run("--no-gpu").failure("image.libraries.nccl")["detail"]
    assert path in detail and words in detail


def test_a_worker_that_cannot_start_is_quoted(node):
    complaint = "error while loading shared libraries: libnccl.so.2"
    node.add_script("libexec/bundle/selftest-worker", "/bin/sh", f"echo {complaint} >&2; exit 127")
    assert complaint in node.run("--no-gpu").failure("image.libraries")["detail"]


def test_libraries_are_opened_by_name(node):
    shutil.copy(node.library, node.prefix / "lib/libours.so.1")
    (node.prefix / "lib/libours.so").symlink_to("libours.so.1")
    node.describe(library=["libours.so", "libabsent.so"])
    report = node.run("--no-gpu", LD_LIBRARY_PATH=node.prefix / "lib")
    assert report["image.libraries.libours.so"]["detail"] == f"{node.prefix}/lib/libours.so.1"
    assert "cannot open" in report.failure("image.libraries.libabsent.so")["detail"]


def test_python_must_be_the_version_that_was_built(node):
    node.add_python()
    node.describe(python=platform.python_version())
    assert node.run("--only", "python")["image.python"]["status"] == "pass"
    node.describe(python="3.0.1")
    assert "built with 3.0.1" in node.run("--only", "python").failure("image.python")["detail"]


def test_each_import_gets_a_verdict(node):
    modules = node.add_python()
    (modules / "good.py").write_text("__version__ = '1.5'; print('noise')")
    (modules / "leaves.py").write_text("raise SystemExit(0)")
    (modules / "driven.py").write_text("raise ImportError('libcuda.so.1: cannot open shared')")
    (modules / "crashes.py").write_text("import os; os.kill(os.getpid(), 11)")
    node.describe(python="3", import_=["good", "absent", "leaves", "driven", "crashes"])
    report = node.run("--only", "imports", "--no-gpu")
    assert report["image.imports.good"]["detail"].startswith("1.5 from ")
    assert "ModuleNotFoundError" in report["image.imports.absent"]["detail"]
    assert report.named("warn") == ["image.imports.driven"]
    assert report.named("fail") == ["image.imports.absent", "image.imports.leaves", "image.imports"]
    assert "(Segmentation fault) in import crashes" in report["image.imports"]["detail"]


def train_with(node, body):
    modules = node.add_python()
    (modules / "selftest_torch.py").write_text(TRAINER.format(body))
    (modules / "torch.py").touch()
    node.describe(python=platform.python_version(), framework="torch")
    return node.run("--only", "framework", FAKE_GPUS=2)


def test_a_framework_trains_with_gpus_and_is_only_imported_without(node):
    report = train_with(node, "return problem.Outcome(problem.expected_weights(2), 'toy')")
    assert (report.exit, report["framework.torch"]["status"]) == (0, "pass")
    report = node.run("--no-gpu")
    assert report["image.imports.torch"]["status"] == "pass"
    assert report["framework"]["status"] == "skip"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return problem.Outcome(problem.expected_weights(1), 'toy')", "weights are wrong"),
        ("return problem.Outcome([float('nan')] * 16, 'toy')", "16 of 16 weights are wrong"),
        ("return problem.Outcome([], 'toy')", "16 of 16 weights are wrong"),
        ("raise RuntimeError('no\\nkernel')", "RuntimeError: no kernel"),
    ],
    ids=["gradients not averaged", "nan", "no weights", "exception"],
)
def test_a_training_step_that_goes_wrong_fails(node, body, words):
    assert words in train_with(node, body).failure("framework.torch")["detail"]


def test_a_framework_with_an_nccl_of_its_own_fails(node, tmp_path):
    other = shutil.copy(node.library, tmp_path.resolve() / "libnccl.so.2")
    body = f"import ctypes; ctypes.CDLL('{other}'); "
    body += "return problem.Outcome(problem.expected_weights(2), 'toy')"
    assert f"loaded {other}" in train_with(node, body).failure("framework.torch")["detail"]


def test_an_nccl_that_the_images_overrides_does_no_harm(node, tmp_path):
    ours = shutil.copy(node.library, node.prefix / "lib/libnccl.so.2")
    other = shutil.copy(node.library, tmp_path / "libnccl.so.2")
    body = f"import ctypes; ctypes.CDLL('{ours}', ctypes.RTLD_GLOBAL); ctypes.CDLL('{other}'); "
    body += "return problem.Outcome(problem.expected_weights(2), 'toy')"
    assert train_with(node, body)["framework.torch"]["status"] == "pass"


def test_imports_get_a_driver_that_is_off_the_loaders_path(node):
    (node.add_python() / "gpu_module.py").write_text('import ctypes; ctypes.CDLL("libcuda.so.1")')
    node.describe(python="3", import_=["gpu_module"])
    report = node.run("--only", "imports", LD_LIBRARY_PATH="", NVIDIA_CTK_LIBCUDA_DIR=node.driver)
    assert report["image.imports.gpu_module"]["status"] == "pass"
