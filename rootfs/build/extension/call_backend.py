"""Calls the build backend (PEP 517) of the source in the working directory."""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import finish_wheel


def load_backend(name: str, backend_path: list[str]) -> Any:
    sys.path[:0] = [os.path.abspath(directory) for directory in backend_path]
    module, _, attributes = name.partition(":")
    return functools.reduce(
        getattr, filter(None, attributes.split(".")), importlib.import_module(module)
    )


def write_requires(backend: Any, out: Path) -> None:
    hook = getattr(backend, "get_requires_for_build_wheel", list)
    (out / "REQUIRES").write_text("".join(f"{requirement}\n" for requirement in hook()))


def write_metadata(backend: Any, out: Path) -> None:
    scratch = Path(tempfile.mkdtemp())
    if hasattr(backend, "prepare_metadata_for_build_wheel"):
        info = scratch / backend.prepare_metadata_for_build_wheel(str(scratch))
    else:
        with zipfile.ZipFile(scratch / backend.build_wheel(str(scratch))) as wheel:
            wheel.extractall(scratch)
        (info,) = scratch.glob("*.dist-info")
    shutil.copyfile(info / "METADATA", out / "METADATA")


def wheel_from_backend(backend: Any) -> Path:
    scratch = tempfile.mkdtemp()
    return Path(scratch, backend.build_wheel(scratch))


def wheel_from_command(command: str) -> Path:
    source = Path.cwd()
    before = set(source.rglob("*.whl"))
    status = subprocess.run(["sh", "-ec", command]).returncode
    if status != 0:
        sys.exit(status if status > 0 else 128 - status)
    made = set(source.rglob("*.whl")) - before
    if len(made) != 1:
        sys.exit(f"error: the command must leave one wheel in the source, and it left {len(made)}")
    return made.pop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["requires", "metadata", "wheel"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--backend", required=True)
    parser.add_argument("--backend-path", action="append", default=[])
    parser.add_argument("--command")
    options = parser.parse_args()
    del sys.path[0], sys.argv[1:]

    if options.command:
        finish_wheel.finish(wheel_from_command(options.command), options.out)
        return
    backend = load_backend(options.backend, options.backend_path)
    if options.task == "requires":
        write_requires(backend, options.out)
    elif options.task == "metadata":
        write_metadata(backend, options.out)
    else:
        finish_wheel.finish(wheel_from_backend(backend), options.out)


if __name__ == "__main__":
    main()
