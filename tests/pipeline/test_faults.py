"""Whatever interrupts a build: nothing is lost, nothing half-made is used, the next run works."""

import contextlib
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.packages import Package
from support.programs import BUNDLE

pytestmark = pytest.mark.cold

MANIFEST = '[packages]\nconda = ["data"]\n[[kernel]]\nname = "ops"\nsources = ["add.cu"]\n'
KILLS = 50


@pytest.fixture
def project(tiny):
    noise = random.Random(1).randbytes(300_000)
    script = 'echo linked >> "$PREFIX/share/log"'
    tiny.publish(Package("data", files={"share/noise": noise, "bin/.data-post-link.sh": script}))
    tiny.write(MANIFEST, {"add.cu": "// adds"})
    return tiny


def environment(tiny):
    return {**os.environ, **tiny.env, "BUNDLE_CACHE": str(tiny.bundle.cache)}


def start_build(tiny, **options):
    command = [BUNDLE, "build", tiny.manifest, "-o", tiny.dir / "out.tar"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=environment(tiny), **quiet, **options)


def processes_mentioning(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if text.encode() in path.read_bytes():
                found.append(path)
    return found


def leftovers(tiny):
    scratch = [path for path in tiny.bundle.cache.glob("*/scratch/*") if path.is_dir()]
    return scratch + list(tiny.dir.glob("*.partial"))


def test_sigkill_at_seeded_points(project):
    project.run("cache", "clean", check=True)
    started = time.monotonic()
    expected = project.build(MANIFEST, output="expected.tar").read_bytes()
    duration = time.monotonic() - started
    output, chance = project.dir / "out.tar", random.Random(2026)

    for kill in range(KILLS):
        if kill % 10 == 0:  # in between, each run starts from the wreck of the one before
            project.run("cache", "clean", check=True)
            output.unlink(missing_ok=True)
            (project.dir / "tiny.lock").unlink(missing_ok=True)
        build = start_build(project, start_new_session=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            build.wait(chance.uniform(0, duration / 3))
        with contextlib.suppress(ProcessLookupError):
            os.killpg(build.pid, signal.SIGKILL)
        assert build.wait() in (0, -signal.SIGKILL)
        assert not output.exists() or output.read_bytes() == expected
        if kill % 10 == 9:
            assert project.build(MANIFEST, output="out.tar").read_bytes() == expected
            assert leftovers(project) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_build_leaves_nothing_behind(tiny, ending):
    seconds = f"1000.{os.getpid()}{ending.value}"
    tiny.publish(Package("slow", files={"bin/.slow-post-link.sh": f"sleep {seconds}"}))
    tiny.write('[packages]\nconda = ["slow"]')
    (tiny.dir / "out.tar").write_text("the earlier image")

    build = start_build(tiny, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL))
    while not processes_mentioning(seconds):
        assert build.poll() is None
        time.sleep(0.02)
    build.send_signal(ending)

    assert build.wait() == -ending
    assert processes_mentioning(seconds) == processes_mentioning(str(tiny.manifest)) == []
    assert str(tiny.dir) not in Path("/proc/mounts").read_text()
    assert leftovers(tiny) == []
    assert (tiny.dir / "out.tar").read_text() == "the earlier image"


@pytest.mark.parametrize("full, kib", [("store", 1500), ("store", 9000), ("output", 500)])
def test_a_full_disk_is_named_and_the_next_build_succeeds(project, full, kib):
    expected = project.build(MANIFEST, output="expected.tar").read_bytes()
    script = f"""
        mkdir disk; mount -t tmpfs -o size={kib}k tmpfs disk; echo earlier > disk/out.tar
        {"export BUNDLE_CACHE=$PWD/disk/cache" if full == "store" else ""}
        "$0" build tiny.toml -o disk/out.tar; echo "status $?"; cat disk/out.tar; ls disk/out*
        mount -o remount,size=200m disk; "$0" build tiny.toml -o disk/out.tar >&2; cp disk/out.tar .
    """
    result = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", script, BUNDLE],
        env=environment(project),
        cwd=project.dir,
        capture_output=True,
        text=True,
    )
    assert result.stdout == "status 1\nearlier\ndisk/out.tar\n"
    assert "No space left on device" in result.stderr
    assert (project.dir / "out.tar").read_bytes() == expected


def flip_a_byte_unseen(path):
    """As a failing disk would: the size and the times stay."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_text("x"), flip_a_byte_unseen]
)
@pytest.mark.parametrize("victim", ["*/packages/**/share/noise", "*/objects/**/libops.so"])
def test_a_damaged_store_file_is_made_again(project, victim, damage):
    expected = project.build(MANIFEST).read_bytes()
    (path,) = project.bundle.cache.glob(victim)
    damage(path)
    subprocess.run(["rm", "-r", *project.bundle.cache.glob("*/layers")], check=True)
    assert project.build(MANIFEST).read_bytes() == expected


def test_damage_between_unpacking_and_packing_is_seen(tiny):
    seconds, noise = f"1000.{os.getpid()}0", random.Random(1).randbytes(3000)
    script = f"sleep {seconds} || true"
    tiny.publish(Package("data", files={"share/noise": noise, "bin/.data-post-link.sh": script}))
    tiny.write('[packages]\nconda = ["data"]\n[image]\ncompression = "none"')
    build = start_build(tiny)
    while not (sleepers := processes_mentioning(f"sleep\0{seconds}")):
        assert build.poll() is None
        time.sleep(0.02)
    flip_a_byte_unseen(next(tiny.bundle.cache.glob("*/packages/*/files/share/noise")))
    for sleeper in sleepers:
        os.kill(int(sleeper.parent.name), signal.SIGKILL)
    assert build.wait() == 0
    assert noise in (tiny.dir / "out.tar").read_bytes()


def test_eight_builds_and_a_cleaner_share_one_cache(project):
    def build(number):
        return project.run("build", project.manifest, "-o", f"{number % 4}.tar")

    with ThreadPoolExecutor(8) as pool:
        builds = [pool.submit(build, number) for number in range(8)]
        for _ in range(5):
            project.run("cache", "clean", check=True)
            time.sleep(0.1)
    assert [each.result().stderr for each in builds if each.result().returncode] == []

    expected = project.build(MANIFEST).read_bytes()
    assert {(project.dir / f"{number}.tar").read_bytes() for number in range(4)} == {expected}
    assert leftovers(project) == []


def test_an_output_that_cannot_be_written_is_refused_before_any_download(project):
    result = project.run("build", project.manifest, "-o", "missing/out.tar")
    assert result.returncode == 1
    assert "create missing first" in result.stderr
    assert "Copying" not in result.stderr


@pytest.mark.parametrize("name", ["tiny.toml", "tiny.lock"])
def test_the_output_cannot_replace_the_manifest_or_its_lock(project, name):
    result = project.run("build", project.manifest, "-o", name)
    assert result.returncode == 2
    assert "would destroy the input" in result.stderr
    assert "cuda" in (project.dir / name).read_text()


def test_a_failed_strand_ends_a_running_step_of_the_other(tiny):
    script = "[[ -e $PREFIX/bin/nvcc ]] && sleep 1000; sleep 0.5; cat /absent"
    tiny.publish(Package("data", files={"bin/.data-post-link.sh": script}))
    result = tiny.try_build(MANIFEST, files={"add.cu": ""}, timeout=100)
    assert "the post-link script of data failed with status 1" in result.stderr
    assert "fix: scripts run with no network" in result.stderr
    assert leftovers(tiny) == []


def test_a_step_that_fills_the_disk_is_told_so_although_its_log_is_lost(tiny):
    script = 'head -c 100M /dev/zero > "$PREFIX/big" 2> /dev/null'
    tiny.publish(Package("data", files={"bin/.data-post-link.sh": script}))
    tiny.write('[packages]\nconda = ["data"]')
    script = """
        mkdir disk; mount -t tmpfs -o size=60m tmpfs disk; cp -a "$BUNDLE_CACHE" disk/cache
        BUNDLE_CACHE=$PWD/disk/cache "$0" build tiny.toml
    """
    command = ["unshare", "-Urm", "sh", "-c", script, BUNDLE]
    options = {"env": environment(tiny), "cwd": tiny.dir, "capture_output": True, "text": True}
    result = subprocess.run(command, **options)
    assert "the store's disk is full" in result.stderr
    assert "fix: free some space" in result.stderr


@pytest.mark.parametrize("name", ["-", "images/"])
def test_a_stream_or_a_directory_is_not_taken_for_a_files_name(project, name):
    result = project.run("build", project.manifest, "-o", name)
    assert result.returncode == 2
    assert "name a file to write" in result.stderr


@pytest.mark.parametrize("typed", ["tiny", "tiny.lock"])
def test_the_manifest_is_suggested_for_its_namesakes(project, typed):
    project.run("lock", project.manifest, check=True)
    assert "did you mean tiny.toml?" in project.run("build", typed).stderr
