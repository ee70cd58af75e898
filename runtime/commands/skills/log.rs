//! `loopx skills log`.

use loopx_installer::Error;
use loopx_installer::skills::{self, Operation};

use super::common::run::{Needs, Run, SkillsCommand};
use crate::ui::{Page, Reply, Report, ticked};

/// List the last 100 changes, newest first
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills log   The ids that `rollback --to` takes")]
pub(super) struct Log;

impl SkillsCommand for Log {
    fn needs(&self) -> Needs {
        Needs::to_read("log")
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        Ok(Reply::new(skills::log(run.place)?, None))
    }
}

/// The most skills that are listed for one operation. JSON has them all.
const SKILLS_SHOWN: usize = 6;

impl Report for skills::Log {
    fn show(&self, page: &mut Page) {
        let command = |it: &Operation| match it.to {
            Some(id) => format!("{} --to {id}", it.command),
            None => it.command.clone(),
        };
        let width = self.operations.iter().map(|it| command(it).len()).max().unwrap_or(0);
        let digits = self.operations.first().map_or(0, |newest| newest.id.to_string().len());
        for operation @ Operation { id, at, skills, .. } in &self.operations {
            let shown: Vec<_> = skills.iter().take(SKILLS_SHOWN).map(ToString::to_string).collect();
            let more = Some(skills.len() - shown.len()).filter(|more| *more > 0);
            let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
            let (command, shown) = (command(operation), shown.join(", "));
            page.line(format_args!("{id:>digits$}  {at}  {command:width$}  {shown}{more}"));
        }
        if self.operations.is_empty() {
            page.line(format_args!("{}: no operations yet", ticked(&self.skills_dir)));
        }
    }
}
