"""A small Hugging Face Hub on loopback, with a second server for its storage and faults on demand."""

import contextlib
import hashlib
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

NAME = "acme/tiny"


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]

    @property
    def path(self) -> str:
        return urlsplit(self.target).path


@dataclass
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    cut_after: int | None = None  # the connection is closed after this many bytes of the body
    stall: threading.Event | None = None  # ... once this is set
    announce_length: bool = True


Route = Callable[[Request], Reply]
Fault = Callable[[Request, Reply], Reply | None]


class Server(ThreadingHTTPServer):
    """Answers by `route`. A `fault` sees each request with its proper reply, and may give another."""

    def __init__(self, route: Route, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.route = route
        self.fault: Fault = lambda request, reply: None
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, ssl.SSLError):  # Clients hang up on purpose in many tests.
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        request = Request(self.command, self.path, {name.lower(): value for name, value in self.headers.items()})
        self.server.requests.append(request)
        reply = self.server.route(request)
        reply = self.server.fault(request, reply) or reply

        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.announce_length:
            self.send_header("Content-Length", str(len(reply.body)))
        else:
            self.send_header("Connection", "close")
        self.end_headers()
        if request.method == "GET":
            self.wfile.write(reply.body[: reply.cut_after])
            if reply.stall:
                reply.stall.wait()
            if reply.cut_after is not None:
                self.close_connection = True
                with contextlib.suppress(OSError):
                    self.connection.shutdown(socket.SHUT_RDWR)

    do_HEAD = do_GET


def etag_of(file: str, content: bytes) -> str:
    if file.endswith(".safetensors"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def content_reply(request: Request, content: bytes, headers: dict[str, str]) -> Reply:
    if "range" not in request.headers:
        return Reply(200, headers, content)
    start = int(request.headers["range"].removeprefix("bytes=").removesuffix("-"))
    if start >= len(content):
        return Reply(416)
    return Reply(206, headers | {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}, content[start:])


class Hub:
    """Serves the one repository NAME. As on the real Hub, weights redirect to storage on another origin, and small
    files to a relative address that works only with its query."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.commits: dict[str, dict[str, bytes]] = {}
        self.refs: dict[str, str] = {}
        self.blobs: dict[str, bytes] = {}
        self.front = Server(self.answer, tls)
        self.storage = Server(lambda request: content_reply(request, self.blobs[request.path[1:]], {"ETag": '"x-1"'}))

    def close(self) -> None:
        self.front.close()
        self.storage.close()

    def publish(self, files: dict[str, bytes], revision: str = "main") -> str:
        commit = hashlib.sha1(b"commit %d" % len(self.commits)).hexdigest()
        self.commits[commit] = files
        self.refs[revision] = commit
        self.blobs |= {etag_of(file, content): content for file, content in files.items()}
        return commit

    def answer(self, request: Request) -> Reply:
        redirected = request.path.startswith("/api/resolve-cache/")
        name, _, rest = request.path.removeprefix("/api/resolve-cache").partition("/resolve/")
        if name != "/" + NAME:
            return Reply(401, {"X-Error-Code": "RepoNotFound"})
        revision, _, file = (unquote(part) for part in rest.partition("/"))
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        if file not in self.commits[commit]:
            return Reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})

        content = self.commits[commit][file]
        etag = etag_of(file, content)
        if redirected:
            if not request.target.endswith(f"?etag=%22{etag}%22&e=1"):
                return Reply(400)
            return content_reply(request, content, {"X-Repo-Commit": commit, "ETag": f'W/"{etag}"'})
        facts = {"X-Repo-Commit": commit, "X-Linked-Etag": f'"{etag}"'}
        if file.endswith(".safetensors"):
            location = f"{self.storage.url}/{etag}?signature=secret"
            return Reply(302, facts | {"X-Linked-Size": str(len(content)), "Location": location}, b"Found")
        location = f"/api/resolve-cache{request.path}?etag=%22{etag}%22&e=1"
        return Reply(307, facts | {"Location": location}, b"Temporary Redirect")
