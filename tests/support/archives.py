"""Makes OCI archives without a build, and takes them apart and together again with tarfile."""

import gzip
import hashlib
import io
import json
import os
import random
import subprocess
import tarfile

from support.programs import BUNDLE

TOOL = BUNDLE.parent / "unit/image_tool"
METADATA = "opt/bundle/share/bundle"


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Workshop:
    """Packs `owners`: {"KIND NAME": {path: bytes, a link's target, or None for a directory}}."""

    def __init__(self, directory):
        self.dir, self.cache = directory, directory / "cache"
        self.count = 0

    def tool(self, *arguments, env=None, **options):
        variables = {**os.environ, "BUNDLE_CACHE": str(self.cache), **(env or {})}
        command = [TOOL, *map(str, arguments)]
        return subprocess.run(command, env=variables, capture_output=True, text=True, **options)

    def lay_out(self, owners):
        words = []
        for owner, files in owners.items():
            self.count += 1
            root = self.dir / f"owner-{self.count}"
            for name, content in files.items():
                path = root / name
                path.parent.mkdir(parents=True, exist_ok=True)
                if content is None:
                    path.mkdir()
                elif isinstance(content, str):
                    path.symlink_to(content)
                else:
                    path.write_bytes(content)
            words += [*owner.split(), root]
        return words

    def pack(self, owners, name="image.tar", compression="gzip", jobs=2, **options):
        path = self.dir / name
        result = self.tool("pack", path, compression, jobs, *self.lay_out(owners), **options)
        assert result.returncode == 0, result.stderr
        return path


def sample_owners():
    return {
        "base skeleton": {"etc/passwd": b"root:x:0:0::/:/bin/sh\n", "proc": None},
        "package nccl": {"opt/lib/libnccl.so.2": noise(3000), "opt/lib/libnccl.so": "libnccl.so.2"},
        "files app": {"app/train.py": b"print(1)\n"},
        "metadata record": {f"{METADATA}/lock.json": b'{"format": 1}\n'},
    }


def tar_of(members, tar_format=tarfile.PAX_FORMAT):
    """`members` are (name, bytes) or (name, {TarInfo attribute: value})."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tar_format) as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
                continue
            for attribute, value in content.items():
                setattr(info, attribute, value)
            tar.addfile(info)
    return buffer.getvalue()


class Archive:
    def __init__(self, path):
        with tarfile.open(path) as tar:
            self.offsets = {m.name: m.offset_data for m in tar if m.isfile()}
            self.files = {name: tar.extractfile(name).read() for name in self.offsets}
        self.index = json.loads(self.files["index.json"])
        self.manifest = json.loads(self.blob(self.index["manifests"][0]))
        self.config = json.loads(self.blob(self.manifest["config"]))
        self.layers = self.manifest["layers"]

    @staticmethod
    def path(descriptor):
        return "blobs/" + descriptor["digest"].replace(":", "/")

    def blob(self, descriptor):
        return self.files[self.path(descriptor)]

    def digests(self):
        return {layer["annotations"]["bundle.holds"]: layer["digest"] for layer in self.layers}

    def set_blob(self, descriptor, data):
        del self.files[self.path(descriptor)]
        descriptor.update(digest="sha256:" + sha256(data), size=len(data))
        self.files[self.path(descriptor)] = data

    def set_layer(self, index, members):
        tar = tar_of(members)
        self.set_blob(self.layers[index], gzip.compress(tar))
        self.layers[index]["annotations"]["bundle.tar-size"] = str(len(tar))
        self.config["rootfs"]["diff_ids"][index] = "sha256:" + sha256(tar)

    def save_forged(self, path):
        """Saves it with all digests agreeing with the changes."""
        self.set_blob(self.manifest["config"], json.dumps(self.config).encode())
        self.set_blob(self.index["manifests"][0], json.dumps(self.manifest).encode())
        self.files["index.json"] = json.dumps(self.index).encode()
        (docker,) = json.loads(self.files["manifest.json"])
        docker["Config"] = self.path(self.manifest["config"])
        docker["Layers"] = [self.path(layer) for layer in self.layers]
        self.files["manifest.json"] = json.dumps([docker]).encode()
        return self.save(path)

    def save(self, path):
        path.write_bytes(tar_of(self.files.items()))
        return path


def flip(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1]))


def with_trailer(data):
    return data + f"bundle-sha256 {sha256(data)}\n".encode()
