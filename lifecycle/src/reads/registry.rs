//! `registry`: every goal, with its boundary and its quota.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checked_limit;
use crate::model::quota::Quota;
use crate::{AgentId, GoalId, Lifecycle, PublicText, Result};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RegistryRequest {
    /// The most entries to list.
    pub limit: Option<u32>,
    /// Only goals whose id sorts after this one.
    pub after: Option<GoalId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RegistryResult {
    pub goal_count: usize,
    /// Sorted by id.
    pub goals: Vec<RegisteredGoal>,
    pub truncated: bool,
    /// The command that prints the next page.
    pub more_command: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RegisteredGoal {
    pub id: GoalId,
    pub objective: Option<PublicText>,
    /// `active`, `paused` or `stopped`.
    pub status: &'static str,
    /// `connected`, or `project_missing` where its folder was moved or deleted.
    pub adapter_status: &'static str,
    pub in_this_project: bool,
    pub registered_agents: BTreeSet<AgentId>,
    pub write_scope: Vec<PublicText>,
    pub quota: Quota,
}

impl Lifecycle {
    pub fn registry(&self, request: &RegistryRequest) -> Result<RegistryResult> {
        let limit = checked_limit(request.limit, 50)? as usize;
        self.read(|state| {
            let mut all = state.goals()?;
            let goal_count = all.len();
            all.retain(|goal| Some(&goal.id) > request.after.as_ref());
            let truncated = all.len() > limit;
            let mut goals = Vec::new();
            for goal in all.into_iter().take(limit) {
                let frontier = state.frontier(goal)?;
                let (quota, goal) = (Quota::of(&frontier, state.now), frontier.goal);
                // A sandbox may hide a folder that is there.
                let is_missing = goal.project.try_exists().is_ok_and(|exists| !exists);
                goals.push(RegisteredGoal {
                    status: match (&goal.stopped, goal.is_at_rest()) {
                        (Some(_), _) => "stopped",
                        (_, true) => "paused",
                        _ => "active",
                    },
                    adapter_status: if is_missing { "project_missing" } else { "connected" },
                    in_this_project: state.is_inside(&goal),
                    id: goal.id,
                    objective: goal.objective,
                    registered_agents: goal.agents,
                    write_scope: goal.write_scope,
                    quota,
                });
            }
            let more_command = goals.last().filter(|_| truncated).map(|last| {
                self.command(&["registry"]).flag("--limit", limit).flag("--after", &last.id).line()
            });
            Ok(RegistryResult { goal_count, goals, truncated, more_command })
        })
    }
}
