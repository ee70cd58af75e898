//! What is wrong with the set-up, in words for the operator.

use std::path::Path;
use std::time::Instant;

use super::Ego;
use super::outcome::Outcome;
use super::run::{RunFailure, Runner};
use super::script::Order;
use super::settings::BadSetting;
use super::space::SpaceId;

type Verdict = Result<String, (String, String)>;

/// One line of `loopx reader --check`.
#[derive(Clone, Debug)]
pub struct Finding {
    /// `ego_command`, `task_space`, `page` or `ego_answers`.
    pub id: &'static str,
    /// What was found; or what is wrong, and the next step.
    pub verdict: Verdict,
}

impl Ego {
    /// Judges each setting, and asks Ego to list its spaces. It opens no page and makes no space.
    pub fn diagnose(&self) -> Vec<Finding> {
        let finding = |id, verdict: Result<String, BadSetting>| Finding {
            id,
            verdict: verdict.map_err(|flaw| (flaw.cause.into(), flaw.advice.into())),
        };
        let (program, space) = (self.settings.program(), self.settings.fixed_space());
        let command = program.clone().map(|path| format!("Ego's command is `{}`", path.display()));
        let reserved = space.map(|space| match space {
            None => "each reader makes a space of its own, at its first read".into(),
            Some(SpaceId(id)) => format!("reads use space {id}, which nothing else may use"),
        });
        let page = self.settings.label().map(|label| format!("reads use page `{label}`"));
        let mut findings = vec![
            finding("ego_command", command),
            finding("task_space", reserved),
            finding("page", page),
        ];
        if let Ok(program) = program {
            let verdict = self.survey(&program, space.ok().flatten());
            findings.push(Finding { id: "ego_answers", verdict });
        }
        findings
    }

    fn survey(&self, program: &Path, id: Option<SpaceId>) -> Verdict {
        let runner =
            Runner { program, deadline: Instant::now() + self.budget, stop: &self.is_closed };
        let outcome = runner.run(&Order::Survey { id }).map(|answer| answer.outcome);
        let start = "start Ego, and check again from a shell outside any sandbox";
        let point =
            "check that `LOOPX_EGO_READ_BIN` is Ego's `ego-browser`, and that you may run it";
        let (cause, advice) = match outcome {
            Ok(Outcome::Survey { is_agent_owned }) => match (id, is_agent_owned) {
                (None, _) => return Ok("Ego answers".into()),
                (Some(SpaceId(id)), Some(true)) => {
                    return Ok(format!("Ego answers, and the agent has control of space {id}"));
                }
                (Some(SpaceId(id)), Some(false)) => (
                    format!("the agent does not have control of space {id}"),
                    "hand it back in Ego, or set `LOOPX_EGO_READ_TASK_SPACE` to `auto`",
                ),
                (Some(SpaceId(id)), None) => (
                    format!("Ego has no space {id}"),
                    "set `LOOPX_EGO_READ_TASK_SPACE` to `auto`, since spaces end when Ego quits",
                ),
            },
            Ok(Outcome::Outdated) => ("this Ego lacks the 2.x scripting API".into(), "update Ego"),
            Err(RunFailure::Unprepared) => (
                "no private temporary folder could be made".into(),
                "check that the system's temporary folder exists, and that you may write to it",
            ),
            Err(RunFailure::Unspawned(kind)) => {
                (format!("Ego's command did not start: {kind}"), point)
            }
            Err(RunFailure::TimedOut) => {
                (format!("Ego gave no answer in {} s", self.budget.as_secs()), start)
            }
            Err(RunFailure::HardStop) => (
                "Ego is waiting for you".into(),
                "answer its prompt or hand control back, and check again",
            ),
            Err(RunFailure::Failed(Some(code))) => {
                (format!("Ego's command failed with exit code {code}"), start)
            }
            Err(RunFailure::Failed(None)) => ("Ego's command was killed".into(), start),
            _ => ("the command does not answer as Ego does".into(), point),
        };
        Err((cause, advice.into()))
    }
}
