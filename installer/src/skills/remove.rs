//! Removing skills that we installed.

use std::collections::BTreeSet;

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;

use super::Changes;
use crate::draft::{Draft, ManifestPlan};
use crate::engine::Plan;
use crate::state::{RootState, Standing};
use crate::{Engine, Error, Outcome, Permit, Result, Root};

#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// Everything in the ledger.
    All,
    Named(&'a [SkillId]),
}

/// A name that is not ours refuses the whole run, since it may be a slip for another.
pub fn remove(
    engine: &Engine<'_>,
    root: &Root,
    selection: Selection<'_>,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    engine.run(&[root], || {
        let state = RootState::read(root)?;
        // Without a ledger nothing is known to be ours, so `--force` cannot help here.
        state.ledger.get()?;
        let mut draft = Draft::new(&state, permit, engine.dry_run)?;
        let ids: BTreeSet<_> = match selection {
            Selection::All => draft.ledger.skills.keys().cloned().collect(),
            Selection::Named(names) => names.iter().cloned().collect(),
        };
        for entry in state.examine_all(&ids)? {
            match (draft.ledger.skills.contains_key(&entry.id), &entry.standing) {
                (false, Standing::Absent) => {
                    return Err(Error::NotInstalled {
                        name: entry.id,
                        root: root.path().to_owned(),
                    });
                }
                (false, Standing::Unmanaged) => return Err(Error::NotOurs(state.path(&entry.id))),
                _ => draft.remove(entry)?,
            }
        }
        let (part, skills) = draft.finish(ManifestPlan::Follow)?;
        Ok((Plan::new(Action::Remove, [part]), Changes::new(root, skills)))
    })
}
