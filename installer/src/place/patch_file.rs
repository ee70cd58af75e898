//! The patch that holds a skill's accepted edits: reading, checking and replacing it.

use std::path::PathBuf;

use loopx_manifests::ledger::{Files, SkillRecord};
use loopx_manifests::lockfile::{Accepted, Locked, Lockfile, content_digest};
use loopx_manifests::{Digest, FileRecord, SkillId};
use serde::Serialize;

use super::upstream::Upstream;
use super::{Place, Spot};
use crate::edits::Texts;
use crate::edits::patch::{self, Direction};
use crate::engine::{Change, RootPlan};
use crate::ownership::state::{Examined, Ownership};
use crate::tree::{Content, Found, Seen, WantedFile};
use crate::{Error, Result};

/// What stands where the patch of a skill belongs.
pub(crate) struct PatchFile {
    id: SkillId,
    pub(crate) path: PathBuf,
    spot: Spot,
    seen: Seen,
    /// The file's text, but only where it is the patch that the lock file records.
    text: Option<String>,
}

impl PatchFile {
    pub(crate) fn read(place: &Place, id: &SkillId, recorded: Option<Accepted>) -> Result<Self> {
        Self::at(place.patch(id), id, recorded)
    }

    pub(crate) fn at(spot: Spot, id: &SkillId, recorded: Option<Accepted>) -> Result<Self> {
        let path = spot.path();
        let (seen, bytes) = Seen::with_bytes(&path)?;
        let is_recorded = matches!((&seen.found, recorded), (Found::File(file), Some(it)) if file.text_digest() == it.sha256);
        let text = bytes.filter(|_| is_recorded).and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Self { id: id.clone(), path, spot, seen, text })
    }

    /// Where this is not the recorded patch, reads as `recorded`, which is.
    pub(super) fn or_from(self, recorded: Option<Vec<u8>>) -> Self {
        Self { text: self.text.or_else(|| String::from_utf8(recorded?).ok()), ..self }
    }

    /// Whether it is the patch that the lock file records.
    pub(crate) fn is_recorded(&self) -> bool {
        self.text.is_some()
    }

    pub(crate) fn unusable(&self, cause: impl Into<String>) -> Error {
        Error::PatchUnusable { name: self.id.clone(), path: self.path.clone(), cause: cause.into() }
    }

    pub(crate) fn text(&self) -> Result<&str> {
        self.text.as_deref().ok_or_else(|| match self.seen.found {
            Found::Nothing => self.unusable("is missing"),
            _ => self.unusable("is not the one that the lock file records"),
        })
    }

    pub(super) fn apply(
        &self,
        direction: Direction,
        files: &Files,
        texts: &mut Texts,
    ) -> Result<Files> {
        patch::apply(self.text()?, direction, files, texts).map_err(|cause| self.unusable(cause))
    }

    /// The source's version, found by reversing the patch on the installed one; `None` where that
    /// fails.
    pub(crate) fn undo(
        &self,
        installed: &Files,
        locked: &Locked,
        texts: &mut Texts,
    ) -> Option<Files> {
        let files = self.apply(Direction::Reverse, installed, texts).ok()?;
        (content_digest(&files) == locked.patch?.base).then_some(files)
    }

    /// The change that makes the file hold `patch`, or removes it where that is empty. The old file
    /// is saved where `keep` says so, and where it is not the recorded patch.
    pub(crate) fn becoming(self, patch: String, keep: bool) -> Option<RootPlan> {
        let is_as_wanted = match &self.seen.found {
            Found::File(file) if !patch.is_empty() => {
                file.text_digest() == FileRecord::of(patch.as_bytes(), false).text_digest()
            }
            found => patch.is_empty() && *found == Found::Nothing,
        };
        if is_as_wanted {
            return None;
        }
        let Spot { folder, name } = self.spot;
        let content =
            (!patch.is_empty()).then(|| Content::File(WantedFile::of(patch.into_bytes(), false)));
        let authored = content.iter().map(|_| name.clone()).collect();
        let change = Change { name, seen: self.seen, keep: keep || self.text.is_none(), content };
        Some(RootPlan { authored, ..RootPlan::new(&folder, vec![change]) })
    }
}

/// What the lock file says of `patch`, which leads from `base` to `files`.
pub(crate) fn accepted(patch: &str, base: &Files, files: &Files) -> Option<Accepted> {
    let record = || Accepted {
        base: content_digest(base),
        digest: content_digest(files),
        sha256: Digest::of(patch.as_bytes()),
    };
    (!patch.is_empty()).then(record)
}

/// Fails where the patch of a skill is not the recorded one, or where it does not lead from the
/// locked content to the skill, if that is installed intact.
pub(crate) fn check(
    place: &Place,
    entry: &Examined,
    record: Option<&SkillRecord>,
    locked: &Locked,
) -> Result<()> {
    let Some(patch) = locked.patch else { return Ok(()) };
    let file = PatchFile::read(place, &entry.id, locked.patch)?;
    file.text()?;
    let installed = record.map(|record| &record.files).filter(|files| {
        *entry.ownership() == Ownership::Intact
            && entry.dropped.is_empty()
            && content_digest(files) == patch.digest
    });
    let (Some(installed), Some(_)) = (installed, locked.digest) else { return Ok(()) };
    let mut texts = Texts::default();
    texts.add_found(&place.root, &entry.id, &entry.seen.found);
    file.undo(installed, locked, &mut texts).map(drop).ok_or_else(|| file.unusable(WRONG_DIGEST))
}

/// A patch that [`check`] fails.
#[derive(Clone, Debug, Serialize)]
pub struct BadPatch {
    pub name: SkillId,
    pub path: PathBuf,
    pub cause: String,
}

/// [`check`], with a bad patch as a result and not as an error.
pub(crate) fn flaw(
    place: &Place,
    entry: &Examined,
    record: Option<&SkillRecord>,
    locked: &Locked,
) -> Result<Option<BadPatch>> {
    match check(place, entry, record, locked) {
        Err(Error::PatchUnusable { name, path, cause }) => Ok(Some(BadPatch { name, path, cause })),
        result => result.map(|()| None),
    }
}

pub(super) const WRONG_DIGEST: &str = "does not agree with the lock file's digests";

/// Adds to `texts` what the source holds of the installed version, and returns those files. `None`
/// where the source cannot be reached.
pub(crate) fn consult_source(
    upstream: &Upstream<'_>,
    (place, lock): (&Place, &Lockfile),
    (id, locked): (&SkillId, &Locked),
    record: Option<&SkillRecord>,
    texts: &mut Texts,
) -> Result<Option<Files>> {
    let revision = record.map_or(&locked.revision, |record| &record.revision).clone();
    // Texts are known by their digests, so even a folder that has moved on is of some use.
    let Some(tree) = upstream.consult(lock, id, &Locked { revision, ..locked.clone() })? else {
        return Ok(None);
    };
    texts.add_tree(&tree);
    if locked.patch.is_some() {
        let file = PatchFile::read(place, id, locked.patch)?;
        // The result does not matter; applying the patch adds the patched texts.
        let _ = file.apply(Direction::Forward, &tree.records(), texts);
    }
    Ok(Some(tree.records()))
}
