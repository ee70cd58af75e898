//! The command line: parsing it, running a command, and showing its one result value.

mod args;
mod checks;
mod completions;
mod console;
mod doctor;
mod doctor_host;
#[cfg(test)]
mod documented;
mod ego_view;
mod facade;
mod failure;
mod hints;
mod hook;
mod lifecycle;
mod mcp;
mod network;
mod output;
mod path_line;
mod reader;
mod reader_setup;
mod roots;
mod self_command;
mod self_info;
mod self_view;
mod serve;
mod skill_lines;
mod skills;
mod source_hints;
mod stale;
mod targets;
mod update;
mod update_hints;
mod update_report;
mod workflow_report;
mod workflow_skills;

use std::process::ExitCode;

use clap::Parser;
use loopx_installer::Engine;
use loopx_platform::{Interrupt, RealDisk};

use args::{Cli, Command};
use console::Console;

use crate::process::Process;

/// What every command runs with.
struct Context<'a> {
    process: &'a Process,
    console: &'a Console,
    interrupt: &'a Interrupt,
    state: &'a lifecycle::StateFlags,
}

impl Context<'_> {
    fn engine(&self, dry_run: bool) -> Engine<'_> {
        Engine {
            data_dir: self.process.dirs.data.as_deref(),
            dry_run,
            ..Engine::new(&RealDisk, self.console, self.interrupt)
        }
    }
}

pub(crate) fn run(process: &Process) -> ExitCode {
    let cli = match Cli::try_parse_from(&process.arguments) {
        Ok(cli) => cli,
        Err(error) => return output::usage(&error, &process.arguments),
    };
    let console = Console::new(cli.format());
    // Without handlers a signal acts like a kill, which the next run recovers from.
    let interrupt = Interrupt::listen().unwrap_or_default();
    let context = Context { process, console: &console, interrupt: &interrupt, state: &cli.state };
    if !matches!(cli.command, Command::WorkflowSkills(_) | Command::Own(_) | Command::Hook(_)) {
        stale::note(process);
    }
    let reply = match &cli.command {
        Command::WorkflowSkills(arguments) => workflow_skills::run(&context, arguments),
        Command::Skills(arguments) => skills::run(&context, arguments),
        Command::Own(arguments) => self_command::run(&context, arguments),
        Command::Hook(arguments) => hook::run(&context, arguments),
        Command::Update(arguments) => update::run(&context, arguments),
        Command::Completions(arguments) => completions::run(arguments),
        Command::Lifecycle(command) => lifecycle::run(&context, command),
        Command::Mcp(arguments) => return mcp::run(&context, arguments),
        Command::Serve(arguments) => return serve::run(&context, cli.format(), arguments),
        Command::Reader(arguments) => match reader::set_up(&context, arguments) {
            Some(reply) => reply,
            None => return reader::run(&context, arguments),
        },
        Command::Doctor(arguments) => doctor::run(&context, arguments),
    };
    output::emit(cli.format(), reply, &console.finish())
}
