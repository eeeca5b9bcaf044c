"""A copy of conda-forge's index, and of the packages that a lock names, served on loopback."""

import contextlib
import json
import multiprocessing
import os
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

SUBDIRS = ("linux-64", "noarch")


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def copyfile(self, source, _):
        self.connection.sendfile(source)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextlib.contextmanager
def serving(directory):
    """Gives the URL, and a counter of the connections made to it."""
    connections = multiprocessing.Value("i", 0)
    server = Server(("127.0.0.1", 0), partial(Handler, directory=directory))

    def count(*_):
        connections.value += 1
        return True

    server.verify_request = count
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}", connections
    finally:
        process.terminate()
        server.server_close()


def copy_index(channel):
    ask = ["micromamba", "config", "list", "channel_alias", "--json"]
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    alias = alias or json.loads(subprocess.check_output(ask))["channel_alias"]
    for subdir in SUBDIRS:
        index = channel / subdir / "repodata.json.zst"
        if not index.exists():
            url = f"{alias}/conda-forge/{subdir}/{index.name}"
            subprocess.run(["curl", "-fsSL", "--create-dirs", "-o", index, url], check=True)


def link_packages(channel, packages, fetched):
    """`fetched` is what `bundle fetch` wrote."""
    for package in packages:
        path = channel / package["subdir"] / package["file"]
        if not path.exists():
            os.link(next(fetched.rglob(f"*{package['file']}")), path)
