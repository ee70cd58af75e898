"""How time grows: each `skills` command with the number of skills, a diff with a file's size."""

import json
import shutil
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .installer import ROOT, stamps
from .report import MIB, Row, within
from .rig import LONG_RUNS, Command, Rig, Trial, require
from .sync import CLAUDE

FEW, MANY = 1_000, 10_000
HOSTS = ("--host", "codex", "--host", "claude-code")
LOCK = "loopx-skills.lock"
WORK = ".agents/.loopx-work"
LINE_BYTES = 16

Check = Callable[[str], None]


def skill_text(name: str, version: int, edited: bool = False) -> str:
    """A version and an edit change different lines, so that the two merge."""
    header = f"---\nname: {name}\ndescription: A generated skill for benchmarks.\n---\n"
    return f"{header}Version {version}.\n\n{'Edited' if edited else 'As shipped'}.\n"


def write_skills(root: Path, names: list[str], version: int, edited: bool = False) -> None:
    for name in names:
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name / "SKILL.md").write_text(skill_text(name, version, edited))


def skills(rig: Rig, *words: str | Path) -> Command:
    return [rig.binary, "--format=json", "skills", *words]


@dataclass(frozen=True)
class Project:
    """A project with Claude Code links, which notes the time of each command run in it."""

    rig: Rig
    folder: Path
    names: list[str]
    seconds: dict[str, float] = field(default_factory=dict)

    def run(self, *words: str | Path) -> None:
        self.rig.run(self.folder.parent, skills(self.rig, *words), folder=self.folder)

    def time(self, work: str, words: Command, *checks: Check) -> None:
        def verify(stdout: str) -> None:
            for check in checks:
                check(stdout)

        trial = Trial(self.folder.parent, [skills(self.rig, *words)], verify, folder=self.folder)
        self.seconds[work] = self.rig.time(trial)

    def reports(self, status: str) -> Check:
        def check(stdout: str) -> None:
            found = {skill["name"]: skill["status"] for skill in json.loads(stdout)["skills"]}
            require(found == dict.fromkeys(self.names, status), f"not every skill is `{status}`")

        return check

    def holds(self, version: int, edited: bool = False) -> Check:
        def check(_: str) -> None:
            for name in self.names:
                link = self.folder / CLAUDE / name
                require(link.is_symlink(), f"`{name}` has no link")
                wanted = skill_text(name, version, edited)
                require((link / "SKILL.md").read_text() == wanted, f"`{name}` has the wrong text")

        return check

    def stays(self) -> Check:
        before = stamps(self.folder / ROOT)
        return lambda _: require(stamps(self.folder / ROOT) == before, "a no-op rewrote a skill")

    def shows_edits(self, stdout: str) -> None:
        diffs = {skill["name"]: skill["diff"] for skill in json.loads(stdout)["skills"]}
        for name in self.names:
            shown = diffs.get(name, "").endswith("-As shipped.\n+Edited.\n")
            require(shown, f"`diff` does not show the edit to `{name}`")

    def is_empty(self, _: str) -> None:
        for root in (ROOT, CLAUDE):
            require(not any((self.folder / root).glob("[!.]*")), f"`remove` left skills in {root}")


def install(project: Project, source: Path) -> None:
    """Leaves version 1 installed."""
    write_skills(source, project.names, 1)
    add: Command = ["add", source, *HOSTS]
    project.time("`add`", add, project.reports("created"), project.holds(1))
    unchanged = project.reports("unchanged"), project.stays()
    project.time("`add`: nothing to do", add, *unchanged)
    project.time("`sync`: nothing to do", ["sync"], *unchanged)
    project.time("`list`", ["list"], *unchanged)
    project.time("`verify`", ["verify"], *unchanged)


def restore_and_remove(project: Project) -> None:
    """Works in a clone, which has only the lock file."""
    clone = Project(project.rig, project.folder.with_name("clone"), project.names, project.seconds)
    project.rig.run(clone.folder.parent, ["git", "init", clone.folder])
    shutil.copy(project.folder / LOCK, clone.folder)
    clone.time("`sync`: fresh", ["sync"], clone.reports("created"), clone.holds(1))
    clone.time("`remove --all`", ["remove", "--all"], clone.reports("removed"), clone.is_empty)


def update_and_undo(project: Project, source: Path) -> None:
    """Leaves version 1 installed, and version 2 in the source."""
    write_skills(source, project.names, 2)
    project.time("`outdated`", ["outdated"], project.reports("outdated"))
    project.time("`update`", ["update"], project.reports("updated"), project.holds(2))
    project.time("`rollback`", ["rollback"], project.holds(1))
    project.run("update")

    def lists_the_add(stdout: str) -> None:
        ids = [operation["id"] for operation in json.loads(stdout)["operations"]]
        require(len(ids) > 1 and ids[-1] == 1, "`log` does not go back to the first operation")

    project.time("`log`", ["log"], lists_the_add)
    project.time("`rollback --to 1`", ["rollback", "--to", "1"], project.holds(1))


def edit_and_merge(project: Project) -> None:
    """Leaves version 2 installed, with one accepted edit."""
    root, work = project.folder / ROOT, "every skill edited"
    write_skills(root, project.names, 1, edited=True)
    project.time(f"`diff`: {work}", ["diff"], project.shows_edits)
    merged = project.reports("merged"), project.holds(2, edited=True)
    project.time(f"`update --merge`: {work}", ["update", "--merge"], *merged)
    shelves = list((project.folder / WORK).glob("*/bases-*"))
    require(shelves, "the work folder has no bases to delete")
    for shelf in shelves:
        shutil.rmtree(shelf)
    project.time(f"`diff`: {work}, no bases", ["diff"], project.shows_edits)
    project.time(f"`sync --force`: {work}", ["sync", "--force"], project.holds(2))

    def wrote_the_patch(stdout: str) -> None:
        patch = Path(json.loads(stdout)["patch_file"]).read_text()
        require("\n+Edited.\n" in patch, "`accept` did not save the edit")

    write_skills(root, project.names[:1], 2, edited=True)
    project.time("`accept`: one skill", ["accept", project.names[0]], wrote_the_patch)


def prune_and_remove(project: Project) -> None:
    def backups() -> int:
        return sum(1 for _ in (project.folder / WORK).rglob("SKILL.md"))

    # These backups hold no edits, so a plain `prune` has one of each skill to delete.
    others = project.names[1:]
    project.run("remove", *others)
    project.run("add", project.folder.with_name("source"), *HOSTS)
    most = backups() - len(others)
    project.time(
        "`prune`", ["prune"], lambda _: require(backups() <= most, "`prune` kept too much")
    )
    removed = project.reports("removed"), project.is_empty
    project.time("`remove`: every name given", ["remove", *project.names], *removed)


def one_pass(rig: Rig, home: Path, count: int) -> dict[str, float]:
    """Return the seconds of each command, in one project's life with `count` skills."""
    project = Project(rig, home / "project", [f"skill-{number:05}" for number in range(count)])
    rig.run(home, ["git", "init", project.folder])
    (home / ".claude").mkdir()
    install(project, home / "source")
    restore_and_remove(project)
    update_and_undo(project, home / "source")
    edit_and_merge(project)
    prune_and_remove(project)
    return project.seconds


def many_skills(rig: Rig) -> list[Row]:
    passes: dict[int, list[dict[str, float]]] = {FEW: [], MANY: []}
    for round_number in range(rig.runs):
        homes = {
            count: rig.new_home() for count in passes if count == FEW or round_number < LONG_RUNS
        }
        for count in sorted(homes, reverse=round_number % 2 == 1):
            passes[count].append(one_pass(rig, homes[count], count))
        # Unlike other homes these cannot stay: a round fills most of a gigabyte.
        for home in homes.values():
            shutil.rmtree(home)
    rows = []
    for work in passes[FEW][0]:
        few, many = (statistics.median(it[work] for it in passes[count]) for count in (FEW, MANY))
        rows.append(within(f"{MANY:,} skills, {work}", many, f"ours, {FEW:,}", few, at_most=12))
    return rows


def long_text(side: str) -> str:
    """Exactly 1 MiB, the most that counts as text. No two sides share a line."""
    digits = LINE_BYTES - len(side) - 1
    return "".join(f"{side}{number:0{digits}}\n" for number in range(MIB // LINE_BYTES))


def rewritten_file(rig: Rig) -> list[Row]:
    texts = {side: long_text(side) for side in ("ours", "original", "theirs")}
    ours, original, theirs = texts.values()
    hunk = [f"-{line}" for line in original.splitlines()] + [f"+{it}" for it in ours.splitlines()]
    marked = f"<<<<<<< ours\n{ours}||||||| original\n{original}=======\n{theirs}>>>>>>> theirs\n"
    plain = rig.new_home()
    for side, text in texts.items():
        (plain / side).write_text(text)

    def edited(words: Command, verify: Check, status: int = 0) -> Trial:
        home = rig.new_home()
        project = Project(rig, home / "project", ["tea"])
        rig.run(home, ["git", "init", project.folder])
        write_skills(home / "source", project.names, 1)
        shipped = home / "source/tea/data.txt"
        shipped.write_text(original)
        project.run("add", home / "source", *HOSTS)
        (project.folder / ROOT / "tea/data.txt").write_text(ours)
        shipped.write_text(theirs)
        return Trial(home, [words], verify, folder=project.folder, status=status)

    def is_the_diff(stdout: str) -> None:
        require(stdout.splitlines()[-len(hunk) :] == hunk, "a diff is wrong")

    def is_marked(text: str) -> None:
        require(text == marked, "a merge is wrong")

    def wrote_the_marked_file(stdout: str) -> None:
        (conflict,) = json.loads(stdout)["skills"][0]["conflicts"]
        is_marked(Path(conflict["marked_file"]).read_text())

    diff = edited([rig.binary, "skills", "diff"], is_the_diff)
    git_diff: Command = ["git", "diff", "--no-index", "original", "ours"]
    diffs = rig.race(lambda: diff, lambda: Trial(plain, [git_diff], is_the_diff, status=1))
    git_merge: Command = ["git", "merge-file", "--stdout", "--diff3", *texts]
    merges = rig.race(
        lambda: edited(skills(rig, "update", "--merge"), wrote_the_marked_file, status=1),
        lambda: Trial(plain, [git_merge], is_marked, status=1),
    )
    work = "Rewritten 1 MiB file"
    return [
        within(f"{work}: `diff`", diffs[0], "`git diff`", diffs[1], at_most=5),
        within(f"{work}: `update --merge`", merges[0], "`git merge-file`", merges[1], at_most=5),
    ]


BENCHMARKS: dict[str, Callable[[Rig], list[Row]]] = {
    "growth-skills": many_skills,
    "growth-file": rewritten_file,
}
