//! The state on disk, and the two kinds of transaction on it.
//!
//! A write is a function that reads the state and lists its changes. A preview is that function
//! with the list thrown away, so it needs no more access than a read.

mod changes;
mod choice;
mod command;
mod database;
mod failure;
mod health;
mod location;
mod own_folders;
pub(crate) mod project;
pub(crate) mod python;
mod state;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, params};

pub(crate) use changes::Changes;
pub(crate) use choice::is_of_earlier_project;
pub(crate) use command::Command;
pub use database::FORMAT;
use database::{apply, begin, create, empty, json};
pub use location::Location;
pub(crate) use state::State;

use crate::{GoalId, Result};

/// One caller's access to the state. Every operation is a method of it.
#[derive(Clone)]
pub struct Lifecycle {
    pub location: Location,
    /// The folder that the caller is in. It decides the goal where none is named.
    pub here: Option<PathBuf>,
    /// The words that every printed command starts with.
    pub invocation: Vec<String>,
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// Set for one call through a facade.
    pub(crate) write_check: Option<Arc<dyn WriteCheck>>,
    /// How long a transaction waits for another process.
    pub(crate) patience: Duration,
}

/// Can refuse a write from inside its transaction, before and after its changes are listed.
pub(crate) trait WriteCheck: Send + Sync {
    /// Returns the goal that the write is about, which is passed to `after`.
    fn before(&self, state: &State<'_>) -> Result<GoalId>;
    fn after(&self, state: &State<'_>, goal: &GoalId, changes: &Changes) -> Result<()>;
}

impl Lifecycle {
    pub fn new(location: Location, here: Option<PathBuf>) -> Self {
        let (invocation, clock) = (vec!["loopx".into()], Arc::new(Timestamp::now));
        Self { location, here, invocation, clock, write_check: None, patience: database::PATIENCE }
    }

    /// The start of a command that acts on this state.
    pub(crate) fn command(&self, words: &[&str]) -> Command {
        Command::new(&self.invocation, words)
    }

    fn state<'a>(&'a self, connection: &'a Connection) -> State<'a> {
        let Self { location, here, invocation, clock, .. } = self;
        let now = clock();
        let now = Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now);
        State { location, here: here.as_deref(), invocation, connection, now }
    }

    /// Runs `look` on one consistent state. It creates no file.
    pub(crate) fn read<T>(&self, look: impl FnOnce(&State<'_>) -> Result<T>) -> Result<T> {
        let database = &self.location.database;
        let connection = if database.try_exists()? {
            begin(database, "BEGIN", self.patience)?
        } else {
            empty()?
        };
        look(&self.state(&connection))
    }

    /// Makes the changes that `plan` lists, with an event called `kind`, unless `dry_run`. When
    /// this returns they are on disk.
    pub(crate) fn write<T>(
        &self,
        kind: &str,
        dry_run: bool,
        plan: impl Fn(&State<'_>, &mut Changes) -> Result<T>,
    ) -> Result<T> {
        let plan = |state: &State<'_>, changes: &mut Changes| {
            let goal = self.write_check.as_ref().map(|check| check.before(state)).transpose()?;
            let result = plan(state, changes)?;
            own_folders::check(state, changes)?;
            let check = self.write_check.as_ref().zip(goal);
            check
                .map_or(Ok(()), |(check, goal)| check.after(state, &goal, changes))
                .map(|()| result)
        };
        let database = &self.location.database;
        if dry_run || !database.try_exists()? {
            let mut changes = Changes::default();
            let preview = self.read(|state| plan(state, &mut changes))?;
            if dry_run || changes.goal_id().is_none() {
                return Ok(preview);
            }
            create(database)?;
        }
        let connection = begin(database, "BEGIN IMMEDIATE", self.patience)?;
        let (state, mut changes) = (self.state(&connection), Changes::default());
        let result = plan(&state, &mut changes)?;
        if let Some(goal) = changes.goal_id() {
            apply(&connection, &changes)?;
            let event = "INSERT INTO events (at, goal, kind, changes) VALUES (?, ?, ?, ?)";
            connection.execute(
                event,
                params![state.now.as_microsecond(), goal.as_str(), kind, json(&changes)?],
            )?;
            connection.execute_batch("COMMIT")?;
        }
        Ok(result)
    }
}
