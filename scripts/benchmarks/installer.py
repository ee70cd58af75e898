"""Installing skills: the bundled ones against the reference, packs against plain tools."""

import functools
import json
from collections.abc import Callable
from pathlib import Path

from . import packs
from .packs import Pack
from .report import Row, faster, memory, within
from .rig import Command, Contender, Rig, Trial, require

ROOT = ".agents/skills"
PACK_SKILLS = 20


@functools.cache
def generated(rig: Rig, scale: int = 1, large_file_mib: int = 0) -> Pack:
    folder = rig.scratch / f"pack-{scale}-{large_file_mib}"
    return packs.generate(folder, PACK_SKILLS * scale, large_file_mib)


def reference(rig: Rig) -> Path:
    return rig.peers / "reference/bin/loopx"


def workflow_skills(program: Path, home: Path, *flags: str) -> Command:
    return [program, "--format", "json", "workflow-skills", *flags, "--skills-dir", home / ROOT]


def skills_add(rig: Rig, pack: Pack, home: Path) -> Command:
    return [rig.binary, "--format=json", "skills", "add", pack.folder, "--skills-dir", home / ROOT]


def stamps(root: Path) -> dict[Path, tuple[int, int]]:
    """Identity and mtime of the visible files in a root's skills: a rewrite changes them."""
    # The reference rewrites its version markers even when it has nothing to do.
    stats = {path: path.lstat() for path in root.glob("[!.]*/**/[!.]*")}
    return {path: (stat.st_ino, stat.st_mtime_ns) for path, stat in stats.items()}


def install_bundled(rig: Rig, program: Path) -> Trial:
    home = rig.new_home()

    def verify(stdout: str) -> None:
        result = json.loads(stdout)
        require(set(result["installed"].values()) == {"created"}, f"`{program}` skipped a skill")
        require(result["after"]["ready"], f"the install of `{program}` is not ready")
        for name in result["installed"]:
            require((home / ROOT / name / "SKILL.md").is_file(), f"`{name}` is missing")

    return Trial(home, [workflow_skills(program, home, "--install")], verify)


def revisit_bundled(rig: Rig, program: Path, *flags: str) -> Contender:
    """Run `workflow-skills` on a root that is already up to date."""
    first = install_bundled(rig, program)
    rig.time(first)
    before = stamps(first.home / ROOT)

    def verify(stdout: str) -> None:
        result = json.loads(stdout)
        readback = result["after" if "--install" in flags else "before"]
        require(readback["ready"], f"`{program}` does not find its install ready")
        require(stamps(first.home / ROOT) == before, f"`{program}` rewrote a skill")

    return lambda: Trial(first.home, [workflow_skills(program, first.home, *flags)], verify)


def copy_trial(pack: Pack, home: Path, *commands: Command) -> Trial:
    def verify(_: str) -> None:
        require(packs.read_tree(home / ROOT) == pack.tree, f"`{commands[0][0]}` made a bad copy")

    return Trial(home, commands, verify)


def add_with_loopx(rig: Rig, pack: Pack) -> Trial:
    home = rig.new_home()
    return copy_trial(pack, home, skills_add(rig, pack, home))


def add_with_cp(rig: Rig, pack: Pack) -> Trial:
    home = rig.new_home()
    root = home / ROOT
    root.parent.mkdir()
    return copy_trial(pack, home, ["cp", "-a", pack.folder, root], ["sync", "-f", root])


def add_with_skills(rig: Rig, pack: Pack) -> Trial:
    # For this agent, `skills` makes a single copy, in the folder that the other installers use.
    program = rig.peers / "npm/node_modules/.bin/skills"
    flags = ["--global", "--agent", "codex", "--skill", "*", "--yes"]
    return copy_trial(pack, rig.new_home(), [program, "add", pack.folder, *flags])


def add_again(rig: Rig, pack: Pack) -> Contender:
    first = add_with_loopx(rig, pack)
    rig.time(first)
    before = stamps(first.home / ROOT)
    unchanged = {path.parts[0]: "unchanged" for path in pack.tree}

    def verify(stdout: str) -> None:
        statuses = {skill["name"]: skill["status"] for skill in json.loads(stdout)["skills"]}
        require(statuses == unchanged, "adding a pack again did not find it unchanged")
        require(stamps(first.home / ROOT) == before, "adding a pack again rewrote a skill")

    return lambda: Trial(first.home, first.commands, verify)


def sha256sum(rig: Rig, pack: Pack) -> Trial:
    def verify(stdout: str) -> None:
        digests = [line.split()[0] for line in stdout.splitlines()]
        require(digests == [digest for digest, _ in pack.tree.values()], "`sha256sum` disagrees")

    return Trial(rig.new_home(), [["sha256sum", *(pack.folder / p for p in pack.tree)]], verify)


def bundled_inspect(rig: Rig) -> list[Row]:
    ours, peer = rig.race(revisit_bundled(rig, rig.binary), revisit_bundled(rig, reference(rig)))
    return [faster("Bundled skills: inspect", ours, "reference", peer, at_least=50)]


def bundled_noop(rig: Rig) -> list[Row]:
    ours, peer = rig.race(
        revisit_bundled(rig, rig.binary, "--install"),
        revisit_bundled(rig, reference(rig), "--install"),
    )
    return [faster("Bundled skills: nothing to do", ours, "reference", peer, at_least=50)]


def bundled_fresh(rig: Rig) -> list[Row]:
    ours, peer = rig.race(
        lambda: install_bundled(rig, rig.binary), lambda: install_bundled(rig, reference(rig))
    )
    return [faster("Bundled skills: fresh", ours, "reference", peer, at_least=10)]


def pack_fresh(rig: Rig) -> list[Row]:
    pack = generated(rig)
    ours, cp, skills = rig.race(
        lambda: add_with_loopx(rig, pack),
        lambda: add_with_cp(rig, pack),
        lambda: add_with_skills(rig, pack),
    )
    work = f"Pack ({pack.size}): fresh"
    return [
        within(work, ours, "`cp -a`, `sync -f`", cp, at_most=1),
        faster(work, ours, "`skills add`", skills, at_least=5),
    ]


def pack_noop(rig: Rig) -> list[Row]:
    pack = generated(rig)
    ours, peer = rig.race(add_again(rig, pack), lambda: sha256sum(rig, pack))
    return [within(f"Pack ({pack.size}): nothing to do", ours, "`sha256sum`", peer, at_most=1.5)]


def pack_scale(rig: Rig) -> list[Row]:
    large, small = generated(rig, scale=10), generated(rig)
    fresh = rig.race(lambda: add_with_loopx(rig, large), lambda: add_with_loopx(rig, small))
    again = rig.race(add_again(rig, large), add_again(rig, small))
    return [
        within(f"Ten packs ({large.size}): {work}", ten, "ours, one pack", one, at_most=11)
        for work, (ten, one) in (("fresh", fresh), ("nothing to do", again))
    ]


def pack_memory(rig: Rig) -> list[Row]:
    rows = []
    for work, pack in (
        ("Ten packs", generated(rig, scale=10)),
        ("Pack with a 1 GiB file", generated(rig, large_file_mib=1024)),
    ):
        ours = rig.peak_bytes(add_with_loopx(rig, pack))
        peer = rig.peak_bytes(add_with_skills(rig, pack))
        rows.append(memory(f"{work}: memory", ours, "`skills add`", peer, at_most_mib=64))
    return rows


BENCHMARKS: dict[str, Callable[[Rig], list[Row]]] = {
    "bundled-inspect": bundled_inspect,
    "bundled-noop": bundled_noop,
    "bundled-fresh": bundled_fresh,
    "pack-fresh": pack_fresh,
    "pack-noop": pack_noop,
    "pack-scale": pack_scale,
    "pack-memory": pack_memory,
}
