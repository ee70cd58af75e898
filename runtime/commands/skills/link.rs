//! `loopx skills link`.

use std::path::PathBuf;

use loopx_installer::skills::{self, Changes, Delivered};
use loopx_installer::{Error, Outcome, SourceError};
use loopx_manifests::HostId;

use super::common::run::{Needs, Run, SkillsCommand};
use super::common::view::{show_each, show_hosts};
use super::hosts;
use crate::settings::{PermitFlags, Preview};
use crate::ui::{FORCE_ADVICE, Failure, Page, Reply, Report};

/// Let the agents load a folder of yours as it is, so that each save counts at once
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills link skills/tea           A skill that you are writing
  loopx skills link .agents/skills/tea   A hand-written one, for Claude Code too
  loopx skills link ~/src/pack --global  Each skill of a pack, for all your projects")]
pub(super) struct Link {
    /// A skill's folder, or a folder of skills
    path: PathBuf,
    /// Link for this agent [default: those of `loopx.toml`, else the installed ones]; may be repeated
    #[arg(long = "host", short = 'a', alias = "agent", value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    hosts: Vec<HostId>,
    #[command(flatten)]
    permit: PermitFlags,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Link {
    fn needs(&self) -> Needs {
        Needs { installs: true, hosts: self.hosts.clone(), ..Needs::to_change("link") }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, folder) = (run.engine(self.preview), run.context.process.expand(&self.path)?);
        let linked = skills::link(&engine, run.place, &folder, &self.hosts, self.permit.into())?;
        let failure = run.problem_of(&linked.report.report);
        Ok(Reply::new(linked, failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        let failure = run.hints.explain(error);
        match error {
            Error::Source(SourceError::Missing(_)) => Some(failure),
            Error::Preserved { .. } => {
                Some(failure.try_running(FORCE_ADVICE, run.hints.again(&["--force"])))
            }
            _ => None,
        }
    }
}

impl Report for Outcome<Delivered<Changes>> {
    fn show(&self, page: &mut Page) {
        show_each(page, ["linked", "would link"], &self.report.report, self);
        show_hosts(page, &self.report.report, &self.report.hosts);
    }
}
