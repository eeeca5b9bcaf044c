"""The lock against the conda packages themselves: rebuilt files, and edited rows."""

import json
import shutil

import pytest
from support.packages import Package, write_channel

pytestmark = pytest.mark.cold

LOCAL = '[packages]\nchannels = ["{}", "conda-forge"]\nconda = ["ours"]'


def rows(tiny):
    lock = json.loads((tiny.dir / "tiny.lock").read_text())
    return {row["name"]: row for row in lock["packages"]}


def edit(tiny, package, **fields):
    path = tiny.dir / "tiny.lock"
    lock = json.loads(path.read_text())
    next(row for row in lock["packages"] if row["name"] == package).update(fields)
    path.write_text(json.dumps(lock))


def ours(text, **more):
    return Package("ours", files={"share/ours": text}, **more)


def shipped(tiny, image):
    return tiny.run("run", image, "cat", "/opt/bundle/share/ours", check=True).stdout


@pytest.mark.parametrize("as_url", [False, True])
def test_a_rebuilt_package_moves_its_pin_alone(tiny, as_url):
    local = write_channel(tiny.dir / "local", [ours("old")])
    more = LOCAL.format(local.as_uri() if as_url else "./local")
    tiny.build(more)
    before = rows(tiny)
    write_channel(local, [ours("new")])
    tiny.publish(Package("sed", "5.0"))

    refusal = tiny.try_build(more, "--locked").stderr
    assert "ours-1.0-0.conda has changed" in refusal
    assert "fix: run `bundle lock" in refusal
    assert "was rebuilt" in tiny.try_build(more, "--offline", check=True).stderr
    assert shipped(tiny, tiny.dir / "tiny.tar") == "new"
    assert [name for name, row in rows(tiny).items() if row != before[name]] == ["ours"]

    tiny.run("fetch", tiny.manifest, "--to", "carried", check=True)
    shutil.rmtree(local)
    tiny.run("cache", "clean", "--keep-objects", check=True)
    assert shipped(tiny, tiny.build(more, "--locked", "--offline", "--from", "carried")) == "new"


def test_a_rebuilt_package_needs_its_index_and_brings_its_dependencies(tiny):
    more, new = LOCAL.format("./local"), ours("new", depends=["helper"])
    local = write_channel(tiny.dir / "local", [ours("old")])
    tiny.build(more)
    (local / "linux-64" / new.file_name).write_bytes(new.archive)
    assert "local again" in tiny.try_build(more).stderr
    write_channel(local, [new, Package("helper")])
    assert shipped(tiny, tiny.build(more)) == "new"
    assert "helper" in rows(tiny)


@pytest.mark.parametrize(
    ("command", "fields"),
    [
        ("lock", {"version": "3.99"}),
        ("build", {"build": "other"}),
        ("build", {"version": "3.99", "file": "grep-3.99-0.conda"}),
    ],
)
def test_a_false_row_is_refused(tiny, command, fields):
    tiny.build()
    edit(tiny, "grep", **fields)
    result = tiny.run(command, tiny.manifest, "--locked")
    assert result.returncode == 1
    assert "the file that it pins is grep 3.12 0" in result.stderr
    tiny.run("lock", tiny.manifest, "--update", check=True)
    tiny.build("", "--locked")


def test_a_patched_index_builds_and_the_sbom_has_the_packages_own_licence(tiny):
    tiny.publish(Package("sed", "4.9", record={"license": "Zlib", "depends": ["grep"]}))
    tiny.run("lock", tiny.write(), check=True)
    assert 'gives sed the licence "Zlib"' in tiny.try_build("", "--locked", check=True).stderr
    sbom = json.loads(tiny.run("inspect", "tiny.tar", "--sbom", check=True).stdout)
    assert [each["licenseDeclared"] for each in sbom["packages"] if each["name"] == "sed"] == [
        "MIT"
    ]
