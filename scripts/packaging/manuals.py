"""Man pages and shell completions, from what the binary itself prints."""

from __future__ import annotations

import gzip
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

COMPLETIONS = {
    "bash": "bash-completion/completions/loopx",
    "zsh": "zsh/vendor-completions/_loopx",
    "fish": "fish/vendor_completions.d/loopx.fish",
}
# A list of values in a flag's text gets a line for each.
BULLET, BREAK = r" \- ", "\n.br\n"


def manuals(binary: bytes, scratch_parent: Path) -> dict[str, bytes]:
    """The files for `/usr/share`, by their paths in it."""
    with tempfile.TemporaryDirectory(dir=scratch_parent) as scratch:
        program = Path(scratch, "loopx").resolve()
        program.write_bytes(binary)
        program.chmod(0o755)
        files = {path: ask(program, "completions", shell) for shell, path in COMPLETIONS.items()}
        for name, page in pages(program, [], ask(program, "--version").decode().strip()):
            files[f"man/man1/{name}.1.gz"] = gzip.compress(page.encode(), mtime=0)
        return files


def ask(program: Path, *words: str) -> bytes:
    # An empty environment keeps the packager's own settings out of the help.
    return subprocess.run([program, *words], env={}, check=True, capture_output=True).stdout


def escaped(text: str) -> str:
    for plain, roff in [("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga")]:
        text = text.replace(plain, roff)
    return re.sub(
        r"(?m)^\.", r"\\&.", re.sub(r"[^\0-~]", lambda it: rf"\[u{ord(it[0]):04X}]", text)
    )


def pages(program: Path, words: list[str], version: str) -> Iterator[tuple[str, str]]:
    """The page of one command, and those of the commands under it."""
    text, name = ask(program, *words, "--help").decode(), "-".join(["loopx", *words])
    summary, _, rest = text.partition("\n\nUsage: ")
    usage, *sections = re.split(r"(?m)^([A-Z][\w ]*):\n", rest)
    page = f'.TH {name.upper()} 1 "" "{version}"\n'
    page += f".SH NAME\n{escaped(name)} \\- {escaped(' '.join(summary.split()))}\n"
    page += f".SH SYNOPSIS\n{escaped(usage.strip())}\n"
    inner: list[str] = []
    for index in range(0, len(sections), 2):
        heading, body = sections[index : index + 2]
        page += f".SH {heading.upper()}\n"
        if heading == "Examples":
            page += f".nf\n{escaped(body.rstrip())}\n.fi\n"
            continue
        # An entry starts near the margin, or with a long flag; its text may go on below.
        for entry in re.split(r"\n(?=  \S| {6}--)", body.strip("\n")):
            term, *meaning = re.split(r"\s{2,}", entry.strip())
            explained = escaped(" ".join(meaning)).replace(BULLET, BREAK)
            page += f".TP\n\\fB{escaped(term)}\\fR\n{explained}\n"
            inner += [term] if re.fullmatch(r"[a-z][a-z-]*", term) and term != "help" else []
    others = ["-".join(["loopx", *words, it]) for it in inner] + ["loopx"] * bool(words)
    yield name, page + ".SH SEE ALSO\n" + ", ".join(f"{escaped(it)}(1)" for it in others) + "\n"
    for command in inner:
        yield from pages(program, [*words, command], version)
