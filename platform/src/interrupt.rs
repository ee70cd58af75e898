//! Ctrl-C and termination requests.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use signal_hook::flag;

use crate::sys;

/// Signals end the process as usual, except inside [`Interrupt::deferring`], where they only
/// raise a flag, so that a transaction can undo itself first. Clones share that flag.
#[derive(Clone, Debug)]
pub struct Interrupt {
    immediate: Arc<AtomicBool>,
    requested: Arc<AtomicBool>,
    /// How many calls of [`Self::deferring`] are running, on all threads.
    deferrals: Arc<Mutex<isize>>,
}

impl Default for Interrupt {
    /// A flag that no signal raises.
    fn default() -> Self {
        let (requested, deferrals) = Default::default();
        Self { immediate: Arc::new(AtomicBool::new(true)), requested, deferrals }
    }
}

impl Interrupt {
    /// Installs the process's signal handlers.
    pub fn listen() -> io::Result<Self> {
        let interrupt = Self::default();
        sys::stop_signals().into_iter().try_for_each(|signal| interrupt.catch(signal))?;
        Ok(interrupt)
    }

    /// Treats a closed terminal as an interrupt too. That overrides `nohup`, so few commands do.
    pub fn include_hangup(&self) -> io::Result<()> {
        sys::HANGUP.map_or(Ok(()), |signal| self.catch(signal))
    }

    fn catch(&self, signal: i32) -> io::Result<()> {
        flag::register_conditional_default(signal, Arc::clone(&self.immediate))?;
        flag::register(signal, Arc::clone(&self.requested)).map(drop)
    }

    pub fn deferring<T>(&self, work: impl FnOnce() -> T) -> T {
        let count = |step| {
            let mut deferrals = self.deferrals.lock().unwrap_or_else(PoisonError::into_inner);
            *deferrals += step;
            self.immediate.store(*deferrals == 0, Ordering::SeqCst);
        };
        count(1);
        let result = work();
        count(-1);
        result
    }

    pub fn request(&self) {
        self.requested.store(true, Ordering::SeqCst);
    }

    pub fn requested(&self) -> bool {
        self.requested.load(Ordering::SeqCst)
    }
}
