//! The user's answers to gates: the latest, the rejections, and those that an agent has yet to hear.
//!
//! The guard only reads, so it cannot note what it has shown. An answer counts as heard once the
//! agent has paid for a turn that began after it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{GateOutcome, Goal, Todo};
use crate::text::stored::{read_as_usual, stored};
use crate::{AgentId, TodoId};

/// How many unheard answers one guard tells. The others follow in later turns.
pub(crate) const TOLD_AT_ONCE: usize = 2;
/// The most gates in each list, so that a goal's record does not grow with its history.
const KEPT: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Answers {
    /// Oldest first, here and below.
    #[serde(deserialize_with = "stored")]
    pub(crate) latest: Vec<TodoId>,
    #[serde(deserialize_with = "stored")]
    pub(crate) rejections: Vec<TodoId>,
    #[serde(deserialize_with = "stored")]
    pub(crate) unheard: BTreeMap<AgentId, Vec<Unheard>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Unheard {
    #[serde(deserialize_with = "stored")]
    pub(crate) gate: TodoId,
    /// Whether the agent's current turn began after the answer.
    is_before_turn: bool,
}

read_as_usual!(Unheard);

fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    list.drain(..(list.len() + 1).saturating_sub(KEPT));
    list.push(item);
}

impl Goal {
    /// Notes that `gate` has been decided.
    pub(crate) fn note_answer(&mut self, gate: &Todo) {
        let (id, answers) = (&gate.todo_id, &mut self.answers);
        push_bounded(&mut answers.latest, id.clone());
        if gate.detail.decision_outcome == Some(GateOutcome::Reject) {
            push_bounded(&mut answers.rejections, id.clone());
        }
        for agent in &self.agents {
            let was_held = gate.detail.blocks_agent.as_ref().is_none_or(|held| held == agent);
            let is_in_turn =
                self.turns.get(agent).is_some_and(|it| it.has_worked || it.is_refreshed);
            let unheard = Unheard { gate: id.clone(), is_before_turn: was_held && !is_in_turn };
            push_bounded(answers.unheard.entry(agent.clone()).or_default(), unheard);
        }
    }

    /// Forgets the answer to a gate that is open again.
    pub(crate) fn forget_answer(&mut self, gate: &TodoId) {
        let Answers { latest, rejections, unheard } = &mut self.answers;
        latest.retain(|it| it != gate);
        rejections.retain(|it| it != gate);
        for own in unheard.values_mut() {
            own.retain(|it| it.gate != *gate);
        }
        self.last_answer.take_if(|it| it == gate);
    }

    /// Notes that `agent` has paid for a turn.
    pub(crate) fn note_heard(&mut self, agent: &AgentId) {
        let Some(own) = self.answers.unheard.get_mut(agent) else { return };
        own.extract_if(..own.len().min(TOLD_AT_ONCE), |it| it.is_before_turn).for_each(drop);
        for it in own {
            it.is_before_turn = true;
        }
        self.answers.unheard.retain(|_, own| !own.is_empty());
    }

    /// The gates that were decided last, newest first.
    pub(crate) fn answered(&self) -> impl Iterator<Item = &TodoId> {
        self.answers.latest.iter().rev().chain(&self.last_answer)
    }
}
