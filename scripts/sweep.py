#!/usr/bin/env python3
"""Black-box fault sweep for any program that installs agent skill folders.

    sweep.py --setup 'SHELL' --root .agents/skills --fault kill -- COMMAND...

SHELL builds the OLD state in a scratch HOME; COMMAND turns it into NEW. Both run
with that HOME as working directory, and "{home}" in COMMAND expands to it. Each
point rebuilds OLD, faults one syscall that changes something under HOME, judges
the skills roots and each --file, then runs COMMAND again without a fault. Needs
Linux and strace.

Exit 0: a fault fired and no point was torn, missing, falsely successful or
non-convergent, or, after an error (not a kill), part old and part new.
Exit 1: otherwise. Exit 2: the sweep could not be set up.

Limits: a kill lands just before the syscall and loses no page cache, so it is
not a power cut. Errors fire once, or once in each of several threads (multi_hit).
Writes through mmap or io_uring are not seen. Success means exit status 0.
Files directly in a root are compared only if named with --file.
"""

import argparse
import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

SYSCALLS = """open openat openat2 creat write writev pwrite64 pwritev pwritev2 sendfile
copy_file_range splice truncate ftruncate fallocate mkdir mkdirat rmdir unlink unlinkat
rename renameat renameat2 link linkat symlink symlinkat mknod mknodat chmod fchmod fchmodat
chown lchown fchown fchownat utime utimes utimensat setxattr lsetxattr fsetxattr removexattr
lremovexattr fremovexattr fsync fdatasync syncfs sync_file_range ioctl""".split()  # noqa: SIM905
FAULTS = {"kill": "signal=KILL", "ENOSPC": "error=ENOSPC", "EIO": "error=EIO"}
FAILURES = ("torn", "missing", "false_success", "non_convergent")
NOTES = ("mixed", "stray", "stray_after_rerun", "multi_hit")

Aim = tuple[str | None, int]  # the nth call on this path, or on any path
Point = tuple[str, list[Aim]]
Status = int | Literal["timeout"]
Miss = Literal["off_target", "not_fired"]
Snapshot = dict[str, object]  # only ever compared


class Call(NamedTuple):
    thread: str
    name: str
    paths: list[str]
    mutating: bool
    result: str


def die(message: str) -> NoReturn:
    print(f"sweep: {message}", file=sys.stderr)
    sys.exit(2)


def parse_trace(log: Path, home: Path) -> list[Call]:
    """Read an `strace -f -y` log, joining calls that another thread interrupted."""
    entries: list[list[str]] = []
    unfinished: dict[str, list[str]] = {}
    for line in log.read_text(errors="replace").splitlines():
        if m := re.match(r"(\d+) +<\.\.\. \w+ resumed>(.*)", line):
            if m[1] in unfinished:
                unfinished.pop(m[1])[2] += m[2]
        elif m := re.match(r"(\d+) +(\w+)\((.*)", line):
            unfinished[m[1]] = list(m.groups())
            entries.append(unfinished[m[1]])
    calls = []
    for thread, name, text in entries:
        args, result = text.rsplit(" = ", 1) if " = " in text else (text, "?")
        paths = [fd or path for fd, path in re.findall(r'\d<([^>]+)>|"([^"]*)"', args)]
        if name in ("copy_file_range", "splice"):
            paths = paths[1:]  # keep only the descriptor that is written
        elif name == "sendfile" or "write" in name or "xattr" in name:
            paths = paths[:1]
        # Descriptors such as "pipe:[7]" are not files; other relative names are under HOME.
        paths = [p for p in paths if p and not re.match(r"\w+:\[|anon_inode:", p)]
        mutating = any(Path(home, p).is_relative_to(home) for p in paths)
        if name.startswith("open"):
            mutating &= bool(re.search("O_CREAT|O_TRUNC|O_TMPFILE", args))
        elif name == "ioctl":
            mutating &= "FICLONE" in args
        calls.append(Call(thread, name, paths, mutating, result))
    return calls


def find_points(calls: list[Call], earlier_calls: list[Call]) -> list[Point]:
    """Return (syscall, aims) for every successful mutation of a clean run.

    strace counts `when=` per syscall and per thread, and a thread pool deals its
    work out differently each run. So aim by path (-P) if the path was the same
    in two clean runs, and fall back on the thread's plain count (temporary names).
    """
    stable = {p for call in earlier_calls for p in call.paths}
    count: Counter[tuple[str, str, str | None]] = Counter()
    points: list[Point] = []
    for call in calls:
        count.update((call.thread, call.name, p) for p in {None, *call.paths})
        if call.mutating and not call.result.startswith("-1"):
            aims = [call.paths[0], None] if call.paths[0] in stable else [None]
            points.append((call.name, [(p, count[call.thread, call.name, p]) for p in aims]))
    return points


def sample(points: list[Point], limit: int) -> list[Point]:
    """Share the budget equally between syscalls; spread each share over the run."""
    by_name = defaultdict(list)
    for index, (name, _) in enumerate(points):
        by_name[name].append(index)
    turns = sorted((turn, name) for name in by_name for turn in range(len(by_name[name])))
    shares = Counter(name for _, name in turns[: max(limit, len(by_name))])
    # Each syscall's sample starts at a different offset, so that they do not all hit the same
    # files.
    chosen = [
        by_name[name][int((i + phase / len(shares)) * len(by_name[name]) / share)]
        for phase, (name, share) in enumerate(shares.items())
        for i in range(share)
    ]
    return [points[index] for index in sorted(chosen)]


class Sandbox:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.home, self.log, self.output = (scratch / n for n in ("home", "trace", "output"))
        self.roots = [self.home / root for root in options.root]
        self.command = [word.replace("{home}", str(self.home)) for word in options.command]
        (scratch / "tmp").mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TMPDIR": str(scratch / "tmp"),
            **dict(e.split("=", 1) for e in options.env),
        }

    def run(self, argv: Sequence[str | Path]) -> Status:
        with self.output.open("w") as output:
            child = subprocess.Popen(
                argv,
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            return child.wait(self.options.timeout)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            return "timeout"

    def tail(self) -> str:
        return self.output.read_text(errors="replace")[-1000:]

    def build_old(self) -> None:
        if self.home.exists():
            shutil.rmtree(self.home)
        self.home.mkdir()
        if self.run(["sh", "-ec", self.options.setup]) != 0:
            die(f"the setup command failed:\n{self.tail()}")

    def trace(self, names: Sequence[str], *flags: str) -> tuple[Status, list[Call]]:
        selection = "trace=" + ",".join("?" + name for name in names)
        status = self.run(
            ["strace", "-fqy", "-s0", "-o", self.log, "-e", selection, *flags, "--", *self.command]
        )
        return status, parse_trace(self.log, self.home) if self.log.exists() else []

    def inject(self, name: str, aims: list[Aim]) -> tuple[Status, list[Call]] | Miss:
        """Return (exit status, calls hit), or why this point does not count."""
        for path, nth in aims:
            self.build_old()
            status, calls = self.trace(
                [name],
                *(["-P", path] if path else []),
                "-e",
                f"inject={name}:{FAULTS[self.options.fault]}:when={nth}",
            )
            killed = self.options.fault == "kill" and b"killed by SIGKILL" in self.log.read_bytes()
            hits = [c for c in calls if "(INJECTED)" in c.result or (killed and c.result == "?")]
            if hits and all(hit.mutating for hit in hits):
                return status, hits
        return "off_target" if hits else "not_fired"

    def describe(self, path: Path) -> object:
        if path.is_symlink():
            return "link", os.readlink(path)
        if path.is_file():
            return path.stat().st_mode & 0o100, hashlib.sha256(path.read_bytes()).digest()
        return "directory"

    def skills(self) -> Snapshot:
        """Map each visible folder and --file to its content, execute bits and link targets."""
        folders: Snapshot = {
            str(folder.relative_to(self.home)): {
                p.relative_to(folder): self.describe(p)
                for p in folder.rglob("*")
                if not any(fnmatch(p.name, g) for g in self.options.ignore)
            }
            for root in self.roots
            for folder in root.glob("[!.]*")
            if folder.is_dir()
        }
        return folders | {
            name: self.describe(self.home / name)
            for name in self.options.file
            if (self.home / name).exists()
        }

    def skill_files(self) -> set[Path]:
        """Every SKILL.md that a recursive scan finds, dot folders included."""
        return {
            p for root in self.roots for folder in root.glob("*") for p in folder.rglob("SKILL.md")
        }


def classify(now: Snapshot, old: Snapshot, new: Snapshot) -> dict[str, list[str]]:
    """Map old/new/same/missing/torn to folder names. Absent can be a valid state."""
    states = defaultdict(list)
    for name in sorted({*old, *new}):
        tree = now.get(name)
        if tree == new.get(name):
            state = "same" if tree == old.get(name) else "new"
        else:
            state = "old" if tree == old.get(name) else "missing" if tree is None else "torn"
        states[state].append(name)
    return dict(states)


def sweep(box: Sandbox) -> int:
    box.build_old()
    old, expected_files, runs = box.skills(), box.skill_files(), []
    for _ in range(3):  # the first run only warms caches, which shift syscall counts
        box.build_old()
        rebuilt = box.skills()
        status, calls = box.trace(SYSCALLS)
        if status != 0:
            die(f"the clean run exited with {status}:\n{box.tail()}")
        runs.append((rebuilt, box.skills(), calls))
    new = runs[0][1]
    if any(run[:2] != (old, new) for run in runs):
        die("clean runs give different trees; --ignore files that hold timestamps")
    if old == new:
        die("the command changes no skill folder; check --root and --setup")
    expected_files |= box.skill_files()
    points = find_points(runs[2][2], runs[1][2])
    print("mutating syscalls:", dict(Counter(name for name, _ in points)))

    chosen = sample(points, box.options.max_points)
    total: Counter[str] = Counter()
    fired: Counter[str] = Counter()
    for name, aims in chosen:
        outcome = box.inject(name, aims)
        if isinstance(outcome, str):
            total[outcome] += 1
            print(f"{name} {aims[0]}: {outcome}, not counted", flush=True)
            continue
        status, hits = outcome
        now, stray = box.skills(), box.skill_files() - expected_files
        states = classify(now, old, new)
        rerun = box.run(box.command)
        found = {
            "torn": "torn" in states,
            "missing": "missing" in states,
            "false_success": status == 0 and now != new,
            "non_convergent": rerun != 0 or box.skills() != new,
            "mixed": "old" in states and "new" in states,
            "stray": stray,
            "stray_after_rerun": box.skill_files() - expected_files,
            "multi_hit": len(hits) > 1,
        }
        flags = [flag for flag, value in found.items() if value]
        total.update(flags)
        not_undone = found["mixed"] and box.options.fault != "kill"
        total["bad"] += not_undone or any(flag in FAILURES for flag in flags)
        fired[name] += 1
        summary = " ".join(
            f"{s}={','.join(v) if s in FAILURES else len(v)}" for s, v in states.items()
        )
        where = " + ".join(" ".join(hit.paths) for hit in hits).replace(str(box.home), "~")
        print(
            f"{name} {where}: exit={status} rerun={rerun} {summary}",
            f"[{' '.join(flags)}]",
            flush=True,
        )

    print("fired:", dict(fired), "never fired:", sorted({n for n, _ in points} - set(fired)))
    figures = " ".join(
        f"{k}={total[k]}" for k in ("not_fired", "off_target", "bad", *FAILURES, *NOTES)
    )
    print(
        f"fault={box.options.fault} mutations={len(points)} tried={len(chosen)}",
        f"fired={fired.total()} {figures}",
    )
    return 0 if fired and not total["bad"] else 1


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the command-line options that a Sandbox reads."""
    parser.add_argument("--setup", required=True, help="shell command that builds the OLD state")
    parser.add_argument(
        "--root", required=True, action="append", help="skills root, relative to HOME; repeatable"
    )
    parser.add_argument(
        "--file", action="append", default=[], help="ledger or lock file to judge too; repeatable"
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="GLOB", help="file names not compared"
    )
    parser.add_argument(
        "--env", action="append", default=[], metavar="NAME=VALUE", help="extra environment"
    )
    parser.add_argument("--timeout", type=float, default=120, help="seconds allowed for each run")
    parser.add_argument("command", nargs="+")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add_options(parser)
    parser.add_argument("--fault", required=True, choices=FAULTS)
    parser.add_argument(
        "--max-points", type=int, default=40, help="at least one per syscall is tried"
    )
    options = parser.parse_args()
    if not shutil.which("strace"):
        die("strace is not installed")
    with tempfile.TemporaryDirectory(prefix="sweep-") as scratch:
        return sweep(Sandbox(options, Path(scratch).resolve()))


if __name__ == "__main__":
    sys.exit(main())
