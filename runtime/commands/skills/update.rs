//! `loopx skills update`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use loopx_installer::skills::{self, Followed, Place};
use loopx_installer::{Error, Obstacle, Outcome, SourceError};
use loopx_manifests::GitRef;
use loopx_platform::resolve;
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
    /// `npx skills update -p` means the project's skills, which is the default here.
    #[arg(short = 'p', hide = true, conflicts_with = "global")]
    _in_project: bool,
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
            && let Err(error) = check_writable(run.place, file)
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
        let outcome =
            skills::update_with(&engine, run.place, &run.store(self.follow.fetching), request);
        // After a failure, an earlier run's summary must not pass for this one's.
        let text =
            || outcome.as_ref().map_or_else(summary::of_failure, |it| summary::of(&it.report));
        let lost = file.as_ref().and_then(|file| write_summary(run, file, &text()).err());
        let mut outcome = outcome?;
        let failure = lost.or_else(|| run.problem_in(&outcome.report));
        outcome.report.review.diffs.retain(|_| self.diff);
        let mut taker = vec!["skills", "update", "--new"];
        // Unless the move was made, what is new lies beyond the lock file's ref.
        taker.extend(self.latest.then_some("--latest"));
        let moves = self.reference.is_some() && engine.dry_run;
        let taker = (!self.new)
            .then(|| if moves { run.hints.again(&["--new"]) } else { run.hints.on(&taker) });
        Ok(Reply::new(Updated { outcome, taker }, failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        if let Error::Source(SourceError::Blocked { obstacle: Obstacle::NoRef(_), .. }) = error {
            let advice = "`git ls-remote` lists its refs; give one to `--ref`, or a range such as '^1.2' or '1.*'";
            return Some(run.hints.explain(error).advise(advice));
        }
        self.follow.explain(run, error)
    }
}

/// Finds the usual reasons why a file cannot be written, before anything has changed.
fn check_writable(place: &Place, file: &Path) -> io::Result<()> {
    let folder = file.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    let real =
        || resolve(file).ok().or_else(|| Some(resolve(folder).ok()?.join(file.file_name()?)));
    if file.is_dir() {
        Err(ErrorKind::IsADirectory.into())
    } else if real().is_some_and(|it| place.keeps(&it)) {
        Err(io::Error::other("that would overwrite a skill's file, or one of loopx's own"))
    } else if folder.is_dir() {
        Ok(())
    } else {
        Err(io::Error::other("its folder does not exist"))
    }
}

fn write_summary(run: &Run<'_>, file: &Path, text: &str) -> Result<(), Failure> {
    let was_there = file.is_file();
    #[expect(clippy::disallowed_methods, reason = "it is output, as with a shell's `>`")]
    std::fs::write(file, text).map_err(|error| unwritten(file, &error))?;
    let more =
        if was_there { ", in place of what was there; it tells of this run alone" } else { "" };
    run.context.note(format!("wrote the summary to {}{more}", ticked(file)));
    Ok(())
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
