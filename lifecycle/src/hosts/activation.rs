//! The start of a host's session: which goal and agent are meant, and whether they should run.

use std::io::ErrorKind;

use serde::Serialize;

use crate::contract::{GoalBoundary, InteractionContract, NextAction};
use crate::model::Goal;
use crate::store::State;
use crate::{AgentId, Code, Error, GoalId, GoalState, Lifecycle, Result, ShouldRunRequest};

const SCHEMA: &str = "loopx_hook_activation_v0";
/// The most ids that are offered. This many fit in a host's context, however long they are.
const CHOICES: usize = 8;

/// The names come from a host's settings and apply in every folder, so they stay unchecked until
/// the folder turns out to be a project.
#[derive(Clone, Copy, Debug, Default)]
pub struct ActivationRequest<'a> {
    pub goal_id: Option<&'a str>,
    pub agent_id: Option<&'a str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Activation {
    pub schema_version: &'static str,
    pub goal_id: Option<GoalId>,
    pub agent_id: Option<AgentId>,
    pub should_run: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Guarded(Box<Guarded>),
    Unresolved(Unresolved),
    /// The state cannot be read.
    Unhealthy(Unresolved),
}

#[derive(Clone, Debug, Serialize)]
pub struct Guarded {
    pub state: GoalState,
    pub reason: &'static str,
    pub quota_guard_command: String,
    /// What to do in this turn. `None` only where the output has no room for it.
    #[serde(flatten)]
    pub turn: Option<Turn>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Turn {
    pub interaction_contract: InteractionContract,
    pub goal_boundary: GoalBoundary,
    pub agent_lane_next_action: Option<NextAction>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unresolved {
    pub reason_code: Code,
    pub reason: String,
    /// The goals to choose from; or, once `goal_id` is known, that goal's agents.
    pub choices: Vec<String>,
    /// How many more were left out of the list.
    pub more_choices: usize,
    /// `GOAL` and `AGENT` stand for what the user chooses.
    pub next_command: String,
}

impl Activation {
    fn withheld(goal_id: Option<GoalId>, outcome: Outcome) -> Self {
        Self { schema_version: SCHEMA, goal_id, agent_id: None, should_run: false, outcome }
    }
}

impl Unresolved {
    fn new(error: Error, mut choices: Vec<String>, next_command: String) -> Self {
        let more_choices = choices.len().saturating_sub(CHOICES);
        choices.truncate(CHOICES);
        Self { reason_code: error.code, reason: error.message, choices, more_choices, next_command }
    }
}

impl Lifecycle {
    /// `None` outside a connected project. It never guesses, and never fails: a session starts
    /// whatever the state is like.
    pub fn activate(&self, request: ActivationRequest<'_>) -> Option<Activation> {
        let found = self.location.database.try_exists().map_err(|error| error.kind());
        if matches!(found, Ok(false) | Err(ErrorKind::NotADirectory)) {
            return None;
        }
        self.try_to_activate(request).unwrap_or_else(|error| {
            // Nothing else says that this folder is a project.
            request.goal_id?;
            let fault = Unresolved::new(error, Vec::new(), self.command(&["doctor"]).line());
            Some(Activation::withheld(None, Outcome::Unhealthy(fault)))
        })
    }

    fn try_to_activate(&self, request: ActivationRequest<'_>) -> Result<Option<Activation>> {
        self.read(|state| {
            let goals = state.goals_here()?;
            if goals.is_empty() {
                return Ok(None);
            }
            let Some(goal) = &choose_goal(state, &goals, request.goal_id)? else {
                return Ok(Some(self.without_goal(&goals, request)));
            };
            Ok(Some(match choose_agent(state, goal, request.agent_id) {
                Ok(agent) => self.guarded(state, goal, agent)?,
                Err(error) => self.without_agent(state, goal, error),
            }))
        })
    }

    fn guarded(&self, state: &State<'_>, goal: &Goal, agent: AgentId) -> Result<Activation> {
        let quota_guard_command = self.plain_guard(&goal.id, &agent);
        let request = ShouldRunRequest {
            goal_id: Some(goal.id.clone()),
            agent_id: Some(agent),
            ..ShouldRunRequest::default()
        };
        let answer = self.should_run_in(state, &request)?;
        Ok(Activation {
            schema_version: SCHEMA,
            goal_id: request.goal_id,
            agent_id: request.agent_id,
            should_run: answer.should_run,
            outcome: Outcome::Guarded(Box::new(Guarded {
                state: answer.state,
                reason: answer.reason,
                quota_guard_command,
                turn: Some(Turn {
                    interaction_contract: answer.interaction_contract,
                    goal_boundary: answer.goal_boundary,
                    agent_lane_next_action: answer.agent_lane_next_action,
                }),
            })),
        })
    }

    fn without_goal(&self, goals: &[Goal], request: ActivationRequest<'_>) -> Activation {
        let error = match request.goal_id {
            Some(_) => Error::new(Code::GoalNotFound, "the named goal is not of this project"),
            None => Error::new(Code::GoalRequired, "this project has several goals"),
        };
        let choices = goals.iter().map(|goal| goal.id.to_string()).collect();
        let agent = request.agent_id.and_then(|name| name.parse::<AgentId>().ok());
        let command = self.plain_guard("GOAL", agent.as_ref().map_or("AGENT", AgentId::as_str));
        Activation::withheld(None, Outcome::Unresolved(Unresolved::new(error, choices, command)))
    }

    fn without_agent(&self, state: &State<'_>, goal: &Goal, mut error: Error) -> Activation {
        let command = match error.command.take() {
            Some(command) => command,
            None if goal.agents.is_empty() => state.register_command(goal, "AGENT"),
            None => self.plain_guard(&goal.id, "AGENT"),
        };
        let choices = goal.agents.iter().map(AgentId::to_string).collect();
        let unresolved = Unresolved::new(error, choices, command);
        Activation::withheld(Some(goal.id.clone()), Outcome::Unresolved(unresolved))
    }
}

/// The goal that is named, else the live one.
fn choose_goal(state: &State<'_>, goals: &[Goal], named: Option<&str>) -> Result<Option<Goal>> {
    if let Some(name) = named {
        return Ok(goals.iter().find(|goal| goal.id.as_str() == name.trim()).cloned());
    }
    match state.live_among(goals.to_vec()) {
        Err(error) if error.code == Code::GoalRequired => Ok(None),
        found => found,
    }
}

/// The agent that is named, else the goal's only agent.
fn choose_agent(state: &State<'_>, goal: &Goal, named: Option<&str>) -> Result<AgentId> {
    if let Some(name) = named {
        // The parser's own message would repeat a value of any length.
        let agent = name.parse().map_err(|_| Error::invalid("the agent's name is not an id"))?;
        return state.require_agent(goal, &agent).map(|()| agent);
    }
    let mut agents = goal.agents.iter();
    match (agents.next(), agents.next()) {
        (Some(only), None) => Ok(only.clone()),
        (Some(_), Some(_)) => Err(Error::new(Code::ActorRequired, "the goal has several agents")),
        (None, _) => Err(Error::new(Code::ActorNotRegistered, "the goal has no agent yet")),
    }
}
