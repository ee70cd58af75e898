//! The reads that are not about one turn: the registry, the history and the review packet.

mod history;
mod registry;
mod review;

pub use history::{HistoryRequest, HistoryResult};
pub use registry::{RegisteredGoal, RegistryRequest, RegistryResult};
pub use review::{ReviewPacketRequest, ReviewPacketResult};

use crate::model::Goal;
use crate::store::State;
use crate::{Error, GoalId, Result};

const MAX_LIMIT: u32 = 1000;

fn checked_limit(asked: Option<u32>, default: u32) -> Result<u32> {
    match asked.unwrap_or(default) {
        limit @ 1..=MAX_LIMIT => Ok(limit),
        _ => Err(Error::invalid(format_args!("the limit must be from 1 to {MAX_LIMIT}"))),
    }
}

/// The goal that is named, else those of the caller's project, else all.
pub(crate) fn goals_in_view(state: &State<'_>, named: Option<&GoalId>) -> Result<Vec<Goal>> {
    if named.is_some() {
        return Ok(vec![state.goal(named)?]);
    }
    let here = state.goals_here()?;
    if here.is_empty() { state.goals() } else { Ok(here) }
}
