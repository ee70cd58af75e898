//! The view for people of what happened to skills.

use std::path::Path;

use loopx_installer::{Conflict, FileEdit, Kept, Reason, SkillReport, Status};

use super::{GOOD, Page, WARN, in_words, ticked};

/// The most edited files that are listed for one skill. JSON has them all.
const FILES_SHOWN: usize = 10;

fn word(status: Status) -> String {
    match status {
        Status::PreservedModified | Status::PreservedUnmanaged => "preserved".into(),
        _ => in_words(status),
    }
}

pub(crate) fn has_imported_edits(skill: &SkillReport) -> bool {
    matches!(skill.status, Status::Imported | Status::WouldImport) && !skill.files.is_empty()
}

/// A line for each skill that is not unchanged. Those outside `root` are given by their paths.
pub(crate) fn show_changes(page: &mut Page, root: &Path, skills: &[SkillReport]) {
    for skill in skills.iter().filter(|skill| skill.status != Status::Unchanged) {
        let (style, why) = match skill.status {
            Status::PreservedModified => (WARN, " (local edits)"),
            Status::Conflicted => (WARN, ""),
            Status::PreservedUnmanaged => (WARN, " (not installed by loopx)"),
            Status::WouldUpdate | Status::WouldRemove if !skill.files.is_empty() => {
                (WARN, " (local edits would move to a backup)")
            }
            _ if has_imported_edits(skill) => (GOOD, " (with local edits)"),
            _ => (GOOD, ""),
        };
        let name = skill.path.strip_prefix(root).unwrap_or(&skill.path).display();
        page.labelled(style, word(skill.status), format_args!(" {name}{why}"));
        if skill.status == Status::Conflicted {
            show_conflicts(page, &skill.conflicts);
        } else if skill.status.is_preserved()
            || has_imported_edits(skill)
            || matches!(skill.status, Status::Accepted | Status::WouldAccept)
        {
            show_edits(page, &skill.files);
        } else if matches!(skill.status, Status::WouldUpdate | Status::WouldMerge) {
            show_files(page, "the source has ", &skill.changes);
        }
    }
}

/// Lists every conflict, since the user must resolve each one.
fn show_conflicts(page: &mut Page, conflicts: &[Conflict]) {
    for Conflict { path, reason, marked_file } in conflicts {
        let why = match reason {
            Reason::Lines => "both sides changed the same lines",
            Reason::Binary => "both sides changed it, and it is not text",
            Reason::Deleted => "one side deleted it, and the other changed it",
            Reason::NoBase => "both sides changed it, and its original is not available",
            Reason::Collision => "two entries would have this name",
            Reason::Link => "a link or special file cannot be carried over",
            Reason::Unloadable => "no agent could load the result",
        };
        page.line(format_args!("  {path}: {why}"));
        if let Some(file) = marked_file {
            page.line(format_args!("    resolve it in {}", ticked(file)));
        }
    }
}

pub(crate) fn show_edits(page: &mut Page, files: &[FileEdit]) {
    show_files(page, "", files);
}

/// `subject` says who made the changes, where that is not the user.
fn show_files(page: &mut Page, subject: &str, files: &[FileEdit]) {
    for FileEdit { path, change } in files.iter().take(FILES_SHOWN) {
        page.line(format_args!("  {subject}{} {path}", in_words(change)));
    }
    if files.len() > FILES_SHOWN {
        page.line(format_args!("  and {} more", files.len() - FILES_SHOWN));
    }
}

/// Lists the backups that a change made.
pub(crate) fn show_kept(page: &mut Page, root: &Path, kept: &[Kept]) {
    for Kept { path, backup_path } in kept {
        let name = path.strip_prefix(root).unwrap_or(path);
        let (name, backup) = (ticked(name), ticked(backup_path));
        page.labelled(WARN, "saved", format_args!(" the previous {name} as a backup at {backup}"));
    }
}

/// Lists the backups, then counts the skills by status in one line.
pub(crate) fn show_summary(page: &mut Page, root: &Path, skills: &[SkillReport], kept: &[Kept]) {
    show_kept(page, root, kept);
    let mut counts: Vec<(String, usize)> = Vec::new();
    for word in skills.iter().map(|skill| word(skill.status)) {
        match counts.iter_mut().find(|(known, _)| *known == word) {
            Some((_, count)) => *count += 1,
            None => counts.push((word, 1)),
        }
    }
    let parts: Vec<_> = counts
        .iter()
        .map(|(word, count)| format!("{count} {}", word.replace("would", "to")))
        .collect();
    let summary = if parts.is_empty() { "nothing to do".into() } else { parts.join(", ") };
    page.line(format_args!("{}: {summary}", ticked(root)));
}
