//! Installing or upgrading the skills of a folder.

use std::path::{Path, PathBuf};

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;
use loopx_manifests::ledger::Ledger;
use serde::Serialize;

use super::Changes;
use crate::draft::{Draft, ManifestPlan};
use crate::engine::Plan;
use crate::source::Pack;
use crate::state::RootState;
use crate::{Engine, Outcome, Permit, Result, Root, Skipped, origin};

#[derive(Clone, Debug, Serialize)]
pub struct Added {
    pub source: PathBuf,
    #[serde(flatten)]
    pub changes: Changes,
    pub skipped: Vec<Skipped>,
}

/// Installs the skills called `only` from the absolute path `source`. Where `only` is empty it
/// installs them all, and removes those that the source no longer has.
pub fn add(
    engine: &Engine<'_>,
    root: &Root,
    source: &Path,
    only: &[SkillId],
    permit: Permit,
) -> Result<Outcome<Added>> {
    let pack = Pack::read(source, only, root, engine.observer)?;
    if pack.folder.to_str().is_none() {
        return Err(crate::SourceError::NotUnicode(pack.folder).into());
    }
    let origins: Vec<_> = pack
        .skills
        .iter()
        .map(|skill| origin::of_folder(root, &pack.folder, skill.path.clone()))
        .collect();
    let outcome = engine.run(&[root], || {
        let state = RootState::read(root)?;
        let mut draft = Draft::new(&state, permit, engine.dry_run)?;
        let dropped = if only.is_empty() {
            dropped(root, &draft.ledger, &pack)
        } else {
            Vec::new()
        };
        let entries = state.examine_all(pack.skills.iter().map(|skill| &skill.id))?;
        for ((entry, skill), origin) in entries.into_iter().zip(&pack.skills).zip(&origins) {
            draft.put(entry, origin, &skill.tree)?;
        }
        state
            .examine_all(&dropped)?
            .into_iter()
            .try_for_each(|entry| draft.remove(entry))?;
        let (part, skills) = draft.finish(ManifestPlan::Follow)?;
        Ok((Plan::new(Action::Add, [part]), skills))
    })?;
    outcome.map(|skills| {
        Ok(Added {
            source: pack.folder,
            changes: Changes::new(root, skills),
            skipped: pack.skipped,
        })
    })
}

/// A skill whose `SKILL.md` has become unusable was not dropped: its author made a mistake.
fn dropped(root: &Root, ledger: &Ledger, pack: &Pack) -> Vec<SkillId> {
    let from_pack = ledger.skills.iter().filter(|(_, record)| {
        origin::source_folder(root, &record.origin).as_ref() == Some(&pack.folder)
    });
    from_pack
        .filter(|(id, record)| {
            let folder = origin::skill_folder(root, &record.origin);
            pack.skills.iter().all(|skill| skill.id != **id)
                && pack.skipped.iter().all(|skip| {
                    skip.name.as_ref() != Some(id) && skip.path.parent() != folder.as_deref()
                })
        })
        .map(|(id, _)| id.clone())
        .collect()
}
