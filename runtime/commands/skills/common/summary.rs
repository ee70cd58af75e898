//! An update in Markdown, for a pull request.
//!
//! Names and evidence are a stranger's text. They stand in code spans, where nothing is a link, a
//! mention or HTML.

use std::fmt::{self, Display, Write};

use loopx_installer::audit::{Finding, spelled_out};
use loopx_installer::skills::{Changes, FailedSource, Followed, NewSkill, Step};
use loopx_installer::{Error, FileEdit, Status};
use loopx_manifests::SkillId;

use super::view::count;
use crate::ui::in_words;

/// The most files or findings that are listed for one skill, as a pull request's text is limited.
const SHOWN: usize = 30;

/// `text` as a code span on one line.
fn code(text: impl Display) -> String {
    let text = spelled_out(&text.to_string()).replace(['\r', '\n'], " ");
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub(crate) fn of(update: &Followed) -> String {
    fmt::from_fn(|page| write_all(page, update)).to_string()
}

pub(crate) fn of_failure(error: &Error) -> String {
    format!("## Skills update\n\nNo skill was updated: {}\n", code(error))
}

fn write_all(page: &mut impl Write, update: &Followed) -> fmt::Result {
    let Followed { changes, review, .. } = update;
    let is_denied = |step: &&Step| review.denials.iter().any(|it| it.skill == step.name);
    let steps: Vec<_> = review
        .diffs
        .iter()
        .filter(|it| !status_of(changes, &it.name).is_some_and(Status::is_preserved))
        .collect();
    writeln!(page, "## Skills update\n")?;
    if steps.is_empty() {
        writeln!(page, "No skill has a new version.")?;
    } else {
        let findings = match review.findings.len() {
            0 => "no new findings".into(),
            1 => "**1 new finding**".into(),
            more => format!("**{more} new findings**"),
        };
        writeln!(page, "{}, with {findings}.\n", count(steps.len()))?;
        writeln!(page, "| Skill | From | To | Source |\n|---|---|---|---|")?;
    }
    for Step { name, from, to, source, .. } in &steps {
        let cells = [code(name), from.as_ref().map_or("new".into(), code), code(to), code(source)];
        writeln!(page, "| {} |", cells.map(|it| it.replace('|', "\\|")).join(" | "))?;
    }
    for step in steps.iter().filter(|it| !it.files.is_empty()) {
        writeln!(
            page,
            "\n### {}{}\n",
            code(&step.name),
            if is_denied(step) { ", denied by the policy" } else { "" }
        )?;
        let findings = review.findings.iter().filter(|it| it.skill == step.name);
        write_list(
            page,
            findings.map(|Finding { kind, file, line, evidence, .. }| {
                format!(
                    "**{}** in {}: {}",
                    kind.name(),
                    code(format_args!("{file}:{line}")),
                    code(evidence)
                )
            }),
        )?;
        write_list(
            page,
            step.files
                .iter()
                .map(|FileEdit { path, change }| format!("{} {}", in_words(change), code(path))),
        )?;
    }
    let others = others(update);
    if !others.is_empty() {
        writeln!(page, "\n### Also\n")?;
    }
    write_list(page, others.into_iter())
}

fn status_of(changes: &Changes, name: &SkillId) -> Option<Status> {
    Some(changes.skills[changes.skills.binary_search_by_key(&name, |it| &it.name).ok()?].status)
}

/// What was removed, left as it is, or not taken.
fn others(Followed { changes, failed_sources, new_skills, .. }: &Followed) -> Vec<String> {
    let of_skills = changes.skills.iter().filter_map(|skill| {
        let said = match skill.status {
            Status::Conflicted => "is not updated: its edits conflict with the new version",
            status if status.is_preserved() => "is not updated: it has local edits",
            status if status.is_removal() => "is removed",
            _ => return None,
        };
        Some(format!("{} {said}", code(&skill.name)))
    });
    let failed = failed_sources.iter().flat_map(|FailedSource { skills, error, .. }| {
        skills.iter().map(move |name| format!("{} is not updated: {}", code(name), code(error)))
    });
    let news = new_skills.iter().filter_map(|NewSkill { name, source, renamed_from, .. }| {
        let is_taken = status_of(changes, name).is_some();
        let (name, source) = (code(name), code(source));
        match renamed_from {
            Some(old) => Some(format!("{source} has renamed {} to {name}", code(old))),
            None => (!is_taken)
                .then(|| format!("{source} has the new skill {name}, which is not taken")),
        }
    });
    of_skills.chain(failed).chain(news).collect()
}

fn write_list(page: &mut impl Write, mut items: impl Iterator<Item = String>) -> fmt::Result {
    items.by_ref().take(SHOWN).try_for_each(|item| writeln!(page, "- {item}"))?;
    match items.count() {
        0 => Ok(()),
        more => writeln!(page, "- and {more} more"),
    }
}
