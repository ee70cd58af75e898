//! Packaging, installing, updating and uninstalling `loopx` itself.

#[cfg(unix)]
mod bootstrap_bash;
#[cfg(unix)]
mod bootstrap_checkout;
#[cfg(unix)]
mod bootstrap_powershell;
#[cfg(target_os = "linux")]
mod fleets;
#[cfg(target_os = "linux")]
mod managers;
#[cfg(unix)]
mod packaging;
mod self_hook;
mod self_install;
#[cfg(unix)]
mod update_builds;
#[cfg(unix)]
mod update_mishaps;
mod update_use;
