//! Retiring our copies from the other root that Codex scans, so that it lists each skill once.

use std::io::ErrorKind;
use std::path::PathBuf;

use loopx_manifests::readback::Manifest;
use loopx_manifests::{SkillId, Stored};
use loopx_platform::check_writable;
use serde::Serialize;

use crate::engine::RootPlan;
use crate::ownership::planner::{ManifestPlan, RootPlanner};
use crate::ownership::state::{Ownership, RootState};
use crate::{Engine, Permit, Result, Root, SkillReport};

#[derive(Clone, Debug, Serialize)]
pub struct Reconciliation {
    pub ok: bool,
    pub schema_version: String,
    pub reason: &'static str,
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
    let (part, retired) = alternate
        .filter(|alternate| is_open(alternate) && engine.can_span_roots())
        .and_then(|alternate| retire(target, alternate, installed).ok())
        .unzip();
    let retired = retired.unwrap_or_default();
    let is_twice = |id: &SkillId| {
        alternate.is_some_and(|alternate| {
            alternate.path().join(id.as_str()).is_dir() && !is_same_folder(target, alternate, id)
        })
    };
    let skipped: Vec<_> = installed
        .iter()
        .filter(|skill| !skill.status.is_removal())
        .map(|skill| skill.name.clone())
        .filter(|id| !retired.contains(id) && is_twice(id))
        .collect();
    let reason = match (alternate, skipped.is_empty(), retired.is_empty()) {
        (None, ..) => "this folder is not one of the two that Codex scans",
        (_, false, _) => "some copies have to stay in Codex's other skills folder",
        (_, true, false) => "the copies in Codex's other skills folder are ours and unchanged",
        (_, true, true) => "Codex's other skills folder holds no copy",
    };
    let (retired, would_retire) =
        if engine.dry_run { (Vec::new(), retired) } else { (retired, Vec::new()) };
    let report = Reconciliation {
        ok: true,
        schema_version: Manifest::schema_version(),
        reason,
        target_root: target.path().to_owned(),
        alternate_root: alternate.map(|root| root.path().to_owned()),
        retired,
        would_retire,
        skipped,
    };
    (part, report)
}

/// Whether the alternate root may be locked and changed. One that does not exist yet counts,
/// since another run may be about to install there.
pub(super) fn is_open(alternate: &Root) -> bool {
    check_writable(alternate.real()).err().is_none_or(|error| error.kind() == ErrorKind::NotFound)
}

fn retire(
    target: &Root,
    alternate: &Root,
    installed: &[SkillReport],
) -> Result<(RootPlan, Vec<SkillId>)> {
    let state = RootState::read(alternate)?;
    let mut planner = RootPlanner::new(&state, Permit::default(), false)?;
    // Where the target could not take a skill, the copy here is the only one of ours.
    let is_needed = |id: &SkillId| {
        installed.iter().any(|skill| skill.name == *id && skill.status.is_preserved())
    };
    let copies: Vec<_> = planner
        .ledger
        .bundled()
        .map(|(id, _)| id.clone())
        .filter(|id| !is_needed(id) && !is_same_folder(target, alternate, id))
        .collect();
    for entry in state.examine_all(&copies)? {
        if *entry.ownership() == Ownership::Intact {
            planner.remove(entry)?;
        }
    }
    let (part, removed) = planner.finish(ManifestPlan::Follow)?;
    Ok((part, removed.into_iter().map(|skill| skill.name).collect()))
}

/// Whether `id` in one root is a link to `id` in the other. A host then lists the skill once.
fn is_same_folder(a: &Root, b: &Root, id: &SkillId) -> bool {
    let real = |root: &Root| loopx_platform::resolve(&root.real().join(id.as_str())).ok();
    real(a).is_some_and(|folder| Some(folder) == real(b))
}
