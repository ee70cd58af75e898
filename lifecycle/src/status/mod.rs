//! `status`: what waits for a person, what each agent is doing, and how much quota is left.

mod board;
mod bounds;
mod freshness;
mod goal;
mod graph;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use board::{AgentBoard, Ask, Board, BoardRequest, Decided, GoalBoard, Heading, OpenTodo};
pub(crate) use bounds::Detail;
pub use bounds::{Bounded, excerpt};
pub use freshness::{FreshnessWarning, WarningKind};
pub use goal::{AgentStatus, GoalStatus, TodoGroup, TodoSummary, Wait, WaitKind};
pub(crate) use graph::TASK_GRAPH;
pub use graph::{Edge, TaskGraph};

use crate::model::Goal;
use crate::store::State;
use crate::{AgentId, Error, GoalId, GoalState, Lifecycle, Result};

/// The most bytes of a result. It leaves room within 8,000 for the keys that a server adds.
const BUDGET: usize = 7800;

/// The number of goals and the detail of each, tried in turn until the result fits. No figure
/// grows down the list, and the last fits whatever is stored.
const STEPS: [(usize, Detail); 12] = {
    const fn step(
        goals: usize,
        [attention, todos, nodes, characters]: [usize; 4],
    ) -> (usize, Detail) {
        (goals, Detail { attention, todos, nodes, characters })
    }
    [
        step(6, [6, 8, 20, 200]),
        step(6, [6, 5, 16, 160]),
        step(6, [5, 3, 12, 120]),
        step(6, [4, 1, 10, 100]),
        step(6, [3, 0, 8, 100]),
        step(5, [2, 0, 6, 80]),
        step(4, [2, 0, 6, 80]),
        step(3, [2, 0, 4, 80]),
        step(2, [2, 0, 4, 80]),
        step(1, [2, 0, 4, 80]),
        step(1, [1, 0, 2, 60]),
        step(1, [0, 0, 0, 40]),
    ]
};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StatusRequest {
    /// Without one: the goals of the caller's project, else all.
    pub goal_id: Option<GoalId>,
    /// List only this agent's goals, as this agent sees them.
    pub agent_id: Option<AgentId>,
    /// The goals of every project, where none is named.
    pub all: bool,
    pub include_task_graph: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct StatusResult {
    pub agent_id: Option<AgentId>,
    /// Goals that wait for a person come first, and paused or finished ones last.
    pub attention_queue: Bounded<GoalStatus>,
    /// The warnings about the listed goals.
    pub freshness_warnings: Vec<FreshnessWarning>,
    /// The command that lists every goal, if some were left out.
    pub more_command: Option<String>,
}

impl Lifecycle {
    pub fn status(&self, request: &StatusRequest) -> Result<StatusResult> {
        self.read(|state| {
            let (agent, (most, detail)) = (request.agent_id.as_ref(), STEPS[0]);
            let goals = chosen_goals(state, request)?;
            let total = goals.len();
            let mut best = Vec::new();
            for goal in goals {
                let frontier = state.frontier(goal)?;
                let mut status = GoalStatus::of(state, &frontier, agent, detail);
                if request.include_task_graph {
                    status.task_graph_projection = Some(TaskGraph::of(state, &frontier, detail)?);
                }
                best.push((status, freshness::warnings(&frontier, state.now)));
                best.sort_by_key(|(status, _)| rank(status));
                best.truncate(most);
            }
            let (items, warnings): (Vec<_>, Vec<_>) = best.into_iter().unzip();
            let mut result = StatusResult {
                agent_id: agent.cloned(),
                attention_queue: Bounded { omitted_count: total - items.len(), items },
                freshness_warnings: warnings.concat(),
                more_command: None,
            };
            self.fit(&mut result);
            Ok(result)
        })
    }

    fn fit(&self, result: &mut StatusResult) {
        for (goals, detail) in STEPS {
            let listed = result.attention_queue.keep(goals);
            for goal in listed.iter_mut() {
                goal.trim(detail);
            }
            result
                .freshness_warnings
                .retain(|warning| listed.iter().any(|goal| goal.goal_id == warning.goal_id));
            result.more_command = (result.attention_queue.omitted_count > 0)
                .then(|| self.command(&["registry"]).line());
            if bounds::printed_size(result) <= BUDGET {
                return;
            }
        }
    }
}

fn chosen_goals(state: &State<'_>, request: &StatusRequest) -> Result<Vec<Goal>> {
    let mut goals = match &request.goal_id {
        None if request.all => state.goals()?,
        Some(_) if request.all => {
            return Err(Error::invalid("`--all` and `--goal-id` exclude each other"));
        }
        named => state.goals_in_view(named.as_ref())?,
    };
    if let (Some(agent), Some(first)) = (&request.agent_id, goals.first()) {
        if !goals.iter().any(|goal| goal.agents.contains(agent)) {
            state.require_agent(first, agent)?;
        }
        goals.retain(|goal| goal.agents.contains(agent));
    }
    Ok(goals)
}

fn rank(goal: &GoalStatus) -> impl Ord + use<> {
    let wait = goal.waiting_for_user.items.first().map(|wait| wait.kind);
    (
        matches!(goal.status, GoalState::Paused | GoalState::Terminal),
        goal.question.is_none(),
        wait.is_none(),
        wait,
    )
}
