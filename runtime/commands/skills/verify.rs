//! `loopx skills verify`.

use std::collections::BTreeSet;

use loopx_installer::Error;
use loopx_installer::skills::{
    self, Finding, Listed, ListedOrigin, Mismatch, MismatchKind, State, Survey, Surveyed,
};
use serde::Serialize;

use super::common::run::{COPY_ADVICE, Needs, Run, SkillsCommand};
use super::common::view::{in_brackets, place_of_copy};
use crate::ui::skill_lines::show_edits;
use crate::ui::{Code, Failure, Page, Reply, Report, WARN, in_words, ticked};

/// Exit 1 where an installed skill was edited, is missing, or is not as the lock file says
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills verify            In CI: fail where an agent would not get what the lock file says
  loopx skills verify --strict   Also fail on a skill that is not in the lock file")]
pub(super) struct Verify {
    /// Also fail on a skill that is not in the lock file
    #[arg(long)]
    strict: bool,
}

impl SkillsCommand for Verify {
    fn needs(&self) -> Needs {
        Needs {
            lock_file: self.strict.then_some("--strict"),
            follows_lock: true,
            ..Needs::default()
        }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let root = run.place.root.path();
        // A mistyped `--skills-dir` in a CI script must not pass for a clean check.
        if run.place.lock_path().is_none() && !root.exists() {
            let failure =
                Failure::new(Code::InvalidSkillsDir, format!("{} does not exist", ticked(root)));
            return Ok(failure.advise("name the folder that holds the skills").into());
        }
        let survey = skills::verify(&run.context.engine(true), run.place, self.strict)?;
        if survey.locked.is_empty() && !survey.skills.iter().any(|skill| skill.listed.managed) {
            run.context.warn(format!(
                "nothing was verified: no install record in {} lists a skill",
                ticked(root)
            ));
        }
        let failure = survey.finding().map(|finding| match &finding {
            Finding::Installer(error @ Error::Drift(_)) => explain_drift(run, error, &survey),
            Finding::Installer(error @ Error::OutOfSync(_)) => {
                explain_out_of_sync(run, error, &survey)
            }
            Finding::Installer(error) => run.explain(error),
            Finding::Mismatches(kind, all) => explain_mismatches(run, &finding, *kind, all),
            _ => Failure::new(Code::OutOfSync, finding),
        });
        Ok(Reply::new(Verified(survey), failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        let advice = "restore it from version control, or add the skills again";
        matches!(error, Error::NoLock(Some(_))).then(|| run.hints.explain(error).advise(advice))
    }
}

fn is_locked(survey: &Survey, skill: &Listed) -> bool {
    skill.name.parse().is_ok_and(|id| survey.locked.contains_key(&id))
}

/// A plain `sync` would stop at an edit, or at a folder of the user's under a locked name.
fn explain_out_of_sync(run: &Run<'_>, error: &Error, survey: &Survey) -> Failure {
    let ignored = survey.mismatches.iter().filter(|it| it.reason == MismatchKind::FilesIgnored);
    let incomplete: BTreeSet<_> = ignored.map(|it| &it.path).collect();
    let lacks_files = |skill: &Listed| incomplete.contains(&skill.path);
    let mut locked = survey.skills.iter().map(|it| &it.listed).filter(|it| is_locked(survey, it));
    let advice = if locked.clone().any(|it| it.status == State::Modified && !lacks_files(it)) {
        "`skills sync --merge` keeps your edits; to follow the lock file and save them as a backup instead"
    } else if locked.any(|it| it.status == State::Unmanaged) {
        "to follow the lock file, and save what is in its way as a backup"
    } else {
        return run.explain(error);
    };
    run.force_sync(error, advice)
}

/// One command reads one source, so the hint is for the skills of the first.
fn explain_drift(run: &Run<'_>, error: &Error, survey: &Survey) -> Failure {
    let failure = run.explain(error);
    let drifted = survey.skills.iter().map(|it| &it.listed).filter(|skill| skill.has_drifted());
    let command = match drifted.clone().find_map(|skill| skill.origin.as_ref()) {
        _ if drifted.clone().any(|skill| is_locked(survey, skill)) => {
            let is_real = |skill: &Listed| place_of_copy(survey, skill).is_none();
            let edited = drifted.clone().filter(|it| it.status == State::Modified);
            let advice = match edited.map(is_real).max() {
                Some(true) => {
                    "`skills diff` shows edits, and `skills accept` keeps them; to move them to a backup instead"
                }
                Some(false) => COPY_ADVICE,
                None => "to install it again, and save what is in its way as a backup",
            };
            return run.force_sync(error, advice);
        }
        Some(ListedOrigin::Bundled) => run.hints.on(&["workflow-skills", "--install", "--force"]),
        Some(ListedOrigin::Folder { source: first, .. }) => {
            let source = first.to_string_lossy();
            let mut words = vec!["skills", "add", &source, "--force"];
            for skill in drifted {
                if matches!(&skill.origin, Some(ListedOrigin::Folder { source, .. }) if source == first)
                {
                    words.extend(["--skill", &skill.name]);
                }
            }
            run.hints.on(&words)
        }
        _ => return failure,
    };
    failure.try_running("to install the source's version, and move any edits to a backup", command)
}

fn explain_mismatches(
    run: &Run<'_>,
    finding: &Finding,
    kind: MismatchKind,
    all: &[Mismatch],
) -> Failure {
    let names: BTreeSet<_> = all.iter().map(|it| it.name.as_str()).collect();
    let for_each = |start: &[&str]| run.hints.on(&[start, &Vec::from_iter(names.clone())].concat());
    let fail = |code| Failure::new(code, finding);
    let take = "to lock it as it is now";
    match kind {
        // `update` never moves an archive on.
        MismatchKind::SourceChanged if all[0].path.is_file() => {
            let archive = all[0].path.to_string_lossy();
            let mut words = vec!["skills", "add", &archive];
            words.extend(
                all.iter().filter(|it| it.path == all[0].path).flat_map(|it| ["--skill", &it.name]),
            );
            fail(Code::DigestMismatch).try_running(take, run.hints.on(&words))
        }
        MismatchKind::SourceChanged => {
            fail(Code::DigestMismatch).try_running(take, for_each(&["skills", "update"]))
        }
        MismatchKind::SourceGone => fail(Code::InvalidSource).try_running(
            "put it back in its source, or remove the skill",
            for_each(&["skills", "remove"]),
        ),
        MismatchKind::OtherContent => fail(Code::OutOfSync).try_running(
            "to save that as a backup and follow the lock file",
            run.hints.on(&["skills", "sync", "--force"]),
        ),
        MismatchKind::Disabled => {
            fail(Code::Disabled).try_running("to enable it", for_each(&["skills", "enable"]))
        }
        MismatchKind::NotLocked => fail(Code::NotLocked)
            .advise("delete it; or, if it is your own, record it with `loopx skills collect`"),
        _ => fail(Code::OutOfSync)
            .advise("give that other skill a name of its own, or move it out of that folder"),
    }
}

#[derive(Serialize)]
struct Verified(Survey);

impl Report for Verified {
    fn show(&self, page: &mut Page) {
        let survey = &self.0;
        let ours = survey.skills.iter().filter(|it| it.listed.managed || it.linked || it.off_lock);
        let mut faulty: BTreeSet<_> = survey.mismatches.iter().map(|it| &it.name).collect();
        for Surveyed { listed: skill, off_lock, disabled, .. } in ours.clone() {
            if *disabled {
                page.labelled(WARN, "disabled", format_args!(" {}, on this machine", skill.name));
                faulty.insert(&skill.name);
            } else if skill.status != State::Unchanged {
                let copy = in_brackets(place_of_copy(survey, skill));
                page.labelled(WARN, in_words(skill.status), format_args!(" {}{copy}", skill.name));
                show_edits(page, &skill.files);
                faulty.insert(&skill.name);
            } else if *off_lock && is_locked(survey, skill) && faulty.insert(&skill.name) {
                let what = format!(" {} (not as the lock file says)", skill.name);
                page.labelled(WARN, "outdated", what);
            }
        }
        for Mismatch { name, path, reason, .. } in &survey.mismatches {
            let what = format!(" {name} at {}: {}", ticked(path), reason.describe());
            page.labelled(WARN, "mismatch", what);
        }
        let names: BTreeSet<_> = ours.map(|skill| &skill.listed.name).collect();
        let summary = match names.len() {
            0 => "loopx has installed nothing here".into(),
            total => format!("{} of {total} unchanged", names.difference(&faulty).count()),
        };
        page.line(format_args!("{}: {summary}", ticked(&survey.skills_dir)));
    }
}
