//! The journal of a transaction over several roots.
//!
//! It lists the roots, and renaming it is the one commit of them all. It lives in the user's
//! data folder because a root's own journal may have come with a cloned repository, and must
//! not be able to name other folders.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::{Journal, Member, SharedJournal};
use loopx_manifests::{Digest, Stored};
use loopx_platform::Op;

use super::generation::read_journal;
use super::{Engine, Generation, History};
use crate::tree::walk;
use crate::{Error, Result, Root};

/// The folder of shared journals, in the data folder.
pub(crate) const JOURNALS: &str = "transactions";

#[derive(Debug)]
pub(crate) struct Shared {
    folder: PathBuf,
    journal: SharedJournal,
    pub(super) id: Digest,
    pub(super) committed: bool,
}

impl Shared {
    /// Writes the journal, and adds what changed to `dirty`.
    pub(super) fn begin(
        engine: &Engine<'_>,
        generations: &[Generation],
        dirty: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let journal = SharedJournal::new(generations.iter().map(member).collect());
        let folder = folder(engine).ok_or(Error::NoDataFolder)?;
        let shared = Self { folder, id: journal.id(), journal, committed: false };
        engine.create_folders(&shared.folder, dirty)?;
        // Generation numbers start again after a prune, so this name may have been used before.
        shared.remove(engine)?;
        let path = shared.path();
        engine.disk.apply(Op::Write {
            path: &path,
            bytes: &shared.journal.render(),
            executable: false,
        })?;
        dirty.extend([path, shared.folder.clone()]);
        Ok(shared)
    }

    /// The shared journal that a generation belongs to, if it is there and lists the generation.
    pub(crate) fn of(
        engine: &Engine<'_>,
        generation: &Generation,
        journal: &Journal,
    ) -> Result<Option<Self>> {
        let (Some(id), Some(folder)) = (journal.shared, folder(engine)) else {
            return Ok(None);
        };
        let shared = Self::read(folder, id)?;
        Ok(shared.filter(|shared| shared.journal.members.contains(&member(generation))))
    }

    /// Every shared journal that lists `root`. They lead to the other roots even once this one
    /// is at rest. One that cannot be read is reported by the generation that needs it.
    pub(super) fn listing(engine: &Engine<'_>, root: &Root) -> Vec<Self> {
        let Some(folder) = folder(engine) else {
            return Vec::new();
        };
        let read = |name: &OsString| {
            let id = Digest::from_hex(name.to_str()?.split('.').next()?)?;
            Self::read(folder.clone(), id).ok()?
        };
        let names = walk::names(&folder).unwrap_or_default();
        names
            .iter()
            .filter_map(read)
            .filter(|shared| shared.roots().any(|listed| listed == root.real()))
            .collect()
    }

    fn read(folder: PathBuf, id: Digest) -> Result<Option<Self>> {
        for committed in [true, false] {
            let path = path(&folder, id, committed);
            if walk::exists(&path)? {
                return Ok(Some(Self { journal: read_journal(&path)?, folder, id, committed }));
            }
        }
        Ok(None)
    }

    /// The roots within reach in which this transaction has not come to rest.
    pub(super) fn unsettled(&self) -> impl Iterator<Item = Root> {
        let members = self.journal.members.iter();
        members
            .filter_map(|member| generation(member).ok()?)
            .filter(|generation| !generation.is_at_rest())
            .map(|generation| generation.root)
    }

    /// The generations of this transaction that still exist, in the order of publishing.
    pub(crate) fn generations(&self) -> Result<Vec<Generation>> {
        let mut generations = Vec::new();
        for member in &self.journal.members {
            generations.extend(generation(member)?.filter(|generation| {
                generation.journal().is_ok_and(|journal| journal.shared == Some(self.id))
            }));
        }
        Ok(generations)
    }

    pub(crate) fn roots(&self) -> impl DoubleEndedIterator<Item = &Path> {
        self.journal.members.iter().map(|member| Path::new(&member.root))
    }

    /// Not flushed.
    pub(super) fn set_committed(&mut self, engine: &Engine<'_>, committed: bool) -> io::Result<()> {
        engine.rename(&self.path(), &path(&self.folder, self.id, committed))?;
        self.committed = committed;
        Ok(())
    }

    pub(super) fn flush(&self, engine: &Engine<'_>) -> io::Result<()> {
        engine.flush(std::slice::from_ref(&self.folder))
    }

    pub(super) fn remove(&self, engine: &Engine<'_>) -> io::Result<()> {
        [true, false].into_iter().try_for_each(|committed| {
            engine.disk.apply(Op::Remove(&path(&self.folder, self.id, committed)))
        })
    }

    pub(super) fn path(&self) -> PathBuf {
        path(&self.folder, self.id, self.committed)
    }
}

fn folder(engine: &Engine<'_>) -> Option<PathBuf> {
    Some(engine.data_dir?.join(JOURNALS))
}

fn path(folder: &Path, id: Digest, committed: bool) -> PathBuf {
    folder.join(format!("{id}.{}.json", if committed { "record" } else { "journal" }))
}

fn generation(member: &Member) -> Result<Option<Generation>> {
    let open = if member.guest { Root::guest } else { Root::new };
    let History(all) = History::of(&open(Path::new(&member.root))?)?;
    Ok(all.into_iter().find(|it| it.number == member.generation))
}

fn member(generation: &Generation) -> Member {
    Member {
        root: generation.root.real().to_string_lossy().into_owned(),
        generation: generation.number,
        guest: generation.root.is_guest(),
    }
}
