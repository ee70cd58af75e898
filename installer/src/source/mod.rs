//! Where skills come from: a folder, a git repository, a download or a site's index.
//!
//! A [`Source`] is an address. [`Store::get`] settles which state of it is meant, a [`Snapshot`].
//! Reading a snapshot fetches the part that is needed into a folder of the cache, and `pack` reads
//! that folder into skills. Every reason to refuse a source is found here, before a skills folder
//! is changed.
//!
//! `store` and `snapshot` tie `fetch` and `pack` together. Those two import neither each other nor
//! them. A new kind of source is a `Location` in `address`, a module of `fetch` that fills the
//! cache, and an arm in [`Store::get`].

mod address;
mod fetch;
mod marketplace;
mod pack;
mod snapshot;
mod store;
mod working_copy;

pub use address::{Source, without_credentials};
pub(crate) use address::{is_fixed, is_index};
pub use fetch::Freed;
pub(crate) use fetch::{
    CACHE_FOLDER, CommitLog, Target, cached_folders, free_cache, is_open_ended,
};
pub(crate) use marketplace::locate_plugin;
pub use pack::Skipped;
pub(crate) use pack::plugins::Plugin;
pub(crate) use pack::{
    Caveat, Known, Pack, Query, Refused, SourceSkill, link_target, read_folder, tell_caveats,
};
pub(crate) use snapshot::{Reading, Snapshot};
pub use store::Store;
pub(crate) use working_copy::sides_of_conflict;
