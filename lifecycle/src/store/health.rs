//! Whether the state can be used. Neither check creates anything.

use std::io;

use rusqlite::MAIN_DB;

use super::failure::damaged;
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
        let database = &self.location.database;
        if let Some(folder) = database.ancestors().skip(1).find(|above| above.exists()) {
            loopx_platform::check_writable(folder)?;
        }
        // Some sandboxes show only when a file is opened.
        if self.read(|state| Ok(state.connection.is_readonly(MAIN_DB)?)).unwrap_or(false) {
            return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
        }
        Ok(())
    }
}
