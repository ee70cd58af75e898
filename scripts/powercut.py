#!/usr/bin/env python3
"""Cut the power under a skill installer, on a real filesystem, and judge what reached the disk.

    powercut.py --fs ext4 --setup 'SHELL' --root .agents/skills --recover 'SHELL' -- COMMAND...

HOME lies on a loop-mounted image of this tool's own. The command is killed at one mutating
syscall, or left to exit. The image is then copied as it is, without the page cache above it, and
the copy is mounted and judged. Every point is cut twice: at once, and after an unrelated fsync
has committed the filesystem's journal, which makes renames durable ahead of unflushed data.

A cut is bad where:
  torn, missing   a skill, link or --file is neither old nor new
  not_recovered   --recover fails, or leaves them part old and part new
  not_durable     a run that exited 0 is not wholly new
  not_undone      --undo does not lead from the new state to the old one
  non_convergent  running again does not do what it does without a cut: lead from old to new,
                  or from new to wherever a second run leads, as a second rollback goes further

Exit 0: no cut was bad. Exit 1: some were. Exit 2: the test could not be set up.

--drop-flushes turns the command's flushes into no-ops. That control must find bad cuts.
Needs root, loop devices, strace and the filesystem's mkfs. The disk keeps every write that it was
handed, in order: a drive's own cache is not modelled. The other options are those of sweep.py.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweep import SYSCALLS, Call, Point, Sandbox, Snapshot, add_options, classify, die, find_points

# The image's size in MiB, mkfs flags, and mount options that keep background writes out of a run.
FILESYSTEMS = {
    "ext4": (32, ["-qF", "-b4096"], "commit=600,noinit_itable"),
    "xfs": (300, ["-qf"], "defaults"),
    "btrfs": (256, ["-qf"], "commit=300"),
}
FLUSHES = ["fsync", "fdatasync", "syncfs"]


def call(*argv: str | Path) -> str:
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        die(f"{argv[0]}: {done.stderr.strip()}")
    return done.stdout.strip()


def spread(points: list[Point], count: int) -> list[Point]:
    count = min(count, len(points))
    return [points[(2 * i + 1) * len(points) // (2 * count)] for i in range(count)]


def choose(points: list[Point], limit: int) -> list[Point]:
    """Give two thirds of the budget to the renames, since they publish and commit."""
    renames = [point for point in points if point[0].startswith("rename")]
    others = [point for point in points if not point[0].startswith("rename")]
    chosen = spread(renames, limit - limit // 3)
    return chosen + spread(others, limit - len(chosen))


class Machine(Sandbox):
    """A sandbox whose home is the top of a disk image."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        super().__init__(options, scratch)
        self.start, self.live = scratch / "start.img", scratch / "live.img"
        self.cuts = {"at once": scratch / "cut.img", "after a commit": scratch / "later.img"}
        mebibytes, flags, self.mount_options = FILESYSTEMS[options.fs]
        self.home.mkdir()
        self.start.touch()
        os.truncate(self.start, mebibytes << 20)
        call(f"mkfs.{options.fs}", *flags, self.start)
        with self.mounted(self.start):
            if not self.shell(options.setup):
                die(f"the setup command failed:\n{self.tail()}")
            self.old = self.skills()
        with self.fresh():
            earlier, self.new = self.clean_run(), self.skills()
            self.clean_run()
            self.twice = self.skills()
        with self.fresh():
            self.points = find_points(self.clean_run(), earlier)
            if self.skills() != self.new:
                die("clean runs give different trees; --ignore files that hold timestamps")
            if options.undo and not self.undoes():
                die(f"--undo does not give the old state even without a cut:\n{self.tail()}")
        if self.new == self.old:
            die("the command changes nothing that is judged; check --root, --file and --setup")
        for name in [*options.root, *options.file]:
            if not any(Path(known).is_relative_to(name) for known in [*self.old, *self.new]):
                die(f"there is nothing to judge at {name}")

    def skills(self) -> Snapshot:
        """List the skills, and also each link itself, so that one that dangles counts."""
        links = (p for root in self.roots for p in root.glob("*") if p.is_symlink())
        return super().skills() | {f"{p.relative_to(self.home)}@": os.readlink(p) for p in links}

    def shell(self, script: str) -> bool:
        return self.run(["sh", "-ec", script]) == 0

    def undoes(self) -> bool:
        return self.shell(self.options.undo) and self.skills() == self.old

    def reaches(self, state: Snapshot) -> bool:
        return self.run(self.command) == 0 and self.skills() == state

    @contextmanager
    def mounted(self, image: Path) -> Iterator[None]:
        call("mount", "-t", self.options.fs, "-o", f"loop,{self.mount_options}", image, self.home)
        try:
            yield
        finally:
            call("umount", self.home)

    @contextmanager
    def fresh(self) -> Iterator[None]:
        call("cp", "--sparse=always", self.start, self.live)
        with self.mounted(self.live):
            yield

    def clean_run(self) -> list[Call]:
        status, calls = self.trace(SYSCALLS)
        if status != 0:
            die(f"the clean run exited with {status}:\n{self.tail()}")
        return calls

    def copy_disk(self, to: Path) -> None:
        """Copy the image, and again if a write overlapped: the disk was never in that state."""
        device = Path(call("findmnt", "-no", "SOURCE", self.home)).name
        counters = Path("/sys/block", device, "stat")
        for _ in range(20):
            before = counters.read_text()
            call("cp", "--sparse=always", self.live, to)
            in_flight = before.split()[8]
            if in_flight == "0" and counters.read_text() == before:
                return
        die("the disk does not come to rest")

    def cut_power(self) -> None:
        at_once, later = self.cuts.values()
        self.copy_disk(at_once)
        with (self.home / ".unrelated").open("w") as other:
            os.fsync(other.fileno())
        self.copy_disk(later)

    def cut_at(self, point: Point) -> bool:
        """Cut the power at one point, and return whether the command reached it."""
        name, aims = point
        for path, nth in aims:
            with self.fresh():
                inject = f"inject={name}:signal=KILL:when={nth}"
                self.trace([name], *(["-P", path] if path else []), "-e", inject)
                if b"killed by SIGKILL" in self.log.read_bytes():
                    self.cut_power()
                    return True
        return False

    def cut_after_exit(self) -> None:
        drop = ["-e", f"inject={','.join(FLUSHES)}:retval=0"] if self.options.drop_flushes else []
        with self.fresh():
            status, _ = self.trace(FLUSHES, *drop)
            if status != 0:
                die(f"the last run exited with {status}:\n{self.tail()}")
            self.cut_power()

    def judge(self, exited: bool) -> tuple[str, list[str]]:
        """Return where recovery led, and what was bad."""
        found = self.skills()
        flags = [s for s in classify(found, self.old, self.new) if s in ("torn", "missing")]
        recovered, now = self.shell(self.options.recover), self.skills()
        if exited and not found == now == self.new:
            flags.append("not_durable")
        if not recovered or now not in (self.old, self.new):
            return "neither", [*flags, "not_recovered"]
        if now == self.old and not self.reaches(self.new):
            flags.append("non_convergent")
        elif self.options.undo and not self.undoes():
            flags.append("not_undone")
        # An undo has led back to the old state, so a run then gives the new one again.
        elif not self.reaches(self.new if self.options.undo else self.twice):
            flags.append("non_convergent")
        return "old" if now == self.old else "new", flags


def sweep(machine: Machine) -> int:
    options = machine.options
    total = Counter(cuts=0, bad=0, old=0, new=0, not_fired=0)

    def judge_cuts(where: str, exited: bool) -> None:
        for when, image in machine.cuts.items():
            with machine.mounted(image):
                state, flags = machine.judge(exited)
            total.update(["cuts", state, *flags, *(["bad"] if flags else [])])
            if flags:
                print(f"{where}, cut {when}: {' '.join(flags)}", flush=True)

    chosen = [] if options.drop_flushes else choose(machine.points, options.max_points)
    for name, aims in chosen:
        if machine.cut_at((name, aims)):
            judge_cuts(f"{name} {aims[0]}".replace(str(machine.home), "~"), exited=False)
        else:
            total["not_fired"] += 1
    if total["not_fired"] * 2 > len(chosen):
        die(f"{total['not_fired']} of {len(chosen)} points were not hit")
    machine.cut_after_exit()
    judge_cuts("after exit 0", exited=True)
    figures = (f"{key}={count}" for key, count in total.items())
    print(f"fs={options.fs} mutations={len(machine.points)}", *figures)
    return 1 if total["bad"] else 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add_options(parser)
    parser.add_argument("--fs", choices=FILESYSTEMS, default="ext4")
    parser.add_argument(
        "--recover", required=True, help="shell command after which all must be old, or all new"
    )
    parser.add_argument("--undo", help="shell command that leads from NEW back to OLD")
    parser.add_argument("--max-points", type=int, default=40, help="each is cut twice")
    parser.add_argument("--drop-flushes", action="store_true", help="the control")
    options = parser.parse_args()
    for tool in ("strace", f"mkfs.{options.fs}"):
        if not shutil.which(tool):
            die(f"{tool} is not installed")
    # In a mount namespace of its own, no mount outlives this process.
    if not os.environ.get("POWERCUT_UNSHARED"):
        call("unshare", "--mount", "true")
        os.environ["POWERCUT_UNSHARED"] = "1"
        os.execvp("unshare", ["unshare", "--mount", sys.executable, *sys.argv])
    with tempfile.TemporaryDirectory(prefix="powercut-") as scratch:
        return sweep(Machine(options, Path(scratch).resolve()))


if __name__ == "__main__":
    sys.exit(main())
