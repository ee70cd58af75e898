//! The command line: parsing it, running a command, and showing its one result value.

mod adapters;
mod bundled;
mod completions;
mod doctor;
#[cfg(test)]
mod documented;
mod help;
mod hook;
mod lifecycle;
mod program;
mod reader;
mod skills;
mod update;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use loopx_platform::Interrupt;

use crate::context::Context;
use crate::settings::{BUILD, Format, Process, StateFlags};
use crate::ui::{Console, Reply, output};

/// Puts agent skills on a machine and never loses a byte of yours
#[derive(Debug, Parser)]
#[command(name = "loopx", bin_name = "loopx", version = BUILD.version)]
#[command(
    args_override_self = true,
    max_term_width = 100,
    after_help = "Examples:
  loopx add acme/skills             Choose skills from a repository, for this project
  loopx skills list --all           See every skill that your agents would load here
  loopx workflow-skills --install   Install or upgrade the bundled skills
  loopx doctor                      Check the result

After `--percent-encoded`, arguments are decoded as in a URL. On Windows, that keeps quote marks safe."
)]
struct Cli {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
    /// Short for `--format json`
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    state: StateFlags,
    #[command(subcommand)]
    command: Command,
}

// `--help` lists these in this order, under `help::HEADINGS`. They are deferred, so that a run
// builds only its own command's flags.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Choose and install skills from a repository, a folder, an archive or a site
    Add(Box<skills::FrontDoor>),
    /// Add, sync, update, remove and roll back skills from any source
    Skills(Box<skills::Arguments>),
    /// Manage loopx's own skills, which teach an agent to use loopx
    WorkflowSkills(bundled::Arguments),
    /// Check loopx and its own skills; `skills verify` checks yours
    Doctor(doctor::Arguments),
    #[command(flatten)]
    Lifecycle(Box<lifecycle::Command>),
    /// Commands for agents and package managers to run
    Hook(hook::Arguments),
    /// Let an agent work on goals through MCP tools, over stdio
    Mcp(adapters::mcp::Arguments),
    /// Serve a status page and an HTTP API, on this machine only
    Serve(adapters::serve::Arguments),
    /// Let an agent read public pages, images and X search, as MCP tools
    Reader(reader::Arguments),
    /// Move loopx and its skills to another release
    Update(update::Arguments),
    /// Install or uninstall this program itself
    #[command(name = "self")]
    Program(program::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

pub(crate) fn run(process: &Process) -> ExitCode {
    let as_sync = |error| {
        skills::install_as_sync(&process.arguments)
            .and_then(|it| Cli::try_parse_from(it).ok())
            .ok_or(error)
    };
    let cli = match Cli::try_parse_from(&process.arguments).or_else(as_sync) {
        Ok(cli) => cli,
        Err(error) => {
            let error = help::improve(error, Cli::command(), &process.arguments);
            return output::usage(&error, &process.arguments);
        }
    };
    let format = if cli.json { Format::Json } else { cli.format };
    let console = Console::new(format);
    // Without handlers a signal acts like a kill, which the next run recovers from.
    let interrupt = Interrupt::listen().unwrap_or_default();
    let context = &Context { process, console: &console, interrupt: &interrupt, state: &cli.state };
    if !matches!(
        cli.command,
        Command::WorkflowSkills(_)
            | Command::Program(_)
            | Command::Hook(_)
            | Command::Doctor(_)
            | Command::Update(_)
    ) {
        bundled::note_if_stale(
            context,
            matches!(&cli.command, Command::Lifecycle(it) if it.opens_a_chat()),
        );
    }
    let reply = match &cli.command {
        Command::Add(arguments) => arguments.run(context),
        Command::Skills(arguments) => skills::run(context, arguments),
        Command::WorkflowSkills(arguments) => bundled::run(context, arguments),
        Command::Doctor(arguments) => doctor::run(context, arguments),
        Command::Lifecycle(command) => lifecycle::run(context, command),
        Command::Hook(arguments) => hook::run(context, arguments),
        Command::Mcp(arguments) => return adapters::mcp::run(context, arguments),
        Command::Serve(arguments) => return adapters::serve::run(context, format, arguments),
        Command::Reader(arguments) => match reader::set_up(context, arguments) {
            Some(reply) => Ok(reply),
            None => return reader::run(context, arguments),
        },
        Command::Update(arguments) => update::run(context, arguments),
        Command::Program(arguments) => program::run(context, arguments),
        Command::Completions(arguments) => {
            Ok(completions::run(arguments, help::build(Cli::command())))
        }
    };
    output::emit(format, reply.unwrap_or_else(Reply::from), &console.finish())
}
