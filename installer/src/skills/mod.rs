//! The commands for skills from any source.

mod add;
mod list;
mod remove;
mod rollback;

use std::path::PathBuf;

use serde::Serialize;

pub use add::{Added, add};
pub use list::{Listed, ListedOrigin, Listing, State, list};
pub use remove::{Selection, remove};
pub use rollback::{RolledBack, rollback};

use crate::engine::History;
use crate::state::RootState;
use crate::{Engine, Error, GenerationReport, Outcome, Result, Root, SkillReport, report};

/// What a command did to the skills of one root.
#[derive(Clone, Debug, Serialize)]
pub struct Changes {
    pub skills_dir: PathBuf,
    pub skills: Vec<SkillReport>,
}

impl Changes {
    fn new(root: &Root, mut skills: Vec<SkillReport>) -> Self {
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        Self { skills_dir: root.path().to_owned(), skills }
    }

    /// The failure to report where a skill had to stay as it was.
    pub fn problem(&self) -> Option<Error> {
        report::preserved(&self.skills)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Pruned {
    /// No skill changes.
    #[serde(flatten)]
    pub changes: Changes,
    pub generations: Vec<GenerationReport>,
}

/// Deletes the earlier generations of `root`; those that hold the user's content only with `all`.
pub fn prune(engine: &Engine<'_>, root: &Root, all: bool) -> Result<Outcome<Pruned>> {
    engine
        .prune(root, all)?
        .map(|generations| Ok(Pruned { changes: Changes::new(root, Vec::new()), generations }))
}

/// Ends an interrupted transaction, and does nothing else.
pub fn recover(engine: &Engine<'_>, root: &Root) -> Result<Outcome<Changes>> {
    engine.recover(root)?.map(|()| Ok(Changes::new(root, Vec::new())))
}

/// Fails where a transaction in `root` is unfinished.
pub fn check_settled(root: &Root) -> Result<()> {
    History::of(root)?.require_settled()
}

/// Fails where the ledger of `root` cannot be read.
pub fn check_ledger(root: &Root) -> Result<()> {
    RootState::read(root)?.ledger.get().map(drop)
}
