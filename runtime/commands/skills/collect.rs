//! `loopx skills collect`.

use loopx_installer::skills::{self, Collected, FoundCopy, Gathering};
use loopx_installer::{Error, Outcome};
use loopx_manifests::{HostId, SkillId};

use super::common::run::{Needs, Run, SkillsCommand};
use super::common::view::{count, show_the_rest};
use super::hosts;
use crate::settings::Preview;
use crate::ui::skill_lines::show_kept;
use crate::ui::{GOOD, Page, Reply, Report, WARN, ticked};

/// Move your hand-written skills from the agents' folders into `.agents/skills`, and leave links
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills collect --global --dry-run           See what your home holds
  loopx skills collect tea -g --from claude-code    Of copies that differ, keep Claude Code's")]
pub(super) struct Collect {
    /// Only these skills
    #[arg(value_name = "NAME")]
    names: Vec<SkillId>,
    /// Where copies differ, take this agent's, and save the others as backups
    #[arg(long, value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    from: Option<HostId>,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Collect {
    fn needs(&self) -> Needs {
        Needs { hosts: Vec::from_iter(self.from.clone()), ..Needs::to_change("collect") }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let outcome =
            skills::collect(&run.engine(self.preview), run.place, &self.names, self.from.as_ref())?;
        let failure = outcome.report.problem().map(|error| run.explain(&error));
        Ok(Reply::new(outcome, failure))
    }
}

impl Report for Outcome<Collected> {
    fn show(&self, page: &mut Page) {
        let (changes, Gathering { collected, differing, skipped, .. }) =
            (&self.report.changes, &self.report.found);
        let word = if self.dry_run { "would collect" } else { "collected" };
        for (name, copies) in collected {
            let folders =
                copies.iter().filter_map(|it| Some(ticked(it.path.parent()?).to_string()));
            page.labelled(
                GOOD,
                word,
                format_args!(" {name} from {}", folders.collect::<Vec<_>>().join(", ")),
            );
        }
        for (name, copies) in differing {
            page.labelled(WARN, "differs", format_args!(" {name}"));
            for FoundCopy { path, host, .. } in copies {
                page.line(format_args!("  {} ({host})", ticked(path)));
            }
        }
        for it in skipped {
            page.labelled(WARN, "skipped", format_args!(" {}: {}", ticked(&it.path), it.reason));
        }
        show_kept(page, &changes.skills_dir, &self.kept);
        page.line(format_args!(
            "{}: {word} {}",
            ticked(&changes.skills_dir),
            count(collected.len())
        ));
        show_the_rest(page, changes, self.dry_run);
    }
}
