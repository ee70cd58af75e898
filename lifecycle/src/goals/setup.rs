//! Connecting a project to a goal, and setting its agents and its quota.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{Goal, QuotaPolicy, TaskClass};
use crate::store::{State, project};
use crate::{AgentId, Code, Error, GoalId, Lifecycle, PublicText, Result, leases};

const LONGEST_WINDOW_HOURS: u32 = 366 * 24;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BootstrapRequest {
    /// The project's folder; by default the caller's.
    pub project: Option<PathBuf>,
    pub goal_id: Option<GoalId>,
    /// If given, this replaces the goal's objective. `write_scope` works alike.
    pub objective: Option<PublicText>,
    pub write_scope: Vec<PublicText>,
    /// Move the named goal to this project.
    pub reconnect: bool,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct BootstrapResult {
    pub goal_id: GoalId,
    pub created: bool,
    pub changed: bool,
    pub dry_run: bool,
    pub objective: Option<PublicText>,
    pub write_scope: Vec<PublicText>,
    pub registered_agents: BTreeSet<AgentId>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegisterAgentRequest {
    pub goal_id: Option<GoalId>,
    pub agent_ids: BTreeSet<AgentId>,
    /// Refuse a name that is taken.
    pub require_new: bool,
    pub execute: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct RegisterAgentResult {
    pub goal_id: GoalId,
    pub changed: bool,
    pub written: bool,
    pub dry_run: bool,
    pub registered_agents: BTreeSet<AgentId>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigureGoalRequest {
    pub goal_id: Option<GoalId>,
    /// From 0, which pauses the goal, to 1. It is rounded to two decimals.
    pub quota_compute: Option<f64>,
    pub quota_window_hours: Option<u32>,
    pub quota_slot_minutes: Option<u32>,
    pub execute: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ConfigureGoalResult {
    pub goal_id: GoalId,
    pub changed: bool,
    pub written: bool,
    pub dry_run: bool,
    pub before: QuotaSettings,
    pub after: QuotaSettings,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct QuotaSettings {
    pub compute: f64,
    pub window_hours: u32,
    pub slot_minutes: u32,
    pub allowed_slots: u64,
}

impl From<QuotaPolicy> for QuotaSettings {
    fn from(policy: QuotaPolicy) -> Self {
        Self {
            compute: f64::from(policy.compute_percent) / 100.0,
            window_hours: policy.window_hours,
            slot_minutes: policy.slot_minutes,
            allowed_slots: policy.allowed_slots(),
        }
    }
}

impl Lifecycle {
    pub fn bootstrap(&self, request: &BootstrapRequest) -> Result<BootstrapResult> {
        let (folder, named) = (request.project.as_deref(), request.goal_id.as_ref());
        if request.reconnect && named.is_none() {
            return Err(Error::new(Code::GoalRequired, "`--reconnect` needs `--goal-id`")
                .try_running("to see the goals", self.command(&["registry"]).line()));
        }
        self.write("bootstrap", request.dry_run, |state, changes| {
            let mut goal = if request.reconnect {
                let project = state.project(folder)?;
                let project_made_at = project::made_at(&project).next();
                Goal { project, project_made_at, ..state.goal(named)? }
            } else {
                let goal = state.goal_of_project(folder, named)?;
                if named.is_none() && goal.stopped.is_some() {
                    state.next_goal(goal.project)?
                } else {
                    goal
                }
            };
            if request.objective.is_some() {
                goal.objective.clone_from(&request.objective);
            }
            if !request.write_scope.is_empty() {
                goal.write_scope.clone_from(&request.write_scope);
            }
            let stored = state.find_goal(&goal.id)?;
            let changed = stored.as_ref() != Some(&goal);
            changes.goal = changed.then(|| goal.clone());
            Ok(BootstrapResult {
                goal_id: goal.id,
                created: stored.is_none(),
                changed,
                dry_run: request.dry_run,
                objective: goal.objective,
                write_scope: goal.write_scope,
                registered_agents: goal.agents,
            })
        })
    }

    pub fn register_agent(&self, request: &RegisterAgentRequest) -> Result<RegisterAgentResult> {
        if request.agent_ids.is_empty() {
            return Err(Error::new(Code::ActorRequired, "no agent is named"));
        }
        self.write("register_agent", !request.execute, |state, changes| {
            let mut goal = state.goal(request.goal_id.as_ref())?;
            let taken = goal.agents.intersection(&request.agent_ids).next();
            if let Some(agent) = taken.filter(|_| request.require_new) {
                let cause = format!("`{agent}` is already an agent of the goal `{}`", goal.id);
                return Err(Error::new(Code::AgentExists, cause).advise("choose another name"));
            }
            let changed = !request.agent_ids.is_subset(&goal.agents);
            goal.agents.extend(request.agent_ids.iter().cloned());
            changes.goal = changed.then(|| goal.clone());
            Ok(RegisterAgentResult {
                goal_id: goal.id,
                changed,
                written: changed && request.execute,
                dry_run: !request.execute,
                registered_agents: goal.agents,
            })
        })
    }

    /// Takes agents off a goal, and frees their claims and leases. `require_new` has no meaning here.
    pub fn unregister_agent(&self, request: &RegisterAgentRequest) -> Result<RegisterAgentResult> {
        self.write("unregister_agent", !request.execute, |state, changes| {
            let (mut goal, leaving) = (state.goal(request.goal_id.as_ref())?, &request.agent_ids);
            if let Some(agent) = leaving.difference(&goal.agents).next() {
                let cause = format!("`{agent}` is not an agent of the goal `{}`", goal.id);
                return Err(Error::new(Code::ActorNotRegistered, cause).try_running(
                    "to see its agents",
                    state.command(&["status"]).goal(&goal.id).line(),
                ));
            }
            let is_leaving = |agent: &mut AgentId| leaving.contains(agent);
            for old in state.open_todos(&goal.id)? {
                let mut todo = old.clone();
                todo.detail.claimed_by.take_if(is_leaving);
                todo.detail.bound_agent.take_if(is_leaving);
                // A question that names no work held that agent's, which is now anyone's.
                if todo.task_class == TaskClass::UserGate && todo.detail.unblocks_todo_id.is_none()
                {
                    todo.detail.blocks_agent.take_if(is_leaving);
                }
                changes.todos.extend((todo != old).then(|| (goal.id.clone(), todo)));
            }
            for lease in
                state.held_leases(&goal.id)?.iter().filter(|it| leaving.contains(&it.owner))
            {
                leases::release_with(state, changes, &goal.id, &lease.todo_id)?;
            }
            goal.former_agents.extend(leaving.iter().cloned());
            goal.agents.retain(|agent| !leaving.contains(agent));
            goal.turns.retain(|agent, _| !leaving.contains(agent));
            goal.answers.unheard.retain(|agent, _| !leaving.contains(agent));
            changes.goal = Some(goal.clone());
            Ok(RegisterAgentResult {
                goal_id: goal.id,
                changed: true,
                written: request.execute,
                dry_run: !request.execute,
                registered_agents: goal.agents,
            })
        })
    }

    pub fn configure_goal(&self, request: &ConfigureGoalRequest) -> Result<ConfigureGoalResult> {
        self.write("configure_goal", !request.execute, |state, changes| {
            let goal = state.goal(request.goal_id.as_ref())?;
            let (before, after) = (goal.quota, configured(goal.quota, request)?);
            let changed = before != after;
            changes.goal = changed.then(|| Goal { quota: after, ..goal.clone() });
            Ok(ConfigureGoalResult {
                goal_id: goal.id,
                changed,
                written: changed && request.execute,
                dry_run: !request.execute,
                before: before.into(),
                after: after.into(),
            })
        })
    }
}

impl State<'_> {
    /// The project that holds `folder`, which may be relative to the caller's.
    pub(crate) fn project(&self, folder: Option<&Path>) -> Result<PathBuf> {
        let path = self.here.unwrap_or(Path::new("")).join(folder.unwrap_or(Path::new("")));
        if !path.is_absolute() || !path.is_dir() {
            return Err(Error::invalid("the project's folder does not exist")
                .advise("name a folder with `--project`"));
        }
        let project = project::identify(&path);
        if project.to_str().is_none() {
            return Err(Error::invalid("the project's path is not Unicode").advise("rename it"));
        }
        Ok(project)
    }

    /// The goal that is named, else the project's live one. It is new, and not yet stored, where
    /// there is none. It is never another project's.
    pub(crate) fn goal_of_project(
        &self,
        folder: Option<&Path>,
        named: Option<&GoalId>,
    ) -> Result<Goal> {
        let project = self.project(folder)?;
        if let Some(id) = named {
            return match self.find_goal(id)? {
                None => Ok(self.new_goal(id.clone(), project)),
                Some(goal) if project::contains(&goal.project, &project) => Ok(goal),
                Some(_) => {
                    let folder = folder.map_or(".".into(), Path::to_string_lossy);
                    let reconnect = self.command(&["bootstrap", "--project", &folder]).goal(id);
                    let cause = format!("the goal `{id}` belongs to another project");
                    Err(Error::new(Code::GoalConflict, cause).try_running(
                        "choose another id; or, if that project has moved here",
                        reconnect.words(&["--reconnect"]).line(),
                    ))
                }
            };
        }
        let mut goals = self.goals()?;
        goals.retain(|goal| goal.project == project);
        self.live_among(goals)?.map_or_else(|| self.next_goal(project), Ok)
    }

    pub(crate) fn new_goal(&self, id: GoalId, project: PathBuf) -> Goal {
        let project_made_at = project::made_at(&project).next();
        Goal { project_made_at, ..Goal::new(id, project, self.now) }
    }

    /// A new goal, with an id that neither this state nor the Python LoopX has.
    pub(crate) fn next_goal(&self, project: PathBuf) -> Result<Goal> {
        let ours = self.goals()?.into_iter().map(|goal| goal.id.to_string());
        let taken = ours.chain(self.at(&project).python_goals().into_iter().map(|goal| goal.id));
        Ok(self.new_goal(free_id(&project, &taken.collect())?, project))
    }
}

/// `<folder>-goal`, with a number after it where that is taken.
fn free_id(project: &Path, taken: &BTreeSet<String>) -> Result<GoalId> {
    let name = project.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name: String = name.chars().take(60).collect();
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    // A name may have no letters, or look like a secret.
    let first: GoalId =
        format!("{}-goal", words.join("-")).parse().or_else(|_| "project-goal".parse())?;
    let (mut id, mut number) = (first.clone(), 1);
    while taken.contains(id.as_str()) {
        number += 1;
        id = format!("{first}-{number}").parse()?;
    }
    Ok(id)
}

pub(super) fn configured(old: QuotaPolicy, request: &ConfigureGoalRequest) -> Result<QuotaPolicy> {
    let new = QuotaPolicy {
        compute_percent: request.quota_compute.map_or(Ok(old.compute_percent), percent)?,
        window_hours: request.quota_window_hours.unwrap_or(old.window_hours),
        slot_minutes: request.quota_slot_minutes.unwrap_or(old.slot_minutes),
    };
    if !(1..=LONGEST_WINDOW_HOURS).contains(&new.window_hours) {
        return Err(Error::invalid(format_args!(
            "the window must be from 1 to {LONGEST_WINDOW_HOURS} hours"
        )));
    }
    if new.slot_minutes == 0 {
        return Err(Error::invalid("a slot must be at least 1 minute"));
    }
    let is_above_zero = request.quota_compute.map_or(old.compute_percent > 0, |share| share > 0.0);
    if is_above_zero && new.allowed_slots() == 0 {
        return Err(Error::invalid("that share of the window rounds to no slot")
            .advise("raise the share or lengthen the window; a share of 0 pauses the goal"));
    }
    Ok(new)
}

/// The nearest whole percentage.
fn percent(share: f64) -> Result<u32> {
    (0..=100)
        .find(|percent| share * 100.0 < f64::from(*percent) + 0.5)
        .filter(|_| (0.0..=1.0).contains(&share))
        .ok_or_else(|| Error::invalid("the share of compute must be from 0 to 1"))
}
