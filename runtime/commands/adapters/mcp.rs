//! `loopx mcp`.

use std::process::ExitCode;

use loopx_lifecycle::facade::{Authority, Grant};

use super::facade;
use crate::context::Context;
use crate::servers::mcp::Server;
use crate::servers::stdio;
use crate::settings::Format;
use crate::ui::output;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx mcp
  loopx mcp --read-only
  loopx mcp --allow-user-decisions

An agent starts the server. Register it with `codex mcp add loopx -- loopx mcp`
or `claude mcp add --scope user loopx -- loopx mcp`.")]
pub(crate) struct Arguments {
    /// Only preview writes
    #[arg(long, conflicts_with = "allow_user_decisions")]
    read_only: bool,
    /// Let the agent decide gates and give rewards for the user, each after a preview
    #[arg(long)]
    allow_user_decisions: bool,
}

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> ExitCode {
    let authority = Authority {
        writes: if arguments.read_only { Grant::No } else { Grant::Yes },
        user_decisions: arguments.allow_user_decisions,
    };
    match facade(context, authority) {
        Ok(facade) => output::end_server(
            stdio::serve(Server::new(facade), "mcp"),
            "restart the server from the agent, or use the commands themselves",
        ),
        Err(failure) => output::emit(Format::Markdown, failure.into(), &[]),
    }
}
