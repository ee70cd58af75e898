//! `loopx self info`: what another loopx asks before it hands over to this one.

use std::collections::BTreeMap;

use loopx_manifests::Stored;
use loopx_manifests::journal::{Journal, SharedJournal};
use loopx_manifests::ledger::Ledger;
use loopx_manifests::lockfile::Lockfile;
use loopx_manifests::operation::OperationRecord;
use loopx_manifests::readback::{Manifest, Marker};
use loopx_manifests::receipt::Receipt;
use serde::Serialize;

use crate::settings::BUILD;
use crate::ui::{Page, Report};

#[derive(Debug, Serialize)]
pub(crate) struct Info {
    version: &'static str,
    revision: Option<&'static str>,
    formats: BTreeMap<&'static str, u32>,
}

/// Each stored format, with its first version and the newest that this build reads.
fn versions() -> [(&'static str, [u32; 2]); 9] {
    fn of<T: Stored>() -> (&'static str, [u32; 2]) {
        (T::FAMILY, [T::OLDEST, T::VERSION])
    }
    let (state, version) = loopx_lifecycle::FORMAT;
    [
        of::<Ledger>(),
        of::<Lockfile>(),
        of::<Manifest>(),
        of::<Marker>(),
        of::<Journal>(),
        of::<SharedJournal>(),
        of::<Receipt>(),
        of::<OperationRecord>(),
        (state, [1, version]),
    ]
}

/// What another build must read to take this one's place. The later versions and the log are
/// written only for some projects, and a build that does not know them leaves them untouched.
pub(crate) fn formats() -> BTreeMap<&'static str, u32> {
    let needed = versions().into_iter().filter(|(family, _)| *family != OperationRecord::FAMILY);
    needed.map(|(family, [first, _])| (family, first)).collect()
}

pub(crate) fn info() -> Info {
    let formats = versions().map(|(family, [_, newest])| (family, newest)).into();
    Info { version: BUILD.version, revision: BUILD.revision, formats }
}

impl Report for Info {
    fn show(&self, page: &mut Page) {
        let revision = self.revision.unwrap_or("no commit");
        page.line(format_args!("loopx {} ({revision})", self.version));
        for (family, version) in &self.formats {
            page.line(format_args!("reads {family}_v{version}"));
        }
    }
}
