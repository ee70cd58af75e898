//! The commands for skills from any source.

mod accept;
mod add;
mod deployment;
mod diff;
mod import;
mod list;
mod mirror;
mod patched;
mod place;
mod remove;
mod rollback;
mod sync;
mod update;
mod upstream;
mod wanted;

use std::path::PathBuf;

use serde::Serialize;

pub use accept::{Acceptance, accept};
pub use add::{AddRequest, Added, Offer, Offered, Provenance, add, add_to, offer};
pub use diff::{Difference, Differences, diff};
pub use import::{Imported, Moved, NotImported, import};
pub use list::{Listed, ListedOrigin, Listing, State, list, list_in};
pub use patched::BadPatch;
pub use place::Place;
pub use remove::{Selection, remove, remove_from, withdraw};
pub use rollback::{RolledBack, rollback};
pub use sync::sync;
pub use update::{Currency, Outdated, Prospect, outdated, update};
pub use wanted::{Wanted, wanted_for};

use crate::engine::History;
use crate::state::RootState;
use crate::{
    Engine, Error, GenerationReport, GenerationStatus, Outcome, Result, Root, SkillReport, report,
};

/// What a command did to the skills of one root.
#[derive(Clone, Debug, Serialize)]
pub struct Changes {
    pub skills_dir: PathBuf,
    pub skills: Vec<SkillReport>,
    /// The links and copies in the hosts' own roots that changed, or had to stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub host_entries: Vec<SkillReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lock_changed: bool,
}

impl Changes {
    fn new(root: &Root, mut skills: Vec<SkillReport>) -> Self {
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            skills_dir: root.path().to_owned(),
            skills,
            host_entries: Vec::new(),
            lock_file: None,
            lock_changed: false,
        }
    }

    /// The failure to report where a skill had to stay as it was.
    pub fn problem(&self) -> Option<Error> {
        report::preserved(self.skills.iter().chain(&self.host_entries))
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

/// [`prune`] in each root of `place`.
pub fn prune_in(engine: &Engine<'_>, place: &Place, all: bool) -> Result<Outcome<Pruned>> {
    let mut pruned = prune(engine, &place.root, all)?;
    // A backup that stays can be rolled back only together with those of the other roots.
    let goes = [GenerationStatus::Removed, GenerationStatus::WouldRemove];
    if pruned.report.generations.iter().any(|generation| !goes.contains(&generation.status)) {
        return Ok(pruned);
    }
    for root in place.roots().into_iter().filter(|root| **root != place.root) {
        let more = engine.prune(root, all)?;
        pruned.changed |= more.changed;
        pruned.report.generations.extend(more.report);
    }
    Ok(pruned)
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
