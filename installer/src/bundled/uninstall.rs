//! Removing the bundled skills.

use std::collections::{BTreeMap, BTreeSet};

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;

use super::Request;
use super::aliases::{self, AliasRequest, Attempt};
use super::readback::{self, Readback};
use crate::engine::Plan;
use crate::ownership::planner::{ManifestPlan, RootPlanner};
use crate::ownership::report;
use crate::ownership::state::RootState;
use crate::{Engine, Error, Outcome, Result, Root, SkillReport, Status, ego};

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

/// Removes the bundled skills. Skills from other sources stay.
pub fn uninstall(engine: &Engine<'_>, request: &Request<'_>) -> Result<Outcome<Uninstalled>> {
    let roots = Request { alternate: None, ..request.clone() }.roots();
    engine.run_then(
        &roots.iter().collect::<Vec<_>>(),
        |failures| plan(engine, request, Attempt { failures, earlier: None }),
        Ok,
    )
}

pub(crate) fn plan(
    engine: &Engine<'_>,
    request: &Request<'_>,
    attempt: Attempt<'_>,
) -> Result<(Plan, Uninstalled)> {
    if let Some(source) = aliases::source(request) {
        return plan_aliases(engine, request, &source, attempt);
    }
    let Request { build, root, permit, .. } = *request;
    let state = RootState::read(root)?;
    // Without a ledger nothing is known to be ours, so `--force` cannot help here.
    state.ledger.get()?;
    let mut planner = RootPlanner::new(&state, permit, engine.dry_run)?;
    aliases::take_over_copies(request, &mut planner);
    let mut ids: BTreeSet<_> = state.python_skills().into_iter().collect();
    let manifest = match (ids.is_empty(), permit.adopt) {
        (true, _) => ManifestPlan::Follow,
        (false, true) => ManifestPlan::Remove,
        (false, false) => return Err(Error::ReferenceInstall(root.path().to_owned())),
    };
    ids.extend(planner.ledger.bundled().map(|(id, _)| id.clone()));
    let listed =
        state.manifest.valid().into_iter().flat_map(|manifest| manifest.skills.items.keys());
    let unrecorded: Vec<_> = listed
        .filter(|id| {
            !planner.ledger.skills.contains_key(id) && !ids.contains(id) && state.path(id).is_dir()
        })
        .cloned()
        .collect();
    if !unrecorded.is_empty() {
        return Err(Error::Unrecorded(unrecorded));
    }
    state.examine_all(&ids)?.into_iter().try_for_each(|entry| planner.remove(entry).map(drop))?;
    let (part, mut skills) = planner.finish(manifest)?;
    let wanted = AliasRequest { skills: &skills, trees: &BTreeMap::new(), is_named: false };
    let work = aliases::plan(engine, request, &wanted, attempt)?;
    let changes_aliases = work.changes_anything();
    let parts = work.part.into_iter().chain([part]).collect();
    let (plan, ego) =
        ego::join(engine, &request.for_ego(), Action::Uninstall, parts, attempt.failures);
    let plan = if changes_aliases { plan.anchored_at(root) } else { plan };
    skills.extend(work.reports);
    Ok((plan, Uninstalled { before: readback::readback(build, root)?, skills, ego }))
}

/// Removes the aliases in the request's root, and leaves the skills of their `source`.
fn plan_aliases(
    engine: &Engine<'_>,
    request: &Request<'_>,
    source: &Root,
    attempt: Attempt<'_>,
) -> Result<(Plan, Uninstalled)> {
    let state = RootState::read(source)?;
    let mut ids = request.build.skill_ids();
    ids.extend(state.ledger.valid().into_iter().flat_map(|it| it.bundled().map(|it| it.0.clone())));
    let as_if_removed =
        |id: SkillId| SkillReport::new(id.clone(), Status::Removed, state.path(&id));
    let skills: Vec<_> = ids.into_iter().map(as_if_removed).collect();
    let wanted = AliasRequest { skills: &skills, trees: &BTreeMap::new(), is_named: true };
    let of_source = Request { root: source, alternate: None, ..request.clone() };
    let work = aliases::plan(engine, &of_source, &wanted, attempt)?;
    let parts = work.part.into_iter().collect();
    let (plan, ego) =
        ego::join(engine, &request.for_ego(), Action::Uninstall, parts, attempt.failures);
    Ok((plan, Uninstalled { before: readback::of_request(request)?, skills: work.reports, ego }))
}
