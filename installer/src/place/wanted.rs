//! What a lock file wants for one host.

use super::Place;
use crate::Result;
use crate::hosts::Host;
use crate::hosts::probe::Wanted;

/// The locked skills that `host` should load, whether or not that host is installed.
pub fn wanted_for(place: &Place, host: &Host) -> Result<Vec<Wanted>> {
    let Some(file) = place.read_lock()? else { return Ok(Vec::new()) };
    let own = place.hosts.iter().find(|own| own.info == host);
    let root = match own.map(|own| &own.root) {
        None => place.root.path(),
        Some(Ok(root)) => root.path(),
        Some(Err(path)) => path,
    };
    let skills = file.get()?.into_iter().flat_map(|lock| &lock.skills);
    Ok(skills
        .filter(|(_, locked)| match own {
            Some(own) => own.may_have(locked),
            None => locked.hosts.is_empty() || locked.hosts.iter().any(|id| id.as_str() == host.id),
        })
        .map(|(id, _)| Wanted {
            id: id.clone(),
            real_copy: place.root.path().join(id.as_str()),
            served_at: root.join(id.as_str()),
            is_personal: !place.is_project(),
        })
        .collect())
}
