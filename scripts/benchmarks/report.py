"""Judges figures against their targets, and renders them with the conditions of the run."""

import os
import platform
import re
from dataclasses import dataclass, replace
from pathlib import Path

from .rig import LONG_RUNS, LONG_SECONDS, Rig

MIB = 1 << 20


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    ratio: str
    target: str
    met: bool


def faster(work: str, ours: float, peer_name: str, peer: float, *, at_least: float) -> Row:
    ratio = peer / ours
    return Row(
        work,
        duration(ours),
        f"{peer_name}: {duration(peer)}",
        f"{ratio:.1f}x faster",
        f"at least {at_least:g}x faster",
        ratio >= at_least,
    )


def within(work: str, ours: float, peer_name: str, peer: float, *, at_most: float) -> Row:
    ratio = ours / peer
    return Row(
        work,
        duration(ours),
        f"{peer_name}: {duration(peer)}",
        f"{ratio:.2f}x the time",
        f"at most {at_most:g}x the time",
        ratio <= at_most,
    )


def memory(work: str, ours: int, peer_name: str, peer: int, *, at_most_mib: float) -> Row:
    return Row(
        work,
        f"{ours / MIB:.1f} MiB",
        f"{peer_name}: {peer / MIB:.1f} MiB",
        f"{ours / peer:.2f}x the memory",
        f"at most {at_most_mib} MiB",
        ours <= at_most_mib * MIB,
    )


def lighter(work: str, ours: int, peer_name: str, peer: int, *, at_most: float) -> Row:
    row = memory(work, ours, peer_name, peer, at_most_mib=at_most * peer / MIB)
    return replace(row, target=f"at most {at_most:g}x the memory")


def duration(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def table(rows: list[Row]) -> str:
    lines = ["| Work | Ours | Peer | Ratio | Target | Met? |", "|---|---|---|---|---|---|"]
    for row in rows:
        cells = row.work, row.ours, row.peer, row.ratio, row.target, "yes" if row.met else "**no**"
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def conditions(rig: Rig, offline: bool) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    ram = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    _, mounts = rig.run(rig.scratch, ["findmnt", "--noheadings", "--output=FSTYPE", "--target=."])
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{ram / (1 << 30):.0f} GiB; Linux {platform.release()}; {mounts.split()[-1]}. "
        f"Times are medians of {rig.runs} interleaved runs with a warm page cache, "
        f"{'without' if offline else 'with'} a network; of at most {LONG_RUNS} for what takes over "
        f"{LONG_SECONDS} s, and for 10,000 skills. Memory is the peak RSS of one run."
    )
