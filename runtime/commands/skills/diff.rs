//! The views of `loopx skills diff` and `loopx skills accept`.

use loopx_installer::Outcome;
use loopx_installer::skills::{Acceptance, Differences};

use super::view::show_all;
use crate::cli::output::{BAD, GOOD, Page, Report, ticked};

impl Report for Differences {
    fn show(&self, page: &mut Page) {
        for line in self.skills.iter().flat_map(|skill| skill.diff.lines()) {
            let line = line.replace('\t', "    ");
            match line.split_at_checked(1) {
                Some(("+", rest)) if !rest.starts_with("++ ") => page.labelled(GOOD, "+", rest),
                Some(("-", rest)) if !rest.starts_with("-- ") => page.labelled(BAD, "-", rest),
                _ => page.line(line),
            }
        }
        if self.skills.is_empty() {
            page.line(format_args!("{}: no edits", ticked(&self.skills_dir)));
        }
    }

    fn verbatim(&self) -> Option<String> {
        Some(self.skills.iter().map(|skill| skill.diff.as_str()).collect())
    }
}

impl Report for Outcome<Acceptance> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
        if let Some(patch) = self.report.patch_file.as_ref().filter(|_| self.changed) {
            page.line(format_args!(
                "{}: holds the edits; commit it with the lock file",
                ticked(patch)
            ));
        }
    }
}
