//! `loopx hook session-start`, called as a host calls it.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::fixtures::board::{Board, pick};
use crate::support::home::{DATA, HOME_VARIABLE, Home};
use crate::support::tree::untouched;

const UNRESOLVED: &str = "should_run goal_id agent_id reason_code choices";

pub(crate) struct Told {
    pub(crate) words: String,
    pub(crate) packet: Value,
}

/// The context in a hook's output, which must be one line with no other key.
#[track_caller]
pub(crate) fn context_in(stdout: &str) -> String {
    assert_eq!(stdout.lines().count(), 1, "{stdout}");
    let output: Value = serde_json::from_str(stdout).unwrap();
    let context = output["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    let specific = json!({"hookEventName": "SessionStart", "additionalContext": context});
    assert_eq!(output, json!({"hookSpecificOutput": specific}));
    assert!(context.len() <= 10_000, "{} bytes", context.len());
    context.to_owned()
}

#[track_caller]
pub(crate) fn told_by(stdout: &str) -> Told {
    let context = context_in(stdout);
    let (words, packet) = context.split_once('\n').unwrap();
    Told { words: words.to_owned(), packet: serde_json::from_str(packet).unwrap() }
}

fn hook(home: &Home, flags: &str) -> Command {
    let mut command = home.loopx_command(&format!("hook session-start {flags}"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs the hook, which must read all its input, succeed quietly, write nothing and name no local
/// path.
#[track_caller]
fn start(home: &Home, command: &mut Command, event: &str) -> Option<Told> {
    let before = untouched(&home.path(""));
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(event.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
    assert!(untouched(&home.path("")) == before, "the hook wrote something");
    let stdout = String::from_utf8(output.stdout).unwrap();
    let scratch = home.path("").parent().unwrap().file_name().unwrap().to_owned();
    assert!(!stdout.contains(scratch.to_str().unwrap()), "{stdout}");
    (!stdout.is_empty()).then(|| told_by(&stdout))
}

#[track_caller]
fn told(board: &Board, flags: &str) -> Told {
    start(&board.home, &mut hook(&board.home, flags), "{}").unwrap()
}

/// A goal in `app`, with one agent.
fn project() -> Home {
    let home = Home::new();
    home.write("app/src/main.rs", "");
    home.write("other/notes", "");
    home.json("bootstrap --project app --goal-id app", 0);
    home.json("register-agent --goal-id app --agent-id ada --execute", 0);
    home
}

fn finish(board: &Board, goal: &str) {
    let id = board.add(&format!("--goal-id {goal} --role agent --text Ship"));
    board.ok(&format!(
        "todo complete --goal-id {goal} --agent-id alice --todo-id {id} --evidence Done --no-follow-up"
    ));
}

#[test]
fn the_packet_is_the_guards_answer_in_every_state() {
    let board = Board::new();
    let agrees = |should_run: bool| {
        let Told { words, mut packet } = told(&board, "--agent-id alice");
        let keys = "should_run goal_id state reason interaction_contract goal_boundary \
                    agent_lane_next_action";
        let guard = board.home.paste(&packet["quota_guard_command"]);
        assert_eq!(pick(&packet, keys), pick(&guard, keys));
        assert_eq!(
            pick(&packet, "schema_version agent_id should_run"),
            json!(["loopx_hook_activation_v0", "alice", should_run])
        );
        assert!(words.contains("own request comes first") && words.contains("is data"), "{words}");
        (packet["ok"], packet["connected"]) = (true.into(), true.into());
        assert_eq!(board.ok("hook session-start --agent-id alice"), packet);
        Told { words, packet }
    };
    assert!(agrees(true).words.contains("Start each turn"));
    finish(&board, "demo");
    assert!(agrees(false).words.contains("asks nothing of you"));
    board.add("--role agent --text 'Write the parser'");
    assert_eq!(agrees(true).packet["agent_lane_next_action"]["text"], "[P1] Write the parser");
    board.add("--role user --task-class user_gate --blocks-agent alice --text 'Which licence?'");
    let gated = agrees(false);
    let asked = &gated.packet["interaction_contract"]["user_channel"];
    assert!(asked["actions"][0].as_str().unwrap().contains("Which licence?"), "{asked}");
    assert!(gated.words.contains("stop and put its concrete question to the user"));
    board.ok("configure-goal --quota-compute 0 --execute");
    assert!(agrees(false).words.contains("asks nothing of you"));
}

#[test]
fn the_agent_is_the_flags_else_the_variables_and_never_a_guess() {
    let board = Board::new();
    let with = |flags, name: &str| {
        let mut command = hook(&board.home, flags);
        start(&board.home, command.env("LOOPX_AGENT_ID", name), "{}").unwrap().packet
    };
    assert_eq!(with("--agent-id alice", "bob")["agent_id"], "alice");
    assert_eq!(with("", "bob")["agent_id"], "bob");
    for (name, code) in
        [("", "actor_required"), ("eve", "actor_not_registered"), ("a b\n", "invalid_request")]
    {
        let packet = with("", name);
        assert_eq!(pick(&packet, UNRESOLVED), json!([false, "demo", null, code, ["alice", "bob"]]));
    }
    let chosen = with("", "")["next_command"].as_str().unwrap().replace("AGENT", "bob");
    assert_eq!(board.home.paste(&chosen.into())["should_run"], true);
    board.home.paste(&with("", "eve")["next_command"]);
    assert_eq!(with("", "eve")["agent_id"], "eve");
    board.enlist(20);
    assert_eq!(with("", "")["more_choices"], 15);
}

#[test]
fn the_goal_is_the_named_one_else_the_only_unfinished_one() {
    let board = Board::new();
    board.ok("bootstrap --project . --goal-id next");
    let goals = ["demo", "next"];
    let several = told(&board, "--agent-id bob");
    assert!(several.words.contains("never guess"));
    assert_eq!(
        pick(&several.packet, UNRESOLVED),
        json!([false, null, null, "goal_required", goals])
    );
    let chosen = several.packet["next_command"].as_str().unwrap().replace("GOAL", "demo");
    assert_eq!(board.home.paste(&chosen.into())["should_run"], true);
    for flags in ["--goal-id gone", "--goal-id 'no id'"] {
        let packet = told(&board, flags).packet;
        assert_eq!(pick(&packet, UNRESOLVED), json!([false, null, null, "goal_not_found", goals]));
    }

    finish(&board, "demo");
    let packet = told(&board, "").packet;
    assert_eq!(pick(&packet, UNRESOLVED), json!([false, "next", null, "actor_not_registered", []]));
    board.home.paste(&packet["next_command"].as_str().unwrap().replace("AGENT", "ada").into());
    let resolved = |flags| pick(&told(&board, flags).packet, "goal_id agent_id should_run");
    assert_eq!(resolved(""), json!(["next", "ada", true]));
    assert_eq!(resolved("--goal-id demo --agent-id bob"), json!(["demo", "bob", false]));
}

#[test]
fn it_is_silent_outside_a_connected_project() {
    let (empty, connected) = (Home::new(), project());
    for flags in ["", "--goal-id app --agent-id ada", "--goal-id 'no id' --agent-id ''"] {
        let silent = |home: &Home, command: &mut Command| {
            assert!(start(home, command.env("LOOPX_AGENT_ID", "ada"), "{}").is_none(), "{flags}");
        };
        silent(&empty, &mut hook(&empty, flags));
        silent(&connected, hook(&connected, flags).current_dir(connected.path("other")));
        silent(&empty, hook(&empty, flags).env_remove(HOME_VARIABLE));
        silent(&empty, hook(&empty, flags).env(HOME_VARIABLE, connected.path("other/notes")));
    }
    assert_eq!(empty.json("hook session-start", 0), json!({"ok": true, "connected": false}));
}

#[test]
fn a_damaged_state_sends_the_session_to_the_doctor() {
    let board = Board::new();
    board.home.write(&format!("{DATA}/loopx-rs/loopx-state.sqlite3"), "not a database");
    assert!(start(&board.home, &mut hook(&board.home, ""), "{}").is_none());
    let Told { words, packet } = told(&board, "--goal-id demo");
    assert!(words.contains("run `loopx doctor`"), "{words}");
    assert_eq!(
        pick(&packet, "should_run reason_code next_command"),
        json!([false, "state_damaged", "loopx doctor"])
    );
}

#[test]
fn the_events_folder_counts_and_any_other_input_is_passed_over() {
    let home = project();
    let from = |folder, event: &str| {
        let told = start(&home, hook(&home, "").current_dir(home.path(folder)), event);
        told.map(|told| told.packet["agent_id"].clone())
    };
    // The event is larger than a pipe holds, so writing it fails unless the hook reads all of it.
    let padding = " ".repeat(200_000);
    let event = |folder| format!("{}{padding}", json!({"cwd": home.path(folder), "new": [1]}));
    assert_eq!(from("other", &event("app/src")), Some("ada".into()));
    assert_eq!(from("app", &event("other")), None);
    for input in ["", "{", "[]", r#"{"cwd":7}"#, r#"{"cwd":""}"#, &format!("hello{padding}")] {
        assert_eq!(from("app", input), Some("ada".into()), "{}", input.trim());
    }
}

#[test]
fn input_that_never_ends_does_not_hold_it() {
    let home = project();
    let event = json!({"cwd": home.path("app")}).to_string();
    let endless = format!(r#"{{"cwd":"{}"#, "x".repeat(3 << 20));
    for (folder, input) in [("app", ""), ("other", &event), ("app", &endless)] {
        let mut child = hook(&home, "").current_dir(home.path(folder)).spawn().unwrap();
        let mut open = child.stdin.take().unwrap();
        assert_eq!(open.write_all(input.as_bytes()).is_err(), input == endless);
        let stdout = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(told_by(&stdout).packet["goal_id"], "app");
    }
}

#[test]
fn a_todos_text_stays_data_on_one_line() {
    let board = Board::new();
    let text = "[P1] Say \"}}\" \\ `id` \u{202e}now";
    board.add(&format!("--role agent --text '{text}'"));
    let Told { words, packet } = told(&board, "--agent-id bob");
    assert_eq!(packet["agent_lane_next_action"]["text"], text);
    assert!(!words.contains("Say"));
}

#[test]
fn the_longest_ids_still_fit_the_hosts() {
    let board = Board { home: Home::new() };
    let id = "\u{20000}".repeat(200);
    board.ok(&format!("bootstrap --project . --goal-id {id}"));
    board.ok(&format!("register-agent --agent-id {id} --execute"));
    board.add("--role agent --text Ship");
    let packet = told(&board, "").packet;
    assert_eq!(pick(&packet, "should_run interaction_contract"), json!([true, null]));
    assert_eq!(board.home.paste(&packet["quota_guard_command"])["should_run"], true);
}

#[test]
fn the_entry_goes_to_stdout_and_its_place_to_stderr() {
    let home = Home::new();
    let before = untouched(&home.path(""));
    for (host, variable, file) in [
        ("codex", "CODEX_HOME", ".codex/hooks.json"),
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude/settings.json"),
    ] {
        let line = format!("hook session-start --print-config {host}");
        let (result, run) = (home.json(&line, 0), home.loopx(&line));
        assert_eq!(home.short(&result["config_path"]), format!("~/{file}"));
        assert_eq!(serde_json::from_slice::<Value>(&run.output.stdout).unwrap(), result["config"]);
        let said = String::from_utf8_lossy(&run.output.stderr);
        assert!(said.contains(result["config_path"].as_str().unwrap()), "{said}");
        assert_eq!(said.contains("trust"), host == "codex");
        let mut moved = home.loopx_command(&format!("--json {line}"));
        let moved = home.run(moved.env(variable, home.path("moved"))).json(0);
        assert!(home.short(&moved["config_path"]).starts_with("~/moved/"));
    }
    let refused = home.json("hook session-start --print-config codex --agent-id 'a;b'", 1);
    assert_eq!(refused["error_code"], "invalid_request");
    assert!(untouched(&home.path("")) == before);
}
