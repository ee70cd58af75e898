//! The reader before any page: its tools, its refusals, `--check` and `--print-config`.

use std::process::Command;

use serde_json::{Value, json};
use snapbox::{assert_data_eq, str};

use crate::fixtures::board::pick;
use crate::support::home::Home;
use crate::support::mcp_client::Mcp;

const ORIGINS: &str = "LOOPX_EGO_READ_ORIGINS";

/// A reader whose `ego-browser` is a file that cannot run, so a call that got as far as Ego would
/// say so.
fn reader(home: &Home, flags: &str, origins: &str) -> Command {
    home.write("ego", "");
    let mut command = home.loopx_command(&format!("reader {flags}"));
    command.env("LOOPX_EGO_READ_BIN", "~/ego").env("LOOPX_EGO_READ_TASK_SPACE", "auto");
    command.env(ORIGINS, origins);
    command
}

#[track_caller]
fn error(mcp: &mut Mcp, tool: &str, arguments: Value) -> String {
    let result = mcp.tool(tool, arguments);
    let text = result["content"][0]["text"].as_str().unwrap();
    if result["isError"] == true {
        return text.to_owned();
    }
    let answer: Value = text.parse().unwrap();
    assert_eq!((&answer, &answer["ok"]), (&result["structuredContent"], &json!(false)));
    assert!(answer["hint"].is_string());
    answer["error"].as_str().unwrap().to_owned()
}

#[test]
fn the_tools_only_read_and_state_their_bounds() {
    let home = Home::new();
    let list = |flags| {
        Mcp::start(home.loopx_command(flags)).result("tools/list", json!({}))["tools"].take()
    };
    let (tools, anonymous) = (list("reader"), list("reader --anonymous"));
    let names = "0/name 1/name 2/name 3/name";
    assert_eq!(
        pick(&tools, names),
        json!(["read_public_url", "read_public_image", "search_x", null])
    );
    assert_eq!(
        pick(&anonymous, names),
        json!(["read_public_url", "read_public_image", null, null])
    );
    let hints = json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": true});
    assert!(tools.as_array().unwrap().iter().all(|tool| tool["annotations"] == hints));
    let bounds = [
        "0/inputSchema/properties/url/maxLength",
        "1/inputSchema/properties/index/maximum",
        "2/inputSchema/properties/max_posts/maximum",
    ];
    assert_eq!(pick(&tools, &bounds.join(" ")), json!([8192, 127, 20]));
    assert_eq!(home.files(""), [""; 0]);
}

#[test]
fn a_call_is_judged_in_order_before_ego_is_started() {
    let home = Home::new();
    let mut mcp = Mcp::start(reader(&home, "", "https://a.test"));
    for (tool, arguments, expected) in [
        ("read_public_url", json!({}), "`url` must be a string."),
        ("read_public_image", json!({"url": "x", "index": null}), "`index` must be an integer."),
        ("read_public_image", json!({"url": "x", "index": 0.5}), "`index` must be an integer."),
        ("search_x", json!({"query": "x", "latest": "soon"}), "`latest` must be true or false."),
        ("run_script", json!({}), "There is no such tool: `tools/list` names them."),
        ("read_public_image", json!({"url": "x", "index": "128"}), "source_image_index_invalid"),
        ("read_public_image", json!({"url": "x", "index": "0"}), "source_url_invalid"),
        ("read_public_image", json!({"url": "x", "index": false}), "source_url_invalid"),
        ("search_x", json!({"query": "x", "max_posts": 21.0}), "source_search_input_invalid"),
        ("search_x", json!({"query": "x", "latest": "yes"}), "source_origin_not_authorized"),
        (
            "read_public_url",
            json!({"url": "https://b.test", "page": "p2"}),
            "source_origin_not_authorized",
        ),
        ("read_public_url", json!({"url": "https://a.test"}), "browser_read_unavailable"),
    ] {
        assert_eq!(error(&mut mcp, tool, arguments.clone()), expected, "{arguments}");
    }
    assert!(mcp.close().success());
}

#[test]
fn blank_origins_do_not_mean_all() {
    let (home, page) = (Home::new(), json!({"url": "https://a.test"}));
    for command in
        [reader(&home, "", " "), reader(&home, "--anonymous", " "), home.loopx_command("reader")]
    {
        assert_eq!(
            error(&mut Mcp::start(command), "read_public_url", page.clone()),
            "source_reader_not_configured"
        );
    }
}

#[test]
fn check_says_what_is_wrong() {
    let home = Home::new();
    assert_data_eq!(
        home.loopx("reader --check").transcript(),
        str![[r#"
exit 1
--- stdout
ok    every HTTPS origin with a public name may be read
fail  `LOOPX_EGO_READ_BIN` is not set
      set it to the absolute path of `ego-browser`
fail  `LOOPX_EGO_READ_TASK_SPACE` is not set
      set it to `auto`, or to the number of a space that is kept for this reader
ok    reads use page `p1`
--- stderr
error: `LOOPX_EGO_READ_BIN` is not set
hint: set it to the absolute path of `ego-browser`

"#]]
    );
    assert_data_eq!(
        home.run(&mut reader(&home, "--check --anonymous", "https://a.test,*")).transcript(),
        str![[r#"
exit 1
--- stdout
fail  no origin may be read
      Item 2 of `LOOPX_EGO_READ_ORIGINS` is no HTTPS origin. Set it to `*` alone, or to a list such as `https://example.com,https://x.com`.
--- stderr
error: no origin may be read
hint: Item 2 of `LOOPX_EGO_READ_ORIGINS` is no HTTPS origin. Set it to `*` alone, or to a list such as `https://example.com,https://x.com`.

"#]]
    );
    assert_data_eq!(
        home.run(&mut reader(&home, "--check --anonymous", "https://A.test:443/")).transcript(),
        str![[r#"
exit 0
--- stdout
ok    only these origins may be read: https://a.test
--- stderr

"#]]
    );
}

#[test]
fn the_printed_entry_starts_the_reader_with_the_same_settings() {
    let home = Home::new();
    let run = home.run(&mut reader(&home, "--print-config claude-code", "https://a.test"));
    let mut printed: Value = serde_json::from_slice(&run.exits(0).output.stdout).unwrap();
    let entry = printed["mcpServers"]["loopx_ego_source_read"].take();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = home.command(text(&entry["command"]));
    command.args(entry["args"].as_array().unwrap().iter().map(text));
    command.envs(entry["env"].as_object().unwrap().iter().map(|(name, value)| (name, text(value))));
    let mut mcp = Mcp::start(command);
    let errors = ["a", "b"].map(|name| {
        error(&mut mcp, "read_public_url", json!({"url": format!("https://{name}.test")}))
    });
    assert_eq!(errors, ["browser_read_unavailable", "source_origin_not_authorized"]);
    assert_eq!(home.files(""), ["ego"]);
}

#[cfg(unix)]
#[test]
fn an_entry_keeps_a_path_as_text() {
    let home = Home::new();
    let mut command = home.loopx_command("reader --print-config codex");
    command.env("LOOPX_EGO_READ_BIN", "/a \"b\"\n[c]\\\u{7f}");
    let printed = home
        .run(&mut command)
        .transcript()
        .replace(crate::support::home::binary().to_str().unwrap(), "LOOPX");
    assert_data_eq!(
        printed,
        snapbox::IntoData::raw(str![[r#"
exit 0
--- stdout

[mcp_servers.loopx_ego_source_read]
command = "LOOPX"
args = ["reader"]
tool_timeout_sec = 40

[mcp_servers.loopx_ego_source_read.env]
LOOPX_EGO_READ_BIN = "/a \"b\"\n[c]\\\u007f"
LOOPX_EGO_READ_ORIGINS = "*"
LOOPX_EGO_READ_PAGE = "p1"
LOOPX_EGO_READ_TASK_SPACE = "auto"
--- stderr
note: append this to `~/.codex/config.toml`, then restart the agent when it is idle

"#]])
    );
}
