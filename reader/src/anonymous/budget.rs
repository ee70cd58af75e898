//! The time that one read has left, which every step of it consults.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::{Code, Fault, Result};

#[derive(Clone, Debug)]
pub(super) struct Budget {
    deadline: Instant,
    closed: Arc<OnceLock<()>>,
}

impl Budget {
    pub(super) fn new(allowance: Duration, closed: Arc<OnceLock<()>>) -> Self {
        Self { deadline: Instant::now() + allowance, closed }
    }

    /// The time left. It is never zero, which a socket refuses as a timeout.
    pub(super) fn left(&self) -> Result<Duration> {
        if self.closed.get().is_some() {
            return Err(closed());
        }
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(Code::SourceFetchTimeout.into()) } else { Ok(left) }
    }
}

pub(super) fn closed() -> Fault {
    Code::SourceFetchFailed.because("The reader is shutting down. Call again once it is back.")
}
