//! `loopx skills lint`.

use std::path::{Path, PathBuf};

use loopx_installer::skills::{self, Linted, Remark, Severity};
use loopx_installer::{Error, SourceError};

use super::common::run::{Run, SkillsCommand};
use super::common::view::count;
use crate::ui::{BAD, Code, Failure, Page, Reply, Report, WARN};

/// Check skills that you write: the specification, what agents refuse, dead links, mistyped keys
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills lint              Your own skills in this folder, and the linked ones
  loopx skills lint skills/tea   One skill")]
pub(super) struct Lint {
    /// Skills, or folders of skills [default: the current folder, without what loopx installed]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl SkillsCommand for Lint {
    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let paths = self.paths.iter().map(|path| run.context.process.expand(path));
        let paths = paths.collect::<Result<Vec<_>, _>>()?;
        let here = run.place.project_folder().map_or(run.place.root.path(), |_| Path::new("."));
        let linted = skills::lint(run.place, here, &paths)?;
        let failure = (tally(&linted, Severity::Error) > 0).then(|| {
            Failure::new(Code::LintFailed, "a skill has errors")
                .advise("fix each line that says `error`")
        });
        Ok(Reply::new(linted, failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        matches!(error, Error::Source(SourceError::Missing(_))).then(|| run.hints.explain(error))
    }
}

fn tally(linted: &Linted, severity: Severity) -> usize {
    linted.findings.iter().filter(|it| it.severity == severity).count()
}

impl Report for Linted {
    fn show(&self, page: &mut Page) {
        for Remark { file, line, severity, message, refused_by, .. } in &self.findings {
            let (style, word) =
                if *severity == Severity::Error { (BAD, "error") } else { (WARN, "warning") };
            let refused = if refused_by.is_empty() {
                String::new()
            } else {
                format!(" (not loaded by {})", refused_by.join(", "))
            };
            let file = file.strip_prefix(".").unwrap_or(file).display();
            page.labelled(style, word, format_args!(" {file}:{line}: {message}{refused}"));
        }
        let [errors, warnings] =
            [(Severity::Error, "error"), (Severity::Warning, "warning")].map(|(severity, word)| {
                let number = tally(self, severity);
                format!("{number} {word}{}", if number == 1 { "" } else { "s" })
            });
        page.line(format_args!("{} checked: {errors}, {warnings}", count(self.checked.len())));
    }
}
