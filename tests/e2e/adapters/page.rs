//! The page of `loopx serve`, in a real Chromium. `page.mjs` has the scenario and its checks.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::home::Home;
use crate::support::http_client::{Running, Served};
use crate::support::needs::need;
use crate::support::peers::Peers;

const SCENARIO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/adapters/page.mjs");

#[test]
fn chromium_shows_the_state_as_text_and_says_when_it_is_stale() {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut places = env::split_paths(&folders).map(|folder| folder.join("chromium"));
    let Some(chromium) = need("`chromium` on PATH", places.find(|path| path.is_file())) else {
        return;
    };
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let served = Served::start(home.loopx_command("--json serve --port 0"));
    let deciding = Served::start(
        home.loopx_command("--json serve --allow-user-decisions --runtime-root 'my state'"),
    );

    // `Peers::command` would cut Node off from the network, and so from the server.
    let mut node = home.command(peers.path("node/bin/node"));
    node.arg(SCENARIO).arg(peers.path("js/node_modules/playwright-core")).arg(chromium);
    node.args(env::var_os("LOOPX_TEST_SCREENSHOTS"));
    let mut node = Running(node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut tell = node.0.stdin.take().unwrap();
    let mut heard = BufReader::new(node.0.stdout.take().unwrap()).lines().map(Result::unwrap);

    writeln!(tell, "{}\n{}", served.page_url, deciding.page_url).unwrap();
    assert_eq!(heard.next().as_deref(), Some("lock the database"), "a check failed; see stderr");
    let holder = rusqlite::Connection::open(home.path("my state/loopx-state.sqlite3")).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    writeln!(tell, "locked").unwrap();
    assert_eq!(heard.next().as_deref(), Some("stop the server"), "a check failed; see stderr");
    served.stop();
    drop(tell);
    assert_eq!(heard.next().as_deref(), Some("passed"), "a check failed; see stderr");
    assert!(node.0.wait().unwrap().success());
}
