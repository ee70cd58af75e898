//! `loopx skills list` and `verify`.

use std::collections::BTreeSet;

use loopx_installer::Error;
use loopx_installer::skills::{
    self, Finding, Listed, ListedOrigin, Mismatch, MismatchKind, State, Survey, Surveyed,
};
use serde::Serialize;

use super::run::{COPY_ADVICE, Run};
use super::view::count;
use crate::cli::failure::{Code, Failure};
use crate::cli::output::{Page, Reply, Report, WARN, ticked};
use crate::cli::skill_lines::show_edits;

#[derive(Serialize)]
struct Verified(Survey);

impl Run<'_> {
    pub(super) fn list(&self) -> Result<Reply, Error> {
        let survey = skills::survey(&self.place)?;
        if survey.recovery_pending {
            let command = self.hint(&["skills", "recover"]);
            self.warn(format!("a change is unfinished; to end it: `{command}`"));
        }
        Ok(Reply::new(survey, None))
    }

    pub(super) fn verify(&self, strict: bool) -> Result<Reply, Error> {
        let survey = skills::verify(&self.context.engine(true), &self.place, strict)?;
        if survey.locked.is_empty() && !survey.skills.iter().any(|skill| skill.listed.managed) {
            self.warn(format!(
                "nothing was verified: no ledger in {} lists a skill",
                ticked(self.place.root.path())
            ));
        }
        let failure = survey.finding().map(|finding| match &finding {
            Finding::Installer(error @ Error::Drift(_)) => self.explain_drift(error, &survey),
            Finding::Installer(error @ Error::OutOfSync(_)) => {
                self.explain_out_of_sync(error, &survey)
            }
            Finding::Installer(error) => self.explain(error),
            Finding::Mismatches(kind, all) => self.explain_mismatches(&finding, *kind, all),
            _ => Failure::new(Code::OutOfSync, finding),
        });
        Ok(Reply::new(Verified(survey), failure))
    }

    /// A plain `sync` would stop at an edit, or at a folder of the user's under a locked name.
    fn explain_out_of_sync(&self, error: &Error, survey: &Survey) -> Failure {
        let ignored = survey.mismatches.iter().filter(|it| it.reason == MismatchKind::FilesIgnored);
        let incomplete: BTreeSet<_> = ignored.map(|it| &it.path).collect();
        let lacks_files = |skill: &Listed| incomplete.contains(&skill.path);
        let locked = survey
            .skills
            .iter()
            .filter(|it| it.listed.name.parse().is_ok_and(|id| survey.locked.contains_key(&id)));
        let mut locked = locked.map(|skill| &skill.listed);
        let advice = if locked.clone().any(|it| it.status == State::Modified && !lacks_files(it)) {
            "`skills sync --merge` keeps your edits; to follow the lock file and save them as a backup instead"
        } else if locked.any(|it| it.status == State::Unmanaged) {
            "to follow the lock file, and save what is in its way as a backup"
        } else {
            return self.explain(error);
        };
        self.explain(error).try_running(advice, self.hint(&["skills", "sync", "--force"]))
    }

    /// One command reads one source, so the hint is for the skills of the first.
    fn explain_drift(&self, error: &Error, survey: &Survey) -> Failure {
        let failure = self.explain(error);
        let drifted = survey.skills.iter().map(|it| &it.listed).filter(|skill| skill.has_drifted());
        let is_locked =
            |skill: &Listed| skill.name.parse().is_ok_and(|id| survey.locked.contains_key(&id));
        let command = match drifted.clone().find_map(|skill| skill.origin.as_ref()) {
            _ if drifted.clone().any(is_locked) => {
                let is_real = |skill: &Listed| place_of_copy(survey, skill).is_none();
                let edited = drifted.clone().filter(|it| it.status == State::Modified);
                let advice = match edited.map(is_real).max() {
                    Some(true) => {
                        "`skills diff` shows edits, and `skills accept` keeps them; to move them to a backup instead"
                    }
                    Some(false) => COPY_ADVICE,
                    None => "to install it again, and save what is in its way as a backup",
                };
                return failure.try_running(advice, self.hint(&["skills", "sync", "--force"]));
            }
            Some(ListedOrigin::Bundled) => self.hint(&["workflow-skills", "--install", "--force"]),
            Some(ListedOrigin::Folder { source: first, .. }) => {
                let source = first.to_string_lossy();
                let mut words = vec!["skills", "add", &source, "--force"];
                for skill in drifted {
                    if matches!(&skill.origin, Some(ListedOrigin::Folder { source, .. }) if source == first)
                    {
                        words.extend(["--skill", &skill.name]);
                    }
                }
                self.hint(&words)
            }
            _ => return failure,
        };
        failure
            .try_running("to install the source's version, and move any edits to a backup", command)
    }

    fn explain_mismatches(
        &self,
        finding: &Finding,
        kind: MismatchKind,
        all: &[Mismatch],
    ) -> Failure {
        let names: BTreeSet<_> = all.iter().map(|it| it.name.as_str()).collect();
        let for_each =
            |start: &[&str]| self.hint(&[start, &Vec::from_iter(names.clone())].concat());
        let fail = |code| Failure::new(code, finding);
        let take = "to lock it as it is now";
        match kind {
            // `update` never moves an archive on.
            MismatchKind::SourceChanged if all[0].path.is_file() => {
                let archive = all[0].path.to_string_lossy();
                let mut words = vec!["skills", "add", &archive];
                words.extend(all.iter().filter(|it| it.path == all[0].path).flat_map(|it| ["--skill", &it.name]));
                fail(Code::DigestMismatch).try_running(take, self.hint(&words))
            }
            MismatchKind::SourceChanged => fail(Code::DigestMismatch).try_running(take, for_each(&["skills", "update"])),
            MismatchKind::SourceGone => fail(Code::InvalidSource)
                .try_running("put it back in its source, or give it up", for_each(&["skills", "remove"])),
            MismatchKind::OtherContent => fail(Code::OutOfSync).try_running(
                "to save that as a backup and follow the lock file",
                self.hint(&["skills", "sync", "--force"]),
            ),
            MismatchKind::NotLocked => fail(Code::NotLocked)
                .advise("delete it; or move it to a folder of its own, and lock it with `loopx skills add FOLDER`"),
            _ => fail(Code::OutOfSync).advise("give that other skill a name of its own, or move it out of that folder"),
        }
    }
}

fn state(skill: &Listed) -> &'static str {
    match skill.status {
        State::Unchanged => "unchanged",
        State::Modified => "modified",
        State::Missing => "missing",
        State::Unmanaged => "unmanaged",
    }
}

/// A host's copy has the name of the real one.
fn place_of_copy(survey: &Survey, skill: &Listed) -> Option<String> {
    let root = skill.path.parent().filter(|root| *root != survey.skills_dir)?;
    Some(format!("the copy in {}", ticked(root)))
}

fn in_brackets(remarks: impl IntoIterator<Item = String>) -> String {
    let remarks = Vec::from_iter(remarks).join("; ");
    if remarks.is_empty() { remarks } else { format!(" ({remarks})") }
}

impl Report for Survey {
    fn show(&self, page: &mut Page) {
        let width = self.skills.iter().map(|it| it.listed.name.chars().count()).max().unwrap_or(0);
        for Surveyed { listed: skill, patched, conflicted, off_lock, .. } in &self.skills {
            let origin = match &skill.origin {
                Some(ListedOrigin::Bundled) => "bundled with loopx".into(),
                Some(ListedOrigin::Folder { source, .. }) => source.display().to_string(),
                Some(ListedOrigin::Archive { source, .. } | ListedOrigin::Git { source, .. }) => {
                    source.clone()
                }
                Some(ListedOrigin::Ego) => "Ego's, with the LoopX policy".into(),
                Some(ListedOrigin::Reference) => "installed by the Python LoopX".into(),
                None => "not installed by loopx".into(),
            };
            let marks = [
                (patched, "patched"),
                (conflicted, "conflicted"),
                (off_lock, "not as the lock file says"),
            ];
            let marks = marks.into_iter().filter(|(is_so, _)| **is_so).map(|(_, mark)| mark.into());
            let remarks = in_brackets(place_of_copy(self, skill).into_iter().chain(marks));
            page.line(format_args!("{:width$}  {:9}  {origin}{remarks}", skill.name, state(skill)));
            show_edits(page, &skill.files);
        }
        let names: BTreeSet<_> = self.skills.iter().map(|it| &it.listed.name).collect();
        page.line(format_args!("{}: {}", ticked(&self.skills_dir), count(names.len())));
    }
}

impl Report for Verified {
    fn show(&self, page: &mut Page) {
        let survey = &self.0;
        let ours = survey.skills.iter().filter(|it| it.listed.managed || it.off_lock);
        let mut faulty: BTreeSet<_> = survey.mismatches.iter().map(|it| &it.name).collect();
        for Surveyed { listed: skill, off_lock, .. } in ours.clone() {
            if skill.status != State::Unchanged {
                let copy = in_brackets(place_of_copy(survey, skill));
                page.labelled(WARN, state(skill), format_args!(" {}{copy}", skill.name));
                show_edits(page, &skill.files);
                faulty.insert(&skill.name);
            } else if *off_lock
                && skill.name.parse().is_ok_and(|id| survey.locked.contains_key(&id))
                && faulty.insert(&skill.name)
            {
                page.labelled(
                    WARN,
                    "outdated",
                    format_args!(" {} (not as the lock file says)", skill.name),
                );
            }
        }
        for Mismatch { name, path, reason, .. } in &survey.mismatches {
            page.labelled(
                WARN,
                "differs",
                format_args!(" {name} at {}: {}", ticked(path), reason.describe()),
            );
        }
        let names: BTreeSet<_> = ours.map(|skill| &skill.listed.name).collect();
        let summary = match names.len() {
            0 => "loopx has installed nothing here".into(),
            total => format!("{} of {total} unchanged", names.difference(&faulty).count()),
        };
        page.line(format_args!("{}: {summary}", ticked(&survey.skills_dir)));
    }
}
