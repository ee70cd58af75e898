//! `loopx workflow-skills`.

use std::path::PathBuf;

use clap::Args;
use loopx_installer::bundled::{self, Aliases, Inspection, Installed, Request};
use loopx_installer::{Error, Notice, Observer, Permit, Root, ego};
use loopx_manifests::readback::Owner;
use loopx_manifests::{CliName, FormatError, HostSurface, InvalidName};

use super::args::{PermitFlags, Preview};
use super::ego_view::EgoView;
use super::failure::{Code, Failure};
use super::hints::Hints;
use super::output::{Reply, ticked};
use super::workflow_report::{Operation, WorkflowReport, install_words};
use super::{Context, roots};
use crate::BUILD;
use crate::process::{Process, Variable};

const EXAMPLES: &str = "\
Examples:
  loopx workflow-skills                                           See whether an install is needed
  loopx workflow-skills --install                                 Install or upgrade, for Codex
  loopx workflow-skills --install --skills-dir ~/.claude/skills   The same for Claude Code
  loopx workflow-skills --uninstall                               Remove them; edited ones stay";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Install or upgrade the bundled skills
    #[arg(long, group = "action")]
    install: bool,
    /// Remove the bundled skills
    #[arg(long, group = "action")]
    uninstall: bool,
    /// Inspect, and exit 1 where an install is required
    #[arg(long, group = "action")]
    check: bool,
    #[arg(
        long,
        value_name = "DIR",
        help = "The folder that holds the skills [default: $LOOPX_SKILLS_DIR, $CODEX_HOME/skills or ~/.codex/skills]"
    )]
    skills_dir: Option<PathBuf>,
    /// Bind the entry skill to `ark-managed-agent` or `deepseek-harness-native`, or unbind it with `none`; remembered
    #[arg(long, value_name = "ID")]
    host_surface: Option<Binding>,
    /// The command that the entry skill tells an agent to run; remembered
    #[arg(long, value_name = "NAME")]
    cli_bin: Option<CliName>,
    /// Merge your edits into the new version; a conflict leaves the skill as it is
    #[arg(long, requires = "install", conflicts_with_all = ["force", "uninstall", "check"])]
    merge: bool,
    #[command(flatten)]
    permit: PermitFlags,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Binding(pub(super) Option<HostSurface>);

impl std::str::FromStr for Binding {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, InvalidName> {
        (name != "none").then(|| name.parse()).transpose().map(Self)
    }
}

pub(super) fn run(context: &Context<'_>, arguments: &Arguments) -> Reply {
    prepare(context, arguments).unwrap_or_else(Reply::from)
}

fn prepare(context: &Context<'_>, arguments: &Arguments) -> Result<Reply, Failure> {
    let process = context.process;
    let hints = Hints::new(process, arguments.install);
    let host_surface = match arguments.host_surface {
        None if !arguments.uninstall => binding_from_variable(process)?,
        flag => flag,
    };
    let host_surface = host_surface.map(|Binding(host)| host);
    let codex = roots::codex_roots(process);
    let named = roots::named_root(process, arguments.skills_dir.as_deref());
    if named.is_none() && (arguments.install || arguments.uninstall) {
        let shared = codex.shared.clone().unwrap_or_default();
        codex
            .settle(&context.engine(arguments.preview.dry_run))
            .map_err(|error| hints.explain(&error, &shared))?;
    }
    let root = roots::open(process, named.or_else(|| codex.default_root()))?;
    let alternate = codex.alternate(&root);
    let scope = roots::ego_scope(process, &root, named.is_some());
    let claude = roots::claude_root(process).and_then(|path| Root::new(&path).ok());
    let request = Request {
        build: &BUILD,
        root: &root,
        alternate: alternate.as_ref(),
        ego: scope.as_ref(),
        aliases: claude.as_ref().map(|root| Aliases { root, create: false }),
        owner: Owner::Cli,
        permit: Permit { merge: arguments.merge, ..arguments.permit.into() },
        cli_bin: arguments.cli_bin.clone(),
        host_surface,
    };
    let reply = match arguments {
        Arguments { install: true, .. } => {
            install(context, &request, arguments.preview.dry_run, hints)
        }
        Arguments { uninstall: true, .. } => {
            uninstall(context, &request, arguments.preview.dry_run, hints)
        }
        Arguments { check, .. } => inspect(context, &request, *check, hints),
    };
    Ok(reply.unwrap_or_else(|error| {
        let ego = ego::Report::of_failed_restore(&error)
            .unwrap_or_else(|| ego::inspect(&context.engine(true), &request));
        let report = WorkflowReport::new(&request, arguments.operation());
        Reply::new(
            report.with_ego(EgoView::new(ego, &request, hints), false),
            Some(hints.explain(&error, root.path())),
        )
    }))
}

impl Arguments {
    fn operation(&self) -> Operation {
        match (self.install, self.uninstall, self.preview.dry_run) {
            (true, _, false) => Operation::Install,
            (_, true, false) => Operation::Uninstall,
            (_, true, true) => Operation::UninstallPreview,
            _ => Operation::Inspect,
        }
    }
}

pub(super) fn binding_from_variable(process: &Process) -> Result<Option<Binding>, Failure> {
    let variable = Variable::EntryHostSurface;
    let parsed = process.variable(variable).map(|value| value.to_string_lossy().trim().parse());
    parsed.transpose().map_err(|error| {
        Failure::new(Code::Usage, format_args!("in `{}`: {error}", variable.name()))
            .advise("correct or unset that variable")
    })
}

fn install(
    context: &Context<'_>,
    request: &Request<'_>,
    dry_run: bool,
    hints: Hints<'_>,
) -> Result<Reply, Error> {
    let outcome = bundled::install(&context.engine(dry_run), request)?;
    let Installed { skills, reconciliation, .. } = &outcome.report;
    // A skill that was preserved here has its own error, whose way out settles both copies.
    let twice = skills.iter().filter(|skill| {
        let is_here = skill.path.starts_with(request.root.path());
        is_here && !skill.status.is_preserved() && reconciliation.skipped.contains(&skill.name)
    });
    for (skill, alternate) in twice.zip(reconciliation.alternate_root.iter().cycle()) {
        let message = format!(
            "Codex will list `{}` twice: the copy in {} is edited, not ours or out of reach",
            skill.name,
            ticked(alternate)
        );
        context.console.notice(Notice::Warning { message });
    }
    let failure = outcome.report.problem().map(|error| hints.explain(&error, request.root.path()));
    let ego = EgoView::new(outcome.report.ego.clone(), request, hints);
    Ok(reply(WorkflowReport::of_install(request, outcome), ego, failure))
}

fn uninstall(
    context: &Context<'_>,
    request: &Request<'_>,
    dry_run: bool,
    hints: Hints<'_>,
) -> Result<Reply, Error> {
    let outcome = bundled::uninstall(&context.engine(dry_run), request)?;
    let failure = outcome.report.problem().map(|error| hints.explain(&error, request.root.path()));
    let ego = EgoView::new(outcome.report.ego.clone(), request, hints);
    Ok(reply(WorkflowReport::of_uninstall(request, outcome), ego, failure))
}

fn inspect(
    context: &Context<'_>,
    request: &Request<'_>,
    check: bool,
    hints: Hints<'_>,
) -> Result<Reply, Error> {
    let inspection = bundled::inspect(&context.engine(true), request)?;
    // The verdict of `--check` on a root that is ready is the refusal itself.
    if let Err(refusal @ (Error::Unreadable { .. } | Error::OtherOrigin { .. } | Error::Io(_))) =
        &inspection.preview
        && !(check && inspection.readback.ready)
    {
        context.console.notice(Notice::Warning { message: refusal.to_string() });
    }
    let next = inspection.need().map(|need| next_step(&need, &inspection, request, hints));
    let ego = EgoView::new(inspection.ego.clone(), request, hints);
    let report = WorkflowReport::of_inspection(
        request,
        inspection,
        next.as_ref().filter(|_| !check).and_then(|next| next.hint.clone()),
    );
    Ok(reply(report, ego, next.filter(|_| check)))
}

/// A fault on Ego's side fails a run that nothing else does.
fn reply(report: WorkflowReport, ego: EgoView, failure: Option<Failure>) -> Reply {
    let ego_failure = ego.failure().filter(|_| failure.is_none());
    Reply::new(report.with_ego(ego, ego_failure.is_some()), failure.or(ego_failure))
}

/// The install that would make the root ready, with the permits that it needs.
pub(super) fn next_step(
    need: &str,
    inspection: &Inspection,
    request: &Request<'_>,
    hints: Hints<'_>,
) -> Failure {
    let root = request.root;
    let (advice, permit) = match &inspection.preview {
        Err(Error::ReferenceInstall(_) | Error::OtherOrigin { .. }) => {
            ("to take over what is there, keeping a backup and any edits", Some("--adopt"))
        }
        Err(refusal @ Error::Unreadable { cause: FormatError::Newer(_), .. }) => {
            return hints.explain(refusal, root.path());
        }
        Err(Error::Unreadable { .. }) => {
            ("mend that file, or set it aside and install", Some("--force"))
        }
        Ok(preview) if preview.problem().is_some() => {
            ("to move your versions to a backup and install", Some("--force"))
        }
        _ => ("to install", None),
    };
    let mut words = install_words(request);
    words.extend(permit);
    Failure::new(Code::InstallRequired, format_args!("an install is required: {need}"))
        .try_running(advice, hints.about(request, &words))
}
