//! `loopx mcp` on the wire: what it offers, and what it does with lines that are no requests.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::fixtures::board::Board;
use crate::support::home::Home;
use crate::support::mcp_client::Mcp;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const MIB: usize = 1 << 20;

fn call(id: impl Into<Value>, name: &str, arguments: &Value) -> Value {
    let params = json!({"name": name, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": params})
}

/// A ping with `text` in a string, and its id last, where the TypeScript client writes it.
fn ping_with(text: &[u8]) -> Vec<u8> {
    let start = br#"{"method":"ping","params":{"id":1,"text":"}\"\\"#;
    [start, text, br#""},"jsonrpc":"2.0","id":"last"}"#].concat()
}

fn tools(flags: &str) -> Vec<Value> {
    let home = Home::new();
    let mut mcp = Mcp::start(home.loopx_command(&format!("mcp {flags}")));
    serde_json::from_value(mcp.result("tools/list", json!({}))["tools"].take()).unwrap()
}

fn names(tools: &[Value], wanted: impl Fn(&Value) -> bool) -> String {
    let names = tools.iter().filter(|tool| wanted(tool)).map(|tool| tool["name"].as_str().unwrap());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_bad_line_gets_an_error_and_the_server_goes_on() {
    let padding = MIB - ping_with(b"").len();
    let nested = format!(r#"{{"params":{}{},"id":6}}"#, "[".repeat(9999), "]".repeat(9999));
    let cases: [(&[u8], i32, Value); 14] = [
        (b"hello", PARSE_ERROR, Value::Null),
        (br#"{"jsonrpc":"2.0","id":"#, PARSE_ERROR, Value::Null),
        (&ping_with(b"\xff"), PARSE_ERROR, json!("last")),
        (&ping_with(br"\ud800"), PARSE_ERROR, json!("last")),
        (nested.as_bytes(), PARSE_ERROR, json!(6)),
        (b"7", INVALID_REQUEST, Value::Null),
        (br#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, INVALID_REQUEST, Value::Null),
        (br#"{"jsonrpc":"2.0","id":3}"#, INVALID_REQUEST, json!(3)),
        (br#"{"jsonrpc":"1.0","id":4,"method":"ping"}"#, INVALID_REQUEST, json!(4)),
        (br#"{"jsonrpc":"2.0","id":5,"method":5}"#, INVALID_REQUEST, json!(5)),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, INVALID_REQUEST, Value::Null),
        (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, INVALID_REQUEST, Value::Null),
        (&ping_with(&vec![b'x'; padding + 1]), INVALID_REQUEST, json!("last")),
        (&vec![b'{'; 2 * MIB], INVALID_REQUEST, Value::Null),
    ];
    let home = Home::new();
    let mut mcp = Mcp::spawn(home.loopx_command("mcp"));
    for is_initialized in [false, true] {
        for (index, (line, code, id)) in cases.iter().enumerate() {
            mcp.send_raw(&[line, &b"\n"[..]].concat());
            let reply = mcp.reply();
            assert_eq!([&reply["error"]["code"], &reply["id"]], [&json!(code), id], "{index}");
        }
        // None of these is answered, or the next reply would have another id.
        mcp.send_raw(b"\xef\xbb\xbf\n \t\r\n");
        mcp.send(&json!({"jsonrpc": "2.0", "id": 99, "result": {}}));
        mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/unheard_of"}));
        for line in [ping_with(&vec![b'x'; padding]), [ping_with(b""), b"\r".into()].concat()] {
            mcp.send_raw(&[line, b"\n".into()].concat());
            assert_eq!(mcp.reply(), json!({"jsonrpc": "2.0", "id": "last", "result": {}}));
        }
        assert_eq!(mcp.request("tools/list", json!({}))["result"].is_object(), is_initialized);
        if !is_initialized {
            assert!(mcp.request("initialize", json!({}))["error"].is_object());
            mcp.initialize();
        }
    }
    for (method, params, code) in [
        ("resources/list", json!({}), -32601),
        ("tools/call", json!({"name": "rm"}), -32602),
        ("tools/call", json!({"name": "status", "arguments": []}), -32602),
    ] {
        assert_eq!(mcp.request(method, params)["error"]["code"], code);
    }
    assert!(mcp.close().success());
    assert_eq!(home.files(""), [""; 0]);
}

#[test]
fn the_version_that_has_batches_gets_each_answered_in_one_line() {
    let home = Home::new();
    let mut mcp = Mcp::spawn(home.loopx_command("mcp"));
    let client = json!({"name": "test", "version": "0"});
    mcp.result(
        "initialize",
        json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client}),
    );
    // Notifications alone get no answer, not even an empty one.
    mcp.send(&json!([{"jsonrpc": "2.0", "method": "notifications/initialized"}]));
    for refused in [json!([]), json!(vec![0; 257])] {
        mcp.send(&refused);
        assert_eq!(mcp.reply()["error"]["code"], INVALID_REQUEST);
    }
    let start =
        |id| call(id, "start_goal", &json!({"goal_text": format!("Task {id}"), "new_agent": true}));
    let batch = (0..40).map(start).chain([json!(7), json!({"jsonrpc": "2.0", "id": 40})]);
    mcp.send(&batch.collect());
    mcp.end_input();
    let answers: Vec<Value> = serde_json::from_value(mcp.reply()).unwrap();
    let agents: BTreeSet<_> = answers
        .iter()
        .filter_map(|it| it["result"]["structuredContent"]["agent_id"].as_str())
        .collect();
    let errors = answers.iter().filter(|it| it["error"]["code"] == INVALID_REQUEST);
    assert_eq!((answers.len(), agents.len(), errors.count()), (42, 40, 2));
    assert!(mcp.close().success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_line_is_not_kept() {
    let home = Home::new();
    let mut mcp = Mcp::start(home.loopx_command("mcp"));
    let status = format!("/proc/{}/status", mcp.id());
    let peak = || {
        let status = fs_err::read_to_string(&status).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
        words.nth(1).unwrap().parse::<usize>().unwrap() * 1024
    };
    let before = peak();
    mcp.send_raw(&[ping_with(&vec![b'x'; 12 * MIB]), b"\n".into()].concat());
    assert_eq!(mcp.reply()["id"], "last");
    assert!(peak() < before + 6 * MIB);
}

#[test]
fn the_end_of_the_input_waits_for_every_answer() {
    let board = Board::new();
    assert_eq!(board.home.loopx("mcp").transcript(), "exit 0\n--- stdout\n--- stderr\n");
    let mut mcp = Mcp::start(board.home.loopx_command("--json mcp"));
    let calls: Vec<_> = (0..40).map(|id| call(id, "registry", &json!({})).to_string()).collect();
    // The last call has no line break.
    mcp.send_raw(calls.join("\n").as_bytes());
    mcp.end_input();
    let mut ids = [(); 40].map(|()| mcp.reply()).map(|reply| {
        assert_eq!(reply["result"]["isError"], false, "{reply:#}");
        reply["id"].as_u64().unwrap()
    });
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..40));
    assert!(mcp.close().success());
}

#[test]
fn a_call_that_waits_for_the_state_holds_up_no_other() {
    let board = Board::new();
    let files = board.home.files("");
    let state = files
        .iter()
        .find(|file| std::fs::read(board.home.path(file)).unwrap().starts_with(b"SQLite format 3"));
    let holder = rusqlite::Connection::open(board.home.path(state.unwrap())).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();

    let mut mcp = Mcp::start(board.home.loopx_command("mcp"));
    let add = |id: &str, text| call(id, "todo_add", &json!({"role": "agent", "text": text}));
    mcp.send(&add("kept", "Brew"));
    mcp.send(&add("kept", "Spill"));
    assert_eq!(mcp.reply()["error"]["code"], INVALID_REQUEST);
    mcp.send(&add("dropped", "Pour"));
    let cancel = json!({"requestId": "dropped"});
    mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancel}));
    mcp.result("ping", json!({}));
    mcp.end_input();
    drop(holder);
    assert_eq!(mcp.reply()["result"]["structuredContent"]["added"], true);
    assert!(mcp.close().success());
    assert!(!board.ok("todo list").to_string().contains("Spill"));
}

#[test]
fn the_server_offers_only_tools_and_gives_each_answer_in_both_forms() {
    let board = Board::new();
    let mut mcp = Mcp::spawn(board.home.loopx_command("mcp"));
    let server = mcp.initialize();
    assert_eq!(server["capabilities"], json!({"tools": {}}));
    assert_eq!(server["serverInfo"]["name"], "loopx");
    assert!(server["instructions"].as_str().unwrap().contains("`quota_should_run` first"));
    for (goal, ok) in [("demo", true), ("other", false)] {
        let result = mcp.tool("quota_should_run", json!({"goal_id": goal, "agent_id": "alice"}));
        let text = result["content"][0]["text"].as_str().unwrap();
        assert!(text.starts_with(&format!(r#"{{"ok":{ok},"#)), "{text}");
        assert_eq!(text.parse::<Value>().unwrap(), result["structuredContent"]);
        assert_eq!(result["isError"], !ok);
    }
}

#[test]
fn every_tool_has_a_plain_typed_schema_and_a_row_in_the_docs() {
    let docs = include_str!("../../../docs/reference/mcp.md");
    for tool in tools("") {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        assert!(docs.contains(&format!("| `{name}` | `loopx ")), "{name}");
        assert_eq!(schema["additionalProperties"], false);
        let properties = schema["properties"].as_object().unwrap();
        for (key, property) in properties {
            let one = property.get("items").unwrap_or(property);
            let kind = one["type"].as_str().unwrap_or_else(|| panic!("{name}.{key}: {one}"));
            assert!(["string", "integer", "number", "boolean"].contains(&kind), "{name}.{key}");
        }
        for key in schema["required"].as_array().unwrap() {
            assert!(properties.contains_key(key.as_str().unwrap()), "{name}.{key}");
        }
    }
}

#[test]
fn annotations_follow_the_flags() {
    const READS: &str = "quota_should_run status registry review_packet history doctor host_surface todo_list \
                         task_lease_inspect status_full";
    const OVERWRITES: &str =
        "todo_update todo_complete task_lease_renew task_lease_transfer task_lease_release";
    let hinted = |tools: &[Value], hint: &str, value: bool| {
        names(tools, |tool| tool["annotations"][hint].as_bool().unwrap() == value)
    };
    let previews = |tools: &[Value]| {
        names(tools, |tool| tool["description"].as_str().unwrap().contains("only previews"))
    };
    let usual = tools("");
    assert_eq!(hinted(&usual, "readOnlyHint", true), format!("{READS} operator_gate reward"));
    assert_eq!(
        hinted(&usual, "destructiveHint", true),
        format!("{OVERWRITES} todo_cancel todo_reopen")
    );
    assert_eq!(hinted(&usual, "idempotentHint", false), "refresh_state start_goal");
    assert_eq!(previews(&usual), "operator_gate reward");

    let most = tools("--allow-user-decisions");
    assert_eq!(hinted(&most, "readOnlyHint", true), READS);
    assert_eq!(
        hinted(&most, "destructiveHint", true),
        format!("{OVERWRITES} operator_gate reward todo_cancel todo_reopen")
    );
    assert_eq!(hinted(&most, "idempotentHint", false), "refresh_state operator_gate start_goal");
    assert_eq!(hinted(&most, "openWorldHint", true), "");
    assert_eq!(previews(&most), "");

    let least = tools("--read-only");
    assert_eq!(hinted(&least, "readOnlyHint", false), "");
    assert_eq!(hinted(&least, "destructiveHint", true), "");
    assert_eq!(previews(&least), hinted(&most, "readOnlyHint", false));
    Home::new().loopx("mcp --read-only --allow-user-decisions").exits(2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_person_at_a_terminal_is_told_what_is_waiting() {
    let home = Home::new();
    let script = home.command("script").args(["-qec", "loopx mcp >out", "/dev/null"]).output();
    let Some(output) = crate::support::needs::need("`script`", script.ok()) else { return };
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(shown.starts_with("note: this is an MCP server"), "{shown}");
    assert_eq!((shown.lines().count(), home.read("out").as_str()), (1, ""));
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_that_cannot_be_written_ends_the_server_with_an_error() {
    let run = Home::new().sh("yes | loopx --json mcp >/dev/full");
    assert!(run.exits(1).transcript().contains("error: cannot talk to the agent: No space left"));
    let run = Home::new().sh("yes | { loopx mcp; echo ended $? >&2; } | true");
    assert!(run.transcript().contains("ended 0"), "{}", run.transcript());
}
