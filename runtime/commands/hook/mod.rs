//! `loopx hook`: entry points that other programs call.

mod config;
mod event;
mod session;

use std::path::Path;

use clap::{Args, Subcommand};
use loopx_installer::release;
use loopx_manifests::readback::Owner;
use serde::Serialize;

use crate::commands::bundled::refresh_setting;
use crate::commands::program::Roots;
use crate::context::Context;
use crate::settings::{BUILD, Preview, roots};
use crate::ui::{Failure, Page, Reply, Report};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx hook session-start --print-config codex   The entry that tells each session of its goal
  loopx hook post-upgrade                         After a package manager has replaced the binary")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Refresh the bundled skills wherever they are installed for you; silent if they are current
    #[command(after_help = "Examples:
  loopx hook post-upgrade   After a package manager has replaced the binary")]
    PostUpgrade(Preview),
    /// Tell an agent's new session of this project's goal; silent outside a connected project
    SessionStart(session::Arguments),
}

#[derive(Debug, Serialize)]
struct Refreshed {
    changed: bool,
    dry_run: bool,
    #[serde(flatten)]
    roots: Roots,
}

impl Report for Refreshed {
    fn show(&self, page: &mut Page) {
        if self.changed || self.dry_run {
            self.roots.show(page);
        }
    }
}

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> Result<Reply, Failure> {
    match &arguments.command {
        Command::PostUpgrade(preview) => post_upgrade(context, preview.dry_run),
        Command::SessionStart(arguments) => session::run(context, arguments),
    }
}

fn post_upgrade(context: &Context<'_>, dry_run: bool) -> Result<Reply, Failure> {
    let (receipt, is_wanted) = refresh_setting(context)?;
    let personal = is_wanted.then(|| roots::all_personal(context.process));
    let targets =
        personal.map(|it| it.to_refresh(receipt.as_ref(), Vec::new())).unwrap_or_default();
    let requests: Vec<_> =
        targets.iter().map(|target| target.request(&BUILD, Owner::Cli)).collect();
    let first = targets.first().map_or(Path::new(""), |target| target.root.path());
    let outcome = release::refresh(&context.engine(dry_run), &requests)
        .map_err(|error| context.hints().at(first).explain(&error))?;
    let roots = Roots::of_install(context, &outcome, &outcome.report, &requests);
    let failure = roots.failure();
    Ok(Reply::new(Refreshed { changed: outcome.changed, dry_run, roots }, failure))
}
