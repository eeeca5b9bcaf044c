"""A vLLM image beside `uv pip install` and buildah, and then editing and running a script in it.

Both sides take the locked files from a directory. The other side's image has no Python, no
bytecode and no base distribution.
"""

import json
import os

from image import stages
from measure import BUNDLE, cell, compare, median, megabytes, remove, row, timed
from rival import Rival
from wheels import MANIFEST

SCRIPT = '[[files]]\nfrom = "train.py"\nto = "/app/"\n'
NO_SAMPLER = '[image.env]\nVLLM_USE_FLASHINFER_SAMPLER = "0"\n'  # the other side compiles none


class Project:
    def __init__(self, work):
        self.dir, self.cache = work / "serving", work / "cache"
        self.archive, self.fetched = self.dir / "image.tar", self.dir / "fetched"
        self.dir.mkdir(exist_ok=True)
        (self.dir / "image.toml").write_text(MANIFEST + SCRIPT + NO_SAMPLER)
        self.edit()
        remove(self.dir / "image.lock")  # locking unpacks uv, which the other side needs
        self.bundle("fetch", "image.toml", "--to", self.fetched)
        self.bundle("run", "--from", self.fetched, "image.toml", "true")  # compiles what is kept

    def bundle(self, *arguments):
        return timed(BUNDLE, *arguments, env={"BUNDLE_CACHE": self.cache}, cwd=self.dir)

    def edit(self):
        (self.dir / "train.py").write_text(f"print({int.from_bytes(os.urandom(3), 'big')})\n")

    def build(self):
        return self.bundle("build", "image.toml", "--json", "--from", self.fetched)

    def empty_caches(self):
        remove(self.archive)
        self.bundle("cache", "clean", "--keep-objects")


def rival_run(project, uv):
    rival = Rival(project.dir / "rival", None, None)
    rival.empty_caches()
    locked = json.loads((project.dir / "image.lock").read_text())["packages"]
    names = [p["file"] for p in locked if p["kind"] == "wheel" and "run" in p["env"]]
    wheels = [next(project.fetched.rglob(f"*{name}")) for name in names]
    options = "--no-deps --no-index --python-version=3.12 --python-platform=x86_64-manylinux_2_34"
    places = ["--cache-dir", rival.dir / "uv", "--target", rival.dir / "context/run"]
    try:
        installing = timed(uv, "pip", "install", *options.split(), *places, *wheels)
        return installing + rival.pack(), megabytes(rival.archive)
    finally:
        remove(rival.dir)


def edits(project, runs):
    builds, copies, starts = [], [], []
    for _ in range(runs):
        project.edit()
        builds.append(project.build())
        copies.append(timed("cp", project.archive, project.dir / "copy"))
        copies[-1] += timed("sync", project.dir / "copy")  # as a build that replaces a file does
        remove(project.dir / "copy")
        project.edit()
        starts.append(project.bundle("run", "image.toml", "python", "/app/train.py"))
    row("a script edited", cell(builds), "", stages(builds[-1]))
    row("  cp of the archive, and sync", f"{median(copies).seconds:.2f} s")
    row("edited, then run of the manifest", cell(starts))
    first, *later = (project.bundle("run", "image.tar", "true") for _ in range(runs + 1))
    row("run of the archive, again", cell(later), "", f"the first took {first.seconds:.0f} s")


def bench(setting):
    project = Project(setting.work)
    uv = project.dir / "uv"
    uv.write_bytes(next(project.cache.glob("*/packages/*/files/bin/uv")).read_bytes())
    uv.chmod(0o755)
    project.empty_caches()
    theirs, their_size = rival_run(project, uv)
    ours = project.build()
    row("", "bundle", "uv + buildah")
    compare("from empty caches", [ours], [theirs])
    row("  stages, which overlap", "", "", stages(ours))
    row("archive", f"{megabytes(project.archive):.0f} MB", f"{their_size:.0f} MB")
    edits(project, setting.runs)
