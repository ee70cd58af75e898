//! Asking the real Codex which skills it loads.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::home::Home;
use crate::peers::Peers;

/// Only so that a host that never answers fails the test instead of hanging it.
const PATIENCE: Duration = Duration::from_mins(3);

#[derive(Debug, Deserialize)]
pub(crate) struct Listing {
    /// Sorted by name, without those that Codex ships.
    pub(crate) skills: Vec<Skill>,
    pub(crate) errors: Vec<Value>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) path: PathBuf,
    pub(crate) scope: String,
    pub(crate) enabled: bool,
}

/// What Codex finds when it is started in `folder`.
pub(crate) fn list_skills(peers: &Peers, home: &Home, folder: &Path) -> Listing {
    let mut command = peers.command(home, "npm/node_modules/.bin/codex");
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    let (sender, replies) = mpsc::channel::<Value>();
    thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        lines
            .filter_map(|line| serde_json::from_str(&line).ok())
            .try_for_each(|reply| sender.send(reply))
    });
    let mut send = |message: Value| {
        writeln!(input, "{message}").unwrap();
        let id = message.get("id")?;
        let mut incoming =
            std::iter::repeat_with(|| replies.recv_timeout(PATIENCE).expect("Codex answers"));
        incoming.find(|reply| reply["id"] == *id)
    };
    send(
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "probe", "version": "0"}}}),
    );
    send(json!({"method": "initialized"}));
    let reply = send(json!({"id": 2, "method": "skills/list", "params": {"cwds": [folder], "forceReload": true}})).unwrap();
    // The server ends with its input.
    drop(input);
    server.wait().unwrap();

    let mut listing = Listing::deserialize(&reply["result"]["data"][0])
        .unwrap_or_else(|error| panic!("{error}: {reply:#}"));
    listing.skills.retain(|skill| skill.scope != "system");
    listing.skills.sort_by(|a, b| a.name.cmp(&b.name));
    listing
}
