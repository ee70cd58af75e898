//! `import-goal`: carrying on a goal of the Python LoopX here.

mod files;
mod todo;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

use self::todo::Reader;
use super::setup::{ConfigureGoalRequest, QuotaSettings, configured};
use crate::model::{
    Ending, GateOutcome, Goal, Role, Run, RunDetail, Stop, TaskClass, Todo, TodoStatus,
};
use crate::store::python::PythonGoal;
use crate::store::{Changes, State};
use crate::{AgentId, Code, Error, GoalId, Label, Lifecycle, PublicText, Result};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportRequest {
    /// By default the only one that the Python LoopX has in the caller's project.
    pub goal_id: Option<GoalId>,
    /// The id to give it here; by default the same.
    pub new_id: Option<GoalId>,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Imported {
    pub goal_id: GoalId,
    pub changed: bool,
    pub dry_run: bool,
    pub objective: Option<PublicText>,
    pub stopped: bool,
    pub registered_agents: BTreeSet<AgentId>,
    /// The unfinished ones, and the rejected gates that may concern them.
    pub todos: Vec<Todo>,
    pub held_gates: Vec<Label>,
    pub quota: QuotaSettings,
    pub spent_slots: u64,
    /// What was not brought over.
    pub left: Vec<String>,
}

impl Lifecycle {
    pub fn import_goal(&self, request: &ImportRequest) -> Result<Imported> {
        self.write("import_goal", request.dry_run, |state, changes| {
            let (theirs, mut left) = (chosen(state, request)?, Vec::new());
            let id = request.new_id.clone().map_or_else(|| theirs.id.parse(), Ok)?;
            let ours = state.find_goal(&id)?;
            if let Some(ours) = &ours
                && state.is_used(ours)?
            {
                let what = if ours.imported_from.as_ref() == Some(&theirs.id) {
                    "was imported already"
                } else {
                    "is taken by another goal here"
                };
                return Err(Error::new(Code::GoalConflict, format_args!("`{id}` {what}"))
                    .advise("nothing was changed; `--as` imports it under another id"));
            }
            let (page, mut goal) =
                (theirs.page(), state.new_goal(id, state.project(Some(&theirs.repo))?));
            read_settings(state, &theirs, &page, &mut goal, &mut left);
            goal.agents.extend(ours.into_iter().flat_map(|it| it.agents));
            let records = theirs.records(&page)?;
            let todos = read_todos(state, &records["todos"], &mut goal, &mut left)?;
            let leases = records["leases"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| it["status"] == "active")
                .count();
            left.extend((leases > 0).then(|| format!("leases ({leases}); the claims are kept")));
            read_runs(state, &theirs, &mut goal, changes, &mut left)?;
            changes.todos = todos.iter().map(|todo| (goal.id.clone(), todo.clone())).collect();
            changes.goal = Some(goal.clone());
            Ok(Imported {
                goal_id: goal.id,
                changed: !request.dry_run,
                dry_run: request.dry_run,
                objective: goal.objective,
                stopped: goal.stopped.is_some(),
                registered_agents: goal.agents,
                todos,
                held_gates: goal.holds.into_keys().collect(),
                quota: goal.quota.into(),
                spent_slots: changes
                    .runs
                    .iter()
                    .filter_map(|run| run.detail.slots)
                    .map(u64::from)
                    .sum(),
                left,
            })
        })
    }
}

fn chosen(state: &State<'_>, request: &ImportRequest) -> Result<PythonGoal> {
    let named = request.goal_id.as_ref();
    let mut goals = if named.is_some() { state.python_goals() } else { state.python_goals_here() };
    goals.retain(|goal| named.is_none_or(|id| goal.id == id.as_str()));
    if goals.len() > 1 {
        let ids: Vec<_> = goals.iter().map(|goal| format!("`{}`", goal.id)).collect();
        let cause =
            format!("the `loopx` Python package has several goals here: {}", ids.join(", "));
        return Err(Error::new(Code::GoalRequired, cause).advise("name one with `--goal-id`"));
    }
    goals.pop().ok_or_else(|| {
        let which = named.map_or("goal in this project".into(), |id| format!("goal `{id}`"));
        Error::new(Code::GoalNotFound, format_args!("the `loopx` Python package has no {which}"))
            .advise("run this in the project that holds its `.loopx/registry.json`, and see that the file is valid JSON")
    })
}

fn read_settings(
    state: &State<'_>,
    theirs: &PythonGoal,
    page: &str,
    goal: &mut Goal,
    left: &mut Vec<String>,
) {
    let (entry, name) = (&theirs.entry, "the goal".to_owned());
    let (coordination, quota, activation) =
        (&entry["coordination"], &entry["quota"], &entry["activation"]);
    let mut reader = Reader { record: coordination, name, left };
    (goal.agents, goal.write_scope) = (reader.all("registered_agents"), reader.all("write_scope"));
    let objective = page.lines().find_map(|line| line.strip_prefix("objective: "));
    let objective = objective.map(|it| serde_json::from_str(it).unwrap_or_else(|_| it.to_owned()));
    goal.objective = objective
        .as_deref()
        .or(entry["display_name"].as_str())
        .and_then(|it| reader.parse("objective", it));
    reader.record = activation;
    goal.stopped = (activation["state"] == "stopped").then(|| Stop {
        at: state.now,
        reason: reader.get("reason"),
        actor_kind: None,
    });
    goal.imported_from = Some(theirs.id.clone());
    let whole = |key: &str| quota[key].as_u64().and_then(|it| it.try_into().ok());
    let wanted = ConfigureGoalRequest {
        quota_compute: quota["compute"].as_f64(),
        quota_window_hours: whole("window_hours"),
        quota_slot_minutes: whole("slot_minutes"),
        ..ConfigureGoalRequest::default()
    };
    match configured(goal.quota, &wanted) {
        Ok(policy) => goal.quota = policy,
        Err(error) => left.push(format!("the quota: {error}")),
    }
    let allowed = quota["allowed_slots"].as_u64().filter(|it| *it != goal.quota.allowed_slots());
    left.extend(allowed.map(|it| {
        format!("the quota's own limit of {it} slots; here the limit follows from the share")
    }));
    for (key, rules) in [
        ("guards", &entry["guards"]),
        ("requires_parent_approval", &coordination["requires_parent_approval"]),
    ] {
        let rules: Vec<_> = rules
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| it.as_str()?.parse::<PublicText>().ok())
            .map(|it| it.to_string())
            .collect();
        left.extend(
            (!rules.is_empty())
                .then(|| format!("`{key}`, which agents are no longer told: {}", rules.join("; "))),
        );
    }
}

/// The unfinished todos, and the rejections that still hold.
fn read_todos(
    state: &State<'_>,
    records: &Value,
    goal: &mut Goal,
    left: &mut Vec<String>,
) -> Result<Vec<Todo>> {
    let (mut open, mut done) = (Vec::new(), Vec::new());
    for (index, record) in records.as_array().into_iter().flatten().enumerate() {
        let (name, mut own) =
            (format!("`{}`", record["todo_id"].as_str().unwrap_or("a todo")), Vec::new());
        let todo = Reader { record, name, left: &mut own }.todo(state, index)?;
        if todo.status == TodoStatus::Done {
            done.push(todo);
        } else {
            left.append(&mut own);
            open.push((record["updated_at"].as_str(), todo));
        }
    }
    // Their database lists todos by id.
    open.sort_by_key(|(updated_at, _)| *updated_at);
    done.sort_by_key(|todo| todo.detail.completed_at);
    let mut todos: Vec<_> = open.into_iter().map(|(_, todo)| todo).collect();
    let ids: BTreeSet<_> = todos.iter().map(|todo| todo.todo_id.clone()).collect();
    for Todo { detail, .. } in &mut todos {
        detail.unblocks_todo_id.take_if(|id| !ids.contains(id));
        goal.agents
            .extend([&detail.claimed_by, &detail.blocks_agent].into_iter().flatten().cloned());
    }
    let is_work = |todo: &&Todo| todo.task_class == TaskClass::Advancement;
    let last = done.iter().rfind(is_work).filter(|_| !todos.iter().any(|it| is_work(&it)));
    goal.ending =
        last.map(|it| if it.detail.no_follow_up { Ending::Closed } else { Ending::Unplanned });
    let (finished, mut answers) = (done.len(), BTreeMap::new());
    for gate in done.into_iter().filter(|it| it.detail.decision_outcome.is_some()) {
        answers.insert(
            gate.detail.unblocks_todo_id.as_ref().map_or(gate.text.clone(), ToString::to_string),
            gate,
        );
    }
    for gate in
        answers.into_values().filter(|it| it.detail.decision_outcome != Some(GateOutcome::Approve))
    {
        let subject = gate.detail.unblocks_todo_id.as_ref();
        match todos.iter_mut().find(|it| Some(&it.todo_id) == subject && it.role == Role::Agent) {
            Some(work) => {
                (work.status, work.detail.refused_by) =
                    (TodoStatus::Blocked, Some(gate.todo_id.clone()))
            }
            None if subject.is_some() => continue,
            None => {}
        }
        goal.note_answer(&gate);
        goal.user_todos_done += 1;
        todos.push(gate);
    }
    let finished = finished + ids.len() - todos.len();
    left.extend((finished > 0).then(|| format!("finished todos ({finished})")));
    Ok(todos)
}

/// Takes the gates that are held, and the spends that still count.
fn read_runs(
    state: &State<'_>,
    theirs: &PythonGoal,
    goal: &mut Goal,
    changes: &mut Changes,
    left: &mut Vec<String>,
) -> Result<()> {
    let window = SignedDuration::from_hours(goal.quota.window_hours.into());
    let mut runs = theirs.runs(state.now.checked_sub(window).unwrap_or(Timestamp::MIN))?;
    for (gate, reason) in &runs.holds {
        let reason = reason.parse().or_else(|_| "its reason could not be imported".parse())?;
        goal.holds.insert(gate.parse().or_else(|_| "imported".parse())?, reason);
    }
    runs.spends.sort_unstable();
    let mut earliest = Timestamp::MIN;
    for (at, slots) in runs.spends {
        // Their times are whole seconds, and here a run's time is its id.
        let generated_at = at.max(earliest);
        earliest = generated_at + SignedDuration::from_micros(1);
        changes.runs.push(Run {
            generated_at,
            goal_id: goal.id.clone(),
            classification: "quota_slot_spent".into(),
            recommended_action: "Imported from the `loopx` Python package.".into(),
            detail: RunDetail { slots: Some(slots), ..RunDetail::default() },
        });
    }
    let others = runs.count - changes.runs.len();
    left.extend((others > 0).then(|| format!("the history ({others} runs, with their rewards)")));
    Ok(())
}
