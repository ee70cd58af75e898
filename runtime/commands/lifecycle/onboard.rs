//! `agent-onboard`: whether an agent program is ready for a goal.

use std::path::{Path, PathBuf};

use clap::Args;
use loopx_installer::bundled::{Readback, ReadbackStatus};
use loopx_lifecycle::onboard::{OnboardRequest, Onboarding};
use loopx_lifecycle::{Lifecycle, Result};
use loopx_manifests::SkillId;
use serde::Serialize;

use super::input::{each, optional, required};
use super::start::{Place, show_steps};
use crate::commands::bundled::readiness;
use crate::context::Context;
use crate::settings::{AgentType, BUILD, roots};
use crate::ui::{GOOD, Page, Reply, Report, WARN};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx agent-onboard --agent-type ark-managed-agent --agent-id alice")]
pub(crate) struct AgentOnboard {
    /// The agent program
    #[arg(long, value_name = "TYPE", value_parser = AgentType::parser(), hide_possible_values = true, required_unless_present = "list_agent_types")]
    agent_type: Option<AgentType>,
    /// Print the values that `--agent-type` takes
    #[arg(long, conflicts_with = "agent_type")]
    list_agent_types: bool,
    #[command(flatten)]
    place: Place,
    /// The folder that holds the bundled skills [default: as for `doctor`]
    #[arg(long, value_name = "DIR")]
    skills_dir: Option<PathBuf>,
}

impl AgentOnboard {
    pub(super) fn run(&self, context: &Context<'_>, lifecycle: &Lifecycle) -> Result<Reply> {
        let Some(agent) = &self.agent_type else {
            let types = AgentType::names().into_iter().map(|agent_type| ListedType { agent_type });
            return Ok(Reply::new(AgentTypes { canonical_agent_types: types.collect() }, None));
        };
        let place = &self.place;
        let onboarding = lifecycle.agent_onboard(&OnboardRequest {
            agent_type: required("agent-type", &agent.0)?,
            project: place.project.clone(),
            goal_id: optional("goal-id", place.goal_id.as_deref())?,
            agent_id: optional("agent-id", place.agent_id.as_deref())?,
            available_capabilities: each("available-capability", &place.available_capability)?,
        })?;
        let readback = self.readback(context, agent);
        let skill_delivery = SkillDelivery {
            filesystem_readback: readback.map(PublicReadback::from),
            host_load_verified: false,
        };
        Ok(Reply::new(OnboardView { onboarding, skill_delivery }, None))
    }

    /// The state of the bundled skills, in the folder that `doctor` reads.
    fn readback(&self, context: &Context<'_>, agent: &AgentType) -> Option<Readback> {
        let process = context.process;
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

#[derive(Serialize)]
struct AgentTypes {
    canonical_agent_types: Vec<ListedType>,
}

#[derive(Serialize)]
struct ListedType {
    agent_type: &'static str,
}

impl Report for AgentTypes {
    fn show(&self, page: &mut Page) {
        self.canonical_agent_types.iter().for_each(|it| page.line(it.agent_type));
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
