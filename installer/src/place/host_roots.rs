//! The hosts of a place: which read the real copies, and which need a root of their own.

use std::path::{Path, PathBuf};

use loopx_manifests::ledger;
use loopx_manifests::lockfile::Locked;

use super::bounds::Bounds;
use crate::engine::History;
use crate::hosts::{Evidence, Host, HostSettings, Surroundings, UNIVERSAL, is_hidden_in};
use crate::ownership::links::Links;
use crate::tree::walk;
use crate::{Error, Root};

#[derive(Clone, Debug)]
pub(crate) struct HostRoot {
    pub(crate) info: &'static Host,
    pub(crate) role: Role,
    pub(crate) is_installed: bool,
    /// The project has a skills folder for this host, so someone on the team uses it.
    pub(crate) is_in_project: bool,
    /// It gets the skills that name no host.
    pub(crate) is_default: bool,
    /// The settings or a flag have made it so.
    pub(crate) is_listed: bool,
    /// Its root is a visible folder with nothing of ours, so it is the project's own until this
    /// host is named.
    pub(crate) is_dormant: bool,
    /// The command may name it in the lock file.
    pub(crate) is_needed: bool,
    /// The host's root; or the path that cannot be one, such as a project's own file called `data`.
    pub(crate) root: Result<Root, PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Served,
    /// An earlier loopx served the host here. What it left is cleared up.
    Former,
    /// The host reads it, and has no need of it. Only `collect` leaves links here.
    Read,
}

/// A host that reads the real copies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader {
    pub(crate) info: &'static Host,
    /// It is installed, or the settings list it.
    pub(crate) is_present: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Hosts {
    pub(crate) roots: Vec<HostRoot>,
    pub(crate) readers: Vec<Reader>,
    /// The other roots that hosts read, in which nothing is ours.
    pub(crate) foreign: Vec<HostRoot>,
    /// Every folder that some host is known to search for the skills of this place.
    pub(crate) searched: Vec<PathBuf>,
}

pub(super) struct Finder<'a> {
    pub(super) real: &'a Root,
    /// The top of the project, or the home.
    pub(super) base: &'a Root,
    /// `None` for the personal place.
    pub(super) bounds: Option<&'a Bounds>,
    pub(super) settings: &'a HostSettings,
    pub(super) around: Surroundings<'a>,
}

impl Finder<'_> {
    pub(super) fn hosts(&self) -> Hosts {
        let (mut hosts, mut others) = (Hosts::default(), Vec::new());
        let (around, top) = (self.around, self.top());
        let shared = UNIVERSAL.root_in(around, top);
        for host in self.settings.all() {
            let (is_installed, served) = (host.is_installed(around), host.root_in(around, top));
            let own = served.clone().filter(|_| served != shared);
            match own.and_then(|path| self.root(host, Role::Served, path, is_installed)) {
                Some(own) => hosts.roots.push(own),
                None => hosts.readers.extend(served.as_ref().map(|_| Reader {
                    info: host,
                    is_present: is_installed || self.settings.wants(host) == Some(true),
                })),
            }
            let former = host.former_root(around, top).filter(|path| path.is_dir());
            let former = former.and_then(|path| self.root(host, Role::Former, path, is_installed));
            hosts.roots.extend(former.filter(|it| !it.is_dormant));
            let mut read = host.roots_read(around, top);
            read.retain(|path| {
                let is_hosts = is_installed || top.is_none_or(|top| is_hidden_in(top, path));
                ![&shared, &served].contains(&&Some(path.clone())) && is_hosts && path.is_dir()
            });
            hosts.searched.extend(read.iter().filter(|_| host.scan.is_some()).cloned());
            others.extend(
                read.into_iter().filter_map(|it| self.root(host, Role::Read, it, is_installed)),
            );
        }
        others.retain(|other| hosts.roots.iter().all(|own| own.root != other.root));
        let has_link = |it: &HostRoot| it.root.as_ref().is_ok_and(|root| self.has_link(root));
        let linked: Vec<_>;
        (linked, hosts.foreign) = others.into_iter().partition(has_link);
        hosts.roots.extend(linked);
        hosts
    }

    fn top(&self) -> Option<&Path> {
        self.bounds.map(|_| self.base.path())
    }

    /// `None` where the user has linked the host's whole root to the shared one.
    fn root(
        &self,
        info: &'static Host,
        role: Role,
        path: PathBuf,
        is_installed: bool,
    ) -> Option<HostRoot> {
        let found = self.base.below(&path);
        if found.as_ref().is_ok_and(|own| own == self.real) {
            return None;
        }
        let (wanted, top) = (self.settings.wants(info), self.top());
        let is_hidden = top.is_none_or(|top| is_hidden_in(top, &path));
        let has_folder = top.is_some_and(|top| {
            is_hidden && path.parent().filter(|above| *above != top).unwrap_or(&path).is_dir()
        });
        let by_itself =
            if top.is_none() || info.is_served_unasked { is_installed } else { has_folder };
        let is_default = role == Role::Served && wanted.unwrap_or(by_itself);
        let is_in_bounds = |own: &Root| {
            self.bounds.is_none_or(|bounds| match info.evidence {
                Evidence::Settings => bounds.holds_freely(own.real()),
                _ => !bounds.forbids(own.real()),
            })
        };
        let own = found.as_ref().ok();
        let is_inside = self.bounds.zip(own).is_some_and(|(bounds, own)| bounds.holds(own.real()));
        Some(HostRoot {
            info,
            role,
            is_installed,
            is_in_project: has_folder && is_inside && path.is_dir(),
            is_default,
            is_listed: is_default && wanted.is_some(),
            is_dormant: !is_hidden && !is_default && !own.is_some_and(|own| self.has_traces(own)),
            is_needed: false,
            root: found.ok().filter(is_in_bounds).ok_or(path),
        })
    }

    /// Whether we have ever written to `root`, here or in a colleague's clone.
    fn has_traces(&self, root: &Root) -> bool {
        root.real().is_dir()
            && (root.real().join(ledger::FILE_NAME).exists()
                || History::of(root).is_ok_and(|history| !history.0.is_empty())
                || self.has_link(root))
    }

    fn has_link(&self, root: &Root) -> bool {
        let links = Links { from: root, to: self.real, are_relative: false };
        walk::names(root.real()).unwrap_or_default().into_iter().any(|name| {
            let target = loopx_platform::read_link(&root.real().join(&name)).ok();
            name.to_str().zip(target).is_some_and(|(name, target)| links.leads_to(name, &target))
        })
    }
}

impl HostRoot {
    /// Whether `locked` lets this host have the skill.
    pub(crate) fn may_have(&self, locked: &Locked) -> bool {
        !self.is_excluded(locked) && (locked.hosts.is_empty() || self.is_named(locked))
    }

    pub(crate) fn must_have(&self, locked: &Locked) -> bool {
        self.may_have(locked) && (self.is_default || self.is_named(locked))
    }

    /// Whether it must have the skill on every machine.
    pub(crate) fn is_asked_for(&self, locked: &Locked) -> bool {
        self.may_have(locked) && (self.is_listed || self.is_named(locked))
    }

    pub(crate) fn is_named(&self, locked: &Locked) -> bool {
        self.role == Role::Served && names(locked, self.info)
    }

    pub(crate) fn is_excluded(&self, locked: &Locked) -> bool {
        locked.excluded_hosts.iter().any(|id| id.as_str() == self.info.id)
    }

    /// Why this host cannot be served, if it cannot.
    pub(crate) fn refusal(&self) -> Option<Error> {
        let path = self.root.as_ref().err()?;
        let refuse =
            if Root::new(path).is_ok() { Error::LeadsToPersonal } else { Error::NotAFolder };
        Some(refuse(path.clone()))
    }
}

pub(crate) fn names(locked: &Locked, host: &Host) -> bool {
    locked.hosts.iter().any(|id| id.as_str() == host.id)
}
