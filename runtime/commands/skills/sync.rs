//! `loopx skills sync`.

use loopx_installer::{Error, skills};

use super::run::{Follow, Needs, Run, SkillsCommand};
use crate::ui::{Failure, Reply};

/// Make the skills match the lock file
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills sync --frozen       After a clone or a pull, and in CI
  loopx skills sync tea            Only that skill
  loopx skills sync --keep-going   Install what can be reached")]
pub(super) struct Sync {
    /// Never write the lock file; fail if a skill is not pinned in it
    #[arg(long)]
    frozen: bool,
    #[command(flatten)]
    follow: Follow,
}

impl SkillsCommand for Sync {
    fn needs(&self) -> Needs {
        Needs {
            installs: true,
            follows_lock: true,
            frozen: self.frozen,
            ..Needs::to_change("sync")
        }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.engine(self.follow.preview), run.store(self.follow.fetching));
        Ok(run.followed(skills::sync_with(
            &engine,
            run.place,
            &store,
            self.frozen,
            self.follow.request(),
        )?))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        self.follow.explain(run, error)
    }
}
