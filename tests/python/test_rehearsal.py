"""The build imports what the manifest names, as a cluster will."""

import json

import pytest
from support.images import Image
from support.packages import File, Package
from support.wheels import wheel

pytestmark = pytest.mark.real

SITE = "lib/python3.12/site-packages"
AS_ON_A_CLUSTER = """
import os, pwd
assert os.getuid() not in [user.pw_uid for user in pwd.getpwall()]
assert os.access(os.path.expanduser("~"), os.W_OK) and not os.access(__file__, os.W_OK)
"""
NEEDS_DRIVER = """
import ctypes
try:
    ctypes.CDLL("libcuda.so.1")
except OSError:
    raise ImportError("please reinstall") from None
"""
LOOKS_IN_VAIN = """
from ctypes.util import find_library
from shutil import which
player = which("ffmpeg") or find_library("sndfile")
player.strip()
"""


def with_commands(name, code, *commands, **options):
    entry_points = "\n".join(["[console_scripts]", *commands])
    files = {**code, f"{name}-1.0.dist-info/entry_points.txt": entry_points}
    return wheel(name, files=files, **options)


def waiver(file):
    return f'[[audit.waive]]\ncheck = "import"\nfile = "{file}"\nreason = "unused"\n'


def test_each_failure_has_its_cause_and_fix_and_the_fixes_work(project):
    project.index.publish(
        wheel("lacks", files={"lacks/__init__.py": "\nimport helper", "tests/__init__.py": "1/0"}),
        wheel("helper"),
        wheel("looks", files={"looks.py": LOOKS_IN_VAIN}),
        wheel("crashes", files={"space/crashes/__init__.py": "import os; os.abort()"}),
        with_commands(
            "cli",
            {"cli/__init__.py": "", "cli/run.py": "import helper"},
            *("go = cli.run:helper", "old = gone:main"),
        ),
        wheel("writes", files={"writes.py": "import os; os.makedirs('/opt/own', exist_ok=True)"}),
    )
    base = Package("meta-base", files={f"{SITE}/meta.py": "import helper"})
    project.conda += [base, Package("meta", depends=["meta-base"])]
    project.write_files(".", {"requirements.txt": "lacks\ncrashes\nlooks\n"})
    project.conda.append(Package("ffmpeg", files={"bin/ffmpeg": File("#!/bin/sh", 0o755)}))
    wanted = 'conda = ["meta"%s]\npypi = ["-r requirements.txt", "cli", "writes"%s]\n'
    project.write(wanted % ("", ""))
    said = project.refusal("build")
    assert "`import lacks` (lacks) fails" in said and "lacks/__init__.py:2" in said
    assert 'probably "helper", to packages.pypi' in said and 'check = "import"' in said
    assert "`import space.crashes`" in said and "killed by SIGABRT" in said
    assert "the command go (cli) fails" in said and "`import meta` (meta-base)" in said
    assert "warning: [import] the command old (cli)" in said
    assert "[[prepare]]" in said and "ZeroDivisionError" not in said
    assert "did not find the library sndfile, the program ffmpeg" in said
    assert 'fix: add "libsndfile", "ffmpeg" to packages.conda' in said
    assert not (project.dir / "app.tar").exists()

    prepare = '[[prepare]]\ncommand = "python -c \'import writes\'"\nwrites = "/opt/own"\n'
    project.write(wanted % (', "ffmpeg"', ', "helper"') + waiver("space.crashes") + prepare)
    said = project.run("build").stderr
    assert said.count("[import]") == 1 and "the command old" in said
    plan = json.loads(
        Image(project.dir / "app.tar").text("/opt/bundle/share/bundle/rehearsal.json")
    )
    assert sorted(plan["excused"]) == ["/opt/bundle/bin/old", "space.crashes"]


def test_what_works_is_not_refused_and_an_edited_script_repeats_nothing(project):
    project.index.publish(
        wheel(
            "strict", files={"strict.py": AS_ON_A_CLUSTER + "import colorsys"}, requires=["idle"]
        ),
        wheel("idle", files={"idle.py": "1/0"}),
        wheel("driven", files={"driven.py": NEEDS_DRIVER}),
        with_commands(
            "kit",
            {"kit.py": "def main(): 1/0", "_kit_web.py": "import flask"},
            *("kit = kit:main", "kit-old = gone:main", "kit-web = _kit_web:main"),
            requires=['flask; extra == "web"'],
        ),
    )
    project.write(
        'pypi = ["strict", "driven", "kit"]\n[[files]]\nfrom = "app"\nto = "/app"\n'
        f'[image.env]\nPYTHONPATH = "/app"\nNEVER_CACHED = "{project.server.url}"'
    )
    project.write_files("app", {"train.py": "one = 1"})
    first = project.run("build").stderr
    project.write_files("app", {"train.py": "two = 2"})
    second = project.run("build").stderr
    assert "Rehearsing the imports of 3" in first and "Rehearsing" not in second
    for said in (first, second):
        assert "needs NVIDIA's driver: driven" in said
        assert "the command kit-old" in said and 'ask for "kit[web]"' in said

    project.write_files("app", {"colorsys.py": "raise RuntimeError('my own')"})
    assert "RuntimeError: my own" in project.refusal("build")


def test_a_lock_from_before_rehearsals_keeps_building(project):
    project.index.publish(wheel("broken", files={"broken.py": "1/0"}))
    project.write('pypi = ["broken"]')
    project.run("lock")
    path = project.dir / "app.lock"
    lock = json.loads(path.read_text())
    del lock["edition"]
    path.write_text(json.dumps(lock))
    said = project.run("build", "--locked").stderr
    assert "warning: [import] `import broken`" in said
    project.run("lock", "--update")
    assert "ZeroDivisionError" in project.refusal("build")
