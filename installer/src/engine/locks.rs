//! The locks of a command's roots.
//!
//! A run with nothing to change must create nothing, so a root is locked only if it has a lock
//! file, until a change is known to be needed. Locks are always taken together and in sorted
//! order, so that two runs cannot wait for each other.
//!
//! A place has a lasting lock in its work folder. So a command on a place deletes the files that it
//! made in the roots of a git checkout, where `git status` would show them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use loopx_platform::{Lock, Op};

use super::{Engine, work};
use crate::tree::checkout_of;
use crate::{Error, Result, Root};

/// The file that writers lock, in each root. The Python package locks the same one.
pub(crate) const FILE_NAME: &str = ".loopx-workflow-skills.lock";

pub(super) struct Locks<'a> {
    engine: &'a Engine<'a>,
    slots: BTreeMap<Root, Slot>,
    created: Vec<PathBuf>,
}

#[derive(Default)]
struct Slot {
    required: bool,
    lock: Option<Lock>,
    /// This run has made the file.
    is_new: bool,
}

impl Drop for Locks<'_> {
    fn drop(&mut self) {
        let is_place = self.slots.keys().any(Root::holds_lock_file);
        for (root, slot) in
            self.slots.iter_mut().filter(|(it, _)| is_place && !it.holds_lock_file())
        {
            // A waiting run notices that its file is gone. One that stays does no harm.
            if let Some(_held) =
                slot.lock.take().filter(|_| slot.is_new && checkout_of(root.real()).is_some())
            {
                let _ = self.engine.disk.apply(Op::Remove(&root.real().join(FILE_NAME)));
            }
        }
    }
}

impl<'a> Locks<'a> {
    pub(super) fn new(engine: &'a Engine<'a>, roots: &[&Root]) -> Self {
        let slots = roots.iter().map(|&root| (root.clone(), Slot::default())).collect();
        Self { engine, slots, created: Vec::new() }
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = &Root> {
        self.slots.keys()
    }

    /// The folders in which a missing root was created. They are not flushed yet.
    pub(super) fn created(&self) -> &[PathBuf] {
        &self.created
    }

    /// Notes that these roots will be written. Says whether one of them is not locked yet.
    pub(super) fn require<'r>(&mut self, roots: impl IntoIterator<Item = &'r Root>) -> bool {
        let mut lacking = false;
        for root in roots {
            let slot = self.slots.entry(root.clone()).or_default();
            slot.required = true;
            lacking |= slot.lock.is_none();
        }
        lacking
    }

    /// Whether a root that had no file to lock has one now, so that what was read may be half written.
    pub(super) fn first_writer_arrived(&self) -> bool {
        self.slots.iter().any(|(root, slot)| {
            slot.lock.is_none() && file_of(root).is_some_and(|file| file.is_file())
        })
    }

    pub(super) fn take(&mut self) -> Result<()> {
        if self.slots.values().all(|slot| slot.lock.is_some()) {
            return Ok(());
        }
        for slot in self.slots.values_mut() {
            slot.lock = None;
        }
        for (root, slot) in &mut self.slots {
            slot.lock =
                file_of(root).map(|path| wait_for(self.engine, &path)).transpose()?.flatten();
            if slot.required && slot.lock.is_none() {
                self.engine.create_folders(root.real(), &mut self.created)?;
                let folder = if root.holds_lock_file() {
                    work::prepare(self.engine, root, &mut self.created)?
                } else {
                    root.real().to_owned()
                };
                slot.lock = Some(take_file(self.engine, &folder.join(FILE_NAME))?);
                slot.is_new = true;
            }
        }
        Ok(())
    }
}

fn file_of(root: &Root) -> Option<PathBuf> {
    let folder = if root.holds_lock_file() { work::beside(root)? } else { root.real().to_owned() };
    Some(folder.join(FILE_NAME))
}

/// Locks a file, which it creates if need be.
pub(super) fn take_file(engine: &Engine<'_>, path: &Path) -> Result<Lock> {
    loop {
        if let Some(lock) = wait_for(engine, path)? {
            return Ok(lock);
        }
        match engine.disk.apply(Op::Write { path, bytes: &[], executable: false }) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => result?,
        }
    }
}

/// Waits for the lock on `path`; `None` where that file does not exist.
fn wait_for(engine: &Engine<'_>, path: &Path) -> Result<Option<Lock>> {
    let start = Instant::now();
    let mut announced = false;
    loop {
        match Lock::try_take(path) {
            Ok(lock) => return Ok(Some(lock)),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error.into()),
        }
        let waited = start.elapsed();
        if waited >= engine.lock_timeout {
            return Err(Error::LockTimeout {
                path: path.to_owned(),
                seconds: engine.lock_timeout.as_secs(),
            });
        }
        if !std::mem::replace(&mut announced, true) {
            engine.observer.waiting(path);
        }
        thread::sleep((waited / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}
