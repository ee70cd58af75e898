//! Whether an agent should run, and on what: one pure function of the state and the time.

#[cfg(test)]
mod tests;
mod wording;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use loopx_manifests::Digest;

pub(crate) use wording::clip;
pub use wording::{Disposition, GoalState, QuotaState, WaitingOn};

use crate::model::quota::{self, Quota};
use crate::model::{Ending, Frontier, Role, TaskClass, Todo, TodoStatus};
use crate::{AgentId, Label, TodoId};

/// Only the user can grant these capabilities, so an agent is never asked to verify them.
const USERS_CAPABILITIES: [&str; 2] = ["credentials", "production_access"];
/// The wait where nothing says when the state will change.
const USUAL_WAIT: SignedDuration = SignedDuration::from_mins(30);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Asker<'a> {
    /// `None` asks whether any agent could run.
    pub(crate) agent: Option<&'a AgentId>,
    /// The capabilities that the agent declares, for this call only.
    pub(crate) capabilities: &'a BTreeSet<Label>,
    /// A todo to prefer, if it is runnable.
    pub(crate) todo: Option<&'a TodoId>,
}

impl<'a> Asker<'a> {
    pub(crate) fn of(agent: Option<&'a AgentId>) -> Self {
        static NONE: BTreeSet<Label> = BTreeSet::new();
        Self { agent, capabilities: &NONE, todo: None }
    }

    /// Whether something that is bound to `agent`, or to nobody, concerns the asker.
    fn is(&self, agent: Option<&AgentId>) -> bool {
        self.agent.zip(agent).is_none_or(|(asker, agent)| asker == agent)
    }
}

/// What a decision comes to. The variants stand in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Paused,
    Terminal,
    Gated,
    Throttled,
    Replan,
    RepairCapability,
    Deliver,
    MonitorQuiet,
    Waiting,
}

impl Verdict {
    pub(crate) fn runs(self) -> bool {
        matches!(self, Self::Replan | Self::RepairCapability | Self::Deliver)
    }

    /// Whether the turn does work that is then paid for with a slot.
    pub(crate) fn delivers(self) -> bool {
        matches!(self, Self::Replan | Self::Deliver)
    }

    pub(crate) fn disposition(self) -> Disposition {
        match (self.runs(), self.is_final()) {
            (true, _) => Disposition::ContinueNow,
            (_, true) => Disposition::Complete,
            _ => Disposition::Defer,
        }
    }

    pub(crate) fn is_final(self) -> bool {
        matches!(self, Self::Paused | Self::Terminal)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Decision<'a> {
    pub(crate) verdict: Verdict,
    /// The work to do, or to make possible. A goal that has none yet is to be planned.
    pub(crate) todo: Option<&'a Todo>,
    /// What that todo needs and the asker has not declared.
    pub(crate) missing: Vec<&'a Label>,
    /// When to ask again. Set only if the agent should wait.
    pub(crate) recheck_at: Option<Timestamp>,
    frontier: &'a Frontier,
    /// Some rejected work is the asker's, or nobody's.
    has_rejected_work: bool,
    /// The user's gates that hold the asker, and the actions that only notify.
    gates: Vec<&'a Todo>,
    user_actions: Vec<&'a Todo>,
    /// Work that only the user can make possible, with the capability that it lacks.
    pub(crate) needs_user: Vec<(&'a Todo, &'a Label)>,
}

pub(crate) fn decide<'a>(
    frontier: &'a Frontier,
    asker: &Asker<'_>,
    now: Timestamp,
) -> Decision<'a> {
    let goal = &frontier.goal;
    let live: Vec<_> = frontier
        .todos
        .iter()
        .filter(|todo| todo.detail.expires_at.is_none_or(|end| now < end))
        .collect();
    let of_class = |class| live.iter().copied().filter(move |todo| todo.task_class == class);
    // For the goal as a whole, a gate counts once it holds every agent.
    let holds = |gate: &&Todo| match (asker.agent, &gate.detail.blocks_agent) {
        (None, Some(_)) => goal.agents.iter().all(|agent| {
            of_class(TaskClass::UserGate)
                .any(|gate| gate.detail.blocks_agent.as_ref() == Some(agent))
        }),
        (_, agent) => asker.is(agent.as_ref()),
    };
    let gates: Vec<_> = of_class(TaskClass::UserGate).filter(holds).collect();
    let user_actions = of_class(TaskClass::UserAction)
        .filter(|todo| asker.is(todo.detail.bound_agent.as_ref()))
        .collect();

    let runnable = runnable(frontier, &live, asker, now);
    let lacks = |todo: &'a Todo| {
        todo.detail.required_capabilities.iter().filter(|name| !asker.capabilities.contains(name))
    };
    let lacks_users =
        |todo: &'a Todo| lacks(todo).find(|name| USERS_CAPABILITIES.contains(&name.as_str()));
    let able = runnable.iter().copied().find(|todo| lacks(todo).next().is_none());
    let repairable = runnable.iter().copied().find(|todo| lacks_users(todo).is_none());
    let mut agent_todos = live.iter().filter(|todo| todo.role == Role::Agent).peekable();

    let (verdict, todo) = if goal.is_at_rest() {
        (Verdict::Paused, None)
    } else if live.is_empty() && goal.ending == Some(Ending::Closed) {
        (Verdict::Terminal, None)
    } else if !gates.is_empty() || !goal.holds.is_empty() {
        (Verdict::Gated, None)
    } else if Quota::of(frontier, now).slots_left() == 0 {
        (Verdict::Throttled, None)
    } else if goal.ending == Some(Ending::Unplanned)
        && of_class(TaskClass::Advancement).chain(of_class(TaskClass::Blocker)).next().is_none()
    {
        (Verdict::Replan, None)
    } else if able.is_some() {
        (Verdict::Deliver, able)
    } else if repairable.is_some() {
        (Verdict::RepairCapability, repairable)
    } else if agent_todos.peek().is_none() {
        let is_closed = goal.ending == Some(Ending::Closed);
        (if is_closed { Verdict::Waiting } else { Verdict::Deliver }, None)
    } else if agent_todos.all(|todo| {
        todo.task_class == TaskClass::Monitor
            && todo.detail.next_due_at.is_some_and(|due| now < due)
    }) {
        (Verdict::MonitorQuiet, None)
    } else {
        (Verdict::Waiting, None)
    };
    Decision {
        has_rejected_work: frontier
            .rejected_work()
            .any(|it| asker.is(it.detail.claimed_by.as_ref())),
        verdict,
        todo,
        missing: todo.into_iter().flat_map(lacks).collect(),
        recheck_at: (!verdict.runs() && !verdict.is_final())
            .then(|| recheck_at(frontier, &live, verdict, now)),
        frontier,
        gates,
        user_actions,
        needs_user: runnable.iter().filter_map(|&todo| Some((todo, lacks_users(todo)?))).collect(),
    }
}

/// The todos that the asker could take now if it had every capability, best first.
fn runnable<'a>(
    frontier: &Frontier,
    live: &[&'a Todo],
    asker: &Asker<'_>,
    now: Timestamp,
) -> Vec<&'a Todo> {
    let guarded: BTreeSet<_> =
        live.iter().filter_map(|todo| todo.detail.unblocks_todo_id.as_ref()).collect();
    let blocks_asker = |todo: &&Todo| {
        todo.task_class == TaskClass::Blocker
            && asker.agent.is_some()
            && todo.detail.blocks_agent.as_ref() == asker.agent
    };
    let mut todos = if live.iter().any(blocks_asker) { Vec::new() } else { live.to_vec() };
    todos.retain(|todo| {
        todo.role == Role::Agent
            && matches!(todo.task_class, TaskClass::Advancement | TaskClass::Monitor)
            && todo.status == TodoStatus::Open
            && todo.detail.next_due_at.is_none_or(|due| due <= now)
            && !todo.is_rejected()
            && !guarded.contains(&todo.todo_id)
            && asker.is(todo.detail.claimed_by.as_ref())
            && asker.is(frontier.leaseholder(todo, now))
    });
    todos.sort_by_key(|todo| {
        let is_own = todo.detail.claimed_by.is_some() || frontier.leaseholder(todo, now).is_some();
        (
            asker.todo != Some(&todo.todo_id),
            todo.task_class == TaskClass::Monitor,
            !is_own,
            todo.priority,
        )
    });
    todos
}

/// When to ask again: no later than the first instant at which time alone changes the decision.
fn recheck_at(frontier: &Frontier, live: &[&Todo], verdict: Verdict, now: Timestamp) -> Timestamp {
    let of_todos =
        live.iter().flat_map(|todo| [todo.detail.next_due_at, todo.detail.expires_at]).flatten();
    let of_leases =
        frontier.leases.iter().filter(|lease| lease.is_live(now)).map(|lease| lease.expires_at);
    let earliest = of_todos
        .chain(of_leases)
        .chain(quota::freed_at(frontier, now))
        .filter(|at| *at > now)
        .min();
    let bound =
        if verdict == Verdict::Gated || earliest.is_none() { USUAL_WAIT } else { LONGEST_WAIT };
    now.checked_add(bound).unwrap_or(Timestamp::MAX).min(earliest.unwrap_or(Timestamp::MAX))
}

impl Decision<'_> {
    /// Turns the decision into a wait, for a caller who may not be given work.
    pub(crate) fn withhold(&mut self, now: Timestamp) {
        (self.verdict, self.todo, self.recheck_at) =
            (Verdict::Waiting, None, now.checked_add(USUAL_WAIT).ok());
    }

    /// A digest that changes only with the mode, the selected work and who may do it.
    pub(crate) fn identity(&self) -> String {
        let work = self.todo.map(|todo| {
            let detail = &todo.detail;
            (
                &todo.todo_id,
                &detail.action_kind,
                &detail.target_key,
                &detail.claimed_by,
                &detail.capability_binding_ref,
            )
        });
        let json = serde_json::to_string(&(&self.frontier.goal.id, self.mode(), work));
        Digest::of(json.unwrap_or_default().as_bytes()).to_string()
    }
}
