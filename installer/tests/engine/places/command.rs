//! The commands that change a place, as values.

use loopx_installer::skills::{self, AddRequest, ReturnError, Selection};
use loopx_installer::{Engine, Error, Permit, Source, Store};

use super::site::{COPIED_HOST, LINKED_HOST, PACK, Site};

pub(super) const BOTH_HOSTS: &[&str] = &[LINKED_HOST, COPIED_HOST];
pub(super) const MERGE: Permit = Permit { force: false, adopt: false, merge: true };

#[derive(Clone, Copy, Debug)]
pub(super) enum Command {
    /// Adds the whole pack.
    Add {
        hosts: &'static [&'static str],
        copy: bool,
        permit: Permit,
    },
    Update(Permit),
    Sync(Permit),
    Accept(&'static str),
    Remove(&'static str, Permit),
    Rollback {
        force: bool,
    },
    /// Rolls back to the operation that lies `back` behind the newest, or to the oldest.
    RollbackTo {
        back: usize,
        force: bool,
    },
    /// Links the pack's folder of that skill.
    Link(&'static str, Permit),
    /// Collects every hand-written skill, and takes Claude Code's where copies differ.
    Collect,
    Disable(&'static str),
    Enable(&'static str),
    Prune,
    Recover,
}

impl Command {
    pub(super) fn run(self, site: &Site, engine: &Engine<'_>) -> Result<(), ReturnError> {
        let (place, store) = (&site.place(), &Store::default());
        let result = match self {
            Self::Add { hosts, copy, permit } => {
                let source = &Source::folder(&site.top.join(PACK)).unwrap();
                let hosts: Vec<_> = hosts.iter().map(|id| id.parse().unwrap()).collect();
                let request = AddRequest { source, only: &[], hosts: &hosts, copy, permit };
                skills::add_to(engine, place, store, &request).map(drop)
            }
            Self::Update(permit) => skills::update(engine, place, store, &[], permit).map(drop),
            Self::Sync(permit) => skills::sync(engine, place, store, false, permit).map(drop),
            Self::Accept(name) => {
                skills::accept(engine, place, store, &name.parse().unwrap()).map(drop)
            }
            Self::Remove(name, permit) => {
                let names = [name.parse().unwrap()];
                skills::remove_from(engine, place, Selection::Named(&names), permit).map(drop)
            }
            Self::Rollback { force } => skills::rollback_in(engine, place, force).map(drop),
            Self::RollbackTo { back, force } => {
                let log = site.log();
                let id = log.get(back).or(log.last()).copied().unwrap_or(1);
                return skills::rollback_to(engine, place, store, id, force).map(drop);
            }
            Self::Link(name, permit) => {
                let hosts: Vec<_> = BOTH_HOSTS.iter().map(|id| id.parse().unwrap()).collect();
                skills::link(engine, place, &site.skill(PACK, name), &hosts, permit).map(drop)
            }
            Self::Collect => {
                skills::collect(engine, place, &[], Some(&LINKED_HOST.parse().unwrap())).map(drop)
            }
            Self::Disable(name) => {
                skills::disable(engine, place, &[name.parse().unwrap()], false).map(drop)
            }
            Self::Enable(name) => {
                skills::enable(engine, place, &[name.parse().unwrap()], false).map(drop)
            }
            Self::Prune => skills::prune_in(engine, place, false).map(drop),
            Self::Recover => skills::recover_in(engine, place).map(drop),
        };
        result.map_err(ReturnError::Installer)
    }
}

/// Whether `error` is a deliberate refusal of what the user has done to the place, and not a
/// failure.
pub(super) fn is_refusal(error: &ReturnError) -> bool {
    let error = match error {
        ReturnError::Installer(error) => error,
        ReturnError::OutOfReach { cause, .. } => cause,
        other => return matches!(other, ReturnError::NoSuchOperation { .. }),
    };
    error.problem().is_some()
        || matches!(
            error,
            Error::Drift(_)
                | Error::LaterChange(_)
                | Error::NoLock(_)
                | Error::NotAsLocked { .. }
                | Error::NotInstalled { .. }
                | Error::NotLocked { .. }
                | Error::NotOurs(_)
                | Error::NothingToRollBack(_)
                | Error::OtherOrigin { .. }
                | Error::OutOfSync(_)
                | Error::PatchUnusable { .. }
                | Error::Preserved { .. }
        )
}
