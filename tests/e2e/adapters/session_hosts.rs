//! The entry that `--print-config` gives, in a shell and in the real hosts.

use std::env;

use serde_json::{Value, json};

use crate::adapters::session_start::{context_in, told_by};
use crate::fixtures::board::{Board, pick};
use crate::support::codex_probe::{CODEX, app_server};
use crate::support::home::{Home, binary};
use crate::support::mcp_client::Mcp;
use crate::support::peers::Peers;

/// Writes the hook's entry to the file that `--print-config` names, and gives the entry's command.
fn paste_entry(home: &Home, flags: &str) -> String {
    let printed = home.json(&format!("hook session-start --print-config {flags}"), 0);
    home.write(&home.short(&printed["config_path"])[2..], printed["config"].to_string());
    printed["config"]["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap().into()
}

#[test]
fn the_entry_carries_its_flags_and_says_what_to_do_without_loopx() {
    let home = Home::new();
    let state = r#"--runtime-root "it's \$(my) state""#;
    for goal in ["one", "two"] {
        home.json(&format!("{state} bootstrap --project . --goal-id {goal}"), 0);
    }
    home.json(
        &format!("{state} register-agent --goal-id two --agent-id a --agent-id b --execute"),
        0,
    );
    let command = paste_entry(&home, &format!("codex {state} --goal-id two --agent-id b"));
    home.write("src/main.rs", "");
    let with_path = |folder: &std::path::Path| {
        let mut shell = home.command("/bin/sh");
        shell.args(["-c", &command]).env("PATH", folder).current_dir(home.path("src"));
        String::from_utf8(home.run(&mut shell).exits(0).output.stdout.clone()).unwrap()
    };
    let packet = told_by(&with_path(binary().parent().unwrap())).packet;
    assert_eq!(pick(&packet, "goal_id agent_id should_run"), json!(["two", "b", true]));
    assert_eq!(home.paste(&packet["quota_guard_command"])["should_run"], true);

    let missing = with_path(&home.path("bin"));
    let advice = context_in(&missing);
    assert!(advice.contains("`loopx doctor`") && advice.contains("reinstall"), "{advice}");
    // A loopx without the hook ends with a usage error, which must not reach the host.
    home.write("bin/loopx", "#!/bin/sh\nexit 2\n");
    home.set_mode("bin/loopx", 0o755);
    assert_eq!(with_path(&home.path("bin")), missing);
}

#[test]
fn claude_code_runs_the_entry_and_takes_its_context() {
    let Some(peers) = Peers::find() else { return };
    let board = Board::new();
    board.add("--role agent --text 'Write the parser'");
    let home = &board.home;
    paste_entry(home, "claude-code --agent-id bob");

    let mut command = peers.command(home, "hosts/node_modules/.bin/claude");
    let folders = [binary().parent().unwrap().to_owned(), peers.path("node/bin")];
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(folders.into_iter().chain(env::split_paths(&inherited))).unwrap();
    command.env("PATH", path).env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    command.args(["-p", "--input-format", "stream-json", "--output-format", "stream-json"]);
    command.args(["--verbose", "--debug-file"]).arg(home.path("debug.log"));
    let mut host = Mcp::spawn(command);
    let request = json!({"subtype": "initialize"});
    host.send(&json!({"type": "control_request", "request_id": "1", "request": request}));
    let (mut ran, mut is_ready) = (Value::Null, false);
    while ran.is_null() || !is_ready {
        let message = host.reply();
        is_ready |= message["type"] == "control_response";
        if message["subtype"] == "hook_response" {
            ran = message;
        }
    }
    host.close();

    assert_eq!(pick(&ran, "hook_event outcome stderr"), json!(["SessionStart", "success", ""]));
    let stdout = ran["stdout"].as_str().unwrap();
    let keys = "agent_id agent_lane_next_action/text";
    assert_eq!(pick(&told_by(stdout).packet, keys), json!(["bob", "[P1] Write the parser"]));
    // Only Claude Code's log shows whether it used the hook's output, or merely saw it.
    let taken = format!("provided additionalContext ({} chars)", context_in(stdout).len());
    assert!(home.read("debug.log").contains(&taken), "{}", home.read("debug.log"));
}

#[test]
fn codex_lists_the_entry_as_waiting_for_trust() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let command = paste_entry(&home, "codex --agent-id ada");
    let mut server = app_server(peers.command(&home, CODEX));
    let listed = server.result("hooks/list", json!({"cwds": [home.path("")]}))["data"][0].take();
    server.close();
    assert_eq!(pick(&listed, "errors warnings hooks/1"), json!([[], [], null]));
    assert_eq!(
        pick(&listed["hooks"][0], "eventName command timeoutSec enabled trustStatus"),
        json!(["sessionStart", command, 10, true, "untrusted"])
    );
}
