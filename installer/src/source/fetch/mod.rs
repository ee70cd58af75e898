//! Bringing the needed part of a repository, an archive or a site into a folder of the cache.

mod archive;
mod cache;
mod entries;
mod git;
mod portion;
mod site;
mod unpack;
mod web;

pub(super) use archive::{SourceFile, unpacked};
pub use cache::Freed;
pub(super) use cache::{Cache, Held};
pub(crate) use cache::{FOLDER as CACHE_FOLDER, free as free_cache, snapshots as cached_folders};
pub(super) use entries::Gap;
pub(crate) use git::{CommitLog, Target, is_open_ended};
pub(super) use git::{Repository, is_over_ssh, run_in};
pub(super) use portion::{Outline, Want};
pub(super) use site::{Index, Site};
pub(super) use web::Web;
