//! What the user chose: arguments, environment variables, and the folders that follow from them.

mod agents;
mod flags;
pub(crate) mod network;
mod process;
pub(crate) mod roots;

pub(crate) use agents::{AgentType, ConfigHost};
pub(crate) use flags::{Format, InstallFlags, PermitFlags, Preview, StateFlags, asks_for_json};
pub(crate) use process::{Process, Variable, running_binary};
