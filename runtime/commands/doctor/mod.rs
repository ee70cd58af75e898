//! `loopx doctor`: reads the install back, and itself writes nothing.

mod bundled;
mod host;
mod inventory;

use std::path::{Path, PathBuf};

use clap::Args;
use loopx_installer::bundled::Readback;
use loopx_installer::discovery::duplicate_names;
use loopx_installer::hosts::{self, Host};
use loopx_installer::update::Package;
use loopx_installer::{Error, Root, ego, skills};
use loopx_lifecycle::Lifecycle;
use loopx_lifecycle::facade::{Health, HealthCheck};
use loopx_platform::{find_command, find_programs, resolve};
use serde::Serialize;

use self::bundled::Bundled;
use self::host::{HostReadback, are_one_skill};
use crate::commands::bundled::{EgoView, stale_skills};
use crate::commands::lifecycle::sandbox;
use crate::context::Context;
use crate::settings::{AgentType, BUILD, Process, roots, running_binary};
use crate::ui::{Check, Code, Failure, Page, Reply, Report, Verdict, checks, ticked};

#[derive(Debug, Default, Args)]
#[command(after_help = "Examples:
  loopx doctor                            The default skills folder
  loopx doctor --agent-type claude-code   Claude Code's
  loopx doctor --host codex               Start Codex, and ask which skills it loads here
  loopx doctor --json                     For a program or an agent")]
pub(crate) struct Arguments {
    /// The folder that holds the bundled skills [default: as for `workflow-skills`]
    #[arg(long, value_name = "DIR")]
    skills_dir: Option<PathBuf>,
    /// The agent that should load the skills, which decides the default folder
    #[arg(long, value_name = "TYPE", value_parser = AgentType::parser())]
    agent_type: Option<AgentType>,
    /// Start this agent and ask which skills it loads here. It may run your hooks, but calls no model
    #[arg(long, value_name = "ID", value_parser = host::parser())]
    host: Option<&'static Host>,
    /// How long the agent may take to answer [default: 120]
    #[arg(long, value_name = "SECONDS", requires = "host", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

#[derive(Debug, Serialize)]
struct Diagnosis {
    version: &'static str,
    agent_type: Option<AgentType>,
    checks: Vec<Check>,
    /// The first fix among the checks.
    fix: Option<String>,
    skill_readback: Readback,
    ego_browser: Option<EgoView>,
    /// The host's own list of skills, if it was asked and answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    host_readback: Option<HostReadback>,
}

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> Result<Reply, Failure> {
    let diagnosis = diagnose(context, arguments)?;
    context.note_other_goals(None);
    let failure = checks::failure(&diagnosis.checks);
    Ok(Reply::new(diagnosis, failure))
}

/// The diagnosis for a server, whose answers must hold no path.
pub(crate) fn health(context: &Context<'_>) -> Health {
    let checks = diagnose(context, &Arguments::default()).map(|diagnosis| diagnosis.checks);
    let checks =
        checks.unwrap_or_else(|failure| vec![Check::required("ledger_readable", Err(failure))]);
    Health {
        version: BUILD.version,
        ready: checks.iter().all(|check| check.ok || !check.required),
        checks: checks
            .iter()
            .map(|check| HealthCheck { id: check.id, required: check.required, ok: check.ok })
            .collect(),
    }
}

fn diagnose(context: &Context<'_>, arguments: &Arguments) -> Result<Diagnosis, Failure> {
    let process = context.process;
    let hints = context.hints();
    let agent = arguments.agent_type.as_ref();
    let host = arguments.host.or(agent.map(AgentType::host)).unwrap_or(&hosts::CODEX);
    let Bundled { root, skill_readback, ego_browser, delivery, elsewhere, has_only_packs } =
        Bundled::read(context, arguments, host)?;
    let for_goals = |verdict: Verdict, excuse: &str| {
        verdict.or_else(|it| if has_only_packs { Ok(excuse.into()) } else { Err(it) })
    };
    let delivery =
        for_goals(delivery, "loopx's own skills are not installed; only goals need them");
    let launcher = for_goals(launcher(process), "your packs do not need this program on `PATH`");
    let scanned = root.map(|root| scanned_together(process, host, root)).unwrap_or_default();
    let in_each = |check: fn(&Root) -> Result<(), Error>, passed: &str| {
        scanned
            .iter()
            .try_for_each(|root| check(root).map_err(|error| hints.at(root.path()).explain(&error)))
            .map(|()| passed.to_owned())
    };
    let mut checks = vec![
        Check::required(
            "unfinished_transaction",
            in_each(skills::check_settled, "no install was interrupted"),
        ),
        Check::required(
            "ledger_readable",
            in_each(skills::check_ledger, "loopx's record of what it installed is readable"),
        ),
        Check::optional("host_skill_installation_readback", delivery),
        Check::optional("duplicate_skill_names", duplicates(host, &scanned)),
        Check::optional("launcher_on_path", launcher),
    ];
    let (readable, writable) = match context.lifecycle() {
        Ok(lifecycle) => (state_readable(&lifecycle), state_writable(context, &lifecycle)),
        Err(failure) => (Ok("no state database is configured".into()), Err(failure)),
    };
    checks.push(Check::required("state_readable", readable));
    checks.push(Check::optional(
        "state_writable",
        for_goals(writable, "no goals can be written; packs need none"),
    ));
    if let Some(ego) =
        ego_browser.as_ref().filter(|ego| ego.report.status != ego::Status::NotInstalled)
    {
        let verdict = if ego.report.next.is_none() {
            Ok(ego.report.reason.clone())
        } else {
            Err(ego.complaint())
        };
        checks.push(Check::optional("ego_browser_skill", verdict));
    }
    // A program may know the checks above by their positions.
    checks.extend(inventory::checks(context));
    checks.extend(elsewhere.map(|it| Check::optional("other_skill_readbacks", it)));
    checks.extend(
        stale_skills(context).map(|it| Check::optional("personal_skills_current", Err(it))),
    );
    let mut host_readback = None;
    if let Some(host) = arguments.host {
        host_readback = host::ask(context, host, arguments.timeout, &mut checks)?;
    }
    let fix = checks.iter().find_map(|check| check.fix.clone());
    Ok(Diagnosis {
        version: BUILD.version,
        agent_type: agent.cloned(),
        checks,
        fix,
        skill_readback,
        ego_browser,
        host_readback,
    })
}

/// `root`, followed by the host's other roots if `root` is one that the host scans here.
fn scanned_together(process: &Process, host: &Host, root: Root) -> Vec<Root> {
    let scanned = roots::scanned_by(process, host);
    let mut all: Vec<_> = scanned.iter().filter_map(|root| Root::new(&root.path).ok()).collect();
    if !all.contains(&root) {
        return vec![root];
    }
    all.retain(|other| *other != root);
    all.insert(0, root);
    all
}

fn duplicates(host: &Host, scanned: &[Root]) -> Verdict {
    let paths: Vec<_> = scanned.iter().map(|root| root.path().to_owned()).collect();
    let describe = |(name, folders): (String, Vec<PathBuf>)| {
        let folders: Vec<_> = folders.iter().map(|folder| ticked(folder).to_string()).collect();
        format!("`{name}` is in {}", folders.join(" and "))
    };
    // Where a host's way of searching is unknown, Codex's stands in for it.
    let rules = if host.scan.is_some() { host } else { &hosts::CODEX };
    let names = duplicate_names(rules, &paths).into_iter();
    let found: Vec<_> =
        names.filter(|(_, folders)| !are_one_skill(folders)).map(describe).collect();
    if found.is_empty() {
        return Ok(format!("no skill name occurs twice in the folders that {} reads", host.id));
    }
    // The skills of one pack are usually doubled together, so a few show the cause.
    let more = found.len().checked_sub(3).filter(|more| *more > 0);
    let more = more.map(|more| format!("and {more} more names occur twice"));
    Err(checks::failed(
        found.into_iter().take(3).chain(more).collect::<Vec<_>>().join("; "),
        "an agent may load either one: remove the other, with `loopx skills remove` if loopx installed it",
    ))
}

fn launcher(process: &Process) -> Verdict {
    let this = running_binary().map_err(|error| Failure::new(Code::Io, error))?;
    let folder = ticked(this.parent().unwrap_or(&this));
    let programs = find_programs("loopx", process.search_path());
    let Some(first) =
        programs.into_iter().next().or_else(|| find_command("loopx", process.search_path()))
    else {
        let cause = "`loopx` is not on `PATH`, so an agent cannot run it";
        return Err(checks::failed(cause, format_args!("add {folder} to `PATH`")));
    };
    if process
        .absolute(&first)
        .and_then(|path| resolve(&path))
        .is_ok_and(|real| real == this || is_npms_launcher(&real, &this))
    {
        return Ok(format!("`loopx` on `PATH` is this program, {}", ticked(&first)));
    }
    let cause = format!("`loopx` on `PATH` is another program, {}", ticked(&first));
    Err(checks::failed(cause, format_args!("put {folder} earlier on `PATH`")))
}

/// Where npm ran no scripts, the command is a script in the package that holds `binary`. On Windows
/// it is a script beside `node_modules`.
fn is_npms_launcher(command: &Path, binary: &Path) -> bool {
    let Some(package) = Package::npm_folder(binary) else {
        return false;
    };
    command.starts_with(package) || command.parent() == package.ancestors().nth(2)
}

fn state_readable(lifecycle: &Lifecycle) -> Verdict {
    let path = ticked(&lifecycle.location.database);
    match lifecycle.check_readable() {
        Ok(None) => Ok(format!("{path}: no database of goals yet; skills do not need one")),
        Ok(Some(1)) => Ok(format!("{path}: the state is sound, with 1 goal")),
        Ok(Some(goals)) => Ok(format!("{path}: the state is sound, with {goals} goals")),
        Err(mut error) => {
            error.message = format!("{path}: {}", error.message);
            // The library's advice is to run this command.
            let advice = match error.code {
                loopx_lifecycle::Code::StateDamaged => {
                    "restore it from a backup, or move it away to start without goals, with any `-journal` file beside it"
                }
                loopx_lifecycle::Code::StateUnavailable => {
                    "let this user, and the agent's sandbox, read and write it and its folder"
                }
                _ => return Err(error.into()),
            };
            Err(Failure::from(error).advise(advice))
        }
    }
}

fn state_writable(context: &Context<'_>, lifecycle: &Lifecycle) -> Verdict {
    match lifecycle.check_writable() {
        Ok(()) => Ok(format!(
            "the database of goals can be written; where it is turned on, {}",
            sandbox::for_codex(context, lifecycle)
        )),
        Err(_) => Err(checks::failed(
            "the state cannot be written, so goals can only be read",
            sandbox::advice(context, lifecycle),
        )),
    }
}

impl Report for Diagnosis {
    fn show(&self, page: &mut Page) {
        checks::show(page, &self.checks);
        if let Some(readback) = &self.host_readback {
            readback.show(page);
        }
    }
}
