//! `loopx skills update`.

use loopx_installer::Error;
use loopx_installer::skills::{self};
use loopx_manifests::SkillId;

use super::run::{Fetching, Needs, Run, SkillsCommand};
use crate::settings::{InstallFlags, Preview};
use crate::ui::Reply;

/// Update the skills in the lock file to their sources' newest versions
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills update --dry-run     See the files that would change
  loopx skills update tea --merge   Take the new version, and keep your edits")]
pub(super) struct Update {
    /// Only these skills
    #[arg(value_name = "NAME")]
    names: Vec<SkillId>,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    permit: InstallFlags,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Update {
    fn needs(&self) -> Needs {
        Needs { installs: true, ..Needs::to_change("update") }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.engine(self.preview), run.store(self.fetching));
        let updated = skills::update(&engine, run.place, &store, &self.names, self.permit.into())?;
        Ok(run.changed(updated))
    }
}
