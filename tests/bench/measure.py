"""Timing commands, and printing the medians."""

import contextlib
import os
import shutil
import statistics
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / os.environ.get("BUNDLE_BINARY", "build/bundle")


@dataclass
class Run:
    seconds: float = 0.0
    peak_mb: float = 0.0  # of the largest single process
    output: str = ""

    def __add__(self, other):
        return Run(self.seconds + other.seconds, max(self.peak_mb, other.peak_mb), other.output)


def timed(*command, env=None, cwd=None):
    """Through GNU time, since a child of ours would inherit our own peak memory."""
    variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items()}
    started = time.monotonic()
    process = subprocess.run(
        ["time", "-f", "\n%M", *command], env=variables, cwd=cwd, capture_output=True, text=True
    )
    seconds = time.monotonic() - started
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{process.stderr}")
    return Run(seconds, int(process.stderr.split()[-1]) * 1024 / 1e6, process.stdout)


def remove(*paths):
    """Files that are gone are never written back, so one run does not pay for the one before."""
    subprocess.run(["rm", "-rf", *paths], check=True)


def disk_mb(path):
    return int(subprocess.check_output(["du", "-sB1", path]).split()[0]) / 1e6


def megabytes(path):
    return path.stat().st_size / 1e6


def used_disk_mb(path):
    return shutil.disk_usage(path).used / 1e6


def bundle_peak_mb():
    """Of bundle's own processes, without the programs that it runs."""
    peaks = [0]
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):  # it has ended
            if (process / "exe").samefile(BUNDLE):
                peaks.append(int((process / "status").read_text().split("VmHWM:")[1].split()[0]))
    return max(peaks) * 1024 / 1e6


class Watch:
    """The first and the highest value of `probe()`, asked every `seconds` of a `with` block."""

    def __init__(self, probe, seconds):
        self.probe, self.seconds, self.ended = probe, seconds, threading.Event()
        self.first = self.highest = probe()
        self.thread = threading.Thread(target=self.watch)

    def watch(self):
        while not self.ended.wait(self.seconds):
            self.highest = max(self.highest, self.probe())

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.thread.join()


def median(runs):
    seconds = statistics.median(run.seconds for run in runs)
    return Run(seconds, max(run.peak_mb for run in runs), runs[-1].output)


def row(label, ours, theirs="", remark=""):
    print(f"{label:<34}{ours:>19}{theirs:>21}  {remark}".rstrip(), flush=True)


def cell(runs):
    return f"{median(runs).seconds:.2f} s, {median(runs).peak_mb:.0f} MB"


def compare(label, ours, theirs):
    ratio = median(theirs).seconds / median(ours).seconds
    row(label, cell(ours), cell(theirs), f"{ratio:.1f} times as fast")
