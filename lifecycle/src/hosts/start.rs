//! `start-goal`: from a task's text to a goal, an agent and a first todo.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::decision::{Asker, decide};
use crate::model::{Ending, Frontier, Goal, Role, named};
use crate::prompt::{Caller, profile_of};
use crate::store::{Changes, State, is_of_earlier_project};
use crate::todos::{self, AddTodoRequest};
use crate::{AgentId, GoalId, GoalState, Label, Lifecycle, PublicText, Result, TodoId};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartRequest {
    pub goal_text: PublicText,
    pub project: Option<PathBuf>,
    pub goal_id: Option<GoalId>,
    /// The agent's id; by default the host's name.
    pub agent_id: Option<AgentId>,
    pub host_surface: Option<Label>,
    /// Capabilities for the printed commands to repeat. They are not stored.
    #[serde(default)]
    pub available_capabilities: BTreeSet<Label>,
    /// Make the writes, instead of only listing them.
    #[serde(default)]
    pub execute: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct StartResult {
    pub read_only: bool,
    pub changed: bool,
    pub goal_id: GoalId,
    pub agent_id: AgentId,
    pub goal_text: PublicText,
    pub host_surface: Option<Label>,
    pub available_capabilities: BTreeSet<Label>,
    /// The task's todo, while that is stored and unfinished.
    pub todo_id: Option<TodoId>,
    pub guided_transaction: Transaction,
    /// The command that makes all the listed writes in one step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execute_command: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Transaction {
    pub writes_now: bool,
    /// What will keep the agent from running, even after the steps.
    pub blocked_by: Option<GoalState>,
    /// What is left to do.
    pub ordered_steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub id: StepId,
    pub purpose: &'static str,
    pub command: String,
}

named!(StepId {
    Connect = "connect_project",
    Register = "register_agent",
    AddTodo = "add_todo",
    Activate = "activate_host",
    Guard = "quota_guard",
});

impl Step {
    fn new(id: StepId, command: String) -> Self {
        let purpose = match id {
            StepId::Connect => "Connect the project",
            StepId::Register => "Register the agent",
            StepId::AddTodo => "Write the task as a todo",
            StepId::Activate => "Print the prompt to give the agent program once",
            StepId::Guard => "Start every turn with",
        };
        Self { id, purpose, command }
    }
}

/// The agent to use if none is named. It ignores the state, so a repeat means the same agent.
pub(crate) fn default_agent(host: Option<&Label>) -> Result<AgentId> {
    host.map_or("agent", Label::as_str).parse()
}

/// A [`StartResult`], with what the caller should hear besides.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Started {
    #[serde(flatten)]
    pub result: StartResult,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl State<'_> {
    /// The goal in which the task `text` is to run. Unless one is named, that is a new one where the
    /// project has no live goal. A task that is repeated stays in its goal.
    pub(crate) fn goal_for_task(
        &self,
        folder: Option<&Path>,
        named: Option<&GoalId>,
        text: &str,
    ) -> Result<Goal> {
        let goal = self.goal_of_project(folder, named)?;
        if named.is_some() || self.is_live(&goal)? {
            return Ok(goal);
        }
        let is_repeat =
            self.open_todos(&goal.id)?.iter().any(|todo| todos::same_words(&todo.text, text));
        if is_repeat && goal.stopped.is_none() && !is_of_earlier_project(&goal) {
            Ok(goal)
        } else {
            self.next_goal(goal.project)
        }
    }
}

/// `name` with the first number that no agent in the project of `goal` has had. A chat keeps its
/// name from one goal to the next.
fn fresh_agent(state: &State<'_>, goal: &Goal, name: &AgentId) -> Result<AgentId> {
    let mut goals = state.goals()?;
    goals.retain(|it| it.project == goal.project);
    let taken: BTreeSet<_> = goals
        .iter()
        .flat_map(|it| it.agents.union(&it.former_agents))
        .map(AgentId::as_str)
        .collect();
    let mut names = (1..=taken.len() + 1).map(|number| format!("{name}-{number}"));
    names.find(|it| !taken.contains(it.as_str())).unwrap_or_default().parse()
}

impl Lifecycle {
    pub fn start_goal(&self, request: &StartRequest) -> Result<StartResult> {
        self.start_task(request, false).map(|it| it.result)
    }

    /// With `new_agent`, the task goes to an agent with a fresh name, made from the usual one.
    pub fn start_task(&self, request: &StartRequest, new_agent: bool) -> Result<Started> {
        let (text, host) = (&request.goal_text, request.host_surface.as_ref());
        let name = request.agent_id.clone().map_or_else(|| default_agent(host), Ok)?;
        let (folder, capabilities) = (request.project.as_deref(), &request.available_capabilities);
        self.write("start_goal", !request.execute, |state, changes| {
            let mut frontier = state.frontier(state.goal_for_task(folder, request.goal_id.as_ref(), text.as_str())?)?;
            let agent = if new_agent { fresh_agent(state, &frontier.goal, &name)? } else { name.clone() };
            let mut notes = state.at(&state.project(folder)?).other_goals()?;
            notes.extend(passed_over(state, &frontier.goal)?);
            let (id, profile) = (frontier.goal.id.clone(), host.and_then(profile_of));
            let caller =
                Caller { lifecycle: self, goal: &id, agent: &agent, profile, capabilities };
            let is_under_way = is_under_way(&frontier, text);

            // Each write is listed as the command that would make it.
            let mut writes = Vec::new();
            let is_new_objective = frontier.goal.objective.is_none() || has_ended(&frontier);
            if is_new_objective && frontier.goal.objective.as_ref() != Some(text) {
                frontier.goal.objective = Some(text.clone());
                writes.push(caller.connect(folder, Some(text)));
            }
            if frontier.goal.agents.insert(agent.clone()) {
                writes.push(caller.register());
            }
            let mut first = AddTodoRequest::new(Role::Agent, text.clone());
            first.claimed_by = Some(agent.clone());
            let (mut goal, mut drafted) = (frontier.goal.clone(), Changes::default());
            let (todo, is_new) = todos::add_to(state, &mut drafted, &mut goal, &first)?;
            let adds_todo = is_new && !is_under_way;
            match todo.detail.claimed_by.as_ref().filter(|_| !is_new) {
                Some(owner) if *owner != agent => notes.push(format!("`{owner}` has this task already; if that is you, go on with `--agent-id {owner}`")),
                None if new_agent && !is_new && frontier.leaseholder(&todo, state.now).is_none() => {
                    let mut claimed = todo.clone();
                    claimed.detail.claimed_by = Some(agent.clone());
                    changes.todos.push((id.clone(), claimed));
                    frontier.catch_up(&changes.todos);
                }
                _ if new_agent && is_under_way => notes.push("this task has gone on to later todos; `status` says who has them".into()),
                _ => {}
            }
            let todo_id = (!is_new || adds_todo && request.execute).then(|| todo.todo_id.clone());
            if adds_todo {
                (frontier.goal, *changes) = (goal, drafted);
                frontier.todos.push(todo);
                writes.push(caller.add_todo(text));
            }
            let changed = !writes.is_empty();
            changes.goal = changed.then(|| frontier.goal.clone());

            let asker = Asker { capabilities, ..Asker::of(Some(&agent)) };
            let goal_state = decide(&frontier, &asker, state.now).state();
            let mut steps = if request.execute { Vec::new() } else { writes };
            steps.extend(caller.prompt_command().map(|it| Step::new(StepId::Activate, it)));
            steps.push(Step::new(StepId::Guard, caller.guard_command()));
            let result = StartResult {
                read_only: !request.execute,
                changed,
                goal_id: id.clone(),
                agent_id: agent.clone(),
                goal_text: text.clone(),
                host_surface: host.cloned(),
                available_capabilities: capabilities.clone(),
                todo_id,
                guided_transaction: Transaction {
                    writes_now: request.execute && changed,
                    blocked_by: (goal_state != GoalState::Eligible).then_some(goal_state),
                    ordered_steps: steps,
                },
                execute_command: (!request.execute).then(|| caller.execute(request)),
            };
            Ok(Started { result, notes })
        })
    }
}

/// Where `goal` is new, a note on each unfinished goal of its project that makes room for it.
fn passed_over(state: &State<'_>, goal: &Goal) -> Result<Vec<String>> {
    let mut goals = state.goals()?;
    let is_new = goals.iter().all(|it| it.id != goal.id);
    goals.retain(|it| {
        is_new && it.project == goal.project && it.stopped.is_none() && it.is_at_rest()
    });
    Ok(goals
        .iter()
        .map(|it| format!("the goal `{}` is paused, so this task has a goal of its own", it.id))
        .collect())
}

fn has_ended(frontier: &Frontier) -> bool {
    frontier.todos.is_empty() && frontier.goal.ending == Some(Ending::Closed)
}

/// Whether the task has gone on to later todos. Once it has ended, the same words start it anew.
fn is_under_way(frontier: &Frontier, text: &PublicText) -> bool {
    let goal = &frontier.goal;
    goal.objective.as_ref() == Some(text) && goal.agent_todos_done > 0 && !has_ended(frontier)
}

impl Caller<'_> {
    pub(crate) fn connect(&self, folder: Option<&Path>, objective: Option<&PublicText>) -> Step {
        let command = self.on_goal(&["bootstrap"]).each("--project", folder.map(Path::display));
        Step::new(StepId::Connect, command.each("--objective", objective).line())
    }

    pub(crate) fn register(&self) -> Step {
        let command = self.on_goal(&["register-agent", "--execute"]).agent(self.agent);
        Step::new(StepId::Register, command.line())
    }

    fn add_todo(&self, text: &PublicText) -> Step {
        let add = self.on_goal(&["todo", "add"]).flag("--role", "agent");
        Step::new(StepId::AddTodo, add.flag("--claimed-by", self.agent).flag("--text", text).line())
    }

    fn execute(&self, request: &StartRequest) -> String {
        self.on_goal(&["start-goal", "--execute"])
            .agent(self.agent)
            .each("--project", request.project.as_deref().map(Path::display))
            .each("--host-surface", &request.host_surface)
            .each("--available-capability", self.capabilities)
            .flag("--goal-text", &request.goal_text)
            .line()
    }
}
