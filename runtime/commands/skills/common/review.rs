//! Showing findings and diffs, and asking a person about them.

use inquire::Confirm;
use loopx_installer::audit::{Finding, FindingKind, spelled_out};
use loopx_installer::skills::{NewSkill, Review};

use crate::context::Context;
use crate::ui::{BAD, GOOD, INFO, Page, Report, WARN};

/// The most plain scripts that are listed for one skill beside other news. `audit` and JSON have all.
const SCRIPTS_SHOWN: usize = 5;

impl Report for Review {
    fn show(&self, page: &mut Page) {
        show_findings(page, &self.findings);
    }
}

/// One finding, in the skill's folder called `folder`.
pub(crate) fn show_finding(page: &mut Page, folder: &str, finding: &Finding) {
    let Finding { kind, file, line, evidence, denied, .. } = finding;
    let style = if *denied || *kind == FindingKind::HiddenText { BAD } else { WARN };
    let (file, denied) =
        (spelled_out(&format!("{folder}/{file}")), if *denied { " (denied)" } else { "" });
    page.labelled(
        style,
        format_args!("  {}{denied}:", kind.name()),
        format_args!(" {file}:{line}: {evidence}"),
    );
}

pub(crate) fn show_findings(page: &mut Page, findings: &[Finding]) {
    for of_skill in findings.chunk_by(|a, b| a.skill == b.skill) {
        let name = of_skill[0].skill.as_str();
        page.labelled(
            WARN,
            "warning:",
            format_args!(" check these in `{name}` before an agent uses it:"),
        );
        let scripts = of_skill.iter().filter(|it| it.kind == FindingKind::Scripts).count();
        let left_out = if scripts > SCRIPTS_SHOWN + 1 { scripts - SCRIPTS_SHOWN } else { 0 };
        // Scripts come last.
        of_skill[..of_skill.len() - left_out].iter().for_each(|it| show_finding(page, name, it));
        if left_out > 0 {
            page.line(format_args!("  and {left_out} more scripts; `--json` lists them"));
        }
    }
}

pub(crate) fn show_diff(page: &mut Page, diff: &str) {
    for line in diff.lines() {
        match line.split_at_checked(1) {
            Some(("+", rest)) if !rest.starts_with("++ ") => page.of_a_file(GOOD, "+", rest),
            Some(("-", rest)) if !rest.starts_with("-- ") => page.of_a_file(BAD, "-", rest),
            _ => page.of_a_file(clap::builder::styling::Style::new(), "", line),
        }
    }
}

/// Names the new skills of packs. `taker` is the command that takes them, unless this one has.
pub(crate) fn show_news(page: &mut Page, news: &[NewSkill], taker: Option<&str>) {
    for NewSkill { name, source, renamed_from, .. } in news {
        match renamed_from {
            Some(old) => {
                page.labelled(INFO, "renamed", format_args!(" {old} to {name} in {source}"))
            }
            None if taker.is_some() => {
                page.labelled(INFO, "new", format_args!(" {name} in {source}"))
            }
            None => {}
        }
    }
    if let Some(command) = taker.filter(|_| !news.is_empty()) {
        page.hint(format_args!("to take what is new or renamed: `{command}`"));
    }
}

/// Shows `findings` to the person at the terminal, and says whether they want to go on.
pub(crate) fn agrees(context: &Context<'_>, findings: &[Finding]) -> bool {
    let mut page = Page::default();
    show_findings(&mut page, findings);
    let question = Confirm::new("Install it all the same?")
        .with_default(false)
        .with_help_message("an agent obeys hidden text and runs hooks; `--diff` shows every line");
    let ask = || {
        page.to_stderr();
        question.prompt().unwrap_or(false)
    };
    context.interrupt.deferring(|| context.console.without_bar(ask))
}
