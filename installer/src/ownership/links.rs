//! The one rule for a host's link to a skill: which entry is ours, and where links can be made.
//!
//! A link holds nothing of the user's, so no ledger lists it. It is ours where it leads to the
//! skill of the same name among the real copies. Where no link can be made the host gets a copy,
//! which is ours like any other skill: by the ledger of the host's own root. A copy of a
//! bundled skill has the real skill's folder as its origin, so it leads there as a link would.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use loopx_manifests::ledger::{Origin, SkillRecord};
use loopx_manifests::readback::MARKER_FILE;
use loopx_manifests::{Digest, SkillId};

use super::origin;
use crate::engine::FailedAttempt;
use crate::tree::{Found, joined, slashed};
use crate::{Error, Root};

/// The links from one host's root to the real copies.
#[derive(Clone, Copy)]
pub(crate) struct Links<'a> {
    pub(crate) from: &'a Root,
    pub(crate) to: &'a Root,
    /// A project's links are relative, so that they can be committed.
    pub(crate) are_relative: bool,
}

impl Links<'_> {
    /// What a new link for the skill `id` holds.
    pub(crate) fn target(self, id: &SkillId) -> PathBuf {
        let real = self.to.real().join(id.as_str());
        pathdiff::diff_paths(&real, self.from.real()).filter(|_| self.are_relative).unwrap_or(real)
    }

    /// Whether `found`, the host's entry called `id`, is our link. So is the file that git checks
    /// out in place of one, where it cannot make links.
    pub(crate) fn is_ours(self, id: &SkillId, found: &Found) -> bool {
        match found {
            Found::Link(target) => self.leads_to(id.as_str(), Path::new(target)),
            Found::File(_) => is_link_to(self.from, &self.target(id), found),
            _ => false,
        }
    }

    /// Whether a link in the host's root that holds `target` names the real entry `name` itself.
    pub(crate) fn leads_to(self, name: &str, target: &Path) -> bool {
        let target = joined(self.from.real(), target);
        [self.to.real(), self.to.path()].iter().any(|root| root.join(name) == target)
    }

    /// The origin to record for a copy of the bundled skill `id`.
    pub(crate) fn origin(self, id: &SkillId) -> Origin {
        Origin::Folder { source: self.target(id).to_string_lossy().into_owned(), path: None }
    }

    /// Whether `record`, in the host's ledger, is that of our copy of the bundled skill `id`.
    pub(crate) fn is_our_copy(self, id: &SkillId, record: &SkillRecord) -> bool {
        original(self.from, record).is_some_and(|folder| self.leads_to(id.as_str(), &folder))
    }
}

/// Whether `found`, an entry of `root`, is a link to `target`, or the file that git makes of one.
pub(crate) fn is_link_to(root: &Root, target: &Path, found: &Found) -> bool {
    match found {
        Found::Link(own) => joined(root.real(), Path::new(own)) == joined(root.real(), target),
        Found::File(file) => file.sha256 == Digest::of(slashed(target).as_bytes()),
        _ => false,
    }
}

/// The real skill's folder, where `record` in the ledger of `root` is of a bundled skill's copy.
pub(crate) fn original(root: &Root, record: &SkillRecord) -> Option<PathBuf> {
    let is_bundled = !record.locked && record.files.keys().any(|path| path.as_str() == MARKER_FILE);
    origin::skill_folder(root, &record.origin).filter(|_| is_bundled)
}

/// Whether links can be made in `root`. One refusal during this run holds for the whole filesystem.
/// A planner hears of refusals by attaching its links as optional entries.
pub(crate) fn can_be_made(root: &Root, failures: &[FailedAttempt]) -> bool {
    fn nearest_folder(path: &Path) -> &Path {
        path.ancestors().find(|above| above.is_dir()).unwrap_or(path)
    }
    let is_refusal = |failure: &&FailedAttempt| matches!(&failure.error, Error::Io(error) if error.kind() == ErrorKind::Unsupported);
    let mut refused =
        failures.iter().filter(is_refusal).filter_map(|it| it.entry.as_ref()?.parent());
    !refused.any(|folder| {
        loopx_platform::same_mount(nearest_folder(folder), nearest_folder(root.real()))
    })
}
