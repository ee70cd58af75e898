//! The table of hosts, and which skills each host really loads.

mod answers;
#[cfg(unix)]
mod codex;
#[cfg(target_os = "linux")]
mod loading;
mod table;
