//! The commands for skills from any source.

mod accept;
mod add;
mod bounds;
mod deployment;
mod diff;
mod import;
mod list;
mod log;
mod mirror;
mod mismatches;
mod patched;
mod pins;
mod place;
mod remove;
mod rollback;
mod rollback_to;
mod survey;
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
pub use list::{Listed, ListedOrigin, Listing, State, list};
pub use log::{Log, Operation, log};
pub use mismatches::{Mismatch, MismatchKind};
pub use patched::BadPatch;
pub use place::Place;
pub use remove::{Selection, remove, remove_from, withdraw};
pub use rollback::{RolledBack, rollback, rollback_in};
pub use rollback_to::{ReturnError, Returned, rollback_to};
pub use survey::{Finding, Survey, Surveyed, list_in, survey, verify};
pub use sync::sync;
pub use update::{Currency, Outdated, Prospect, locked_with, outdated, update};
pub use wanted::{Wanted, wanted_for};

use crate::engine::{History, Pruning};
use crate::state::RootState;
use crate::{
    Engine, Error, GenerationReport, Outcome, PrunedFile, Result, Root, SkillReport, report,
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

/// All that a prune deleted or spared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PrunedPlace {
    #[serde(flatten)]
    pub pruned: Pruned,
    pub files: Vec<PrunedFile>,
}

/// [`prune_in`] for one root.
pub fn prune(engine: &Engine<'_>, root: &Root, all: bool) -> Result<Outcome<Pruned>> {
    prune_in(engine, &Place::bare(root.clone()), all)
}

/// [`prune_place`], naming only the generations.
pub fn prune_in(engine: &Engine<'_>, place: &Place, all: bool) -> Result<Outcome<Pruned>> {
    prune_place(engine, place, all)?.map(|it| Ok(it.pruned))
}

/// Deletes the backups in each root of `place`; what is the user's only with `all`.
pub fn prune_place(engine: &Engine<'_>, place: &Place, all: bool) -> Result<Outcome<PrunedPlace>> {
    engine.prune(&place.roots(), all)?.map(|Pruning { generations, files }| {
        let pruned = Pruned { changes: Changes::new(&place.root, Vec::new()), generations };
        Ok(PrunedPlace { pruned, files })
    })
}

/// [`recover_in`] for one root.
pub fn recover(engine: &Engine<'_>, root: &Root) -> Result<Outcome<Changes>> {
    recover_in(engine, &Place::bare(root.clone()))
}

/// Ends an interrupted transaction, and does nothing else.
pub fn recover_in(engine: &Engine<'_>, place: &Place) -> Result<Outcome<Changes>> {
    engine.recover_all(&place.roots())?.map(|()| Ok(Changes::new(&place.root, Vec::new())))
}

/// Fails where a transaction in `root` is unfinished.
pub fn check_settled(root: &Root) -> Result<()> {
    History::of(root)?.require_settled()
}

/// Fails where the ledger of `root` cannot be read.
pub fn check_ledger(root: &Root) -> Result<()> {
    RootState::read(root)?.ledger.get().map(drop)
}
