//! Reading without a browser, cookies or credentials.
//!
//! A read runs on a thread of its own, so that its caller is back at the deadline or on `close`
//! even while that thread is in a call that nothing can interrupt, such as a name lookup.

mod address;
mod budget;
mod charset;
mod fetch;
mod markup;
mod network;
mod page;
mod picture;
mod prose;
mod wire;

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{panic, thread};

use budget::Budget;
use fetch::Client;
pub use network::Network;
use page::Page;

use crate::reading::Visit;
use crate::{Code, Job, Origins, Provider, Reading, Result, Source, Target, limits};

pub struct Anonymous {
    network: Arc<dyn Network>,
    allowance: Duration,
    closed: Arc<OnceLock<()>>,
    /// Where the latest read awaits its outcome, or the panic of its thread.
    waiting: Mutex<Option<Sender<thread::Result<Result<Reading>>>>>,
}

impl Anonymous {
    /// `allowance` is for the whole of one read. The rules hold over any `network`.
    pub fn new(network: Arc<dyn Network>, allowance: Duration) -> Self {
        Self { network, allowance, closed: Arc::default(), waiting: Mutex::default() }
    }
}

impl Default for Anonymous {
    fn default() -> Self {
        Self::new(Arc::new(network::System::default()), limits::CALL)
    }
}

impl Provider for Anonymous {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn read(&self, job: &Job, origins: &Origins) -> Result<Reading> {
        let (target, index) = match job.clone() {
            Job::Text(target) => (target, None),
            Job::Image(target, index) => (target, Some(index)),
            Job::Search(_) => return Err(Code::SourceSearchUnsupported.into()),
        };
        let budget = Budget::new(self.allowance, Arc::clone(&self.closed));
        let (tell, outcome) = mpsc::channel();
        *self.waiting.lock().unwrap_or_else(PoisonError::into_inner) = Some(tell.clone());
        let left = budget.left()?;
        let client =
            Client { network: Arc::clone(&self.network), origins: origins.clone(), budget };
        let work = panic::AssertUnwindSafe(move || visit(&client, &target, index));
        thread::Builder::new().spawn(move || drop(tell.send(panic::catch_unwind(work)))).map_err(
            |_| Code::SourceFetchFailed.because("No thread could be started. Try later."),
        )?;
        match outcome.recv_timeout(left) {
            Ok(outcome) => outcome.unwrap_or_else(|crash| panic::resume_unwind(crash)),
            Err(RecvTimeoutError::Timeout) => Err(Code::SourceFetchTimeout.into()),
            Err(RecvTimeoutError::Disconnected) => Err(Code::SourceFetchFailed.into()),
        }
    }

    fn close(&self) {
        self.closed.get_or_init(|| ());
        if let Some(tell) = self.waiting.lock().unwrap_or_else(PoisonError::into_inner).take() {
            drop(tell.send(Ok(Err(budget::closed()))));
        }
    }
}

/// Reads the page's text, or else its image at `index`.
fn visit(client: &Client, requested: &Target, index: Option<usize>) -> Result<Reading> {
    let response = client.get(requested, page::ACCEPT)?;
    let reached = response.target.clone();
    let page = Page::read(response, &client.budget)?;
    let visit = Visit { source: Source::AnonymousStatic, requested, reached: &reached };
    let Some(index) = index else { return Ok(visit.text(page.content()?)) };
    let (alt, target) = page.image(index)?;
    let (size, png) = picture::convert(&client.get(&target, picture::ACCEPT)?.bytes()?)?;
    Ok(visit.image(index, alt, size, png))
}
