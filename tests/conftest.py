"""Fixtures for all tests, the reasons for skipping some, and the closing line of a run."""

import fcntl
import os
import shutil
import signal
import subprocess

import pytest
from support.programs import BUILD, BUNDLE, ROOT, bundle_runner, gpu_is_present
from support.tiny_stack import TinyProject

CONDA_CLIENTS = ("micromamba", "mamba", "conda")
WITHOUT_SANITIZED_PROGRAMS = ("operators", "test_install.py", "test_layout.py", "test_scripts.py")


@pytest.fixture
def bundle(tmp_path):
    """Runs bundle in tmp_path with a cache of its own: `bundle("lock", path, check=True)`."""
    return bundle_runner(cache=tmp_path / "cache", cwd=tmp_path)


@pytest.fixture(scope="session")
def tiny_caches(tmp_path_factory):
    """What building the stand-in stack leaves: "warm" has it all, "cold" only what was compiled."""
    directory = tmp_path_factory.mktemp("tiny")
    project = TinyProject(directory, bundle_runner(cache=directory / "cold", cwd=directory))
    project.build()
    shutil.copytree(directory / "cold", directory / "warm", symlinks=True)
    project.run("cache", "clean", "--keep-objects", check=True)
    return directory


@pytest.fixture
def tiny(request, tmp_path, bundle, tiny_caches):
    """A project on the stand-in stack, for whole builds with no network."""
    cache = tiny_caches / ("cold" if request.node.get_closest_marker("cold") else "warm")
    subprocess.run(["cp", "-aT", cache, bundle.cache], check=True)
    return TinyProject(tmp_path, bundle)


@pytest.fixture(scope="session")
def real_cache():
    """The one store for real packages, which outlives the run."""
    return ROOT / os.environ.get("BUNDLE_TEST_CACHE", BUILD / "test-cache")


@pytest.fixture
def real_bundle(tmp_path, real_cache):
    """Like `bundle`, with the store for real packages."""
    return bundle_runner(cache=real_cache, cwd=tmp_path)


@pytest.fixture(scope="session")
def default_image(real_cache, tmp_path_factory):
    """manifests/default.toml, built from real packages."""
    directory = tmp_path_factory.mktemp("default")
    shutil.copy(ROOT / "manifests/default.toml", directory)
    bundle_runner(cache=real_cache, cwd=directory)("build", "default.toml", check=True)
    return directory / "default.tar"


@pytest.fixture(scope="session")
def conda_program(real_cache):
    """`conda_program("syft")` gives its path, installing it from conda-forge if need be."""

    def find(name):
        if found := shutil.which(name):
            return found
        if not shutil.which("micromamba"):
            pytest.skip(f"needs {name}, or micromamba to install it")
        prefix = real_cache / "programs" / name
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{prefix}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (prefix / "bin" / name).exists():
                create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", name]
                subprocess.run(create, check=True)
        return str(prefix / "bin" / name)

    return find


def pytest_configure():
    """`&`, nohup and perf leave signals ignored, which children inherit, unlike a handler."""
    ignored_by_python = {signal.SIGPIPE, signal.SIGXFSZ}
    for number in signal.valid_signals() - ignored_by_python:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_report_header():
    version = subprocess.run([BUNDLE, "--version"], capture_output=True, text=True, check=True)
    return f"{version.stdout.strip()}: {BUNDLE}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_apart = item.path.relative_to(ROOT / "tests").parts[0] in WITHOUT_SANITIZED_PROGRAMS
        if not is_apart and not any(map(item.get_closest_marker, ("real", "site", "plain"))):
            item.add_marker("sanitized")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not gpu_is_present():
        pytest.skip("needs an NVIDIA GPU, and nvidia-smi finds none")
    has_channel = os.environ.get("CONDA_CHANNEL_ALIAS") or any(map(shutil.which, CONDA_CLIENTS))
    if item.get_closest_marker("real") and not has_channel:
        pytest.skip(
            "no conda client is on PATH and CONDA_CHANNEL_ALIAS is not set; "
            "tests do not contact the fallback mirror"
        )


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """Ends the run with the line that .ci/run adds up."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    line = f"{count('passed')} passed, {count('failed', 'error')} failed"
    reporter.write_line(f"{line}, {count('skipped')} skipped" if count("skipped") else line)
