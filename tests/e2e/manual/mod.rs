//! The README and `docs/` stay true: their commands are replayed, and their links followed.

mod links;
#[cfg(target_os = "linux")]
mod replay;
