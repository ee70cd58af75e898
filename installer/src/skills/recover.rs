//! Ending an interrupted change, and checking that a root can be read.

use crate::engine::History;
use crate::ownership::state::RootState;
use crate::place::{Changes, Place};
use crate::{Engine, Outcome, Result, Root};

/// Ends an interrupted transaction, and does nothing else.
pub fn recover_in(engine: &Engine<'_>, place: &Place) -> Result<Outcome<Changes>> {
    engine.recover_all(&place.roots())?.map(|()| Ok(Changes::new(&place.root, Vec::new())))
}

/// Fails where a transaction in `root` is unfinished.
pub fn check_settled(root: &Root) -> Result<()> {
    History::of(root)?.require_settled()
}

/// Fails where the ledger of `root` cannot be read.
pub fn check_ledger(root: &Root) -> Result<()> {
    RootState::read(root)?.ledger.get().map(drop)
}
