//! The view for people of `loopx skills import`.

use loopx_installer::Outcome;
use loopx_installer::skills::{Imported, Moved, NotImported};

use super::view::show_all;
use crate::cli::output::{INFO, Page, Report, WARN};

impl Report for Outcome<Imported> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
        for (name, moved) in &self.report.source_moved {
            let (style, label, what) = match moved {
                Moved::Pinned => (INFO, "outdated", "it keeps its version until `update`"),
                Moved::BehindLock => {
                    (WARN, "outdated", "the lock file names the new version, which `sync` installs")
                }
                Moved::Mixed => (
                    WARN,
                    "check",
                    "those changes count among its edits, so read `diff` before `accept`",
                ),
            };
            page.labelled(style, label, format_args!(" {name}: its source has changed; {what}"));
        }
        for NotImported { name, reason } in &self.report.skipped {
            page.labelled(WARN, "skipped", format_args!(" {name}: {reason}"));
        }
    }
}
