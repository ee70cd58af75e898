//! Bringing a source to a folder on this machine.

use std::io::{ErrorKind, Read};
use std::path::Path;

use loopx_manifests::lockfile::SourceKind;
use loopx_manifests::{Digest, Revision};

use super::address::Location;
use super::cache::{Cache, Held, Layout, Tips};
use super::git::{CommitLog, Newest, Repository};
use super::{Snapshot, Source, archive};
use crate::download::archive::SIZE_LIMIT;
use crate::download::{Fetcher, Network};
use crate::{Engine, Obstacle, Result, SourceError};

/// The name under which an archive's last digest is remembered.
const NEWEST: &str = "newest";

/// How sources are reached. The cache lies in the engine's data folder, and is written in a dry
/// run too.
#[derive(Clone, Default)]
pub struct Store {
    pub network: Network,
    /// Use only the cache, and what is on this machine.
    pub offline: bool,
}

impl Store {
    /// What the source holds now, or what it held at `revision`.
    pub(crate) fn get(
        &self,
        engine: &Engine<'_>,
        source: &Source,
        revision: Option<&Revision>,
    ) -> Result<Snapshot> {
        let cache = || Cache::of(engine, source);
        let held = match &source.location {
            Location::Path(folder) if source.kind == SourceKind::Folder => {
                return Ok(Snapshot::of_folder(source, folder.clone()));
            }
            Location::Repository(remote) => {
                let repository = Repository::new(cache()?, remote, self.offline);
                let Some(revision) = revision else {
                    let Newest { held, reference, within, is_tag } = repository.newest(source)?;
                    let whole = Snapshot::cached(source, held);
                    return Ok(Snapshot { reference, within, is_tag, ..whole });
                };
                repository.pinned(revision)?
            }
            Location::Path(file) => {
                unpacked(&cache()?, source, revision, Some(|| read_archive(file)))?
            }
            Location::Download(address) => {
                let fetcher = Fetcher { network: &self.network, observer: engine.observer };
                let download = || Ok(fetcher.index(address, SIZE_LIMIT)?);
                let is_allowed = !self.offline || address.file().is_some();
                unpacked(&cache()?, source, revision, is_allowed.then_some(download))?
            }
        };
        Ok(Snapshot::cached(source, held))
    }

    /// The commits before `tip`. `None` for a source that is not a repository.
    pub(crate) fn history<'a>(
        &self,
        engine: &'a Engine<'a>,
        source: &'a Source,
        tip: Option<&'a Revision>,
    ) -> Result<Option<CommitLog<'a>>> {
        let (Location::Repository(remote), Some(tip)) = (&source.location, tip) else {
            return Ok(None);
        };
        let repository = Repository::new(Cache::of(engine, source)?, remote, self.offline);
        Ok(Some(CommitLog::new(repository, tip)))
    }

    /// Drops a cached snapshot that did not match its digest, so that `get` makes it again. Says
    /// whether that can help. Offline, the snapshot may be the only copy, so it stays.
    pub(crate) fn forget(&self, engine: &Engine<'_>, snapshot: &Snapshot) -> bool {
        let stale = snapshot.held.as_ref().filter(|held| !held.is_fresh);
        !self.offline && stale.is_some_and(|held| held.discard(engine).is_ok())
    }
}

/// The snapshot of an archive. `read` is `None` where only the cache may be used.
fn unpacked(
    cache: &Cache<'_>,
    source: &Source,
    revision: Option<&Revision>,
    read: Option<impl FnOnce() -> Result<Vec<u8>, SourceError>>,
) -> Result<Held> {
    let expected = revision.cloned().or(source.sha256.map(Revision::from));
    let wanted =
        expected.clone().or_else(|| cache.tips().remove(NEWEST).filter(|_| read.is_none()));
    // A `--sha256` checks the file as it is now, so the cache answers for it only offline.
    if let Some(held) = wanted
        .filter(|_| revision.is_some() || read.is_none())
        .and_then(|wanted| cache.find(&wanted))
    {
        return Ok(held);
    }
    let bytes = read.ok_or_else(|| Obstacle::NotCached.at(source))?()?;
    let found = Digest::of(&bytes);
    if let Some(expected) = expected.filter(|expected| *expected != found.into()) {
        return Err(Obstacle::Digest { expected, found }.at(source).into());
    }
    let _lock = cache.lock()?;
    let held = cache.publish(&found.into(), |out| {
        Ok(Layout { gaps: archive::unpack(&bytes, out)?, wrapper: out.wrapper() })
    })?;
    cache.remember(Tips::from([(NEWEST.into(), found.into())]))?;
    Ok(held)
}

fn read_archive(path: &Path) -> Result<Vec<u8>, SourceError> {
    match fs_err::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(SourceError::Missing(path.into())),
        Ok(found) if !found.is_file() => Err(SourceError::Special(path.into())),
        Ok(found) if found.len() > SIZE_LIMIT => {
            Err(Obstacle::TooLarge("512 MiB").at(path.display()))
        }
        _ => {
            let mut bytes = Vec::new();
            loopx_platform::open(path)?.take(SIZE_LIMIT).read_to_end(&mut bytes)?;
            Ok(bytes)
        }
    }
}
