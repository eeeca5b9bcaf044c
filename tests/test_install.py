"""`make install`, `make deb`, and what make says when something is missing."""

import os
import re
import shutil
import subprocess

import pytest
from support.programs import BUNDLE, ROOT


@pytest.fixture
def make(tmp_path):
    """Runs make on a copy of the program under test, which it takes as up to date."""
    build = tmp_path / "build"
    build.mkdir()
    shutil.copy(BUNDLE, build)
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}

    def run(*arguments):
        as_built = f"make --old-file={build}/bundle"
        command = [*as_built.split(), "-s", f"BUILD={build}", f"MAKE={as_built}", *arguments]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    return run


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_install_and_uninstall(make, tmp_path):
    stage = tmp_path / "a stage"
    places = [f"DESTDIR={stage}", "PREFIX=/opt/x"]
    assert make("install", *places).stderr == ""
    assert files_under(stage) >= {
        "opt/x/bin/bundle",
        "opt/x/share/man/man1/bundle.1",
        "opt/x/share/bash-completion/completions/bundle",
        "opt/x/share/zsh/site-functions/_bundle",
        "opt/x/share/doc/bundle/manifest.schema.json",
    }
    assert output_of(stage / "opt/x/bin/bundle", "--version").startswith("bundle ")
    assert make("uninstall", *places).returncode == 0
    assert files_under(stage) == set()


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_the_debian_package_depends_on_what_it_links(make, tmp_path):
    result = make("deb")
    assert result.returncode == 0, result.stderr
    (package,) = (tmp_path / "build").glob("bundle_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    linked = re.findall(
        r"NEEDED +(lib(?:curl|archive|solv|toml))", output_of("objdump", "-p", BUNDLE)
    )
    assert all(name in depends for name in ["libc6", "ca-certificates", *linked])
    assert "-dev" not in depends
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    assert output_of(tmp_path / "root/usr/bin/bundle", "--version").startswith("bundle ")


def test_plain_make_names_what_is_missing(make):
    result = make("prerequisites", "CXX=no-such-c++", "LIBRARIES=libzstd no-such-library")
    assert result.returncode != 0
    assert "building bundle needs: no-such-c++ no-such-library\n" in result.stderr
