//! Asking the real Claude Code which slash commands it has.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::peers::Peers;

/// A timeout, so that a host that never answers fails the test instead of hanging it.
const PATIENCE: Duration = Duration::from_mins(3);

#[derive(Debug, Deserialize)]
pub(crate) struct SlashCommand {
    pub(crate) name: String,
    pub(crate) description: String,
}

/// Claude Code's slash commands, its built-in ones too, sorted by name. This runs the home's start
/// hooks.
pub(crate) fn list_commands(peers: &Peers, home: &Home) -> Vec<SlashCommand> {
    list_commands_in(peers, home, "")
}

/// Like [`list_commands`], for a session that starts in `folder` of the home.
pub(crate) fn list_commands_in(peers: &Peers, home: &Home, folder: &str) -> Vec<SlashCommand> {
    let mut command = peers.command(home, "hosts/node_modules/.bin/claude");
    command
        .current_dir(home.path(folder))
        .args([
            "-p",
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
            "--verbose",
        ])
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let mut host =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, output) = (host.stdin.take().unwrap(), host.stdout.take().unwrap());
    let (sender, replies) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        lines
            .filter_map(|line| serde_json::from_str::<Value>(&line).ok())
            .filter(|message| message["type"] == "control_response")
            .try_for_each(|reply| sender.send(reply))
    });
    let request =
        json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}});
    writeln!(input, "{request}").unwrap();
    let reply = replies.recv_timeout(PATIENCE).expect("Claude Code answers");
    // Claude Code exits when its input ends.
    drop(input);
    host.wait().unwrap();

    let mut commands = Vec::<SlashCommand>::deserialize(&reply["response"]["response"]["commands"])
        .unwrap_or_else(|error| panic!("{error}: {reply:#}"));
    commands.sort_by(|a, b| a.name.cmp(&b.name));
    commands
}
