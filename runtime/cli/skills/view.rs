//! The view for people of each `loopx skills` result.

use loopx_installer::skills::{
    Added, Changes, Currency, Listed, ListedOrigin, Listing, Offer, Outdated, Pruned, RolledBack,
    State,
};
use loopx_installer::{GenerationStatus, Outcome};
use loopx_lifecycle::status::excerpt;
use loopx_manifests::Revision;
use loopx_manifests::journal::Action;
use serde::Serialize;

use crate::cli::output::{GOOD, Page, Report, WARN, ticked};
use crate::cli::skill_lines::{
    has_imported_edits, show_changes, show_edits, show_kept, show_summary,
};

#[derive(Serialize)]
pub(super) struct Verified(pub(super) Listing);

#[derive(Serialize)]
pub(super) struct Recovered(pub(super) Outcome<Changes>);

pub(super) fn show_all<T>(page: &mut Page, changes: &Changes, outcome: &Outcome<T>) {
    let root = &changes.skills_dir;
    show_changes(page, root, &changes.skills);
    let preserved = changes
        .host_entries
        .iter()
        .filter(|entry| entry.status.is_preserved() || has_imported_edits(entry));
    show_changes(page, root, &preserved.cloned().collect::<Vec<_>>());
    show_summary(page, root, &changes.skills, &outcome.kept);
    for entries in changes.host_entries.chunk_by(|a, b| a.path.parent() == b.path.parent()) {
        show_summary(page, entries[0].path.parent().unwrap_or(root), entries, &[]);
    }
    if let Some(lock) = changes.lock_file.as_ref().filter(|_| changes.lock_changed) {
        page.line(format_args!(
            "{}: {}",
            ticked(lock),
            if outcome.dry_run { "to write" } else { "written" }
        ));
    }
}

impl Report for Outcome<Changes> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report, self);
    }
}

impl Report for Outcome<Added> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
    }
}

fn short(revision: &Revision) -> &str {
    &revision.as_str()[..10]
}

impl Report for Offer {
    fn show(&self, page: &mut Page) {
        let width = self.skills.iter().map(|skill| skill.name.as_str().len()).max().unwrap_or(0);
        for skill in &self.skills {
            let description = excerpt(skill.description.as_deref().unwrap_or_default(), 96 - width);
            page.line(format_args!("{:width$}  {description}", skill.name));
        }
        let at =
            self.provenance.revision.as_ref().map(|revision| format!(" at {}", short(revision)));
        page.line(format_args!(
            "`{}`{}: {}",
            self.provenance.source,
            at.unwrap_or_default(),
            count(self.skills.len())
        ));
    }
}

impl Report for Outdated {
    fn show(&self, page: &mut Page) {
        let behind: Vec<_> =
            self.skills.iter().filter(|skill| skill.status != Currency::Current).collect();
        for skill in &behind {
            let word = match skill.status {
                Currency::TagMoved => "tag moved",
                Currency::Gone => "gone",
                Currency::Current | Currency::Outdated => "outdated",
            };
            let revisions = skill.revision.as_ref().zip(skill.newest_revision.as_ref());
            let step = revisions.map(|(old, new)| format!(", {} to {}", short(old), short(new)));
            page.labelled(
                WARN,
                word,
                format_args!(" {} ({}{})", skill.name, skill.source, step.unwrap_or_default()),
            );
        }
        let (lock, total) = (self.lock_file.clone().unwrap_or_default(), self.skills.len());
        page.line(format_args!(
            "{}: {} of {total} up to date",
            ticked(&lock),
            total - behind.len()
        ));
    }
}

fn count(skills: usize) -> String {
    format!("{skills} skill{}", if skills == 1 { "" } else { "s" })
}

impl Report for Outcome<RolledBack> {
    fn show(&self, page: &mut Page) {
        let Changes { skills_dir, skills, .. } = &self.report.changes;
        let action = match self.report.undone {
            Action::Install | Action::Release => "install",
            Action::Uninstall => "uninstall",
            Action::Add => "add",
            Action::Remove => "removal",
            Action::Rollback => "rollback",
            Action::Sync => "sync",
            Action::Update => "update",
            Action::Accept => "accept",
            Action::Import => "import",
        };
        show_changes(page, skills_dir, skills);
        show_kept(page, skills_dir, &self.kept);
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

/// A host's copy has the name of the real one.
fn place_of_copy(listing: &Listing, skill: &Listed) -> String {
    let root = skill.path.parent().filter(|root| *root != listing.skills_dir);
    root.map(|root| format!(" (the copy in {})", ticked(root))).unwrap_or_default()
}

impl Report for Listing {
    fn show(&self, page: &mut Page) {
        let width = self.skills.iter().map(|skill| skill.name.chars().count()).max().unwrap_or(0);
        for skill in &self.skills {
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
            let copy = place_of_copy(self, skill);
            page.line(format_args!("{:width$}  {:9}  {origin}{copy}", skill.name, state(skill)));
            show_edits(page, &skill.files);
        }
        page.line(format_args!("{}: {}", ticked(&self.skills_dir), count(self.skills.len())));
    }
}

impl Report for Verified {
    fn show(&self, page: &mut Page) {
        let installed = self.0.skills.iter().filter(|skill| skill.managed);
        let (intact, drifted): (Vec<_>, Vec<_>) =
            installed.partition(|skill| skill.status == State::Unchanged);
        for skill in &drifted {
            page.labelled(
                WARN,
                state(skill),
                format_args!(" {}{}", skill.name, place_of_copy(&self.0, skill)),
            );
            show_edits(page, &skill.files);
        }
        let is_real = |skill: &&&Listed| skill.path.parent() == Some(&self.0.skills_dir);
        let total = intact.len() + drifted.iter().filter(is_real).count();
        let summary = if total == 0 {
            "loopx has installed nothing here".into()
        } else {
            format!("{} of {total} unchanged", intact.len())
        };
        page.line(format_args!("{}: {summary}", ticked(&self.0.skills_dir)));
    }
}
