//! `loopx skills diff`.

use loopx_installer::Error;
use loopx_installer::audit::spelled_out;
use loopx_installer::skills::{self, Differences};
use loopx_manifests::SkillId;

use super::common::review::show_diff;
use super::common::run::{Fetching, Run, SkillsCommand};
use crate::ui::{Page, Reply, Report, ticked};

/// Show your edits to installed skills, as a unified diff
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills diff       Your edits to every skill
  loopx skills diff tea   To one; `git apply` takes the output")]
pub(super) struct Diff {
    /// Only these skills
    #[arg(value_name = "NAME")]
    names: Vec<SkillId>,
    #[command(flatten)]
    fetching: Fetching,
}

impl SkillsCommand for Diff {
    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.context.engine(true), run.store(self.fetching));
        Ok(Reply::new(skills::diff(&engine, run.place, &store, &self.names)?, None))
    }
}

impl Report for Differences {
    fn show(&self, page: &mut Page) {
        self.skills.iter().for_each(|skill| show_diff(page, &spelled_out(&skill.diff)));
        if self.skills.is_empty() {
            page.line(format_args!("{}: no edits", ticked(&self.skills_dir)));
        }
    }

    fn verbatim(&self) -> Option<String> {
        Some(self.skills.iter().map(|skill| skill.diff.as_str()).collect())
    }
}
