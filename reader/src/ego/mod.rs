//! Reading through the user's Ego browser, in a space of this process's own.
//!
//! `space` decides what to run next, `run` runs it, and `outcome` judges what comes back.

mod diagnosis;
mod outcome;
mod run;
mod script;
mod settings;
mod space;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use diagnosis::Finding;
use outcome::Outcome;
use run::{Answer, RunFailure, Runner};
use script::Order;
pub use settings::Settings;
use space::{Effect, Event, SpaceId, State};

use crate::{Code, Fault, Job, Origins, Provider, Reading, Result, limits};

/// The longest that finishing the space may hold up a shutdown.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Ego {
    settings: Settings,
    budget: Duration,
    /// Ego reuses a space of the same name, so no other process may have this one.
    name: Option<String>,
    is_closed: AtomicBool,
    /// Held for the whole of a call.
    space: Mutex<Space>,
}

struct Space {
    state: State,
    /// The resolved command that last set out to create it.
    maker: PathBuf,
}

impl Space {
    fn on(&mut self, event: Event) -> Effect {
        let effect;
        (self.state, effect) = self.state.on(event);
        effect
    }
}

impl Ego {
    /// Runs nothing yet.
    pub fn new(settings: Settings) -> Self {
        let state = settings.fixed_space().ok().flatten().map_or(State::Absent, State::Fixed);
        Self {
            settings,
            budget: limits::CALL,
            name: run::nonce().map(|nonce| format!("LoopX public-source reader {nonce}")),
            is_closed: AtomicBool::new(false),
            space: Mutex::new(Space { state, maker: PathBuf::new() }),
        }
    }

    /// Gives each call this long, in place of [`limits::CALL`].
    #[must_use]
    pub fn with_budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// The state is sound even after a crash, since it changes before each run.
    fn space(&self) -> MutexGuard<'_, Space> {
        self.space.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_in(
        &self,
        id: SpaceId,
        runner: &Runner<'_>,
        job: &Job,
    ) -> Result<(Event, Result<Reading>)> {
        let is_fixed = self.settings.fixed_space()?.is_some();
        let name = self.name.as_deref().filter(|_| !is_fixed);
        let (page, href) = (self.settings.label()?, &script::href(job.target()));
        let answer = runner.run(&Order::Read { id, name, page, href, want: job.into() });
        let event =
            if let Err(RunFailure::Missing(_)) = answer { Event::Missing } else { Event::Ended };
        let reading = match answer {
            Ok(answer) => answer.reading(job, href),
            Err(RunFailure::Missing(exit_code) | RunFailure::PageLost(exit_code)) if is_fixed => {
                let hint = "The space or page that is reserved for the reader is gone. The user \
                            can reserve another, or set `LOOPX_EGO_READ_TASK_SPACE` to `auto`.";
                Err(Fault { exit_code, ..Code::BrowserReadFailed.because(hint) })
            }
            Err(mishap) => Err(mishap.fault(job)),
        };
        Ok((event, reading))
    }
}

/// Runs a creation or a lookup. The fault is the call's answer where no read follows.
fn identify(runner: &Runner<'_>, order: &Order<'_>, job: &Job) -> (Event, Result<Reading>) {
    let unconfirmed = Code::SourceReaderSpaceUnavailable.into();
    let (event, fault) = match runner.run(order) {
        Ok(Answer { outcome: Outcome::Space { id }, .. }) => (Event::Identified(id), unconfirmed),
        Ok(Answer { outcome: Outcome::Unreachable | Outcome::Outdated, .. })
            if matches!(order, Order::Create { .. }) =>
        {
            (Event::NeverStarted, Code::BrowserReadUnavailable.into())
        }
        Err(mishap @ (RunFailure::Unprepared | RunFailure::Unspawned(_))) => {
            (Event::NeverStarted, mishap.fault(job))
        }
        Err(mishap @ (RunFailure::TimedOut | RunFailure::Stopped | RunFailure::Unreadable)) => {
            (Event::Ended, mishap.fault(job))
        }
        _ => (Event::Ended, unconfirmed),
    };
    (event, Err(fault))
}

impl Provider for Ego {
    fn check(&self) -> Result<()> {
        self.settings.program()?;
        self.settings.fixed_space()?;
        self.settings.label()?;
        Ok(())
    }

    /// The browser is never read at any address but the job's, so the origins need no second look.
    fn read(&self, job: &Job, _: &Origins) -> Result<Reading> {
        let deadline = Instant::now() + self.budget;
        self.check()?;
        let program = self.settings.program()?;
        let name = self.name.as_deref().ok_or(Code::BrowserReadUnavailable)?;
        let runner = Runner { program: &program, deadline, stop: &self.is_closed };
        let mut space = self.space();
        let mut event = Event::Call { is_same_program: space.maker == program };
        let mut answer = Err(RunFailure::Stopped.fault(job));
        loop {
            (event, answer) = match space.on(event) {
                Effect::Create => {
                    space.maker.clone_from(&program);
                    identify(&runner, &Order::Create { name }, job)
                }
                Effect::LookUp => identify(&runner, &Order::LookUp { name }, job),
                Effect::Read(id) => self.read_in(id, &runner, job)?,
                Effect::RefuseProgram => {
                    return Err(Code::SourceReaderSpaceUnavailable.because(
                        "Ego's command has changed, as after an update. The user can restart the reader.",
                    ));
                }
                Effect::Rest | Effect::Finish(_) => return answer,
            };
        }
    }

    fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        let mut space = self.space();
        if let (Effect::Finish(id), Some(name)) = (space.on(Event::Close), &self.name) {
            let deadline = Instant::now() + CLOSE_TIMEOUT;
            let runner = Runner { program: &space.maker, deadline, stop: &AtomicBool::new(false) };
            // Nobody is left to tell, and the user can close the space in Ego.
            let _ = runner.run(&Order::Finish { name, id });
        }
    }
}
