//! Goals, todos, leases and turns, through the command line.

#[cfg(unix)]
mod agent;
mod boundary;
#[cfg(unix)]
mod fallback;
mod host;
#[cfg(target_os = "linux")]
mod kills;
mod leases;
mod places;
mod reads;
mod setup;
mod store;
mod todos;
mod turns;
mod tutorial;
