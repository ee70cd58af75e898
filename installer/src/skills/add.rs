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
use crate::{Engine, Outcome, Permit, Result, Root, Skipped, SourceError, origin};

#[derive(Clone, Debug, Serialize)]
pub struct Added {
    pub source: PathBuf,
    #[serde(flatten)]
    pub changes: Changes,
    pub skipped: Vec<Skipped>,
}

/// Installs the skills called `only` from the folder `source`. Where `only` is empty it
/// installs them all, and removes those that the source no longer has.
pub fn add(
    engine: &Engine<'_>,
    root: &Root,
    source: &Path,
    only: &[SkillId],
    permit: Permit,
) -> Result<Outcome<Added>> {
    let pack = Pack::read(&std::path::absolute(source)?, only, root, engine.observer)?;
    if pack.folder.to_str().is_none() {
        return Err(SourceError::NotUnicode(pack.folder).into());
    }
    let origins: Vec<_> = pack
        .skills
        .iter()
        .map(|skill| {
            origin::of_folder(root, &pack.folder, skill.path.clone(), source.is_relative())
        })
        .collect();
    let outcome = engine.run(&[root], || {
        pack.check_names(root)?;
        let state = RootState::read(root)?;
        let mut draft = Draft::new(&state, permit, engine.dry_run)?;
        let dropped =
            if only.is_empty() { dropped(root, &draft.ledger, &pack)? } else { Vec::new() };
        let entries = state.examine_all(pack.skills.iter().map(|skill| &skill.id))?;
        for ((entry, skill), origin) in entries.into_iter().zip(&pack.skills).zip(&origins) {
            draft.put(entry, origin, &skill.tree)?;
        }
        state.examine_all(&dropped)?.into_iter().try_for_each(|entry| draft.remove(entry))?;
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

/// The skills that came from `pack`, and that its author has taken out.
fn dropped(root: &Root, ledger: &Ledger, pack: &Pack) -> Result<Vec<SkillId>> {
    let mut dropped = Vec::new();
    for (id, record) in &ledger.skills {
        let is_from_pack =
            origin::source_folder(root, &record.origin).as_ref() == Some(&pack.folder);
        let Some(folder) = origin::skill_folder(root, &record.origin).filter(|_| is_from_pack)
        else {
            continue;
        };
        // A `SKILL.md` that has become unusable is a mistake, not a removal.
        let is_skipped =
            |skip: &Skipped| skip.name.as_ref() == Some(id) || skip.path.parent() == Some(&folder);
        if pack.skills.iter().any(|skill| skill.id == *id) || pack.skipped.iter().any(is_skipped) {
            continue;
        }
        let mut inside = folder.ancestors().take_while(|above| *above != pack.folder);
        match inside.find(|above| above.is_symlink()) {
            Some(link) if !link.exists() => {
                return Err(SourceError::LinkDangles(link.to_owned()).into());
            }
            // The source now links to the installed skill, which may be the only copy.
            Some(_)
                if loopx_platform::resolve(&folder)
                    .is_ok_and(|real| real.starts_with(root.real())) => {}
            _ => dropped.push(id.clone()),
        }
    }
    Ok(dropped)
}
