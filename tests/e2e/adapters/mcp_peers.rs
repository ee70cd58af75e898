//! The official MCP clients and the real hosts, each with `loopx mcp`.

#![cfg(unix)]

use std::env;
use std::process::Command;

use loopx_lifecycle::facade::OPERATIONS;
use serde_json::{Value, json};

use crate::fixtures::board::Board;
use crate::support::codex_probe::{CODEX, app_server};
use crate::support::home::Home;
use crate::support::peers::Peers;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/adapters/mcp_official");
const CLAUDE: &str = "hosts/node_modules/.bin/claude";

/// One turn of alice's. `client` makes a list of calls, and gives `tool_count` and `results`.
fn take_a_turn(client: impl FnOnce(&Home, &Value) -> Value) {
    let board = Board::new();
    let todo = board.add("--role agent --text 'Brew 茶'");
    let calls = json!([
        ["quota_should_run", {"agent_id": "alice"}],
        ["todo_claim", {"todo_id": todo, "claimed_by": "alice"}],
        ["todo_claim", {"todo_id": todo, "claimed_by": "bob"}],
        ["todo_complete",
            {"todo_id": todo, "claimed_by": "alice", "evidence": "Hot", "next_agent_todo": "Pour"}],
        ["refresh_state", {"agent_id": "alice"}],
        ["quota_spend_slot", {"agent_id": "alice", "slots": 1, "source": "heartbeat"}],
        ["operator_gate", {"decision": "defer", "reason_summary": "Later"}],
    ]);
    let seen = client(&board.home, &calls);
    assert_eq!(seen["tool_count"], OPERATIONS.len());
    let results = seen["results"].as_array().unwrap();
    let outcomes = results.iter().map(|result| {
        let code = result["structuredContent"]["error_code"].as_str();
        assert_eq!(result["isError"], code.is_some(), "{result:#}");
        code.unwrap_or("ok")
    });
    assert_eq!(
        outcomes.collect::<Vec<_>>().join(" "),
        "ok ok claim_owner_mismatch ok ok ok authority_required",
        "{seen:#}"
    );
    assert_eq!(results[0]["structuredContent"]["agent_lane_next_action"]["text"], "[P1] Brew 茶");
    assert_eq!(board.todo(&todo)["status"], "done");
    assert_eq!(board.ok("registry")["goals"][0]["quota"]["spent_slots"], 1);
}

fn printed(home: &Home, command: &mut Command) -> String {
    String::from_utf8(home.run(command).exits(0).output.stdout.clone()).unwrap()
}

/// A peer's command that also finds the `loopx` under test.
fn peer(peers: &Peers, home: &Home, program: &str) -> Command {
    let mut command = peers.command(home, program);
    let path = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH"));
    let own = crate::support::home::binary().parent().unwrap().to_owned();
    let path = env::join_paths([own].into_iter().chain(env::split_paths(path.unwrap())));
    command.env("PATH", path.unwrap());
    command
}

/// Runs the line of the docs that starts with `start`.
fn register(home: &Home, mut host: Command, start: &str) {
    let line =
        include_str!("../../../docs/reference/mcp.md").lines().find(|line| line.starts_with(start));
    let line = line.unwrap().replace("$XDG_DATA_HOME", home.path("data").to_str().unwrap());
    printed(home, host.args(&shlex::split(&line).unwrap()[1..]));
}

#[test]
fn the_official_python_client_takes_a_turn() {
    let Some(peers) = Peers::find() else { return };
    take_a_turn(|home, calls| {
        let mut python = peer(&peers, home, "reference/bin/python");
        printed(home, python.args([format!("{SCRIPT}.py"), calls.to_string()])).parse().unwrap()
    });
}

#[test]
fn the_official_typescript_client_takes_a_turn() {
    let Some(peers) = Peers::find() else { return };
    take_a_turn(|home, calls| {
        let mut node = peer(&peers, home, "node/bin/node");
        node.args([format!("{SCRIPT}.mjs"), calls.to_string()]).arg(peers.path("js"));
        printed(home, &mut node).parse().unwrap()
    });
}

/// Makes the calls in a session of Codex's that starts in the home.
fn through_codex(codex: Command, home: &Home, calls: &Value) -> Value {
    let mut server = app_server(codex);
    let status = server.result("mcpServerStatus/list", json!({}))["data"][0].take();
    assert_eq!(status["toolsError"], Value::Null);
    let thread = server.result("thread/start", json!({"cwd": home.path("")}))["thread"].take();
    let results = calls.as_array().unwrap().iter().map(|call| {
        let call = json!({
            "threadId": thread["id"], "server": "loopx", "tool": call[0], "arguments": call[1],
        });
        server.result("mcpServer/tool/call", call)
    });
    let results: Vec<_> = results.collect();
    server.close();
    json!({"tool_count": status["tools"].as_object().unwrap().len(), "results": results})
}

#[test]
fn codex_takes_a_turn() {
    let Some(peers) = Peers::find() else { return };
    take_a_turn(|home, calls| {
        register(home, peer(&peers, home, CODEX), "codex mcp add loopx -- ");
        through_codex(peer(&peers, home, CODEX), home, calls)
    });
}

#[test]
fn codex_finds_a_moved_state_only_when_registered_with_the_variable() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let moved = |mut command: Command| {
        command.env("XDG_DATA_HOME", home.path("data"));
        command
    };
    printed(&home, &mut moved(home.loopx_command("bootstrap")));
    for (start, count) in [("codex mcp add loopx -- ", 0), ("codex mcp add loopx --env", 1)] {
        register(&home, peer(&peers, &home, CODEX), start);
        let codex = moved(peer(&peers, &home, CODEX));
        let seen = through_codex(codex, &home, &json!([["registry", {}]]));
        let goals = seen["results"][0]["structuredContent"]["goals"].as_array().unwrap();
        assert_eq!(goals.len(), count);
    }
}

#[test]
fn claude_code_connects() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    home.write("project/.git/HEAD", "ref: refs/heads/main\n");
    let project = home.path("project");
    let trust = json!({"projects": {project.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    home.write(".claude.json", trust.to_string());
    register(&home, peer(&peers, &home, CLAUDE), "claude mcp add");
    let mut claude = peer(&peers, &home, CLAUDE);
    let list = printed(&home, claude.args(["mcp", "list"]).current_dir(project));
    assert!(list.contains("loopx: loopx mcp - ✔ Connected"), "{list}");
}
