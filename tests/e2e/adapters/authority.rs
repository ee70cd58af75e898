//! What a server may write, and what a receipt is good for.

use serde_json::{Value, json};

use crate::fixtures::adapters::{Adapter, Kind, for_both_servers, with};
use crate::fixtures::board::{Board, pick};
use crate::support::tree::contents;

for_both_servers!(
    the_users_writes_are_only_previewed,
    with_the_flag_the_users_writes_need_a_receipt,
    a_receipt_is_good_for_one_call_on_one_server,
    a_read_only_server_writes_nothing,
    a_mistyped_argument_is_refused,
    asking_again_does_not_lift_a_refusal,
    a_fallback_means_what_was_previewed,
);

/// A goal with a run, an open gate and work that another gate refused; and the calls by which the
/// user decides on them.
fn users_writes() -> (Board, Vec<(&'static str, Value)>) {
    let board = Board::new();
    let work = board.add("--role agent --text Deploy");
    let ask = "--role user --task-class user_gate --global-gate";
    let refusal = board.add(&format!("{ask} --text Deploy? --unblocks-todo-id {work}"));
    board.ok(&format!("todo complete --todo-id {refusal} --decision-outcome reject"));
    let guarded = board.add("--role agent --text Publish");
    let gate = board.add(&format!("{ask} --text Publish? --unblocks-todo-id {guarded}"));
    let writes = vec![
        ("operator_gate", json!({"decision": "defer", "reason_summary": "Wait"})),
        ("operator_gate", json!({"gate": gate, "decision": "approve", "reason_summary": "Go"})),
        (
            "reward",
            json!({"decision": "keep", "reward": "positive", "reason_summary": "Good", "actor_kind": "owner"}),
        ),
        ("todo_complete", json!({"todo_id": gate, "decision_outcome": "approve"})),
        (
            "todo_complete",
            json!({"todo_id": gate, "decision_outcome": "cancel", "agent_id": "bob"}),
        ),
        (
            "todo_complete",
            json!({"todo_id": refusal, "decision_outcome": "reject", "next_agent_todo": "Retry"}),
        ),
        ("todo_update", json!({"todo_id": gate, "text": "Is the sky blue?"})),
        ("todo_update", json!({"todo_id": gate, "priority": "P4"})),
        ("todo_update", json!({"todo_id": work, "agent_id": "bob", "status": "open"})),
        ("todo_reopen", json!({"todo_id": refusal})),
        ("todo_cancel", json!({"todo_id": work, "reason": "As nobody"})),
        ("todo_cancel", json!({"todo_id": guarded, "agent_id": "bob", "reason": "Dropped"})),
        ("todo_update", json!({"todo_id": work, "agent_id": "bob", "text": "Old"})),
        ("todo_update", json!({"todo_id": guarded, "agent_id": "bob", "text": "Publish the keys"})),
        ("todo_update", json!({"todo_id": guarded, "agent_id": "bob", "target_key": "production"})),
        ("todo_complete", json!({"todo_id": guarded, "agent_id": "bob"})),
    ];
    (board, writes)
}

fn the_users_writes_are_only_previewed(kind: Kind) {
    let (board, writes) = users_writes();
    let (mut adapter, before) = (Adapter::start(kind, &board, ""), contents(&board.home.path("")));
    for (name, arguments) in &writes {
        let preview = adapter.preview(name, arguments);
        assert_eq!(
            pick(&preview, "belongs_to_user write_allowed receipt"),
            json!([true, false, null]),
            "{arguments}"
        );
        let blocker = adapter.call(name, arguments);
        assert_eq!(blocker["error_code"], "authority_required", "{name} {arguments}");
        assert_eq!(blocker["cli_fallback"], preview["cli_fallback"]);
    }
    assert!(contents(&board.home.path("")) == before);
    let surface = adapter.ok("host_surface", &json!({"agent_id": "bob"}));
    assert_eq!(
        surface["write_capabilities"],
        json!(["todo_lifecycle", "todo_creation", "state_refresh", "quota_spend"])
    );

    // An agent may open a gate: asking is no decision of the user's.
    let question =
        json!({"role": "user", "task_class": "user_gate", "global_gate": true, "text": "Merge?"});
    assert_eq!(adapter.write("todo_add", &question)["added"], true);
    let (name, arguments) = &writes[3];
    assert_eq!(board.home.paste(&adapter.call(name, arguments)["cli_fallback"])["completed"], true);
}

fn with_the_flag_the_users_writes_need_a_receipt(kind: Kind) {
    let (board, writes) = users_writes();
    let mut adapter = Adapter::start(kind, &board, "--allow-user-decisions");
    for (name, arguments) in &writes {
        assert_eq!(adapter.call(name, arguments)["error_code"], "preview_required", "{arguments}");
    }
    for index in [0, 2, 6, 3, 8] {
        let (name, arguments) = &writes[index];
        assert_eq!(adapter.write(name, arguments)["changed"], true, "{name} {arguments}");
    }
}

fn a_receipt_is_good_for_one_call_on_one_server(kind: Kind) {
    let board = Board::new();
    let [mut adapter, mut other] =
        [(); 2].map(|()| Adapter::start(kind, &board, "--allow-user-decisions"));
    let defer = json!({"goal_id": "demo", "decision": "defer", "reason_summary": "Wait"});
    let signed = with(&defer, "receipt", &adapter.preview("operator_gate", &defer)["receipt"]);
    assert_eq!(other.call("operator_gate", &signed)["error_code"], "preview_mismatch");
    for (key, value) in
        [("decision", "approve"), ("gate", "audit"), ("receipt", "r2-0"), ("receipt", "x")]
    {
        let changed = with(&signed, key, &json!(value));
        assert_eq!(
            adapter.call("operator_gate", &changed)["error_code"],
            "preview_mismatch",
            "{key}"
        );
    }
    // Another goal's writes do not matter.
    board.home.write("other/README", "");
    board.ok("bootstrap --project other --goal-id other");
    assert_eq!(adapter.ok("operator_gate", &signed)["appended"], true);
    assert_eq!(adapter.call("operator_gate", &signed)["error_code"], "preview_stale");
    assert_eq!(board.ok("history --goal-id demo")["runs"].as_array().unwrap().len(), 1);
}

fn a_read_only_server_writes_nothing(kind: Kind) {
    let board = Board::new();
    let (mut adapter, add) =
        (Adapter::read_only(kind, &board), json!({"role": "agent", "text": "One"}));
    assert_eq!(
        pick(&adapter.preview("todo_add", &add), "write_allowed receipt"),
        json!([false, null])
    );
    assert_eq!(adapter.call("todo_add", &add)["error_code"], "authority_required");
    assert_eq!(board.ok("todo list")["todos"], json!([]));
    let surface = adapter.ok("host_surface", &json!({"agent_id": "bob"}));
    assert_eq!(pick(&surface, "write_capabilities optional_write_capabilities"), json!([[], []]));
}

fn a_mistyped_argument_is_refused(kind: Kind) {
    let board = Board::new();
    let todo = board.add("--role agent --text One");
    let (mut adapter, before) = (Adapter::start(kind, &board, ""), contents(&board.home.path("")));
    let lease = json!({"todo_id": todo, "owner": "bob", "idempotency_key": "k"});
    for (key, value) in [
        ("dryrun", json!(true)),
        ("dry_run", json!("yes")),
        ("execute", json!(false)),
        ("ttl_seconds", json!("long")),
        ("write_scopes", json!({"a": 1})),
        ("owner", Value::Null),
    ] {
        let answer = adapter.call("task_lease_acquire", &with(&lease, key, &value));
        assert_eq!(answer["error_code"], "invalid_request", "{key}");
        assert!(answer["error"].as_str().unwrap().contains(key), "{answer:#}");
    }
    assert!(contents(&board.home.path("")) == before);
}

fn asking_again_does_not_lift_a_refusal(kind: Kind) {
    let (board, writes) = users_writes();
    let (mut adapter, reopen) = (Adapter::start(kind, &board, ""), &writes[8].1);
    let work = reopen["todo_id"].as_str().unwrap();
    let again = json!({"role": "user", "task_class": "user_gate", "text": "Now?", "blocks_agent": "alice", "unblocks_todo_id": work});
    let gate = adapter.write("todo_add", &again)["todo_id"].take();
    assert_eq!(adapter.call("todo_update", reopen)["error_code"], "authority_required");
    let note = json!({"todo_id": work, "agent_id": "bob", "note": "Asked again", "priority": "P0"});
    assert_eq!(adapter.write("todo_update", &note)["changed"], true);
    board.ok(&format!("todo complete --todo-id {gate} --decision-outcome approve"));
    assert_eq!(pick(&board.todo(work), "status refused_by"), json!(["open", null]));
}

fn a_fallback_means_what_was_previewed(kind: Kind) {
    let board = Board::new();
    let run = board.ok("operator-gate --gate audit --decision defer --reason-summary Wait")["generated_at"].take();
    let mut adapter = Adapter::start(kind, &board, "");
    let approve =
        adapter.call("operator_gate", &json!({"decision": "approve", "reason_summary": "Go"}));
    let reward = json!({"decision": "keep", "reward": "mixed", "reason_summary": "So so"});
    assert_eq!(
        adapter.call("reward", &with(&reward, "dry_run", &json!(true)))["error_code"],
        "invalid_request"
    );
    let reward = adapter.preview("reward", &with(&reward, "actor_kind", &json!("owner")));
    board.ok("operator-gate --gate budget --decision defer --reason-summary Wait");
    board.ok("bootstrap --goal-id second");
    assert_eq!(board.home.paste(&reward["cli_fallback"])["selected_run"]["generated_at"], run);
    assert_eq!(board.home.paste(&approve["cli_fallback"])["pending_gates"], json!(["budget"]));

    let both = json!({"all": true, "goal_id": "demo"});
    assert_eq!(adapter.call("status", &both)["error_code"], "invalid_request");
    let apart = Adapter::start(kind, &board, "--runtime-root apart").ok("status", &json!({}));
    let line = apart["cli_fallback"].as_str().unwrap().strip_prefix("loopx ").unwrap();
    assert_eq!(board.home.json(line, 2)["error_code"], "usage");
}

#[test]
fn over_http_every_write_needs_its_preview() {
    let board = Board::new();
    let add = json!({"role": "agent", "text": "One"});
    assert_eq!(
        Adapter::start(Kind::Http, &board, "").call("todo_add", &add)["error_code"],
        "preview_required"
    );
    assert_eq!(Adapter::start(Kind::Mcp, &board, "").ok("todo_add", &add)["added"], true);
}
