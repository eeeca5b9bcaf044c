"""`bundle lock` beside micromamba's dry run, and alone on an index ten times the size."""

import json
import multiprocessing
import random
import re
from pathlib import Path

import zstandard
from measure import BUNDLE, cell, compare, remove, row, timed
from mirror import SUBDIRS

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
    paths = [Path(subdir, "repodata.json.zst") for subdir in SUBDIRS]
    due = [(channel / path, large / path) for path in paths if not (large / path).exists()]
    with multiprocessing.Pool(len(paths)) as pool:
        pool.starmap(write_enlarged, due)


def cold_and_warm(runs, cache, solve):
    cold, warm = [], []
    for _ in range(runs):
        remove(cache)
        cold.append(solve())
        warm.append(solve())
    return {"cold": cold, "warm": warm}


def bundle_lock(work, channel_url, runs):
    (work / "bench.toml").write_text(f'{MANIFEST}[packages]\nchannels = ["{channel_url}"]\n')

    def solve():
        (work / "bench.lock").unlink(missing_ok=True)
        return timed(BUNDLE, "lock", work / "bench.toml", env={"BUNDLE_CACHE": work / "cache"})

    return cold_and_warm(runs, work / "cache", solve)


def dry_run(work, channel_url, runs):
    env = {
        "MAMBA_ROOT_PREFIX": work / "mamba",
        "CONDA_PKGS_DIRS": work / "mamba/pkgs",
        "CONDA_OVERRIDE_CUDA": "12.9",
        "CONDA_OVERRIDE_GLIBC": "2.28",
    }
    command = ["micromamba", "create", "--no-rc", "-n", "bench", "--dry-run", "-c", channel_url]
    return cold_and_warm(runs, work / "mamba", lambda: timed(*command, *SPECS, env=env))


def bench(setting):
    work, mirror = setting.work / "lock", setting.work / "mirror"
    work.mkdir(exist_ok=True)
    enlarge(mirror / "conda-forge", mirror / "tenfold")
    row("", "bundle lock", "micromamba")
    theirs = dry_run(work, f"{setting.url}/conda-forge", setting.runs)
    for state, ours in bundle_lock(work, f"{setting.url}/conda-forge", setting.runs).items():
        compare(state, ours, theirs[state])
    # micromamba is left out here, since one run takes it over a minute.
    for state, ours in bundle_lock(work, f"{setting.url}/tenfold", setting.runs).items():
        row(f"ten times the index, {state}", cell(ours))
