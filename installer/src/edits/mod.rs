//! The user's edits to a skill: as a merge into a new version, and as a patch.
//!
//! A version is only a list of records here. [`Texts`] finds the content of those few files for
//! which digests do not decide. Nothing in this module writes.

mod align;
mod conflict;
mod hunks;
mod lines;
mod merge;
pub(crate) mod patch;
#[cfg(test)]
mod tests;
mod texts;

pub use conflict::{Conflict, Reason};
pub(crate) use merge::{Merge, Sides, collision, is_loadable};
pub(crate) use texts::{Texts, edited};
