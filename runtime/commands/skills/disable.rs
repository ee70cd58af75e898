//! `loopx skills disable` and `enable`.

use loopx_installer::skills::{self, Changes};
use loopx_installer::{Error, Outcome};
use loopx_manifests::SkillId;
use serde::Serialize;

use super::common::run::{Needs, Run, SkillsCommand};
use super::common::view::show_each;
use crate::settings::Preview;
use crate::ui::{Failure, Page, Reply, Report};

/// Keep skills from the agents on this machine; the lock file and your edits stay
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills disable tea   Until `loopx skills enable tea`")]
pub(super) struct Disable {
    /// The skills to disable
    #[arg(value_name = "NAME", required = true)]
    names: Vec<SkillId>,
    #[command(flatten)]
    flags: Flags,
}

/// Give disabled skills back to the agents, as they were
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills enable tea     One skill
  loopx skills enable --all   Every disabled one")]
pub(super) struct Enable {
    /// The skills to enable
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<SkillId>,
    /// Every disabled skill
    #[arg(long, conflicts_with = "names")]
    all: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Debug, clap::Args)]
struct Flags {
    /// Go ahead even where another edited copy is in the way; that is saved as a backup
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Disable {
    fn needs(&self) -> Needs {
        Needs::to_change("disable")
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let outcome = skills::disable(
            &run.engine(self.flags.preview),
            run.place,
            &self.names,
            self.flags.force,
        )?;
        Ok(switched(run, ["disabled", "would disable"], outcome))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        let Error::NotLocked { name, .. } = error else { return None };
        let advice =
            "check the name with `skills list --all`; a skill of your own must first be recorded";
        Some(
            run.hints
                .explain(error)
                .try_running(advice, run.hints.on(&["skills", "collect", name.as_str()])),
        )
    }
}

impl SkillsCommand for Enable {
    fn needs(&self) -> Needs {
        Needs::to_change("enable")
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let outcome = skills::enable(
            &run.engine(self.flags.preview),
            run.place,
            &self.names,
            self.flags.force,
        )?;
        Ok(switched(run, ["enabled", "would enable"], outcome))
    }
}

fn switched(run: &Run<'_>, words: [&'static str; 2], outcome: Outcome<Changes>) -> Reply {
    let failure = run.problem_of(&outcome.report);
    Reply::new(Switched { words, outcome }, failure)
}

#[derive(Serialize)]
struct Switched {
    #[serde(skip)]
    words: [&'static str; 2],
    #[serde(flatten)]
    outcome: Outcome<Changes>,
}

impl Report for Switched {
    fn show(&self, page: &mut Page) {
        show_each(page, self.words, &self.outcome.report, &self.outcome);
        if self.outcome.report.skills.is_empty() {
            page.line("no skill is disabled");
        }
    }
}
