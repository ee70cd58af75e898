//! Links to the bundled skills, for a host that does not scan their root.
//!
//! A link holds nothing of the user's, so no ledger is needed: one is ours where it names, by
//! its absolute path, a bundled skill that this run installs, moves or removes.

use std::path::Path;

use super::{Request, reconcile};
use crate::engine::{Change, RootPlan};
use crate::tree::{Content, Found, Seen};
use crate::{Engine, Root, SkillReport, Status};

#[derive(Clone, Copy, Debug)]
pub struct Aliases<'a> {
    pub root: &'a Root,
    /// Make every link that is missing. Otherwise only follow where the host has some already.
    pub create: bool,
}

/// `skills` is what the same transaction does. A root that is out of reach is left alone.
pub(super) fn plan(
    engine: &Engine<'_>,
    request: &Request<'_>,
    skills: &[SkillReport],
) -> Option<RootPlan> {
    let Aliases { root, create } = request.aliases?;
    if root == request.root
        || Some(root) == request.alternate
        || !reconcile::is_open(root)
        || !engine.can_span_roots()
    {
        return None;
    }
    let leads_into = |seen: &Seen, skill: &SkillReport, home: &Root| matches!(&seen.found, Found::Link(target) if Path::new(target) == home.real().join(skill.name.as_str()));
    let is_link_or_free = |skill: &&SkillReport| {
        let path = root.real().join(skill.name.as_str());
        path.is_symlink() || !path.exists()
    };
    let mut entries = Vec::new();
    for skill in skills.iter().filter(is_link_or_free) {
        let seen = Seen::at(&root.real().join(skill.name.as_str())).ok()?;
        let has_moved = request.alternate.is_some_and(|old| leads_into(&seen, skill, old));
        entries.push((skill, leads_into(&seen, skill, request.root), has_moved, seen));
    }
    let is_served = entries.iter().any(|&(_, is_current, has_moved, _)| is_current || has_moved);
    let mut changes = Vec::new();
    for (skill, is_current, has_moved, seen) in entries {
        let is_new = matches!(skill.status, Status::Created | Status::WouldCreate);
        let is_missing = seen.found == Found::Nothing && (create || is_served && is_new);
        let content = match skill.status {
            status if status.is_removal() && is_current => None,
            status if status.is_removal() || status.is_preserved() => continue,
            _ if has_moved || is_missing => {
                Some(Content::Link(request.root.real().join(skill.name.as_str())))
            }
            _ => continue,
        };
        changes.push(Change { name: (&skill.name).into(), seen, content, keep: false });
    }
    Some(RootPlan::new(root, changes))
}
