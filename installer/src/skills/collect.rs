//! Moving hand-written skills from the hosts' folders into the real root.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::Linked;
use loopx_manifests::{HostId, SkillId};
use serde::Serialize;

use crate::hosts::is_hidden_in;
use crate::ownership::origin;
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::place::bounds::way_out;
use crate::place::linking::{Taken, holds_any, holds_skill};
use crate::place::planner::{PlacePlanner, change_place};
use crate::place::{Changes, Place};
use crate::tree::walk::{self, View};
use crate::tree::{Content, Found, Node, checkout_of, joined};
use crate::{Engine, Error, Outcome, Permit, PlaceProblem, Result, Skipped, Status, Store};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Collected {
    #[serde(flatten)]
    pub changes: Changes,
    #[serde(flatten)]
    pub found: Gathering,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Gathering {
    /// For each skill that was collected, the folders that it was found in.
    pub collected: BTreeMap<SkillId, Vec<FoundCopy>>,
    /// Likewise for those that stay, since their copies differ.
    pub differing: BTreeMap<SkillId, Vec<FoundCopy>>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FoundCopy {
    pub path: PathBuf,
    /// The host that chooses this copy.
    pub host: &'static str,
}

impl Collected {
    pub fn problem(&self) -> Option<Error> {
        let Gathering { differing, skipped, .. } = &self.found;
        let name =
            |it: &Skipped| it.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let problem = match (differing.is_empty(), skipped.is_empty()) {
            (false, _) => PlaceProblem::CopiesDiffer(differing.keys().cloned().collect()),
            (_, false) => PlaceProblem::NotCollected(skipped.iter().map(name).collect()),
            _ => return self.changes.problem(),
        };
        Some(problem.into())
    }
}

/// One folder under a skill's name.
struct Folder {
    /// The index of its host's planner; `None` in the real root.
    host: Option<usize>,
    entry: Examined,
    shown: FoundCopy,
}

/// Collects the skills called `names`, or all where that is empty. Where copies differ, that of
/// the host `from` wins, and the others are saved as backups.
pub fn collect(
    engine: &Engine<'_>,
    place: &Place,
    names: &[SkillId],
    from: Option<&HostId>,
) -> Result<Outcome<Collected>> {
    let (mut place, store) = (place.clone(), &Store::default());
    place.hosts.roots.append(&mut place.hosts.foreign);
    // A clone's link may lead to any folder of this machine, whose skills are not the project's.
    let mut ways_out = BTreeSet::new();
    place.hosts.roots.retain(|host| match (&place.bounds, &host.root) {
        (Some(bounds), Ok(root)) if !bounds.holds(root.real()) && root.real().is_dir() => {
            ways_out.insert(way_out(root.path(), root.real()) + ", so `collect` leaves it alone");
            false
        }
        _ => true,
    });
    let outcome = change_place(engine, &place, store, Action::Add, Permit::default(), |planner| {
        planner.called = Some("collect");
        planner.warnings.extend(ways_out.iter().cloned());
        let mut gathering = Gathering::default();
        let all = hand_written(planner, names, &mut gathering.skipped)?;
        let is_known = |id: &&SkillId| {
            all.contains_key(id)
                || planner.lock.has(id)
                || gathering.skipped.iter().any(|it| it.name.as_ref() == Some(id))
        };
        if let Some(name) = names.iter().find(|id| !is_known(id)) {
            return Err(Error::NotInstalled {
                name: name.clone(),
                root: place.root.path().to_owned(),
            });
        }
        for (id, folders) in all {
            gather(planner, &id, folders, from, &mut gathering)?;
        }
        Ok(gathering)
    })?;
    outcome.map(|(changes, found)| Ok(Collected { changes, found }))
}

/// The folders that the user has put into the place's roots, and that no entry of the lock file names.
fn hand_written(
    planner: &PlacePlanner<'_>,
    names: &[SkillId],
    skipped: &mut Vec<Skipped>,
) -> Result<BTreeMap<SkillId, Vec<Folder>>> {
    let (place, mut all) = (planner.place, BTreeMap::<_, Vec<_>>::new());
    let source = |it| origin::skill_folder(&place.root, &planner.origin(it));
    let sources = planner.lock.skills.values().filter_map(source);
    let linked = planner.lock.links.values().map(|it| place.linked_folder(it));
    let spoken_for: BTreeSet<_> = sources.chain(linked).collect();
    let theirs = place.foreign_lock().unwrap_or_default().1;
    let hosts = planner.host_planners.iter().enumerate().filter(|(_, host)| {
        place.project_folder().is_none_or(|top| is_hidden_in(top, host.state.root.path()))
    });
    let hosts =
        hosts.filter_map(|(index, it)| Some((Some(index), it.state, it.hosts().next()?.info.id)));
    for (host, state, id) in
        [(None, planner.state, crate::hosts::UNIVERSAL.id)].into_iter().chain(hosts)
    {
        for name in walk::names(state.root.path())? {
            let (path, text) = (state.root.path().join(&name), name.to_string_lossy());
            let is_wanted = names.is_empty() || names.iter().any(|it| it.as_str() == text);
            if !is_wanted
                || text.starts_with('.')
                || path.is_symlink()
                || !holds_skill(&path)
                || holds_any(&state.root.real().join(&name), &spoken_for)
                || crate::ego::is_managed(&path)
            {
                continue;
            }
            let mut skip = |name, reason: &str| {
                skipped.push(Skipped { name, path: path.clone(), reason: reason.into() })
            };
            let Ok(skill) = text.parse::<SkillId>() else {
                skip(None, "rename it, with only lowercase letters, digits and single hyphens");
                continue;
            };
            let entry = state.examine(&skill)?;
            let is_edited_copy = matches!(entry.ownership(), Ownership::Edited(_))
                && host.is_some()
                && planner.lock.links.contains_key(&skill);
            if *entry.ownership() != Ownership::Unmanaged && !is_edited_copy {
                continue;
            }
            let is_theirs = theirs.contains(&*text) && !planner.lock.has(&skill);
            let theirs =
                is_theirs.then_some("`npx skills` installed it; `skills import` takes it over");
            let is_off = planner.disabled.contains(&skill);
            let off = is_off.then_some("a disabled skill has its name");
            let hindered =
                |host| hindrance(state, &entry).or_else(|| must_stay(planner, host, &skill));
            match theirs.or(off).or_else(|| host.and_then(hindered)) {
                Some(reason) => skip(Some(skill), reason),
                None => all.entry(skill).or_default().push(Folder {
                    host,
                    entry,
                    shown: FoundCopy { path, host: id },
                }),
            }
        }
    }
    Ok(all)
}

/// Why `entry` would not survive a move.
fn hindrance(state: &RootState, entry: &Examined) -> Option<&'static str> {
    let special = "it holds a special file, or one that cannot be read";
    let Found::Tree(nodes) = &entry.seen.found else { return Some(special) };
    let folder = state.root.real().join(entry.id.as_str());
    nodes.iter().find_map(|(path, node)| match node {
        Node::Opaque => Some(special),
        Node::Link(target) if Path::new(target).is_relative() => {
            let target = joined(path.under(&folder).parent()?, Path::new(target));
            (!target.starts_with(&folder))
                .then_some("a link in it leads out of it, and would break")
        }
        _ => None,
    })
}

/// Why the folder `id` of a host cannot give way to a link to what the real root has.
fn must_stay(planner: &PlacePlanner<'_>, host: usize, id: &SkillId) -> Option<&'static str> {
    let (host, real) = (&planner.host_planners[host], planner.state.path(id));
    let (folder, target) = (host.real_path(id), loopx_platform::resolve(&real).ok()?);
    let is_installed = planner.lock.skills.contains_key(id);
    if target.starts_with(&folder) {
        (target != folder || planner.lock.has(id))
            .then_some("a link in the shared folder depends on it; delete that link first")
    } else if host.ignores_links() && is_installed {
        Some("that agent ignores links; `skills sync` gives it a copy of the installed skill")
    } else {
        (host.ignores_links() && real.is_symlink() && !planner.lock.has(id))
            .then_some("that agent ignores links, and the shared folder has only a link of yours")
    }
}

/// Says what the user would not expect of a host's root, once its skills are collected.
fn explain_move(planner: &mut PlacePlanner<'_>, host: usize) {
    let (host, shared) = (&planner.host_planners[host], planner.place.root.path().display());
    let root = &host.state.root;
    if host.ignores_links() {
        planner.notes.insert(format!(
            "the agent that reads `{}` ignores links, so it has copies; edit the skills in `{shared}`, and run `skills sync`",
            root.path().display()
        ));
    } else if let Some(top) = checkout_of(root.real())
        && !planner.place.root.real().starts_with(top)
    {
        planner.warnings.insert(format!(
            "the git checkout `{}` keeps only links to the collected skills; put `{shared}` under git too",
            top.display()
        ));
    }
}

/// Plans one name. A skill that is installed or linked under it stays, and only equal folders give way
/// to it, unless `from` chooses it.
fn gather(
    planner: &mut PlacePlanner<'_>,
    id: &SkillId,
    mut folders: Vec<Folder>,
    from: Option<&HostId>,
    gathering: &mut Gathering,
) -> Result<()> {
    let (place, path) = (planner.place, planner.state.path(id));
    let old = planner.lock.links.get(id).cloned();
    let is_own = |it: &Linked| place.lies_in_root(id, it);
    let has_real = folders[0].host.is_none();
    let target = loopx_platform::resolve(&path).unwrap_or(path.clone());
    // A link that the user made to one of these folders is no copy. The folder takes its place.
    let is_shared_by_hand = (folders.iter().filter_map(|it| it.host))
        .any(|index| planner.host_planners[index].real_path(id) == target);
    let is_fixed = planner.lock.has(id) && !old.as_ref().is_some_and(is_own)
        || !has_real && old.is_none() && !is_shared_by_hand && walk::exists(&path)?;
    if !has_real && !is_shared_by_hand && (is_fixed || path.is_dir()) {
        let shown = FoundCopy { path: path.clone(), host: crate::hosts::UNIVERSAL.id };
        folders.insert(0, Folder { host: None, entry: planner.state.examine(id)?, shown });
    }
    let content = |it: &Folder| match it.host {
        None => Found::at(&target, View::Live),
        Some(_) => Ok(it.entry.seen.found.clone()),
    };
    let contents = folders.iter().map(content).collect::<std::io::Result<Vec<_>>>()?;
    let chosen = from.and_then(|from| {
        let is_from = |it: &Folder| {
            it.host.is_some_and(|index| {
                planner.host_planners[index].hosts().any(|it| it.info.id == from.as_str())
            })
        };
        let reads_real = || place.hosts.readers.iter().any(|it| it.info.id == from.as_str());
        folders
            .iter()
            .position(is_from)
            .or_else(|| (folders[0].host.is_none() && reads_real()).then_some(0))
    });
    let are_equal = contents.iter().all(|it| it.text_digest() == contents[0].text_digest());
    let shown = folders.iter().map(|it| it.shown.clone()).collect();
    let winner =
        are_equal.then_some(0).or(chosen).filter(|it| !is_fixed || *it == 0 && path.is_dir());
    let Some(winner) = winner else {
        gathering.differing.insert(id.clone(), shown);
        return Ok(());
    };
    let arriving = folders[winner].host.map(|_| folders[winner].shown.path.clone());
    let mut taken = Taken { arriving, ..Taken::default() };
    let mut real = None;
    for (Folder { host, entry, .. }, found) in folders.into_iter().zip(&contents) {
        let keep = *found != contents[winner];
        match host {
            Some(index) => drop(taken.entries.insert(index, (entry, keep))),
            None => real = Some((entry, keep)),
        }
    }
    if let Some(from) = taken.arriving.clone() {
        planner.warnings.extend(super::lint::links::reaching_out(&from).map(|link| {
            format!("the text of `{id}` links to `{link}`, which does not move with it; correct that link")
        }));
        let status = if real.is_some() { Status::Updated } else { Status::Created };
        let (entry, keep) =
            real.map_or_else(|| planner.state.examine(id).map(|it| (it, false)), Ok)?;
        planner.real.set(entry, Some(Content::CopyOf(from, View::Live)), status, keep);
    }
    let hosts: Vec<_> = taken.entries.keys().copied().collect();
    if is_fixed && old.is_none() {
        for (index, (entry, keep)) in taken.entries {
            planner.host_planners[index].link_over(entry, keep);
        }
    } else {
        let linked = old.unwrap_or_else(|| {
            let mut linked = Linked::default();
            linked.path = place.spelled_in_root(id);
            linked
        });
        if planner.link(id, linked, taken)?.is_preserved() {
            return Ok(());
        }
    }
    for index in hosts {
        explain_move(planner, index);
    }
    gathering.collected.insert(id.clone(), shown);
    Ok(())
}
