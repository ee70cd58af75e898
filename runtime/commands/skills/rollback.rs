//! `loopx skills rollback`.

use loopx_installer::skills::{self, Changes, ReturnError, Returned, RolledBack};
use loopx_installer::{Error, Outcome};
use loopx_manifests::journal::Action;
use serde::Serialize;

use super::common::run::{Fetching, Needs, Run, SkillsCommand};
use super::common::view::{command_name, show_all};
use crate::settings::Preview;
use crate::ui::skill_lines::{show_changes, show_kept};
use crate::ui::{Code, Failure, Page, Reply, Report, ticked};

/// Undo the last change, or go back to any in the log
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills rollback --dry-run                      See what would be undone
  loopx skills rollback --to 4                         Go back to just after operation 4 of `skills log`
  loopx skills rollback --skills-dir ~/.codex/skills   Undo an upgrade of the bundled skills")]
pub(super) struct Rollback {
    /// Go back to the versions and accepted edits after this operation of `loopx skills log`; other edits stay in backups
    #[arg(long, value_name = "ID")]
    to: Option<u64>,
    /// Go ahead over later edits, and save them as a backup
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Rollback {
    fn needs(&self) -> Needs {
        Needs { lock_file: self.to.map(|_| "--to"), changes_skills: true, ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.engine(self.preview), run.store(self.fetching));
        let Some(id) = self.to else {
            let command = last_command(run);
            return Ok(match skills::rollback_in(&engine, run.place, self.force) {
                Ok(outcome) => Reply::new(Undone { outcome, command }, None),
                Err(error) => explain_rollback(run, &error).into(),
            });
        };
        let error = match skills::rollback_to(&engine, run.place, &store, id, self.force) {
            Ok(returned) => return Ok(Reply::new(returned, None)),
            Err(ReturnError::Installer(error)) => return Err(error),
            Err(error) => error,
        };
        let (code, advice) = match &error {
            // The network may come back.
            ReturnError::OutOfReach { cause, .. } if matches!(**cause, Error::Source(_)) => {
                return Ok(run.explain(cause).saying(&error).into());
            }
            ReturnError::OutOfReach { .. } => (
                Code::BackupUnusable,
                "put that version back in its source and try again, or choose a later operation",
            ),
            _ => (Code::NothingToRollBack, "to see the operations"),
        };
        Ok(Failure::new(code, error).try_running(advice, run.hints.on(&["skills", "log"])).into())
    }
}

/// The log reaches further back than the backups do.
fn explain_rollback(run: &Run<'_>, error: &Error) -> Failure {
    let failure = run.explain(error);
    let lacks_backup = matches!(
        error,
        Error::NothingToRollBack(_)
            | Error::PeerPruned(_)
            | Error::PeersUnknown
            | Error::BackupUnusable(_)
    );
    if lacks_backup && skills::log(run.place).is_ok_and(|log| log.operations.len() > 1) {
        let advice = "the backups reach no further, but `rollback --to ID` can fetch an earlier version from a repository or an archive; to see the ids";
        return failure.try_running(advice, run.hints.on(&["skills", "log"]));
    }
    failure
}

/// The name in the log of the operation that a rollback would undo.
fn last_command(run: &Run<'_>) -> Option<String> {
    let mut undone = 0_usize;
    let last = skills::log(run.place).ok()?.operations.into_iter().find(|it| {
        let is_undoing = it.command == "rollback" && it.to.is_none();
        let is_last = undone == 0 && !is_undoing;
        undone = if is_undoing { undone + 1 } else { undone.saturating_sub(1) };
        is_last
    });
    last.map(|it| it.command)
}

#[derive(Serialize)]
struct Undone {
    #[serde(flatten)]
    outcome: Outcome<RolledBack>,
    /// A journal knows `link` or `disable` only as a kind of add or removal.
    #[serde(skip)]
    command: Option<String>,
}

impl Report for Undone {
    fn show(&self, page: &mut Page) {
        let Outcome { report, kept, dry_run, .. } = &self.outcome;
        let Changes { skills_dir, skills, .. } = &report.changes;
        let action = match (report.undone, self.command.as_deref()) {
            (Action::Add, Some(name @ ("collect" | "enable" | "link")))
            | (Action::Remove, Some(name @ "disable")) => format!("`{name}`"),
            (Action::Remove, _) => "removal".into(),
            (other, _) => command_name(other),
        };
        show_changes(page, skills_dir, skills);
        show_kept(page, skills_dir, kept);
        let verb = if *dry_run { "would undo" } else { "undid" };
        page.line(format_args!("{}: {verb} the last {action}", ticked(skills_dir)));
    }
}

impl Report for Outcome<Returned> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
        let (verb, id) = (if self.dry_run { "would be" } else { "are" }, self.report.to);
        page.line(format_args!("the skills {verb} as the lock file said after operation {id}"));
    }
}
