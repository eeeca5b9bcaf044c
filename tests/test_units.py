"""Runs each cmocka program of tests/unit, from the build that holds the bundle under test."""

import subprocess

import pytest
from support.programs import BUNDLE, ROOT

UNITS = sorted(source.stem for source in (ROOT / "tests/unit").glob("test_*.c"))


@pytest.mark.parametrize("name", UNITS)
def test_unit(name):
    program = BUNDLE.parent / "unit" / name
    assert program.exists(), "`make units` builds it"
    result = subprocess.run([program], cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
