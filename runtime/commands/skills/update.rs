//! `loopx skills update`.

use loopx_installer::{Error, skills};

use super::common::run::{Follow, Needs, Run, SkillsCommand};
use crate::ui::{Failure, Reply};

/// Update the skills in the lock file to their sources' newest versions
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills update --dry-run     See the files that would change
  loopx skills update tea --merge   Take the new version, and keep your edits")]
pub(super) struct Update {
    #[command(flatten)]
    follow: Follow,
}

impl SkillsCommand for Update {
    fn needs(&self) -> Needs {
        Needs { installs: true, ..Needs::to_change("update") }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.engine(self.follow.preview), run.store(self.follow.fetching));
        Ok(run.followed(skills::update_with(&engine, run.place, &store, self.follow.request())?))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        self.follow.explain(run, error)
    }
}
