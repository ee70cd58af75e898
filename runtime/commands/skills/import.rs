//! `loopx skills import`.

use std::path::Path;

use loopx_installer::skills::{self, Imported, Moved, NotImported};
use loopx_installer::{Error, Outcome};

use super::common::run::{Fetching, Needs, Run, SkillsCommand};
use super::common::view::show_all;
use crate::settings::{Preview, Variable};
use crate::ui::{INFO, Page, Reply, Report, WARN};

/// Take over the skills that Vercel's `skills` installed, with your edits
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills import --dry-run   See what `skills-lock.json` would give
  loopx skills import --global    Take over what `npx skills add -g` installed")]
pub(super) struct Import {
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Import {
    fn needs(&self) -> Needs {
        Needs { imports: true, ..Needs::to_change("import") }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let process = run.context.process;
        let state = process.variable(Variable::XdgStateHome);
        let state = state.map(|folder| process.absolute(Path::new(folder))).transpose()?;
        let (engine, store) = (run.engine(self.preview), run.store(self.fetching));
        let imported = skills::import(&engine, run.place, &store, state.as_deref())?;
        let failure = imported.report.problem().map(|error| run.explain(&error));
        Ok(Reply::new(imported, failure))
    }
}

impl Report for Outcome<Imported> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
        for (name, moved) in &self.report.source_moved {
            let (style, label, what) = match moved {
                Moved::Pinned => (INFO, "outdated", "it keeps its version until `update`"),
                Moved::BehindLock => {
                    (WARN, "outdated", "the lock file names the new version, which `sync` installs")
                }
                Moved::Mixed => (
                    WARN,
                    "check",
                    "those changes count among its edits, so read `diff` before `accept`",
                ),
            };
            page.labelled(style, label, format_args!(" {name}: its source has changed; {what}"));
        }
        for NotImported { name, reason } in &self.report.skipped {
            page.labelled(WARN, "skipped", format_args!(" {name}: {reason}"));
        }
    }
}
