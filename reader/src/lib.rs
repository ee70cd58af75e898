//! Reads one public page, one of its images, or one X search, and can do nothing else.
//!
//! A [`Reader`] checks a call and its origin, and hands it to a [`Provider`]: the user's Ego
//! browser, or an anonymous static fetch. This crate never reads the environment or prints.
//!
//! ```
//! use loopx_reader::{Call, Code, Reader};
//!
//! let reader = Reader::anonymous(Some("https://example.com"));
//! let refused = reader.read(&Call::Text { url: "https://example.org/".into() }).unwrap_err();
//! assert_eq!(refused.code, Code::SourceOriginNotAuthorized);
//! ```

pub mod anonymous;
mod call;
pub mod ego;
mod fault;
pub mod limits;
mod origins;
mod reading;
mod target;

use std::sync::{Arc, Mutex, TryLockError};

pub use call::{Call, Job, Search};
pub use fault::{Code, Fault, Result};
pub use origins::Origins;
pub use reading::{Found, ImageEntry, PageImage, PageText, Post, Posts, Reading, Source};
pub use target::Target;

pub trait Provider: Send + Sync {
    /// Refuses with [`Code::SourceReaderNotConfigured`], without opening anything.
    fn check(&self) -> Result<()>;
    /// Never called twice at once. `origins` allows the job's own address.
    fn read(&self, job: &Job, origins: &Origins) -> Result<Reading>;
    /// Ends a read that is under way, and gives back what the provider holds. No read follows.
    fn close(&self) {}
}

pub struct Reader {
    provider: Arc<dyn Provider>,
    origins: Result<Origins>,
    turn: Mutex<()>,
}

impl Reader {
    /// `origins` is as the operator wrote it. A fault in it is told at each call.
    pub fn new(provider: Arc<dyn Provider>, origins: Option<&str>) -> Self {
        Self { provider, origins: Origins::parse(origins), turn: Mutex::new(()) }
    }

    pub fn anonymous(origins: Option<&str>) -> Self {
        Self::new(Arc::new(anonymous::Anonymous::default()), origins)
    }

    /// Blocks for up to [`limits::CALL`]. A second call meanwhile is refused at once.
    pub fn read(&self, call: &Call) -> Result<Reading> {
        let job = call.check()?;
        self.provider.check()?;
        let origins = self.origins.as_ref().map_err(Fault::clone)?;
        origins.admit(job.target())?;
        let _turn = match self.turn.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(Code::SourceReaderBusy.into()),
            Err(TryLockError::Poisoned(crashed)) => crashed.into_inner(),
            Ok(turn) => turn,
        };
        self.provider.read(&job, origins)
    }

    pub fn close(&self) {
        self.provider.close();
    }
}
