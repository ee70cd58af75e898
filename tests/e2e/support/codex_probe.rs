//! Asking the real Codex what it loads.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::mcp_client::Mcp;
use crate::support::peers::Peers;

#[derive(Debug, Deserialize)]
pub(crate) struct Listing {
    /// The skills, sorted by name, without those that Codex ships.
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

pub(crate) const CODEX: &str = "npm/node_modules/.bin/codex";

/// Codex's app server, which speaks JSON-RPC a line at a time, as an MCP server does.
pub(crate) fn app_server(mut codex: Command) -> Mcp {
    codex.arg("app-server").stderr(Stdio::null());
    let mut server = Mcp::spawn(codex).with_notifications();
    server.result("initialize", json!({"clientInfo": {"name": "probe", "version": "0"}}));
    server.send(&json!({"method": "initialized"}));
    server
}

/// What Codex finds when it is started in `folder`.
pub(crate) fn list_skills(peers: &Peers, home: &Home, folder: &Path) -> Listing {
    let mut server = app_server(peers.command(home, CODEX));
    let reply = server.request("skills/list", json!({"cwds": [folder], "forceReload": true}));
    server.close();

    let mut listing = Listing::deserialize(&reply["result"]["data"][0])
        .unwrap_or_else(|error| panic!("{error}: {reply:#}"));
    listing.skills.retain(|skill| skill.scope != "system");
    listing.skills.sort_by(|a, b| a.name.cmp(&b.name));
    listing
}
