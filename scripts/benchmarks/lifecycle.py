"""The questions that an agent asks each turn: against the reference, and with a long history."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import sqlite3
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from .installer import reference
from .report import Row, faster, memory, within
from .rig import Command, Rig, Trial, require

GOAL = ("--goal-id", "bench")
AGENT = ("--agent-id", "ann")
OPEN_TODOS = 5
FINISHED_TODOS = 10_000
RUNS = 100_000


@dataclass(frozen=True)
class Goal:
    """A goal in a home of its own, and the program that keeps it."""

    rig: Rig
    home: Path
    program: Command

    def command(self, *words: str) -> Command:
        return [*self.program, "--format", "json", *words]

    def ask(self, *words: str) -> Any:
        return json.loads(self.rig.run(self.home, self.command(*words))[1])

    def should_run(self) -> Trial:
        def verify(stdout: str) -> None:
            result = json.loads(stdout)
            require(result["should_run"], "`quota should-run` found nothing to do")
            require("Task" in result["agent_lane_next_action"]["text"], "it chose no todo")

        profile = "--runtime-profile=ark_managed_agent_goal"
        return Trial(
            self.home, [self.command("quota", "should-run", *GOAL, *AGENT, profile)], verify
        )

    def hook(self) -> Trial:
        def verify(stdout: str) -> None:
            context = json.loads(stdout)["hookSpecificOutput"]["additionalContext"]
            packet = json.loads(context.splitlines()[-1])
            require(packet["should_run"], "the hook found nothing to do")
            require("Task" in packet["agent_lane_next_action"]["text"], "it chose no todo")

        event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(self.home)}
        command = [*self.program, "hook", "session-start"]
        return Trial(self.home, [command], verify, stdin=json.dumps(event) + "\n")

    def status(self) -> Trial:
        def verify(stdout: str) -> None:
            todos = json.loads(stdout)["attention_queue"]["items"][0]["agent_todos"]
            require(todos["open_count"] == OPEN_TODOS, "`status` miscounts the todos")

        return Trial(self.home, [self.command("status", *AGENT)], verify)


QUESTIONS = {"`quota should-run`": Goal.should_run, "`status`": Goal.status}


def start(rig: Rig, program: Command) -> Goal:
    goal = Goal(rig, rig.new_home(), program)
    goal.ask("bootstrap", "--project", ".", *GOAL, "--objective", "Ship the parser")
    goal.ask("register-agent", *GOAL, *AGENT, "--execute")
    for number in range(OPEN_TODOS):
        goal.ask("todo", "add", *GOAL, "--role", "agent", "--text", f"Task {number}")
    return goal


def raise_loopback() -> None:
    """The reference reaches its daemon over loopback, which is down in a new network namespace."""
    get_flags, set_flags, up, layout = 0x8913, 0x8914, 1, "16sH22x"
    with socket.socket() as handle:
        answer = fcntl.ioctl(handle, get_flags, struct.pack(layout, b"lo", 0))
        _, flags = struct.unpack(layout, answer)
        if not flags & up:
            fcntl.ioctl(handle, set_flags, struct.pack(layout, b"lo", flags | up))


@contextlib.contextmanager
def reference_goal(rig: Rig) -> Iterator[Goal]:
    """A goal kept by the reference, whose daemon stays warm and has a TMPDIR of its own."""
    raise_loopback()
    folder = rig.new_home()
    try:
        yield start(rig, ["env", f"TMPDIR={folder}", reference(rig)])
    finally:
        for locator in folder.glob("loopx-effect-runtime-*/runtime-*.json"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(json.loads(locator.read_text())["pid"], signal.SIGKILL)


def take_a_turn(goal: Goal) -> None:
    todo = goal.ask("todo", "add", *GOAL, "--role", "agent", "--text", "Finish")["todo_id"]
    evidence = ("--evidence", "The tests pass", "--no-follow-up")
    goal.ask("todo", "complete", *GOAL, *AGENT, "--todo-id", todo, *evidence)
    goal.ask("refresh-state", *GOAL, *AGENT)
    goal.ask("quota", "spend-slot", *GOAL, *AGENT, "--slots=1", "--source=heartbeat", "--execute")


def repeat_the_turn(goal: Goal) -> None:
    """Copy the turn's records into the past, one a minute, to spend half of the quota."""
    (database,) = goal.home.rglob("loopx-state.sqlite3")
    with contextlib.closing(sqlite3.connect(database)) as sql, sql:
        ((todo,),) = sql.execute("SELECT record FROM todos WHERE done")
        for number in range(1, FINISHED_TODOS):
            record = json.loads(todo) | {"todo_id": f"todo_{number:012x}"}
            row = -number, GOAL[1], record["todo_id"], json.dumps(record)
            sql.execute("INSERT INTO todos VALUES (?, ?, ?, 1, ?)", row)
        count = "UPDATE goals SET record = json_set(record, '$.agent_todos_done', ?)"
        sql.execute(count, [FINISHED_TODOS])

        runs = sql.execute("SELECT at, record FROM runs ORDER BY at").fetchall()
        events = sql.execute("SELECT kind, changes FROM events ORDER BY seq").fetchall()[-2:]
        for age in range(RUNS - len(runs), 0, -1):
            at = runs[0][0] - age * 60_000_000
            time = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=at)
            record = json.loads(runs[age % 2][1]) | {"generated_at": time.isoformat()}
            sql.execute("INSERT INTO runs VALUES (?, ?, ?)", (GOAL[1], at, json.dumps(record)))
            event = -age, at, GOAL[1], *events[age % 2]
            sql.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", event)
            if "slots" in record:
                spend = GOAL[1], at, record["slots"], record["agent_id"]
                sql.execute("INSERT INTO spends VALUES (?, ?, ?, ?, NULL)", spend)
        require(sql.execute("SELECT count(*) FROM runs").fetchone() == (RUNS,), "runs are missing")

    (item,) = goal.ask("status")["attention_queue"]["items"]
    require(item["agent_todos"]["done_count"] == FINISHED_TODOS, "the finished todos do not show")
    require(item["quota"]["spent_slots"] > 700, "the spends do not show")


def against_the_reference(rig: Rig) -> list[Row]:
    rows = []
    ours = start(rig, [rig.binary])
    with reference_goal(rig) as theirs:
        for work, question in QUESTIONS.items():
            trials = question(ours), question(theirs)
            time, peer_time = race(rig, *trials)
            peak, peer_peak = map(rig.peak_bytes, trials)
            rows += [
                faster(work, time, "reference", peer_time, at_least=100),
                memory(
                    f"{work}: memory", peak, "reference, less its daemon", peer_peak, at_most_mib=15
                ),
            ]
    return rows


def with_a_long_history(rig: Rig) -> list[Row]:
    rows = []
    long, short = start(rig, [rig.binary]), start(rig, [rig.binary])
    take_a_turn(long)
    take_a_turn(short)
    repeat_the_turn(long)
    for name, question in QUESTIONS.items():
        work = f"{name}, {FINISHED_TODOS:,} finished todos and {RUNS:,} runs"
        trials = question(long), question(short)
        time, short_time = race(rig, *trials)
        peak, short_peak = map(rig.peak_bytes, trials)
        rows += [
            within(work, time, "ours, one turn", short_time, at_most=2),
            memory(f"{work}: memory", peak, "ours, one turn", short_peak, at_most_mib=15),
        ]
    return rows


def hook_against_the_guard(rig: Rig) -> list[Row]:
    """The hook is given no ids, so it also pays for finding the goal and the agent."""
    goal = start(rig, [rig.binary])
    time, guard = race(rig, goal.hook(), goal.should_run())
    return [within("`hook session-start`", time, "our `quota should-run`", guard, at_most=1.5)]


def race(rig: Rig, first: Trial, second: Trial) -> list[float]:
    """A read changes nothing, so one trial serves every round."""
    return rig.race(lambda: first, lambda: second)


BENCHMARKS: dict[str, Callable[[Rig], list[Row]]] = {
    "lifecycle-reads": against_the_reference,
    "lifecycle-scale": with_a_long_history,
    "lifecycle-hook": hook_against_the_guard,
}
