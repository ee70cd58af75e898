//! `loopx doctor`: reads the install back, and itself writes nothing.

use std::env;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use loopx_installer::bundled::{self, Aliases, Readback, Request};
use loopx_installer::discovery::duplicate_names;
use loopx_installer::hosts::{self, Host};
use loopx_installer::{Error, Permit, Root, ego, skills};
use loopx_lifecycle::Lifecycle;
use loopx_lifecycle::facade::{Health, HealthCheck};
use loopx_manifests::HostSurface;
use loopx_manifests::readback::Owner;
use serde::Serialize;

use super::checks::{self, Check, Verdict};
use super::doctor_host::{self, HostReadback};
use super::ego_view::EgoView;
use super::failure::{Code, Failure};
use super::hints::Hints;
use super::output::{Page, Reply, Report, ticked};
use super::{Context, lifecycle, roots, workflow_skills};
use crate::BUILD;
use crate::process::{Process, Variable};

const EXAMPLES: &str = "\
Examples:
  loopx doctor                            The default skills folder
  loopx doctor --agent-type claude-code   Claude Code's
  loopx doctor --host codex               Start Codex, and ask which skills it loads here
  loopx doctor --json                     For a program or an agent";

#[derive(Debug, Default, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The folder that holds the bundled skills [default: as for `workflow-skills`]
    #[arg(long, value_name = "DIR")]
    skills_dir: Option<PathBuf>,
    /// The host that is to load the skills, which decides the default folder
    #[arg(long, value_name = "TYPE", value_enum)]
    agent_type: Option<AgentType>,
    /// Start this host and ask which skills it loads here. It may run your hooks, but calls no model
    #[arg(long, value_name = "ID", value_parser = doctor_host::parser())]
    host: Option<&'static Host>,
    /// How long the host may take to answer [default: 120]
    #[arg(long, value_name = "SECONDS", requires = "host", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum AgentType {
    Agy,
    ArkManagedAgent,
    ClaudeCode,
    CodexApp,
    CodexAppSsh,
    CodexCli,
    CodexIdePlugin,
    CursorAgent,
    DeepseekHarness,
    DeepseekHarnessNative,
    GeminiCli,
    KiroCli,
    Kunluncode,
    Manual,
    Opencode,
    Opencode2,
    OtherAgent,
    Pi,
    #[value(name = "trae_app")]
    #[serde(rename = "trae_app")]
    TraeApp,
    TraexCli,
    Zcode,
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
    /// Only where a host was asked, and answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    host_readback: Option<HostReadback>,
}

pub(super) fn run(context: &Context<'_>, arguments: &Arguments) -> Reply {
    match diagnose(context, arguments) {
        Ok(diagnosis) => {
            let failure = checks::failure(&diagnosis.checks);
            Reply::new(diagnosis, failure)
        }
        Err(failure) => failure.into(),
    }
}

/// For a server, whose answers hold no path.
pub(super) fn health(context: &Context<'_>) -> Health {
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
    let hints = Hints::new(process, false);
    let named = roots::named_root(process, arguments.skills_dir.as_deref());
    let host = arguments.host.unwrap_or(host_of(arguments.agent_type));
    let path = named.map(Path::to_owned).or_else(|| match arguments.agent_type {
        None => root_of(process, host),
        agent => default_root(process, agent),
    });
    let root = path.map(|path| roots::open(process, Some(&path))).transpose()?;
    let (skill_readback, delivery, ego_browser) = if let Some(root) = &root {
        let is_default =
            named.is_none() && roots::codex_roots(process).default_root() == Some(root.path());
        let scope = roots::ego_scope(process, root, !is_default);
        delivery(context, root, scope.as_ref(), arguments.agent_type, hints)
            .map_err(|error| hints.explain(&error, root.path()))?
    } else {
        let readback = Readback::unconfigured(&BUILD);
        let failure = Failure::new(Code::SkillsDirNotConfigured, &readback.reason)
            .advise("set `LOOPX_SKILLS_DIR`, or pass `--skills-dir`");
        (readback, Err(failure), None)
    };
    let delivery = delivery.map(|detail| match arguments.host {
        None => format!("{detail}; no host was asked whether it loaded them"),
        Some(_) => detail,
    });
    let scanned = root.map(|root| scanned_together(process, host, root)).unwrap_or_default();
    let in_each = |check: fn(&Root) -> Result<(), Error>, passed: &str| {
        scanned
            .iter()
            .try_for_each(|root| check(root).map_err(|error| hints.explain(&error, root.path())))
            .map(|()| passed.to_owned())
    };
    let mut checks = vec![
        Check::required(
            "unfinished_transaction",
            in_each(skills::check_settled, "no change is unfinished"),
        ),
        Check::required("ledger_readable", in_each(skills::check_ledger, "no ledger is damaged")),
        Check::optional("host_skill_installation_readback", delivery),
        Check::optional("duplicate_skill_names", duplicates(host, &scanned)),
        Check::optional("launcher_on_path", launcher(process)),
    ];
    let (readable, writable) = match lifecycle::open(context) {
        Ok(lifecycle) => (state_readable(&lifecycle), state_writable(&lifecycle)),
        Err(failure) => (Ok("no state database is configured".into()), Err(failure)),
    };
    checks.push(Check::required("state_readable", readable));
    checks.push(Check::optional("state_writable", writable));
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
    let mut host_readback = None;
    if let Some(host) = arguments.host {
        host_readback = doctor_host::ask(context, host, arguments.timeout, &mut checks)?;
    }
    let fix = checks.iter().find_map(|check| check.fix.clone());
    Ok(Diagnosis {
        version: BUILD.version,
        agent_type: arguments.agent_type,
        checks,
        fix,
        skill_readback,
        ego_browser,
        host_readback,
    })
}

/// `None` for a host that names its root itself.
pub(super) fn default_root(process: &Process, agent: Option<AgentType>) -> Option<PathBuf> {
    match agent {
        Some(AgentType::ArkManagedAgent | AgentType::DeepseekHarnessNative) => None,
        _ => root_of(process, host_of(agent)),
    }
}

/// Codex stands in for the hosts whose scan is not known.
fn host_of(agent: Option<AgentType>) -> &'static Host {
    match agent {
        Some(AgentType::ClaudeCode) => &hosts::CLAUDE_CODE,
        Some(AgentType::GeminiCli) => &hosts::GEMINI_CLI,
        Some(AgentType::Opencode | AgentType::Opencode2) => &hosts::OPENCODE,
        _ => &hosts::CODEX,
    }
}

/// Where the bundled skills are for `host`.
fn root_of(process: &Process, host: &Host) -> Option<PathBuf> {
    if *host == hosts::CODEX {
        return roots::codex_roots(process).default_root().map(Path::to_owned);
    }
    roots::with_surroundings(process, |around| host.personal_root(around))
}

/// `root`, and the others that the host scans here where it is one of them.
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

pub(super) fn delivery(
    context: &Context<'_>,
    root: &Root,
    ego: Option<&ego::Scope>,
    agent: Option<AgentType>,
    hints: Hints<'_>,
) -> Result<(Readback, Verdict, Option<EgoView>), Error> {
    let host_surface = match agent {
        Some(AgentType::ArkManagedAgent) => Some(Some(HostSurface::ArkManagedAgent)),
        Some(AgentType::DeepseekHarnessNative) => Some(Some(HostSurface::DeepseekHarnessNative)),
        _ => None,
    };
    let claude = roots::claude_root(context.process).and_then(|path| Root::new(&path).ok());
    let request = Request {
        build: &BUILD,
        root,
        alternate: None,
        ego,
        aliases: claude.as_ref().map(|root| Aliases { root, create: false }),
        owner: Owner::Cli,
        permit: Permit::default(),
        cli_bin: None,
        host_surface,
    };
    let inspection = bundled::inspect(&context.engine(true), &request)?;
    let detail = format!("{}: {}", ticked(root.path()), inspection.readback.reason);
    let verdict = if inspection.readback.ready {
        Ok(detail)
    } else {
        let mut failure = workflow_skills::next_step(&detail, &inspection, &request, hints);
        failure.error = detail;
        Err(failure)
    };
    Ok((inspection.readback, verdict, Some(EgoView::new(inspection.ego, &request, hints))))
}

fn duplicates(host: &Host, scanned: &[Root]) -> Verdict {
    let paths: Vec<_> = scanned.iter().map(|root| root.path().to_owned()).collect();
    let describe = |(name, folders): (String, Vec<PathBuf>)| {
        let folders: Vec<_> = folders.iter().map(|folder| ticked(folder).to_string()).collect();
        format!("`{name}` is in {}", folders.join(" and "))
    };
    let names = duplicate_names(host, &paths).into_iter();
    let found: Vec<_> =
        names.filter(|(_, folders)| !are_one_skill(folders)).map(describe).collect();
    if found.is_empty() {
        return Ok("no skill name occurs twice".into());
    }
    Err(Failure::new(Code::CheckFailed, found.join("; "))
        .advise("remove one of each, or move it out of the skills folder"))
}

/// Whether the folders of one name are only a skill and our own copy of it, which stands in for a
/// link.
pub(super) fn are_one_skill(folders: &[PathBuf]) -> bool {
    matches!(folders, [a, b] if bundled::are_skill_and_copy(a, b))
}

fn launcher(process: &Process) -> Verdict {
    let this = env::current_exe()
        .and_then(|path| loopx_platform::resolve(&path))
        .map_err(|error| Failure::new(Code::Io, error))?;
    let folder = ticked(this.parent().unwrap_or(&this));
    match loopx_platform::find_programs(
        "loopx",
        process.variable(Variable::Path).unwrap_or_default(),
    )
    .first()
    {
        None => Err(Failure::new(
            Code::CheckFailed,
            "`loopx` is not on `PATH`, so an agent cannot run it",
        )
        .advise(format_args!("add {folder} to `PATH`"))),
        Some(first)
            if process
                .absolute(first)
                .and_then(|path| loopx_platform::resolve(&path))
                .is_ok_and(|real| real == this) =>
        {
            Ok(format!("`loopx` on `PATH` is this program, {}", ticked(first)))
        }
        Some(other) => Err(Failure::new(
            Code::CheckFailed,
            format_args!("`loopx` on `PATH` is another program, {}", ticked(other)),
        )
        .advise(format_args!("put {folder} earlier on `PATH`"))),
    }
}

fn state_readable(lifecycle: &Lifecycle) -> Verdict {
    let path = ticked(&lifecycle.location.database);
    match lifecycle.check_readable() {
        Ok(None) => Ok(format!("{path}: no state database yet; the first goal creates it")),
        Ok(Some(1)) => Ok(format!("{path}: the state is sound, with 1 goal")),
        Ok(Some(goals)) => Ok(format!("{path}: the state is sound, with {goals} goals")),
        Err(mut error) => {
            error.message = format!("{path}: {}", error.message);
            // The library's advice is to run this command.
            let advice = match error.code {
                loopx_lifecycle::Code::StateDamaged => {
                    "restore it from a backup, or move it away to start without goals"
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

fn state_writable(lifecycle: &Lifecycle) -> Verdict {
    if lifecycle.check_writable().is_ok() {
        return Ok("the state can be written".into());
    }
    let database = &lifecycle.location.database;
    let folder = ticked(database.parent().unwrap_or(database));
    Err(Failure::new(Code::CheckFailed, "the state cannot be written, so goals can only be read")
        .advise(format_args!(
            "allow writes to {folder} and its files; in a sandbox, add it to the writable roots"
        )))
}

impl Report for Diagnosis {
    fn show(&self, page: &mut Page) {
        checks::show(page, &self.checks);
        if let Some(readback) = &self.host_readback {
            readback.show(page);
        }
    }
}
