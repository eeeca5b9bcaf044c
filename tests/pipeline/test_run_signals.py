"""A job gets signals, and ends, as it would without `bundle run`."""

import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.programs import BUNDLE

NAMES = "USR1 USR2 HUP TERM INT QUIT ALRM XCPU URG WINCH TSTP CONT RTMIN RTMAX".split()
# It ends with its input: `read` gives 1 for that, and over 128 for a time-out or a signal.
ECHO_LINES = 'echo ready $$; until read -t 0.02 line && echo "$line"; (($? == 1)); do :; done'


@pytest.fixture
def start(tiny):
    """Starts a bash script as a job, in a session of its own."""
    image, jobs = tiny.build(), []

    def start_job(script, prefix=(), **options):
        defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        job = subprocess.Popen(
            [*prefix, BUNDLE, "run", image, "bash", "-c", script],
            env={**os.environ, "BUNDLE_CACHE": tiny.bundle.cache},
            cwd=tiny.dir,
            text=True,
            **{**defaults, **options},
        )
        jobs.append(job)
        return job

    yield start_job
    for job in jobs:
        job.kill()
        job.wait()


def processes_using(cache):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"BUNDLE_CACHE={cache}\0".encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def test_each_signal_arrives_once_however_it_is_sent(tiny, start):
    job = start("".join(f"trap 'echo {name}' {name}; " for name in NAMES) + ECHO_LINES)
    assert job.stdout.readline() == f"ready {job.pid}\n"
    everyone = processes_using(tiny.bundle.cache)

    def kill_everyone(_, number):
        for pid in everyone:
            os.kill(pid, number)

    for send in (os.kill, os.killpg, kill_everyone):
        for name in NAMES:
            send(job.pid, getattr(signal, f"SIG{name}"))
            assert job.stdout.readline() == f"{name}\n"
    print("end", file=job.stdin, flush=True)
    assert job.stdout.readline() == "end\n"
    assert processes_using(tiny.bundle.cache) == everyone


def test_ctrl_c_on_a_terminal(start):
    keyboard, terminal = pty.openpty()
    script = "trap 'echo interrupted; exit 3' INT; " + ECHO_LINES
    job = start(script, ["setsid", "--ctty"], stdin=terminal, start_new_session=False)
    job.stdout.readline()
    os.write(keyboard, b"\x03")
    assert (job.stdout.read(), job.wait()) == ("interrupted\n", 3)
    os.close(keyboard)
    os.close(terminal)


def test_ignored_and_blocked_signals_stay_so(tiny):
    def settle():
        for number in (signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    def settings(status):
        return [line for line in status.splitlines() if line.startswith(("SigBlk", "SigIgn"))]

    def without_glibcs_own(lines):
        return [int(line.split()[1], 16) & ~(0b11 << 31) for line in lines]

    command = ["cat", "/proc/self/status"]
    inside = tiny.run("run", tiny.build(), *command, preexec_fn=settle, check=True).stdout
    outside = subprocess.check_output(command, preexec_fn=settle, text=True)
    assert without_glibcs_own(settings(inside)) == without_glibcs_own(settings(outside))


def test_the_root_lasts_as_long_as_the_job_whose_death_is_its_own(tiny, start):
    job = start("echo ready; read; cat /etc/os-release; kill -USR2 $$")
    job.stdout.readline()
    tiny.run("cache", "clean")
    roots = list(tiny.bundle.cache.glob("*/*/*/*/etc/os-release"))
    assert "NAME=" in job.communicate("\n")[0]
    assert job.returncode == -signal.SIGUSR2
    assert roots
    while processes_using(tiny.bundle.cache):
        time.sleep(0.02)
    assert not all(root.exists() for root in roots)


@pytest.mark.parametrize("call", ["--version", "build tiny.toml", "run tiny.tar"])
def test_a_child_that_the_shell_started_is_not_waited_for(tiny, call):
    tiny.build()
    env = {**os.environ, **tiny.env, "BUNDLE_CACHE": tiny.bundle.cache}
    for before in ("", "trap '' CHLD;"):
        command = ["bash", "-c", f'{before} exec "$0" {call} > >(tee log)', BUNDLE]
        subprocess.run(command, env=env, cwd=tiny.dir, capture_output=True, timeout=60, check=True)
