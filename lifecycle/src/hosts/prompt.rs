//! The prompt that a host is given once. It holds no state, and says to ask `quota should-run`.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::model::RuntimeProfile;
use crate::store::Command;
use crate::{AgentId, Error, GoalId, Label, Lifecycle, Result};

const GUARD: &[&str] = &["--format", "json", "quota", "should-run"];
const MAX_CHARS: usize = 4000;
/// The part of the prompt that is the same for every host.
const POLICY: &str = include_str!("prompt.md");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PromptRequest {
    pub goal_id: Option<GoalId>,
    pub agent_id: AgentId,
    pub runtime_profile: RuntimeProfile,
    #[serde(default)]
    pub available_capabilities: BTreeSet<Label>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Prompt {
    pub goal_id: GoalId,
    pub agent_id: AgentId,
    pub runtime_profile: RuntimeProfile,
    pub task_body: String,
    pub quota_guard_command: String,
    pub interface_budget: InterfaceBudget,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_contract: Option<HostContract>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct InterfaceBudget {
    pub max_chars: usize,
    pub char_count: usize,
    pub within_budget: bool,
}

/// What Ark's goal runtime owns, and where in a quota decision it finds each fact.
#[derive(Clone, Copy, Debug, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "the host defines these keys")]
pub struct HostContract {
    pub schema_version: &'static str,
    pub host_kind: &'static str,
    pub activation_mode: &'static str,
    pub goal_runtime_owns_continuation: bool,
    pub goal_lifecycle_scope: &'static str,
    pub phase_handoff_allowed: bool,
    pub loopx_turn_driver_required: bool,
    pub session_state_authoritative: bool,
    pub policy_source: &'static str,
    pub goal_runtime_continuation: ContinuationContract,
    pub runtime_capability_reentry: ReentryContract,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ContinuationContract {
    pub source_ref: &'static str,
    pub reason_source_ref: &'static str,
    pub state_identity_source_ref: &'static str,
    pub dispositions: [&'static str; 3],
    pub defer_wake_policy: &'static str,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ReentryContract {
    pub source_ref: &'static str,
    pub cli_projection_ref: &'static str,
    pub durable_grant_written: bool,
}

pub(crate) const ARK: HostContract = HostContract {
    schema_version: "loopx_ark_managed_agent_goal_host_v0",
    host_kind: "ark-managed-agent",
    activation_mode: "goal_once",
    goal_runtime_owns_continuation: true,
    goal_lifecycle_scope: "registered_goal_until_terminal",
    phase_handoff_allowed: false,
    loopx_turn_driver_required: false,
    session_state_authoritative: false,
    policy_source: "quota_should_run.interaction_contract",
    goal_runtime_continuation: ContinuationContract {
        source_ref: "quota_should_run.scheduler_hint.goal_runtime_continuation",
        reason_source_ref: "quota_should_run.scheduler_hint.reason_code",
        state_identity_source_ref: "quota_should_run.scheduler_hint.reset_policy",
        dispositions: ["continue_now", "defer", "complete"],
        defer_wake_policy: "state_change_or_deadline",
    },
    runtime_capability_reentry: ReentryContract {
        source_ref: "quota_should_run.interaction_contract.cli_channel.runtime_capability_reentry",
        cli_projection_ref: "quota_should_run.runtime_capability_reentry",
        durable_grant_written: false,
    },
};

/// One agent on one goal in one host. The commands printed for it repeat these as flags.
pub(crate) struct Caller<'a> {
    pub(crate) lifecycle: &'a Lifecycle,
    pub(crate) goal: &'a GoalId,
    pub(crate) agent: &'a AgentId,
    pub(crate) profile: Option<RuntimeProfile>,
    pub(crate) capabilities: &'a BTreeSet<Label>,
}

impl Caller<'_> {
    pub(crate) fn guard_command(&self) -> String {
        self.command(GUARD)
    }

    /// The command that prints the prompt; `None` for a host that has no goal runtime.
    pub(crate) fn prompt_command(&self) -> Option<String> {
        self.profile.map(|_| self.command(&["heartbeat-prompt", "--thin"]))
    }

    /// The start of a command about this goal.
    pub(super) fn on_goal(&self, words: &[&str]) -> Command {
        self.lifecycle.command(words).goal(self.goal)
    }

    fn command(&self, words: &[&str]) -> String {
        let command = self.on_goal(words).agent(self.agent).each("--runtime-profile", self.profile);
        command.each("--available-capability", self.capabilities).line()
    }
}

/// The goal runtime of the host with that name, if it has one.
pub(crate) fn profile_of(host: &Label) -> Option<RuntimeProfile> {
    match host.as_str() {
        name if name == ARK.host_kind => Some(RuntimeProfile::Ark),
        name if name.split('-').next() == Some("codex") => Some(RuntimeProfile::Codex),
        _ => None,
    }
}

impl Lifecycle {
    /// `quota should-run` for a host that declares no profile and no capability.
    pub(super) fn plain_guard(&self, goal: impl Display, agent: impl Display) -> String {
        self.command(GUARD).goal(goal).agent(agent).line()
    }

    pub fn heartbeat_prompt(&self, request: &PromptRequest) -> Result<Prompt> {
        self.prompt(request, Some(request.runtime_profile))
    }

    /// The prompt for a host that has no goal runtime, whatever the request's profile.
    pub fn plain_prompt(&self, request: &PromptRequest) -> Result<Prompt> {
        self.prompt(request, None)
    }

    fn prompt(&self, request: &PromptRequest, profile: Option<RuntimeProfile>) -> Result<Prompt> {
        let agent = &request.agent_id;
        let goal = self.read(|state| {
            let goal = state.goal(request.goal_id.as_ref())?;
            state.require_agent(&goal, agent).map(|()| goal.id)
        })?;
        let capabilities = &request.available_capabilities;
        let caller = Caller { lifecycle: self, goal: &goal, agent, profile, capabilities };
        let guard = caller.guard_command();
        let ownership = match profile {
            None => "Each time that you are given this text, do one turn of this goal.",
            Some(RuntimeProfile::Ark) => {
                "The Managed Agent's goal runtime owns this goal's iteration and continuation. \
                 It is submitted once."
            }
            Some(RuntimeProfile::Codex) => {
                "Codex's visible goal owns this goal's iteration and continuation. Stay in this \
                 session, and start no hidden one."
            }
        };
        // The guard names the host, so it belongs to the preamble.
        let task_body = format!("{ownership} Your guard is:\n{guard}\n\n{}", POLICY.trim_end());
        let char_count = task_body.chars().count();
        let within_budget = char_count <= MAX_CHARS;
        if !within_budget {
            let cause = format!("the prompt would have {char_count} characters, of {MAX_CHARS}");
            return Err(Error::invalid(cause)
                .advise("declare fewer capabilities, or use a shorter `--runtime-root`"));
        }
        Ok(Prompt {
            goal_id: goal,
            agent_id: agent.clone(),
            runtime_profile: request.runtime_profile,
            task_body,
            quota_guard_command: guard,
            interface_budget: InterfaceBudget { max_chars: MAX_CHARS, char_count, within_budget },
            host_contract: (profile == Some(RuntimeProfile::Ark)).then_some(ARK),
        })
    }
}
