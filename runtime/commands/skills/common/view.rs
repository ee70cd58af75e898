//! The parts that the views of several `skills` commands share.

use loopx_installer::skills::{Changes, FailedSource, Followed, Listed, Survey};
use loopx_installer::{Outcome, PlaceProblem, SkillReport, Status};
use loopx_manifests::Revision;
use loopx_manifests::journal::Action;
use unicode_width::UnicodeWidthStr;

use super::review::{show_finding, show_findings};
use crate::ui::skill_lines::{has_imported_edits, show_changes, show_kept, show_summary};
use crate::ui::{BAD, GOOD, Page, Report, WARN, in_words, ticked};

pub(crate) fn show_all<T>(page: &mut Page, changes: &Changes, outcome: &Outcome<T>) {
    let root = &changes.skills_dir;
    show_changes(page, root, &changes.skills);
    let preserved = changes
        .host_entries
        .iter()
        .filter(|entry| entry.status.is_preserved() || has_imported_edits(entry));
    show_changes(page, root, &preserved.cloned().collect::<Vec<_>>());
    show_summary(page, root, &changes.skills, &outcome.kept);
    show_the_rest(page, changes, outcome.dry_run);
}

/// [`show_all`] for a command that does one thing to each skill, and has `words` for that: as done,
/// and as previewed.
pub(crate) fn show_each<T>(
    page: &mut Page,
    words: [&str; 2],
    changes: &Changes,
    outcome: &Outcome<T>,
) {
    let (root, word) = (&changes.skills_dir, words[usize::from(outcome.dry_run)]);
    for SkillReport { name, status, .. } in &changes.skills {
        match status {
            Status::Unchanged => page.line(format_args!("{name} is {} already", words[0])),
            _ if status.is_preserved() => {}
            _ => page.labelled(GOOD, word, format_args!(" {name}")),
        }
    }
    let all = changes.skills.iter().chain(&changes.host_entries);
    show_changes(
        page,
        root,
        &all.filter(|it| it.status.is_preserved()).cloned().collect::<Vec<_>>(),
    );
    show_kept(page, root, &outcome.kept);
    show_the_rest(page, changes, outcome.dry_run);
}

/// What became of the agents' folders and the lock file.
pub(crate) fn show_the_rest(page: &mut Page, changes: &Changes, dry_run: bool) {
    for entries in changes.host_entries.chunk_by(|a, b| a.path.parent() == b.path.parent()) {
        show_summary(page, entries[0].path.parent().unwrap_or(&changes.skills_dir), entries, &[]);
    }
    if let Some(lock) = changes.lock_file.as_ref().filter(|_| changes.lock_changed) {
        let state = if dry_run { "would be written" } else { "written" };
        page.line(format_args!("{}: {state}", ticked(lock)));
    }
}

/// Says which agents have the skills of `changes` now.
pub(crate) fn show_hosts(page: &mut Page, changes: &Changes, hosts: &[&str]) {
    if changes.lock_file.is_none() || changes.skills.iter().all(|it| it.status.is_preserved()) {
        return;
    }
    if hosts.is_empty() {
        page.labelled(
            WARN,
            "agents:",
            " none found here; most read that folder, but Claude Code needs `--host claude-code`",
        );
    } else {
        page.line(format_args!("agents: {}", hosts.join(", ")));
    }
}

impl Report for Outcome<Changes> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report, self);
    }
}

pub(crate) fn short(revision: &Revision) -> &str {
    &revision.as_str()[..10]
}

pub(crate) fn count(skills: usize) -> String {
    format!("{skills} skill{}", if skills == 1 { "" } else { "s" })
}

pub(crate) fn cost_in_a_chat(tokens: u64) -> String {
    format!("about {tokens} token{} in each chat", if tokens == 1 { "" } else { "s" })
}

/// Says where a host's copy lies, since it has the same name as the real skill.
pub(crate) fn place_of_copy(survey: &Survey, skill: &Listed) -> Option<String> {
    let root = skill.path.parent().filter(|root| *root != survey.skills_dir)?;
    Some(format!("the copy in {}", ticked(root)))
}

pub(crate) fn in_brackets(remarks: impl IntoIterator<Item = String>) -> String {
    let remarks = Vec::from_iter(remarks).join("; ");
    if remarks.is_empty() { remarks } else { format!(" ({remarks})") }
}

/// The command that made an operation.
pub(crate) fn command_name(action: Action) -> String {
    in_words(if action == Action::Release { Action::Install } else { action })
}

/// `name`, filled up to `width` columns. A Chinese letter takes two.
pub(crate) fn padded(name: &str, width: usize) -> String {
    format!("{name}{}", " ".repeat(width.saturating_sub(name.width())))
}

impl Report for Outcome<Followed> {
    fn show(&self, page: &mut Page) {
        show_failures(page, &self.report.failed_sources);
        let Followed { changes, hosts, .. } = &self.report;
        show_all(page, changes, self);
        if changes
            .skills
            .iter()
            .any(|it| matches!(it.status, Status::Created | Status::WouldCreate))
        {
            show_hosts(page, changes, hosts);
        }
        show_findings(page, &self.report.review.findings);
    }
}

pub(crate) fn show_failures(page: &mut Page, failures: &[FailedSource]) {
    for FailedSource { skills, error, .. } in failures {
        let names: Vec<_> = skills.iter().map(ToString::to_string).collect();
        page.labelled(BAD, "failed", format_args!(" {}: {error}", names.join(", ")));
        if let Some(PlaceProblem::Denied { findings, .. }) = error.problem() {
            for finding in findings {
                show_finding(page, finding.skill.as_str(), finding);
            }
        }
    }
}
