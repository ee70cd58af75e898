//! Installing a skill that has accepted edits, and carrying them into a new version.

use loopx_manifests::ledger::Files;
use loopx_manifests::lockfile::{Accepted, Locked, content_digest};

use super::patch_file::{PatchFile, WRONG_DIGEST, accepted, consult_source};
use super::planner::PlacePlanner;
use crate::edits::patch::{self, Direction, Style};
use crate::edits::{Merge, Sides, collision, is_loadable};
use crate::ownership::state::{Examined, Ownership};
use crate::tree::WantedTree;
use crate::{Error, Result, Status};

impl PlacePlanner<'_> {
    /// [`Self::put`], with the accepted edits on top of `tree`. A merge that lacks a base asks the
    /// source.
    pub(super) fn put_from(
        &mut self,
        entry: Examined,
        locked: Locked,
        tree: &WantedTree,
    ) -> Result<Status> {
        let Some(old) = self.lock.skills.get(&entry.id).cloned() else {
            return self.put(entry, locked, tree);
        };
        let record = self.real.ledger.skills.get(&entry.id);
        if let (Ownership::Edited(edits), Some(record), true) =
            (entry.ownership(), record, self.real.permit.merge)
        {
            let texts = &mut self.real.texts;
            texts.add_installed(self.state.bases(), &entry.id, &entry.seen.found);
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
            self.real.texts.add_tree(tree);
            return self.carry_over(entry, [old, locked], tree, file);
        }
        match self.apply_accepted(&file, patch, tree) {
            Ok(patched) => self.put_patched(entry, locked, patched),
            Err(Error::PatchUnusable { .. }) if self.may_drop_patches => {
                self.drop_patch(entry, locked, tree, file)
            }
            Err(error) => Err(error),
        }
    }

    fn put_patched(&mut self, entry: Examined, locked: Locked, tree: WantedTree) -> Result<Status> {
        let status = self.put(entry, locked, &tree);
        self.patched = Some(tree);
        status
    }

    /// `tree`, which is the version that `patch` is for, with the accepted edits.
    pub(crate) fn apply_accepted(
        &mut self,
        file: &PatchFile,
        patch: Accepted,
        tree: &WantedTree,
    ) -> Result<WantedTree> {
        self.real.texts.add_tree(tree);
        let files = file.apply(Direction::Forward, &tree.records(), &mut self.real.texts)?;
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
        let tree = self.real.texts.tree(files, &source.empty_folders);
        tree.ok_or_else(|| file.unusable("needs a file that is not available"))
    }

    pub(crate) fn check_patched(
        &self,
        file: &PatchFile,
        files: &Files,
        source: &Files,
    ) -> Result<()> {
        if let Some(path) = collision(&self.place.root, files) {
            Err(file.unusable(format!("would give two entries the name `{path}`")))
        } else if is_loadable(files, source, &self.real.texts) {
            Ok(())
        } else {
            Err(file.unusable("would leave the skill without a `SKILL.md` that agents can load"))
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
                self.real.report_conflicts(&entry, merge);
                return self.leave(&id, &old, locked).map(|()| Status::Conflicted);
            }
            Err(error) => return Err(error),
        };
        let (patch, left_out) =
            patch::render(&theirs, &merge.files, &self.real.texts, Style::Portable);
        if let Some(path) = left_out.first() {
            return Err(file.unusable(format!("cannot hold `{path}`, which is not text")));
        }
        // Install what the patch gives, as every other machine will.
        let files = patch::apply(&patch, Direction::Forward, &theirs, &mut self.real.texts)
            .map_err(|cause| file.unusable(cause))?;
        let patched = self.patched_tree(&file, &files, tree)?;
        let locked = Locked { patch: accepted(&patch, &theirs, &files), ..locked };
        let status = self.put_patched(entry, locked, patched)?;
        if !status.is_preserved() {
            // A resolution may have left out lines that the user had written.
            self.patches.extend(file.becoming(patch, !merge.resolved.is_empty()));
            self.real.work_files.resolved.extend(merge.resolved);
        }
        Ok(if status == Status::Updated { self.real.restate(&id, Status::Merged) } else { status })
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
        self.patches.extend(file.becoming(String::new(), true));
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
        let texts = &mut self.real.texts;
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
    pub(crate) fn unpatched(
        &mut self,
        entry: &Examined,
        locked: &Locked,
        file: &PatchFile,
    ) -> Result<Option<Files>> {
        let texts = &mut self.real.texts;
        texts.add_installed(self.state.bases(), &entry.id, &entry.seen.found);
        let undone = self.real.ledger.skills.get(&entry.id).and_then(|record| match locked.patch {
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
