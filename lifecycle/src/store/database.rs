//! The SQLite file: opening it, creating it, and writing changes to it.
//!
//! It uses a rollback journal, since WAL cannot be read in a folder that a sandbox makes read-only.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use loopx_platform::{Disk, Lock, Op, RealDisk};
use rusqlite::{Connection, OpenFlags, params};
use serde::Serialize;

use super::changes::Changes;
use super::failure::{busy, damaged};
use crate::model::{LeaseStatus, TodoStatus};
use crate::{Code, Error, Result};

/// The family of the schema, and the newest version that is read. A database has version 1 until it
/// holds a stopped goal or a cancelled todo, which an older loopx would misread.
pub const FORMAT: (&str, u32) = ("loopx_state", 2);
/// `LPXS`.
const APPLICATION_ID: u32 = 0x4C50_5853;
pub(super) const PATIENCE: Duration = Duration::from_mins(1);

pub(super) fn empty() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(include_str!("schema.sql"))?;
    Ok(connection)
}

/// Opens a transaction. Even a read tries for write access, to roll back a killed write.
pub(super) fn begin(database: &Path, statement: &str, patience: Duration) -> Result<Connection> {
    let connection = Connection::open_with_flags(
        database,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(patience)?;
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

/// Creates the database. It appears whole, so a file without a schema is damaged, never new.
pub(super) fn create(database: &Path) -> Result<()> {
    let folder = database.parent().unwrap_or(database);
    make_folder(folder)?;
    let lock = database.with_extension("lock");
    let made = make_in_turn(database, &lock);
    if !database.try_exists()? {
        return made;
    }
    // Whoever made it, nobody will make another, so the lock has done its work.
    let _ = RealDisk.apply(Op::Remove(&lock));
    Ok(RealDisk.apply(Op::Flush(&[folder.to_owned()]))?)
}

pub(super) fn make_folder(folder: &Path) -> Result<()> {
    let (missing, mut dirty): (Vec<_>, _) =
        (folder.ancestors().take_while(|above| !above.is_dir()).collect(), Vec::new());
    for missing in missing.into_iter().rev() {
        unless_there(RealDisk.apply(Op::CreateDir(missing)))?;
        dirty.extend(missing.parent().map(Path::to_owned));
    }
    Ok(RealDisk.apply(Op::Flush(&dirty))?)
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
    if database.try_exists()? {
        return Ok(());
    }
    set_journal_aside(database)?;
    // A killed process may have left a draft.
    let draft = database.with_extension("new");
    RealDisk.apply(Op::Remove(&draft))?;
    let made = (|| {
        let schema = include_str!("schema.sql");
        Connection::open(&draft)?.execute_batch(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; \
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1; {schema} COMMIT"
        ))?;
        RealDisk.apply(Op::Flush(std::slice::from_ref(&draft)))?;
        Ok(RealDisk.apply(Op::Rename { from: &draft, to: database })?)
    })();
    let _ = RealDisk.apply(Op::Remove(&draft));
    made
}

/// A journal without its database is that of one which was moved away. SQLite would play it into
/// the new one. The moved file needs it to be whole, so it is kept.
fn set_journal_aside(database: &Path) -> Result<()> {
    let journal = database.with_extension("sqlite3-journal");
    if !journal.try_exists()? {
        return Ok(());
    }
    let mut names = (1..u32::MAX)
        .map(|number| database.with_extension(format!("sqlite3-journal.left-{number}")));
    let aside = names.find(|it| !it.exists()).unwrap_or_default();
    RealDisk.apply(Op::Rename { from: &journal, to: &aside })?;
    Ok(RealDisk.apply(Op::Flush(&Vec::from_iter(database.parent().map(Path::to_owned))))?)
}

fn unless_there(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

pub(super) fn apply(connection: &Connection, changes: &Changes) -> Result<()> {
    let is_stopped = changes.goal.as_ref().is_some_and(|goal| goal.stopped.is_some());
    if is_stopped || changes.todos.iter().any(|(_, todo)| todo.is_cancelled()) {
        connection.pragma_update(None, "user_version", FORMAT.1)?;
    }
    if let Some(goal) = &changes.goal {
        let upsert = "INSERT INTO goals VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2";
        connection.execute(upsert, params![goal.id.as_str(), json(goal)?])?;
    }
    for (goal, todo) in &changes.todos {
        let upsert = "INSERT INTO todos (goal, id, done, record) VALUES (?1, ?2, ?3, ?4) \
                      ON CONFLICT DO UPDATE SET done = ?3, record = ?4";
        let (id, is_done) = (todo.todo_id.as_str(), todo.status == TodoStatus::Done);
        connection.execute(upsert, params![goal.as_str(), id, is_done, json(todo)?])?;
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

pub(super) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::invalid)
}
