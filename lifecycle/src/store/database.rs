//! The database: opening it, and the two kinds of transaction.
//!
//! A write is a function that reads the state and lists its changes. A preview is that function
//! with the list thrown away, so it needs no more access than a read. The journal is a rollback
//! journal, since WAL cannot be read in a folder that an agent's sandbox makes read-only.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use loopx_platform::{Disk, Lock, Op, RealDisk};
use rusqlite::{Connection, ErrorCode, OpenFlags, params};
use serde::Serialize;

use crate::model::{Goal, Lease, LeaseStatus, Run, Todo, TodoStatus};
use crate::store::State;
use crate::{Code, Error, GoalId, Lifecycle, Result};

/// The family and version of the schema.
pub const FORMAT: (&str, u32) = ("loopx_state", 1);
/// `LPXS`.
const APPLICATION_ID: u32 = 0x4C50_5853;
const PATIENCE: Duration = Duration::from_mins(1);

/// What one write does to one goal. The state that it reads does not show these yet.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Changes {
    pub(crate) goal: Option<Goal>,
    pub(crate) todos: Vec<(GoalId, Todo)>,
    pub(crate) leases: Vec<Lease>,
    /// One with `slots` that is new also counts as a spend.
    pub(crate) runs: Vec<Run>,
}

impl Changes {
    fn goal_id(&self) -> Option<&GoalId> {
        let ids = self.goal.iter().map(|goal| &goal.id).chain(self.todos.iter().map(|(id, _)| id));
        ids.chain(self.leases.iter().map(|lease| &lease.goal_id))
            .chain(self.runs.iter().map(|run| &run.goal_id))
            .next()
    }
}

impl Lifecycle {
    /// Sees one consistent state, and creates nothing.
    pub(crate) fn read<T>(&self, look: impl FnOnce(&State<'_>) -> Result<T>) -> Result<T> {
        let database = &self.location.database;
        let connection = if exists(database)? { begin(database, "BEGIN")? } else { empty()? };
        look(&State::new(self, &connection))
    }

    /// Makes the changes that `plan` lists, with an event called `kind`, unless `dry_run`. When
    /// this returns they are on disk.
    pub(crate) fn write<T>(
        &self,
        kind: &str,
        dry_run: bool,
        plan: impl Fn(&State<'_>, &mut Changes) -> Result<T>,
    ) -> Result<T> {
        let plan = |state: &State<'_>, changes: &mut Changes| match &self.oversight {
            Some(oversight) => oversight.watch(state, changes, &plan),
            None => plan(state, changes),
        };
        let database = &self.location.database;
        if dry_run || !exists(database)? {
            let mut changes = Changes::default();
            let preview = self.read(|state| plan(state, &mut changes))?;
            if dry_run || changes.goal_id().is_none() {
                return Ok(preview);
            }
            create(database)?;
        }
        let connection = begin(database, "BEGIN IMMEDIATE")?;
        let (state, mut changes) = (State::new(self, &connection), Changes::default());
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

fn exists(database: &Path) -> Result<bool> {
    Ok(database.try_exists()?)
}

fn empty() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(include_str!("schema.sql"))?;
    Ok(connection)
}

/// Even a read asks for write access, to roll back after a kill. SQLite settles for less.
fn begin(database: &Path, statement: &str) -> Result<Connection> {
    let connection = Connection::open_with_flags(
        database,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(PATIENCE)?;
    let number = |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, i64>(0));
    let check = || match (number("application_id")?, number("user_version")?) {
        (id, version) if id != i64::from(APPLICATION_ID) || version < 1 => {
            Err(damaged("it is not a database of loopx"))
        }
        (_, version) if version > i64::from(FORMAT.1) => Err(Error::new(
            Code::StateNewer,
            format_args!("the state has format {version}, which is newer than this loopx reads"),
        )
        .advise("upgrade loopx; the file was not touched")),
        _ => Ok(()),
    };
    check()?;
    connection.execute_batch(&format!(
        "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; {statement}"
    ))?;
    check()?;
    // SQLite misses a cut inside the last page, and reads zeros there.
    let length = number("page_count")? * number("page_size")?;
    if fs_err::metadata(database)?.len() < length.unsigned_abs() {
        return Err(damaged("its end is missing"));
    }
    Ok(connection)
}

/// The file appears whole, so one without a schema is damaged and never merely new.
fn create(database: &Path) -> Result<()> {
    let mut dirty = Vec::new();
    let folder = database.parent().unwrap_or(database);
    for missing in
        folder.ancestors().take_while(|above| !above.is_dir()).collect::<Vec<_>>().into_iter().rev()
    {
        unless_there(RealDisk.apply(Op::CreateDir(missing)))?;
        dirty.extend(missing.parent().map(Path::to_owned));
    }
    RealDisk.apply(Op::Flush(&dirty))?;
    let lock = database.with_extension("lock");
    let made = make_in_turn(database, &lock);
    if !exists(database)? {
        return made;
    }
    // Whoever made it, nobody will make another, so the lock has done its work.
    let _ = RealDisk.apply(Op::Remove(&lock));
    Ok(RealDisk.apply(Op::Flush(&[folder.to_owned()]))?)
}

/// On some filesystems a rename replaces, so without the lock a second maker could wipe out the
/// first one's writes.
fn make_in_turn(database: &Path, lock: &Path) -> Result<()> {
    unless_there(RealDisk.apply(Op::Write { path: lock, bytes: &[], executable: false }))?;
    let start = Instant::now();
    let _held = loop {
        match Lock::try_take(lock) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
            Err(_) if start.elapsed() > PATIENCE => return Err(busy()),
            Err(_) => std::thread::sleep(Duration::from_millis(5)),
            Ok(held) => break held,
        }
    };
    if exists(database)? {
        return Ok(());
    }
    // A kill may have left one.
    let draft = database.with_extension("new");
    RealDisk.apply(Op::Remove(&draft))?;
    let made = (|| {
        let (version, schema) = (FORMAT.1, include_str!("schema.sql"));
        Connection::open(&draft)?.execute_batch(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; \
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version}; {schema} COMMIT"
        ))?;
        RealDisk.apply(Op::Flush(std::slice::from_ref(&draft)))?;
        Ok(RealDisk.apply(Op::Rename { from: &draft, to: database })?)
    })();
    let _ = RealDisk.apply(Op::Remove(&draft));
    made
}

fn unless_there(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

fn apply(connection: &Connection, changes: &Changes) -> Result<()> {
    if let Some(goal) = &changes.goal {
        let upsert = "INSERT INTO goals VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2";
        connection.execute(upsert, params![goal.id.as_str(), json(goal)?])?;
    }
    for (goal, todo) in &changes.todos {
        let upsert = "INSERT INTO todos (goal, id, done, record) VALUES (?1, ?2, ?3, ?4) \
                      ON CONFLICT DO UPDATE SET done = ?3, record = ?4";
        connection.execute(
            upsert,
            params![
                goal.as_str(),
                todo.todo_id.as_str(),
                todo.status == TodoStatus::Done,
                json(todo)?
            ],
        )?;
    }
    for lease in &changes.leases {
        let released = lease.status == LeaseStatus::Released;
        connection.execute(
            "REPLACE INTO leases VALUES (?, ?, ?, ?)",
            params![lease.goal_id.as_str(), lease.todo_id.as_str(), released, json(lease)?],
        )?;
    }
    for run in &changes.runs {
        let (goal, at, detail) =
            (run.goal_id.as_str(), run.generated_at.as_microsecond(), &run.detail);
        connection.execute("REPLACE INTO runs VALUES (?, ?, ?)", params![goal, at, json(run)?])?;
        if let Some(slots) = detail.slots {
            let agent = detail.agent_id.as_ref().map_or("", crate::AgentId::as_str);
            let turn = detail.turn_instance_id.as_ref().map(crate::Label::as_str);
            connection.execute(
                "REPLACE INTO spends VALUES (?, ?, ?, ?, ?)",
                params![goal, at, slots, agent, turn],
            )?;
        }
    }
    Ok(())
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::invalid)
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::StateDamaged, format_args!("the state database is damaged: {cause}"))
        .advise("it was not touched; `loopx doctor` names the file, to restore or to move away")
}

fn busy() -> Error {
    Error::new(Code::StateBusy, "another process has held the state for a minute")
        .advise("once it has ended, try again")
}

/// SQLite's and the system's own messages may hold the path, so only their kind is told.
fn unavailable(cause: impl std::fmt::Display, is_access: bool) -> Error {
    let advice = if is_access {
        "allow writes to loopx's data folder, `loopx-rs`, in the sandbox's writable roots; \
         `loopx doctor` gives its path. Or choose another folder with `--runtime-root`"
    } else {
        "nothing was changed; mend the cause, then try again"
    };
    Error::new(Code::StateUnavailable, format_args!("cannot use the state database: {cause}"))
        .advise(advice)
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        unavailable(
            error.kind(),
            matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem),
        )
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => busy(),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                unavailable("it may not be written", true)
            }
            Some(ErrorCode::DiskFull) => unavailable("the disk is full", false),
            Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
                unavailable("the system refused a read or write", false)
            }
            _ => damaged(error),
        }
    }
}
