//! What the engine has to say while it works.

use std::path::{Path, PathBuf};

use serde::Serialize;

/// Content that was set aside instead of deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Kept {
    /// Where it was.
    pub path: PathBuf,
    pub backup_path: PathBuf,
}

/// Something that the user should hear whether or not the command goes on to succeed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Notice {
    /// An interrupted transaction was undone, or finished where it had already committed.
    Recovered {
        skills_dir: PathBuf,
        finished: bool,
    },
    Kept(Kept),
    Warning {
        message: String,
    },
    Note {
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Downloading,
    Reading,
    Copying,
    Flushing,
}

/// Hears the engine. Every method may be called from any thread.
pub trait Observer: Sync {
    fn notice(&self, notice: Notice);

    /// Another process holds this lock.
    fn waiting(&self, _lock: &Path) {}

    /// A phase of so many bytes begins, and ends the one before it.
    fn begin(&self, _phase: Phase, _bytes: u64) {}

    fn advance(&self, _bytes: u64) {}
}

impl dyn Observer + '_ {
    pub(crate) fn warn(&self, message: String) {
        self.notice(Notice::Warning { message });
    }
}

/// For work that is not worth a word.
pub(crate) struct Silent;

impl Observer for Silent {
    fn notice(&self, _: Notice) {}
}
