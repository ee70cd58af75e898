//! What `mcp` and `serve` start from.

use loopx_lifecycle::facade::{Authority, Facade};
use loopx_platform::Interrupt;

use super::args::Format;
use super::console::Console;
use super::failure::{Code, Failure};
use super::{Context, doctor, lifecycle};

pub(super) fn open(context: &Context<'_>, authority: Authority) -> Result<Facade, Failure> {
    let (process, state) = (context.process.clone(), context.state.clone());
    let health = move || {
        let (console, interrupt) = (&Console::new(Format::Json), &Interrupt::default());
        doctor::health(&Context { process: &process, console, interrupt, state: &state })
    };
    Ok(Facade::new(lifecycle::open(context)?, authority, secret()?, health))
}

pub(super) fn secret() -> Result<[u8; 32], Failure> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| {
        Failure::new(Code::Io, format_args!("the system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}
