//! What the guard tells an agent of the user's answers.

use crate::decision::clip;
use crate::model::answers::TOLD_AT_ONCE;
use crate::model::{Frontier, GateOutcome, Role, Todo};
use crate::store::State;
use crate::todos::same_words;
use crate::{AgentId, Result};

/// The bytes for all the questions and reasons that are quoted.
const BYTES: usize = 360;
const MOST_FOR_ONE: usize = 120;
const REJECTIONS: usize = 2;

/// A line for each answer that `agent` has not heard, and for each rejection that may concern open
/// work.
pub(super) fn told(
    state: &State<'_>,
    frontier: &Frontier,
    agent: Option<&AgentId>,
) -> Result<Option<String>> {
    let goal = &frontier.goal;
    let queued = agent.and_then(|it| goal.answers.unheard.get(it)).map_or(&[][..], Vec::as_slice);
    let mut gates = Vec::new();
    for unheard in queued.iter().take(TOLD_AT_ONCE) {
        gates.push(state.todo(&goal.id, &unheard.gate)?);
    }
    // With no agent, or in a state from before the queues, only the latest answer is known.
    let latest = if agent.is_none() { goal.answered().next() } else { goal.last_answer.as_ref() };
    if let Some(gate) = latest.map(|id| state.todo(&goal.id, id)).transpose()? {
        let last_spend = agent.and_then(|agent| goal.turns.get(agent)?.last_spend_at);
        gates.extend((last_spend < gate.detail.completed_at).then_some(gate));
    }
    let mut standing = standing_rejections(state, frontier)?;
    standing.retain(|it| gates.iter().all(|told| told.todo_id != it.todo_id));
    let more =
        standing.len().saturating_sub(REJECTIONS) + queued.len().saturating_sub(TOLD_AT_ONCE);
    gates.extend(standing.into_iter().take(REJECTIONS));
    let room = (BYTES / (2 * gates.len()).max(1)).min(MOST_FOR_ONE);
    let line = |gate: &Todo| {
        let why = gate.detail.reason.as_ref().or(gate.detail.evidence.as_ref());
        let why = why.map(|why| format!(": {}", clip(why.as_str(), room))).unwrap_or_default();
        Some(format!(
            "To `{}` the user said {}{why}",
            clip(&gate.text, room),
            gate.detail.decision_outcome?
        ))
    };
    let mut lines: Vec<_> = gates.iter().filter_map(line).collect();
    if more > 0 || lines.iter().any(|it| it.contains('\u{2026}')) {
        lines.push("`status --full` has all answers whole.".into());
    }
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}

/// The rejected gates that open work may concern, newest first. One that names no todo may concern
/// any.
pub(crate) fn standing_rejections(state: &State<'_>, frontier: &Frontier) -> Result<Vec<Todo>> {
    let (goal, mut standing) = (&frontier.goal, Vec::<Todo>::new());
    let work = || frontier.todos.iter().filter(|todo| todo.role == Role::Agent);
    let of_work = work().filter_map(|todo| todo.detail.refused_by.as_ref());
    for id in goal.answers.rejections.iter().rev().chain(&goal.last_answer).chain(of_work) {
        let gate = state.todo(&goal.id, id)?;
        let subject =
            gate.detail.unblocks_todo_id.as_ref().map(|id| state.todo(&goal.id, id)).transpose()?;
        let is_concerned = |todo: &Todo| {
            subject.as_ref().is_none_or(|it| {
                it.todo_id == todo.todo_id
                    || same_words(&it.text, &todo.text)
                    || todo.detail.successor_todo_ids.contains(&it.todo_id)
            })
        };
        if gate.detail.decision_outcome == Some(GateOutcome::Reject)
            && work().any(is_concerned)
            && !standing.contains(&gate)
        {
            standing.push(gate);
        }
    }
    Ok(standing)
}
