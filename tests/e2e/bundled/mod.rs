//! The skills that ship in the binary, which `loopx workflow-skills` installs.

#[cfg(target_os = "linux")]
mod copies;
#[cfg(unix)]
mod doctor_aliases;
mod entry;
mod global_commands;
mod ownership;
mod readback;
mod reconciliation;
#[cfg(unix)]
mod reference;
mod results;
mod roots;
