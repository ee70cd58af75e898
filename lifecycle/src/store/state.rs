//! The state as one transaction sees it. No query here grows with finished work.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::de::DeserializeOwned;

use crate::model::{Goal, Lease, Run, Spend, Todo};
use crate::store::{damaged, project};
use crate::{AgentId, Code, Error, GoalId, Label, Lifecycle, Result, TodoId};

pub(crate) struct State<'a> {
    pub(crate) lifecycle: &'a Lifecycle,
    pub(crate) connection: &'a Connection,
    /// Taken once the transaction has its lock, in whole microseconds.
    pub(crate) now: Timestamp,
}

/// All that is unfinished in a goal, which is all that a decision needs.
#[derive(Clone, Debug)]
pub(crate) struct Frontier {
    pub(crate) goal: Goal,
    /// Not done, oldest first.
    pub(crate) todos: Vec<Todo>,
    /// Not released; some may have expired.
    pub(crate) leases: Vec<Lease>,
    /// At least those in the window, oldest first.
    pub(crate) spends: Vec<Spend>,
}

impl<'a> State<'a> {
    pub(crate) fn new(lifecycle: &'a Lifecycle, connection: &'a Connection) -> Self {
        let now = (lifecycle.clock)();
        Self {
            lifecycle,
            connection,
            now: Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now),
        }
    }

    /// The records that `sql` selects as its one column.
    pub(crate) fn records<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare(sql)?;
        let texts = statement.query_map(params, |row| row.get::<_, String>(0))?;
        let parse = |text: String| {
            crate::text::loading(|| serde_json::from_str(&text))
                .map_err(|_| damaged("a record cannot be read"))
        };
        texts.map(|text| parse(text?)).collect()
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
        self.lifecycle.here.as_ref().is_some_and(|here| project::contains(&goal.project, here))
    }

    /// The goal that is named, else the only one of the caller's project.
    pub(crate) fn goal(&self, named: Option<&GoalId>) -> Result<Goal> {
        let lifecycle = self.lifecycle;
        let list =
            |error: Error| error.try_running("to see the goals", lifecycle.command(&["registry"]));
        let Some(id) = named else {
            return <[Goal; 1]>::try_from(self.goals_here()?).map(|[goal]| goal).map_err(|goals| {
                let cause = if goals.is_empty() {
                    "no goal is connected to this folder"
                } else {
                    "this project has several goals"
                };
                list(Error::new(
                    Code::GoalRequired,
                    format_args!("{cause}, so `--goal-id` is needed"),
                ))
            });
        };
        self.find_goal(id)?.ok_or_else(|| {
            if !lifecycle.location.reference_knows(id, lifecycle.here.as_deref()) {
                return list(Error::new(
                    Code::GoalNotFound,
                    format_args!("there is no goal `{id}`"),
                ));
            }
            Error::new(
                Code::ReferenceGoal,
                format_args!(
                    "only the Python LoopX knows the goal `{id}`, and the two keep separate state"
                ),
            )
            .try_running(
                "use that program, or start the goal afresh here, in its project",
                lifecycle.command(&["bootstrap", "--goal-id", id.as_str()]),
            )
        })
    }

    pub(crate) fn require_agent(&self, goal: &Goal, agent: &AgentId) -> Result<()> {
        if goal.agents.contains(agent) {
            return Ok(());
        }
        let register = [
            "register-agent",
            "--goal-id",
            goal.id.as_str(),
            "--agent-id",
            agent.as_str(),
            "--execute",
        ];
        Err(Error::new(
            Code::ActorNotRegistered,
            format_args!("`{agent}` is not an agent of the goal `{}`", goal.id),
        )
        .try_running("to register it", self.lifecycle.command(&register)))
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

    /// Those that are not done, oldest first.
    pub(crate) fn open_todos(&self, goal: &GoalId) -> Result<Vec<Todo>> {
        self.records(
            "SELECT record FROM todos WHERE goal = ? AND done = 0 ORDER BY seq",
            [goal.as_str()],
        )
    }

    /// The last that were added, newest first.
    pub(crate) fn done_todos(&self, goal: &GoalId, limit: u32) -> Result<Vec<Todo>> {
        self.records(
            "SELECT record FROM todos WHERE goal = ? AND done = 1 ORDER BY seq DESC LIMIT ?",
            params![goal.as_str(), limit],
        )
    }

    pub(crate) fn find_todo(&self, goal: &GoalId, id: &str) -> Result<Option<Todo>> {
        Ok(self
            .records("SELECT record FROM todos WHERE goal = ? AND id = ?", [goal.as_str(), id])?
            .pop())
    }

    pub(crate) fn todo(&self, goal: &GoalId, id: &TodoId) -> Result<Todo> {
        self.find_todo(goal, id.as_str())?.ok_or_else(|| {
            Error::new(Code::TodoNotFound, format_args!("the goal `{goal}` has no todo `{id}`"))
                .try_running(
                    "to see its todos",
                    self.lifecycle.command(&["todo", "list", "--goal-id", goal.as_str()]),
                )
        })
    }

    /// Those that are not released; some may have expired.
    pub(crate) fn held_leases(&self, goal: &GoalId) -> Result<Vec<Lease>> {
        self.records(
            "SELECT record FROM leases INDEXED BY leases_by_state WHERE goal = ? AND released = 0",
            [goal.as_str()],
        )
    }

    pub(crate) fn lease(&self, goal: &GoalId, todo: &TodoId) -> Result<Option<Lease>> {
        Ok(self
            .records(
                "SELECT record FROM leases WHERE goal = ? AND todo = ?",
                [goal.as_str(), todo.as_str()],
            )?
            .pop())
    }

    /// Newest first.
    pub(crate) fn runs(&self, goal: &GoalId, limit: u32) -> Result<Vec<Run>> {
        self.records(
            "SELECT record FROM runs WHERE goal = ? ORDER BY at DESC LIMIT ?",
            params![goal.as_str(), limit],
        )
    }

    pub(crate) fn run_at(&self, goal: &GoalId, at: Timestamp) -> Result<Option<Run>> {
        Ok(self
            .records(
                "SELECT record FROM runs WHERE goal = ? AND at = ?",
                params![goal.as_str(), at.as_microsecond()],
            )?
            .pop())
    }

    /// Now, or just after the last run where the clock has not passed it.
    pub(crate) fn next_run_time(&self, goal: &GoalId) -> Result<Timestamp> {
        let after = self
            .runs(goal, 1)?
            .pop()
            .and_then(|last| last.generated_at.checked_add(SignedDuration::from_micros(1)).ok());
        Ok(after.map_or(self.now, |after| after.max(self.now)))
    }

    /// Grows with each write to the goal.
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
