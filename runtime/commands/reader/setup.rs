//! Setting the reader up: the entry for a host, and the check of its settings.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loopx_platform::{find_programs, resolve};
use loopx_reader::ego::Ego;
use loopx_reader::{Origins, Provider};
use serde::Serialize;
use serde_json::json;

use super::{settings, until_signalled};
use crate::context::Context;
use crate::settings::{ConfigHost, Process, Variable};
use crate::ui::{Check, Code, Failure, Page, Reply, Report, checks, escape_json, ticked};

const EGO_COMMAND: &str = "ego-browser";

#[derive(Debug, Serialize)]
struct Entry {
    host: ConfigHost,
    name: &'static str,
    command: String,
    args: Vec<&'static str>,
    env: BTreeMap<&'static str, String>,
}

/// The host's entry. It copies the variables that are set, so the host gets what passed `--check`.
pub(crate) fn entry(context: &Context<'_>, host: ConfigHost, is_anonymous: bool) -> Reply {
    let process = context.process;
    let or = |variable: Variable, default: &str| {
        (variable.name(), process.exact_text(variable).unwrap_or_else(|| default.to_owned()))
    };
    let mut entry = Entry {
        host,
        name: "loopx_anonymous_source_read",
        command: own_path(process).to_string_lossy().into_owned(),
        args: vec!["reader"],
        env: [or(Variable::ReaderOrigins, "*")].into(),
    };
    if is_anonymous {
        entry.args.push("--anonymous");
    } else {
        let ego = find_ego(process).unwrap_or_else(|| {
            let message = format!("`{EGO_COMMAND}` was not found, so put its path in the entry");
            context.warn(message);
            Path::new("/path/to").join(EGO_COMMAND)
        });
        entry.name = "loopx_ego_source_read";
        entry.env.extend([
            (Variable::ReaderBin.name(), ego.to_string_lossy().into_owned()),
            or(Variable::ReaderTaskSpace, "auto"),
            or(Variable::ReaderPage, "p1"),
        ]);
    }
    if let Err(fault) = Origins::parse(process.exact_text(Variable::ReaderOrigins).as_deref()) {
        context.warn(format!("every read would fail. {}", fault.hint));
    }
    let place = match host {
        ConfigHost::Codex => {
            format!("append this to {}", ticked(&host.file(process, "config.toml")))
        }
        ConfigHost::ClaudeCode => {
            "merge this into a project's `.mcp.json`, or into `~/.claude.json`".into()
        }
    };
    context.note(format!("{place}, then restart the agent when it is idle"));
    Reply::new(entry, None)
}

/// The path of Ego's command. Links are left unresolved, since an upgrade repoints them.
fn find_ego(process: &Process) -> Option<PathBuf> {
    let usual =
        process.dirs.home.as_ref().map(|home| home.join(".local").join("bin").into_os_string());
    let folders = process.variable(Variable::Path).into_iter().chain(usual.as_deref());
    let found = folders.flat_map(|folders| find_programs(EGO_COMMAND, folders));
    settings(process).bin.into_iter().chain(found).find_map(|path| process.absolute(&path).ok())
}

/// This program's absolute path, since a host may have another `PATH`. A package manager's link is
/// preferred to the versioned file behind it.
fn own_path(process: &Process) -> PathBuf {
    let this = env::current_exe().unwrap_or_else(|_| "loopx".into());
    let on_path = find_programs("loopx", process.search_path());
    let is_this = |path: &PathBuf| path.is_absolute() && resolve(path).ok() == resolve(&this).ok();
    on_path.into_iter().find(is_this).unwrap_or(this)
}

impl Report for Entry {
    fn show(&self, page: &mut Page) {
        let Self { name, command, args, env, .. } = self;
        let text = match self.host {
            ConfigHost::ClaudeCode => {
                format!(
                    "{:#}",
                    json!({"mcpServers": {*name: {"command": command, "args": args, "env": env}}})
                )
            }
            // A JSON string or list of strings is TOML too.
            ConfigHost::Codex => {
                let variables = env.iter().map(|(key, value)| format!("{key} = {}", json!(value)));
                let lines = [
                    format!("\n[mcp_servers.{name}]"),
                    format!("command = {}\nargs = {}", json!(command), json!(args)),
                    // Above the reader's own 30 seconds, so that its error arrives.
                    "tool_timeout_sec = 40".to_owned(),
                    format!("\n[mcp_servers.{name}.env]"),
                ];
                lines.into_iter().chain(variables).collect::<Vec<_>>().join("\n")
            }
        };
        text.lines().for_each(|line| page.line(escape_json(line)));
    }
}

#[derive(Debug, Serialize)]
struct Checked {
    checks: Vec<Check>,
}

impl Report for Checked {
    fn show(&self, page: &mut Page) {
        checks::show(page, &self.checks);
    }
}

pub(crate) fn check(context: &Context<'_>, is_anonymous: bool) -> Reply {
    let process = context.process;
    let origins = match Origins::parse(process.exact_text(Variable::ReaderOrigins).as_deref()) {
        Ok(Origins::Public) => Ok("every HTTPS origin with a public name may be read".into()),
        Ok(Origins::Listed(origins)) => {
            let names: Vec<_> =
                origins.iter().map(|origin| origin.requested().trim_end_matches('/')).collect();
            Ok(format!("only these origins may be read: {}", names.join(", ")))
        }
        Err(fault) => Err(checks::failed("no origin may be read", fault.hint)),
    };
    let mut checks = vec![Check::required("origins", origins)];
    if !is_anonymous {
        let ego = Arc::new(Ego::new(settings(process)));
        let asked = Arc::clone(&ego);
        let Some(findings) =
            until_signalled(context.interrupt, move || asked.diagnose(), || ego.close())
        else {
            return Failure::new(Code::Interrupted, "interrupted before Ego answered").into();
        };
        checks.extend(findings.into_iter().map(|finding| {
            let explain = |(cause, advice)| checks::failed(cause, advice);
            Check::required(finding.id, finding.verdict.map_err(explain))
        }));
    }
    let failure = checks::failure(&checks);
    Reply::new(Checked { checks }, failure)
}
