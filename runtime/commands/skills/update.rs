//! `loopx skills update`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use loopx_installer::skills::{self, Followed};
use loopx_installer::{Error, Outcome};
use loopx_manifests::GitRef;
use serde::Serialize;

use super::common::review::{show_diff, show_news};
use super::common::run::{Follow, Needs, Run, SkillsCommand};
use super::common::summary;
use crate::ui::{Code, Failure, Page, Reply, Report, ticked};

/// Update the skills in the lock file to their sources' newest versions
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills update --diff            Read what would change, and write nothing
  loopx skills update tea --merge       Take the new version, and keep your edits
  loopx skills update --latest --new    Move on to the newest releases, and take their new skills
  loopx skills update tea --ref '^2'    From now on, follow the tags from 2.0 up to 3.0
  loopx skills update --summary pr.md   Describe the update for a pull request")]
pub(super) struct Update {
    /// Print what would change as a diff, with invisible characters spelled out, and write nothing
    #[arg(long)]
    diff: bool,
    /// Move the skills of one repository to this branch, tag, commit, or range such as '^1.2'
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<GitRef>,
    /// Move each pinned tag and range on to its repository's newest release
    #[arg(long, conflicts_with = "reference")]
    latest: bool,
    /// Also take the skills that are new or renamed in their packs, for the same agents
    #[arg(long)]
    new: bool,
    /// Write the versions, changed files and findings to this file, as Markdown; in a preview too
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    follow: Follow,
}

#[derive(Serialize)]
struct Updated {
    #[serde(flatten)]
    outcome: Outcome<Followed>,
    /// The command that takes the new skills, unless this one has.
    #[serde(skip)]
    taker: Option<String>,
}

impl SkillsCommand for Update {
    fn needs(&self) -> Needs {
        Needs { installs: true, ..Needs::to_change("update") }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let file = self.summary.as_ref().map(|it| run.context.process.expand(it)).transpose()?;
        if let Some(file) = &file
            && let Err(error) = check_writable(file)
        {
            return Ok(unwritten(file, &error)
                .advise("nothing was changed; name another file")
                .into());
        }
        let engine = run.context.engine(self.follow.preview.dry_run || self.diff);
        let mut request = self.follow.request();
        (request.reference, request.latest, request.new) =
            (self.reference.as_ref(), self.latest, self.new);
        request.with_diffs = self.diff || file.is_some();
        let mut outcome =
            skills::update_with(&engine, run.place, &run.store(self.follow.fetching), request)?;
        #[expect(clippy::disallowed_methods, reason = "it is output, as with a shell's `>`")]
        let write = |file| std::fs::write(file, summary::of(&outcome.report));
        let lost = file.as_ref().and_then(|file| Some(unwritten(file, &write(file).err()?)));
        let failure = lost.or_else(|| run.problem_in(&outcome.report));
        outcome.report.review.diffs.retain(|_| self.diff);
        let taker = (!self.new).then(|| run.hints.on(&["skills", "update", "--new"]));
        Ok(Reply::new(Updated { outcome, taker }, failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        self.follow.explain(run, error)
    }
}

/// Finds the usual reasons why a file cannot be written, before anything has changed.
fn check_writable(file: &Path) -> io::Result<()> {
    let folder = file.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    if file.is_dir() {
        Err(ErrorKind::IsADirectory.into())
    } else if folder.is_dir() {
        Ok(())
    } else {
        Err(io::Error::other("its folder does not exist"))
    }
}

fn unwritten(file: &Path, error: &io::Error) -> Failure {
    Failure::new(Code::Io, format_args!("cannot write the summary {}: {error}", ticked(file)))
}

impl Report for Updated {
    fn show(&self, page: &mut Page) {
        self.outcome.show(page);
        show_news(page, &self.outcome.report.new_skills, self.taker.as_deref());
        self.outcome.report.review.diffs.iter().for_each(|step| show_diff(page, &step.diff));
    }
}
