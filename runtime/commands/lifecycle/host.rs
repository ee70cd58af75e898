//! `start-goal`, `heartbeat-prompt` and `agent-onboard`: how a host starts work on a goal.

use std::path::{Path, PathBuf};

use super::todo_view::headline;
use clap::{ArgGroup, Args};
use loopx_installer::bundled::{Readback, ReadbackStatus};
use loopx_lifecycle::model::RuntimeProfile;
use loopx_lifecycle::onboard::{OnboardRequest, Onboarding};
use loopx_lifecycle::prompt::{Prompt, PromptRequest};
use loopx_lifecycle::start::{StartRequest, StartResult, Step};
use loopx_lifecycle::{Lifecycle, Result};
use loopx_manifests::SkillId;
use serde::Serialize;

use super::input::{GoalFlag, each, optional, required, runtime_profile};
use crate::commands::bundled::readiness;
use crate::context::Context;
use crate::settings::{AgentType, BUILD, roots};
use crate::ui::{GOOD, Page, Reply, Report, WARN};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("mode").required(true), after_help = "Examples:
  loopx start-goal --guided --goal-text 'Ship the parser'    The steps, as commands
  loopx start-goal --execute --goal-text 'Ship the parser'   All of them at once")]
pub(crate) struct StartGoal {
    /// Print the plan, and write nothing
    #[arg(long, group = "mode")]
    guided: bool,
    /// Make the goal, the agent and the first todo, in one write
    #[arg(long, group = "mode")]
    execute: bool,
    /// The task
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal_text: String,
    #[command(flatten)]
    place: Place,
    /// The agent program that will run the goal, such as `ark-managed-agent` or `codex-cli`
    #[arg(long, value_name = "HOST")]
    host_surface: Option<String>,
}

#[derive(Debug, Args)]
struct Place {
    /// A folder of the project [default: this one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// The goal [default: the project's only one, else named after its folder]
    #[arg(long, value_name = "ID")]
    goal_id: Option<String>,
    /// The agent [default: named after the agent program, else `agent`]
    #[arg(long, value_name = "AGENT")]
    agent_id: Option<String>,
    /// A capability that the agent has seen work; the printed commands include it
    #[arg(long, value_name = "NAME")]
    available_capability: Vec<String>,
}

impl StartGoal {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let place = &self.place;
        let request = StartRequest {
            goal_text: required("goal-text", &self.goal_text)?,
            project: place.project.clone(),
            goal_id: optional("goal-id", place.goal_id.as_deref())?,
            agent_id: optional("agent-id", place.agent_id.as_deref())?,
            host_surface: optional("host-surface", self.host_surface.as_deref())?,
            available_capabilities: each("available-capability", &place.available_capability)?,
            execute: self.execute,
        };
        Ok(Reply::new(lifecycle.start_goal(&request)?, None))
    }
}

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
    runtime_profile: RuntimeProfile,
    /// A capability that the agent has seen work; the prompt's `quota should-run` includes it
    #[arg(long, value_name = "NAME")]
    available_capability: Vec<String>,
}

impl HeartbeatPrompt {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let request = PromptRequest {
            goal_id: self.goal.get()?,
            agent_id: required("agent-id", &self.agent_id)?,
            runtime_profile: self.runtime_profile,
            available_capabilities: each("available-capability", &self.available_capability)?,
        };
        Ok(Reply::new(lifecycle.heartbeat_prompt(&request)?, None))
    }
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx agent-onboard --agent-type ark-managed-agent --agent-id alice")]
pub(crate) struct AgentOnboard {
    /// The agent program
    #[arg(long, value_name = "TYPE", value_parser = AgentType::parser())]
    agent_type: AgentType,
    #[command(flatten)]
    place: Place,
    /// The folder that holds the bundled skills [default: as for `doctor`]
    #[arg(long, value_name = "DIR")]
    skills_dir: Option<PathBuf>,
}

impl AgentOnboard {
    pub(super) fn run(&self, context: &Context<'_>, lifecycle: &Lifecycle) -> Result<Reply> {
        let place = &self.place;

        let onboarding = lifecycle.agent_onboard(&OnboardRequest {
            agent_type: required("agent-type", &self.agent_type.0)?,
            project: place.project.clone(),
            goal_id: optional("goal-id", place.goal_id.as_deref())?,
            agent_id: optional("agent-id", place.agent_id.as_deref())?,
            available_capabilities: each("available-capability", &place.available_capability)?,
        })?;
        let readback = self.readback(context);
        let skill_delivery = SkillDelivery {
            filesystem_readback: readback.map(PublicReadback::from),
            host_load_verified: false,
        };
        Ok(Reply::new(OnboardView { onboarding, skill_delivery }, None))
    }

    /// The state of the bundled skills, in the folder that `doctor` reads.
    fn readback(&self, context: &Context<'_>) -> Option<Readback> {
        let (process, agent) = (context.process, &self.agent_type);
        let named = roots::named_root(process, self.skills_dir.as_deref()).map(Path::to_owned);
        let Some(path) = named.or_else(|| agent.default_root(process)) else {
            return Some(Readback::unconfigured(&BUILD));
        };
        let root = context.open_root(Some(&path)).ok()?;
        Some(readiness(context, &root, None, Some(agent)).ok()?.0)
    }
}

#[derive(Serialize)]
struct OnboardView {
    #[serde(flatten)]
    onboarding: Onboarding,
    skill_delivery: SkillDelivery,
}

#[derive(Serialize)]
struct SkillDelivery {
    /// `None` where the folder cannot be read. The cause holds a path, so `doctor` tells it.
    filesystem_readback: Option<PublicReadback>,
    /// Only the host knows what it has loaded.
    host_load_verified: bool,
}

/// A [`Readback`] without its local paths.
#[derive(Serialize)]
struct PublicReadback {
    ready: bool,
    status: ReadbackStatus,
    missing_skill_ids: Vec<SkillId>,
    digest_mismatches: Vec<SkillId>,
    source_revision: Option<String>,
}

impl From<Readback> for PublicReadback {
    fn from(readback: Readback) -> Self {
        let Readback {
            ready, status, missing_skill_ids, digest_mismatches, source_revision, ..
        } = readback;
        Self { ready, status, missing_skill_ids, digest_mismatches, source_revision }
    }
}

impl Report for StartResult {
    fn show(&self, page: &mut Page) {
        let subject = format_args!("goal {} for {}", self.goal_id, self.agent_id);
        let verbs = ["started", "would start", "already started"];
        headline(page, verbs, self.changed || self.read_only, self.read_only, subject);
        if let Some(state) = &self.guided_transaction.blocked_by {
            page.labelled(WARN, "note:", format_args!(" nothing runs while its state is {state}"));
        }
        show_steps(page, &self.guided_transaction.ordered_steps);
        if let Some(command) = &self.execute_command {
            page.line("Or set it up in one step:");
            page.line(format_args!("  {command}"));
        }
    }
}

fn show_steps(page: &mut Page, steps: &[Step]) {
    for step in steps {
        page.line(format_args!("{}:", step.purpose));
        page.line(format_args!("  {}", step.command));
    }
}

/// The body alone, so that it can be piped to the host.
impl Report for Prompt {
    fn show(&self, page: &mut Page) {
        self.task_body.lines().for_each(|line| page.line(line));
    }
}

impl Report for OnboardView {
    fn show(&self, page: &mut Page) {
        let Onboarding { goal_id, agent_id, host_loop_activation, .. } = &self.onboarding;
        if self.skill_delivery.filesystem_readback.as_ref().is_some_and(|it| it.ready) {
            page.labelled(
                GOOD,
                "ok  ",
                "  the skills are on disk; the agent program may need a restart",
            );
        } else {
            let why = "`loopx doctor` says why, given this agent program and folder";
            page.labelled(WARN, "warn", format_args!("  the skills are not ready; {why}"));
        }
        let (style, word, verb) = if host_loop_activation.activation_allowed {
            (GOOD, "ok  ", "is")
        } else {
            (WARN, "warn", "is not yet")
        };
        page.labelled(style, word, format_args!("  {agent_id} {verb} an agent of {goal_id}"));
        show_steps(page, &host_loop_activation.missing_steps);
        page.line("Give the agent program what this prints:");
        page.line(format_args!("  {}", host_loop_activation.activation_input_command));
    }
}
