//! Which goal a command means, and what the caller should know of the others.

use std::path::Path;

use super::{State, project};
use crate::model::{Ending, Goal};
use crate::{Code, Error, GoalId, Lifecycle, Result};

impl State<'_> {
    /// The goal that is named, else the [live one](Self::live_among) of the caller's project.
    pub(crate) fn goal(&self, named: Option<&GoalId>) -> Result<Goal> {
        let Some(id) = named else {
            return self
                .live_among(self.goals_here()?)?
                .map_or_else(|| Err(self.no_goal_here()?), Ok);
        };
        self.find_goal(id)?.ok_or_else(|| {
            if self.python_goals().iter().all(|goal| goal.id != id.as_str()) {
                let cause = format!("there is no goal `{id}`");
                return self.suggest_goals(Error::new(Code::GoalNotFound, cause));
            }
            let cause = format!(
                "the goal `{id}` belongs to the `loopx` Python package, which keeps its own state"
            );
            Error::new(Code::ReferenceGoal, cause).try_running(
                "use that program, or bring the goal over",
                self.import_command(id.as_str()),
            )
        })
    }

    /// The one of a project's `goals` that is live. Where none is, the one that was written last,
    /// so that the turn which ends a goal can still be closed.
    pub(crate) fn live_among(&self, mut goals: Vec<Goal>) -> Result<Option<Goal>> {
        if goals.len() < 2 {
            return Ok(goals.pop());
        }
        let mut ranked = Vec::new();
        for goal in goals {
            ranked.push((self.is_live(&goal)?, self.revision(&goal.id)?, goal));
        }
        let live: Vec<_> =
            ranked.iter().filter(|(is_live, ..)| *is_live).map(|(.., it)| it.id.as_str()).collect();
        if let [one, other, ..] = live[..] {
            return Err(self.goal_required(&format!(
                "this project has several live goals, such as `{one}` and `{other}`"
            )));
        }
        Ok(ranked
            .into_iter()
            .max_by_key(|(is_live, revision, _)| (*is_live, *revision))
            .map(|(.., goal)| goal))
    }

    /// Whether a new task would run in `goal`: it is neither stopped, paused nor complete, and its
    /// repository is still the same.
    pub(crate) fn is_live(&self, goal: &Goal) -> Result<bool> {
        Ok(!goal.is_at_rest() && !is_of_earlier_project(goal) && !self.has_ended(goal)?)
    }

    pub(crate) fn has_ended(&self, goal: &Goal) -> Result<bool> {
        let is_closed = goal.ending == Some(Ending::Closed);
        Ok(is_closed
            && self
                .open_todos(&goal.id)?
                .iter()
                .all(|todo| todo.detail.expires_at.is_some_and(|end| end <= self.now)))
    }

    /// Whether the goal is more than a name, so that an import must not take its place.
    pub(crate) fn is_used(&self, goal: &Goal) -> Result<bool> {
        let has_todos =
            !self.open_todos(&goal.id)?.is_empty() || !self.done_todos(&goal.id, 1, 0)?.is_empty();
        Ok(has_todos
            || goal.imported_from.is_some()
            || !goal.holds.is_empty()
            || !self.is_inside(goal))
    }

    fn no_goal_here(&self) -> Result<Error> {
        let error = self.goal_required("no goal is connected to this folder");
        Ok(match (self.moved_goals()?.first(), self.python_goals_here().first()) {
            (Some(goal), _) => error.try_running(
                format_args!("if the project of `{}` has moved here", goal.id),
                self.reconnect_command(goal),
            ),
            (_, Some(goal)) => error.try_running(
                "the `loopx` Python package has a goal here; to bring it over",
                self.import_command(&goal.id),
            ),
            _ => error,
        })
    }

    /// The unfinished goals whose project is gone, and seems to be the caller's.
    fn moved_goals(&self) -> Result<Vec<Goal>> {
        let Some(here) = self.here.map(project::identify) else { return Ok(Vec::new()) };
        let (times, mut moved): (Vec<_>, _) = (project::made_at(&here).collect(), Vec::new());
        for goal in self.goals()? {
            let is_alike = goal.project_made_at.is_some_and(|it| times.contains(&it))
                || goal.project.file_name() == here.file_name();
            if is_alike
                && goal.project.try_exists().is_ok_and(|exists| !exists)
                && !self.has_ended(&goal)?
            {
                moved.push(goal);
            }
        }
        Ok(moved)
    }

    fn reconnect_command(&self, goal: &Goal) -> String {
        self.command(&["bootstrap"]).goal(&goal.id).words(&["--reconnect"]).line()
    }

    fn import_command(&self, id: &str) -> String {
        self.command(&["import-goal"]).goal(id).line()
    }

    /// See [`Lifecycle::other_goals`].
    pub(crate) fn other_goals(&self) -> Result<Vec<String>> {
        let (goals, mut notes) = (self.goals()?, Vec::new());
        for python in self.python_goals_here() {
            let (id, command) = (&python.id, self.import_command(&python.id));
            if goals.iter().all(|goal| goal.imported_from.as_ref() != Some(id)) {
                let ours = goals.iter().find(|goal| goal.id.as_str() == id);
                let is_taken = ours.map(|it| self.is_used(it)).transpose()? == Some(true);
                let more = if is_taken {
                    ", with `--as` and a new id, since a goal here has the same"
                } else {
                    ""
                };
                notes.push(format!("the `loopx` Python package has the goal `{id}` in this project, which this program does not run; to bring it over: `{command}`{more}"));
            }
        }
        for goal in self.moved_goals()? {
            let (id, command) = (&goal.id, self.reconnect_command(&goal));
            notes.push(format!("the project of the goal `{id}` is gone from its place; if it has moved here: `{command}`"));
        }
        for goal in self
            .goals_here()?
            .iter()
            .filter(|goal| goal.stopped.is_none() && is_of_earlier_project(goal))
        {
            let (id, command) = (&goal.id, self.reconnect_command(goal));
            notes.extend((!self.has_ended(goal)?).then(|| {
                format!("the goal `{id}` is of an earlier repository at this path, so it gets no new tasks; if this is the same project: `{command}`")
            }));
        }
        Ok(notes)
    }
}

impl Lifecycle {
    /// A sentence for each goal that may concern the project in `folder`, by default the caller's,
    /// and that commands here pass over: the Python LoopX's, and those of a moved or replaced project.
    pub fn other_goals(&self, folder: Option<&Path>) -> Vec<String> {
        let here = self.here.as_ref().map(|here| here.join(folder.unwrap_or(Path::new(""))));
        #[expect(
            clippy::redundant_closure_for_method_calls,
            reason = "the method is for one lifetime"
        )]
        Self { here, ..self.clone() }.read(|state| state.other_goals()).unwrap_or_default()
    }
}

/// Whether the goal's project was deleted, and another made at its path.
pub(crate) fn is_of_earlier_project(goal: &Goal) -> bool {
    let mut times = project::made_at(&goal.project).peekable();
    goal.project_made_at.is_some_and(|then| times.peek().is_some() && times.all(|it| it != then))
}
