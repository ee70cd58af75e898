//! Undoing a committed transaction, by a new one that copies back what it parked.

use std::path::PathBuf;

use loopx_manifests::journal::{Action, Fingerprint, Journal, Step};
use loopx_manifests::{SkillId, ledger};
use serde::Serialize;

use super::Changes;
use crate::engine::{Change, Generation, History, Plan, RootPlan, Shared};
use crate::state::RootState;
use crate::tree::{Content, Found, Seen, drift};
use crate::{Engine, Error, Outcome, Result, Root, SkillReport, Status};

#[derive(Clone, Debug, Serialize)]
pub struct RolledBack {
    /// What the undone transaction was.
    pub undone: Action,
    /// Every root that it had touched.
    pub skills_dirs: Vec<PathBuf>,
    #[serde(flatten)]
    pub changes: Changes,
}

/// Undoes the last transaction of `root`, in every root that it touched. Doing it again goes
/// back one more.
pub fn rollback(engine: &Engine<'_>, root: &Root) -> Result<Outcome<RolledBack>> {
    let outcome = engine.run(&[root], || {
        let (generation, journal) =
            latest(root)?.ok_or_else(|| Error::NothingToRollBack(root.path().to_owned()))?;
        if journal.action == Action::Release {
            return Err(Error::ReleaseTransaction(root.path().to_owned()));
        }
        let (members, mut warnings) = members(engine, generation, &journal)?;
        let (mut parts, mut skills) = (Vec::new(), Vec::new());
        for (member, journal) in &members {
            parts.push(plan_root(member, journal, engine.dry_run, &mut skills, &mut warnings)?);
        }
        let skills_dirs = members.iter().map(|(member, _)| member.root.path().to_owned()).collect();
        let report =
            RolledBack { undone: journal.action, skills_dirs, changes: Changes::new(root, skills) };
        Ok((Plan::new(Action::Rollback, parts), (report, warnings)))
    })?;
    outcome.map(|(report, warnings)| {
        for warning in warnings {
            engine.observer.warn(warning);
        }
        Ok(report)
    })
}

fn latest(root: &Root) -> Result<Option<(Generation, Journal)>> {
    let history = History::of(root)?;
    let latest = history.undoable().next().transpose()?;
    Ok(latest.map(|(generation, journal)| (generation.clone(), journal)))
}

type Members = Vec<(Generation, Journal)>;

/// The generations of the transaction, in the reverse of the order in which they were published.
fn members(
    engine: &Engine<'_>,
    own: Generation,
    journal: &Journal,
) -> Result<(Members, Vec<String>)> {
    let Some(shared) = Shared::of(engine, &own, journal)? else {
        // Half of such a change could leave two links that lead to each other.
        let restores_link =
            journal.steps.iter().any(|step| matches!(step.before, Some(Fingerprint::Link(_))));
        if journal.shared.is_some() && restores_link {
            return Err(Error::PeersUnknown);
        }
        let warning = journal.shared.map(|_| {
            "the transaction touched other folders too, but its record of them is gone".to_owned()
        });
        return Ok((vec![(own, journal.clone())], warning.into_iter().collect()));
    };
    let existing = shared.generations()?;
    let mut members = Vec::new();
    for path in shared.roots().rev() {
        if path == own.root.real() {
            members.push((own.clone(), journal.clone()));
            continue;
        }
        let peer = existing
            .iter()
            .find(|peer| peer.root.real() == path)
            .ok_or_else(|| Error::PeerPruned(path.to_owned()))?;
        let current = latest(&peer.root)?.filter(|(latest, _)| latest.number == peer.number);
        members.push(current.ok_or_else(|| Error::LaterChange(path.to_owned()))?);
    }
    Ok((members, Vec::new()))
}

fn plan_root(
    generation: &Generation,
    journal: &Journal,
    dry_run: bool,
    skills: &mut Vec<SkillReport>,
    warnings: &mut Vec<String>,
) -> Result<RootPlan> {
    let state = RootState::read(&generation.root)?;
    // A broken ledger may be what is to be undone; a newer one is refused.
    if !state.ledger.is_broken() {
        state.ledger.get()?;
    }
    // Only then is the ledger checked too, so only then does it describe what was left.
    let wrote_ledger = journal.steps.iter().any(|step| step.name.as_str() == ledger::FILE_NAME);
    let (mut changes, mut unchanged) = (Vec::new(), Vec::new());
    for step in &journal.steps {
        let path = generation.root.path().join(step.name.as_str());
        let seen = Seen::at(&path)?;
        let id = step.name.as_str().parse::<SkillId>().ok();
        let content = backup(generation, step, warnings)?;
        if seen.found.fingerprint() == step.before {
            unchanged.push(Change { name: step.name.clone(), seen, content, keep: step.keep });
            continue;
        }
        if !is_as_left(&state, id.as_ref().filter(|_| wrote_ledger), &seen.found, step) {
            return Err(Error::LaterChange(path));
        }
        let status = if content.is_some() { Status::Restored } else { Status::Removed };
        // What a merge left holds the user's edits, and perhaps their only resolution of a conflict.
        let record = id.as_ref().and_then(|id| state.ledger.valid()?.skills.get(id));
        let keep = matches!((&seen.found, record), (Found::Tree(nodes), Some(record)) if wrote_ledger && !drift(&path, nodes, &record.files).is_empty());
        skills.extend(id.map(|name| SkillReport::new(name, status.previewed(dry_run), path)));
        changes.push(Change { name: step.name.clone(), seen, content, keep });
    }
    // Even where the user has put everything back by hand, the rollback must go on record.
    let changes = if changes.is_empty() { unchanged } else { changes };
    Ok(RootPlan { undoes: Some(generation.number), ..RootPlan::new(&generation.root, changes) })
}

/// Whether an entry is what the step left, apart from the traces of use.
fn is_as_left(state: &RootState, id: Option<&SkillId>, found: &Found, step: &Step) -> bool {
    let record =
        id.zip(state.ledger.valid()).and_then(|(id, ledger)| Some((id, ledger.skills.get(id)?)));
    found.fingerprint() == step.after
        || match (found, &step.after, record) {
            (Found::File(file), Some(Fingerprint::File(digest)), _) => {
                file.text_digest() == *digest
            }
            (Found::Tree(nodes), Some(Fingerprint::Tree(_)), Some((id, record))) => {
                drift(&state.path(id), nodes, &record.files).is_empty()
            }
            _ => false,
        }
}

fn backup(
    generation: &Generation,
    step: &Step,
    warnings: &mut Vec<String>,
) -> Result<Option<Content>> {
    if step.before.is_none() {
        return Ok(None);
    }
    let path = generation.backup(&step.name);
    let (parked, view) = generation.read_backup(step)?;
    match parked {
        None => return Err(Error::BackupUnusable(path)),
        parked if parked != step.before => warnings.push(format!(
            "`{}` was edited after it was parked, and comes back with that edit",
            path.display()
        )),
        _ => {}
    }
    Ok(Some(Content::CopyOf(path, view)))
}
