//! A temporary folder that other users cannot enter.

use std::io;
use std::path::Path;

use tempfile::{Builder, TempDir};

use crate::sys;

/// A temporary folder, which is removed with its content when the value is dropped.
#[derive(Debug)]
pub struct PrivateDir(TempDir);

impl PrivateDir {
    /// Makes a folder in the system's temporary folder, with a name that starts with `prefix`.
    pub fn new(prefix: &str) -> io::Result<Self> {
        let mut builder = Builder::new();
        if let Some(permissions) = sys::private_permissions() {
            builder.permissions(permissions);
        }
        builder.prefix(prefix).tempdir().map(Self)
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
