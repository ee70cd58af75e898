//! Keeping the bytes of a source's small files from hashing to staging, so that each is read once.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::TEXT_LIMIT;

/// The most that one process holds. Files beyond it are streamed.
const BUDGET: u64 = 16 << 20;

static IN_USE: AtomicU64 = AtomicU64::new(0);

/// A file, with the very bytes that were hashed.
#[derive(Debug)]
pub(crate) struct HeldFile {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Vec<u8>,
    /// Its share of the budget.
    reserved: u64,
}

impl HeldFile {
    /// Room for the file at `path`, where it is small and the budget allows.
    pub(crate) fn reserve(path: &Path, size: u64) -> Option<Self> {
        let capacity = usize::try_from(size).ok().filter(|_| size <= TEXT_LIMIT)?;
        IN_USE
            .fetch_update(Relaxed, Relaxed, |now| (now + size <= BUDGET).then(|| now + size))
            .ok()?;
        Some(Self { path: path.to_owned(), bytes: Vec::with_capacity(capacity), reserved: size })
    }

    /// Takes the file's next `piece`. `None` where the file has outgrown its room.
    pub(crate) fn with(mut self, piece: &[u8]) -> Option<Self> {
        self.bytes.extend_from_slice(piece);
        (self.bytes.len() as u64 <= self.reserved).then_some(self)
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.reserved, Relaxed);
    }
}
