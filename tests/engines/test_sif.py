"""Real Apptainer on the SIF and squashfs files that bundle writes, and enroot's start-up files."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.images import Image
from support.keys import key_pair
from support.programs import bundle_runner
from support.squashfs import extract, needs_squashfs_tools

pytestmark = [pytest.mark.engines, needs_squashfs_tools]

ARGUMENTS = ["$USER", "$(echo hi)", 'print("a b")', "it's", "", "*", "two\nlines", "größe"]
VARIABLES = {
    "PLAIN": "a b=c",
    "DOLLARS": "$HOME ${HOME} $(id) `id`",
    "QUOTES": '"it\'s"',
    "BACKSLASH": "a\\n\\",
    "LINES_TWO": "a\nb",
}
ENV_TABLE = "[image.env]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in VARIABLES.items())
PRINT_ARGUMENTS = ["bash", "-c", 'printf "%s\\0" "$@"', "bash", *ARGUMENTS]


def variables_in(output):
    return dict(item.split("=", 1) for item in output.split("\0") if item)


class Apptainer:
    """Runs as `account`, or as ourselves, in a home directory of its own."""

    def __init__(self, program, home, account):
        self.program, self.home = program, home
        self.identity = {}
        if account:
            os.chown(home, account.pw_uid, account.pw_gid)
            self.identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        is_root = not account and os.geteuid() == 0
        # Root mounts the file system; an ordinary user may have no FUSE to do so with.
        self.options = ["--no-privs" if is_root else "--unsquash", "--home", home]

    def take(self, image):
        return shutil.copy(image, self.home)

    def __call__(self, *arguments, env=None, check=True, **options):
        variables = {
            "PATH": f"{Path(self.program).parent}:{os.defpath}:/usr/sbin",
            "APPTAINER_CONFIGDIR": str(self.home / "config"),
            "APPTAINER_CACHEDIR": str(self.home / "cache"),
            **(env or {}),
        }
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            env=variables,
            cwd=self.home,
            capture_output=True,
            text=True,
            **self.identity,
            **options,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    def start(self, action, *arguments, **options):
        return self(action, *self.options, *arguments, **options)


@pytest.fixture(params=["root", "user"])
def apptainer(request, conda_program):
    if request.param == "root" and os.geteuid() != 0:
        pytest.skip("needs root")
    program = conda_program("apptainer")
    account = pwd.getpwnam("nobody") if request.param == "user" and os.geteuid() == 0 else None
    if account and not all(dir.stat().st_mode & 1 for dir in Path(program).resolve().parents):
        pytest.skip(f"an ordinary user cannot reach {program}")
    with tempfile.TemporaryDirectory() as home:  # tmp_path is for its owner alone
        yield Apptainer(program, Path(home), account)


@pytest.mark.parametrize("name", ["tiny.sif", "tiny.sqfs"])
def test_arguments_and_status_pass_as_they_are(tiny, apptainer, name):
    image = apptainer.take(tiny.build(output=name))
    assert apptainer.start("run", image).stdout == "stand-in self-test\n"
    assert apptainer.start("test", image).stdout == "stand-in self-test\n"
    assert apptainer.start("run", image, *PRINT_ARGUMENTS).stdout.split("\0")[:-1] == ARGUMENTS
    assert apptainer.start("run", image, "bash", "-c", "exit 7", check=False).returncode == 7


def test_the_environment(tiny, apptainer):
    image = apptainer.take(tiny.build(ENV_TABLE, output="tiny.sif"))
    host = {"PYTHONPATH": "/host", "PLAIN": "host", "SLURM_JOB_ID": "7"}
    for action in ("run", "exec"):
        result = apptainer.start(action, "--env", "LANG=mine", image, "env", "-0", env=host)
        found = variables_in(result.stdout)
        assert {name: found[name] for name in VARIABLES} == VARIABLES
        assert (found["LANG"], found["SLURM_JOB_ID"]) == ("mine", "7")
        assert not found.get("PYTHONPATH")
        assert found["PATH"].startswith("/opt/bundle/bin:")
        assert found["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64:/.singularity.d/libs"


def test_apptainer_signs_it(tiny, apptainer):
    image = apptainer.take(tiny.build(output="tiny.sif"))
    key, public = key_pair(apptainer.home, options=("-algorithm", "ed25519"))
    key.chmod(0o644)
    os.chmod(image, 0o777)
    apptainer("sign", "--key", key, image)
    apptainer("verify", "--key", public, image)
    assert apptainer.start("run", image).stdout == "stand-in self-test\n"
    assert tiny.run("inspect", image).returncode == 0
    assert "apptainer verify" in tiny.run("verify", image).stderr


def test_enroots_files_carry_arguments_and_environment(tiny):
    """No registry that tests use has enroot, so this does what its start command does."""
    image = tiny.build(ENV_TABLE, output="tiny.sqfs")
    root = extract(image)
    lines = (root / "etc/environment").read_text().splitlines()
    assert not [line for line in lines if "${" in line or '"' in line]
    assert "NVIDIA_DRIVER_CAPABILITIES=compute,utility" in lines
    assert (root / "etc/fstab").exists()

    start = ["run", image, "env", "-i", *lines, "/bin/sh", "/etc/rc"]
    assert tiny.run(*start, *PRINT_ARGUMENTS).stdout.split("\0")[:-1] == ARGUMENTS
    found = variables_in(tiny.run(*start, "env", "-0").stdout)
    assert {name: found[name] for name in VARIABLES} == VARIABLES


@pytest.fixture(scope="session")
def default_sif(default_image, real_cache):
    sif = default_image.with_suffix(".sif")
    bundle_runner(real_cache, sif.parent)("export", default_image, "-o", sif, check=True)
    return sif


@pytest.mark.real
def test_the_real_self_test_passes(default_sif, apptainer):
    result = apptainer.start("run", apptainer.take(default_sif), "--no-gpu", "--json")
    assert json.loads(result.stdout)["status"] == "pass"


@pytest.mark.real
def test_unsquashfs_agrees_with_the_real_archive(default_image, default_sif):
    expected, root = Image(default_image), extract(default_sif)
    for path, member in expected.members.items():
        found = root / path[1:]
        if member.issym():
            assert os.readlink(found) == member.linkname
            continue
        assert found.stat().st_mode & 0o7777 == member.mode, path
        assert member.isdir() or found.read_bytes() == expected.contents[path], path
    shutil.rmtree(root)
