//! The real binary, run as a user would, in a throwaway home.

#![allow(clippy::disallowed_methods, reason = "tests arrange files directly")]

mod home;
mod needs;
mod tree;

mod envelope;
mod first_run;
mod hints;
mod skills_copy;
mod skills_discovery;
mod skills_front_matter;
mod skills_history;
mod skills_ledger;
mod skills_limits;
mod skills_origins;
mod skills_ownership;
mod skills_reads;
mod skills_roots;
mod skills_use;
mod skills_wording;
mod terminal;
