//! `loopx`: puts agent skills on a machine and never loses a byte of the user's.

mod adapters;
mod cli;
mod process;
mod reader;
mod stdio_mcp;

use std::process::ExitCode;

use loopx_installer::bundled::{Build, EmbeddedFile};

static BUILD: Build = include!(concat!(env!("OUT_DIR"), "/build.rs"));

fn main() -> ExitCode {
    cli::run(&process::Process::current())
}
