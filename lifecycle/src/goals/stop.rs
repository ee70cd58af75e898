//! Stopping a goal, which keeps all that it holds, and resuming it.

use loopx_manifests::Digest;
use serde::Serialize;

use crate::model::{ActorKind, Goal, RunDetail, Stop};
use crate::store::State;
use crate::{Code, Error, GoalId, Lifecycle, PublicText, Result};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StopRequest {
    pub goal_id: Option<GoalId>,
    /// Resume the goal, instead of stopping it.
    pub resume: bool,
    pub reason: Option<PublicText>,
    /// Who decides; needed to write.
    pub actor_kind: Option<ActorKind>,
    /// Refuse unless the goal still has this `observed_state_fingerprint` of a preview.
    pub expected_state_fingerprint: Option<String>,
    pub execute: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StopResult {
    pub goal_id: GoalId,
    /// `active` or `stopped`.
    pub before_state: &'static str,
    pub after_state: &'static str,
    pub changed: bool,
    pub written: bool,
    pub dry_run: bool,
    pub observed_state_fingerprint: String,
    /// What an agent would be told afterwards.
    pub recommended_action: String,
}

impl Lifecycle {
    pub fn stop_or_resume(&self, request: &StopRequest) -> Result<StopResult> {
        let StopRequest { resume, actor_kind, execute, .. } = *request;
        if execute && actor_kind.is_none() {
            return Err(Error::new(
                Code::ActorRequired,
                "to stop or resume a goal is a person's decision, and this one names no actor",
            )
            .advise("pass `--actor-kind owner` or `controller` if it is yours"));
        }
        let kind = if resume { "goal_resumed" } else { "goal_stopped" };
        self.write(kind, !execute, |state, changes| {
            let mut frontier = state.frontier(meant(state, request)?)?;
            let goal = &mut frontier.goal;
            let fingerprint =
                Digest::of(format!("{} {}", goal.id, state.revision(&goal.id)?).as_bytes())
                    .to_string();
            if request.expected_state_fingerprint.as_ref().is_some_and(|it| *it != fingerprint) {
                let cause = format!("the goal `{}` has changed since that fingerprint", goal.id);
                return Err(Error::new(Code::PreviewStale, cause)
                    .advise("preview it again, and see whether it is still right"));
            }
            let (was_stopped, goal_id) = (goal.stopped.is_some(), goal.id.clone());
            let changed = was_stopped == resume;
            if changed {
                goal.stopped = (!resume).then(|| Stop {
                    at: state.now,
                    reason: request.reason.clone(),
                    actor_kind,
                });
            }
            let run = state.new_run(&frontier, kind, RunDetail::default())?;
            let (word, recommended_action) = (
                |is_stopped| if is_stopped { "stopped" } else { "active" },
                run.recommended_action.clone(),
            );
            if changed {
                (changes.goal, changes.runs) = (Some(frontier.goal), vec![run]);
            }
            Ok(StopResult {
                goal_id,
                before_state: word(was_stopped),
                after_state: word(!resume),
                changed,
                written: changed && execute,
                dry_run: !execute,
                observed_state_fingerprint: fingerprint,
                recommended_action,
            })
        })
    }
}

/// Without an id, to resume means the project's stopped goal, and not its live one.
fn meant(state: &State<'_>, request: &StopRequest) -> Result<Goal> {
    if request.goal_id.is_some() || !request.resume {
        return state.goal(request.goal_id.as_ref());
    }
    let mut stopped = state.goals_here()?.into_iter().filter(|goal| goal.stopped.is_some());
    match (stopped.next(), stopped.next()) {
        (Some(_), Some(_)) => Err(state.goal_required("this project has several stopped goals")),
        (only, _) => only.map_or_else(|| state.goal(None), Ok),
    }
}
