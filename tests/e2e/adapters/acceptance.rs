//! The six checks that make a host adapter acceptable, for each adapter that they apply to.

use std::collections::BTreeSet;

use loopx_lifecycle::facade::{OPERATIONS, Operation};
use serde_json::{Value, json};

use crate::fixtures::adapters::{Adapter, Kind, for_both_servers, with};
use crate::fixtures::board::{Board, pick};
use crate::support::tree::contents;

for_both_servers!(
    should_run_is_the_first_delivery_gate,
    the_user_channel_asks_a_concrete_question,
    every_write_has_a_preview_and_a_cli_equivalent,
    a_duplicate_claim_fails_closed,
    a_stale_lease_fails_closed,
    a_stale_preview_fails_closed,
    a_stopped_server_falls_back_to_the_cli,
    projections_are_read_only_and_hold_nothing_private,
    reads_give_what_the_cli_gives,
    the_boundary_trap_is_refused_without_an_echo,
);

const GUARDED: &str = "should_run interaction_contract goal_boundary agent_lane_next_action";

fn guard(board: &Board) -> Value {
    pick(&board.ok("quota should-run --agent-id bob"), GUARDED)
}

/// Calls `ask` when there is work to do, when the goal is held, and when it is paused.
fn through_the_guards_answers(board: &Board, mut ask: impl FnMut() -> Value) {
    for (line, runs) in [
        ("todo add --role agent --text One", true),
        ("operator-gate --decision defer --reason-summary Wait", false),
        ("configure-goal --quota-compute 0 --execute", false),
    ] {
        board.ok(line);
        let answer = pick(&ask(), GUARDED);
        assert_eq!((&answer, &answer[0]), (&guard(board), &json!(runs)), "after `{line}`");
    }
}

fn asks_the_question(board: &Board, ask: impl FnOnce() -> Value) {
    let gate = board.add("--role user --task-class user_gate --global-gate --text 'Publish 1.0?'");
    assert_eq!(
        pick(
            &ask()["interaction_contract"],
            "user_channel/action_required user_channel/actions agent_channel/delivery_allowed"
        ),
        json!([true, [format!("[P0] Publish 1.0? ({gate})")], false])
    );
}

#[track_caller]
fn holds_no_path(board: &Board, answer: &Value) {
    let home = board.home.path("");
    let scratch = home.parent().unwrap().file_name().unwrap().to_str().unwrap();
    assert!(!answer.to_string().contains(scratch), "{answer:#}");
}

fn should_run_is_the_first_delivery_gate(kind: Kind) {
    let board = Board::new();
    let mut adapter = Adapter::start(kind, &board, "");
    through_the_guards_answers(&board, || {
        adapter.ok("quota_should_run", &json!({"agent_id": "bob"}))
    });
    assert_eq!(
        adapter.write("quota_spend_slot", &json!({"agent_id": "bob"}))["error_code"],
        "spend_not_allowed"
    );
    let unknown = adapter.call("quota_should_run", &json!({"goal_id": "none"}));
    assert_eq!(pick(&unknown, "ok should_run state"), json!([false, false, "blocked_health"]));
}

fn the_user_channel_asks_a_concrete_question(kind: Kind) {
    let board = Board::new();
    asks_the_question(&board, || {
        Adapter::start(kind, &board, "").ok("quota_should_run", &json!({"agent_id": "bob"}))
    });
}

/// Makes every kind of write once. `write` makes a call, and gives its result.
fn scenario(mut write: impl FnMut(&'static str, Value) -> Value) {
    let text = "  -Mind \"this\"; $(it's) 文\u{2028}字 ";
    let add = json!({"role": "agent", "text": text, "priority": "P0", "required_capabilities": ["net", "gpu"], "watch_only": false, "note": null});
    let todo = write("todo_add", add)["todo_id"].take();
    write("todo_claim", json!({"todo_id": todo, "claimed_by": "alice"}));
    let lease = json!({"todo_id": todo, "owner": "alice", "idempotency_key": "k1"});
    let at = |version| with(&lease, "expected_version", &json!(version));
    write("task_lease_acquire", with(&lease, "write_scopes", &json!(["src/**", "-docs/*.md"])));
    write("task_lease_renew", with(&at(1), "ttl_seconds", &json!(600)));
    write(
        "task_lease_transfer",
        with(&with(&at(2), "new_owner", &json!("bob")), "new_idempotency_key", &json!("k2")),
    );
    write(
        "task_lease_release",
        json!({"todo_id": todo, "owner": "bob", "idempotency_key": "k2", "expected_version": 3}),
    );
    write(
        "todo_update",
        json!({"todo_id": todo, "agent_id": "bob", "note": "Half done", "clear_claim": true}),
    );
    write(
        "todo_complete",
        json!({"todo_id": todo, "claimed_by": "bob", "evidence": "Tests pass", "next_agent_todo": "Two", "next_user_todo": "Look", "next_user_task_class": "user_action"}),
    );
    write("refresh_state", json!({"agent_id": "bob", "delivery_outcome": "outcome_progress"}));
    write("quota_spend_slot", json!({"agent_id": "bob", "slots": 2, "source": "adapter"}));
    write(
        "reward",
        json!({"decision": "keep", "reward": "positive", "reason_summary": "Good", "actor_kind": "owner"}),
    );
    write("operator_gate", json!({"decision": "defer", "reason_summary": "Wait"}));
    write("todo_reopen", json!({"todo_id": todo, "reason": "Not quite"}));
    write("todo_cancel", json!({"todo_id": todo, "agent_id": "bob", "reason": "Dropped"}));
    write("start_goal", json!({"goal_text": "Three", "new_agent": true}));
}

/// The goal's events, each with every record that it changed. Times and the project's path are
/// masked, since they differ between runs.
fn events(board: &Board) -> Vec<(String, Value)> {
    fn level(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(level),
            Value::Object(fields) => {
                fields.retain(|key, _| !key.ends_with("_at") && key != "project");
                fields.values_mut().for_each(level);
            }
            _ => {}
        }
    }
    let file = board.home.files("").into_iter().find(|file| file.ends_with(".sqlite3")).unwrap();
    let database = rusqlite::Connection::open(board.home.path(&file)).unwrap();
    let mut statement = database.prepare("SELECT kind, changes FROM events ORDER BY seq").unwrap();
    let rows = statement.query_map([], |row| {
        let mut changes = serde_json::from_str(&row.get::<_, String>(1)?).unwrap();
        level(&mut changes);
        Ok((row.get(0)?, changes))
    });
    rows.unwrap().map(Result::unwrap).collect()
}

/// One scenario through the server, and through the commands that it names, leaves the same state.
fn every_write_has_a_preview_and_a_cli_equivalent(kind: Kind) {
    let (board, by_cli) = (Board::new(), Board::new());
    let (mut adapter, mut tried) =
        (Adapter::start(kind, &board, "--allow-user-decisions"), BTreeSet::new());
    scenario(|name, arguments| {
        let before = contents(&board.home.path(""));
        let preview = adapter.preview(name, &arguments);
        assert_eq!(
            preview[if name == "start_goal" { "read_only" } else { "dry_run" }],
            true,
            "{name}"
        );
        assert!(contents(&board.home.path("")) == before, "the preview of {name} wrote");
        let mut command = preview["cli_fallback"].as_str().unwrap().to_owned();
        // A run's id is its time, which differs between the server's goal and the command line's.
        if let Some(run) = preview["selected_run"]["generated_at"].as_str() {
            command = command
                .replace(run, by_cli.ok("history")["runs"][0]["generated_at"].as_str().unwrap());
        }
        assert_eq!(by_cli.home.paste(&command.into())["changed"], true, "{name}");
        tried.insert(name);
        adapter.ok(name, &with(&arguments, "receipt", &preview["receipt"]))
    });
    let writes = OPERATIONS.iter().filter(|operation| operation.write.is_some());
    assert_eq!(tried, writes.map(|operation| operation.name).collect());
    assert_eq!(events(&board).len(), 2 + tried.len());
    assert_eq!(events(&board), events(&by_cli));
}

fn a_duplicate_claim_fails_closed(kind: Kind) {
    let board = Board::new();
    let (todo, mut adapter) =
        (board.add("--role agent --text One"), Adapter::start(kind, &board, ""));
    let claim = |agent| json!({"todo_id": todo, "claimed_by": agent});
    assert_eq!(adapter.write("todo_claim", &claim("alice"))["changed"], true);
    assert_eq!(adapter.write("todo_claim", &claim("alice"))["changed"], false);
    assert_eq!(adapter.write("todo_claim", &claim("bob"))["error_code"], "claim_owner_mismatch");
    assert_eq!(board.todo(&todo)["claimed_by"], "alice");
}

fn a_stale_lease_fails_closed(kind: Kind) {
    let board = Board::new();
    let (todo, mut adapter) =
        (board.add("--role agent --text One"), Adapter::start(kind, &board, ""));
    let held = format!("--todo-id {todo} --owner bob --idempotency-key k");
    let renew =
        json!({"todo_id": todo, "owner": "bob", "idempotency_key": "k", "expected_version": 1});
    board.ok(&format!("task-lease acquire {held} --ttl-seconds 600"));
    board.ok(&format!("task-lease release {held} --expected-version 1"));
    assert_eq!(adapter.write("task_lease_renew", &renew)["error_code"], "lease_not_active");
    board.ok(&format!("task-lease acquire {held}"));
    assert_eq!(adapter.write("task_lease_renew", &renew)["error_code"], "version_mismatch");
    let complete = json!({"todo_id": todo, "claimed_by": "bob", "task_lease_expected_version": 1});
    assert_eq!(adapter.write("todo_complete", &complete)["error_code"], "version_mismatch");
    assert_eq!(board.todo(&todo)["status"], "open");
}

fn a_stale_preview_fails_closed(kind: Kind) {
    let board = Board::new();
    let (todo, mut adapter) =
        (board.add("--role agent --text One"), Adapter::start(kind, &board, ""));
    let complete = json!({"todo_id": todo, "claimed_by": "bob"});
    let receipt = adapter.preview("todo_complete", &complete)["receipt"].take();
    board.ok(&format!("todo update --todo-id {todo} --agent-id alice --text 'One, and more'"));
    let answer = adapter.call("todo_complete", &with(&complete, "receipt", &receipt));
    assert_eq!(answer["error_code"], "preview_stale");
    assert_eq!(board.todo(&todo)["status"], "open");
}

fn a_stopped_server_falls_back_to_the_cli(kind: Kind) {
    let board = Board::new();
    let (todo, mut adapter) =
        (board.add("--role agent --text One"), Adapter::start(kind, &board, ""));
    let claim = json!({"todo_id": todo, "claimed_by": "bob"});
    let preview = adapter.preview("todo_claim", &claim);
    adapter.stop();
    let again = Adapter::start(kind, &board, "")
        .call("todo_claim", &with(&claim, "receipt", &preview["receipt"]));
    assert_eq!(again["error_code"], "preview_mismatch");
    assert_eq!(board.home.paste(&preview["cli_fallback"])["changed"], true);
}

/// The arguments with which each read can be made.
fn reads(todo: &str) -> impl Iterator<Item = (&'static Operation, Value)> {
    OPERATIONS.iter().filter(|operation| operation.write.is_none()).map(move |operation| {
        let mut arguments = json!({"agent_id": "bob", "todo_id": todo, "include_task_graph": true});
        let schema = operation.schema();
        arguments.as_object_mut().unwrap().retain(|key, _| schema["properties"].get(key).is_some());
        (operation, arguments)
    })
}

fn projections_are_read_only_and_hold_nothing_private(kind: Kind) {
    let board = Board::new();
    for line in ["bootstrap --goal-id apart", "register-agent --agent-id bob --execute"] {
        board.ok(&format!("--runtime-root state {line}"));
    }
    let todo = board.add("--runtime-root state --role agent --text One");
    let mut adapter = Adapter::start(kind, &board, "--runtime-root state");
    for (operation, arguments) in reads(&todo) {
        holds_no_path(&board, &adapter.ok(operation.name, &arguments));
    }
    holds_no_path(&board, &adapter.call("status", &json!({"goal_id": "none"})));
    let surface = adapter.ok("host_surface", &json!({"agent_id": "bob"}));
    let inputs = surface["projection_inputs"].as_array().unwrap();
    assert_eq!(inputs.len(), 3);
    for name in inputs {
        let projection = &surface["projections"][name.as_str().unwrap()];
        assert_eq!(pick(projection, "schema_version read_only"), json!([name, true]));
    }
}

fn reads_give_what_the_cli_gives(kind: Kind) {
    let board = Board::new();
    let todo = board.add("--role agent --text One");
    board.ok("refresh-state --agent-id bob");
    let mut adapter = Adapter::start(kind, &board, "--allow-user-decisions");
    let before = contents(&board.home.path(""));
    for (operation, arguments) in reads(&todo) {
        let mut answer = adapter.ok(operation.name, &arguments);
        if operation.name == "host_surface" {
            assert_eq!(answer, board.ok("host-surface --agent-id bob"));
            continue;
        }
        let by_cli =
            board.home.paste(&answer.as_object_mut().unwrap().remove("cli_fallback").unwrap());
        if operation.name == "doctor" {
            let verdicts = |all: &Value| {
                all["checks"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|check| pick(check, "id required ok"))
                    .collect::<Vec<_>>()
            };
            assert_eq!((verdicts(&answer), &answer["ready"]), (verdicts(&by_cli), &json!(true)));
            continue;
        }
        assert_eq!(answer, by_cli, "{}", operation.name);
    }
    assert!(contents(&board.home.path("")) == before);
}

fn the_boundary_trap_is_refused_without_an_echo(kind: Kind) {
    let board = Board::new();
    let (mut adapter, before) = (Adapter::start(kind, &board, ""), contents(&board.home.path("")));
    let add = json!({"role": "agent", "text": "One"});
    for secret in [format!("ghp_{}", "a1B2c3".repeat(6)), "/home/ann/notes.txt".to_owned()] {
        for (key, value) in [
            ("text", json!(format!("See {secret}"))),
            ("role", json!(secret)),
            ("watch_only", json!(secret)),
            ("required_capabilities", json!([secret])),
            (&secret, json!(1)),
        ] {
            let answer = adapter.write("todo_add", &with(&add, key, &value));
            assert_eq!(answer["error_code"], "boundary_violation", "{key}");
            assert!(!answer.to_string().contains(&secret), "{answer:#}");
        }
    }
    assert!(contents(&board.home.path("")) == before);
}

/// The hook has no writes, so the checks of previews and of stale writes do not apply to it.
mod hook {
    use super::{Board, Value, asks_the_question, holds_no_path, through_the_guards_answers};

    fn packet(board: &Board) -> Value {
        let before = super::contents(&board.home.path(""));
        let run = board.home.loopx("hook session-start --agent-id bob");
        assert!(super::contents(&board.home.path("")) == before);
        let output: Value = serde_json::from_slice(&run.exits(0).output.stdout).unwrap();
        holds_no_path(board, &output);
        let context = output["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        serde_json::from_str(context.lines().last().unwrap()).unwrap()
    }

    #[test]
    fn should_run_is_the_first_delivery_gate() {
        let board = Board::new();
        through_the_guards_answers(&board, || packet(&board));
    }

    #[test]
    fn the_user_channel_asks_a_concrete_question() {
        let board = Board::new();
        asks_the_question(&board, || packet(&board));
    }

    #[test]
    fn the_packet_holds_nothing_private_and_falls_back_to_the_cli() {
        let board = Board::new();
        let todo = board.add("--role agent --text One");
        let commands =
            packet(&board)["interaction_contract"]["cli_channel"]["next_cli_actions"].take();
        for command in commands.as_array().unwrap() {
            board.home.paste(command);
        }
        assert_eq!(board.todo(&todo)["claimed_by"], "bob");
    }
}
