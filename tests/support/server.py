"""A loopback web server for a directory, which logs requests and misbehaves on demand.

    with Server(tmp_path / "www") as server:
        server.misbehave("*.conda", answer(503), times=2)
        bundle("build", manifest, "--channel-alias", server.url)
        assert server.paths("*.conda") == [...]

It also acts as an HTTP proxy for its own files, whatever host a request names.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import math
import socket
import ssl
import struct
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Callable
from urllib.parse import unquote, urlsplit

# For bundle's environment: failures come quickly, and no proxy of this machine interferes.
IMPATIENT = {"BUNDLE_RETRY_WAIT": "0.01", "no_proxy": "127.0.0.1,localhost"}


@dataclass
class Request:
    method: str
    path: str
    target: str  # as it was sent
    headers: dict[str, str]  # names in lower case
    status: int = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.logged = Request(self.command, unquote(urlsplit(self.path).path), self.path, headers)
        self.server.behaviour_for(self.logged)(self)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass

    @property
    def file(self) -> Path:
        return self.server.root / self.logged.path.lstrip("/")

    def start(self, status: int, headers: Mapping[str, object]) -> None:
        self.logged.status = status
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def reply(self, status: int, body: bytes = b"", headers: Mapping[str, object] = {}) -> None:
        self.start(status, {"Content-Length": len(body), **headers})
        if self.command != "HEAD":
            self.wfile.write(body)

    def start_file(self) -> bytes:
        """Sends the headers of a correct answer, and returns the body that should follow."""
        data = self.file.read_bytes()
        headers: dict[str, object] = {"ETag": f'"{hashlib.sha1(data).hexdigest()}"'}
        headers.update(self.server.headers)
        if self.headers["If-None-Match"] == headers["ETag"]:
            self.start(304, headers)
            return b""
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
        if start and start >= len(data):
            self.reply(416)
            return b""
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        self.start(206 if start else 200, {"Content-Length": len(data) - start, **headers})
        return b"" if self.command == "HEAD" else data[start:]


Behaviour = Callable[[Handler], None]


def serve(handler: Handler) -> None:
    """The right answer, with ETag and Range."""
    if handler.file.is_file():
        handler.wfile.write(handler.start_file())
    else:
        handler.reply(404, b"no such file")


def answer(status: int, body: bytes = b"", headers: Mapping[str, object] = {}) -> Behaviour:
    return lambda handler: handler.reply(status, body, headers)


def redirect(base_url: str) -> Behaviour:
    return lambda handler: handler.reply(302, headers={"Location": base_url + handler.logged.path})


def truncate(after: int) -> Behaviour:
    """Closes the connection after so many bytes of the body."""

    def behave(handler: Handler) -> None:
        handler.wfile.write(handler.start_file()[:after])
        handler.close_connection = True

    return behave


def stall(after: int) -> Behaviour:
    """Falls silent after so many bytes, until `server.released` is set or the server ends."""

    def behave(handler: Handler) -> None:
        body = handler.start_file()
        handler.wfile.write(body[:after])
        handler.server.stalled.set()
        handler.server.released.wait()
        handler.wfile.write(body[after:])

    return behave


def reset(handler: Handler) -> None:
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()
    handler.close_connection = True


def ignore_range(handler: Handler) -> None:
    handler.reply(200, handler.file.read_bytes())


def corrupt(handler: Handler) -> None:
    body = bytearray(handler.start_file())
    body[len(body) // 2] ^= 1
    handler.wfile.write(body)


def web_page(handler: Handler) -> None:
    handler.reply(200, b"<!DOCTYPE html>\n<title>Log in</title>", {"Content-Type": "text/html"})


def endless(handler: Handler) -> None:
    handler.start(200, {"Connection": "close"})
    while True:
        handler.wfile.write(bytes(65536))


def require_login(user: str, password: str) -> Behaviour:
    expected = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    refuse = answer(401, headers={"WWW-Authenticate": 'Basic realm="channel"'})
    return lambda handler: (serve if handler.headers["Authorization"] == expected else refuse)(
        handler
    )


@dataclass
class Rule:
    pattern: str
    behaviour: Behaviour
    times: float


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, root: Path, certificate: Path | None = None, host: str = "127.0.0.1"):
        """`certificate` is a PEM file that also holds the key."""
        super().__init__((host, 0), Handler)
        self.root = Path(root)
        self.url = f"{'https' if certificate else 'http'}://{host}:{self.server_port}"
        self.requests: list[Request] = []
        self.headers: dict[str, str] = {}  # sent with every file, such as Cache-Control
        self.stalled, self.released = threading.Event(), threading.Event()
        self._rules: list[Rule] = []
        self._mutex = threading.Lock()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self) -> Server:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.released.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(OSError):  # clients may hang up whenever they like
            super().finish_request(request, client_address)

    def misbehave(self, pattern: str, behaviour: Behaviour, times: float = math.inf) -> None:
        """For the next `times` requests whose path matches. Earlier rules come first."""
        self._rules.append(Rule(pattern, behaviour, times))

    def behave(self) -> None:
        self._rules.clear()

    def behaviour_for(self, request: Request) -> Behaviour:
        with self._mutex:
            self.requests.append(request)
            for rule in self._rules:
                if rule.times > 0 and fnmatch(request.path, rule.pattern):
                    rule.times -= 1
                    return rule.behaviour
        return serve

    def paths(self, pattern: str = "*") -> list[str]:
        return [request.path for request in self.requests if fnmatch(request.path, pattern)]
