//! What is said of Ego's skill, with the command for its next step.

use loopx_installer::bundled::Request;
use loopx_installer::ego::{self, NextStep, Status};
use serde::Serialize;

use crate::ui::{Code, FORCE_ADVICE, Failure, GOOD, Hints, INFO, Page, WARN, in_words, ticked};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct EgoView {
    #[serde(flatten)]
    pub(crate) report: ego::Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint_command: Option<String>,
}

impl EgoView {
    pub(crate) fn new(report: ego::Report, request: &Request<'_>, hints: Hints<'_>) -> Self {
        let workflow =
            |flags: &[&str]| hints.about(request, &[&["workflow-skills"], flags].concat());
        let cause = Failure::new(Code::EgoSkill, &report.reason);
        let Failure { hint, hint_command, .. } = match &report.next {
            None => cause,
            Some(NextStep::Advice(advice)) => cause.advise(advice),
            Some(NextStep::Install) => cause.try_running("to refresh it", workflow(&["--install"])),
            Some(NextStep::ForceInstall) => {
                cause.try_running(FORCE_ADVICE, workflow(&["--install", "--force"]))
            }
            Some(NextStep::ForceUninstall) => cause.try_running(
                "to uninstall, and move that copy to a backup",
                workflow(&["--uninstall", "--force"]),
            ),
            Some(NextStep::Retry) => {
                cause.try_running("once that is fixed, try again", hints.again(&[]))
            }
            Some(NextStep::Recover(root)) => cause
                .try_running("to put the original back", hints.at(root).on(&["skills", "recover"])),
        };
        Self { report, hint, hint_command }
    }

    /// The reason and the next step, as a failure.
    pub(crate) fn complaint(&self) -> Failure {
        Failure::new(Code::EgoSkill, &self.report.reason)
            .with_hint(self.hint.clone(), self.hint_command.clone())
    }

    /// The failure, if a problem with Ego's skill must fail the run.
    pub(crate) fn failure(&self) -> Option<Failure> {
        (!self.report.ok).then(|| self.complaint())
    }

    /// `is_the_error` says that the reason and the hint follow on stderr.
    pub(crate) fn show(&self, page: &mut Page, is_the_error: bool) {
        let (style, word) = match self.report.status {
            Status::NotInstalled => return,
            Status::Unchanged | Status::Unmanaged => (GOOD, "unchanged".into()),
            Status::PreservedModified | Status::PreservedUnmanaged => (WARN, "preserved".into()),
            Status::SourceUnavailable
            | Status::InvalidSource
            | Status::RefreshFailed
            | Status::RecoveryPending
            | Status::RecoveryRequired => (WARN, "skipped".into()),
            done_or_planned => (GOOD, in_words(done_or_planned)),
        };
        if is_the_error {
            return page.labelled(style, word, format_args!(" {}", ego::SKILL));
        }
        page.labelled(style, word, format_args!(" {}: {}", ego::SKILL, self.report.reason));
        if let Some(alias) = &self.report.alias_path {
            page.line(format_args!("  and its alias {}", ticked(alias)));
        }
        // An install that is required has a hint of its own.
        if let Some(hint) =
            self.hint.as_ref().filter(|_| self.report.status != Status::WouldRefresh)
        {
            page.labelled(INFO, "  hint:", format_args!(" {hint}"));
        }
    }
}
