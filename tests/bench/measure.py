"""Timing commands, and printing the medians."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass
class Run:
    seconds: float = 0.0
    peak_mb: float = 0.0  # of the largest single process
    output: str = ""

    def __add__(self, other):
        return Run(self.seconds + other.seconds, max(self.peak_mb, other.peak_mb), other.output)


def timed(*command, env=None, cwd=None):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items()}
        started = time.monotonic()
        process = subprocess.Popen(command, env=variables, cwd=cwd, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode != 0:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        return Run(seconds, usage.ru_maxrss * 1024 / 1e6, out.read())


def remove(*paths):
    """Files that are gone are never written back, so one run does not pay for the one before."""
    subprocess.run(["rm", "-rf", *paths], check=True)


def disk_mb(path):
    return int(subprocess.check_output(["du", "-sB1", path]).split()[0]) / 1e6


def median(runs):
    seconds = statistics.median(run.seconds for run in runs)
    return Run(seconds, max(run.peak_mb for run in runs), runs[-1].output)


def row(label, ours, theirs="", remark=""):
    print(f"{label:<34}{ours:>19}{theirs:>21}  {remark}".rstrip(), flush=True)


def compare(label, ours, theirs):
    def cell(run):
        return f"{run.seconds:.2f} s, {run.peak_mb:.0f} MB"

    ours, theirs = median(ours), median(theirs)
    row(label, cell(ours), cell(theirs), f"{theirs.seconds / ours.seconds:.1f} times as fast")
