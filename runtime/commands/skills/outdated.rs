//! `loopx skills outdated`.

use loopx_installer::Error;
use loopx_installer::skills::{self, Currency};
use loopx_manifests::SkillId;

use super::common::run::{Fetching, Needs, Run, SkillsCommand};
use super::common::view::{short, show_failures};
use crate::ui::{Page, Reply, Report, WARN, ticked};

/// Show which skills have a newer version in their source
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills outdated   Ask each source")]
pub(super) struct Outdated {
    /// Only these skills
    #[arg(value_name = "NAME")]
    names: Vec<SkillId>,
    #[command(flatten)]
    fetching: Fetching,
}

impl SkillsCommand for Outdated {
    fn needs(&self) -> Needs {
        Needs::to_read("outdated")
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.context.engine(true), run.store(self.fetching));
        let outlook = skills::outlook(&engine, run.place, &store, &self.names, true)?;
        let failure = run.failure_of(&outlook.failed_sources);
        Ok(Reply::new(outlook, failure))
    }
}

impl Report for skills::Outlook {
    fn show(&self, page: &mut Page) {
        let skills::Outdated { lock_file, skills } = &self.outdated;
        let behind: Vec<_> =
            skills.iter().filter(|skill| skill.status != Currency::Current).collect();
        for skill in &behind {
            let word = match skill.status {
                Currency::TagMoved => "tag moved",
                Currency::Gone => "gone",
                Currency::Current | Currency::Outdated => "outdated",
            };
            let revisions = skill.revision.as_ref().zip(skill.newest_revision.as_ref());
            let step = revisions.map(|(old, new)| format!(", {} to {}", short(old), short(new)));
            let (name, source, step) = (&skill.name, &skill.source, step.unwrap_or_default());
            page.labelled(WARN, word, format_args!(" {name} ({source}{step})"));
        }
        show_failures(page, &self.failed_sources);
        let unknown: usize = self.failed_sources.iter().map(|it| it.skills.len()).sum();
        let (current, total) = (skills.len() - behind.len(), skills.len() + unknown);
        let lock = lock_file.clone().unwrap_or_default();
        page.line(format_args!("{}: {current} of {total} up to date", ticked(&lock)));
    }
}
