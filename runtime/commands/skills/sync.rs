//! `loopx skills sync`.

use loopx_installer::Error;
use loopx_installer::skills::{self};

use super::run::{Fetching, Needs, Run, SkillsCommand};
use crate::settings::{InstallFlags, Preview};
use crate::ui::Reply;

/// Make the skills match the lock file
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills sync --frozen   After a clone or a pull, and in CI")]
pub(super) struct Sync {
    /// Never write the lock file; fail if a skill is not pinned in it
    #[arg(long)]
    frozen: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    permit: InstallFlags,
    #[command(flatten)]
    preview: Preview,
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
        let (engine, store) = (run.engine(self.preview), run.store(self.fetching));
        Ok(run.changed(skills::sync(&engine, run.place, &store, self.frozen, self.permit.into())?))
    }
}
