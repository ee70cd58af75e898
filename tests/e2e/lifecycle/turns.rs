//! A turn from its guard to its spend, and the user's gates.

use std::process::Stdio;

use serde_json::Value;

use crate::support::home::Home;
use crate::support::tree::untouched;

const GUARD: &str = "quota should-run --agent-id ada --runtime-profile ark_managed_agent_goal";
const REFRESH: &str = "refresh-state --agent-id ada";
const SPEND: &str = "quota spend-slot --agent-id ada --execute";

fn goal() -> Home {
    let home = Home::new();
    home.json("bootstrap --project . --goal-id tea --objective Brew", 0);
    home.json("register-agent --agent-id ada --agent-id bob --execute", 0);
    home
}

fn add(home: &Home, flags: &str) -> String {
    home.json(&format!("todo add {flags}"), 0)["todo_id"].as_str().unwrap().to_owned()
}

/// Runs a command that loopx printed.
#[cfg(unix)]
fn follow(home: &Home, command: &Value) -> Value {
    home.sh(command.as_str().unwrap()).json(0)
}

#[test]
fn a_turn_is_charged_once_and_only_after_its_refresh() {
    let home = goal();
    assert_eq!(home.json(SPEND, 1)["error_code"], "refresh_required");
    home.json(REFRESH, 0);
    assert_eq!(
        home.json("quota spend-slot --agent-id bob --execute", 1)["error_code"],
        "refresh_required"
    );
    assert_eq!(
        home.json(&format!("{SPEND} --turn-instance-id one"), 1)["error_code"],
        "refresh_required"
    );
    assert_eq!(home.json(SPEND, 0)["after"]["spent_slots"], 1);
    assert_eq!(home.json(SPEND, 0)["idempotent_replay"], true);
    for replays in [false, true] {
        home.json(&format!("{REFRESH} --turn-instance-id one"), 0);
        let spent = home.json(&format!("{SPEND} --turn-instance-id one"), 0);
        assert_eq!(
            (&spent["idempotent_replay"], &spent["after"]["spent_slots"]),
            (&replays.into(), &2.into())
        );
    }
}

#[test]
fn the_last_turn_is_charged_and_an_idle_one_is_not() {
    let home = goal();
    let todo = add(&home, "--role agent --text Boil");
    home.json(
        &format!("todo complete --todo-id {todo} --claimed-by ada --evidence Hot --no-follow-up"),
        0,
    );
    home.json(REFRESH, 0);
    assert_eq!(home.json(&format!("{SPEND} --todo-id {todo}"), 0)["appended"], true);
    home.json(REFRESH, 0);
    assert_eq!(home.json(SPEND, 1)["error_code"], "spend_not_allowed");
}

#[test]
fn of_32_agents_exactly_one_spends_the_last_slot() {
    let home = goal();
    home.json("configure-goal --quota-compute 0.01 --quota-window-hours 2 --execute", 0);
    let agents: Vec<_> = (0..32).map(|number| format!("--agent-id a{number}")).collect();
    home.json(&format!("register-agent {} --execute", agents.join(" ")), 0);
    for agent in &agents {
        home.json(&format!("refresh-state {agent}"), 0);
    }
    let start = |agent| {
        home.loopx_command(&format!("--json quota spend-slot {agent} --execute"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let racers: Vec<_> = agents.iter().map(start).collect();
    let results: Vec<Value> = racers
        .into_iter()
        .map(|racer| serde_json::from_slice(&racer.wait_with_output().unwrap().stdout).unwrap())
        .collect();
    assert_eq!(results.iter().filter(|result| result["appended"] == true).count(), 1);
    assert_eq!(
        results.iter().filter(|result| result["error_code"] == "quota_exhausted").count(),
        31
    );
}

#[test]
fn previews_write_nothing() {
    let home = goal();
    home.json(REFRESH, 0);
    let before = untouched(&home.path(""));
    for line in [
        "refresh-state --agent-id ada --dry-run",
        "quota spend-slot --agent-id ada",
        "operator-gate --decision reject --reason-summary No --dry-run",
        "reward --decision go --reward positive --reason-summary Yes --dry-run",
    ] {
        let preview = home.json(line, 0);
        assert!(preview["dry_run"] == true && preview["appended"] == false, "{line}");
    }
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn a_gate_todo_is_decided_by_its_id_and_a_named_gate_by_its_name() {
    let home = goal();
    let gate = add(&home, "--role user --task-class user_gate --global-gate --text Sugar?");
    let decide = |gate: &str, decision, code| {
        home.json(
            &format!("operator-gate --gate {gate} --decision {decision} --reason-summary Because"),
            code,
        )
    };
    assert_eq!(decide(&gate, "defer", 0)["pending_gates"][0], *gate);
    decide("release", "reject", 0);
    assert_eq!(decide(&gate, "approve", 0)["pending_gates"], serde_json::json!(["release"]));
    assert_eq!(decide(&gate, "reject", 1)["error_code"], "todo_closed");
    assert_eq!(decide("todo_0123", "approve", 1)["error_code"], "todo_not_found");
    assert_eq!(home.json(GUARD, 0)["state"], "operator_gate");
    home.json("operator-gate --decision approve --reason-summary Fine", 0);
    assert_eq!(home.json(GUARD, 0)["should_run"], true);
}

#[test]
fn nobody_runs_without_a_name() {
    let home = goal();
    add(&home, "--role agent --text Boil");
    let nameless = home.json("quota should-run", 0);
    assert!(nameless["should_run"] == false && nameless["agent_lane_next_action"].is_null());
    assert_eq!(home.json("quota should-run --agent-id eve", 1)["state"], "blocked_health");
}

#[cfg(unix)]
#[test]
fn printed_commands_carry_capabilities_and_the_database_and_grant_nothing() {
    let home = Home::new();
    let json = |line: &str| home.json(&format!("--runtime-root \"Zoë's state\" {line}"), 0);
    json("bootstrap --project . --goal-id tea --objective Brew");
    json("register-agent --agent-id ada --execute");
    json(
        "todo add --role agent --text Fetch --required-capability network --required-capability git",
    );
    let mut answer = json(GUARD);
    for capability in ["git", "network"] {
        let candidate = &answer["runtime_capability_reentry"]["candidates"][0];
        assert_eq!(candidate["capability"], capability);
        answer = follow(&home, &candidate["command"]);
    }
    let commands =
        answer["interaction_contract"]["cli_channel"]["next_cli_actions"].as_array().unwrap();
    let last =
        commands.iter().map(|command| follow(&home, command)).collect::<Vec<_>>().pop().unwrap();
    assert!(last["decision"] == "run" && last["quota"]["spent_slots"] == 1, "{last:#}");
    assert_eq!(json(GUARD)["decision"], "repair_bridge");
}

#[test]
fn the_answer_stays_under_4_kb_however_much_is_open() {
    let home = Home::new();
    let long = |start: &str| format!("'{start} {}'", "茶 \"tea\" ".repeat(450));
    let scopes = (0..40)
        .map(|number| format!("--write-scope crates/crate-{number}/src/**"))
        .collect::<Vec<_>>()
        .join(" ");
    home.json(
        &format!(
            "bootstrap --project . --goal-id a-goal-with-a-longish-name --objective Brew {scopes}"
        ),
        0,
    );
    home.json("register-agent --agent-id ada --execute", 0);
    add(
        &home,
        &format!(
            "--role agent --required-capability network --action-kind implement --text {}",
            long("Fetch")
        ),
    );
    for class in ["user_action", "user_gate"] {
        for number in 0..4 {
            add(
                &home,
                &format!(
                    "--role user --task-class {class} --text {}",
                    long(&format!("{class} {number}"))
                ),
            );
        }
        for flags in ["", "--available-capability network"] {
            let size = home
                .loopx(&format!("--json {GUARD} --turn-instance-id turn-123456 {flags}"))
                .exits(0)
                .output
                .stdout
                .len();
            assert!(size < 4000, "{size} bytes with {class} {flags}");
        }
    }
}

#[test]
fn the_next_turn_hears_a_rejection_and_the_note() {
    let home = goal();
    let todo = add(&home, "--role agent --text '- tidy up'");
    home.json(&format!("todo update --todo-id {todo} --agent-id ada --note '--keep the API'"), 0);
    let gate = add(&home, "--role user --task-class user_gate --global-gate --text 'Drop it?'");
    home.json(&format!("todo complete --todo-id {gate} --agent-id ada --decision-outcome reject --evidence Never"), 0);
    let run = &home.json("history", 0)["runs"][0];
    assert!(run["classification"] == "operator_gate_rejected" && run["agent_id"] == "ada");
    let answer = || home.json(GUARD, 0)["interaction_contract"]["user_channel"]["answer"].take();
    assert_eq!(answer(), "To `[P0] Drop it?` the user said reject: Never");
    assert_eq!(home.json(GUARD, 0)["agent_lane_next_action"]["note"], "--keep the API");
    home.json(REFRESH, 0);
    home.json(SPEND, 0);
    // It names no todo, so it may concern any that is open.
    assert_eq!(answer(), "To `[P0] Drop it?` the user said reject: Never");
}

#[test]
fn a_monitor_ends_when_it_fires_and_never_settles_a_replan() {
    let home = goal();
    let complete = |todo: &str, sequel| {
        home.json(
            &format!("todo complete --todo-id {todo} --agent-id ada --evidence Seen {sequel}"),
            0,
        )
    };
    let monitor = |text| {
        add(
            &home,
            &format!(
                "--role agent --task-class continuous_monitor --cadence 30m --resume-when green --text {text}"
            ),
        )
    };
    let (ci, review) = (monitor("CI"), monitor("Review"));
    let fired = complete(&ci, "--next-agent-todo Merge");
    assert_eq!(fired["status"], "done");
    complete(fired["next_todos"][0]["todo_id"].as_str().unwrap(), "");
    complete(&review, "--no-follow-up");
    assert_eq!(home.json(GUARD, 0)["decision"], "autonomous_replan_required");
}

#[cfg(unix)]
#[test]
fn status_names_what_has_stalled_with_the_way_on() {
    let home = goal();
    let todo = add(&home, "--role agent --text Boil");
    add(&home, "--role agent --task-class blocker --blocks-agent ada --text 'No kettle'");
    home.json(
        &format!("todo update --todo-id {todo} --agent-id ada --status blocked --reason Dry"),
        0,
    );
    let waits =
        home.json("status", 0)["attention_queue"]["items"][0]["waiting_for_user"]["items"].take();
    assert_eq!(waits[1]["text"], "[P1] Boil (blocked: Dry)");
    for wait in waits.as_array().unwrap() {
        assert_eq!(home.json(GUARD, 0)["should_run"], false);
        home.sh(wait["command"].as_str().unwrap()).exits(0);
    }
    assert_eq!(home.json(GUARD, 0)["should_run"], true);
}
