"""Reads an OCI archive with Python's own tarfile, as a check on bundle's writer."""

import io
import json
import tarfile

from isal import igzip

GZIP_MAGIC = b"\x1f\x8b"


class Image:
    def __init__(self, path):
        self.members, self.contents = {}, {}
        with tarfile.open(path) as archive:
            (listing,) = json.load(archive.extractfile("manifest.json"))
            self.config = json.load(archive.extractfile(listing["Config"]))
            self.layers = listing["Layers"]
            for name in self.layers:
                self._add_layer(archive.extractfile(name).read())
        self.env = dict(item.split("=", 1) for item in self.config["config"]["Env"])

    def _add_layer(self, data):
        if data.startswith(GZIP_MAGIC):  # zlib, which test_packing.py uses, is slow for real images
            data = igzip.open(io.BytesIO(data)).read()
        with tarfile.open(fileobj=io.BytesIO(data)) as layer:
            for member in layer:
                path = "/" + member.name.strip("/")
                self.members[path] = member
                if member.isfile() or member.islnk():
                    self.contents[path] = layer.extractfile(member).read()

    def __contains__(self, path):
        return path in self.members

    def text(self, path):
        return self.contents[path].decode()
