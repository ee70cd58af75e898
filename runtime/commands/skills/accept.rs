//! `loopx skills accept`.

use loopx_installer::skills::{self, Acceptance};
use loopx_installer::{Error, Outcome};
use loopx_manifests::SkillId;

use super::common::run::{COPY_ADVICE, Fetching, Needs, Run, SkillsCommand};
use super::common::view::show_all;
use crate::settings::Preview;
use crate::ui::{Failure, Page, Reply, Report, ticked};

/// Save your edits as a patch beside the lock file, which `sync` applies everywhere
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills accept tea   Then commit the lock file and the patch beside it")]
pub(super) struct Accept {
    /// The skill that you edited
    name: SkillId,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Accept {
    fn needs(&self) -> Needs {
        Needs::to_change("accept")
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.engine(self.preview), run.store(self.fetching));
        let accepted = skills::accept(&engine, run.place, &store, &self.name)?;
        // A problem here is a host's edited copy, and `accept` has no `--force`.
        let failure =
            accepted.report.changes.problem().map(|error| run.force_sync(&error, COPY_ADVICE));
        Ok(Reply::new(accepted, failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        let (advice, command) = match error {
            Error::OutOfSync(_) => (
                "first bring it to the lock file's version, keeping your edits",
                run.hints.on(&["skills", "sync", "--merge"]),
            ),
            Error::PatchUnusable { name, .. } => (
                "correct that and accept it again; or, to save the skill as a backup and install the source's version",
                run.hints.on(&["skills", "update", name.as_str(), "--force"]),
            ),
            _ => return None,
        };
        Some(run.hints.explain(error).try_running(advice, command))
    }
}

impl Report for Outcome<Acceptance> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
        if let Some(patch) = self.report.patch_file.as_ref().filter(|_| self.changed) {
            let patch = ticked(patch);
            page.line(format_args!("{patch}: holds the edits; commit it with the lock file"));
        } else if !self.changed && !self.dry_run {
            page.line(format_args!("there were no new edits to save"));
        }
    }
}
