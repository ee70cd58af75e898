//! Whether a host can start work on a goal, and with which commands. It writes nothing.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::RuntimeProfile;
use crate::prompt::{ARK, Caller, HostContract, profile_of};
use crate::start::{Step, default_agent};
use crate::{AgentId, GoalId, Label, Lifecycle, Result};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OnboardRequest {
    pub agent_type: Label,
    pub project: Option<PathBuf>,
    pub goal_id: Option<GoalId>,
    /// The agent's id; by default the host's name.
    pub agent_id: Option<AgentId>,
    #[serde(default)]
    pub available_capabilities: BTreeSet<Label>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Onboarding {
    pub agent_type: Label,
    pub goal_id: GoalId,
    pub agent_id: AgentId,
    pub host_loop_activation: Activation,
    pub commands: Commands,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_contract: Option<HostContract>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Activation {
    /// Whether no step is missing.
    pub activation_allowed: bool,
    pub activation_method: &'static str,
    pub activation_input_command: String,
    pub missing_steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Commands {
    pub quota_guard: String,
    pub status: String,
}

impl Lifecycle {
    pub fn agent_onboard(&self, request: &OnboardRequest) -> Result<Onboarding> {
        let folder = request.project.as_deref();
        let (goal, is_connected) = self.read(|state| {
            let goal = state.goal_of_project(folder, request.goal_id.as_ref())?;
            state.find_goal(&goal.id).map(|stored| (goal, stored.is_some()))
        })?;
        let host = &request.agent_type;
        let agent = request.agent_id.clone().map_or_else(|| default_agent(Some(host)), Ok)?;
        let (profile, capabilities) = (profile_of(host), &request.available_capabilities);
        let caller =
            Caller { lifecycle: self, goal: &goal.id, agent: &agent, profile, capabilities };
        let mut missing_steps = Vec::new();
        if !is_connected {
            missing_steps.push(caller.connect(folder, None));
        }
        if !goal.agents.contains(&agent) {
            missing_steps.push(caller.register());
        }
        Ok(Onboarding {
            agent_type: host.clone(),
            host_loop_activation: Activation {
                activation_allowed: missing_steps.is_empty(),
                activation_method: match profile {
                    Some(RuntimeProfile::Ark) => "submit_goal_once",
                    Some(RuntimeProfile::Codex) => "set_visible_goal",
                    None => "run_guard_each_turn",
                },
                activation_input_command: caller
                    .prompt_command()
                    .unwrap_or_else(|| caller.guard_command()),
                missing_steps,
            },
            commands: Commands {
                quota_guard: caller.guard_command(),
                status: caller.on_goal(&["status"]).line(),
            },
            host_contract: (profile == Some(RuntimeProfile::Ark)).then_some(ARK),
            goal_id: goal.id,
            agent_id: agent,
        })
    }
}
