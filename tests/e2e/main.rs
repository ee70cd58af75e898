//! The real binary, run as a user would, in a throwaway home.
//!
//! In these tests a *host* is an agent program such as Codex, a *root* is a skills folder, and *the
//! reference* is the `loopx` Python package. `docs/internals/testing.md` says where a new test goes.

#![allow(clippy::disallowed_methods, reason = "tests arrange files directly")]

mod fixtures;
mod support;

mod adapters;
mod bundled;
mod cli;
mod ego;
#[cfg(unix)]
mod everyday;
mod hosts;
mod lifecycle;
mod manual;
mod packs;
mod program;
mod reader;
mod review;
mod skills;
mod sources;
mod systems;
