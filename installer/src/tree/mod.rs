//! The three states of an entry. The ledger holds what is *recorded*; [`Found`] is what is on
//! disk; [`Content`] is what is *wanted*.

mod drift;
mod found;
pub(crate) mod walk;
mod wanted;

pub use drift::{Edit, FileEdit};
pub(crate) use drift::{between, drift};
pub(crate) use found::{Found, Node, Nodes, Seen, hash_file};
pub(crate) use wanted::{Content, Data, TEXT_LIMIT, WantedFile, WantedTree};
