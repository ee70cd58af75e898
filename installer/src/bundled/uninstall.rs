//! Removing the bundled skills.

use std::collections::BTreeSet;

use loopx_manifests::journal::Action;

use super::readback::{self, Readback};
use super::{Request, aliases};
use crate::draft::{Draft, ManifestPlan};
use crate::engine::{Plan, Setback};
use crate::state::RootState;
use crate::{Engine, Error, Outcome, Result, SkillReport, ego, report};

#[derive(Clone, Debug)]
pub struct Uninstalled {
    pub before: Readback,
    pub skills: Vec<SkillReport>,
    pub ego: ego::Report,
}

impl Uninstalled {
    /// The failure to report where a skill had to stay as it was.
    pub fn problem(&self) -> Option<Error> {
        report::preserved(&self.skills)
    }
}

/// Skills from other origins stay.
pub fn uninstall(engine: &Engine<'_>, request: &Request<'_>) -> Result<Outcome<Uninstalled>> {
    let roots = Request { alternate: None, ..request.clone() }.roots();
    engine.run_then(
        &roots.iter().collect::<Vec<_>>(),
        |setbacks| plan(engine, request, setbacks),
        Ok,
    )
}

pub(crate) fn plan(
    engine: &Engine<'_>,
    request: &Request<'_>,
    setbacks: &[Setback],
) -> Result<(Plan, Uninstalled)> {
    let Request { build, root, permit, .. } = *request;
    let state = RootState::read(root)?;
    // Without a ledger nothing is known to be ours, so `--force` cannot help here.
    state.ledger.get()?;
    let mut draft = Draft::new(&state, permit, engine.dry_run)?;
    let mut ids: BTreeSet<_> = state.reference_skills().into_iter().collect();
    let manifest = match (ids.is_empty(), permit.adopt) {
        (true, _) => ManifestPlan::Follow,
        (false, true) => ManifestPlan::Remove,
        (false, false) => return Err(Error::ReferenceInstall(root.path().to_owned())),
    };
    ids.extend(draft.ledger.bundled().map(|(id, _)| id.clone()));
    let listed =
        state.manifest.valid().into_iter().flat_map(|manifest| manifest.skills.items.keys());
    let unrecorded: Vec<_> = listed
        .filter(|id| {
            !draft.ledger.skills.contains_key(id) && !ids.contains(id) && state.path(id).is_dir()
        })
        .cloned()
        .collect();
    if !unrecorded.is_empty() {
        return Err(Error::Unrecorded(unrecorded));
    }
    state.examine_all(&ids)?.into_iter().try_for_each(|entry| draft.remove(entry).map(drop))?;
    let (part, skills) = draft.finish(manifest)?;
    let parts = aliases::plan(engine, request, &skills).into_iter().chain([part]).collect();
    let (plan, ego) = ego::join(engine, request, Action::Uninstall, parts, setbacks);
    Ok((plan, Uninstalled { before: readback::readback(build, root)?, skills, ego }))
}
