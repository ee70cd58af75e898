//! Todos, through the CLI.

use serde_json::{Value, json};

use crate::fixtures::board::{Board, pick};

const GATE: &str = "--role user --task-class user_gate";
const MONITOR: &str = "--role agent --task-class continuous_monitor";

/// What alice is told to do, and on which todo.
fn next(board: &Board) -> Value {
    let decision = board.ok("quota should-run --agent-id alice");
    pick(&decision, "effective_action agent_lane_next_action/todo_id")
}

fn complete(todo: &str, rest: &str) -> String {
    format!("todo complete --todo-id {todo} --claimed-by alice {rest}")
}

#[test]
fn each_write_has_a_preview_and_a_harmless_repeat() {
    let board = Board::new();
    let (added, repeat) = board.write_twice("todo add --role agent --text 'Write the lexer'");
    let id = added["todo_id"].as_str().unwrap();
    let shown = pick(&added, "added todo/text todo/status todo/task_class");
    assert_eq!(shown, json!([true, "[P1] Write the lexer", "open", "advancement_task"]));
    assert_eq!(pick(&repeat, "added already_exists todo_id"), json!([false, true, id]));

    let (claimed, _) = board.write_twice(&format!("todo claim --todo-id {id} --claimed-by alice"));
    assert_eq!(claimed["claimed_by"], "alice");
    board.write_twice(&format!(
        "todo update --todo-id {id} --agent-id alice --note Half --priority P0"
    ));

    let (done, repeat) = board.write_twice(&complete(
        id,
        "--evidence Passes --next-agent-todo AST --next-claimed-by bob",
    ));
    let shown = pick(&done, "completed status idempotent_replay next_todos/0/claimed_by");
    assert_eq!(shown, json!([true, "done", false, "bob"]));
    assert_eq!(pick(&repeat, "idempotent_replay next_todos"), json!([true, done["next_todos"]]));
    let stored = pick(&board.todo(id), "text note evidence successor_todo_ids/0");
    let successor = &done["next_todos"][0]["todo_id"];
    assert_eq!(stored, json!(["[P0] Write the lexer", "Half", "Passes", successor]));
    assert_eq!(pick(&board.ok("todo list"), "open_count done_count"), json!([1, 1]));
}

#[test]
fn only_an_unfinished_todo_about_the_same_thing_is_a_duplicate() {
    let board = Board::new();
    let first = board.add("--role agent --text 'Mend CI' --target-key linux");
    for flags in ["--text '[P0] Mend   CI'", "--text 'Mend CI' --priority P3 --target-key linux"] {
        assert_eq!(
            board.unchanged_by(&format!("todo add --role agent {flags}"), 0)["todo_id"],
            first
        );
    }
    board.add("--role agent --text 'Mend CI' --target-key macos");
    board.add(&format!("{GATE} --text Go? --blocks-agent alice"));
    board.add(&format!("{GATE} --text Go? --blocks-agent bob"));
    board.ok(&complete(&first, ""));
    assert_ne!(board.add("--role agent --text 'Mend CI' --target-key linux"), first);

    let again = board.add("--role agent --text Again");
    let successor = board.ok(&complete(&again, "--next-agent-todo Again"))["next_todos"][0].take();
    assert_ne!(successor["todo_id"], again);
    let other = board.add("--role agent --text Other");
    assert_eq!(board.ok(&complete(&other, "--next-agent-todo Again"))["next_todos"][0], successor);
}

#[test]
fn a_todo_that_does_not_fit_its_class_is_refused() {
    let board = Board::new();
    for flags in [
        "--role user",
        "--role user --task-class blocker",
        "--role agent --task-class user_gate --global-gate",
        "--role agent --global-gate",
        "--role agent --cadence 30m",
        "--role agent --bound-agent bob",
        "--role agent --next-due-at tomorrow",
        GATE,
        &format!("{GATE} --global-gate --blocks-agent bob"),
        &format!("{GATE} --global-gate --claimed-by bob"),
        &format!("{MONITOR} --cadence 30m"),
        &format!("{MONITOR} --cadence 0s --watch-only"),
        &format!("{MONITOR} --expires-at 2001-01-01T00:00:00Z"),
    ] {
        board.refuses(&format!("todo add --text Work {flags}"), "invalid_request");
    }
    board.refuses("todo add --role agent --text '[P0] Work' --priority P2", "invalid_request");
    board.refuses("todo add --role agent --text Work --claimed-by eve", "actor_not_registered");
    board.refuses("todo add --role agent --text Work --unblocks-todo-id todo_0", "todo_not_found");
}

#[test]
fn a_claim_keeps_others_out_until_it_is_cleared() {
    let board = Board::new();
    let id = board.add("--role agent --text Lex --claimed-by alice");
    for (write, code) in [
        ("claim --claimed-by bob", "claim_owner_mismatch"),
        ("claim --claimed-by alice --agent-id bob", "claim_owner_mismatch"),
        ("claim --claimed-by eve", "actor_not_registered"),
        ("claim", "actor_required"),
        ("update --agent-id bob --clear-claim", "update_owner_mismatch"),
        ("update --note Anonymous", "actor_required"),
        ("complete --claimed-by bob", "claim_owner_mismatch"),
        ("complete", "actor_required"),
        (
            "complete --agent-id alice --next-agent-todo A --next-claimed-by eve",
            "actor_not_registered",
        ),
        ("complete --agent-id alice --next-agent-todo A --no-follow-up", "invalid_request"),
        ("complete --agent-id alice --next-claimed-by bob", "invalid_request"),
        ("complete --agent-id alice --decision-outcome approve", "invalid_request"),
    ] {
        board.refuses(&format!("todo {write} --todo-id {id}"), code);
    }
    board.ok(&format!("todo update --todo-id {id} --claimed-by alice --clear-claim"));
    board.ok(&format!("todo claim --todo-id {id} --claimed-by bob"));
    board.ok(&format!("todo update --todo-id {id} --agent-id bob --status done"));
    for write in ["claim", "update --status open"] {
        board.refuses(&format!("todo {write} --todo-id {id} --agent-id bob"), "todo_closed");
    }
    assert_eq!(board.ok("todo list")["done_count"], 1);
}

#[test]
fn how_the_last_todo_ended_decides_what_comes_next() {
    let board = Board::new();
    let first = board.add("--role agent --text Lex");
    board.ok(&complete(&first, ""));
    assert_eq!(next(&board)[0], "autonomous_replan_required");
    board.write_twice(&complete(&first, "--no-follow-up"));
    assert_eq!(next(&board)[0], "terminal_no_followup");
    board.refuses(&complete(&first, "--next-agent-todo More"), "todo_closed");

    let second = board.add("--role agent --text Parse");
    assert_eq!(next(&board), json!(["normal_run", second]));
    board.ok(&complete(&second, ""));
    board.unchanged_by(&complete(&first, "--no-follow-up"), 0);
    assert_eq!(next(&board)[0], "autonomous_replan_required");
    let (late, _) = board.write_twice(&complete(&second, "--next-agent-todo Emit"));
    assert_eq!(next(&board), json!(["normal_run", late["next_todos"][0]["todo_id"]]));
    assert_eq!(board.ok("todo list")["done_count"], 2);
}

#[test]
fn a_gate_closes_only_with_a_decision_which_then_stands() {
    let board = Board::new();
    let gate = board.add(&format!("{GATE} --global-gate --text Ship?"));
    for write in ["complete", "update --status done", "update --status deferred"] {
        board.refuses(&format!("todo {write} --todo-id {gate}"), "decision_required");
    }
    board.refuses(&format!("todo claim --todo-id {gate} --claimed-by alice"), "invalid_request");
    let decide = |outcome| format!("todo complete --todo-id {gate} --decision-outcome {outcome}");
    board.write_twice(&decide("reject"));
    board.refuses(&decide("approve"), "todo_closed");
    assert_eq!(pick(&board.todo(&gate), "priority decision_outcome"), json!(["P0", "reject"]));
}

#[test]
fn a_gate_that_is_not_approved_blocks_its_work_until_it_is_asked_again() {
    for outcome in ["reject", "cancel"] {
        let board = Board::new();
        let work = board.add("--role agent --text Publish");
        let ask = |text| {
            board.add(&format!("{GATE} --global-gate --text {text} --unblocks-todo-id {work}"))
        };
        let (legal, timing) = (ask("Legal?"), ask("Now?"));
        board.ok(&complete(&legal, &format!("--decision-outcome {outcome}")));
        board.ok(&complete(&timing, "--decision-outcome approve"));
        assert_eq!(pick(&board.todo(&work), "status refused_by"), json!(["blocked", legal]));
        assert_eq!(next(&board)[1], Value::Null);
        board.ok(&complete(&ask("Legal?"), "--decision-outcome approve"));
        assert_eq!(next(&board), json!(["normal_run", work]));
    }
}

#[test]
fn the_last_blocker_to_close_reopens_the_work() {
    let board = Board::new();
    let work = board.add("--role agent --text Publish");
    board.ok(&format!("todo update --todo-id {work} --agent-id alice --status blocked"));
    let blockers = ["Keys", "Disk"].map(|text| {
        board.add(&format!(
            "--role agent --task-class blocker --text {text} --unblocks-todo-id {work}"
        ))
    });
    for (blocker, status) in blockers.iter().zip(["blocked", "open"]) {
        board.ok(&complete(blocker, ""));
        assert_eq!(board.todo(&work)["status"], status);
    }
    assert_eq!(next(&board), json!(["normal_run", work]));
}

#[test]
fn an_observation_reschedules_a_monitor_unless_nothing_follows() {
    let board = Board::new();
    let monitor = board.add(&format!("{MONITOR} --text 'Watch CI' --cadence 1d --watch-only"));
    assert_eq!(next(&board), json!(["normal_run", monitor]));
    let (seen, _) = board.write_twice(&complete(&monitor, "--evidence Green"));
    assert_eq!(pick(&seen, "completed rescheduled status"), json!([false, true, "open"]));
    assert_eq!(next(&board)[0], "monitor_quiet_skip");

    let (seen, _) = board.write_twice(&complete(&monitor, "--evidence Red --next-agent-todo Mend"));
    assert_eq!(pick(&seen, "rescheduled next_todos/0/text"), json!([true, "[P1] Mend"]));
    let (ended, _) = board.write_twice(&complete(&monitor, "--evidence Red --no-follow-up"));
    assert_eq!(pick(&ended, "completed rescheduled status"), json!([true, false, "done"]));
}

#[test]
fn a_list_is_filtered_and_bounded_and_says_so() {
    let board = Board::new();
    board.ok(&complete(&board.add("--role agent --text Old"), ""));
    board.add("--role agent --text Later --priority P3");
    board.add("--role agent --text Bobs --claimed-by bob");
    board.add("--role user --task-class user_action --bound-agent alice --text '[P2] Sign'");
    for (flags, texts, truncated) in [
        ("--limit 4", &["[P1] Bobs", "[P2] Sign", "[P3] Later", "[P1] Old"][..], false),
        ("--limit 3", &["[P1] Bobs", "[P2] Sign", "[P3] Later"], true),
        ("--role user", &["[P2] Sign"], false),
        ("--status done", &["[P1] Old"], false),
        ("--agent-id bob", &["[P1] Bobs", "[P3] Later"], false),
    ] {
        let list = board.unchanged_by(&format!("todo list {flags}"), 0);
        let listed: Value =
            list["todos"].as_array().unwrap().iter().map(|t| t["text"].clone()).collect();
        assert_eq!(json!([listed, list["truncated"]]), json!([texts, truncated]), "{flags}");
    }
}

#[test]
fn a_person_can_tell_a_preview_a_write_and_a_repeat_apart() {
    let board = Board::new();
    let id = board.add("--role agent --text Lex");
    for (flag, verb) in [("--dry-run", "Would claim"), ("", "Claimed"), ("", "Already claimed")] {
        let run = board.home.loopx(&format!("todo claim --todo-id {id} --claimed-by bob {flag}"));
        let expected = format!("{verb} {id} [P1] Lex\n         claimed by bob\n");
        assert_eq!(String::from_utf8_lossy(&run.exits(0).output.stdout), expected);
    }
}

#[test]
fn of_32_processes_that_claim_one_todo_one_wins() {
    let board = Board::new();
    board.enlist(32);
    let id = board.add("--role agent --text Lex");
    let lines = (0..32).map(|n| format!("todo claim --todo-id {id} --claimed-by agent{n}"));
    let winner = board.race(lines, "claim_owner_mismatch");
    assert_eq!(board.todo(&id)["claimed_by"], winner["claimed_by"]);
}
