"""The usual way to such an image: micromamba makes the environments, and buildah the archive.

It is given the lock's exact files, so it spends nothing on solving. Its image gets no base
distribution, and no locale archive, so that both sides pack the same packages.
"""

from measure import remove, timed

CONTAINERFILE = "FROM scratch\nCOPY run /opt/bundle\n"


class Rival:
    def __init__(self, directory, channel_url, packages):
        self.dir, self.channel_url, self.packages = directory, channel_url, packages
        self.archive = directory / "image.tar"

    def empty_caches(self):
        remove(self.dir)
        (self.dir / "context").mkdir(parents=True)
        (self.dir / "context/Containerfile").write_text(CONTAINERFILE)

    def install(self, name):
        chosen = [package for package in self.packages if name in package["env"]]
        urls = [f"{self.channel_url}/{p['subdir']}/{p['file']}#{p['sha256']}" for p in chosen]
        listing = self.dir / f"{name}.txt"
        listing.write_text("\n".join(["@EXPLICIT", *urls, ""]))
        prefix = self.dir / "context/run" if name == "run" else self.dir / name
        places = ["-r", self.dir / "mamba", "-p", prefix, "--relocate-prefix", "/opt/bundle"]
        env = {"CONDA_PKGS_DIRS": self.dir / "packages", "HOME": self.dir}
        run = timed("micromamba", "create", "-qy", "--no-rc", *places, "-f", listing, env=env)
        for archive in prefix.glob("*/sysroot/usr/lib64/locale/locale-archive*"):
            archive.unlink()
        return run

    def pack(self):
        buildah = ["buildah", "--root", self.dir / "storage", "--runroot", self.dir / "runroot"]
        buildah += ["--storage-driver", "overlay"]
        self.archive.unlink(missing_ok=True)
        commit = timed(*buildah, "build", "-q", "--layers", "-t", "image", self.dir / "context")
        return commit + timed(*buildah, "push", "-q", "image", f"oci-archive:{self.archive}")
