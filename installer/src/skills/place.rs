//! Where a command works: the root of the real copies, the lock file, and the hosts' own roots.

use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{self, Locked};

use crate::hosts::{HOSTS, Host, SHARED_FOLDER, Surroundings};
use crate::{Error, Result, Root};

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    /// The folder of the lock file.
    pub(super) top: Option<Root>,
    /// Then links are relative, so that they can be committed.
    pub(super) is_project: bool,
    /// One for each host that does not scan `root`.
    pub(super) seats: Vec<Seat>,
}

#[derive(Clone, Debug)]
pub(super) struct Seat {
    pub(super) host: &'static Host,
    pub(super) is_installed: bool,
    /// Else the path that cannot be a root, such as a project's own file called `skills`.
    pub(super) root: Result<Root, PathBuf>,
}

impl Place {
    /// One folder, with no lock file and no hosts.
    pub fn bare(root: Root) -> Self {
        Self { root, top: None, is_project: false, seats: Vec::new() }
    }

    /// `root` is the shared folder's `skills` in the project at `top`. Where that is the home's, it
    /// is the personal place: one root with two lock files would have each remove the other's skills.
    pub fn project(root: Root, top: &Path, around: Surroundings<'_>) -> Result<Self> {
        let personal = around.home.map(|home| home.join(SHARED_FOLDER).join("skills"));
        if personal.is_some_and(|path| Root::new(&path).is_ok_and(|personal| personal == root)) {
            return Self::personal(root, around);
        }
        let mut place =
            Self::with_hosts(root, top, true, around, |host| Some(host.project_root(top)))?;
        // A link in a cloned repository must not turn its skills into personal ones.
        let outside: Vec<Root> = place.outside().into_iter().cloned().collect();
        let is_personal = |root: &Root| {
            let mut folders = HOSTS
                .iter()
                .filter_map(|host| loopx_platform::resolve(&host.own_folder(around)?).ok());
            outside.contains(root) && folders.any(|folder| root.real().starts_with(folder))
        };
        if is_personal(&place.root) {
            return Err(Error::LeadsToPersonal(place.root.path().to_owned()));
        }
        for seat in &mut place.seats {
            if let Some(root) = seat.root.as_ref().ok().filter(|root| is_personal(root)) {
                seat.root = Err(root.path().to_owned());
            }
        }
        Ok(place)
    }

    /// `root` is the shared folder's `skills` in the home.
    pub fn personal(root: Root, around: Surroundings<'_>) -> Result<Self> {
        let top = around.home.ok_or(Error::NoDataFolder)?.join(SHARED_FOLDER);
        Self::with_hosts(root, &top, false, around, |host| host.personal_root(around))
    }

    fn with_hosts(
        root: Root,
        top: &Path,
        is_project: bool,
        around: Surroundings<'_>,
        root_of: impl Fn(&Host) -> Option<PathBuf>,
    ) -> Result<Self> {
        let seat = |host: &'static Host| {
            let path = root_of(host)?;
            let own = Root::new(&path).map_err(|_| path);
            // A user may have linked the host's whole root to the shared one.
            (own.as_ref() != Ok(&root)).then(|| Seat {
                host,
                is_installed: host.is_installed(around),
                root: own,
            })
        };
        let seats =
            HOSTS.iter().filter(|host| !host.scans_shared_folder()).filter_map(seat).collect();
        Ok(Self { root, top: Some(Root::guest(top)?), is_project, seats })
    }

    /// What a relative source starts from.
    pub(super) fn base(&self) -> &Path {
        self.top.as_ref().unwrap_or(&self.root).real()
    }

    /// The roots of a project that a link takes out of it.
    pub fn outside(&self) -> Vec<&Root> {
        let roots = [&self.root].into_iter().chain(self.seat_roots());
        roots.filter(|root| self.is_project && !root.real().starts_with(self.base())).collect()
    }

    pub fn lock_path(&self) -> Option<PathBuf> {
        Some(self.top.as_ref()?.path().join(lockfile::FILE_NAME))
    }

    /// The hosts' own roots that exist, each once.
    pub fn host_roots(&self) -> Vec<&Root> {
        let mut roots = self.seat_roots();
        roots.retain(|root| root.real().is_dir());
        roots
    }

    pub(super) fn seat_roots(&self) -> Vec<&Root> {
        let mut roots: Vec<_> =
            self.seats.iter().filter_map(|seat| seat.root.as_ref().ok()).collect();
        roots.sort();
        roots.dedup();
        roots
    }

    /// Those in which an earlier run may have left something.
    pub(super) fn roots(&self) -> Vec<&Root> {
        [&self.root].into_iter().chain(&self.top).chain(self.host_roots()).collect()
    }
}

impl Seat {
    /// Whether `locked` lets this host have the skill.
    pub(super) fn may_have(&self, locked: &Locked) -> bool {
        let is_excluded = locked.excluded_hosts.iter().any(|id| id.as_str() == self.host.id);
        !is_excluded && (locked.hosts.is_empty() || self.is_named(locked))
    }

    pub(super) fn must_have(&self, locked: &Locked) -> bool {
        self.may_have(locked) && (self.is_installed || self.is_named(locked))
    }

    pub(super) fn is_named(&self, locked: &Locked) -> bool {
        locked.hosts.iter().any(|id| id.as_str() == self.host.id)
    }
}
