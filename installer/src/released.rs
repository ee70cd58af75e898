//! Public functions that the binary no longer needs in this form. Programs written against a
//! release may call them, so they stay, each under its released path.

use std::path::Path;

use loopx_manifests::SkillId;

use crate::skills::{
    AddRequest, Added, Changes, Following, Offer, Outdated, Pick, Place, Pruned, RolledBack,
    Selection, add_picked, offer_picked, outlook, prune_place, recover_in, remove_from,
    rollback_in, sync_with, update_with,
};
use crate::{Engine, Outcome, Permit, Result, Root, Source, Store, bundled, ego};

/// [`add_to`] for one folder and one root, with no lock file.
pub fn add(
    engine: &Engine<'_>,
    root: &Root,
    source: &Path,
    only: &[SkillId],
    permit: Permit,
) -> Result<Outcome<Added>> {
    let request =
        AddRequest { source: &Source::folder(source)?, only, hosts: &[], copy: false, permit };
    add_to(engine, &Place::bare(root.clone()), &Store::default(), &request)
}

/// [`add_picked`], with only the names in `request`.
pub fn add_to(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    request: &AddRequest<'_>,
) -> Result<Outcome<Added>> {
    add_picked(engine, place, store, request, &Pick::default())?.map(|it| Ok(it.report))
}

/// [`offer_picked`], by names alone.
pub fn offer(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    source: &Source,
    only: &[SkillId],
) -> Result<Offer> {
    offer_picked(engine, place, store, source, &Pick::default().with_names(only))
        .map(|menu| menu.offer)
}

/// [`sync_with`] for all skills.
pub fn sync(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    frozen: bool,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    sync_with(engine, place, store, frozen, Following { permit, ..Following::default() })?
        .map(|it| Ok(it.changes))
}

/// [`update_with`], where every source must answer.
pub fn update(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
    permit: Permit,
) -> Result<Outcome<Changes>> {
    update_with(engine, place, store, Following { names, permit, ..Following::default() })?
        .map(|it| Ok(it.changes))
}

/// [`outlook`], where every source must answer.
pub fn outdated(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
) -> Result<Outdated> {
    Ok(outlook(engine, place, store, names, false)?.outdated)
}

/// [`remove_from`] for one root, with no lock file.
pub fn remove(
    engine: &Engine<'_>,
    root: &Root,
    selection: Selection<'_>,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    remove_from(engine, &Place::bare(root.clone()), selection, permit)
}

/// [`rollback_in`] for one root, with no log.
pub fn rollback(engine: &Engine<'_>, root: &Root) -> Result<Outcome<RolledBack>> {
    rollback_in(engine, &Place::bare(root.clone()), false)
}

/// [`prune_in`] for one root.
pub fn prune(engine: &Engine<'_>, root: &Root, all: bool) -> Result<Outcome<Pruned>> {
    prune_in(engine, &Place::bare(root.clone()), all)
}

/// [`prune_place`], naming only the generations.
pub fn prune_in(engine: &Engine<'_>, place: &Place, all: bool) -> Result<Outcome<Pruned>> {
    prune_place(engine, place, all, false)?.map(|it| Ok(it.pruned))
}

/// [`recover_in`] for one root.
pub fn recover(engine: &Engine<'_>, root: &Root) -> Result<Outcome<Changes>> {
    recover_in(engine, &Place::bare(root.clone()))
}

/// What an install would do with Ego's skill. Takes no lock and writes nothing.
pub fn inspect_ego(engine: &Engine<'_>, request: &bundled::Request<'_>) -> ego::Report {
    ego::preview(engine, &request.for_ego())
}
