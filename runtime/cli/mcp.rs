//! `loopx mcp`.
use std::process::ExitCode;
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  loopx mcp")]
pub(super) struct Arguments {}
pub(super) fn run(context: &super::Context<'_>, _: &Arguments) -> ExitCode {
    let authority = loopx_lifecycle::facade::Authority {
        writes: loopx_lifecycle::facade::Grant::No,
        user_decisions: false,
    };
    let _ = super::facade::open(context, authority);
    ExitCode::FAILURE
}
