"""Seeded skill packs: the same bytes on every machine."""

import hashlib
import os
import random
from dataclasses import dataclass
from pathlib import Path

WORDS = """the a agent skill file run check before after each change test build review report
when then read write folder command output error result step must never always project""".split()  # noqa: SIM905

# Per skill, beside SKILL.md: (path pattern, count, least bytes, most bytes). With 20 skills
# that makes 400 files and 10 MB: as in real packs, most files are small, most bytes in a few.
TEXTS = (
    ("references/topic-{}.md", 8, 500, 14_000),
    ("references/api/schema-{}.txt", 2, 20_000, 60_000),
    ("scripts/tool-{}.sh", 4, 300, 8_000),
    ("templates/form-{}.md", 3, 100, 2_000),
)
ASSETS = ("assets/image-{}.png", 2, 50_000, 280_000)


@dataclass(frozen=True)
class Shape:
    texts: tuple[tuple[str, int, int, int], ...]
    assets: tuple[tuple[str, int, int, int], ...] = ()


RICH = Shape(TEXTS, (ASSETS,))
# Instructions, a few references and a script.
PROSE = Shape((("references/topic-{}.md", 3, 500, 14_000), ("scripts/tool-{}.sh", 1, 300, 8_000)))

Tree = dict[Path, tuple[str, bool]]


@dataclass(frozen=True)
class Pack:
    folder: Path
    tree: Tree

    @property
    def size(self) -> str:
        total = sum((self.folder / path).stat().st_size for path in self.tree)
        return f"{len(self.tree):,} files, {total / 1e6:,.0f} MB"


def read_tree(root: Path) -> Tree:
    """Map each file in a root's visible folders to its digest and execute bit."""
    tree = {}
    for path in sorted(root.glob("[!.]*/**/*")):
        if path.is_file():
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            tree[path.relative_to(root)] = digest, os.access(path, os.X_OK)
    return tree


def generate(folder: Path, skills: int, large_file_mib: int = 0, shape: Shape = RICH) -> Pack:
    rng = random.Random(1)
    for number in range(skills):
        write_skill(folder / f"skill-{number:03}", rng, shape)
    if large_file_mib:
        block = rng.randbytes(1 << 20)
        with (folder / "skill-000/assets/large.bin").open("wb") as file:
            for _ in range(large_file_mib):
                file.write(block)
    return Pack(folder, read_tree(folder))


def write_skill(folder: Path, rng: random.Random, shape: Shape) -> None:
    header = f"---\nname: {folder.name}\ndescription: A generated skill for benchmarks.\n---\n"
    files = {"SKILL.md": header.encode() + prose(rng.randint(2_000, 12_000), rng)}
    for pattern, count, least, most in shape.texts:
        files |= {pattern.format(n): prose(rng.randint(least, most), rng) for n in range(count)}
    for pattern, count, least, most in shape.assets:
        files |= {pattern.format(n): rng.randbytes(rng.randint(least, most)) for n in range(count)}
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755 if path.suffix == ".sh" else 0o644)


def prose(size: int, rng: random.Random) -> bytes:
    text = bytearray()
    while len(text) < size:
        text += " ".join(rng.choices(WORDS, k=12)).encode() + b"\n"
    return bytes(text)
