//! `loopx skills list`.

use std::collections::BTreeSet;

use loopx_installer::Error;
use loopx_installer::hosts::{Inventory, Sighting, SkillCopy};
use loopx_installer::skills::{self, Details, Listed, ListedOrigin, Survey, Surveyed};
use loopx_lifecycle::status::excerpt;
use loopx_manifests::HostId;
use unicode_width::UnicodeWidthStr;

use super::common::run::{Needs, Run, SkillsCommand};
use super::common::view::{cost_in_a_chat, count, in_brackets, padded, place_of_copy, short};
use super::hosts;
use crate::settings::roots;
use crate::ui::skill_lines::show_edits;
use crate::ui::{Page, Reply, Report, WARN, in_words, ticked};

/// The characters of a description that are shown.
const DESCRIPTION: usize = 76;

/// Show every skill, your own too: its state, version, source, agents and cost in tokens
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills list                   This project's skills
  loopx skills list --all             All that your agents would load here, from any folder
  loopx skills list --global --json   Your personal ones, for a program")]
pub(super) struct List {
    /// Every skill that any agent would load here, with copies that differ or hide each other
    #[arg(long)]
    all: bool,
    /// Only the skills of this agent; may be repeated
    #[arg(long = "host", short = 'a', alias = "agent", value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    hosts: Vec<HostId>,
}

impl SkillsCommand for List {
    fn needs(&self) -> Needs {
        let hosts = self.hosts.clone();
        let lock_file = self.all.then_some("--all").or(hosts.first().map(|_| "--host"));
        Needs { lock_file, hosts, ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let is_wanted = |hosts: &[&str]| {
            self.hosts.is_empty() || self.hosts.iter().any(|it| hosts.contains(&it.as_str()))
        };
        if self.all {
            let mut all = roots::inventory(run.context.process, run.place.project_folder())?;
            all.skills.retain(|skill| skill.copies.iter().any(|it| is_wanted(&it.hosts)));
            return Ok(Reply::new(all, None));
        }
        let mut survey = skills::catalog(&run.place.clone().serving(&self.hosts))?;
        survey.skills.retain(|it| is_wanted(it.details.as_ref().map_or(&[], |it| &it.hosts)));
        if survey.recovery_pending {
            let command = run.hints.on(&["skills", "recover"]);
            run.context.warn(format!("a change is unfinished; to finish or undo it: `{command}`"));
        }
        Ok(Reply::new(survey, None))
    }
}

fn origin(skill: &Listed) -> String {
    match &skill.origin {
        Some(ListedOrigin::Bundled) => "bundled with loopx".into(),
        Some(ListedOrigin::Folder { source, .. }) => source.display().to_string(),
        Some(ListedOrigin::Archive { source, .. } | ListedOrigin::Git { source, .. }) => {
            source.clone()
        }
        Some(ListedOrigin::Ego) => "Ego's, with the LoopX policy".into(),
        Some(ListedOrigin::Reference) => "installed by the `loopx` Python package".into(),
        None => match loopx_platform::read_link(&skill.path) {
            Ok(target) => format!("a link to {}", ticked(&target)),
            Err(_) => "not installed by loopx".into(),
        },
    }
}

/// The ref that was asked for, else the author's own number, else the commit.
fn version(Surveyed { details, .. }: &Surveyed) -> String {
    let known = details.as_ref().and_then(|Details { reference, summary, revision, .. }| {
        let named = reference.as_ref().map(ToString::to_string).or(summary.version.clone());
        named.or(revision.as_ref().map(|it| short(it).into()))
    });
    excerpt(known.as_deref().unwrap_or("-"), 20)
}

impl Report for Survey {
    fn show(&self, page: &mut Page) {
        let widest = |text: fn(&Surveyed) -> String| {
            self.skills.iter().map(|it| text(it).width()).max().unwrap_or(0)
        };
        let (names, versions) = (widest(|it| it.listed.name.clone()), widest(version));
        let mut tokens = 0;
        for it @ Surveyed { listed: skill, details, .. } in &self.skills {
            let state = match (it.disabled, it.linked && !it.off_lock) {
                (true, _) => "disabled".into(),
                (_, true) => "linked".into(),
                _ => in_words(skill.status),
            };
            let marks = [
                (it.patched, "patched"),
                (it.conflicted, "conflicted"),
                (it.off_lock, "not as the lock file says"),
            ];
            let marks = marks.into_iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| mark.into());
            let original = details
                .iter()
                .flat_map(|it| &it.name_in_source)
                .map(|it| format!("there called `{it}`"));
            let copy = place_of_copy(self, skill).filter(|_| !it.disabled);
            let remarks = in_brackets(copy.into_iter().chain(original).chain(marks));
            let (name, version) = (padded(&skill.name, names), padded(&version(it), versions));
            page.line(format_args!("{name}  {state:9}  {version}  {}{remarks}", origin(skill)));
            if let Some(Details { summary, hosts, .. }) =
                details.as_ref().filter(|it| it.summary.tokens.loaded > 0)
            {
                summary
                    .description
                    .iter()
                    .for_each(|it| page.line(format_args!("  {}", excerpt(it, DESCRIPTION))));
                let (listed, loaded) = (summary.tokens.listed, summary.tokens.loaded);
                let hosts = if hosts.is_empty() {
                    String::new()
                } else {
                    format!("for {}; ", hosts.join(", "))
                };
                if !it.disabled {
                    page.line(format_args!(
                        "  {hosts}{}, {loaded} when used",
                        cost_in_a_chat(listed)
                    ));
                    tokens += listed;
                }
            }
            show_edits(page, &skill.files);
        }
        let names: BTreeSet<_> = self.skills.iter().map(|it| &it.listed.name).collect();
        let cost = if tokens > 0 { format!(", {}", cost_in_a_chat(tokens)) } else { String::new() };
        page.line(format_args!("{}: {}{cost}", ticked(&self.skills_dir), count(names.len())));
        if self.elsewhere > 0 {
            page.note(format_args!(
                "the agents' own folders hold {} more; `--all` shows them",
                self.elsewhere
            ));
        }
    }
}

impl Report for Inventory {
    fn show(&self, page: &mut Page) {
        for Sighting { name, differs, copies, .. } in &self.skills {
            let description = copies.iter().find_map(|it| it.summary.description.as_deref());
            page.line(format_args!(
                "{name}  {}",
                excerpt(description.unwrap_or_default(), DESCRIPTION)
            ));
            for SkillCopy { path, hosts, shadowed_for, refused_by, .. } in copies {
                let hosts = if hosts.is_empty() { "no agent".into() } else { hosts.join(", ") };
                page.line(format_args!("  {} for {hosts}", ticked(path)));
                if !shadowed_for.is_empty() {
                    page.labelled(
                        WARN,
                        "    shadowed",
                        format_args!(" for {}, by another copy", shadowed_for.join(", ")),
                    );
                }
                for (host, reason) in refused_by {
                    page.labelled(WARN, "    not loaded", format_args!(" by {host}: {reason}"));
                }
            }
            if *differs {
                page.labelled(WARN, "  these copies differ", "");
            }
        }
        for it in self.listings.iter().filter(|it| it.skills > 0) {
            let (host, skills, characters, budget) =
                (it.host, count(it.skills), it.characters, it.budget);
            let word = if characters > budget { "over" } else { "within" };
            page.line(format_args!("{host} lists {skills} in {characters} characters, {word} its room of about {budget}"));
        }
        page.line(count(self.skills.len()));
    }
}
