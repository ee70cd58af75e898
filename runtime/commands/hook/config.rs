//! `--print-config`: the entry that makes a host run the hook.

use std::path::MAIN_SEPARATOR;

use loopx_lifecycle::{AgentId, GoalId};
use loopx_platform::shell_command;
use serde::Serialize;

use super::session::{Arguments, host_output};
use crate::context::Context;
use crate::settings::ConfigHost;
use crate::ui::{Failure, Page, Reply, Report, escape_json, ticked};

/// A read waits a minute for a writer that is stuck, and a session should not.
const TIMEOUT_SECONDS: u32 = 10;
/// What a session is told if the hook cannot run. It has no backslash, which `echo` may alter.
const MISSING: &str = "The LoopX hook could not run: loopx is missing from PATH, or is another \
    version. Before any work on a LoopX goal, run `loopx doctor`; if that is not found, ask the \
    user to reinstall LoopX.";

#[derive(Debug, Serialize)]
struct Printed {
    host: ConfigHost,
    config_path: String,
    config: Settings,
}

#[derive(Debug, Serialize)]
struct Settings {
    hooks: Events,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Events {
    session_start: [Group; 1],
}

/// A group has no matcher, so it also runs after a resume or compaction that may lose the packet.
#[derive(Debug, Serialize)]
struct Group {
    hooks: [Handler; 1],
}

#[derive(Debug, Serialize)]
struct Handler {
    r#type: &'static str,
    command: String,
    timeout: u32,
}

impl Report for Printed {
    fn show(&self, page: &mut Page) {
        let json = serde_json::to_string_pretty(&self.config).expect("every key is a string");
        json.lines().for_each(|line| page.line(escape_json(line)));
    }
}

pub(super) fn print(
    context: &Context<'_>,
    host: ConfigHost,
    arguments: &Arguments,
) -> Result<Reply, Failure> {
    let command = command(context.lifecycle()?.invocation, arguments)?;
    let name = if host == ConfigHost::Codex { "hooks.json" } else { "settings.json" };
    let file = host.file(context.process, name);
    context.note(format!("put this in {}, beside any hooks that are there", ticked(&file)));
    if host == ConfigHost::Codex {
        context
            .note("Codex runs a new or changed hook only once you trust it under `/hooks`".into());
    }
    let handler = Handler { r#type: "command", command, timeout: TIMEOUT_SECONDS };
    let config = Settings { hooks: Events { session_start: [Group { hooks: [handler] }] } };
    Ok(Reply::new(Printed { host, config_path: file.display().to_string(), config }, None))
}

fn command(invocation: Vec<String>, arguments: &Arguments) -> Result<String, Failure> {
    // On Windows a host may use Git Bash, which drops a bare backslash.
    let mut words: Vec<_> =
        invocation.into_iter().map(|word| word.replace(MAIN_SEPARATOR, "/")).collect();
    words.extend(["hook".into(), "session-start".into()]);
    if let Some(name) = &arguments.goal_id {
        let goal = name.parse::<GoalId>().map_err(|error| error.within("--goal-id"))?;
        words.extend(["--goal-id".into(), goal.to_string()]);
    }
    if let Some(name) = &arguments.agent_id {
        let agent = name.parse::<AgentId>().map_err(|error| error.within("--agent-id"))?;
        words.extend(["--agent-id".into(), agent.to_string()]);
    }
    let hook = shell_command(words);
    // Windows PowerShell has no `||`.
    if std::env::consts::FAMILY == "windows" {
        return Ok(hook);
    }
    // The hook itself always succeeds, so a failure means that it was never reached.
    Ok(format!("{hook} || {}", shell_command(["echo", &host_output(MISSING)])))
}
