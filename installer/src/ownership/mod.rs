//! What in a root is ours, and what may happen to it.
//!
//! [`state`] reads a root and says whose each entry is. A [`planner::RootPlanner`] decides from that.

mod codex_roots;
pub(crate) mod links;
pub(crate) mod origin;
pub(crate) mod planner;
pub(crate) mod prune;
pub(crate) mod python;
pub(crate) mod report;
pub(crate) mod state;
mod stored_file;

pub use codex_roots::{CodexRoots, installed_version, is_installed};
pub(crate) use stored_file::StoredFile;
