//! Skills with accepted edits: applying the patch, and carrying it into a new version.

use std::path::PathBuf;

use loopx_manifests::ledger::{Files, SkillRecord};
use loopx_manifests::lockfile::{Accepted, Locked, Lockfile, content_digest};
use loopx_manifests::{Digest, FileRecord, SkillId};
use serde::Serialize;

use super::Place;
use super::deployment::Deployment;
use super::place::Spot;
use super::upstream::Upstream;
use crate::edits::patch::{self, Direction, Style};
use crate::edits::{Merge, Sides, Texts, collision, is_loadable};
use crate::engine::{Change, RootPlan};
use crate::state::{Examined, Standing};
use crate::tree::{Content, Found, Seen, WantedFile, WantedTree};
use crate::{Error, Result, Status};

/// What stands where the patch of a skill belongs.
pub(super) struct PatchFile {
    id: SkillId,
    pub(super) path: PathBuf,
    spot: Spot,
    seen: Seen,
    /// Only where it is the patch that the lock file records.
    text: Option<String>,
}

impl PatchFile {
    pub(super) fn read(place: &Place, id: &SkillId, recorded: Option<Accepted>) -> Result<Self> {
        Self::at(place.patch(id), id, recorded)
    }

    pub(super) fn at(spot: Spot, id: &SkillId, recorded: Option<Accepted>) -> Result<Self> {
        let path = spot.path();
        let (seen, bytes) = Seen::with_bytes(&path)?;
        let is_recorded = matches!((&seen.found, recorded), (Found::File(file), Some(it)) if file.text_digest() == it.sha256);
        let text = bytes.filter(|_| is_recorded).and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Self { id: id.clone(), path, spot, seen, text })
    }

    /// Whether it is the patch that the lock file records.
    pub(super) fn is_recorded(&self) -> bool {
        self.text.is_some()
    }

    pub(super) fn unusable(&self, cause: impl Into<String>) -> Error {
        Error::PatchUnusable { name: self.id.clone(), path: self.path.clone(), cause: cause.into() }
    }

    pub(super) fn text(&self) -> Result<&str> {
        self.text.as_deref().ok_or_else(|| match self.seen.found {
            Found::Nothing => self.unusable("is missing"),
            _ => self.unusable("is not the one that the lock file records"),
        })
    }

    fn apply(&self, direction: Direction, files: &Files, texts: &mut Texts) -> Result<Files> {
        patch::apply(self.text()?, direction, files, texts).map_err(|cause| self.unusable(cause))
    }

    /// The source's version, from the installed one. `None` where that cannot tell.
    pub(super) fn undo(
        &self,
        installed: &Files,
        locked: &Locked,
        texts: &mut Texts,
    ) -> Option<Files> {
        let files = self.apply(Direction::Reverse, installed, texts).ok()?;
        (content_digest(&files) == locked.patch?.base).then_some(files)
    }

    /// Makes the file hold `patch`, or go where that is empty. What it held is kept where `keep`
    /// says so, and where it is not the recorded patch.
    pub(super) fn becoming(self, patch: String, keep: bool) -> Option<RootPlan> {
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
pub(super) fn accepted(patch: &str, base: &Files, files: &Files) -> Option<Accepted> {
    let record = || Accepted {
        base: content_digest(base),
        digest: content_digest(files),
        sha256: Digest::of(patch.as_bytes()),
    };
    (!patch.is_empty()).then(record)
}

/// Fails where the patch of a skill is not the recorded one, or where it does not lead from the
/// locked content to the skill, if that is installed intact.
pub(super) fn check(
    place: &Place,
    entry: &Examined,
    record: Option<&SkillRecord>,
    locked: &Locked,
) -> Result<()> {
    let Some(patch) = locked.patch else { return Ok(()) };
    let file = PatchFile::read(place, &entry.id, locked.patch)?;
    file.text()?;
    let installed = record.map(|record| &record.files).filter(|files| {
        entry.standing == Standing::Intact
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

/// [`check`] for a listing, which goes on.
pub(super) fn flaw(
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

const WRONG_DIGEST: &str = "does not agree with the lock file's digests";

/// Adds to `texts` what the source holds of the installed version, and gives those files. A source
/// that is out of reach gives none.
pub(super) fn consult_source(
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
        // For the texts that this adds.
        let _ = file.apply(Direction::Forward, &tree.records(), texts);
    }
    Ok(Some(tree.records()))
}

impl Deployment<'_> {
    /// [`Self::put`], with the accepted edits on top of `tree`, and with the source as a stand-in
    /// for a base that a merge lacks.
    pub(super) fn put_from(
        &mut self,
        entry: Examined,
        locked: Locked,
        tree: &WantedTree,
    ) -> Result<Status> {
        let Some(old) = self.lock.skills.get(&entry.id).cloned() else {
            return self.put(entry, locked, tree);
        };
        let record = self.draft.ledger.skills.get(&entry.id);
        if let (Standing::Edited(edits), Some(record), true) =
            (&entry.standing, record, self.draft.permit.merge)
        {
            let texts = &mut self.draft.texts;
            texts.add_installed(self.state, &entry.id, &entry.seen.found);
            texts.add_tree(tree);
            let mut bases = edits.iter().filter_map(|edit| record.files.get(&edit.path));
            if bases.any(|base| texts.file(base).is_none()) {
                consult_source(
                    self.upstream,
                    (self.place, &self.lock),
                    (&entry.id, &old),
                    Some(record),
                    texts,
                )?;
            }
        }
        let Some(patch) = locked.patch else { return self.put(entry, locked, tree) };
        let file = PatchFile::read(self.place, &entry.id, locked.patch)?;
        if locked.digest != Some(patch.base) {
            self.draft.texts.add_tree(tree);
            return self.carry_over(entry, [old, locked], tree, file);
        }
        match self.apply_accepted(&file, patch, tree) {
            Ok(patched) => self.put(entry, locked, &patched),
            Err(Error::PatchUnusable { .. }) if self.may_drop_patches => {
                self.drop_patch(entry, locked, tree, file)
            }
            Err(error) => Err(error),
        }
    }

    /// `tree`, which is the version that `patch` is for, with the accepted edits.
    pub(super) fn apply_accepted(
        &mut self,
        file: &PatchFile,
        patch: Accepted,
        tree: &WantedTree,
    ) -> Result<WantedTree> {
        self.draft.texts.add_tree(tree);
        let files = file.apply(Direction::Forward, &tree.records(), &mut self.draft.texts)?;
        if content_digest(&files) != patch.digest {
            return Err(file.unusable(WRONG_DIGEST));
        }
        self.patched_tree(file, &files, tree)
    }

    fn patched_tree(
        &self,
        file: &PatchFile,
        files: &Files,
        source: &WantedTree,
    ) -> Result<WantedTree> {
        self.check_patched(file, files, &source.records())?;
        let tree = self.draft.texts.tree(files, &source.empty_folders);
        tree.ok_or_else(|| file.unusable("needs a file that cannot be had"))
    }

    pub(super) fn check_patched(
        &self,
        file: &PatchFile,
        files: &Files,
        source: &Files,
    ) -> Result<()> {
        if let Some(path) = collision(&self.place.root, files) {
            Err(file.unusable(format!("would give two entries the name `{path}`")))
        } else if is_loadable(files, source, &self.draft.texts) {
            Ok(())
        } else {
            Err(file.unusable("would leave the skill without a `SKILL.md` that hosts can load"))
        }
    }

    /// Merges the accepted edits into a new version, and writes the patch anew.
    fn carry_over(
        &mut self,
        entry: Examined,
        [old, locked]: [Locked; 2],
        tree: &WantedTree,
        file: PatchFile,
    ) -> Result<Status> {
        let (id, theirs) = (entry.id.clone(), tree.records());
        let merge = match self.merge_patch(&entry, &old, &theirs, &file) {
            Ok(merge) if merge.conflicts.is_empty() => merge,
            Ok(_) | Err(Error::PatchUnusable { .. }) if self.may_drop_patches => {
                return self.drop_patch(entry, locked, tree, file);
            }
            Ok(merge) => {
                self.draft.report_conflicts(&entry, merge);
                return self.leave(&id, &old, locked).map(|()| Status::Conflicted);
            }
            Err(error) => return Err(error),
        };
        let (patch, left_out) =
            patch::render(&theirs, &merge.files, &self.draft.texts, Style::Portable);
        if let Some(path) = left_out.first() {
            return Err(file.unusable(format!("cannot hold `{path}`, which is not text")));
        }
        // As every other machine will get it.
        let files = patch::apply(&patch, Direction::Forward, &theirs, &mut self.draft.texts)
            .map_err(|cause| file.unusable(cause))?;
        let patched = self.patched_tree(&file, &files, tree)?;
        let locked = Locked { patch: accepted(&patch, &theirs, &files), ..locked };
        let status = self.put(entry, locked, &patched)?;
        if !status.is_preserved() {
            // A resolution may have left out lines that the user had written.
            self.beside.extend(file.becoming(patch, !merge.taken_up.is_empty()));
            self.draft.errands.extend(merge.taken_up);
        }
        Ok(if status == Status::Updated { self.draft.restate(&id, Status::Merged) } else { status })
    }

    fn drop_patch(
        &mut self,
        entry: Examined,
        locked: Locked,
        tree: &WantedTree,
        file: PatchFile,
    ) -> Result<Status> {
        let id = &entry.id;
        self.warnings.insert(format!("`{id}` is installed without its accepted edits"));
        self.beside.extend(file.becoming(String::new(), true));
        self.put(entry, Locked { patch: None, ..locked }, tree)
    }

    fn merge_patch(
        &mut self,
        entry: &Examined,
        old: &Locked,
        theirs: &Files,
        file: &PatchFile,
    ) -> Result<Merge> {
        file.text()?;
        let base = self.unpatched(entry, old, file)?;
        let texts = &mut self.draft.texts;
        let Some(base) = base else {
            // With the old version gone, the patch can still find its lines in the new one.
            let files = file.apply(Direction::Forward, theirs, texts)?;
            return Ok(Merge { files, ..Merge::default() });
        };
        let ours = file.apply(Direction::Forward, &base, texts)?;
        if Some(content_digest(&ours)) != old.patch.map(|patch| patch.digest) {
            return Err(file.unusable(WRONG_DIGEST));
        }
        Merge::of(&self.place.root, &entry.id, Sides { base: &base, ours: &ours, theirs }, texts)
    }

    /// The version that `locked` names, without its patch: from what is installed, else from the
    /// source.
    pub(super) fn unpatched(
        &mut self,
        entry: &Examined,
        locked: &Locked,
        file: &PatchFile,
    ) -> Result<Option<Files>> {
        let texts = &mut self.draft.texts;
        texts.add_installed(self.state, &entry.id, &entry.seen.found);
        let undone =
            self.draft.ledger.skills.get(&entry.id).and_then(|record| match locked.patch {
                None => Some(record.files.clone()),
                Some(_) => file.undo(&record.files, locked, texts),
            });
        if undone.is_some() {
            return Ok(undone);
        }
        let files = consult_source(
            self.upstream,
            (self.place, &self.lock),
            (&entry.id, locked),
            None,
            texts,
        )?;
        let base = locked.patch.map(|patch| patch.base).or(locked.digest);
        Ok(files.filter(|files| Some(content_digest(files)) == base))
    }
}
