//! What the engine has to say while it works.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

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

    /// Sources are being fetched, and `done` of the `total` have arrived.
    fn fetching(&self, _done: usize, _total: usize) {}
}

impl dyn Observer + '_ {
    pub(crate) fn warn(&self, message: String) {
        self.notice(Notice::Warning { message });
    }

    pub(crate) fn note(&self, message: String) {
        self.notice(Notice::Note { message });
    }

    /// Gives the first few of `notices`, and counts the others, which `what` describes.
    pub(crate) fn sum_up(&self, mut notices: Vec<Notice>, what: &str) {
        const SHOWN: usize = 5;
        // A count takes a line too.
        let more = if notices.len() > SHOWN + 1 { notices.split_off(SHOWN) } else { Vec::new() };
        for notice in notices {
            self.notice(notice);
        }
        let message = format!("and {} more {what}", more.len());
        match more.first() {
            Some(Notice::Warning { .. }) => self.warn(message),
            Some(_) => self.note(message),
            None => {}
        }
    }
}

/// For work that is not worth a word.
pub(crate) struct Silent;

impl Observer for Silent {
    fn notice(&self, _: Notice) {}
}

/// For work that runs beside other work. It holds the notices back, so that they come in a fixed
/// order, and shows no progress of its own.
pub(crate) struct HeldBack<'a> {
    observer: &'a dyn Observer,
    notices: Mutex<Vec<Notice>>,
}

impl<'a> HeldBack<'a> {
    pub(crate) fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, notices: Mutex::default() }
    }

    pub(crate) fn release(self) {
        let notices = self.notices.into_inner().unwrap_or_else(PoisonError::into_inner);
        for notice in notices {
            self.observer.notice(notice);
        }
    }
}

impl Observer for HeldBack<'_> {
    fn notice(&self, notice: Notice) {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).push(notice);
    }

    fn waiting(&self, lock: &Path) {
        self.observer.waiting(lock);
    }
}
