//! The view for people of each `loopx skills` result.

use loopx_installer::skills::{
    Added, Changes, Listed, ListedOrigin, Listing, Pruned, RolledBack, State,
};
use loopx_installer::{GenerationStatus, Kept, Outcome};
use loopx_manifests::journal::Action;
use serde::Serialize;

use super::output::{GOOD, Page, Report, WARN, ticked};
use super::skill_lines::{show_changes, show_edits, show_summary};

#[derive(Serialize)]
pub(super) struct Verified(pub(super) Listing);

#[derive(Serialize)]
pub(super) struct Recovered(pub(super) Outcome<Changes>);

fn show_all(page: &mut Page, changes: &Changes, kept: &[Kept]) {
    show_changes(page, &changes.skills_dir, &changes.skills);
    show_summary(page, &changes.skills_dir, &changes.skills, kept);
}

impl Report for Outcome<Changes> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report, &self.kept);
    }
}

impl Report for Outcome<Added> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, &self.kept);
    }
}

impl Report for Outcome<RolledBack> {
    fn show(&self, page: &mut Page) {
        let Changes { skills_dir, skills } = &self.report.changes;
        let action = match self.report.undone {
            Action::Install | Action::Release => "install",
            Action::Uninstall => "uninstall",
            Action::Add => "add",
            Action::Remove => "removal",
            Action::Rollback => "rollback",
        };
        show_changes(page, skills_dir, skills);
        page.line(format_args!(
            "{}: {} the last {action}",
            ticked(skills_dir),
            if self.dry_run { "would undo" } else { "undid" }
        ));
    }
}

impl Report for Outcome<Pruned> {
    fn show(&self, page: &mut Page) {
        for generation in &self.report.generations {
            let (style, word, why) = match generation.status {
                GenerationStatus::Removed => (GOOD, "removed", ""),
                GenerationStatus::WouldRemove => (GOOD, "would remove", ""),
                GenerationStatus::PreservedUserContent => {
                    (WARN, "preserved", " (holds files of yours; `--all` deletes it)")
                }
                GenerationStatus::PreservedRollback => {
                    (WARN, "preserved", " (records the rollback of one that stays)")
                }
                GenerationStatus::PreservedUnwritable => {
                    (WARN, "preserved", " (you may not write to it)")
                }
                GenerationStatus::PreservedNewer => {
                    (WARN, "preserved", " (written by a newer loopx)")
                }
            };
            page.labelled(style, word, format_args!(" {}{why}", ticked(&generation.path)));
        }
        if self.report.generations.is_empty() {
            page.line(format_args!("{}: no backups", ticked(&self.report.changes.skills_dir)));
        }
    }
}

impl Report for Recovered {
    fn show(&self, page: &mut Page) {
        let state = if self.0.changed { "recovered" } else { "nothing to recover" };
        page.line(format_args!("{}: {state}", ticked(&self.0.report.skills_dir)));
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

impl Report for Listing {
    fn show(&self, page: &mut Page) {
        let width = self.skills.iter().map(|skill| skill.name.chars().count()).max().unwrap_or(0);
        for skill in &self.skills {
            let origin = match &skill.origin {
                Some(ListedOrigin::Bundled) => "bundled with loopx".into(),
                Some(ListedOrigin::Folder { source, .. }) => source.display().to_string(),
                Some(ListedOrigin::Ego) => "Ego's, with the LoopX policy".into(),
                Some(ListedOrigin::Reference) => "installed by the Python LoopX".into(),
                None => "not installed by loopx".into(),
            };
            page.line(format_args!("{:width$}  {:9}  {origin}", skill.name, state(skill)));
            show_edits(page, &skill.files);
        }
        let count = self.skills.len();
        page.line(format_args!(
            "{}: {count} skill{}",
            ticked(&self.skills_dir),
            if count == 1 { "" } else { "s" }
        ));
    }
}

impl Report for Verified {
    fn show(&self, page: &mut Page) {
        let installed = self.0.skills.iter().filter(|skill| skill.managed);
        let (intact, drifted): (Vec<_>, Vec<_>) =
            installed.partition(|skill| skill.status == State::Unchanged);
        for skill in &drifted {
            page.labelled(WARN, state(skill), format_args!(" {}", skill.name));
            show_edits(page, &skill.files);
        }
        let total = intact.len() + drifted.len();
        let summary = if total == 0 {
            "loopx has installed nothing here".into()
        } else {
            format!("{} of {total} unchanged", intact.len())
        };
        page.line(format_args!("{}: {summary}", ticked(&self.0.skills_dir)));
    }
}
