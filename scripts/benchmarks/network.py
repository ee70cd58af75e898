"""Fetching skills from a git host that takes 100 ms to answer, beside git and three installers."""

import json
import random
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import packs
from .forge import Forge, Traffic, serving
from .installer import ROOT
from .packs import Tree
from .report import Row, faster, within
from .rig import BenchError, Command, Contender, Rig, Trial, require

SOURCES, SKILLS_PER_SOURCE = 20, 3
SYNC = f"`sync`, {SOURCES} sources: cold cache"
IN_PARALLEL = ("xargs", "-P8", "-n1")
MB = 1_000_000
# What a large repository holds beside the skill that is wanted.
OTHER_SKILLS, SMALL_FILES, LARGE_FILES = 20, 1_900, 100
# Long ago, because `skillcask` holds back a recent commit.
COMMITTER = "bench <bench@example.invalid> 1700000000 +0000"


@dataclass(frozen=True)
class Source:
    url: str
    commit: str
    # The files under `skills/`.
    tree: Tree


@dataclass(frozen=True)
class Installer:
    name: str
    add: Sequence[Command]
    restore: Command
    # The files that a project commits.
    committed: tuple[str, ...]


def data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def fast_import(rig: Rig, repository: Path, stream: Iterable[bytes], compression: int) -> None:
    """Write one pack, as a host would keep it. Marks carry over from one call to the next."""
    settings = ["-c", f"pack.compression={compression}", "-c", "fastimport.unpackLimit=0"]
    flags = ["--quiet", "--depth=0", "--import-marks-if-exists=marks", "--export-marks=marks"]
    command = ["git", *settings, "fast-import", *flags]
    env = rig.env(repository)
    with subprocess.Popen(command, cwd=repository, env=env, stdin=subprocess.PIPE) as git:
        assert git.stdin
        git.stdin.writelines(stream)
    require(git.returncode == 0, f"`{repository.name}` could not be generated")


def filler(total: int, rng: random.Random) -> dict[str, int]:
    """Paths and sizes that add up to `total`: most files are small, most bytes in a few."""
    sizes = {f"src/part-{n % 50}/file-{n}.bin": rng.randint(200, 8_000) for n in range(SMALL_FILES)}
    large = (total - sum(sizes.values())) // LARGE_FILES
    return sizes | {f"assets/asset-{n}.bin": large for n in range(LARGE_FILES)}


def publish(forge: Forge, name: str, skills: Iterable[str], filler_bytes: int = 0) -> Source:
    """Put a repository of one commit on the forge: a README, skills, and incompressible filler."""
    rig, rng = forge.rig, random.Random(name)
    top, repository = rig.new_home(), forge.folder / f"acme/{name}.git"
    for skill in skills:
        packs.write_skill(top / "skills" / skill, rng, packs.PROSE)
    tree = packs.read_tree(top / "skills")
    sizes = filler(filler_bytes, rng) if filler_bytes else {}

    def blobs() -> Iterator[bytes]:
        for mark, size in enumerate(sizes.values(), 1):
            yield b"blob\nmark :%d\n" % mark + data(rng.randbytes(size))

    def commit() -> Iterator[bytes]:
        yield f"commit refs/heads/main\ncommitter {COMMITTER}\n".encode() + data(b"Skills")
        yield b"M 644 inline README.md\n" + data(packs.prose(2_000, rng))
        for path, (_, executable) in tree.items():
            yield f"M {755 if executable else 644} inline skills/{path}\n".encode()
            yield data((top / "skills" / path).read_bytes())
        for mark, filler_path in enumerate(sizes, 1):
            yield f"M 644 :{mark} {filler_path}\n".encode()

    rig.run(top, ["git", "init", "--bare", "-b", "main", repository])
    # Only the filler goes uncompressed, so that skills and trees cost what they would on a host.
    fast_import(rig, repository, blobs(), compression=0)
    fast_import(rig, repository, commit(), compression=6)
    _, head = rig.run(repository, ["git", "rev-parse", "HEAD"])
    return Source(f"{forge.url}/acme/{name}.git", head.strip(), tree)


def small_sources(forge: Forge) -> list[Source]:
    return [
        publish(forge, f"pack-{n:02}", [f"skill-{n:02}-{k}" for k in range(SKILLS_PER_SOURCE)])
        for n in range(SOURCES)
    ]


def loopx(rig: Rig, sources: list[Source]) -> Installer:
    return Installer(
        "ours",
        [[rig.binary, "skills", "add", source.url, "--host", "codex"] for source in sources],
        [rig.binary, "skills", "sync", "--frozen"],
        ("loopx-skills.lock",),
    )


def peers(rig: Rig, sources: list[Source]) -> list[Installer]:
    skills, apm = rig.peers / "npm/node_modules/.bin/skills", rig.peers / "apm/bin/apm"
    skillcask, urls = rig.peers / "skillcask/bin/skillcask", [source.url for source in sources]
    return [
        Installer(
            "`skills experimental_install`",
            [[skills, "add", url, "--agent", "codex", "--skill", "*", "--yes"] for url in urls],
            [skills, "experimental_install"],
            ("skills-lock.json",),
        ),
        Installer(
            "`apm install --frozen`",
            [[apm, "install", *urls, "--target", "codex"]],
            [apm, "install", "--frozen"],
            ("apm.yml", "apm.lock.yaml"),
        ),
        Installer(
            "`skillcask install --frozen`",
            [[skillcask, "add", f"git:{url}"] for url in urls],
            [skillcask, "install", "--frozen"],
            ("skills.toml", "skills.lock", ".gitignore"),
        ),
    ]


def new_project(rig: Rig, *commands: Command) -> tuple[Path, Path]:
    """Return a new home, and a git repository in it where the commands have run."""
    home = rig.new_home()
    project = home / "project"
    rig.run(home, ["git", "init", project])
    for command in commands:
        rig.run(home, command, folder=project)
    return home, project


def digests(*trees: Tree) -> dict[Path, str]:
    return {path: digest for tree in trees for path, (digest, _) in tree.items()}


def cold_restore(rig: Rig, sources: list[Source], installer: Installer) -> Contender:
    """A restore into a fresh clone, in a home that has no cache."""
    _, locked = new_project(rig, *installer.add)
    expected = digests(*(source.tree for source in sources))

    def fresh() -> Trial:
        home, clone = new_project(rig)
        for name in installer.committed:
            require((locked / name).is_file(), f"{installer.name} wrote no `{name}`")
            shutil.copy(locked / name, clone / name)

        def verify(_: str) -> None:
            found = digests(packs.read_tree(clone / ROOT))
            require(found == expected, f"{installer.name} did not restore `{ROOT}`")

        return Trial(home, [installer.restore], verify, folder=clone)

    return fresh


def git_on_each(
    home: Path, sources: list[Source], words: list[str], verify: Callable[[str], None]
) -> Trial:
    urls = "".join(f"{source.url}\n" for source in sources)
    return Trial(home, [[*IN_PARALLEL, "git", *words]], verify, stdin=urls)


def shallow_clones(rig: Rig, sources: list[Source]) -> Trial:
    home = rig.new_home()

    def verify(_: str) -> None:
        for source in sources:
            found = packs.read_tree(home / Path(source.url).stem / "skills")
            require(found == source.tree, f"`git` made a bad clone of {source.url}")

    return git_on_each(home, sources, ["clone", "--depth", "1"], verify)


def remote_listings(rig: Rig, sources: list[Source]) -> Trial:
    def verify(stdout: str) -> None:
        require(all(source.commit in stdout for source in sources), "`git` skipped a source")

    return git_on_each(rig.new_home(), sources, ["ls-remote"], verify)


def outdated(forge: Forge, sources: list[Source]) -> Contender:
    rig = forge.rig
    home, project = new_project(rig, *loopx(rig, sources).add)
    command: Command = [rig.binary, "--format=json", "skills", "outdated"]
    current = {path.parts[0]: "current" for source in sources for path in source.tree}

    def again() -> Trial:
        before = forge.meter.read()

        def verify(stdout: str) -> None:
            found = {skill["name"]: skill["status"] for skill in json.loads(stdout)["skills"]}
            require(found == current, "`outdated` does not find every skill current")
            requests = forge.meter.read().since(before).requests
            require(requests >= len(sources), "`outdated` did not ask every source")

        return Trial(home, [command], verify, folder=project)

    return again


def only_tea(source: Source, root: Path) -> Callable[[str], None]:
    tea = {path: entry for path, entry in source.tree.items() if path.parts[0] == "tea"}
    return lambda _: require(packs.read_tree(root) == tea, f"`{root}` does not hold just `tea`")


def add_tea(rig: Rig, source: Source) -> Trial:
    home, project = new_project(rig)
    add: Command = [rig.binary, "skills", "add", source.url, "--skill", "tea"]
    return Trial(home, [add], only_tea(source, project / ROOT), folder=project)


def sparse_clone(rig: Rig, source: Source) -> Trial:
    home = rig.new_home()
    commands = [
        ["git", "clone", "--depth", "1", "--filter=blob:none", "--sparse", source.url, "clone"],
        ["git", "-C", "clone", "sparse-checkout", "set", "skills/tea"],
    ]
    return Trial(home, commands, only_tea(source, home / "clone/skills"))


def metered(forge: Forge, trial: Trial, log: list[Traffic]) -> Trial:
    """The same trial, which also adds its traffic to `log`."""
    before = forge.meter.read()

    def verify(stdout: str) -> None:
        log.append(forge.meter.read().since(before))
        trial.verify(stdout)

    return replace(trial, verify=verify)


def leaner(work: str, ours: list[Traffic], peer_name: str, peer: list[Traffic]) -> Row:
    mine, theirs = (
        Traffic(
            statistics.median_low(traffic.requests for traffic in log),
            statistics.median_low(traffic.sent for traffic in log),
        )
        for log in (ours, peer)
    )
    ratio = mine.sent / theirs.sent
    return Row(
        work,
        volume(mine),
        f"{peer_name}: {volume(theirs)}",
        f"{ratio:.2f}x the bytes",
        "under 1 MB, and at most 1.5x the bytes",
        mine.sent < MB and ratio <= 1.5,
    )


def volume(traffic: Traffic) -> str:
    return f"{traffic.sent / 1000:,.1f} kB in {traffic.requests} requests"


def network_sync(rig: Rig) -> list[Row]:
    with serving(rig) as forge:
        rig, sources = forge.rig, small_sources(forge)
        ours, git = rig.race(
            cold_restore(rig, sources, loopx(rig, sources)), lambda: shallow_clones(rig, sources)
        )
    return [within(SYNC, ours, "`git clone --depth 1`, 8 at a time", git, at_most=1.2)]


def network_peers(rig: Rig) -> list[Row]:
    """A peer that cannot add the sources gets a row with the reason, which counts as a miss."""
    rows, ready = [], {}
    with serving(rig) as forge:
        rig, sources = forge.rig, small_sources(forge)
        for peer in peers(rig, sources):
            try:
                ready[peer.name] = cold_restore(rig, sources, peer)
            except BenchError as error:
                reason = " ".join(str(error).replace("|", " ").split())
                cell = f"{peer.name} could not run: {reason}"
                rows.append(Row(SYNC, "", cell, "", "at least 1x faster", met=False))
        ours, *theirs = rig.race(cold_restore(rig, sources, loopx(rig, sources)), *ready.values())
    for name, seconds in zip(ready, theirs, strict=True):
        rows.append(faster(SYNC, ours, name, seconds, at_least=1))
    return rows


def network_outdated(rig: Rig) -> list[Row]:
    with serving(rig) as forge:
        rig, sources = forge.rig, small_sources(forge)
        ours, git = rig.race(outdated(forge, sources), lambda: remote_listings(rig, sources))
    work = f"`outdated`, {SOURCES} sources: nothing new"
    return [within(work, ours, "`git ls-remote`, 8 at a time", git, at_most=1.2)]


def sparse(rig: Rig, size: str, filler_bytes: int) -> list[Row]:
    our_log: list[Traffic] = []
    git_log: list[Traffic] = []
    with serving(rig) as forge:
        skills = ["tea", *(f"skill-{n:02}" for n in range(OTHER_SKILLS))]
        rig, source = forge.rig, publish(forge, "large", skills, filler_bytes)
        ours, git = rig.race(
            lambda: metered(forge, add_tea(rig, source), our_log),
            lambda: metered(forge, sparse_clone(rig, source), git_log),
        )
    work, peer = f"`add`, one skill of a {size} repository", "sparse `git clone`"
    return [
        within(work, ours, peer, git, at_most=1.5),
        leaner(f"{work}: bytes", our_log, peer, git_log),
    ]


BENCHMARKS: dict[str, Callable[[Rig], list[Row]]] = {
    "network-sync": network_sync,
    "network-peers": network_peers,
    "network-outdated": network_outdated,
    "network-sparse": lambda rig: sparse(rig, "30 MB", 30 * MB),
    "network-sparse-huge": lambda rig: sparse(rig, "1 GB", 1_000 * MB),
}
