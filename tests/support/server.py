"""A web server on loopback with ranges, validators, logins, a log, and faults on request."""

import base64
import gzip
import hashlib
import re
import select
import socket
import ssl
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import monotonic
from typing import Literal
from urllib.parse import unquote, urlsplit


@dataclass
class Request:
    method: str
    # Decoded, and without the query.
    path: str
    # Names in lower case.
    headers: dict[str, str]
    time: float = field(default_factory=monotonic)
    # What was answered.
    status: int = 0
    bytes_sent: int = 0
    query: str = ""


@dataclass
class Response:
    body: bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


# "reset" and "stall" come before any answer. The others come halfway through the body; "cut" sends no length,
# so that only the content shows that it is short.
Mishap = Literal["reset", "stall", "truncate", "stall-in-body", "cut"]


@dataclass
class Fault:
    pattern: str
    outcome: Response | Mishap
    times: int | None


class Server:
    def __init__(self, certificate: Path | None = None) -> None:
        """`certificate` is a PEM file with a certificate and its key, and turns on TLS."""
        # Asked in order. The first that returns a Response answers.
        self.routes: list[Callable[[Request], Response | None]] = []
        self.not_found = Response(b"not found", 404)
        self.requests: list[Request] = []
        # With "no-suffix", a range such as "-100" is refused, as some CDNs do.
        self.ranges: bool | Literal["no-suffix"] = True
        self.compresses = False
        self.login: tuple[str, str] | None = None
        self.faults: list[Fault] = []
        # As a proxy, it leads every CONNECT to this server, whatever host was asked for.
        self.tunnels_to: Server | None = None
        self.stopping = threading.Event()
        self._lock = threading.Lock()
        self._listener = Listener(self)
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificate)
            self._listener.socket = self.tls.wrap_socket(
                self._listener.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._listener.server_port
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        """From now on, connections are refused."""
        self.stopping.set()
        self._listener.shutdown()
        self._listener.server_close()

    def serve(self, path: str, content: bytes | Response) -> str:
        """Answers one path, ahead of all other routes, and returns its URL."""
        response = content if isinstance(content, Response) else Response(content)
        self.routes.insert(0, lambda request: response if request.path == path else None)
        return self.url + path

    def fail(self, pattern: str, outcome: int | Response | Mishap, times: int | None = None) -> None:
        """Paths in which the regular expression is found go wrong, so many `times` or always."""
        self.faults.append(
            Fault(pattern, Response(b"fault", outcome) if isinstance(outcome, int) else outcome, times)
        )

    def paths(self, pattern: str = "") -> list[str]:
        """The paths asked for so far in which the regular expression is found."""
        return [request.path for request in self.requests if re.search(pattern, request.path)]

    def take_fault(self, request: Request) -> Response | Mishap | None:
        with self._lock:
            for fault in self.faults:
                if fault.times != 0 and re.search(fault.pattern, request.path):
                    fault.times = fault.times and fault.times - 1
                    return fault.outcome
        return None

    def answer(self, request: Request) -> Response:
        if self.login:
            expected = "Basic " + base64.b64encode(":".join(self.login).encode()).decode()
            if request.headers.get("authorization") != expected:
                return Response(b"who are you?", 401, {"WWW-Authenticate": 'Basic realm="index"'})
        response = next(filter(None, (route(request) for route in self.routes)), self.not_found)
        if response.status != 200:
            return response
        for validator, condition in (("ETag", "if-none-match"), ("Last-Modified", "if-modified-since")):
            if response.headers.get(validator, "none") == request.headers.get(condition):
                return Response(b"", 304, response.headers)
        if self.ranges and "range" in request.headers:
            return self._part_of(response, request.headers["range"])
        headers = {**response.headers, **({"Accept-Ranges": "bytes"} if self.ranges else {})}
        if (
            self.compresses
            and "gzip" in request.headers.get("accept-encoding", "")
            and request.path.endswith("/")
        ):
            return Response(gzip.compress(response.body), 200, {**headers, "Content-Encoding": "gzip"})
        return replace(response, headers=headers)

    def _part_of(self, response: Response, wanted: str) -> Response:
        first, _, last = wanted.removeprefix("bytes=").partition("-")
        if not first and self.ranges == "no-suffix":
            return Response(b"unsupported range", 501)
        size = len(response.body)
        start = int(first) if first else max(0, size - int(last))
        end = min(size, int(last) + 1) if first and last else size
        if start >= end:
            return Response(b"", 416, {"Content-Range": f"bytes */{size}"})
        headers = {**response.headers, "Content-Range": f"bytes {start}-{end - 1}/{size}"}
        return Response(response.body[start:end], 206, headers)


def etag_of(body: bytes) -> str:
    return f'"{hashlib.sha256(body).hexdigest()[:16]}"'


class Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, owner: Server) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.owner = owner

    def server_bind(self) -> None:
        # The base class also looks its own name up, which can take seconds.
        self.socket.bind(("127.0.0.1", 0))
        self.server_port = self.socket.getsockname()[1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        try:
            super().handle()
        except OSError:
            # Clients hang up early on purpose.
            self.close_connection = True

    def do_GET(self) -> None:
        owner = self.server.owner
        headers = {name.lower(): value for name, value in self.headers.items()}
        address = urlsplit(self.path)
        request = Request(self.command, unquote(address.path), headers, query=address.query)
        owner.requests.append(request)
        fault = owner.take_fault(request)
        if fault not in ("reset", "stall"):
            self.send(request, fault if isinstance(fault, Response) else owner.answer(request), fault)
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        if fault in ("stall", "stall-in-body"):
            owner.stopping.wait()
        if isinstance(fault, str):
            self.close_connection = True

    def do_HEAD(self) -> None:
        self.do_GET()

    def do_CONNECT(self) -> None:
        owner = self.server.owner
        owner.requests.append(Request(self.command, self.path, {}))
        assert owner.tunnels_to
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", owner.tunnels_to.port)) as far:
            self.send_response_only(200)
            self.end_headers()
            other_end = {self.connection: far, far: self.connection}
            while True:
                source = select.select(list(other_end), [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                other_end[source].sendall(data)

    def send(self, request: Request, response: Response, fault: Response | Mishap | None) -> None:
        body = response.body[: len(response.body) // 2] if isinstance(fault, str) else response.body
        if self.command == "HEAD":
            body = b""
        request.status, request.bytes_sent = response.status, len(body)
        self.send_response_only(response.status)
        length = {} if fault == "cut" else {"Content-Length": str(len(response.body))}
        for name, value in {**length, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
