//! `loopx skills recover`.

use loopx_installer::skills::{self, Changes};
use loopx_installer::{Error, Outcome};
use serde::Serialize;

use super::common::run::{Run, SkillsCommand};
use crate::settings::Preview;
use crate::ui::{Page, Reply, Report, ticked};

/// Finish or undo an interrupted change; every command that writes does this first
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills recover --global   After a power cut")]
pub(super) struct Recover {
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Recover {
    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        Ok(Reply::new(Recovered(skills::recover_in(&run.engine(self.preview), run.place)?), None))
    }
}

#[derive(Serialize)]
struct Recovered(Outcome<Changes>);

impl Report for Recovered {
    fn show(&self, page: &mut Page) {
        let state = if self.0.changed { "recovered" } else { "nothing to recover" };
        page.line(format_args!("{}: {state}", ticked(&self.0.report.skills_dir)));
    }
}
