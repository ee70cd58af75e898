//! `bootstrap`, `register-agent` and `configure-goal`.

use std::fs;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::tree::untouched;

/// Checks that `line` is refused with `code`, and writes nothing.
#[track_caller]
fn refused(home: &Home, line: &str, code: &str) -> Value {
    let before = untouched(&home.path(""));
    let result = home.json(line, 1);
    assert_eq!(result["error_code"], code, "{line}: {result:#}");
    assert_eq!(untouched(&home.path("")), before, "`{line}` wrote something");
    result
}

fn connected() -> Home {
    let home = Home::new();
    home.json("bootstrap", 0);
    home
}

#[test]
fn a_default_id_is_the_folders_and_never_another_projects() {
    let home = Home::new();
    let cases = [
        ("a/My App", "my-app-goal"),
        ("b/my.app", "my-app-goal-2"),
        ("c/my-app", "my-app-goal-3"),
        ("解析", "解析-goal"),
        ("+", "project-goal"),
    ];
    for created in [true, false] {
        for (folder, id) in cases {
            home.write(&format!("{folder}/file"), "");
            let result = home.json(&format!("bootstrap --project '{folder}'"), 0);
            assert_eq!([&result["goal_id"], &result["changed"]], [&json!(id), &json!(created)]);
        }
    }
}

#[test]
fn a_repositorys_folders_and_worktrees_share_its_goal() {
    let home = Home::new();
    home.write("app/.git/worktrees/side/commondir", "../..\n");
    home.write("app/src/main.rs", "");
    home.write("side/.git", "gitdir: ../app/.git/worktrees/side\n");
    for folder in ["app/src", "app", "side"] {
        assert_eq!(home.json(&format!("bootstrap --project {folder}"), 0)["goal_id"], "app-goal");
    }
    home.json("bootstrap --project app --goal-id second", 0);
    refused(&home, "bootstrap --project app", "goal_required");
}

#[test]
fn a_named_id_moves_only_with_reconnect() {
    let home = Home::new();
    home.write("old/file", "");
    home.json("bootstrap --project old --goal-id g --objective Ship --write-scope 'src/**'", 0);
    fs::rename(home.path("old"), home.path("new")).unwrap();
    refused(&home, "bootstrap --project old --goal-id g", "invalid_request");
    refused(&home, "bootstrap --project new --goal-id other --reconnect", "goal_not_found");
    let conflict = refused(&home, "bootstrap --project new --goal-id g", "goal_conflict");
    let moved = home.paste(&conflict["hint_command"]);
    assert_eq!([&moved["objective"], &moved["write_scope"]], [&json!("Ship"), &json!(["src/**"])]);
    assert_eq!(home.json("bootstrap --project new", 0)["goal_id"], "g");
}

#[test]
fn previews_write_nothing() {
    let home = Home::new();
    assert_eq!(home.json("bootstrap --dry-run", 0)["created"], true);
    assert_eq!(home.files(""), [""; 0]);
    home.json("bootstrap", 0);
    let before = untouched(&home.path(""));
    for line in ["register-agent --agent-id a", "configure-goal --quota-compute 0.5"] {
        let result = home.json(line, 0);
        assert_eq!([&result["changed"], &result["written"]], [true, false]);
    }
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn registering_again_is_harmless_unless_a_new_name_is_required() {
    let home = connected();
    home.json("register-agent --agent-id bob --agent-id alice --execute", 0);
    let again = home.json("register-agent --agent-id bob --execute", 0);
    assert_eq!(again["written"], false);
    assert_eq!(again["registered_agents"], json!(["alice", "bob"]));
    let line = "register-agent --agent-id carol --agent-id bob --require-new --execute";
    refused(&home, line, "agent_exists");
}

#[test]
fn a_share_above_zero_must_leave_a_slot() {
    let home = connected();
    let slots = |flags: &str| {
        home.json(&format!("configure-goal --execute {flags}"), 0)["after"]["allowed_slots"].take()
    };
    assert_eq!(slots("--quota-compute 0.29"), 418);
    assert_eq!(slots("--quota-compute 0"), 0);
    assert_eq!(slots("--quota-compute 0.01 --quota-window-hours 1"), 1);
    for flags in [
        "--quota-slot-minutes 2",
        "--quota-slot-minutes 0",
        "--quota-window-hours 0",
        "--quota-window-hours 9000",
        "--quota-compute 0.004",
        "--quota-compute 1.001",
        "--quota-compute -0.001",
        "--quota-compute NaN",
    ] {
        refused(&home, &format!("configure-goal --execute {flags}"), "invalid_request");
    }
}
