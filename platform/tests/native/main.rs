//! What the engine relies on, asked of the system that runs the tests.

#![allow(clippy::disallowed_methods, reason = "tests arrange files directly")]

#[path = "../../../tests/e2e/support/needs.rs"]
mod needs;
mod scratch;

mod files;
mod links;
#[cfg(target_os = "macos")]
mod macos;
mod names;
mod powershell;
#[cfg(unix)]
mod supervised;
#[cfg(windows)]
mod windows;
