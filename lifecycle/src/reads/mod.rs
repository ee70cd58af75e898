//! The reads that are not about one turn: the registry, the history and the review packet.

mod history;
mod registry;
mod review;

pub use history::{HistoryRequest, HistoryResult};
pub use registry::{RegisteredGoal, RegistryRequest, RegistryResult};
pub use review::{ReviewPacketRequest, ReviewPacketResult};

use crate::{Error, Result};

const MAX_LIMIT: u32 = 1000;

fn checked_limit(asked: Option<u32>, default: u32) -> Result<u32> {
    match asked.unwrap_or(default) {
        limit @ 1..=MAX_LIMIT => Ok(limit),
        _ => Err(Error::invalid(format_args!("the limit must be from 1 to {MAX_LIMIT}"))),
    }
}
