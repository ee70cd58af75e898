//! The program itself: its release folders, its launcher and its `PATH` line.
//!
//! They are entries like any other, and change in one transaction with the bundled skills. The
//! launcher is a copy of a release's binary, so that it works alike on every system, even if
//! the data folder is lost.

mod install;
mod launcher;
mod profile;
mod uninstall;
pub mod update;

use std::path::{Path, PathBuf};

use loopx_manifests::Digest;
use loopx_manifests::journal::Action;
use loopx_manifests::receipt::{self, Receipt, Release};

pub use install::{Deployed, Role, Setup, install};
pub use launcher::{ADOPTED, CANARY, DEFAULT};
pub use profile::PathLine;
pub use uninstall::{Leftover, Removed, uninstall};

use crate::bundled::{self, Attempt, Installed, Request};
use crate::engine::{Change, FailedAttempt, Plan};
use crate::ownership::StoredFile;
use crate::tree::{Found, Node, Seen};
use crate::{Engine, Outcome, Record, Result, Root};

/// The receipt in a launcher's folder, if it has one.
pub fn receipt(bin_dir: &Path) -> Result<Option<Receipt>> {
    Ok(read_receipt(bin_dir)?.get()?.cloned())
}

/// The default folder for releases. Each launcher removes the releases that it is done with, so
/// one in an unusual `bin_dir` has a folder of its own.
pub fn releases_dir(data_dir: &Path, bin_dir: Option<&Path>) -> PathBuf {
    let own = |bin: &Path| Digest::of(bin.as_os_str().as_encoded_bytes()).to_string();
    let mut folder = data_dir.join("releases");
    folder.extend(bin_dir.map(|bin| format!("for-{:.12}", own(bin))));
    folder
}

/// Ends an interrupted change of the launcher in `bin_dir`. Says whether there was one.
pub fn recover(engine: &Engine<'_>, bin_dir: &Path) -> Result<bool> {
    Ok(engine.recover(&Root::for_program(bin_dir)?)?.changed)
}

/// Installs into several roots as one transaction, and leaves the program as it is.
pub fn refresh(engine: &Engine<'_>, requests: &[Request<'_>]) -> Result<Outcome<Vec<Installed>>> {
    let roots: Vec<_> = requests.iter().flat_map(Request::roots).collect();
    engine.run_then(
        &roots.iter().collect::<Vec<_>>(),
        |failures| {
            join(engine, Plan::new(Action::Install, []), requests, failures, bundled::install::plan)
        },
        |planned| read_back(engine, planned, requests),
    )
}

fn read_receipt(bin_dir: &Path) -> Result<StoredFile<Receipt>> {
    StoredFile::read(Record::Receipt, bin_dir.join(receipt::FILE_NAME))
}

/// Extends `plan` by what `planner` plans for each request.
fn join<T>(
    engine: &Engine<'_>,
    mut plan: Plan,
    requests: &[Request<'_>],
    failures: &[FailedAttempt],
    planner: impl Fn(&Engine<'_>, &Request<'_>, Attempt<'_>) -> Result<(Plan, T)>,
) -> Result<(Plan, Vec<T>)> {
    let mut reports = Vec::new();
    for request in requests {
        let (more, report) = planner(engine, request, Attempt { failures, earlier: Some(&plan) })?;
        plan = plan.then(more);
        reports.push(report);
    }
    Ok((plan, reports))
}

fn read_back(
    engine: &Engine<'_>,
    planned: Vec<bundled::install::Planned>,
    requests: &[Request<'_>],
) -> Result<Vec<Installed>> {
    planned
        .into_iter()
        .zip(requests)
        .map(|(read_back, request)| read_back(engine, request))
        .collect()
}

/// Whether a release's folder holds its binary and nothing else.
fn is_intact(release: &Release, seen: &Seen) -> bool {
    let is_binary = |node: &Node| matches!(node, Node::File(file) if file.sha256 == release.sha256);
    matches!(&seen.found, Found::Tree(nodes) if nodes.len() == 1 && nodes.values().all(is_binary))
}

/// The removal of a release's folder, unless someone has changed it.
fn retire(releases: &Root, release: &Release) -> Result<Option<Change>> {
    let seen = Seen::at(&releases.real().join(release.id.as_str()))?;
    let name = release.id.clone();
    Ok(is_intact(release, &seen).then_some(Change { name, seen, content: None, keep: false }))
}

/// `path` and the folders above it, as far as they do not exist.
fn missing(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().take_while(|above| above.symlink_metadata().is_err()).map(Path::to_owned)
}
