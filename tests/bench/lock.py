"""Times `bundle lock` against micromamba's dry run, on conda-forge's index and on ten times it."""

import argparse
import json
import multiprocessing
import os
import random
import re
from pathlib import Path

import zstandard
from measure import compare, remove, row, timed
from mirror import SUBDIRS, copy_index, serving

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / os.environ.get("BUNDLE_BINARY", "build/bundle")
SECTIONS = {"packages": ".tar.bz2", "packages.conda": ".conda"}
MANIFEST = '[versions]\ncuda = "12.9"\ngcc = "13"\nnccl = "2.26"\npython = "3.12"\n'
SPECS = """cuda-version=12.9 gcc_impl_linux-64=13 nccl=2.26 python=3.12 sysroot_linux-64=2.28
    gxx_impl_linux-64 cuda-cudart cuda-nvcc-impl cuda-cudart-dev cuda-driver-dev cuda-cccl
    libstdcxx bash coreutils grep sed""".split()
COPIES, COPIES_AS_BUILDS = 10, 4


def copy_of(record, number):
    """The first copies are more builds of each package, and the rest are more packages."""
    if number == 0:
        return record
    copy = {**record, "sha256": random.randbytes(32).hex(), "md5": random.randbytes(16).hex()}
    copy["build"] = f"{record['build']}x{number}"
    if number >= COPIES_AS_BUILDS:
        copy["name"] = f"{record['name']}-{number}"
        depends = record.get("depends", [])
        copy["depends"] = [re.sub(r"^[\w.-]+", rf"\g<0>-{number}", spec) for spec in depends]
    return copy


def write_enlarged(source, target):
    with zstandard.open(source) as file:
        index = json.load(file)
    target.parent.mkdir(parents=True, exist_ok=True)
    with zstandard.open(target, "w") as out:
        out.write('{"info":{}')
        for section, ending in SECTIONS.items():
            out.write(f',"{section}":{{')
            for number in range(COPIES):
                copies = (copy_of(record, number) for record in index[section].values())
                files = {f"{c['name']}-{c['version']}-{c['build']}{ending}": c for c in copies}
                out.write("," * bool(number) + json.dumps(files, separators=(",", ":"))[1:-1])
            out.write("}")
        out.write("}")


def enlarge(channel, large):
    """In processes of their own, so that ours stays small: a child inherits its peak memory."""
    paths = [Path(subdir, "repodata.json.zst") for subdir in SUBDIRS]
    due = [(channel / path, large / path) for path in paths if not (large / path).exists()]
    with multiprocessing.Pool(len(paths)) as pool:
        pool.starmap(write_enlarged, due)


def measure(work, url, channel, runs):
    manifest, lock = work / "bench.toml", work / "bench.lock"
    manifest.write_text(f'{MANIFEST}[packages]\nchannels = ["{url}/{channel}"]\n')
    env = {
        "BUNDLE_CACHE": work / "cache",
        "MAMBA_ROOT_PREFIX": work / "mamba",
        "CONDA_PKGS_DIRS": work / "mamba/pkgs",
        "CONDA_OVERRIDE_CUDA": "12.9",
        "CONDA_OVERRIDE_GLIBC": "2.28",
    }
    dry_run = ["micromamba", "create", "--no-rc", "-n", "bench", "--dry-run", "-c"]
    results = {state: ([], []) for state in ("cold", "warm", "lock is current")}
    for _ in range(runs):
        remove(work / "cache", work / "mamba")
        for state, (ours, theirs) in results.items():
            if state != "lock is current":
                lock.unlink(missing_ok=True)
                rival = timed(*dry_run, f"{url}/{channel}", *SPECS, env=env)
            ours.append(timed(BUNDLE, "lock", manifest, env=env))
            theirs.append(rival)
    for state, (ours, theirs) in results.items():
        compare(f"{channel} index, {state}", ours, theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench/lock")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    work = options.work.resolve()
    copy_index(work / "mirror/usual")
    enlarge(work / "mirror/usual", work / "mirror/tenfold")
    row("", "bundle lock", "micromamba")
    with serving(work / "mirror") as (url, _):
        for channel in ("usual", "tenfold"):
            measure(work, url, channel, options.runs)


if __name__ == "__main__":
    main()
