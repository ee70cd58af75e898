//! The state as one transaction sees it. No query here grows with finished work.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::de::DeserializeOwned;

use super::command::Command;
use super::failure::damaged;
use super::location::Location;
use super::project;
use crate::decision::{Asker, decide};
use crate::model::{Frontier, Goal, Lease, Run, RunDetail, Spend, TaskClass, Todo};
use crate::{AgentId, Code, Error, GoalId, Label, Result, TodoId};

const TICK: SignedDuration = SignedDuration::from_micros(1);

pub(crate) struct State<'a> {
    pub(super) location: &'a Location,
    /// The folder that the caller is in.
    pub(crate) here: Option<&'a Path>,
    pub(super) invocation: &'a [String],
    pub(super) connection: &'a Connection,
    /// The time at which the transaction got its lock, in whole microseconds.
    pub(crate) now: Timestamp,
}

impl State<'_> {
    /// The start of a command that acts on this state.
    pub(crate) fn command(&self, words: &[&str]) -> Command {
        Command::new(self.invocation, words)
    }

    /// The same state, for a caller in the folder `here`.
    pub(crate) fn at<'b>(&'b self, here: &'b Path) -> State<'b> {
        State { here: Some(here), ..*self }
    }

    /// The records that `sql` selects as its one column.
    fn records<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare(sql)?;
        let texts = statement.query_map(params, |row| row.get::<_, String>(0))?;
        let unreadable = |_| damaged("a record cannot be read");
        texts.map(|text| serde_json::from_str(&text?).map_err(unreadable)).collect()
    }

    pub(crate) fn goals(&self) -> Result<Vec<Goal>> {
        self.records("SELECT record FROM goals ORDER BY id", [])
    }

    pub(crate) fn find_goal(&self, id: &GoalId) -> Result<Option<Goal>> {
        Ok(self.records("SELECT record FROM goals WHERE id = ?", [id.as_str()])?.pop())
    }

    /// The goals of the innermost project that the caller is in.
    pub(crate) fn goals_here(&self) -> Result<Vec<Goal>> {
        let mut goals = self.goals()?;
        goals.retain(|goal| self.is_inside(goal));
        let innermost = goals.iter().map(|goal| goal.project.clone()).max();
        goals.retain(|goal| Some(&goal.project) == innermost.as_ref());
        Ok(goals)
    }

    pub(crate) fn is_inside(&self, goal: &Goal) -> bool {
        self.here.is_some_and(|here| project::contains(&goal.project, here))
    }

    /// The goal that is named, else those of the caller's project, else all.
    pub(crate) fn goals_in_view(&self, named: Option<&GoalId>) -> Result<Vec<Goal>> {
        if named.is_some() {
            return Ok(vec![self.goal(named)?]);
        }
        let here = self.goals_here()?;
        if here.is_empty() { self.goals() } else { Ok(here) }
    }

    pub(crate) fn goal_required(&self, cause: &str) -> Error {
        let message = format!("{cause}, so `--goal-id` is needed");
        self.suggest_goals(Error::new(Code::GoalRequired, message))
    }

    pub(super) fn suggest_goals(&self, error: Error) -> Error {
        error.try_running("to see the goals", self.command(&["registry"]).line())
    }

    pub(crate) fn require_agent(&self, goal: &Goal, agent: &AgentId) -> Result<()> {
        if goal.agents.contains(agent) {
            return Ok(());
        }
        let cause = format!("`{agent}` is not an agent of the goal `{}`", goal.id);
        Err(Error::new(Code::ActorNotRegistered, cause)
            .try_running("to register it", self.register_command(goal, agent.as_str())))
    }

    pub(crate) fn register_command(&self, goal: &Goal, agent: &str) -> String {
        self.command(&["register-agent"]).goal(&goal.id).agent(agent).words(&["--execute"]).line()
    }

    /// Fails if a request names a todo that the goal does not have.
    pub(crate) fn require_todo(&self, goal: &GoalId, named: Option<&TodoId>) -> Result<()> {
        named.map_or(Ok(()), |id| self.todo(goal, id).map(drop))
    }

    pub(crate) fn frontier(&self, goal: Goal) -> Result<Frontier> {
        let id = goal.id.as_str();
        let start = self
            .now
            .saturating_sub(SignedDuration::from_hours(goal.quota.window_hours.into()))
            .unwrap_or(Timestamp::MIN);
        let mut statement = self
            .connection
            .prepare("SELECT at, slots FROM spends WHERE goal = ? AND at > ? ORDER BY at")?;
        let rows = statement
            .query_map(params![id, start.as_microsecond()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let spend = |(at, slots)| {
            Ok(Spend { at: Timestamp::from_microsecond(at).map_err(damaged)?, slots })
        };
        Ok(Frontier {
            todos: self.open_todos(&goal.id)?,
            leases: self.held_leases(&goal.id)?,
            spends: rows.map(|row| spend(row?)).collect::<Result<_>>()?,
            goal,
        })
    }

    /// The goal's unfinished todos, oldest first.
    pub(crate) fn open_todos(&self, goal: &GoalId) -> Result<Vec<Todo>> {
        let sql = "SELECT record FROM todos WHERE goal = ? AND done = 0 ORDER BY seq";
        self.records(sql, [goal.as_str()])
    }

    /// A page of the goal's finished todos, newest first.
    pub(crate) fn done_todos(&self, goal: &GoalId, limit: i64, skip: i64) -> Result<Vec<Todo>> {
        let sql = "SELECT record FROM todos WHERE goal = ? AND done = 1 \
                   ORDER BY seq DESC LIMIT ? OFFSET ?";
        self.records(sql, params![goal.as_str(), limit, skip])
    }

    /// The closed gates that asked about the todo `work`, oldest first.
    pub(crate) fn closed_gates_of(&self, goal: &GoalId, work: &TodoId) -> Result<Vec<Todo>> {
        let sql = "SELECT record FROM todos WHERE goal = ? AND done = 1 AND instr(record, ?) ORDER BY seq";
        let mut gates: Vec<Todo> = self.records(sql, [goal.as_str(), work.as_str()])?;
        gates.retain(|it| {
            it.task_class == TaskClass::UserGate
                && it.detail.unblocks_todo_id.as_ref() == Some(work)
        });
        Ok(gates)
    }

    pub(crate) fn find_todo(&self, goal: &GoalId, id: &str) -> Result<Option<Todo>> {
        let sql = "SELECT record FROM todos WHERE goal = ? AND id = ?";
        Ok(self.records(sql, [goal.as_str(), id])?.pop())
    }

    pub(crate) fn todo(&self, goal: &GoalId, id: &TodoId) -> Result<Todo> {
        if let Some(todo) = self.find_todo(goal, id.as_str())? {
            return Ok(todo);
        }
        let error =
            Error::new(Code::TodoNotFound, format_args!("the goal `{goal}` has no todo `{id}`"));
        for other in self.goals_here()? {
            if self.find_todo(&other.id, id.as_str())?.is_some() {
                return Err(error.advise(format_args!(
                    "another goal here has it; pass `--goal-id {}`",
                    other.id
                )));
            }
        }
        Err(error
            .try_running("to see its todos", self.command(&["todo", "list"]).goal(goal).line()))
    }

    /// The leases that are not released; some may have expired.
    pub(crate) fn held_leases(&self, goal: &GoalId) -> Result<Vec<Lease>> {
        self.records(
            "SELECT record FROM leases INDEXED BY leases_by_state WHERE goal = ? AND released = 0",
            [goal.as_str()],
        )
    }

    pub(crate) fn lease(&self, goal: &GoalId, todo: &TodoId) -> Result<Option<Lease>> {
        let sql = "SELECT record FROM leases WHERE goal = ? AND todo = ?";
        Ok(self.records(sql, [goal.as_str(), todo.as_str()])?.pop())
    }

    /// The goal's latest runs, or the latest before `end`, newest first.
    pub(crate) fn runs(
        &self,
        goal: &GoalId,
        end: Option<Timestamp>,
        most: u32,
    ) -> Result<Vec<Run>> {
        let sql = "SELECT record FROM runs WHERE goal = ? AND at < ? ORDER BY at DESC LIMIT ?";
        let end = end.map_or(i64::MAX, Timestamp::as_microsecond);
        self.records(sql, params![goal.as_str(), end, most])
    }

    pub(crate) fn run_at(&self, goal: &GoalId, at: Timestamp) -> Result<Option<Run>> {
        let sql = "SELECT record FROM runs WHERE goal = ? AND at = ?";
        Ok(self.records(sql, params![goal.as_str(), at.as_microsecond()])?.pop())
    }

    /// The next entry of the history, for a write that leaves the goal as `after`.
    pub(crate) fn new_run(&self, after: &Frontier, class: &str, detail: RunDetail) -> Result<Run> {
        // A run's time is its id, so it must be later than the last run's even if the clock is not.
        let last = self.runs(&after.goal.id, None, 1)?.pop();
        let earliest = last.and_then(|run| run.generated_at.checked_add(TICK).ok());
        let decision = decide(after, &Asker::of(detail.agent_id.as_ref()), self.now);
        Ok(Run {
            generated_at: earliest.map_or(self.now, |earliest| earliest.max(self.now)),
            goal_id: after.goal.id.clone(),
            classification: class.to_owned(),
            recommended_action: decision.recommended_action(),
            detail,
        })
    }

    /// A number that grows with each write to the goal.
    pub(crate) fn revision(&self, goal: &GoalId) -> Result<i64> {
        let last = "SELECT seq FROM events WHERE goal = ? ORDER BY seq DESC LIMIT 1";
        let found = self.connection.query_row(last, [goal.as_str()], |row| row.get(0));
        Ok(found.optional()?.unwrap_or(0))
    }

    pub(crate) fn has_spent_turn(&self, goal: &GoalId, agent: &str, turn: &Label) -> Result<bool> {
        let mut statement = self
            .connection
            .prepare("SELECT 1 FROM spends WHERE goal = ? AND agent = ? AND turn = ?")?;
        Ok(statement.exists([goal.as_str(), agent, turn.as_str()])?)
    }
}
