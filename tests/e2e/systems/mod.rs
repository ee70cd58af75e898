//! What depends on the operating system: filesystems, permissions, signals and concurrent runs.

mod concurrent_runs;
#[cfg(target_os = "linux")]
mod filesystems;
#[cfg(unix)]
mod ordinary_user;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(windows)]
mod windows;
mod windows_shells;
