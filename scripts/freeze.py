#!/usr/bin/env python3
"""Print copies of one home as a JSON image, for freeze-release.sh.

    freeze.py HOME COPY...

The image is a list of states, each named after its COPY, with the `changes` since the state before
it. A path maps to "folder", {"link": TARGET}, {"file": PARTS}, {"program": PARTS}, or null where it
is gone. A part is text, or a count of NUL bytes. HOME becomes "{home}", and the id of a shared
journal the SHA-256 of its text with that placeholder.
"""

import hashlib
import json
import os
import re
import sys
from pathlib import Path


def read(copy: Path, home: str) -> dict[str, object]:
    swaps = {home: "{home}"}
    for journal in copy.glob(".local/share/loopx-rs/transactions/*.json"):
        text = journal.read_bytes().replace(home.encode(), b"{home}")
        swaps[journal.name.split(".")[0]] = hashlib.sha256(text).hexdigest()

    def portable(text: str) -> str:
        for local, placeholder in swaps.items():
            text = text.replace(local, placeholder)
        return text

    def describe(path: Path) -> object:
        if path.is_symlink():
            return {"link": portable(os.readlink(path))}
        if path.is_dir():
            return "folder"
        runs = re.findall(r"\0+|[^\0]+", portable(path.read_bytes().decode()))
        kind = "program" if path.stat().st_mode & 0o100 else "file"
        return {kind: [len(run) if run[0] == "\0" else run for run in runs]}

    return {portable(str(path.relative_to(copy))): describe(path) for path in copy.rglob("*")}


def main() -> None:
    home, *copies = sys.argv[1:]
    states = []
    before: dict[str, object] = {}
    for copy in map(Path, copies):
        now = read(copy, home)
        changes = ",\n".join(
            f"  {json.dumps(path)}: {json.dumps(now.get(path), separators=(',', ':'))}"
            for path in sorted({*before, *now})
            if now.get(path) != before.get(path)
        )
        states.append(f'{{"state": {json.dumps(copy.name)}, "changes": {{\n{changes}\n}}}}')
        before = now
    print("[" + ", ".join(states) + "]")


if __name__ == "__main__":
    main()
