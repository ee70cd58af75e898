//! Where skills come from: a folder, an archive or a git repository.
//!
//! A [`Source`] is an address. [`Store::get`] brings it to a folder on this machine, a
//! [`Snapshot`], and `pack` reads that folder into skills. Every reason to refuse a source is found
//! here, before a skills folder is changed.
//!
//! `store` and `snapshot` tie `git` and `pack` together. Those two import neither each other nor
//! them. A new kind of source is a `Location` in `address`, a module like `git` that fills the
//! `cache`, and an arm in [`Store::get`].

mod address;
mod archive;
mod cache;
mod git;
mod pack;
mod remote;
mod secrets;
mod snapshot;
mod store;
mod unpack;

pub use address::Source;
pub(crate) use cache::FOLDER as CACHE_FOLDER;
pub(crate) use git::CommitLog;
pub use pack::Skipped;
pub(crate) use pack::{Pack, Part, SourceSkill, read_folder};
pub use secrets::without_credentials;
pub(crate) use snapshot::Snapshot;
pub use store::Store;
