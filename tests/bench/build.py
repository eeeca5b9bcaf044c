"""`make bench`: bundle beside micromamba and buildah, on the same packages from loopback."""

import argparse
import json
import os
import re
import shutil
import statistics
from pathlib import Path

import mirror
from floor import floor_seconds
from measure import compare, disk_mb, median, remove, row, timed
from rival import Rival

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / os.environ.get("BUNDLE_BINARY", "build/bundle")
KERNEL = '\n[[kernel]]\nname = "edited"\nsources = ["edited.cu"]\n'


class Stack:
    """One of the shipped manifests, locked and mirrored."""

    def __init__(self, name, work, url):
        self.text = (ROOT / f"manifests/{name}.toml").read_text()
        self.dir, self.url, self.channel = work / name, url, work / "mirror/conda-forge"
        self.cache, self.archive = work / "cache", self.dir / "image.tar"
        self.dir.mkdir(exist_ok=True)
        self.configure(trim=False)
        self.bundle("fetch", "image.toml", "--to", work / "fetched")
        self.packages = json.loads((self.dir / "image.lock").read_text())["packages"]
        mirror.link_packages(self.channel, self.packages, work / "fetched")
        self.rival = Rival(work / "rival", f"{url}/conda-forge", self.packages)
        self.build()  # compiles what every later build keeps

    def configure(self, trim, more=""):
        text = re.sub(r"trim = \w+", f"trim = {str(trim).lower()}", self.text)
        (self.dir / "image.toml").write_text(text + more)

    def bundle(self, *arguments):
        return timed(BUNDLE, *arguments, env={"BUNDLE_CACHE": self.cache}, cwd=self.dir)

    def build(self):
        remove(self.archive)
        return self.bundle("build", "image.toml", "--json", "--channel-alias", self.url)

    def build_from_empty_caches(self):
        self.bundle("cache", "clean", "--keep-objects")
        return self.build()

    def floor(self):
        chosen = [package for package in self.packages if "run" in package["env"]]
        return floor_seconds(self.channel / each["subdir"] / each["file"] for each in chosen)


def megabytes(path):
    return path.stat().st_size / 1e6


def stages(run):
    seconds = json.loads(run.output)["seconds"]
    return ", ".join(f"{name} {value:.1f}" for name, value in seconds.items() if value >= 0.05)


def cold(stack, runs, rival_steps):
    ours, theirs = [], []
    for _ in range(runs):
        stack.rival.empty_caches()
        theirs.append(rival_steps(stack.rival))
        rival_size = megabytes(stack.rival.archive)
        ours.append(stack.build_from_empty_caches())
    compare("from empty caches", ours, theirs)
    row("  stages, which overlap", "", "", stages(ours[-1]))
    row("  floor", f"{stack.floor():.2f} s")
    row("archive", f"{megabytes(stack.archive):.0f} MB", f"{rival_size:.0f} MB")
    row("cache on disk", f"{disk_mb(stack.cache):.0f} MB", f"{disk_mb(stack.rival.dir):.0f} MB")


def unchanged(stack, runs, connections):
    before = connections.value
    ours = [stack.build() for _ in range(runs)]
    requests = connections.value - before
    compare("nothing changed", ours, [stack.rival.pack() for _ in range(runs)])
    copies = []
    for _ in range(runs):
        copies.append(timed("cp", stack.archive, stack.dir / "copy"))
        remove(stack.dir / "copy")
    row("  cp of the archive", f"{median(copies).seconds:.2f} s", "", f"{requests} requests")


def kernel_edited(stack, runs):
    stack.configure(trim=False, more=KERNEL)
    builds = []
    for _ in range(runs + 1):  # the first also fetches the compilers
        source = f"__global__ void k(int *x) {{ *x = {int.from_bytes(os.urandom(3), 'big')}; }}\n"
        (stack.dir / "edited.cu").write_text(source)
        builds.append(stack.build())
    compiling = statistics.median(
        json.loads(run.output)["seconds"]["compile"] for run in builds[1:]
    )
    remark = f"{compiling:.2f} s of it compiling and linking"
    row("one kernel edited", f"{median(builds[1:]).seconds:.2f} s", "", remark)


def trimmed(stack):
    stack.configure(trim=True)
    run = stack.build_from_empty_caches()
    remark = f"from empty caches in {run.seconds:.1f} s, {run.peak_mb:.0f} MB"
    row("archive with trim = true", f"{megabytes(stack.archive):.1f} MB", "", remark)


def bench_default(work, url, connections, runs):
    stack = Stack("default", work, url)
    cold(stack, runs, lambda rival: rival.install("build") + rival.install("run") + rival.pack())
    unchanged(stack, runs, connections)
    kernel_edited(stack, runs)
    trimmed(stack)


def bench_pytorch(work, url, _connections, _runs):
    """Once, and the rival's installing is not counted."""

    def pack_alone(rival):
        rival.install("run")
        return rival.pack()

    stack = Stack("pytorch", work, url)
    stack.bundle("cache", "clean", "--keep-objects")
    cold(stack, 1, pack_alone)
    remove(stack.rival.dir)
    trimmed(stack)


BENCHMARKS = {"default": bench_default, "pytorch": bench_pytorch}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench")
    options = parser.parse_args()
    if not shutil.which("micromamba"):
        parser.error("the comparison needs micromamba on PATH")
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    work = options.work.resolve()
    mirror.copy_index(work / "mirror/conda-forge")
    with mirror.serving(work / "mirror") as (url, connections):
        for name in options.names or ["default"]:
            print(f"\n{name}, on {len(os.sched_getaffinity(0))} cores; medians, with peak memory")
            row("", "bundle", "micromamba + buildah")
            BENCHMARKS[name](work, url, connections, options.runs)
    remove(work / "rival")


if __name__ == "__main__":
    main()
