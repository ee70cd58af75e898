//! Deleting the backups of a place.

use serde::Serialize;

use crate::engine::Pruning;
use crate::ownership::prune::prune;
use crate::place::{Changes, Place};
use crate::source::free_cache;
use crate::{Engine, Freed, GenerationReport, Outcome, PrunedFile, Result};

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
    pub cache: Freed,
}

/// Deletes the backups in each root of `place`; what is the user's only with `all`. With
/// `frees_cache` it empties the cache of sources too, which all places share.
pub fn prune_place(
    engine: &Engine<'_>,
    place: &Place,
    all: bool,
    frees_cache: bool,
) -> Result<Outcome<PrunedPlace>> {
    let mut outcome = prune(engine, &place.roots(), all)?;
    let cache = frees_cache.then(|| free_cache(engine)).transpose()?.unwrap_or_default();
    outcome.changed |= cache.bytes > 0 && !engine.dry_run;
    outcome.map(|Pruning { generations, files }| {
        let pruned = Pruned { changes: Changes::new(&place.root, Vec::new()), generations };
        Ok(PrunedPlace { pruned, files, cache })
    })
}
