//! `loopx skills list`.

use std::collections::BTreeSet;

use loopx_installer::Error;
use loopx_installer::skills::{self, ListedOrigin, Survey, Surveyed};
use unicode_width::UnicodeWidthStr;

use super::run::{Run, SkillsCommand};
use super::view::{count, in_brackets, padded, place_of_copy};
use crate::ui::skill_lines::show_edits;
use crate::ui::{Page, Reply, Report, in_words, ticked};

/// Show every skill, your own too, with its source and state
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills list                   This project's skills
  loopx skills list --global --json   Your personal ones, for a program")]
pub(super) struct List;

impl SkillsCommand for List {
    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let survey = skills::survey(run.place)?;
        if survey.recovery_pending {
            let command = run.hints.on(&["skills", "recover"]);
            run.context.warn(format!("a change is unfinished; to finish or undo it: `{command}`"));
        }
        Ok(Reply::new(survey, None))
    }
}

impl Report for Survey {
    fn show(&self, page: &mut Page) {
        let width = self.skills.iter().map(|it| it.listed.name.width()).max().unwrap_or(0);
        for Surveyed { listed: skill, patched, conflicted, off_lock, .. } in &self.skills {
            let origin = match &skill.origin {
                Some(ListedOrigin::Bundled) => "bundled with loopx".into(),
                Some(ListedOrigin::Folder { source, .. }) => source.display().to_string(),
                Some(ListedOrigin::Archive { source, .. } | ListedOrigin::Git { source, .. }) => {
                    source.clone()
                }
                Some(ListedOrigin::Ego) => "Ego's, with the LoopX policy".into(),
                Some(ListedOrigin::Reference) => "installed by the `loopx` Python package".into(),
                None => match loopx_platform::read_link(&skill.path) {
                    Ok(target) => format!("a link to {}", ticked(&target)),
                    Err(_) => "not installed by loopx".into(),
                },
            };
            let marks = [
                (patched, "patched"),
                (conflicted, "conflicted"),
                (off_lock, "not as the lock file says"),
            ];
            let marks = marks.into_iter().filter(|(is_so, _)| **is_so).map(|(_, mark)| mark.into());
            let remarks = in_brackets(place_of_copy(self, skill).into_iter().chain(marks));
            page.line(format_args!(
                "{}  {:9}  {origin}{remarks}",
                padded(&skill.name, width),
                in_words(skill.status)
            ));
            show_edits(page, &skill.files);
        }
        let names: BTreeSet<_> = self.skills.iter().map(|it| &it.listed.name).collect();
        page.line(format_args!("{}: {}", ticked(&self.skills_dir), count(names.len())));
    }
}
