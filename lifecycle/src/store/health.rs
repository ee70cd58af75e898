//! Whether the state can be used. Neither check creates anything.

use std::io;

use rusqlite::MAIN_DB;

use super::failure::damaged;
use super::{Location, State};
use crate::{Lifecycle, Result};

impl Lifecycle {
    /// Reads every page, and every record that a decision needs. Gives the number of goals, or
    /// `None` where there is no database yet.
    pub fn check_readable(&self) -> Result<Option<usize>> {
        if !self.location.database.try_exists()? {
            return Ok(None);
        }
        self.read(|state| {
            let verdict: String =
                state.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                return Err(damaged("it fails SQLite's `quick_check`"));
            }
            let goals = state.goals()?;
            let count = goals.len();
            goals.into_iter().try_for_each(|goal| state.frontier(goal).map(drop))?;
            Ok(Some(count))
        })
    }

    /// A write needs the file, and its folder for the journal. What stands in the way of reading is
    /// left to [`Self::check_readable`].
    pub fn check_writable(&self) -> Result<()> {
        self.read(|state| Ok(state.check_writable()))
            .unwrap_or_else(|_| folder_is_writable(&self.location))
    }
}

impl State<'_> {
    pub(crate) fn check_writable(&self) -> Result<()> {
        folder_is_writable(self.location)?;
        // Some sandboxes show only when a file is opened.
        if self.connection.is_readonly(MAIN_DB)? {
            return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
        }
        Ok(())
    }
}

fn folder_is_writable(location: &Location) -> Result<()> {
    let folder = location.database.ancestors().skip(1).find(|above| above.exists());
    Ok(folder.map_or(Ok(()), loopx_platform::check_writable)?)
}
