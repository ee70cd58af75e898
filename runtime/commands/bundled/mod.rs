//! `loopx workflow-skills`, and what other commands need to know of the bundled skills.

mod binding;
mod ego_view;
mod readiness;
mod report;
mod settle_in;
mod stale;

use std::path::PathBuf;

use clap::Args;
use loopx_installer::bundled::{self, Installed, Request};
use loopx_installer::{Error, Permit, ego};
use loopx_manifests::CliName;
use loopx_manifests::readback::Owner;

use self::binding::Binding;
use self::readiness::next_step;
use self::report::{Operation, WorkflowReport};
use crate::context::Context;
use crate::settings::{BUILD, PermitFlags, Preview, roots};
use crate::ui::{Failure, Hints, Reply, ticked};

pub(super) use binding::binding_from_variable;
pub(super) use ego_view::EgoView;
pub(super) use readiness::readiness;
pub(super) use settle_in::after_install;
pub(super) use stale::{note_if_stale, refresh_setting, stale_skills};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx workflow-skills                                           See whether an install is needed
  loopx workflow-skills --install                                 Install or upgrade, for Codex
  loopx workflow-skills --install --skills-dir ~/.claude/skills   The same for Claude Code
  loopx workflow-skills --uninstall                               Remove them; edited ones stay")]
pub(crate) struct Arguments {
    /// Install or upgrade the bundled skills
    #[arg(long, group = "action")]
    install: bool,
    /// Remove the bundled skills
    #[arg(long, group = "action")]
    uninstall: bool,
    /// Inspect, and exit 1 where an install is required
    #[arg(long, group = "action")]
    check: bool,
    /// The skills folder [default: `$LOOPX_SKILLS_DIR`, `$CODEX_HOME/skills` or `~/.codex/skills`]
    #[arg(long, value_name = "DIR")]
    skills_dir: Option<PathBuf>,
    /// Adapt the `loopx` skill to `ark-managed-agent` or `deepseek-harness-native`; kept until you pass `none`
    #[arg(long, value_name = "ID")]
    host_surface: Option<Binding>,
    /// The command that the `loopx` skill tells an agent to run; kept for later installs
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

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> Result<Reply, Failure> {
    let process = context.process;
    let hints = context.hints().installing(arguments.install);
    let host_surface = match arguments.host_surface {
        None if !arguments.uninstall => binding_from_variable(process)?,
        flag => flag,
    };

    let personal = roots::personal(process);
    let codex = &personal.codex;
    let named = roots::named_root(process, arguments.skills_dir.as_deref());
    if named.is_none() && (arguments.install || arguments.uninstall) {
        let shared = codex.shared.clone().unwrap_or_default();
        codex
            .settle(&context.engine(arguments.preview.dry_run))
            .map_err(|error| hints.at(&shared).explain(&error))?;
    }
    let root = context.open_root(named.or_else(|| codex.default_root()))?;
    let mut target = personal.reached(root, named.is_some());
    target.host_surface = host_surface.map(|Binding(host)| host);
    target.permit = Permit { merge: arguments.merge, ..arguments.permit.into() };
    let cli_bin = arguments.cli_bin.clone();
    let request = Request { cli_bin, ..target.request(&BUILD, Owner::Cli) };
    let (hints, dry_run) = (hints.at(target.root.path()), arguments.preview.dry_run);
    let reply = match arguments {
        Arguments { install: true, .. } => install(context, &request, dry_run, hints),
        Arguments { uninstall: true, .. } => uninstall(context, &request, dry_run, hints),
        Arguments { check, .. } => inspect(context, &request, *check, hints),
    };
    Ok(reply.unwrap_or_else(|error| {
        let ego = ego::Report::of_failed_restore(&error)
            .unwrap_or_else(|| ego::inspect(&context.engine(true), &request));
        let report = WorkflowReport::new(&request, arguments.operation());
        let report = report.with_ego(EgoView::new(ego, &request, hints), false);
        Reply::new(report, Some(hints.explain(&error)))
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

fn install(
    context: &Context<'_>,
    request: &Request<'_>,
    dry_run: bool,
    hints: Hints<'_>,
) -> Result<Reply, Error> {
    let outcome = bundled::install(&context.engine(dry_run), request)?;
    if !dry_run {
        after_install(context, request.permit.adopt);
    }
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
        context.warn(message);
    }
    let failure = outcome.report.problem().map(|error| hints.explain(&error));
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
    let failure = outcome.report.problem().map(|error| hints.explain(&error));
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
    // With `--check` on a ready root, the failure already gives this cause.
    if let Err(refusal @ (Error::Unreadable { .. } | Error::OtherOrigin { .. } | Error::Io(_))) =
        &inspection.preview
        && !(check && inspection.readback.ready)
    {
        context.warn(refusal.to_string());
    }
    let next = inspection.need().map(|need| next_step(&need, &inspection, request, hints));
    let ego = EgoView::new(inspection.ego.clone(), request, hints);
    let hint = next.as_ref().filter(|_| !check).and_then(|next| next.hint.clone());
    let report = WorkflowReport::of_inspection(request, inspection, hint);
    Ok(reply(report, ego, next.filter(|_| check)))
}

/// A problem with Ego's skill becomes the run's failure if there is no other.
fn reply(report: WorkflowReport, ego: EgoView, failure: Option<Failure>) -> Reply {
    let ego_failure = ego.failure().filter(|_| failure.is_none());
    Reply::new(report.with_ego(ego, ego_failure.is_some()), failure.or(ego_failure))
}
