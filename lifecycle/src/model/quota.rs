//! How many slots a goal has spent in its rolling window.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::model::{Frontier, Spend};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Quota {
    pub compute: f64,
    pub window_hours: u32,
    pub slot_minutes: u32,
    pub allowed_slots: u64,
    pub spent_slots: u64,
}

impl Quota {
    pub(crate) fn of(frontier: &Frontier, now: Timestamp) -> Self {
        let policy = frontier.goal.quota;
        Self {
            compute: f64::from(policy.compute_percent) / 100.0,
            window_hours: policy.window_hours,
            slot_minutes: policy.slot_minutes,
            allowed_slots: policy.allowed_slots(),
            spent_slots: in_window(frontier, now).map(|(_, slots)| slots).sum(),
        }
    }

    pub fn slots_left(&self) -> u64 {
        self.allowed_slots.saturating_sub(self.spent_slots)
    }
}

/// When a used-up quota has a free slot again.
pub(crate) fn freed_at(frontier: &Frontier, now: Timestamp) -> Option<Timestamp> {
    let quota = Quota::of(frontier, now);
    let mut spent = Some(quota.spent_slots).filter(|_| quota.slots_left() == 0)?;
    in_window(frontier, now).find_map(|(leaves_at, slots)| {
        spent -= slots;
        (spent < quota.allowed_slots).then_some(leaves_at)
    })
}

/// Each spend that counts, with the instant from which it no longer does.
fn in_window(frontier: &Frontier, now: Timestamp) -> impl Iterator<Item = (Timestamp, u64)> {
    let window = SignedDuration::from_hours(frontier.goal.quota.window_hours.into());
    let leaving = move |spend: &Spend| {
        (spend.at.checked_add(window).unwrap_or(Timestamp::MAX), spend.slots.into())
    };
    frontier.spends.iter().map(leaving).filter(move |(leaves_at, _)| *leaves_at > now)
}
