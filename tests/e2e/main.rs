//! The real binary, run as a user would, in a throwaway home.

#![allow(clippy::disallowed_methods, reason = "tests arrange files directly")]

mod fixtures;
mod support;

mod adapters;
mod bundled;
mod cli;
mod ego;
mod hosts;
mod lifecycle;
mod packs;
mod program;
mod reader;
mod skills;
mod sources;
mod systems;
