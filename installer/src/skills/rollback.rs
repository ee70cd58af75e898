//! Undoing a committed transaction, by a new one that copies back what it parked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::{Action, Fingerprint, Journal, Step};
use loopx_manifests::ledger::{self, Ledger, SkillRecord};
use loopx_manifests::{RelPath, SkillId, Stored, lockfile};
use loopx_platform::NameRules;
use serde::Serialize;

use crate::engine::{Change, Generation, History, Plan, RootPlan, Shared};
use crate::ownership::origin;
use crate::ownership::state::RootState;
use crate::place::{Changes, Place, log};
use crate::tree::local::{Carried, take_clashing};
use crate::tree::{Content, Found, Node, Nodes, Seen, compare};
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

/// Undoes the last transaction of the place's real root, in every root that it touched. Doing it
/// again goes back one more. It refuses to undo over a later change; with `force` it keeps that
/// as a backup.
pub fn rollback_in(engine: &Engine<'_>, place: &Place, force: bool) -> Result<Outcome<RolledBack>> {
    let root = &place.root;
    let outcome = engine.run(&place.roots(), || {
        let history = History::of(root)?;
        let latest = history.undoable().next().transpose()?;
        let (generation, journal) =
            latest.ok_or_else(|| Error::NothingToRollBack(root.path().to_owned()))?;
        if journal.action == Action::Release {
            return Err(Error::ReleaseTransaction(root.path().to_owned()));
        }
        let mut undoing =
            Undoing { engine, place, force, skills: Vec::new(), warnings: Vec::new() };
        let members = undoing.members(generation, &journal)?;
        let parts: Result<Vec<_>> = members.iter().rev().map(|it| undoing.plan_root(it)).collect();
        let parts = parts?;
        let touched =
            parts.iter().filter(|part| !part.root.holds_lock_file() || !part.changes.is_empty());
        let report = RolledBack {
            undone: journal.action,
            skills_dirs: touched.map(|part| part.root.path().to_owned()).collect(),
            changes: Changes::new(root, undoing.skills),
        };
        // One root of a project, named alone, still changes that whole project.
        let project =
            (place.top.is_none() && journal.in_project).then(|| project_of(&members)).flatten();
        let place = project.as_ref().unwrap_or(place);
        let plan =
            log::record(engine, place, Plan::new(Action::Rollback, parts), log::More::default())?;
        Ok((plan, (report, undoing.warnings)))
    })?;
    outcome.map(|(report, warnings)| {
        for warning in warnings {
            engine.observer.warn(warning);
        }
        Ok(report)
    })
}

/// The project in which a transaction had these `members`, without its hosts.
fn project_of(members: &[Generation]) -> Option<Place> {
    let roots = || members.iter().map(|member| &member.root);
    let top = roots().filter(|root| root.holds_lock_file()).min()?;
    Some(Place::without_hosts(roots().find(|root| !root.holds_lock_file())?.clone(), top.clone()))
}

struct Undoing<'a> {
    engine: &'a Engine<'a>,
    place: &'a Place,
    force: bool,
    skills: Vec<SkillReport>,
    warnings: Vec<String>,
}

impl Undoing<'_> {
    /// The generations of the transaction of `own`, in the order in which they were published.
    fn members(&mut self, own: &Generation, journal: &Journal) -> Result<Vec<Generation>> {
        let Some(id) = journal.shared else { return Ok(vec![own.clone()]) };
        let is_bundled = matches!(journal.action, Action::Install | Action::Uninstall);
        // Each part holds the id of the whole, so a place can find its own without the data folder.
        let own_parts = (!journal.in_project && self.place.top.is_some() && !is_bundled)
            .then(|| History::parts_of(id, self.place.roots()))
            .transpose()?;
        if let Some(shared) = Shared::of(self.engine, own, journal)? {
            let listed = shared.parts()?;
            // A project that was copied or moved has parts which the data folder does not list.
            let is_listed = |part: &Generation| listed.iter().any(|it| it.0 == part.root.real());
            if own_parts.iter().flatten().all(is_listed) {
                return self.listed_members(own, listed);
            }
        }
        if let Some(parts) = own_parts {
            let is_whole = match Shared::size(self.engine, id) {
                Some(size) => size == parts.len(),
                None => self.look_whole(&parts, journal),
            };
            return if is_whole { Ok(parts) } else { Err(Error::PeersUnknown) };
        }
        // Half of such a change could leave two links that lead to each other.
        let restores_link =
            journal.steps.iter().any(|step| matches!(step.before, Some(Fingerprint::Link(_))));
        if !is_bundled || restores_link {
            return Err(Error::PeersUnknown);
        }
        self.warnings.push(
            "that operation changed other folders too, but loopx no longer knows which".into(),
        );
        Ok(vec![own.clone()])
    }

    /// A host's folder that the user has deleted has nothing left to undo.
    fn listed_members(
        &self,
        own: &Generation,
        mut listed: Vec<(PathBuf, Option<Generation>)>,
    ) -> Result<Vec<Generation>> {
        let is_hosts = |path: &Path| self.place.all_host_roots().iter().any(|it| it.real() == path);
        listed.retain(|(path, part)| part.is_some() || path.exists() || !is_hosts(path));
        let member = |(path, generation): (PathBuf, Option<Generation>)| match generation {
            // `own` knows the path as the user spells it.
            Some(generation) if generation.root == own.root => Ok(own.clone()),
            generation => generation.ok_or(Error::PeerPruned(path)),
        };
        listed.into_iter().map(member).collect()
    }

    /// Whether `parts` seem complete, where nothing says how many there were: they must hold the
    /// lock file, and every host's root in which a link would dangle or a copy go stale.
    fn look_whole(&self, parts: &[Generation], journal: &Journal) -> bool {
        let is_affected = |root: &Root| {
            journal.steps.iter().filter(|step| step.name.as_str().parse::<SkillId>().is_ok()).any(
                |step| {
                    let entry = root.path().join(step.name.as_str());
                    entry.exists() && (step.before.is_none() || !entry.is_symlink())
                },
            )
        };
        let has_part = |root: &Root| parts.iter().any(|part| part.root == *root);
        parts.len() > 1
            && (parts.iter().any(|part| part.root.holds_lock_file())
                || journal.action == Action::Sync)
            && self.place.host_roots().into_iter().all(|root| has_part(root) || !is_affected(root))
    }

    fn plan_root(&mut self, generation: &Generation) -> Result<RootPlan> {
        let (state, journal) = (RootState::read(&generation.root)?, generation.journal()?);
        // A broken ledger may be what is to be undone; a newer one is refused.
        if !state.ledger.is_broken() {
            state.ledger.get()?;
        }
        let ledger_step = journal.steps.iter().find(|step| step.name.as_str() == ledger::FILE_NAME);
        let old_ledger = match ledger_step {
            Some(step) => parked_ledger(generation, step),
            None => state.ledger.valid().cloned(),
        };
        let (mut changes, mut unchanged) = (Vec::new(), Vec::new());
        for step in &journal.steps {
            let path = generation.root.path().join(step.name.as_str());
            let (name, seen) = (step.name.clone(), Seen::at(&path)?);
            let content = self.backup(generation, step)?;
            if seen.found.fingerprint() == step.before {
                unchanged.push(Change { name, seen, content, keep: step.keep });
                continue;
            }
            let id = step
                .name
                .as_str()
                .parse::<SkillId>()
                .ok()
                .filter(|_| !generation.root.holds_lock_file());
            let record = id.as_ref().and_then(|id| state.ledger.valid()?.skills.get(id));
            let live = Live::of(&path, &seen.found, record);
            // The ledger proves that only where this transaction wrote it, since it is then checked
            // too.
            let is_as_left =
                live.is_as_left(&seen.found, step, ledger_step.is_some() && record.is_some());
            if !is_as_left && !self.force {
                return Err(Error::LaterChange(path));
            }
            // What a merge left holds the user's edits, and perhaps their only resolution of a
            // conflict. So does a patch.
            let mut keep = !is_as_left
                || live.is_edited
                || self.is_patch(&generation.root, step)
                || record.is_some_and(|it| origin::is_only_copy(&state.root, &it.origin, &path));
            let status = if content.is_some() { Status::Restored } else { Status::Removed };
            let content = match content {
                Some(backup) if !live.local.is_empty() => {
                    let old = id.as_ref().and_then(|id| old_ledger.as_ref()?.skills.get(id));
                    let (content, is_whole) = with_local(backup, old, &path, live.local)?;
                    keep |= !is_whole;
                    Some(content)
                }
                content => {
                    keep |= !live.local.is_empty();
                    content
                }
            };
            let status = status.previewed(self.engine.dry_run);
            self.skills.extend(id.map(|name| SkillReport::new(name, status, path)));
            changes.push(Change { name, seen, content, keep });
        }
        // Even where the user has put everything back by hand, the rollback must go on record.
        let changes = if changes.is_empty() { unchanged } else { changes };
        Ok(RootPlan { undoes: Some(generation.number), ..RootPlan::new(&generation.root, changes) })
    }

    /// Whether `step` is about a patch. Beside the lock file, we write nothing else.
    fn is_patch(&self, root: &Root, step: &Step) -> bool {
        let lock = self.place.lock.as_ref().map_or(lockfile::FILE_NAME, |lock| lock.name.as_str());
        root.holds_lock_file() && step.name.as_str() != lock
    }

    fn backup(&mut self, generation: &Generation, step: &Step) -> Result<Option<Content>> {
        if step.before.is_none() {
            return Ok(None);
        }
        let path = generation.backup(&step.name);
        let (parked, view) = generation.read_backup(step)?;
        match parked {
            None => return Err(Error::BackupUnusable(path)),
            parked if parked != step.before => self.warnings.push(format!(
                "`{}` was edited after it was saved as a backup, and comes back with that edit",
                path.display()
            )),
            _ => {}
        }
        Ok(Some(Content::CopyOf(path, view)))
    }
}

fn parked_ledger(generation: &Generation, step: &Step) -> Option<Ledger> {
    Ledger::parse(&Seen::with_bytes(&generation.backup(&step.name)).ok()?.1?).ok()
}

/// How a skill on disk differs from the ledger's record of it.
#[derive(Default)]
struct Live {
    is_edited: bool,
    local: Nodes,
}

impl Live {
    fn of(path: &Path, found: &Found, record: Option<&SkillRecord>) -> Self {
        let (Found::Tree(nodes), Some(record)) = (found, record) else { return Self::default() };
        let (edits, local) = compare(path, nodes, &record.files);
        Self { is_edited: !edits.is_empty(), local }
    }

    /// Whether the entry is what the step left, apart from local files and the traces of use.
    fn is_as_left(&self, found: &Found, step: &Step, trusts_ledger: bool) -> bool {
        found.fingerprint() == step.after
            || match (found, &step.after) {
                (Found::File(file), Some(Fingerprint::File(digest))) => {
                    file.text_digest() == *digest
                }
                (Found::Tree(nodes), Some(Fingerprint::Tree(_))) => {
                    let mut shipped = nodes.clone();
                    shipped.retain(|path, _| !self.local.contains_key(path));
                    trusts_ledger && !self.is_edited
                        || Found::Tree(shipped).fingerprint() == step.after
                }
                _ => false,
            }
    }
}

/// `backup`, with today's `local` files from `from` in place of those that it had. `old` is the
/// ledger's record of it. Also says whether they all could come along.
fn with_local(
    backup: Content,
    old: Option<&SkillRecord>,
    from: &Path,
    mut local: Nodes,
) -> Result<(Content, bool)> {
    let (Content::CopyOf(folder, view), Some(old)) = (&backup, old) else {
        return Ok((backup, false));
    };
    let Found::Tree(mut nodes) = Found::at(folder, *view)? else { return Ok((backup, false)) };
    let is_in_local =
        |path: &RelPath| path.folders().chain([path.clone()]).any(|it| local.contains_key(&it));
    let mut earlier = compare(folder, &nodes, &old.files).1;
    earlier.retain(|path, _| is_in_local(path));
    nodes.retain(|path, _| !earlier.contains_key(path));
    let (folders, files): (BTreeSet<_>, BTreeSet<_>) =
        nodes.keys().cloned().partition(|path| nodes[path] == Node::Folder);
    let is_whole = take_clashing(&mut local, files.iter(), &folders, NameRules::of(from))
        .is_empty()
        && local.values().all(|node| *node != Node::Opaque);
    // A folder stays where it holds something else, such as a file that the user had edited.
    let holders: BTreeSet<_> = nodes.keys().flat_map(RelPath::folders).collect();
    let replaces = earlier.into_keys().filter(|path| !holders.contains(path)).collect();
    Ok((backup.carrying(Carried { from: from.to_owned(), nodes: local, replaces }), is_whole))
}
