//! The user's edits to a skill: as a merge into a new version, and as a patch.
//!
//! A version is only a list of records here. [`Texts`] finds the content of those few files for
//! which digests do not decide. A merge writes nothing: its bases and marked files reach the
//! disk as the [`WorkFiles`] of a plan.

mod align;
pub(crate) mod bases;
mod conflict;
mod hunks;
mod lines;
pub(crate) mod marked;
mod merge;
pub(crate) mod patch;
#[cfg(test)]
mod tests;
mod texts;
mod work_files;

pub use conflict::{Conflict, Reason};
pub(crate) use merge::{Merge, Sides, collision, is_loadable};
pub(crate) use texts::{Texts, edited};
pub(crate) use work_files::WorkFiles;
