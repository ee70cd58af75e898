//! `heartbeat-prompt`: the text that keeps an agent program working on a goal.

use clap::Args;
use loopx_lifecycle::model::RuntimeProfile;
use loopx_lifecycle::prompt::{InterfaceBudget, Prompt, PromptRequest};
use loopx_lifecycle::{AgentId, GoalId, Lifecycle, Result};
use serde::Serialize;

use super::input::{GoalFlag, Profile, each, required, runtime_profile};
use super::python;
use crate::ui::{Page, Reply, Report};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx heartbeat-prompt --thin --agent-id alice   For Codex's /goal
  loopx heartbeat-prompt --thin --agent-id alice --runtime-profile ark_managed_agent_goal")]
pub(crate) struct HeartbeatPrompt {
    /// Point to `quota should-run` rather than copy the state; there is no other form
    #[arg(long)]
    thin: bool,
    #[command(flatten)]
    goal: GoalFlag,
    /// The id of the agent
    #[arg(long, value_name = "AGENT")]
    agent_id: String,
    /// The agent program that runs the goal
    #[arg(long, value_name = "PROFILE", value_parser = runtime_profile(), default_value = "codex_cli")]
    runtime_profile: Profile,
    /// A capability that the agent has seen work; the prompt's `quota should-run` includes it
    #[arg(long, value_name = "NAME")]
    available_capability: Vec<String>,
    #[command(flatten)]
    python: python::OfPrompt,
}

impl HeartbeatPrompt {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let Profile { name, runtime } = &self.runtime_profile;
        let request = PromptRequest {
            goal_id: self.goal.get()?,
            agent_id: required("agent-id", &self.agent_id)?,
            runtime_profile: runtime.unwrap_or(RuntimeProfile::Codex),
            available_capabilities: each("available-capability", &self.available_capability)?,
        };
        if runtime.is_some() && !self.python.codex_app {
            return Ok(Reply::new(lifecycle.heartbeat_prompt(&request)?, None));
        }
        let Prompt { goal_id, agent_id, task_body, quota_guard_command, interface_budget, .. } =
            lifecycle.plain_prompt(&request)?;
        let runtime_profile =
            if self.python.codex_app { "generic_cli".into() } else { name.clone() };
        Ok(Reply::new(
            PlainPrompt {
                goal_id,
                agent_id,
                runtime_profile,
                task_body,
                quota_guard_command,
                interface_budget,
            },
            None,
        ))
    }
}

/// A [`Prompt`] for a profile that the library has no name for.
#[derive(Serialize)]
struct PlainPrompt {
    goal_id: GoalId,
    agent_id: AgentId,
    runtime_profile: String,
    task_body: String,
    quota_guard_command: String,
    interface_budget: InterfaceBudget,
}

/// The body alone, so that it can be piped to the host.
impl Report for Prompt {
    fn show(&self, page: &mut Page) {
        self.task_body.lines().for_each(|line| page.line(line));
    }
}

impl Report for PlainPrompt {
    fn show(&self, page: &mut Page) {
        self.task_body.lines().for_each(|line| page.line(line));
    }
}
