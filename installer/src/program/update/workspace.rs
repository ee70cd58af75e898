//! Where a downloaded binary is tried out: beside the releases, as `/tmp` may forbid running it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use loopx_manifests::Digest;
use loopx_platform::{Lock, Op};

use crate::program::launcher::binary_name;
use crate::{Engine, Error};

/// The workspace's name in the releases folder. Only a running or killed update has one.
pub const FOLDER: &str = ".update";

/// The folder of one update at a time. Dropping it removes it, with what earlier updates left.
pub(super) struct Workspace<'a> {
    engine: &'a Engine<'a>,
    folder: PathBuf,
    lock: Option<Lock>,
}

impl<'a> Workspace<'a> {
    pub(super) fn enter(engine: &'a Engine<'a>, releases: &Path) -> crate::Result<Self> {
        let mut workspace = Self { engine, folder: releases.join(FOLDER), lock: None };
        while workspace.lock.is_none() {
            engine.create_folders(&workspace.folder, &mut Vec::new())?;
            match engine.lock_on(&workspace.folder.join("lock")) {
                // The update that held the lock has removed the folder.
                Err(Error::Io(error))
                    if error.kind() == ErrorKind::NotFound && !workspace.folder.is_symlink() => {}
                result => workspace.lock = Some(result?),
            }
        }
        engine.disk.apply(Op::Remove(&workspace.folder.join("binary")))?;
        Ok(workspace)
    }

    pub(super) fn put(&self, bytes: &[u8]) -> io::Result<PathBuf> {
        // The child of a killed update may yet read its own path, and must find no other binary.
        let folder = self.folder.join("binary").join(&Digest::of(bytes).to_string()[..12]);
        self.engine.create_folders(&folder, &mut Vec::new())?;
        let path = folder.join(binary_name());
        self.engine.disk.apply(Op::Write { path: &path, bytes, executable: true })?;
        Ok(path)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        // What cannot be removed now is removed by the next update.
        if let Some(_held) = self.lock.take() {
            for name in ["binary", "lock"] {
                let _ = self.engine.disk.apply(Op::Remove(&self.folder.join(name)));
            }
        }
        let _ = self.engine.disk.apply(Op::RemoveDir(&self.folder));
    }
}
