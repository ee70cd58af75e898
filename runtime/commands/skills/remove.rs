//! `loopx skills remove`.

use loopx_installer::skills::{self, Selection};
use loopx_installer::{Error, Permit};
use loopx_manifests::{HostId, SkillId};

use super::common::run::{Needs, Run, SkillsCommand, Yes};
use super::hosts;
use crate::settings::{PermitFlags, Preview};
use crate::ui::{FORCE_ADVICE, Reply};

/// Remove skills that loopx installed, or unlink your own
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills remove tea coffee               Two skills
  loopx skills remove tea --host claude-code   From one agent only
  loopx skills remove --all                    All that loopx installed; your own stay")]
pub(super) struct Remove {
    /// The skills to remove
    #[arg(value_name = "NAME", required_unless_present_any = ["all", "skill"])]
    names: Vec<SkillId>,
    #[arg(long, short, hide = true, num_args = 1.., conflicts_with = "all")]
    skill: Vec<SkillId>,
    #[command(flatten)]
    _yes: Yes,
    /// Every skill that loopx installed there
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Only from this agent; may be repeated
    #[arg(long = "host", short = 'a', alias = "agent", value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    hosts: Vec<HostId>,
    #[command(flatten)]
    permit: PermitFlags,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Remove {
    fn needs(&self) -> Needs {
        let lock_file = (!self.hosts.is_empty()).then_some("--host");
        Needs { lock_file, changes_skills: true, hosts: self.hosts.clone(), ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let names = [&self.names[..], &self.skill].concat();
        let selection = if self.all { Selection::All } else { Selection::Named(&names) };
        let (engine, permit) = (run.engine(self.preview), Permit::from(self.permit));
        if !self.hosts.is_empty() {
            let withdrawn = skills::withdraw(&engine, run.place, selection, &self.hosts, permit)?;
            return Ok(run.changed(withdrawn));
        }
        let removed = skills::remove_from(&engine, run.place, selection, permit)?;
        let failure = removed.report.problem().zip(run.problem_of(&removed.report)).map(
            |(problem, failure)| {
                match (problem, selection) {
                    // The typed command would now be refused, for naming skills that are gone.
                    (Error::Preserved { modified, .. }, Selection::Named(_))
                        if removed.changed && !modified.is_empty() =>
                    {
                        let mut words = vec!["skills", "remove"];
                        words.extend(modified.iter().map(SkillId::as_str));
                        words.push("--force");
                        words.extend(permit.adopt.then_some("--adopt"));
                        failure.try_running(FORCE_ADVICE, run.hints.on(&words))
                    }
                    _ => failure,
                }
            },
        );
        Ok(Reply::new(removed, failure))
    }
}
