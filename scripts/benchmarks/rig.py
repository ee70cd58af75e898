"""Runs commands in scratch homes, and measures their time and memory."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
# What takes this many seconds varies little, and is timed at most `LONG_RUNS` times.
LONG_SECONDS, LONG_RUNS = 5, 3
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "LOOPX_USAGE_PING": "0", "DISABLE_TELEMETRY": "1"}


class BenchError(Exception):
    """Raised instead of reporting a figure that would be wrong."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise BenchError(otherwise)


@dataclass(frozen=True)
class Trial:
    """One prepared run. `verify` gets its stdout, and raises unless the work was done."""

    home: Path
    commands: Sequence[Command]
    verify: Callable[[str], None]
    stdin: str | None = None
    # Where the commands run, if not in the home.
    folder: Path | None = None
    # The exit status that the commands must have.
    status: int = 0


Contender = Callable[[], Trial]


@dataclass(frozen=True)
class Rig:
    binary: Path
    peers: Path
    scratch: Path
    runs: int

    def new_home(self) -> Path:
        # Homes stay until the end: on ext4, deleting files can slow the next run's creates.
        return Path(tempfile.mkdtemp(prefix="home-", dir=self.scratch))

    def env(self, home: Path) -> dict[str, str]:
        return {
            "HOME": str(home),
            "PATH": f"{self.peers / 'node/bin'}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            **NO_TELEMETRY,
        }

    def run(
        self,
        home: Path,
        command: Command,
        stdin: str | None = None,
        folder: Path | None = None,
        status: int = 0,
    ) -> tuple[float, str]:
        """Return the wall seconds and stdout of a command that must exit with `status`."""
        env = self.env(home)
        # Searching PATH is no part of the work, and only some contenders would pay for it.
        program = shutil.which(command[0], path=env["PATH"])
        require(program, f"`{command[0]}` is not installed")
        start = time.perf_counter()
        result = subprocess.run(
            command,
            executable=program,
            cwd=folder or home,
            env=env,
            stdin=subprocess.DEVNULL if stdin is None else None,
            input=stdin,
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - start
        output = (result.stdout + result.stderr)[-2000:]
        require(
            result.returncode == status, f"`{command[0]}` exited {result.returncode}:\n{output}"
        )
        return seconds, result.stdout

    def time(self, trial: Trial) -> float:
        os.sync()  # or a contender that flushes pays for the dirty pages of one that does not
        results = [
            self.run(trial.home, command, trial.stdin, trial.folder, trial.status)
            for command in trial.commands
        ]
        trial.verify("".join(stdout for _, stdout in results))
        return sum(seconds for seconds, _ in results)

    def race(self, *contenders: Contender) -> list[float]:
        """Return each contender's median seconds, after one round that only warms caches.

        They take turns, in rotating order, so that a change in load falls on all alike.
        """
        samples: list[list[float]] = [[] for _ in contenders]
        for round_number in range(self.runs + 1):
            for turn in range(len(contenders)):
                index = (round_number + turn) % len(contenders)
                if round_number <= LONG_RUNS or min(samples[index]) < LONG_SECONDS:
                    samples[index].append(self.time(contenders[index]()))
        return [statistics.median(times[1:]) for times in samples]

    def peak_bytes(self, trial: Trial) -> int:
        """Return the peak resident memory of one run."""
        # A direct child would inherit this interpreter's peak memory; a child of GNU time does not.
        log = self.scratch / "peak"
        (command,) = trial.commands
        timed: Command = ["time", "--format=%M", "--output", log, *command]
        _, stdout = self.run(trial.home, timed, trial.stdin)
        trial.verify(stdout)
        return int(log.read_text()) * 1024
