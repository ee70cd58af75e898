//! `loopx skills diff`.

use loopx_installer::Error;
use loopx_installer::skills::{self, Differences};
use loopx_manifests::SkillId;

use super::common::run::{Fetching, Run, SkillsCommand};
use crate::ui::{BAD, GOOD, Page, Reply, Report, ticked};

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
        for line in self.skills.iter().flat_map(|skill| skill.diff.lines()) {
            let line = line.replace('\t', "    ");
            match line.split_at_checked(1) {
                Some(("+", rest)) if !rest.starts_with("++ ") => page.labelled(GOOD, "+", rest),
                Some(("-", rest)) if !rest.starts_with("-- ") => page.labelled(BAD, "-", rest),
                _ => page.line(line),
            }
        }
        if self.skills.is_empty() {
            page.line(format_args!("{}: no edits", ticked(&self.skills_dir)));
        }
    }

    fn verbatim(&self) -> Option<String> {
        Some(self.skills.iter().map(|skill| skill.diff.as_str()).collect())
    }
}
