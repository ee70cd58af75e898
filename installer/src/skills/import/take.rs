//! Taking over one skill of Vercel's `skills`: its real copy, its hosts' links and copies, and its
//! entry.

use std::collections::BTreeSet;

use loopx_manifests::SkillId;
use loopx_manifests::lockfile::{Locked, SourceKind, content_digest};

use super::copies::{Compared, Installed};
use super::resolve::{Age, Resolved};
use super::{Moved, Reason};
use crate::hosts::UNIVERSAL;
use crate::ownership::origin;
use crate::ownership::state::{Examined, Ownership};
use crate::place::Role;
use crate::place::planner::PlacePlanner;
use crate::tree::Found;
use crate::{Result, Status};

/// Where a skill is installed. Numbers are indexes into `host_planners`.
struct Layout {
    /// The real copy, or else the entry where it would be: for one host alone, they make only that
    /// host's copy.
    real: Result<Installed, Box<Examined>>,
    /// A `sync` has installed the real copy, so only hosts' copies are left to take.
    is_synced: bool,
    copies: Vec<(usize, Installed)>,
    links: Vec<usize>,
}

impl Layout {
    fn read(planner: &PlacePlanner<'_>, id: &SkillId, resolved: &Resolved) -> Result<Self> {
        let (place, state) = (planner.place, planner.state);
        let (mut copies, mut links) = (Vec::new(), Vec::new());
        for (index, host) in planner.host_planners.iter().enumerate() {
            let (entry, root) = (host.state.examine(id)?, &host.state.root);
            let real = loopx_platform::resolve(&host.state.path(id)).ok();
            // A project's own `skills` is a host's root only for those who have that host.
            let is_projects_own = root.real().parent() == Some(place.base())
                && !host.hosts().any(|host| host.is_installed);
            if host.planner.ledger.skills.contains_key(id) || host.has_role(Role::Read) {
                continue;
            }
            if host.has(id)? || real == Some(place.root.real().join(id.as_str())) {
                links.push(index);
            } else if *entry.ownership() == Ownership::Unmanaged
                && !is_projects_own
                && real.as_ref() != Some(&resolved.folder)
                && let Ok(copy) = Installed::of(host.state, entry)
            {
                copies.push((index, copy));
            }
        }
        let real = Installed::of(state, state.examine(id)?);
        let is_synced = real.is_ok() && planner.real.ledger.skills.contains_key(id);
        Ok(Self { real, is_synced, copies, links })
    }

    fn folders(&self) -> impl Iterator<Item = &Installed> {
        self.real.iter().filter(|_| !self.is_synced).chain(self.copies.iter().map(|(_, copy)| copy))
    }

    fn obstacle(&self, planner: &PlacePlanner<'_>, is_ours: bool) -> Option<Reason> {
        match &self.real {
            Ok(real) => (!self.is_synced && *real.entry.ownership() != Ownership::Unmanaged)
                .then(|| "one of loopx's own skills has that name".into()),
            Err(entry) if entry.seen.found != Found::Nothing => Some(format!(
                "`{}` is a link or a file, not a folder",
                planner.state.path(&entry.id).display()
            )),
            Err(_) => self.copies.is_empty().then(|| {
                let step = if is_ours {
                    "`sync` installs it"
                } else {
                    "install it with `npx skills` first, or anew with `loopx add`"
                };
                format!("it is not installed here, for any agent that loopx knows; {step}")
            }),
        }
    }

    /// `locked`, for the hosts that have the skill now, and in that way.
    fn served(&self, planner: &PlacePlanner<'_>, locked: Locked) -> Locked {
        let roots = self.links.iter().chain(self.copies.iter().map(|(index, _)| index));
        let hosts = roots.flat_map(|&index| planner.host_planners[index].hosts());
        let mut hosts: BTreeSet<_> = hosts.map(|host| host.info.id).collect();
        // With none named, every installed host would get it.
        hosts.extend(hosts.is_empty().then_some(UNIVERSAL.id));
        let hosts = hosts.into_iter().filter_map(|id| id.parse().ok()).collect();
        Locked { copy: self.links.is_empty() && !self.copies.is_empty(), hosts, ..locked }
    }
}

/// Plans the takeover of one skill, or gives the reason why not and plans nothing.
pub(super) fn over(
    planner: &mut PlacePlanner<'_>,
    id: &SkillId,
    resolved: &Resolved,
) -> Result<Result<Option<Moved>, Reason>> {
    let layout = Layout::read(planner, id, resolved)?;
    if let Some(reason) = layout.obstacle(planner, resolved.is_ours) {
        return Ok(Err(reason));
    }
    let mut older = None;
    for folder in layout.folders() {
        if older.is_none() && resolved.age == Age::Other && folder.is_only_older(resolved)? {
            older = folder.tree();
        }
    }
    let base = older.as_ref().unwrap_or(&resolved.version.tree);
    let mut compared: Vec<_> =
        layout.folders().map(|folder| folder.compare(base, &resolved.folder)).collect();
    let is_copied = |it: &Compared| it.lacks_files || layout.real.is_err();
    if let Some((folder, _)) =
        layout.folders().zip(&compared).find(|(_, it)| is_copied(it) && it.whole.is_none())
    {
        let folder = folder.folder.display();
        return Ok(Err(format!("`{folder}` holds a link or a special file; take that out first")));
    }

    let mut locked = resolved.version.locked.clone();
    if !resolved.is_ours {
        locked = layout.served(planner, locked);
    }
    let edited = compared.iter().position(|it| !it.edits.is_empty());
    let moved = match (resolved.age, &older) {
        (Age::Earlier, _) => Some(Moved::Pinned),
        // A folder has no revision, so a digest alone pins it.
        (_, Some(older)) if locked.kind == SourceKind::Folder && !resolved.is_ours => {
            locked.digest = Some(content_digest(&older.records()));
            Some(Moved::Pinned)
        }
        (_, Some(_)) => Some(Moved::BehindLock),
        (Age::Other, None) => edited.map(|_| Moved::Mixed),
        (Age::Same, None) => None,
    };
    let (origin, revision) =
        (planner.origin(&locked), locked.revision.clone().filter(|_| older.is_none()));

    // Edits belong in the real copy, where `diff`, `accept` and `update` find them.
    let (entry, real) = match layout.real {
        Ok(real) => (real.entry, (!layout.is_synced).then(|| compared.remove(0))),
        Err(entry) => {
            let Compared { edits, whole, .. } = &compared[edited.unwrap_or(0)];
            let (edits, whole) = (edits.clone(), whole.clone());
            (*entry, Some(Compared { edits, whole, lacks_files: true }))
        }
    };
    if let Some(real) = real {
        let content = real.whole.filter(|_| real.lacks_files);
        planner.real.take_over(entry, origin.clone(), base, content, real.edits);
        planner.real.pin(id, revision.clone(), true);
    } else {
        planner.real.report(&entry, Status::Unchanged);
    }
    for ((index, copy), it) in layout.copies.into_iter().zip(compared) {
        let host = &mut planner.host_planners[index];
        let origin = origin::moved(&planner.place.root, &origin, &host.state.root);
        let content = it.whole.filter(|_| it.lacks_files);
        host.planner.take_over(copy.entry, origin, base, content, it.edits);
        host.planner.pin(id, revision.clone(), true);
    }
    if resolved.is_ours {
        // Its hosts are the team's choice, which `sync` follows.
        return Ok(Ok(moved));
    }
    // A link that reaches the real copy by a detour gives way to ours.
    let allow = |planner: &mut PlacePlanner<'_>, force| {
        layout
            .links
            .iter()
            .for_each(|&index| planner.host_planners[index].planner.permit.force = force);
    };
    allow(planner, true);
    planner.serve(id, locked, None)?;
    allow(planner, false);
    Ok(Ok(moved))
}
