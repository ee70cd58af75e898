//! Making the user's edits part of what the lock file wants.

use std::path::PathBuf;

use loopx_manifests::journal::Action;
use loopx_manifests::ledger::Files;
use loopx_manifests::lockfile::Locked;
use loopx_manifests::{RelPath, SkillId};
use serde::Serialize;

use super::update::chosen;
use crate::edits::edited;
use crate::edits::patch::{self, Direction, Style};
use crate::error::quoted;
use crate::ownership::state::{Examined, Ownership};
use crate::place::patch_file::{PatchFile, accepted, consult_source};
use crate::place::planner::{PlacePlanner, change_place};
use crate::place::{Changes, Place};
use crate::source::Store;
use crate::tree::local::is_local;
use crate::tree::{Found, Ignores, between};
use crate::{Engine, Error, Outcome, Permit, PlaceProblem, Result, Status};

#[derive(Clone, Debug, Serialize)]
pub struct Acceptance {
    #[serde(flatten)]
    pub changes: Changes,
    /// The patch; `None` where no edit is left to save.
    pub patch_file: Option<PathBuf>,
    /// The files whose edits a patch cannot hold. They still count as edited.
    pub left_out: Vec<RelPath>,
}

/// Saves a skill's edits as a patch, and records it in the lock file. The skill's folder does not
/// change.
pub fn accept(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    name: &SkillId,
) -> Result<Outcome<Acceptance>> {
    let outcome =
        change_place(engine, place, store, Action::Accept, Permit::default(), |planner| {
            let lock = planner.require_lock()?;
            let (_, locked) = chosen(place, lock, std::slice::from_ref(name))?[0];
            if planner.disabled.contains(name) {
                return Err(PlaceProblem::IsDisabled(name.clone()).into());
            }
            let entry = planner.state.examine(name)?;
            if !locked.is_pinned() || !planner.has_installed(&entry, locked) {
                return Err(Error::OutOfSync(vec![name.clone()]));
            }
            planner.accept(&entry, locked)
        })?;
    outcome
        .map(|(changes, (patch_file, left_out))| Ok(Acceptance { changes, patch_file, left_out }))
}

impl PlacePlanner<'_> {
    fn accept(
        &mut self,
        entry: &Examined,
        locked: &Locked,
    ) -> Result<(Option<PathBuf>, Vec<RelPath>)> {
        let id = &entry.id;
        let file = PatchFile::read(self.place, id, locked.patch)?;
        let source = self.unpatched(entry, locked, &file)?;
        let source = source
            .ok_or_else(|| file.unusable("cannot be written again: the locked version is gone"))?;
        let recorded = self.real.ledger.skills[id].files.clone();
        let (mut ours, mut left_out) = match (entry.ownership(), &entry.seen.found) {
            (Ownership::Edited(edits), Found::Tree(nodes)) => edited(&recorded, nodes, edits),
            _ => (recorded.clone(), Vec::new()),
        };
        // An earlier loopx may have accepted a local file.
        let mut rules = Ignores::under(self.state.path(id));
        ours.retain(|path, _| source.contains_key(path) || !is_local(path, false, &mut rules));
        let private = ours.extract_if(.., |path, _| {
            !recorded.contains_key(path) && self.state.is_kept_private(id, path)
        });
        let private: Vec<_> = private.map(|(path, _)| path).collect();
        let texts = &mut self.real.texts;
        let is_lacking = |files: &Files| files.values().any(|record| texts.file(record).is_none());
        if is_lacking(&source) {
            consult_source(self.upstream, (self.place, &self.lock), (id, locked), None, texts)?;
        }
        let (_, mut unfit) = patch::render(&source, &ours, texts, Style::Portable);
        unfit.extend(ours.keys().filter(|path| !patch::may_hold(path)).cloned());
        for path in &unfit {
            ours.remove(path);
            // Keep whatever was accepted of this file before.
            ours.extend(recorded.get(path).map(|record| (path.clone(), *record)));
        }
        left_out.extend(unfit);
        for (paths, why) in [
            (&left_out, "a patch holds only edits to text files whose installed version is known"),
            (&private, "a `.gitignore` of the project keeps them out of commits"),
        ] {
            let warning = format!(
                "left out of the patch, and still edits on this machine: {}; {why}",
                quoted(paths)
            );
            self.warnings.extend((!paths.is_empty()).then_some(warning));
        }
        left_out.extend(private);
        left_out.sort();
        left_out.dedup();
        let (patch, _) = patch::render(&source, &ours, texts, Style::Portable);
        // Record what the patch gives, which is what every other machine will install.
        let files = patch::apply(&patch, Direction::Forward, &source, texts)
            .map_err(|cause| file.unusable(cause))?;
        self.check_patched(&file, &files, &source)?;

        let shared = between(&source, &files).into_iter().map(|edit| edit.path);
        for path in shared.filter(|path| path.file_name() == ".env") {
            self.warnings.insert(format!(
                "the source ships `{path}`, so the patch has your edits to it; commit no secret"
            ));
        }
        let new = Locked { patch: accepted(&patch, &source, &files), ..locked.clone() };
        let patch_file = new.patch.map(|_| file.path.clone());
        // A file that the lock file never knew is not ours to remove.
        let change = new.patch.or(locked.patch).and_then(|_| file.becoming(patch, false));
        let is_new = change.is_some() || new != *locked;
        self.patches.extend(change);
        let status = if is_new { Status::Accepted } else { Status::Unchanged };
        self.real.report(entry, status).files = between(&recorded, &files);
        let tree = self.real.texts.tree(&files, &[]);
        if is_new {
            self.real.record(id, files);
        }
        self.serve(id, new, tree.as_ref())?;
        Ok((patch_file, left_out))
    }
}
