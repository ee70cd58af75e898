//! The log of a place: what each operation did, and the lock file and patches that it left.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{self, Locked, Lockfile};
use loopx_manifests::operation::{self, OperationRecord};
use loopx_manifests::{Digest, FormatError, SkillId, Stored};

use super::{Place, Spot};
use crate::engine::{self, Plan, read_journal};
use crate::tree::{Content, Data, Seen, WantedFile, WantedTree};
use crate::{Engine, Error, Record, Result};

/// Each operation's id and folder, oldest first.
pub(crate) fn entries(place: &Place) -> Result<Vec<(u64, PathBuf)>> {
    Ok(place.top.as_ref().map(engine::log::entries).transpose()?.unwrap_or_default())
}

pub(crate) fn read_record(folder: &Path) -> Result<OperationRecord> {
    read_journal(&folder.join(operation::FILE_NAME))
}

/// The lock file that the operation in `folder` left, if it left one.
pub(crate) fn lock_after(folder: &Path) -> Result<Option<Lockfile>> {
    let Some(digest) = read_record(folder)?.lock_sha256 else { return Ok(None) };
    let path = folder.join(lockfile::FILE_NAME);
    let bytes = Seen::with_bytes(&path)?.1.filter(|bytes| Digest::of(bytes) == digest);
    let damaged = FormatError::Malformed("it is not as the operation left it".into());
    let lock = bytes.map_or(Err(damaged), |bytes| Lockfile::parse(&bytes));
    lock.map(Some).map_err(|cause| Error::Unreadable { what: Record::Lock, path, cause })
}

/// The lock file as the last operation left it, where that is known.
pub(crate) fn last_lock(place: &Place) -> Option<Lockfile> {
    lock_after(&entries(place).ok()?.pop()?.1).ok()?
}

/// What the log says of an operation beyond its plan. The fields are those of [`OperationRecord`].
#[derive(Default)]
pub(crate) struct More {
    pub(super) to: Option<u64>,
    pub(super) called: Option<&'static str>,
    pub(super) not_taken: BTreeMap<String, Vec<SkillId>>,
}

/// Makes `plan` an operation of `place`.
pub(crate) fn record(engine: &Engine<'_>, place: &Place, plan: Plan, more: More) -> Result<Plan> {
    let (Some(top), Some(lock), false) =
        (&place.top, &place.lock, plan.roots.is_empty() || engine.dry_run)
    else {
        return Ok(plan);
    };
    let (mut planned, mut skills) = (BTreeMap::new(), BTreeSet::<SkillId>::new());
    for part in &plan.roots {
        for change in &part.changes {
            if part.root.holds_lock_file() {
                planned.insert((&part.root, &change.name), change.content.as_ref());
            } else {
                skills.extend(change.name.as_str().parse().ok());
            }
        }
    }
    let read = |path: &Path| Ok::<_, Error>(Seen::with_bytes(path)?.1);
    let after = |spot: &Spot| match planned.get(&(&spot.folder, &spot.name)) {
        None => read(&spot.path()),
        Some(Some(Content::File(WantedFile { data: Data::Bytes(bytes), .. }))) => {
            Ok(Some(bytes.to_vec()))
        }
        Some(Some(Content::CopyOf(backup, _))) => read(backup),
        Some(_) => Ok(None),
    };
    let parse = |bytes: &Option<Vec<u8>>| {
        bytes.as_ref().and_then(|bytes| Lockfile::parse(bytes).ok()).unwrap_or_default()
    };
    let (lock_bytes, mut files) = (after(lock)?, Vec::new());
    let new = parse(&lock_bytes);
    if planned.contains_key(&(&lock.folder, &lock.name)) {
        let old = parse(&read(&lock.path())?);
        // A new commit of its pack is no change of a skill.
        let gist = |it: Option<&Locked>| it.map(|it| Locked { revision: None, ..it.clone() });
        let differs = |id: &&SkillId| {
            gist(old.skills.get(id)) != gist(new.skills.get(id))
                || old.links.get(id) != new.links.get(id)
        };
        let ids = [&old, &new].into_iter().flat_map(|it| it.skills.keys().chain(it.links.keys()));
        skills.extend(ids.filter(differs).cloned());
    }
    for (id, _) in new.skills.iter().filter(|(_, locked)| locked.patch.is_some()) {
        files.extend(after(&place.patch(id))?.map(|bytes| (lockfile::patch_name(id), bytes)));
    }
    let now = format!("{:.0}", jiff::Timestamp::now());
    let mut record = OperationRecord::new(now, plan.action, skills.into_iter().collect());
    (record.to, record.lock_sha256) = (more.to, lock_bytes.as_deref().map(Digest::of));
    (record.called, record.not_taken) = (more.called.map(str::to_owned), more.not_taken);
    files.extend(lock_bytes.map(|bytes| (lockfile::FILE_NAME.into(), bytes)));
    files.push((operation::FILE_NAME.into(), record.render()));

    let file = |(name, bytes): (String, Vec<u8>)| {
        (name.parse().expect("our file names have one component"), WantedFile::of(bytes, false))
    };
    let log_entry =
        WantedTree { files: files.into_iter().map(file).collect(), ..WantedTree::default() };
    let others = place.roots().into_iter().skip(1).cloned().collect();
    let lead = place.root.clone();
    Ok(plan.logged(engine, engine::Operation { top: top.clone(), lead, others, log_entry }))
}
