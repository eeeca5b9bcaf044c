"""Asks bundle's manifest reader what it makes of a file."""

import json
import subprocess

from support.programs import BUNDLE


def manifest_print(path):
    return subprocess.run(
        [BUNDLE.parent / "unit/print_manifest", path], capture_output=True, text=True
    )


def manifest_read(path):
    result = manifest_print(path)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
