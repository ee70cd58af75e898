//! The cache of one source: its snapshots, and the revision that each ref last led to.
//!
//! A snapshot is a folder `REVISION`, or `REVISION-KEY` for a part of one. It is published by a
//! rename, and its seal, the same name with `.json`, is written last. The seal holds a fingerprint
//! of the folder, so one that was damaged counts as absent. Writers lock the source's cache.
//! Readers hold a shared lock on the seal, which spares it from pruning.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use loopx_manifests::{Digest, Hasher, Revision};
use loopx_platform::{Lock, Op};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::entries::Gap;
use super::portion::{Portion, Want};
use crate::tree::{STORED_LIMIT, read_stored, walk};
use crate::{Engine, Obstacle, Result};

/// The cache's name in the data folder.
pub(crate) const FOLDER: &str = "sources";
/// How many snapshots of one source are kept, besides those in use.
const KEPT: usize = 8;
/// The length of the name of one source's folder.
const KEY_DIGITS: usize = 24;
const LOCK: &str = "lock";
/// The name under which the last revision of a download is remembered.
pub(super) const NEWEST: &str = "newest";

/// The revision that each full ref name led to.
pub(in crate::source) type Tips = BTreeMap<String, Revision>;

pub(in crate::source) struct Cache<'a> {
    pub(super) engine: &'a Engine<'a>,
    pub(super) folder: PathBuf,
    /// The source, as it is printed.
    pub(super) from: String,
}

/// What is known of a snapshot besides its files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::source) struct Layout {
    /// The folder that wraps an archive's content.
    pub(in crate::source) wrapper: Option<String>,
    /// The entries that were left out, by `/`-separated path.
    pub(in crate::source) gaps: BTreeMap<String, Gap>,
    /// The links to folders that were not copied, and where each leads.
    pub(in crate::source) aliases: BTreeMap<String, String>,
    /// The source is one `SKILL.md`, without the files around it.
    pub(in crate::source) is_lone_file: bool,
    /// `None` where the folder holds the whole revision.
    pub(super) portion: Option<Portion>,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    fingerprint: Digest,
    layout: Layout,
    /// The source, as it is printed.
    #[serde(default)]
    from: String,
}

/// A snapshot that is in use.
#[derive(Clone, Debug)]
pub(in crate::source) struct Held {
    pub(in crate::source) folder: PathBuf,
    pub(in crate::source) revision: Revision,
    pub(in crate::source) layout: Layout,
    /// It was made in this run, so making it again would give the same.
    pub(in crate::source) is_fresh: bool,
    _seal: Option<Arc<OpenSeal>>,
}

impl Held {
    pub(in crate::source) fn covers(&self, want: &Want) -> bool {
        self.layout.portion.as_ref().is_none_or(|portion| portion.covers(want))
    }

    pub(in crate::source) fn discard(&self, engine: &Engine<'_>) -> io::Result<()> {
        engine.disk.apply(Op::Remove(&seal_of(&self.folder)))
    }
}

/// A seal that stays open for its lock.
#[derive(Debug)]
struct OpenSeal {
    _file: fs_err::File,
}

static OPEN_SEALS: AtomicU64 = AtomicU64::new(0);

impl OpenSeal {
    /// `None` once a quarter of the files that may be open are seals. If another run then prunes the
    /// snapshot, this one fails at the missing files, and changes nothing.
    fn keep(file: fs_err::File) -> Option<Arc<Self>> {
        let (open, seal) = (OPEN_SEALS.fetch_add(1, Ordering::Relaxed), Self { _file: file });
        loopx_platform::open_file_limit()
            .is_none_or(|limit| open < limit / 4)
            .then(|| Arc::new(seal))
    }
}

impl Drop for OpenSeal {
    fn drop(&mut self) {
        OPEN_SEALS.fetch_sub(1, Ordering::Relaxed);
    }
}

impl<'a> Cache<'a> {
    /// The cache of the source that prints as `from`.
    pub(in crate::source) fn of(
        engine: &'a Engine<'a>,
        from: impl std::fmt::Display,
    ) -> Result<Self> {
        let from = from.to_string();
        let data = engine.data_dir.ok_or_else(|| Obstacle::NoCache.at(&from))?;
        let key = Digest::of(from.as_bytes()).to_string();
        Ok(Self { engine, folder: data.join(FOLDER).join(&key[..KEY_DIGITS]), from })
    }

    /// The bare repository for commit ids of `width` hex digits.
    pub(super) fn repository(&self, width: usize) -> PathBuf {
        self.folder.join(if width == 64 { "git-sha256" } else { "git" })
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        self.engine.create_folders(&self.folder, &mut Vec::new())?;
        self.engine.lock_on(&self.folder.join(LOCK))
    }

    pub(super) fn remove(&self, path: &Path) -> io::Result<()> {
        self.engine.disk.apply(Op::Remove(path))
    }

    /// An intact snapshot of `revision` that holds what is wanted. Needs no lock, and writes nothing.
    pub(super) fn find(&self, revision: &Revision, want: &Want) -> Option<Held> {
        let open = |folder: PathBuf| {
            let (mut file, mut text) = (fs_err::File::open(seal_of(&folder)).ok()?, Vec::new());
            // A filesystem without locks only loses the protection from pruning.
            if let Err(std::fs::TryLockError::WouldBlock) = file.file().try_lock_shared() {
                return None;
            }
            (&mut file).take(STORED_LIMIT).read_to_end(&mut text).ok()?;
            let Seal { fingerprint: sealed, layout, .. } = serde_json::from_slice(&text).ok()?;
            let is_enough = layout.portion.as_ref().is_none_or(|portion| portion.covers(want));
            (is_enough && fingerprint(&folder).ok()? == sealed).then(|| {
                let revision = revision.clone();
                Held { folder, revision, layout, is_fresh: false, _seal: OpenSeal::keep(file) }
            })
        };
        let snapshots = snapshots_in(&self.folder).ok()?.into_iter();
        snapshots.filter(|(of, _)| of == revision).find_map(|(_, folder)| open(folder))
    }

    /// Makes a snapshot by letting `fill` write into an empty folder, unless there is one. The
    /// caller holds the lock.
    pub(super) fn publish(
        &self,
        revision: &Revision,
        want: &Want,
        fill: impl FnOnce(&Path) -> Result<Layout>,
    ) -> Result<Held> {
        if let Some(held) = self.find(revision, want) {
            return Ok(held);
        }
        let (disk, partial) = (self.engine.disk, self.folder.join("partial"));
        self.remove(&partial)?;
        disk.apply(Op::CreateDir(&partial))?;
        let layout = fill(&partial).inspect_err(|_| drop(self.remove(&partial)))?;
        let key = Digest::of(&serde_json::to_vec(want).map_err(io::Error::from)?).to_string();
        let name = layout
            .portion
            .as_ref()
            .map_or(revision.to_string(), |_| format!("{revision}-{key:.8}"));
        let folder = self.folder.join(name);
        self.remove(&seal_of(&folder))?;
        self.remove(&folder)?;
        self.prune(KEPT - 1, |path| self.remove(path))?;
        disk.apply(Op::Rename { from: &partial, to: &folder })?;
        self.write(
            &seal_of(&folder),
            &Seal { fingerprint: fingerprint(&folder)?, layout, from: self.from.clone() },
        )?;
        let held = self.find(revision, want).ok_or(crate::Error::SourceChanged(folder))?;
        Ok(Held { is_fresh: true, ..held })
    }

    /// Calls `remove` for all but the newest `kept` snapshots and those in use. A folder without a
    /// seal is what a killed run left.
    fn prune(
        &self,
        kept: usize,
        mut remove: impl FnMut(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut snapshots: Vec<_> =
            snapshots_in(&self.folder)?.into_iter().map(|(_, it)| (made_at(&it), it)).collect();
        snapshots.sort_by_key(|(made, _)| Reverse(*made));
        for (age, (made, folder)) in snapshots.iter().enumerate() {
            let seal = seal_of(folder);
            let unused = (age >= kept).then(|| Lock::try_take(&seal).ok()).flatten();
            if made.is_none() || unused.is_some() {
                // One that stays is tried again next time.
                let _ = remove(&seal).and_then(|()| remove(folder));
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
    pub(super) fn write(&self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        self.remove(path)?;
        let bytes = &serde_json::to_vec(value)?;
        self.engine.disk.apply(Op::Write { path, bytes, executable: false })
    }
}

/// What a prune has deleted from the cache of sources, or would.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Freed {
    pub path: Option<PathBuf>,
    pub bytes: u64,
}

/// Deletes the cache of every source, but for what another run is using.
pub(crate) fn free(engine: &Engine<'_>) -> Result<Freed> {
    let Some(top) = engine.data_dir.map(|data| data.join(FOLDER)) else {
        return Ok(Freed::default());
    };
    let mut bytes = 0;
    let mut remove = |path: &Path| {
        let files = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
        let files = files.filter(|it| it.file_type().is_file()).filter_map(|it| it.metadata().ok());
        let size: u64 = files.map(|found| found.len()).sum();
        let removed = if engine.dry_run { Ok(()) } else { engine.disk.apply(Op::Remove(path)) };
        removed.map(|()| bytes += size)
    };
    for folder in sources_in(&top)? {
        let lock = match Lock::try_take(&folder.join(LOCK)) {
            _ if folder.is_symlink() || !folder.is_dir() => continue,
            Err(error) if error.kind() != ErrorKind::NotFound => continue,
            lock => lock.ok(),
        };
        let cache = Cache { engine, folder, from: String::new() };
        cache.prune(0, &mut remove)?;
        let snapshots = snapshots_in(&cache.folder)?;
        for path in walk::names(&cache.folder)?.into_iter().map(|name| cache.folder.join(name)) {
            let is_in_use = snapshots.iter().any(|(_, it)| *it == path || seal_of(it) == path);
            if !is_in_use && !path.ends_with(LOCK) {
                remove(&path)?;
            }
        }
        if snapshots.is_empty() && !engine.dry_run {
            remove(&cache.folder.join(LOCK))?;
            drop(lock);
            // Another run may have come in.
            let _ = engine.disk.apply(Op::RemoveDir(&cache.folder));
        }
    }
    Ok(Freed { path: Some(top), bytes })
}

/// Each folder of files in the cache, with its source; of one source, the newest first.
pub(crate) fn snapshots(engine: &Engine<'_>) -> io::Result<Vec<(String, PathBuf)>> {
    let mut all = Vec::new();
    for source in
        engine.data_dir.map(|it| sources_in(&it.join(FOLDER))).transpose()?.unwrap_or_default()
    {
        for (_, folder) in snapshots_in(&source)? {
            let (seal, made) =
                (read_stored(&seal_of(&folder)).unwrap_or_default(), made_at(&folder));
            let from = serde_json::from_slice::<Seal>(&seal).ok().map(|it| it.from);
            all.extend(from.filter(|it| !it.is_empty()).map(|from| (from, Reverse(made), folder)));
        }
    }
    all.sort();
    Ok(all.into_iter().map(|(from, _, folder)| (from, folder)).collect())
}

fn made_at(snapshot: &Path) -> Option<SystemTime> {
    seal_of(snapshot).metadata().and_then(|it| it.modified()).ok()
}

/// The folder of each source in the cache `top`.
fn sources_in(top: &Path) -> io::Result<Vec<PathBuf>> {
    let is_key = |name: &std::ffi::OsString| {
        name.len() == KEY_DIGITS && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
    };
    Ok(walk::names(top)?.into_iter().filter(is_key).map(|name| top.join(name)).collect())
}

/// The snapshots in one source's `cache`, each with its revision.
fn snapshots_in(cache: &Path) -> io::Result<Vec<(Revision, PathBuf)>> {
    let snapshot = |name: std::ffi::OsString| {
        let revision =
            name.to_str().filter(|it| !it.contains('.'))?.split('-').next()?.parse().ok()?;
        Some((revision, cache.join(name)))
    };
    Ok(walk::names(cache)?.into_iter().filter_map(snapshot).collect())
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
