//! `loopx reader` with the official Python client and the real Codex, and checks of the stand-in
//! for Ego itself.

use serde_json::{Value, json};

use crate::fixtures::reader_pages_rig::{
    Answer, Launcher, SITE, StandIn, address, crash, failure, text,
};
use crate::support::codex_probe::{CODEX, app_server};
use crate::support::home::{Home, binary};
use crate::support::peers::Peers;

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/reader/peers.py");
const TOOLS: [&str; 3] = ["read_public_url", "read_public_image", "search_x"];

/// These checks share one test, so that Chromium starts only once.
#[test]
fn the_stand_in_behaves_as_ego_and_serves_the_official_python_client() {
    let Some(ego) = StandIn::start() else { return };
    both_readers_outlast_a_hard_stop_and_a_restart(&ego);
    the_official_python_client_calls_each_tool(&ego);
    a_run_reports_as_one_of_egos_does(&ego);
}

fn both_readers_outlast_a_hard_stop_and_a_restart(ego: &StandIn) {
    ego.side_by_side(&[|readers| {
        for path in ["/prompts", "/plain"] {
            assert_eq!(readers.both(&text(path)), failure("source_reader_not_agent_owned"));
        }
        for (action, created) in [("hand_back", 2), ("quit", 4)] {
            readers.ego.user(action);
            assert_eq!(readers.both(&text("/plain"))["title"], "plain");
            assert_eq!(readers.ego.user("look")["created"], created);
        }
        assert_eq!(readers.both(&address("https://unserved.test/")), crash());
    }]);
}

fn the_official_python_client_calls_each_tool(ego: &StandIn) {
    let url = format!("{SITE}/plain");
    let calls = json!([
        [TOOLS[0], {"url": url}],
        [TOOLS[1], {"url": url, "index": 0}],
        [TOOLS[2], {"query": "tea"}],
        [TOOLS[0], {"url": format!("{SITE}/unserved")}],
    ]);
    let python = ego.peers.command(&ego.home, "reference/bin/python");
    let mut python = ego.configure(python, Launcher::Piped);
    let run = ego.home.run(python.arg(CLIENT).arg(binary()).arg(calls.to_string()));
    let seen: Value = serde_json::from_slice(&run.exits(0).output.stdout).unwrap();

    assert_eq!(seen["tools"], json!(TOOLS));
    let [page, image, found, unserved] = [0, 1, 2, 3].map(|n| Answer::of_ours(&seen["results"][n]));
    assert_eq!(page.fields["text"], "Menu\nTea 茶\nBrew it.");
    image.shows_quarters(40, 20);
    assert_eq!(found.fields["posts"][0]["excerpt"], "tea");
    assert_eq!(unserved.fields, crash(), "this launcher exits with 0 even then");
}

fn a_run_reports_as_one_of_egos_does(ego: &StandIn) {
    let run = |launcher, code: &str| {
        let mut command = ego.home.command(ego.command(launcher));
        ego.home.run(command.args(["nodejs", "-e", code])).transcript()
    };
    let framed = |line| {
        format!("[ego-browser:notice] This is a stand-in.\n{line}\n[ego-browser:pages] p1\n")
    };
    let throws = "console.log(process.env.HOME, process.cwd()); await taskSpace(99)";
    let (held, error) = (framed("undefined /"), "Error: task space not found: 99\n");
    assert_eq!(
        run(Launcher::Open, throws),
        format!("exit 1\n--- stdout\n{held}--- stderr\n{error}")
    );
    let ending = "ego's nodejs process exited with code 1\n";
    assert_eq!(
        run(Launcher::Piped, throws),
        format!("exit 0\n--- stdout\n--- stderr\n{held}{error}{ending}")
    );

    let stopped = format!(
        "console.log('dropped'); const page = (await taskSpace('stopped')).page('p1');
         await page.goto('{SITE}/prompts').then(() => page.waitForFunction(() => false))"
    );
    assert_eq!(
        run(Launcher::Open, &stopped),
        "exit 1\n--- stdout\n--- stderr\nError: The user is in control\n"
    );
    assert_eq!(
        run(Launcher::Open, &format!("{stopped}.catch(() => console.log('dropped'))")),
        "exit 0\n--- stdout\nThe user has control. Stop, and wait to be handed it back.\n--- stderr\n"
    );
}

#[test]
fn codex_lists_the_tools_of_the_printed_entry() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let printed = home.loopx("reader --print-config codex");
    // The file has no line break at its end, as an editor may leave it.
    let earlier = "[history]\npersistence = \"none\"";
    home.write(
        ".codex/config.toml",
        [earlier.as_bytes(), &printed.exits(0).output.stdout].concat(),
    );

    let mut codex = app_server(peers.command(&home, CODEX));
    let server = codex.result("mcpServerStatus/list", json!({}))["data"][0].take();
    codex.close();
    assert_eq!(server["name"], "loopx_ego_source_read");
    let tools = server["tools"].as_object().unwrap();
    assert_eq!(tools.len(), TOOLS.len(), "{server:#}");
    for name in TOOLS {
        assert_eq!(tools[name]["annotations"]["readOnlyHint"], true, "{server:#}");
    }
}
