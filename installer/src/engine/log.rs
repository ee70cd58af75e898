//! The log of a place: one numbered folder for each of its last operations.
//!
//! An entry is staged and flushed with its transaction, and moves here by one rename once that has
//! committed. So the log lists every operation that took effect, and no other. What an entry holds
//! is the planner's business.

use std::io;
use std::path::PathBuf;

use loopx_platform::Op;

use super::{Engine, Generation, work};
use crate::Root;
use crate::tree::walk;

const FOLDER: &str = "log-v1";
/// How many operations are remembered.
pub(crate) const LENGTH: usize = 100;

/// The folder of each operation of the place at `top`, with its id, oldest first.
pub(crate) fn entries(top: &Root) -> io::Result<Vec<(u64, PathBuf)>> {
    let mut entries = Vec::new();
    for shelf in work::shelves(top, FOLDER) {
        for name in walk::names(&shelf)? {
            let id = name.to_str().and_then(|name| name.parse::<u64>().ok());
            let folder = shelf.join(name);
            entries.extend(id.filter(|_| work::is_real_folder(&folder)).map(|id| (id, folder)));
        }
    }
    entries.sort();
    Ok(entries)
}

/// Moves the entry of a committed generation into the log.
pub(super) fn file(engine: &Engine<'_>, generation: &Generation) -> io::Result<()> {
    if !generation.has_log_entry {
        return Ok(());
    }
    let (earlier, mut dirty) = (entries(&generation.root)?, vec![generation.folder.clone()]);
    let shelf = work::prepare_shelf(engine, &generation.root, FOLDER, &mut dirty)?;
    let id = earlier.last().map_or(0, |(id, _)| *id).saturating_add(1);
    for (_, folder) in earlier.iter().rev().skip(LENGTH - 1) {
        engine.disk.apply(Op::Remove(folder))?;
    }
    engine.rename(&generation.log_entry(), &shelf.join(id.to_string()))?;
    dirty.push(shelf);
    engine.flush(&dirty)
}
