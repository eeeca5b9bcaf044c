"""`bundle run` of a manifest, and roots that are mounted rather than linked file by file."""

import os
import shutil
import subprocess

import pytest
from support.packages import Package
from support.programs import BUNDLE, SITE, bundle_runner, wait_for_clean_up

pytestmark = pytest.mark.cold

MANIFEST = '[packages]\nconda = ["many"]\n[[files]]\nfrom = "app"\nto = "/app"\n'
MANY = "/opt/bundle/share/many"


def publish_many(tiny, count, name_length=1):
    files = {f"share/many/deep/{n:0{name_length}}": f"file {n}" for n in range(count)}
    tiny.publish(Package("many", files=files))


def steps_run(tiny):
    """The names of the steps that have run since the last call."""
    logs = list(tiny.bundle.cache.glob("*/logs/*"))
    for log in logs:
        log.unlink()
    return {log.name.split("-")[1] for log in logs}


def test_a_manifest_runs_as_its_archive_would_with_nothing_packed(tiny):
    publish_many(tiny, 120)
    image = '[image]\nenv = { A = "b" }\nworkdir = "/app"\ncommand = ["sh", "main"]\n'
    script = f"echo $A $PWD; cat {MANY}/deep/7; cat /opt/bundle/share/bundle/files.sha256"
    tiny.write(image + MANIFEST, {"app/main": f"{script}; touch {MANY}/new"})
    direct = tiny.run("run", tiny.manifest)
    assert direct.stdout.startswith("b /app\nfile 7")
    assert "Read-only file system" in direct.stderr
    wait_for_clean_up(tiny.bundle.cache)
    assert not list(tiny.dir.glob("*.tar")) and not list(tiny.bundle.cache.rglob("blob"))
    assert tiny.run("run", tiny.build(image + MANIFEST)).stdout == direct.stdout

    (tiny.dir / "app/main").write_text(f"cat {MANY}/deep/8 {MANY}/deep/bound/main; exit 3")
    result = tiny.run("run", "--bind", f"app:{MANY}/deep/bound", tiny.manifest)
    assert (result.returncode, result.stdout[:9]) == (3, "file 8cat")
    assert not list(tiny.bundle.cache.glob("*/links/**/bound"))

    (linked,) = tiny.bundle.cache.glob("*/links/*/files/deep/8")
    linked.write_text("damaged")
    assert tiny.run("run", tiny.manifest).stdout.startswith("file 8")


def test_an_edit_repeats_only_the_checks_that_it_can_affect(tiny):
    publish_many(tiny, 1)
    manifest = MANIFEST + '[[check]]\nname = "mine"\ncommand = "sh /app/main"\n'
    tiny.build(manifest, files={"app/main": "#!/bin/sh\ntrue"})
    (tiny.dir / "app/main").chmod(0o755)
    tiny.build(manifest)
    steps_run(tiny)
    verdicts = set(tiny.bundle.cache.rglob("findings.json"))

    result = tiny.try_build(manifest, files={"app/main": "#!/bin/sh\nfalse"})
    assert 'the check "mine" failed' in result.stderr
    assert steps_run(tiny) == {"check"}
    assert set(tiny.bundle.cache.rglob("findings.json")) == verdicts
    assert tiny.run("run", tiny.manifest, "/app/main").returncode == 1  # to debug that check

    result = tiny.try_build(manifest, files={"app/main": "#!/bin/absent\ntrue"}, check=True)
    assert "its first line asks for /bin/absent" in result.stderr


def test_a_large_root_is_not_linked_again_and_is_mended_beside_a_running_job(tiny):
    publish_many(tiny, 2000, name_length=240)
    image, last = tiny.build(MANIFEST, files={"app/main": ""}), f"{MANY}/deep/{1999:0240}"
    command = [BUNDLE, "run", image, "sh", "-c", f"stat -c %h {last}; read; cat {last}"]
    env = {**os.environ, "BUNDLE_CACHE": tiny.bundle.cache}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as job:
        assert job.stdout.readline() == "1\n"
        (victim,) = tiny.bundle.cache.glob(f"*/roots/*/files{MANY}/deep/{0:0240}")
        victim.unlink()
        while tiny.run("run", image, "cat", f"{MANY}/deep/{0:0240}").stdout != "file 0":
            assert job.poll() is None  # each run has the root checked in the background
        tiny.run("cache", "clean", check=True)
        assert job.communicate("\n")[0] == "file 1999"
    wait_for_clean_up(tiny.bundle.cache)


def test_an_update_shares_the_files_of_its_unchanged_layers_with_the_image_before(tiny):
    publish_many(tiny, 3)
    shared, script = f"{MANY}/deep/1", f"cat /app/main {MANY}/deep/1"

    def unpack(text):
        before = set(tiny.bundle.cache.glob("*/roots/*/files"))
        image = tiny.build(MANIFEST, files={"app/main": text})
        assert tiny.run("run", image, "sh", "-c", script, check=True).stdout == f"{text}file 1"
        wait_for_clean_up(tiny.bundle.cache)
        (root,) = set(tiny.bundle.cache.glob("*/roots/*/files")) - before
        return root

    def listing(root):
        def kind(path):
            return path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes()

        return {p.relative_to(root): (p.lstat().st_mode, kind(p)) for p in root.rglob("*")}

    def inode(root):
        return os.stat(f"{root}{shared}").st_ino

    first, second = unpack("1"), unpack("2")
    assert inode(first) == inode(second)

    reused = listing(second)
    shutil.rmtree(first.parent)
    shutil.rmtree(second.parent)
    assert listing(unpack("2")) == reused

    (second / shared[1:]).write_text("damage")
    assert inode(unpack("3")) != inode(second)


def test_failures_to_build_exit_with_125(tiny):
    result = tiny.run("run", tiny.write('[packages]\nconda = ["absent"]'), "true")
    assert result.returncode == 125
    assert "absent" in result.stderr
    assert "is for running a manifest" in tiny.run("run", "--locked", "tiny.tar").stderr


@pytest.mark.site
def test_bundle_site_says_that_it_cannot_build(tmp_path):
    result = bundle_runner(tmp_path, tmp_path, [SITE])("run", "trainer.toml")
    assert result.returncode == 125
    assert "fix: run `bundle build trainer.toml`" in result.stderr
