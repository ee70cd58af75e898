//! Hard leases, through the CLI.

use serde_json::json;

use crate::fixtures::board::{Board, pick};

const TERMS: &str = "lease/owner lease/version lease/lease_epoch lease/status";

fn lease(action: &str, todo: &str, owner: &str, rest: &str) -> String {
    format!("task-lease {action} --todo-id {todo} --owner {owner} --idempotency-key {rest}")
}

#[test]
fn each_step_has_a_preview_and_a_harmless_retry() {
    let board = Board::new();
    let todo = board.add("--role agent --text Lex");
    let inspect = format!("task-lease inspect --todo-id {todo}");
    assert_eq!(pick(&board.ok(&inspect), "active lease"), json!([false, null]));
    let handover = "a --expected-version 2 --new-owner bob --new-idempotency-key b";
    for (action, key, owner, rest, terms) in [
        ("acquire", "acquired", "alice", "a --write-scope src", json!(["alice", 1, 1, "active"])),
        ("renew", "renewed", "alice", "a --expected-version 1", json!(["alice", 2, 1, "active"])),
        ("transfer", "transferred", "alice", handover, json!(["bob", 3, 2, "active"])),
        ("release", "released", "bob", "b --expected-version 3", json!(["bob", 3, 2, "released"])),
        ("acquire", "acquired", "alice", "c", json!(["alice", 4, 3, "active"])),
    ] {
        let (first, retry) = board.write_twice(&lease(action, &todo, owner, rest));
        let head = pick(&first, &format!("schema_version action {key} idempotent"));
        assert_eq!(head, json!(["task_lease_v0", action, true, false]));
        assert_eq!(pick(&first, TERMS), terms);
        assert_eq!(pick(&retry, "idempotent lease"), json!([true, first["lease"]]));
        let seen = pick(&board.ok(&inspect), "active lease");
        assert_eq!(seen, json!([action != "release", first["lease"]]));
    }
}

#[test]
fn a_wrong_holder_version_or_term_is_refused() {
    let board = Board::new();
    let (held, free) = (board.add("--role agent --text Lex"), board.add("--role agent --text AST"));
    board.ok(&lease("acquire", &held, "alice", "a --write-scope 'src/**'"));
    let to = |heir| format!("a --expected-version 1 --new-idempotency-key a --new-owner {heir}");
    for (action, todo, owner, rest, code) in [
        ("acquire", &held, "bob", "a", "todo_lease_conflict"),
        ("acquire", &held, "alice", "b --write-scope 'src/**'", "todo_lease_conflict"),
        ("acquire", &held, "alice", "a --write-scope docs", "todo_lease_conflict"),
        ("acquire", &free, "bob", "b --write-scope docs --write-scope src", "write_scope_conflict"),
        ("acquire", &free, "alice", "b --write-scope src/a.rs", "write_scope_conflict"),
        ("acquire", &free, "bob", "b --write-scope docs/../src", "invalid_request"),
        ("acquire", &free, "bob", "b --ttl-seconds 0", "invalid_request"),
        ("acquire", &free, "bob", "b --ttl-seconds -1", "invalid_request"),
        ("acquire", &free, "bob", "b --ttl-seconds 86401", "invalid_request"),
        ("acquire", &free, "carol", "c", "actor_not_registered"),
        ("renew", &held, "alice", "a --expected-version 0", "version_mismatch"),
        ("renew", &held, "alice", "b --expected-version 1", "lease_cas_mismatch"),
        ("renew", &free, "alice", "a --expected-version 1", "lease_not_active"),
        ("transfer", &held, "alice", &to("carol"), "actor_not_registered"),
        ("transfer", &held, "alice", &to("alice"), "invalid_request"),
        ("transfer", &held, "bob", &to("bob"), "lease_cas_mismatch"),
        ("release", &held, "bob", "a --expected-version 1", "lease_cas_mismatch"),
        ("release", &free, "bob", "b --expected-version 1", "lease_not_active"),
    ] {
        board.refuses(&lease(action, todo, owner, rest), code);
    }
    board.ok(&lease("acquire", &free, "bob", "b --write-scope 'docs/**' --ttl-seconds 86400"));
}

#[test]
fn a_live_lease_keeps_others_from_the_todo_and_ends_with_it() {
    let board = Board::new();
    let todo = board.add("--role agent --text Lex");
    board.ok(&lease("acquire", &todo, "alice", "a --write-scope src"));
    for write in ["claim", "update --note Mine", "update --status done", "complete"] {
        board.refuses(
            &format!("todo {write} --todo-id {todo} --agent-id bob"),
            "todo_lease_conflict",
        );
    }
    let complete = format!("todo complete --todo-id {todo} --claimed-by alice");
    board.refuses(&format!("{complete} --task-lease-idempotency-key b"), "lease_cas_mismatch");
    board.refuses(&format!("{complete} --task-lease-expected-version 2"), "version_mismatch");
    board.unchanged_by(&format!("{complete} --dry-run"), 0);
    board.write_twice(&format!(
        "{complete} --task-lease-idempotency-key a --task-lease-expected-version 1"
    ));
    let seen = board.ok(&format!("task-lease inspect --todo-id {todo}"));
    assert_eq!(pick(&seen, "active lease/status"), json!([false, "released"]));
    board.refuses(&lease("acquire", &todo, "alice", "b"), "todo_closed");
    board.ok(&lease(
        "acquire",
        &board.add("--role agent --text AST"),
        "bob",
        "b --write-scope src",
    ));
}

#[test]
fn a_lease_and_a_claim_never_have_different_owners() {
    let board = Board::new();
    let todo = board.add("--role agent --text Lex --claimed-by alice");
    board.refuses(&lease("acquire", &todo, "bob", "b"), "claim_owner_mismatch");
    board.ok(&lease("acquire", &todo, "alice", "a"));
    let handover = "a --expected-version 1 --new-owner bob --new-idempotency-key b";
    board.ok(&lease("transfer", &todo, "alice", handover));
    assert_eq!(board.todo(&todo)["claimed_by"], "bob");
    board.ok(&format!("todo complete --todo-id {todo} --claimed-by bob"));
}

#[test]
fn of_32_processes_that_lease_one_todo_one_wins() {
    let board = Board::new();
    board.enlist(32);
    let todo = board.add("--role agent --text Lex");
    let lines = (0..32).map(|n| lease("acquire", &todo, &format!("agent{n}"), "k"));
    let winner = board.race(lines, "todo_lease_conflict");
    assert_eq!(board.ok(&format!("task-lease inspect --todo-id {todo}"))["lease"], winner["lease"]);
}

#[test]
fn of_32_processes_that_lease_overlapping_scopes_one_wins() {
    let board = Board::new();
    board.enlist(32);
    let todos: Vec<_> = (0..32).map(|n| board.add(&format!("--role agent --text T{n}"))).collect();
    let scopes = ["src", "src/**", "src/*.rs", "src/ast.rs"];
    let lines = todos.iter().enumerate().map(|(n, todo)| {
        lease(
            "acquire",
            todo,
            &format!("agent{n}"),
            &format!("k --write-scope '{}'", scopes[n % 4]),
        )
    });
    let winner = board.race(lines, "write_scope_conflict");
    let seen = todos.iter().map(|todo| board.ok(&format!("task-lease inspect --todo-id {todo}")));
    let held: Vec<_> = seen.map(|mut seen| seen["lease"].take()).filter(|l| !l.is_null()).collect();
    assert_eq!(held, [winner["lease"].clone()]);
}
