//! `loopx mcp` and `loopx serve`, and the facade that both offer.

pub(super) mod mcp;
pub(super) mod serve;

use loopx_lifecycle::facade::{Authority, Facade};
use loopx_platform::Interrupt;

use super::doctor;
use crate::context::Context;
use crate::settings::Format;
use crate::ui::{Code, Console, Failure};

fn facade(context: &Context<'_>, authority: Authority) -> Result<Facade, Failure> {
    let (process, state) = (context.process.clone(), context.state.clone());
    let health = move || {
        let (console, interrupt) = (&Console::new(Format::Json), &Interrupt::default());
        doctor::health(&Context { process: &process, console, interrupt, state: &state })
    };
    Ok(Facade::new(context.lifecycle()?, authority, secret()?, health))
}

fn secret() -> Result<[u8; 32], Failure> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| {
        Failure::new(Code::Io, format_args!("the system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}
