//! Bringing a source to a folder on this machine.

use std::path::PathBuf;

use loopx_manifests::{GitRef, RelPath, Revision};

use super::{Source, SourceError};
use crate::Engine;
use crate::fetch::Network;

/// How sources are reached. Its cache lies in the engine's data folder, and is written in a dry
/// run too.
#[derive(Clone, Default)]
pub struct Store {
    pub network: Network,
    /// Use only the cache.
    pub offline: bool,
}

/// One state of a source.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    /// The whole source, to be read and never changed.
    pub(crate) folder: PathBuf,
    /// The commit, or the archive's digest. A folder has none.
    pub(crate) revision: Option<Revision>,
    /// As in the source, once a pasted `tree/REF/PATH` is told apart.
    pub(crate) reference: Option<GitRef>,
    pub(crate) within: Option<RelPath>,
    /// `reference` names a tag, which should never move.
    pub(crate) is_tag: bool,
}

impl Store {
    /// What the source holds now, or what it held at `revision`.
    pub(crate) fn get(
        &self,
        _engine: &Engine<'_>,
        source: &Source,
        _revision: Option<&Revision>,
    ) -> Result<Snapshot, SourceError> {
        let folder = source.local_path().map(Into::into).unwrap_or_default();
        Ok(Snapshot { folder, revision: None, reference: None, within: None, is_tag: false })
    }

    /// Drops a cached snapshot that did not match its digest, so that `get` makes it again. Says
    /// whether that can help.
    pub(crate) fn forget(&self, _engine: &Engine<'_>, _snapshot: &Snapshot) -> bool {
        false
    }
}
