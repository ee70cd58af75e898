//! `loopx skills outdated`.

use std::path::PathBuf;

use loopx_installer::Error;
use loopx_installer::skills::{self, Currency, FailedSource, NewSkill, Prospect, Versions};
use loopx_manifests::SkillId;
use serde::Serialize;

use super::common::review::show_news;
use super::common::run::{Fetching, Needs, Run, SkillsCommand};
use super::common::view::{count, short, show_failures};
use crate::ui::{Code, Failure, Page, Reply, Report, WARN, ticked};

/// Show which skills have a newer version or release in their source, and which skills are new there
#[derive(Debug, clap::Args)]
#[command(
    after_help = "At a tag or a range, `current` is the locked release, `wanted` what `update` takes, and `latest`
what `update --latest` takes.

Examples:
  loopx skills outdated               Ask each source
  loopx skills outdated --exit-code   In CI"
)]
pub(super) struct Outdated {
    /// Only these skills
    #[arg(value_name = "NAME")]
    names: Vec<SkillId>,
    /// Exit 1 unless every skill is up to date, and at its latest release
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    fetching: Fetching,
}

#[derive(Serialize)]
struct Table {
    lock_file: Option<PathBuf>,
    skills: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failed_sources: Vec<FailedSource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    new_skills: Vec<NewSkill>,
    /// `skills update` for this place, with `--latest` and with `--new`.
    #[serde(skip)]
    commands: [String; 2],
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    prospect: Prospect,
    #[serde(flatten)]
    versions: Option<Versions>,
}

impl Row {
    fn has_later_release(&self) -> bool {
        self.versions.as_ref().is_some_and(|it| it.latest != it.wanted)
    }

    fn is_behind(&self) -> bool {
        self.prospect.status != Currency::Current || self.has_later_release()
    }
}

impl SkillsCommand for Outdated {
    fn needs(&self) -> Needs {
        Needs::to_read("outdated")
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.context.engine(true), run.store(self.fetching));
        let skills::Outlook { outdated, failed_sources, new_skills, mut versions, .. } =
            skills::outlook(&engine, run.place, &store, &self.names, true)?;
        let row = |prospect: Prospect| Row { versions: versions.remove(&prospect.name), prospect };
        let skills: Vec<_> = outdated.skills.into_iter().map(row).collect();
        let behind = skills.iter().filter(|it| self.exit_code && it.is_behind()).count();
        let failure = run.failure_of(&failed_sources).or_else(|| {
            let cause = format!(
                "{} {} not up to date",
                count(behind),
                if behind == 1 { "is" } else { "are" }
            );
            (behind > 0).then(|| Failure::new(Code::Outdated, cause))
        });
        let commands = ["--latest", "--new"].map(|flag| run.hints.on(&["skills", "update", flag]));
        let table =
            Table { lock_file: outdated.lock_file, skills, failed_sources, new_skills, commands };
        Ok(Reply::new(table, failure))
    }
}

impl Report for Table {
    fn show(&self, page: &mut Page) {
        let behind: Vec<_> = self.skills.iter().filter(|it| it.is_behind()).collect();
        for Row { prospect: skill, versions } in &behind {
            let word = match skill.status {
                Currency::TagMoved => "tag moved",
                Currency::Gone => "gone",
                Currency::Outdated => "outdated",
                Currency::Current => "held back",
            };
            let step = match (versions, skill.revision.as_ref().zip(skill.newest_revision.as_ref()))
            {
                (Some(Versions { current, wanted, latest, .. }), _)
                    if skill.status != Currency::TagMoved =>
                {
                    format!(": current {current}, wanted {wanted}, latest {latest}")
                }
                (_, Some((old, new))) => format!(", {} to {}", short(old), short(new)),
                _ => String::new(),
            };
            page.labelled(WARN, word, format_args!(" {} ({}{step})", skill.name, skill.source));
        }
        show_failures(page, &self.failed_sources);
        let unknown: usize = self.failed_sources.iter().map(|it| it.skills.len()).sum();
        let (current, total) = (self.skills.len() - behind.len(), self.skills.len() + unknown);
        let lock = self.lock_file.clone().unwrap_or_default();
        page.line(format_args!("{}: {current} of {total} up to date", ticked(&lock)));
        let [latest, new] = &self.commands;
        show_news(page, &self.new_skills, Some(new));
        if behind.iter().any(|it| it.has_later_release()) {
            page.hint(format_args!(
                "to move a tag or a range on to the latest release: `{latest}`"
            ));
        }
    }
}
