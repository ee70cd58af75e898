//! The skills that ship inside the binary, and the readback that the Python package shares.

mod aliases;
mod build;
pub(crate) mod install;
mod readback;
mod reconcile;
mod targets;
pub(crate) mod uninstall;

pub use crate::ownership::python::python_commands;
pub use crate::ownership::{CodexRoots, installed_version, is_installed};
pub(crate) use aliases::Attempt;
pub use aliases::{Aliases, are_skill_and_copy};
pub use build::{Build, EmbeddedFile};
pub use install::{Entry, Inspection, Installed, Request, inspect, install};
pub use readback::{Manager, Readback, ReadbackStatus, readback};
pub use reconcile::Reconciliation;
pub use targets::{PersonalRoots, Target};
pub use uninstall::{Uninstalled, uninstall};

/// The generated skill through which an agent reaches LoopX.
pub const ENTRY_SKILL: &str = "loopx";
