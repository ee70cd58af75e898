//! `loopx`: puts agent skills on a machine and never loses a byte of the user's.
//!
//! Each module imports only those before it: `settings`, `ui`, `context`, `servers`, `commands`.

mod commands;
mod context;
mod servers;
mod settings;
mod ui;

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::run(&settings::Process::current())
}
