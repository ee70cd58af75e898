"""The reader, from its start to the answer to `tools/list`, beside the reference's."""

import json
import statistics
import subprocess
import time
from pathlib import Path

from .report import Row, faster, lighter
from .rig import BenchError, Command, Rig, require

TOOLS = ["read_public_image", "read_public_url", "search_x"]
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "0"},
}


def ask(server: subprocess.Popen[str], method: str, params: object, number: int | None) -> str:
    """Send a request and return its answer. Without a number, send a notification."""
    if server.stdin is None or server.stdout is None:
        raise BenchError("the reader has no pipes")
    message = {"jsonrpc": "2.0", "method": method, "params": params}
    print(
        json.dumps({**message, "id": number} if number else message), file=server.stdin, flush=True
    )
    return str(server.stdout.readline()) if number else ""


def list_tools(rig: Rig, command: Command) -> tuple[float, int]:
    """Return the seconds until the tools are listed, and the peak resident bytes by then."""
    home, pipe = rig.new_home(), subprocess.PIPE
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=home,
        env=rig.env(home),
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        ask(server, "initialize", HELLO, 1)
        ask(server, "notifications/initialized", {}, None)
        answer = ask(server, "tools/list", {}, 2)
        seconds = time.perf_counter() - start
        require(answer, f"`{command[0]}` did not answer")
        status = Path(f"/proc/{server.pid}/status").read_text()
    names = sorted(tool["name"] for tool in json.loads(answer)["result"]["tools"])
    require(names == TOOLS, f"`{command[0]}` lists {names}")
    return seconds, int(status.split("VmHWM:")[1].split()[0]) * 1024


def start(rig: Rig) -> list[Row]:
    python = rig.peers / "reference/bin/python"
    commands: list[Command] = [
        [rig.binary, "reader"],
        [python, "-m", "loopx.extensions.ego_source_reader"],
    ]
    # The first round only warms caches.
    rounds = [[list_tools(rig, command) for command in commands] for _ in range(rig.runs + 1)][1:]
    ours, theirs = (statistics.median(row[side][0] for row in rounds) for side in (0, 1))
    peak, their_peak = (max(row[side][1] for row in rounds) for side in (0, 1))
    return [
        faster("Reader: start to `tools/list`", ours, "reference", theirs, at_least=20),
        lighter("Reader: memory", peak, "reference", their_peak, at_most=0.2),
    ]


BENCHMARKS = {"reader": start}
