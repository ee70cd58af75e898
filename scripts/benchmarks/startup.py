"""Short commands against an earlier build of ours: a new feature must not slow the others."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from . import lifecycle, sync
from .installer import add_with_loopx, generated, revisit_bundled
from .report import Row, within
from .rig import Contender, Rig, Trial, require

NOISE = 1.05
# A few runs of a few milliseconds cannot tell 5% apart.
MORE_RUNS = 10
# `sync` looks for every agent that the build knows.
FOR_MORE_AGENTS = 1.2
# An install reads each new file for findings.
FOR_FINDINGS = 1.1


def version(rig: Rig, program: Path) -> Contender:
    def verify(stdout: str) -> None:
        require(stdout.startswith("loopx "), f"`{program}` is not loopx")

    trial = Trial(rig.new_home(), [[program, "--version"]], verify)
    return lambda: trial


def should_run(rig: Rig, program: Path) -> Contender:
    return lifecycle.start(rig, [program]).should_run


def noop(rig: Rig, program: Path) -> Contender:
    return revisit_bundled(rig, program, "--install")


def idle_sync(rig: Rig, program: Path) -> Contender:
    ours = sync.installers(replace(rig, binary=program))[0]
    return sync.contenders(rig, sync.repository(rig), ours)[1]


WORK: dict[str, Callable[[Rig, Path], Contender]] = {
    "`--version`": version,
    "`quota should-run`": should_run,
    "`workflow-skills`, inspect": revisit_bundled,
    "`workflow-skills --install`, no-op": noop,
}


def against(baseline: Path, rig: Rig) -> list[Row]:
    rig = replace(rig, runs=rig.runs * MORE_RUNS)
    rows = []
    for work, prepare in WORK.items():
        time, earlier = rig.race(prepare(rig, rig.binary), prepare(rig, baseline))
        name = f"Start-up: {work} ({rig.runs} runs)"
        rows.append(within(name, time, "earlier build", earlier, at_most=NOISE))
    time, earlier = rig.race(idle_sync(rig, rig.binary), idle_sync(rig, baseline))
    name = f"`sync`, {sync.SKILLS} skills: nothing to do ({rig.runs} runs)"
    rows.append(within(name, time, "earlier build", earlier, at_most=FOR_MORE_AGENTS))
    pack, old = generated(rig), replace(rig, binary=baseline)
    time, earlier = rig.race(lambda: add_with_loopx(rig, pack), lambda: add_with_loopx(old, pack))
    name = f"Pack ({pack.size}): fresh ({rig.runs} runs)"
    rows.append(within(name, time, "earlier build", earlier, at_most=FOR_FINDINGS))
    return rows
