"""From nothing to installed skills: the one-line bootstrap against pip and the reference."""

import fcntl
import functools
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .report import Row, faster
from .rig import Command, Rig, Trial, require

PACKAGE = Path(__file__).resolve().parent.parent / "package.sh"
SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP = 0x8913, 0x8914, 1
INTERFACE_REQUEST = struct.Struct("16sH22x")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def raise_loopback() -> None:
    """Bring loopback up: it starts down in the namespace that keeps the run offline."""
    with socket.socket() as handle:
        reply = fcntl.ioctl(handle, SIOCGIFFLAGS, INTERFACE_REQUEST.pack(b"lo", 0))
        _, flags = INTERFACE_REQUEST.unpack(reply)
        if not flags & IFF_UP:
            fcntl.ioctl(handle, SIOCSIFFLAGS, INTERFACE_REQUEST.pack(b"lo", flags | IFF_UP))


@contextmanager
def served(folder: Path) -> Iterator[str]:
    raise_loopback()
    handler = functools.partial(QuietHandler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def installing(rig: Rig, home: Path, program: Path, *commands: Command) -> Trial:
    def verify(_: str) -> None:
        require(any(home.glob(".*/skills/loopx/SKILL.md")), f"`{program}` installed no skill")
        rig.run(home, [program, "--version"])

    return Trial(home, commands, verify)


def with_one_line(rig: Rig, url: str) -> Trial:
    home = rig.new_home()
    line = f"curl -fsSL {url}/install-from-github.sh | LOOPX_RELEASE_URL={url} bash"
    return installing(rig, home, home / ".local/bin/loopx", ["bash", "-c", line])


def with_pip(rig: Rig) -> Trial:
    home = rig.new_home()
    pip, program = home / "venv/bin/pip", home / "venv/bin/loopx"
    # Not timed: the user may have a venv already.
    rig.run(home, [sys.executable, "-m", "venv", "venv"])
    install: Command = [pip, "install", "--no-index", "-f", rig.peers / "wheels", "loopx==2.1.1"]
    return installing(rig, home, program, install, [program, "workflow-skills", "--install"])


def bootstrap(rig: Rig) -> list[Row]:
    dist = rig.scratch / "dist"
    packed = subprocess.run([PACKAGE, "--binary", rig.binary, "--out", dist])
    require(packed.returncode == 0, "the binary could not be packaged")
    with served(dist) as url:
        ours, pip = rig.race(lambda: with_one_line(rig, url), lambda: with_pip(rig))
    return [faster("Bootstrap from loopback", ours, "`pip install`, reference", pip, at_least=10)]


BENCHMARKS: dict[str, Callable[[Rig], list[Row]]] = {"bootstrap": bootstrap}
