#!/usr/bin/env python3
"""Measure loopx side by side with its peers, and print a Markdown table.

    cargo build --release && scripts/bench.py

Installs the peers with peers.sh, then works offline in scratch homes under TMPDIR,
which chooses the filesystem and needs about 7 GB. Needs Linux, GNU time and openssl.

Exit 0: every target is met. Exit 1: one is missed. Exit 2: something could not be measured.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    bootstrap,
    growth,
    installer,
    lifecycle,
    network,
    reader,
    report,
    startup,
    sync,
)
from benchmarks.rig import BenchError, Rig

SCRIPTS = Path(__file__).resolve().parent
BENCHMARKS = {
    **installer.BENCHMARKS,
    **bootstrap.BENCHMARKS,
    **lifecycle.BENCHMARKS,
    **reader.BENCHMARKS,
    **sync.BENCHMARKS,
    **network.BENCHMARKS,
    **growth.BENCHMARKS,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--only",
        action="append",
        choices=BENCHMARKS,
        metavar="NAME",
        help=f"repeatable; one of {', '.join(BENCHMARKS)}",
    )
    parser.add_argument("--runs", type=int, default=11, metavar="N", help="default: 11")
    parser.add_argument(
        "--binary",
        type=Path,
        default=SCRIPTS.parent / "target/release/loopx",
        metavar="PATH",
        help="default: target/release/loopx",
    )
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="BINARY",
        help="also compare start-up with this earlier build of loopx",
    )
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not options.binary.is_file():
        parser.error(f"`{options.binary}` is missing; run `cargo build --release`")
    if options.baseline and not options.baseline.is_file():
        parser.error(f"`{options.baseline}` is missing; --baseline takes an earlier loopx binary")
    return options


def install_peers() -> Path:
    result = subprocess.run([SCRIPTS / "peers.sh", "bench"], stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        raise BenchError("the peers could not be installed")
    return Path(result.stdout.strip())


def restart_offline() -> None:
    """Restart without a network, so that no peer waits for one. Returns if that is not allowed.

    The whole run is wrapped because making a namespace costs as much as our fastest commands.
    """
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if shutil.which("unshare") and not subprocess.run([*unshare, "true"]).returncode:
        os.execvp("unshare", [*unshare, sys.executable, *sys.argv, "--offline"])


def main() -> int:
    options = parse_options()
    peers = install_peers()
    if not options.offline:
        restart_offline()
    rows: list[report.Row] = []
    with tempfile.TemporaryDirectory(prefix="loopx-bench-") as scratch:
        rig = Rig(options.binary.resolve(), peers, Path(scratch), options.runs)
        for name, benchmark in BENCHMARKS.items():
            if not options.only or name in options.only:
                print(f"measuring {name}", file=sys.stderr)
                rows += benchmark(rig)
        if options.baseline:
            print("measuring start-up", file=sys.stderr)
            rows += startup.against(options.baseline.resolve(), rig)
        print(report.table(rows), report.conditions(rig, options.offline), sep="\n\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
