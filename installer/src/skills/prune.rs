//! Deleting the backups of a place.

use serde::Serialize;

use crate::engine::Pruning;
use crate::ownership::prune::prune;
use crate::place::{Changes, Place};
use crate::{Engine, GenerationReport, Outcome, PrunedFile, Result};

#[derive(Clone, Debug, Serialize)]
pub struct Pruned {
    /// Always without skills, since a prune changes none.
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

/// Deletes the backups in each root of `place`; what is the user's only with `all`.
pub fn prune_place(engine: &Engine<'_>, place: &Place, all: bool) -> Result<Outcome<PrunedPlace>> {
    prune(engine, &place.roots(), all)?.map(|Pruning { generations, files }| {
        let pruned = Pruned { changes: Changes::new(&place.root, Vec::new()), generations };
        Ok(PrunedPlace { pruned, files })
    })
}
