"""A git host on loopback: smart HTTP over TLS, which delays each reply and counts what it sends.

It shares the processors with the programs under test, so it does as little as it can.
"""

import gzip
import multiprocessing
import os
import re
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

from .bootstrap import raise_loopback
from .rig import Rig

DELAY_SECONDS = 0.1
ADDRESS = "127.0.0.1"
REPOSITORY = r"/(?P<name>[\w-]+/[\w-]+)(?:\.git)?/"
ADVERTISEMENT = re.compile(REPOSITORY + r"info/refs\?service=git-upload-pack")
SERVICE = re.compile(REPOSITORY + "git-upload-pack")
SETTINGS = ("-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true")


@dataclass(frozen=True)
class Traffic:
    requests: int
    # Bytes of HTTP, with the headers and without what TLS adds.
    sent: int

    def since(self, earlier: "Traffic") -> "Traffic":
        return Traffic(self.requests - earlier.requests, self.sent - earlier.sent)


class Meter:
    """Totals that the server's process adds to, and the benchmark reads."""

    def __init__(self) -> None:
        self.totals = multiprocessing.Array("q", 2)

    def add(self, requests: int = 0, sent: int = 0) -> None:
        with self.totals.get_lock():
            self.totals[0] += requests
            self.totals[1] += sent

    def read(self) -> Traffic:
        return Traffic(*self.totals[:])


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        super().__init__((ADDRESS, 0), Handler)
        self.folder, self.env, self.meter = folder, env, Meter()
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "server.pem", folder / "server.key")
        # Capabilities and refs, by repository, protocol and request: no repository ever changes.
        self.listings: dict[tuple[Path, str, bytes | None], bytes] = {}

    def finish_request(self, request: object, client_address: tuple[str, int]) -> None:
        """Shake hands on the connection's own thread, so that no client waits for another."""
        assert isinstance(request, socket.socket)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # A client may hang up at any point.
        with (
            suppress(ConnectionError, ssl.SSLError),
            self.tls.wrap_socket(request, server_side=True) as connection,
        ):
            Handler(connection, client_address, self)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        if repository := self.admit(ADVERTISEMENT):
            reply = self.listing(repository, None)
            if not reply.startswith(b"000eversion 2\n"):
                reply = b"001e# service=git-upload-pack\n0000" + reply
            self.send_whole("advertisement", reply)

    def do_POST(self) -> None:
        request = self.read_body()
        if repository := self.admit(SERVICE):
            if b"command=ls-refs" in request:
                self.send_whole("result", self.listing(repository, request))
            else:
                self.send_stream("result", self.upload_pack(repository, request))

    def admit(self, route: re.Pattern[str]) -> Path | None:
        """Count and delay the request. Return its repository, or else answer that there is none."""
        self.server.meter.add(requests=1)
        time.sleep(DELAY_SECONDS)
        match = route.fullmatch(self.path)
        if match and (repository := self.server.folder / f"{match['name']}.git").is_dir():
            return repository
        self.send(head(HTTPStatus.NOT_FOUND, "Content-Length: 0"))
        return None

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") == "chunked":
            chunks = []
            while size := int(self.rfile.readline().partition(b";")[0], 16):
                chunks.append(self.rfile.read(size))
                self.rfile.readline()
            while self.rfile.readline().strip():
                pass  # trailers
            body = b"".join(chunks)
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    @property
    def git_protocol(self) -> str:
        return self.headers.get("Git-Protocol", "")

    def listing(self, repository: Path, request: bytes | None) -> bytes:
        key = repository, self.git_protocol, request
        if key not in self.server.listings:
            self.server.listings[key] = b"".join(self.upload_pack(repository, request))
        return self.server.listings[key]

    def upload_pack(self, repository: Path, request: bytes | None) -> Iterator[bytes]:
        """Yield git's answer to a request as it comes, or its advertisement if there is none."""
        flags = ["--stateless-rpc", *(["--advertise-refs"] if request is None else [])]
        # From a file, because git may start to answer before it has read a long request.
        with open(os.memfd_create("request"), "w+b") as stdin:
            stdin.write(request or b"")
            stdin.seek(0)
            with subprocess.Popen(
                ["git", *SETTINGS, "upload-pack", *flags, repository],
                env=self.server.env | {"GIT_PROTOCOL": self.git_protocol},
                stdin=stdin,
                stdout=subprocess.PIPE,
            ) as git:
                assert git.stdout
                while block := os.read(git.stdout.fileno(), 1 << 16):
                    yield block

    def send_whole(self, kind: str, body: bytes) -> None:
        self.send(head(HTTPStatus.OK, content_type(kind), f"Content-Length: {len(body)}") + body)

    def send_stream(self, kind: str, blocks: Iterator[bytes]) -> None:
        self.send(head(HTTPStatus.OK, content_type(kind), "Transfer-Encoding: chunked"))
        for block in blocks:
            self.send(b"%x\r\n%b\r\n" % (len(block), block))
        self.send(b"0\r\n\r\n")

    def send(self, data: bytes) -> None:
        # Counted first, so that the total is complete by the time the client exits.
        self.server.meter.add(sent=len(data))
        self.wfile.write(data)


def head(status: HTTPStatus, *headers: str) -> bytes:
    return "\r\n".join([f"HTTP/1.1 {status.value} {status.phrase}", *headers, "", ""]).encode()


def content_type(kind: str) -> str:
    return f"Content-Type: application/x-git-upload-pack-{kind}"


@dataclass(frozen=True)
class TrustingRig(Rig):
    """A rig whose commands trust the forge's certificate, and no other."""

    authority: Path

    def env(self, home: Path) -> dict[str, str]:
        names = "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "SKILLCASK_CA_FILE"
        # Or each `git` would also parse the system's certificates, which can take as long as a
        # reply, and which `skillcask` skips.
        no_others = {"GIT_SSL_CAPATH": str(self.authority.with_name("empty"))}
        return super().env(home) | dict.fromkeys(names, str(self.authority)) | no_others


@dataclass(frozen=True)
class Forge:
    """Serves the bare repository `folder/OWNER/NAME.git` at `url/OWNER/NAME`, `.git` or not."""

    rig: Rig
    folder: Path
    url: str
    meter: Meter


def certify(rig: Rig, folder: Path) -> Path:
    """Make the server's key and certificate, and return the certificate of their authority."""

    def issue(name: str, *flags: str) -> None:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        rig.run(folder, ["openssl", "req", "-x509", "-subj", f"/CN={name}", *key, *files, *flags])

    # Two certificates, because rustls refuses a server that presents an authority's own.
    issue("authority")
    issue(
        "server",
        *("-CA", "authority.pem", "-CAkey", "authority.key"),
        *("-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName=IP:{ADDRESS}"),
    )
    return folder / "authority.pem"


@contextmanager
def serving(rig: Rig) -> Iterator[Forge]:
    raise_loopback()
    folder = Path(tempfile.mkdtemp(prefix="forge-", dir=rig.scratch))
    (folder / "empty").mkdir()
    trusting = TrustingRig(rig.binary, rig.peers, rig.scratch, rig.runs, certify(rig, folder))
    with Server(folder, rig.env(folder)) as server:
        # In a process of its own, where it never waits for the interpreter that holds the clock.
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
        try:
            url = f"https://{ADDRESS}:{server.server_address[1]}"
            yield Forge(trusting, folder, url, server.meter)
        finally:
            process.terminate()
            process.join()
