//! Retiring our copies from the other root that Codex scans, so that it lists each skill once.

use std::path::PathBuf;

use loopx_manifests::SkillId;
use serde::Serialize;

use crate::draft::{Draft, ManifestPlan};
use crate::engine::RootPlan;
use crate::state::{RootState, Standing};
use crate::{Engine, Permit, Result, Root, SkillReport};

#[derive(Clone, Debug, Serialize)]
pub struct Reconciliation {
    pub ok: bool,
    pub target_root: PathBuf,
    pub alternate_root: Option<PathBuf>,
    pub retired: Vec<SkillId>,
    pub would_retire: Vec<SkillId>,
    /// Copies that stay there: edited, not ours, or out of reach.
    pub skipped: Vec<SkillId>,
}

/// `installed` is what the same transaction does in `target`. Trouble in the alternate root
/// never stops the install.
pub(super) fn plan(
    engine: &Engine<'_>,
    target: &Root,
    alternate: Option<&Root>,
    installed: &[SkillReport],
) -> (Option<RootPlan>, Reconciliation) {
    let mut report = Reconciliation {
        ok: true,
        target_root: target.path().to_owned(),
        alternate_root: alternate.map(|root| root.path().to_owned()),
        retired: Vec::new(),
        would_retire: Vec::new(),
        skipped: Vec::new(),
    };
    let Some(alternate) = alternate else {
        return (None, report);
    };
    let reachable =
        engine.data_dir.is_some() && loopx_platform::check_writable(alternate.real()).is_ok();
    let (part, retired) = reachable
        .then(|| retire(target, alternate, installed).ok())
        .flatten()
        .unzip();
    let retired = retired.unwrap_or_default();
    let is_twice = |id: &SkillId| {
        let there = alternate.path().join(id.as_str());
        there.is_dir() && !is_same_folder(target, alternate, id)
    };
    let staying = installed
        .iter()
        .filter(|skill| !skill.status.is_removal())
        .map(|skill| &skill.name);
    report.skipped = staying
        .filter(|id| !retired.contains(id) && is_twice(id))
        .cloned()
        .collect();
    *(if engine.dry_run {
        &mut report.would_retire
    } else {
        &mut report.retired
    }) = retired;
    (part, report)
}

fn retire(
    target: &Root,
    alternate: &Root,
    installed: &[SkillReport],
) -> Result<(RootPlan, Vec<SkillId>)> {
    let state = RootState::read(alternate)?;
    let mut draft = Draft::new(&state, Permit::default(), false)?;
    // Where the target could not take a skill, the copy here is the only one of ours.
    let is_needed = |id: &SkillId| {
        installed
            .iter()
            .any(|skill| skill.name == *id && skill.status.is_preserved())
    };
    let copies: Vec<_> = draft
        .ledger
        .bundled()
        .map(|(id, _)| id.clone())
        .filter(|id| !is_needed(id) && !is_same_folder(target, alternate, id))
        .collect();
    for entry in state.examine_all(&copies)? {
        if entry.standing == Standing::Intact {
            draft.remove(entry)?;
        }
    }
    let (part, removed) = draft.finish(ManifestPlan::Follow)?;
    Ok((part, removed.into_iter().map(|skill| skill.name).collect()))
}

/// One may be a link to the other, and a host then lists the skill once.
fn is_same_folder(a: &Root, b: &Root, id: &SkillId) -> bool {
    let real = |root: &Root| loopx_platform::resolve(&root.real().join(id.as_str())).ok();
    real(a).is_some_and(|folder| Some(folder) == real(b))
}
