//! What a lock file wants for one host.

use std::path::PathBuf;

use loopx_manifests::SkillId;

use super::Place;
use super::deployment::read_lock;
use crate::Result;
use crate::hosts::Host;

#[derive(Debug)]
pub struct Wanted {
    pub(crate) id: SkillId,
    pub(crate) real_copy: PathBuf,
    /// Where the host is to find it: the real copy, a link or a managed copy.
    pub(crate) served_at: PathBuf,
    pub(crate) is_personal: bool,
}

/// Whether the host counts as installed does not matter here.
pub fn wanted_for(place: &Place, host: &Host) -> Result<Vec<Wanted>> {
    let Some(file) = read_lock(place)? else { return Ok(Vec::new()) };
    let seat = place.seats.iter().find(|seat| seat.host == host);
    let root = match seat.map(|seat| &seat.root) {
        None => place.root.path(),
        Some(Ok(root)) => root.path(),
        Some(Err(path)) => path,
    };
    let skills = file.get()?.into_iter().flat_map(|lock| &lock.skills);
    Ok(skills
        .filter(|(_, locked)| match seat {
            Some(seat) => seat.may_have(locked),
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
