//! A throwaway folder.

use std::fs;
use std::io;
use std::path::PathBuf;

use loopx_platform::{Disk, Op, RealDisk, resolve};
use tempfile::TempDir;

pub(crate) struct Scratch {
    pub(crate) top: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { top: resolve(folder.path()).unwrap(), _folder: folder }
    }

    /// `inner` is `/`-separated.
    pub(crate) fn path(&self, inner: &str) -> PathBuf {
        inner.split('/').fold(self.top.clone(), |path, name| path.join(name))
    }

    /// Makes the folders above it too. The file holds its own `inner` path.
    pub(crate) fn file(&self, inner: &str) -> PathBuf {
        let path = self.path(inner);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, inner).unwrap();
        path
    }

    pub(crate) fn read(&self, inner: &str) -> String {
        fs::read_to_string(self.path(inner)).unwrap()
    }

    pub(crate) fn has(&self, inner: &str) -> bool {
        self.path(inner).symlink_metadata().is_ok()
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        RealDisk.apply(Op::Rename { from: &self.path(from), to: &self.path(to) })
    }

    pub(crate) fn remove(&self, inner: &str) -> io::Result<()> {
        RealDisk.apply(Op::Remove(&self.path(inner)))
    }
}
