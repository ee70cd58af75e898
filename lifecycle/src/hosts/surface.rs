//! `host-surface`: what a host can do with a goal, and three projections that it may read.
//!
//! All of it is derived on each call. It grants nothing, and starts nothing.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::WriteClass;
use crate::contract::Disposition;
use crate::decision::{Asker, decide};
use crate::model::Frontier;
use crate::status::{Bounded, Detail, TASK_GRAPH, TaskGraph};
use crate::{AgentId, GoalId, GoalState, Label, Lifecycle, Quota, Result, TodoId};

const DETAIL: Detail = Detail { attention: 6, todos: 0, nodes: 12, characters: 80 };
const LAUNCH_PLAN: &str = "local_agent_launch_plan_v1";
const CADENCE_HINT: &str = "cadence_hint_v0";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SurfaceRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    /// The agent that calls.
    pub agent_id: AgentId,
    /// `codex_cli_tui` by default.
    pub host_kind: Option<Label>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Surface {
    pub schema_version: &'static str,
    pub goal_id: GoalId,
    pub agent_id: AgentId,
    pub host_kind: String,
    pub activation: Activation,
    pub lifecycle_reads: Vec<&'static str>,
    pub projection_inputs: [&'static str; 3],
    pub write_capabilities: BTreeSet<WriteClass>,
    pub optional_write_capabilities: BTreeSet<WriteClass>,
    pub cli_fallback: CliFallback,
    pub boundary: Boundary,
    pub projections: Projections,
}

#[derive(Clone, Debug, Serialize)]
pub struct Activation {
    /// `thin_hook`, `goal_once`, or `cli` for a host that loopx has no way into.
    pub mode: &'static str,
    pub visible_surface_required: bool,
    /// Prints what the host is to be given.
    pub command: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct CliFallback {
    pub available: bool,
    /// No write exists that the command line cannot make.
    pub required_for_writes: bool,
    pub quota_guard: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Boundary {
    pub raw_transcripts_copied: bool,
    pub credentials_copied: bool,
    pub private_paths_copied: bool,
    pub remote_bind_default: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Projections {
    pub task_graph_projection_v0: TaskGraph,
    pub local_agent_launch_plan_v1: LaunchPlan,
    pub cadence_hint_v0: CadenceHint,
}

#[derive(Clone, Debug, Serialize)]
pub struct LaunchPlan {
    pub schema_version: &'static str,
    pub read_only: bool,
    /// The asking agent first.
    pub agents: Bounded<Launch>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Launch {
    pub agent_id: AgentId,
    /// The agent would have work and a slot, once the agents before it have taken theirs.
    pub worth_starting: bool,
    pub state: GoalState,
    pub todo_id: Option<TodoId>,
    pub quota_guard: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct CadenceHint {
    pub schema_version: &'static str,
    pub read_only: bool,
    pub disposition: Disposition,
    pub reason_code: &'static str,
    /// When to ask again. Set only if the agent should wait.
    pub recheck_at: Option<Timestamp>,
    /// The pace of one-slot turns that the quota sustains. `None` where the goal is paused.
    pub sustainable_interval_seconds: Option<u64>,
}

impl Lifecycle {
    /// What a host can do with a goal through a server that offers these reads and writes.
    pub(crate) fn surface_of(
        &self,
        request: &SurfaceRequest,
        lifecycle_reads: Vec<&'static str>,
        writes: impl Iterator<Item = WriteClass>,
    ) -> Result<Surface> {
        let is_writable = self.check_writable().is_ok();
        let (optional, usual): (BTreeSet<_>, _) =
            writes.filter(|_| is_writable).partition(|class| *class == WriteClass::TaskLease);
        let (agent, kind) = (&request.agent_id, request.host_kind.as_ref());
        let host_kind = kind.map_or("codex_cli_tui", Label::as_str);
        self.read(|state| {
            let frontier = state.frontier(state.goal(request.goal_id.as_ref())?)?;
            let goal = &frontier.goal;
            state.require_agent(goal, agent)?;
            let mut graph = TaskGraph::of(state, &frontier, DETAIL)?;
            graph.trim(DETAIL);
            Ok(Surface {
                schema_version: "host_integration_surface_v0",
                goal_id: goal.id.clone(),
                agent_id: agent.clone(),
                host_kind: host_kind.to_owned(),
                activation: self.activation_of(host_kind, &goal.id, agent),
                lifecycle_reads,
                projection_inputs: [TASK_GRAPH, LAUNCH_PLAN, CADENCE_HINT],
                write_capabilities: usual,
                optional_write_capabilities: optional,
                cli_fallback: CliFallback {
                    available: true,
                    required_for_writes: true,
                    quota_guard: self.plain_guard(&goal.id, agent),
                },
                boundary: Boundary::default(),
                projections: Projections {
                    task_graph_projection_v0: graph,
                    local_agent_launch_plan_v1: self.launch_plan(&frontier, agent, state.now),
                    cadence_hint_v0: cadence_hint(&frontier, agent, state.now),
                },
            })
        })
    }

    fn activation_of(&self, host_kind: &str, goal: &GoalId, agent: &AgentId) -> Activation {
        let command = |words: &[&str]| self.command(words).goal(goal).agent(agent).line();
        let hook =
            |host| ("thin_hook", command(&["hook", "session-start", "--print-config", host]));
        let ark = ["heartbeat-prompt", "--thin", "--runtime-profile", "ark_managed_agent_goal"];
        let (mode, command) = match host_kind.replace('-', "_").as_str() {
            "codex" | "codex_cli" | "codex_cli_tui" => hook("codex"),
            "claude_code" => hook("claude-code"),
            "ark_managed_agent" => ("goal_once", command(&ark)),
            _ => ("cli", self.plain_guard(goal, agent)),
        };
        Activation { mode, visible_surface_required: mode != "goal_once", command }
    }

    /// Each agent is judged as if those before it had claimed what they were offered.
    fn launch_plan(&self, frontier: &Frontier, first: &AgentId, now: Timestamp) -> LaunchPlan {
        let (mut supposed, mut slots) = (frontier.clone(), Quota::of(frontier, now).slots_left());
        let mut has_planner = false;
        let others = frontier.goal.agents.iter().filter(|agent| *agent != first);
        let agents = Bounded::of([first].into_iter().chain(others), DETAIL.attention, |agent| {
            let decision = decide(&supposed, &Asker::of(Some(agent)), now);
            let (state, todo_id) =
                (decision.state(), decision.todo.map(|todo| todo.todo_id.clone()));
            let worth_starting =
                decision.verdict.runs() && slots > 0 && (todo_id.is_some() || !has_planner);
            slots -= u64::from(worth_starting);
            has_planner |= worth_starting && todo_id.is_none();
            for todo in &mut supposed.todos {
                if Some(&todo.todo_id) == todo_id.as_ref() {
                    todo.detail.claimed_by = Some(agent.clone());
                }
            }
            let quota_guard = self.plain_guard(&frontier.goal.id, agent);
            Launch { agent_id: agent.clone(), worth_starting, state, todo_id, quota_guard }
        });
        LaunchPlan { schema_version: LAUNCH_PLAN, read_only: true, agents }
    }
}

fn cadence_hint(frontier: &Frontier, agent: &AgentId, now: Timestamp) -> CadenceHint {
    let (decision, policy) = (decide(frontier, &Asker::of(Some(agent)), now), frontier.goal.quota);
    let (window, slots) = (u64::from(policy.window_hours) * 3600, policy.allowed_slots());
    CadenceHint {
        schema_version: CADENCE_HINT,
        read_only: true,
        disposition: decision.verdict.disposition(),
        reason_code: decision.effective_action(),
        recheck_at: decision.recheck_at,
        sustainable_interval_seconds: (slots > 0).then(|| window.div_ceil(slots)),
    }
}
