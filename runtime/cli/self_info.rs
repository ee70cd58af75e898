//! `loopx self info`: what another loopx asks before it hands over to this one.

use std::collections::BTreeMap;

use loopx_manifests::Stored;
use loopx_manifests::journal::{Journal, SharedJournal};
use loopx_manifests::ledger::Ledger;
use loopx_manifests::lockfile::Lockfile;
use loopx_manifests::readback::{Manifest, Marker};
use loopx_manifests::receipt::Receipt;
use serde::Serialize;

use super::output::{Page, Report};
use crate::BUILD;

#[derive(Debug, Serialize)]
pub(super) struct Info {
    version: &'static str,
    revision: Option<&'static str>,
    formats: BTreeMap<&'static str, u32>,
}

/// The newest version that this build reads of each stored format.
pub(super) fn formats() -> BTreeMap<&'static str, u32> {
    fn of<T: Stored>() -> (&'static str, u32) {
        (T::FAMILY, T::VERSION)
    }
    [
        of::<Ledger>(),
        of::<Lockfile>(),
        of::<Manifest>(),
        of::<Marker>(),
        of::<Journal>(),
        of::<SharedJournal>(),
        of::<Receipt>(),
        loopx_lifecycle::FORMAT,
    ]
    .into()
}

pub(super) fn info() -> Info {
    Info { version: BUILD.version, revision: BUILD.revision, formats: formats() }
}

impl Report for Info {
    fn show(&self, page: &mut Page) {
        page.line(format_args!(
            "loopx {} ({})",
            self.version,
            self.revision.unwrap_or("no commit")
        ));
        for (family, version) in &self.formats {
            page.line(format_args!("reads {family}_v{version}"));
        }
    }
}
