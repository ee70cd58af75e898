//! Finds another release, proves that it runs, and lets it install itself.
//!
//! Nothing here changes the install. The other binary does, in one transaction.

mod candidate;
mod error;
mod installed;
mod offer;
mod package;
mod workspace;

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path};

use loopx_manifests::Digest;
use loopx_manifests::receipt::Release;
use serde_json::Value;

pub use error::UpdateError;
pub use installed::{Installed, Manager};
pub use offer::{Offer, Settings, Source};
pub use package::{Package, PackageManager};
pub use workspace::FOLDER as WORK_FOLDER;

use super::launcher::binary_name;
use crate::Engine;
use crate::download::archive::{self, Kind, SIZE_LIMIT};
use crate::download::{Fetcher, Network};
use candidate::Candidate;
use workspace::Workspace;

type Result<T> = std::result::Result<T, UpdateError>;

pub struct Updater<'a> {
    pub engine: Engine<'a>,
    pub installed: &'a Installed,
    /// The version of the running binary.
    pub version: &'a str,
    /// The stored formats that the running binary writes.
    pub formats: BTreeMap<&'static str, u32>,
}

impl Updater<'_> {
    /// Returns the result of the new binary's `self install`. Even one that is not `ok` may
    /// have `changed` the install, as when only Ego's skill failed.
    pub fn apply(&self, network: &Network, offer: &Offer) -> Result<Value> {
        let fetcher = Fetcher { network, observer: self.engine.observer };
        let archive = fetcher.verified(&offer.archive, offer.sha256, SIZE_LIMIT)?;
        let binary = binary_in(&archive).map_err(UpdateError::Archive)?;
        let workspace = Workspace::enter(&self.engine, &self.installed.receipt.releases_dir)?;
        self.engine.interrupt.deferring(move || {
            let path = workspace.put(&binary)?;
            self.hand_over(&Candidate(&path), offer.version.as_deref())
        })
    }

    /// The kept release that `wanted` names (`previous`, an id or a version), if it is intact.
    pub fn kept(&self, wanted: &str) -> Result<&Release> {
        let receipt = &self.installed.receipt;
        // The launcher may have been swapped by hand since the receipt was written.
        let running = Digest::of(&fs_err::read(&self.installed.launcher)?);
        let mut others = receipt.releases.iter().filter(|release| release.sha256 != running);
        let named = |release: &&Release| release.id.as_str() == wanted || release.version == wanted;
        let release = match wanted {
            "previous" => others.clone().next(),
            _ => receipt.releases.iter().find(named),
        };
        let release = release.ok_or_else(|| UpdateError::NotKept {
            wanted: wanted.into(),
            kept: others.by_ref().map(|release| release.id.as_str().into()).collect(),
        })?;
        let path = receipt.binary(release);
        match fs_err::read(&path) {
            Ok(bytes) if Digest::of(&bytes) == release.sha256 => {}
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => return Err(UpdateError::KeptDamaged { path, version: release.version.clone() }),
        }
        Ok(release)
    }

    /// Lets a kept release install itself. A dry run only checks that it could, and gives `None`.
    pub fn roll_back(&self, release: &Release) -> Result<Option<Value>> {
        let path = self.installed.receipt.binary(release);
        let (candidate, version) = (Candidate(&path), Some(release.version.as_str()));
        if self.engine.dry_run {
            return self.vet(&candidate, version).map(|()| None);
        }
        let workspace = Workspace::enter(&self.engine, &self.installed.receipt.releases_dir)?;
        self.engine.interrupt.deferring(move || {
            let _held = workspace;
            self.hand_over(&candidate, version).map(Some)
        })
    }

    /// Clears what a killed update left.
    pub fn tidy(&self) -> Result<()> {
        let releases = &self.installed.receipt.releases_dir;
        if !self.engine.dry_run && releases.join(WORK_FOLDER).exists() {
            Workspace::enter(&self.engine, releases)?;
        }
        Ok(())
    }

    fn hand_over(&self, candidate: &Candidate<'_>, version: Option<&str>) -> Result<Value> {
        self.vet(candidate, version)?;
        candidate.install(self.installed)
    }

    fn vet(&self, candidate: &Candidate<'_>, promised: Option<&str>) -> Result<()> {
        let info = candidate.probe(self.engine.interrupt)?;
        if let Some(promised) = promised.filter(|&promised| promised != info.version) {
            return Err(UpdateError::Mislabelled {
                promised: promised.into(),
                found: info.version,
            });
        }
        // A later release may have retired a format. An earlier one has never heard of it.
        let is_later = offer::is_later(&info.version, self.version);
        let unread = self.formats.iter().find(|&(&family, number)| {
            info.formats.get(family).map_or(!is_later, |theirs| theirs < number)
        });
        match unread {
            Some((family, number)) => Err(UpdateError::Formats {
                version: info.version,
                format: format!("{family}_v{number}"),
            }),
            None => Ok(()),
        }
    }
}

/// The binary at the top of a release's archive. No name in the archive ever reaches the disk.
fn binary_in(release: &[u8]) -> io::Result<Vec<u8>> {
    let name = binary_name();
    let found = archive::find_map(io::Cursor::new(release), |entry| {
        let path = String::from_utf8_lossy(entry.name);
        let parts = Path::new(&*path).components().filter(|part| *part != Component::CurDir);
        match entry.kind {
            _ if parts.ne([Component::Normal(name.as_ref())]) => None,
            Kind::File { .. } if entry.size > SIZE_LIMIT => {
                Some(Err(io::Error::other(format!("its binary is larger than {SIZE_LIMIT} bytes"))))
            }
            Kind::File { .. } => Some(entry.read()),
            _ => None,
        }
    })?;
    found.ok_or_else(|| io::Error::other(format!("it has no file `{name}` at its top")))?
}
