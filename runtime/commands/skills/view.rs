//! The view for people of each `loopx skills` result.

use loopx_installer::Outcome;
use loopx_installer::skills::{Added, Changes, Currency, Offer, Outdated};
use loopx_lifecycle::status::excerpt;
use loopx_manifests::Revision;
use serde::Serialize;

use crate::cli::output::{Page, Report, WARN, ticked};
use crate::cli::skill_lines::{has_imported_edits, show_changes, show_summary};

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

pub(super) fn count(skills: usize) -> String {
    format!("{skills} skill{}", if skills == 1 { "" } else { "s" })
}

impl Report for Recovered {
    fn show(&self, page: &mut Page) {
        let state = if self.0.changed { "recovered" } else { "nothing to recover" };
        page.line(format_args!("{}: {state}", ticked(&self.0.report.skills_dir)));
    }
}
