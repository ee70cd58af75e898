//! What the user chose: arguments, environment variables, and the folders that follow from them.

mod agents;
mod flags;
pub(crate) mod network;
mod process;
pub(crate) mod roots;

use loopx_installer::bundled::{Build, EmbeddedFile};

pub(crate) use agents::{AgentType, ConfigHost};
pub(crate) use flags::{Format, InstallFlags, PermitFlags, Preview, StateFlags, asks_for_json};
pub(crate) use process::{Process, Variable, running_binary};

/// The version and the bundled skills of this binary.
pub(crate) static BUILD: Build = include!(concat!(env!("OUT_DIR"), "/build.rs"));
