"""`bundle export` beside `apptainer build`, each making a SIF from the same archive."""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from measure import compare, remove, row, timed

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / os.environ.get("BUNDLE_BINARY", "build/bundle")


def default_archive(work, name, trim):
    text = (ROOT / "manifests/default.toml").read_text()
    (work / f"{name}.toml").write_text(re.sub(r"trim = \w+", f"trim = {trim}", text))
    timed(BUNDLE, "build", f"{name}.toml", cwd=work)
    return work / f"{name}.tar"


def bench(archive, work, runs):
    our_file, their_file = work / "ours.sif", work / "theirs.sif"
    apptainer = ["apptainer", "build", "--disable-cache", "--tmpdir", work]
    ours, theirs = [], []
    for _ in range(runs):
        remove(our_file, their_file)
        ours.append(timed(BUNDLE, "export", archive, "-o", our_file))
        theirs.append(timed(*apptainer, their_file, f"oci-archive:{archive}"))
    compare(archive.name, ours, theirs)
    sizes = our_file.stat().st_size, their_file.stat().st_size
    row("  size", *(f"{size / 1e6:.1f} MB" for size in sizes), f"{sizes[0] / sizes[1] - 1:+.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "archives", nargs="*", type=Path, help="default: the default image, untrimmed and trimmed"
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not shutil.which("apptainer"):
        parser.error("the comparison needs apptainer on PATH; conda-forge has it")

    with tempfile.TemporaryDirectory(dir=ROOT / "build") as directory:
        work = Path(directory)
        archives = [archive.resolve() for archive in options.archives] or [
            default_archive(work, "untrimmed", "false"),
            default_archive(work, "trimmed", "true"),
        ]
        print(f"On {len(os.sched_getaffinity(0))} cores; medians, with peak memory")
        row("", "bundle export", "apptainer build")
        for archive in archives:
            bench(archive, work, options.runs)


if __name__ == "__main__":
    main()
