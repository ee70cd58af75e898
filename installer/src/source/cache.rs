//! The cache of one source: its snapshots, and the revision that each ref last led to.
//!
//! A snapshot is a folder `REVISION`, published by a rename, and a seal `REVISION.json`, written
//! last. The seal holds a fingerprint of the folder, so one that was damaged counts as absent.
//! Writers lock the source's cache. Readers hold a shared lock on the seal, which spares it from
//! pruning.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use loopx_manifests::{Digest, Hasher, Revision};
use loopx_platform::{Lock, Op};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Source;
use super::unpack::{Gaps, Unpacker};
use crate::tree::{STORED_LIMIT, read_stored, walk};
use crate::{Engine, Obstacle, Result};

/// The cache's name in the data folder.
pub(crate) const FOLDER: &str = "sources";
/// How many snapshots of one source are kept, besides those in use.
const KEPT: usize = 8;

/// The revision that each full ref name led to.
pub(super) type Tips = BTreeMap<String, Revision>;

pub(super) struct Cache<'a> {
    pub(super) engine: &'a Engine<'a>,
    pub(super) folder: PathBuf,
    /// The source, as it is printed.
    pub(super) from: String,
}

/// What is known of a snapshot besides its files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Layout {
    /// The folder that wraps an archive's content.
    pub(super) wrapper: Option<String>,
    pub(super) gaps: Gaps,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    fingerprint: Digest,
    layout: Layout,
}

/// A snapshot that is in use.
#[derive(Clone, Debug)]
pub(super) struct Held {
    pub(super) folder: PathBuf,
    pub(super) revision: Revision,
    pub(super) layout: Layout,
    /// It was made in this run, so making it again would give the same.
    pub(super) is_fresh: bool,
    _seal: Arc<fs_err::File>,
}

impl Held {
    pub(super) fn discard(&self, engine: &Engine<'_>) -> io::Result<()> {
        engine.disk.apply(Op::Remove(&seal_of(&self.folder)))
    }
}

impl<'a> Cache<'a> {
    pub(super) fn of(engine: &'a Engine<'a>, source: &Source) -> Result<Self> {
        let from = source.to_string();
        let data = engine.data_dir.ok_or_else(|| Obstacle::NoCache.at(&from))?;
        let key = Digest::of(from.as_bytes()).to_string();
        Ok(Self { engine, folder: data.join(FOLDER).join(&key[..24]), from })
    }

    /// The bare repository for commit ids of `width` hex digits.
    pub(super) fn repository(&self, width: usize) -> PathBuf {
        self.folder.join(if width == 64 { "git-sha256" } else { "git" })
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        self.engine.create_folders(&self.folder, &mut Vec::new())?;
        self.engine.lock_on(&self.folder.join("lock"))
    }

    pub(super) fn remove(&self, path: &Path) -> io::Result<()> {
        self.engine.disk.apply(Op::Remove(path))
    }

    /// The snapshot of `revision`, if it is intact. Needs no lock, and writes nothing.
    pub(super) fn find(&self, revision: &Revision) -> Option<Held> {
        let folder = self.folder.join(revision.as_str());
        let (mut file, mut text) = (fs_err::File::open(seal_of(&folder)).ok()?, Vec::new());
        // A filesystem without locks only loses the protection from pruning.
        if let Err(std::fs::TryLockError::WouldBlock) = file.file().try_lock_shared() {
            return None;
        }
        (&mut file).take(STORED_LIMIT).read_to_end(&mut text).ok()?;
        let Seal { fingerprint: sealed, layout } = serde_json::from_slice(&text).ok()?;
        (fingerprint(&folder).ok()? == sealed).then(|| Held {
            folder,
            revision: revision.clone(),
            layout,
            is_fresh: false,
            _seal: Arc::new(file),
        })
    }

    /// Makes a snapshot, unless there is one. The caller holds the lock.
    pub(super) fn publish(
        &self,
        revision: &Revision,
        fill: impl FnOnce(&mut Unpacker<'_>) -> Result<Layout>,
    ) -> Result<Held> {
        if let Some(held) = self.find(revision) {
            return Ok(held);
        }
        let (disk, partial) = (self.engine.disk, self.folder.join("partial"));
        self.remove(&partial)?;
        disk.apply(Op::CreateDir(&partial))?;
        let layout = fill(&mut Unpacker::new(disk, &partial, &self.from))
            .inspect_err(|_| drop(self.remove(&partial)))?;
        let folder = self.folder.join(revision.as_str());
        self.remove(&seal_of(&folder))?;
        self.remove(&folder)?;
        self.prune()?;
        disk.apply(Op::Rename { from: &partial, to: &folder })?;
        self.write(&seal_of(&folder), &Seal { fingerprint: fingerprint(&folder)?, layout })?;
        let held = self.find(revision).ok_or(crate::Error::SourceChanged(folder))?;
        Ok(Held { is_fresh: true, ..held })
    }

    /// Makes room for one more snapshot. A folder without a seal is what a killed run left.
    fn prune(&self) -> io::Result<()> {
        let names = walk::names(&self.folder)?.into_iter();
        let mut snapshots: Vec<_> = names
            .filter(|name| name.to_string_lossy().parse::<Revision>().is_ok())
            .map(|name| self.folder.join(name))
            .map(|folder| (seal_of(&folder).metadata().and_then(|it| it.modified()).ok(), folder))
            .collect();
        snapshots.sort_by_key(|(made, _)| Reverse(*made));
        for (age, (made, folder)) in snapshots.iter().enumerate() {
            let seal = seal_of(folder);
            let unused = (age + 1 >= KEPT).then(|| Lock::try_take(&seal).ok()).flatten();
            if made.is_none() || unused.is_some() {
                // One that stays is tried again next time.
                let _ = self.remove(&seal).and_then(|()| self.remove(folder));
            }
        }
        Ok(())
    }

    /// Where each fetched ref last led. `--offline` takes that for the newest revision.
    pub(super) fn tips(&self) -> Tips {
        let text = read_stored(&self.folder.join("tips.json")).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    /// Adds `news` to the tips. The caller holds the lock.
    pub(super) fn remember(&self, news: Tips) -> io::Result<()> {
        let old = self.tips();
        let tips: Tips = old.clone().into_iter().chain(news).collect();
        if tips == old { Ok(()) } else { self.write(&self.folder.join("tips.json"), &tips) }
    }

    /// The write need not be atomic: a reader takes a missing or torn file for an empty cache.
    fn write(&self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        self.remove(path)?;
        let bytes = &serde_json::to_vec(value)?;
        self.engine.disk.apply(Op::Write { path, bytes, executable: false })
    }
}

fn seal_of(snapshot: &Path) -> PathBuf {
    snapshot.with_extension("json")
}

/// A digest of names, sizes, times and execute bits. It opens no file, so it is quick.
fn fingerprint(folder: &Path) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !walk::is_litter(entry.file_name())) {
        let entry = entry?;
        hasher.update(entry.depth().to_le_bytes()).update(entry.file_name().as_encoded_bytes());
        if !entry.file_type().is_dir() {
            let found = entry.metadata()?;
            let time = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            hasher.update(found.len().to_le_bytes()).update(time.as_nanos().to_le_bytes());
            hasher.update([u8::from(loopx_platform::is_executable(&found))]);
        }
    }
    Ok(hasher.finish())
}
