//! The engine's guarantees on whole places: the real copies, the hosts' links and copies, the lock
//! file, patches, conflicts and local files.
//!
//! To put a new command through every sweep, add a row to `scenarios` and a test to `sweeps`.

mod command;
mod scenarios;
mod site;
mod snapshot;
mod trial;
mod user;

mod failures;
mod kills;
mod model;
mod races;
mod sweeps;
