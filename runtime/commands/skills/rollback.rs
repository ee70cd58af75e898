//! `loopx skills log`, `rollback` and `prune`.

use loopx_installer::skills::{
    self, Changes, Log, Operation, PrunedPlace, ReturnError, Returned, RolledBack,
};
use loopx_installer::{Error, GenerationStatus, Outcome, PrunedFile, PrunedKind};
use loopx_manifests::journal::Action;

use super::Rollback;
use super::run::Run;
use super::view::show_all;
use crate::cli::failure::{Code, Failure};
use crate::cli::output::{GOOD, Page, Reply, Report, WARN, ticked};
use crate::cli::skill_lines::{show_changes, show_kept};

/// So many skills of one operation are named. JSON has them all.
const SKILLS_SHOWN: usize = 6;

impl Run<'_> {
    pub(super) fn rollback(&self, flags: &Rollback) -> Result<Reply, Error> {
        let (engine, place) = (self.context.engine(flags.preview.dry_run), &self.place);
        let Some(id) = flags.to else {
            return match skills::rollback_in(&engine, place, flags.force) {
                Ok(undone) => Ok(Reply::new(undone, None)),
                Err(error) => Ok(self.explain_rollback(&error).into()),
            };
        };
        let log = self.hint(&["skills", "log"]);
        let failure = match skills::rollback_to(&engine, place, &self.store(flags.fetching), id, flags.force) {
            Ok(returned) => return Ok(Reply::new(returned, None)),
            Err(ReturnError::Installer(error)) => return Err(error),
            Err(ref error @ ReturnError::OutOfReach { ref cause, .. }) => match &**cause {
                // The network may come back.
                Error::Source(_) => self.explain(cause).saying(error),
                _ => Failure::new(Code::BackupUnusable, error).try_running(
                    "put that version back in its source and try again, or choose a later operation",
                    log,
                ),
            },
            Err(error) => Failure::new(Code::NothingToRollBack, error).try_running("to see the operations", log),
        };
        Ok(failure.into())
    }

    /// The log reaches further back than the backups do.
    fn explain_rollback(&self, error: &Error) -> Failure {
        let failure = self.explain(error);
        let lacks_backup = matches!(
            error,
            Error::NothingToRollBack(_)
                | Error::PeerPruned(_)
                | Error::PeersUnknown
                | Error::BackupUnusable(_)
        );
        if lacks_backup && skills::log(&self.place).is_ok_and(|log| log.operations.len() > 1) {
            let advice = "the backups reach no further, but `rollback --to ID` can fetch an earlier version from a repository or an archive; to see the ids";
            return failure.try_running(advice, self.hint(&["skills", "log"]));
        }
        failure
    }
}

fn command_name(action: Action) -> &'static str {
    match action {
        Action::Install | Action::Release => "install",
        Action::Uninstall => "uninstall",
        Action::Add => "add",
        Action::Remove => "remove",
        Action::Rollback => "rollback",
        Action::Sync => "sync",
        Action::Update => "update",
        Action::Accept => "accept",
        Action::Import => "import",
    }
}

impl Report for Log {
    fn show(&self, page: &mut Page) {
        let command = |it: &Operation| match it.to {
            Some(id) => format!("{} --to {id}", command_name(it.command)),
            None => command_name(it.command).into(),
        };
        let width = self.operations.iter().map(|it| command(it).len()).max().unwrap_or(0);
        let digits = self.operations.first().map_or(0, |newest| newest.id.to_string().len());
        for operation @ Operation { id, at, skills, .. } in &self.operations {
            let shown: Vec<_> = skills.iter().take(SKILLS_SHOWN).map(ToString::to_string).collect();
            let more = Some(skills.len() - shown.len()).filter(|more| *more > 0);
            let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
            page.line(format_args!(
                "{id:>digits$}  {at}  {:width$}  {}{more}",
                command(operation),
                shown.join(", ")
            ));
        }
        if self.operations.is_empty() {
            page.line(format_args!("{}: no operations yet", ticked(&self.skills_dir)));
        }
    }
}

impl Report for Outcome<RolledBack> {
    fn show(&self, page: &mut Page) {
        let Changes { skills_dir, skills, .. } = &self.report.changes;
        let action = match self.report.undone {
            Action::Remove => "removal",
            other => command_name(other),
        };
        show_changes(page, skills_dir, skills);
        show_kept(page, skills_dir, &self.kept);
        let verb = if self.dry_run { "would undo" } else { "undid" };
        page.line(format_args!("{}: {verb} the last {action}", ticked(skills_dir)));
    }
}

impl Report for Outcome<Returned> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
        let verb = if self.dry_run { "would be" } else { "are" };
        page.line(format_args!(
            "the skills {verb} as the lock file said after operation {}",
            self.report.to
        ));
    }
}

impl Report for Outcome<PrunedPlace> {
    fn show(&self, page: &mut Page) {
        let PrunedPlace { pruned, files, .. } = &self.report;
        let mut line = |status, path, why: &str| {
            let (style, word) = match status {
                GenerationStatus::Removed => (GOOD, "removed"),
                GenerationStatus::WouldRemove => (GOOD, "would remove"),
                _ => (WARN, "preserved"),
            };
            page.labelled(style, word, format_args!(" {}{why}", ticked(path)));
        };
        for generation in &pruned.generations {
            let why = match generation.status {
                GenerationStatus::Removed | GenerationStatus::WouldRemove => "",
                GenerationStatus::PreservedUserContent => {
                    " (holds files of yours; `--all` deletes it)"
                }
                GenerationStatus::PreservedRollback => " (records the rollback of one that stays)",
                GenerationStatus::PreservedUnwritable => " (you may not write to it)",
                GenerationStatus::PreservedNewer => " (written by a newer loopx)",
            };
            line(generation.status, &generation.path, why);
        }
        for PrunedFile { path, kind, status, .. } in files {
            let why = match kind {
                PrunedKind::UserContent => " (yours)",
                PrunedKind::Base => " (an earlier version's text, for merges and rollbacks)",
                PrunedKind::Conflict => " (your work on a conflict)",
                PrunedKind::Record => " (the record of a folder that is gone)",
                _ => "",
            };
            line(*status, path, why);
        }
        if pruned.generations.is_empty() && files.is_empty() {
            page.line(format_args!("{}: no backups", ticked(&pruned.changes.skills_dir)));
        }
    }
}
