//! `loopx mcp`.

use std::process::ExitCode;

use loopx_lifecycle::facade::{Authority, Grant};

use super::args::Format;
use super::failure::{Code, Failure};
use super::{Context, facade, output};
use crate::adapters::mcp::Server;
use crate::stdio_mcp;

const EXAMPLES: &str = "\
Examples:
  loopx mcp
  loopx mcp --read-only
  loopx mcp --allow-user-decisions

A host starts the server. Register it with `codex mcp add loopx -- loopx mcp`
or `claude mcp add --scope user loopx -- loopx mcp`.";

const GREETING: &str = "note: this is an MCP server, which waits for a host's JSON-RPC on stdin; \
                        Ctrl-C ends it, and `loopx mcp --help` says how to register it";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Only preview writes
    #[arg(long, conflicts_with = "allow_user_decisions")]
    read_only: bool,
    /// Let the host decide gates and give rewards for the user, each after a preview
    #[arg(long)]
    allow_user_decisions: bool,
}

pub(super) fn run(context: &Context<'_>, arguments: &Arguments) -> ExitCode {
    let authority = Authority {
        writes: if arguments.read_only { Grant::No } else { Grant::Yes },
        user_decisions: arguments.allow_user_decisions,
    };
    let served = facade::open(context, authority).and_then(|facade| {
        stdio_mcp::serve(Server::new(facade), GREETING).map_err(|error| {
            Failure::new(Code::Io, format_args!("cannot talk to the host: {error}"))
                .advise("restart the server from the host, or use the commands themselves")
        })
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        // Even with `--json`, since stdout is the protocol's.
        Err(failure) => output::emit(Format::Markdown, failure.into(), &[]),
    }
}
