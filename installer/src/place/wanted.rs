//! What a lock file wants for one host.

use loopx_manifests::HostId;
use loopx_manifests::lockfile::Linked;

use super::Place;
use super::host_roots::names;
use crate::Result;
use crate::hosts::probe::Wanted;
use crate::hosts::{Host, UNIVERSAL};

/// The locked skills that `host` should load, whether or not that host is installed.
pub fn wanted_for(place: &Place, host: &Host) -> Result<Vec<Wanted>> {
    let Some(file) = place.read_lock()? else { return Ok(Vec::new()) };
    let Some(lock) = file.get()?.filter(|_| place.can_serve(host)) else { return Ok(Vec::new()) };
    let (own, disabled) = (place.own_root(host.id), place.disabled_skills()?);
    let root = match own.map(|own| &own.root) {
        None => place.root.path(),
        Some(Ok(root)) => root.path(),
        Some(Err(path)) => path,
    };
    let links = lock.links.iter().map(|(id, linked)| (id, linked.as_locked()));
    let skills = lock.skills.iter().map(|(id, locked)| (id, locked.clone())).chain(links);
    Ok(skills
        .filter(|(id, _)| !disabled.contains(id))
        .filter(|(_, locked)| match own {
            Some(own) => own.may_have(locked),
            None => locked.hosts.is_empty() || names(locked, host) || names(locked, &UNIVERSAL),
        })
        .map(|(id, _)| Wanted {
            id: id.clone(),
            real_copy: place.root.path().join(id.as_str()),
            served_at: root.join(id.as_str()),
            is_personal: !place.is_project(),
        })
        .collect())
}

/// How many entries of the lock file leave out the host `id`, which needs a root of its own.
pub fn kept_from(place: &Place, id: &HostId) -> usize {
    let (Some(host), Ok(lock)) = (place.own_root(id.as_str()), place.require_lock()) else {
        return 0;
    };
    let links = lock.links.values().map(Linked::as_locked);
    lock.skills.into_values().chain(links).filter(|locked| !host.may_have(locked)).count()
}
