//! The three states of an entry. The ledger holds what is *recorded*; [`Found`] is what is on
//! disk; [`Content`] is what is *wanted*.

mod drift;
mod found;
mod held;
mod ignores;
pub(crate) mod local;
mod paths;
mod root;
pub(crate) mod walk;
mod wanted;

pub use drift::{Edit, FileEdit};
pub(crate) use drift::{between, compare, drift};
pub(crate) use found::{Found, Node, Nodes, STORED_LIMIT, Seen, TOO_LARGE, hash_file, read_stored};
pub(crate) use held::HeldFile;
pub(crate) use ignores::{Ignores, checkout_of};
pub(crate) use paths::{joined, slashed};
pub use root::Root;
pub(crate) use wanted::{Content, Data, TEXT_LIMIT, WantedFile, WantedTree};
