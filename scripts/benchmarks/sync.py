"""Restoring a project's skills from its lock file, for Codex and Claude Code, beside two peers."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from . import packs
from .installer import ROOT, stamps
from .report import Row, faster
from .rig import Command, Contender, Rig, Trial, require

SKILLS = 100
# `apm` takes no `file:` URL, so all three installers get this one, which git maps to the local
# repository.
URL = "https://git.example.invalid/acme/pack"
CLAUDE = ".claude/skills"


@dataclass(frozen=True)
class Installer:
    name: str
    add: Command
    restore: Command
    # What a fresh clone lacks, beside the skills themselves.
    ignored: tuple[str, ...] = ()
    # The restore of `skills` does not make its links again.
    roots: tuple[str, ...] = (ROOT, CLAUDE)


def installers(rig: Rig) -> list[Installer]:
    skills, apm = rig.peers / "npm/node_modules/.bin/skills", rig.peers / "apm/bin/apm"
    url = f"{URL}.git"
    return [
        Installer(
            "ours",
            [rig.binary, "skills", "add", url, "--host", "codex", "--host", "claude-code"],
            [rig.binary, "skills", "sync", "--frozen"],
            ignored=(".loopx-work",),
        ),
        Installer(
            "`skills experimental_install`",
            [skills, "add", url, "--agent", "codex", "claude-code", "--skill", "*", "--yes"],
            [skills, "experimental_install"],
            roots=(ROOT,),
        ),
        Installer(
            "`apm install --frozen`",
            [apm, "install", url, "--target", "codex,claude"],
            [apm, "install", "--frozen"],
            ignored=("apm_modules",),
        ),
    ]


def repository(rig: Rig) -> packs.Pack:
    top = rig.new_home()
    pack = packs.generate(top / "skills", SKILLS, shape=packs.PROSE)
    author = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for words in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "Skills"]):
        rig.run(top, ["git", *words])
    return pack


def contenders(rig: Rig, pack: packs.Pack, installer: Installer) -> tuple[Contender, Contender]:
    """A restore into a fresh clone with a warm cache, and one with nothing to do."""
    home = rig.new_home()
    aliases = f"\tinsteadOf = {URL}.git\n\tinsteadOf = {URL}\n"
    (home / ".gitconfig").write_text(f'[url "{pack.folder.parent.as_uri()}"]\n{aliases}')
    locked = home / "locked"
    rig.run(home, ["git", "init", locked])
    rig.run(home, installer.add, folder=locked)
    digests = {path: digest for path, (digest, _) in pack.tree.items()}

    def restore(project: Path) -> Trial:
        def verify(_: str) -> None:
            for root in installer.roots:
                found = {path: it for path, (it, _) in packs.read_tree(project / root).items()}
                require(found == digests, f"{installer.name} did not restore `{root}`")

        return Trial(home, [installer.restore], verify, folder=project)

    def fresh() -> Trial:
        clone = rig.new_home() / "clone"
        shutil.copytree(
            locked, clone, ignore=shutil.ignore_patterns(".agents", ".claude", *installer.ignored)
        )
        return restore(clone)

    before = stamps(locked / ROOT)

    def again() -> Trial:
        require(
            installer.name != "ours" or stamps(locked / ROOT) == before, "a no-op rewrote a skill"
        )
        return restore(locked)

    return fresh, again


def sync(rig: Rig) -> list[Row]:
    pack, programs, rows = repository(rig), installers(rig), []
    both = [contenders(rig, pack, installer) for installer in programs]
    for index, (work, target) in enumerate((("warm cache", 10), ("nothing to do", 20))):
        ours, *theirs = rig.race(*(pair[index] for pair in both))
        for peer, seconds in zip(programs[1:], theirs, strict=True):
            name = f"`sync`, {SKILLS} skills ({pack.size}): {work}"
            rows.append(faster(name, ours, peer.name, seconds, at_least=target))
    return rows


BENCHMARKS = {"sync": sync}
