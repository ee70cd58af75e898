//! The engine's guarantees, checked through the public API with a hook before every change to
//! the disk.
//!
//! To put a new planner through every sweep, add a row to `scenarios`.

#![allow(clippy::disallowed_methods, reason = "tests arrange files directly")]

mod disk;
mod ego_scenarios;
mod image;
mod medium;
mod scenarios;
mod trial;
mod world;

mod aliases;
mod cloned;
mod ego;
mod failures;
mod flushes;
mod frozen;
mod kills;
#[cfg(unix)]
mod launcher;
mod locks;
mod model;
mod overtaken;
mod places;
mod races;
#[cfg(unix)]
mod release;
mod retention;
