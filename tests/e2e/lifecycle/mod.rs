//! Goals, todos, leases and turns, through the command line.

#[cfg(unix)]
mod agent;
mod answers;
mod boundary;
#[cfg(unix)]
mod fallback;
mod host;
#[cfg(target_os = "linux")]
mod kills;
mod leases;
#[cfg(unix)]
mod moving_over;
mod places;
mod reads;
mod setup;
mod store;
mod taking_back;
mod todos;
mod turns;
mod tutorial;
