//! Where a command works: the root of the real copies, the lock file, and the hosts' own roots.

pub(crate) mod bounds;
mod carry_over;
mod changes;
mod fetches;
pub(crate) mod host_planner;
pub(crate) mod log;
pub(crate) mod patch_file;
pub(crate) mod pins;
pub(crate) mod planner;
pub(crate) mod upstream;
pub(crate) mod wanted;

use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{self, Locked, Lockfile};
use loopx_manifests::{EntryName, SkillId};

use crate::error::quoted;
use crate::hosts::{HOSTS, Host, SHARED_FOLDER, Surroundings};
use crate::ownership::StoredFile;
use crate::ownership::links::Links;
use crate::tree::{joined, walk};
use crate::{Error, Record, Result, Root};
use bounds::Bounds;
pub use changes::Changes;

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    /// The folder of the lock file.
    pub(crate) top: Option<Root>,
    pub(crate) lock: Option<Spot>,
    /// What a project's skills must stay out of; `None` for any other place.
    pub(crate) bounds: Option<Bounds>,
    /// The root of each host that does not scan `root`.
    pub(crate) hosts: Vec<HostRoot>,
    /// Every folder that some host searches for the skills of this place.
    pub(crate) searched: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct HostRoot {
    pub(crate) info: &'static Host,
    pub(crate) is_installed: bool,
    /// The project has a skills folder for this host, so someone on the team uses it.
    pub(crate) is_in_project: bool,
    /// The host's root; or the path that cannot be one, such as a project's own file called `skills`.
    pub(crate) root: Result<Root, PathBuf>,
}

/// Where the lock file or a patch really lies.
#[derive(Clone, Debug)]
pub(crate) struct Spot {
    pub(crate) folder: Root,
    pub(crate) name: EntryName,
}

impl Spot {
    pub(crate) fn new(folder: &Root, name: &str) -> Self {
        Self {
            folder: folder.clone(),
            name: name.parse().expect("our file names have one component"),
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join(self.name.as_str())
    }

    /// The file that this one links to, as with managed dotfiles. That file need not exist yet.
    fn followed(self) -> Self {
        let follow = |link: PathBuf| {
            let dangling =
                || Some(joined(self.folder.real(), &loopx_platform::read_link(&link).ok()?));
            let target = loopx_platform::resolve(&link).ok().or_else(dangling)?;
            let folder =
                Root::for_lock_file(target.parent().filter(|folder| folder.is_dir())?).ok()?;
            Some(Self { folder, name: target.file_name()?.to_str()?.parse().ok()? })
        };
        Some(self.path()).filter(|path| path.is_symlink()).and_then(follow).unwrap_or(self)
    }
}

impl Place {
    /// A place of one folder, with no lock file and no hosts.
    pub fn bare(root: Root) -> Self {
        Self { root, top: None, lock: None, bounds: None, hosts: Vec::new(), searched: Vec::new() }
    }

    pub(crate) fn without_hosts(root: Root, top: Root) -> Self {
        Self {
            lock: Some(Spot::new(&top, lockfile::FILE_NAME)),
            top: Some(top),
            ..Self::bare(root)
        }
    }

    /// The project at `top`, whose `.agents/skills` is `root`. Where that is the home's, the result
    /// is the personal place: one root with two lock files would have each remove the other's
    /// skills.
    pub fn project(root: Root, top: &Path, around: Surroundings<'_>) -> Result<Self> {
        let top = Root::for_lock_file(top)?;
        let bounds = Bounds::of(&top, around);
        let personal = around.home.map(|home| home.join(SHARED_FOLDER).join("skills"));
        if personal.is_some_and(|path| Root::new(&path).is_ok_and(|personal| personal == root))
            && (bounds.is_home() || bounds.holds(root.real()))
        {
            return Self::personal(root, around);
        }
        if bounds.forbids(root.real()) {
            return Err(Error::LeadsToPersonal(root.path().to_owned()));
        }
        let mut hosts = hosts(&root, around, |host| Some(host.project_root(top.path())));
        for host in &mut hosts {
            let Ok(own) = &host.root else { continue };
            // A folder that is just called `skills` is more often a source than a host's.
            host.is_in_project = own.path().parent() != Some(top.path())
                && bounds.holds(own.real())
                && own.real().is_dir();
            if bounds.forbids(own.real()) {
                host.root = Err(own.path().to_owned());
            }
        }
        let searched = searched(around, Some(top.path()));
        Ok(Self { bounds: Some(bounds), hosts, searched, ..Self::without_hosts(root, top) })
    }

    /// The user's personal skills. `root` is `~/.agents/skills`.
    pub fn personal(root: Root, around: Surroundings<'_>) -> Result<Self> {
        let top =
            Root::for_lock_file(&around.home.ok_or(Error::NoDataFolder)?.join(SHARED_FOLDER))?;
        let lock = Some(Spot::new(&top, lockfile::FILE_NAME).followed());
        let hosts = hosts(&root, around, |host| host.personal_root(around));
        Ok(Self {
            root,
            top: Some(top),
            lock,
            bounds: None,
            hosts,
            searched: searched(around, None),
        })
    }

    pub(crate) fn is_project(&self) -> bool {
        self.bounds.is_some()
    }

    /// The folder from which a relative source starts.
    pub(crate) fn base(&self) -> &Path {
        self.top.as_ref().unwrap_or(&self.root).real()
    }

    /// The roots of a project that a link takes out of it.
    pub fn outside(&self) -> Vec<&Root> {
        let roots = [&self.root].into_iter().chain(self.all_host_roots());
        roots.filter(|root| self.bounds.as_ref().is_some_and(|it| !it.holds(root.real()))).collect()
    }

    /// What the user should hear before a command writes here: each link that leads out of the
    /// project and whether it is followed, and patches that lie apart from their lock file.
    pub fn warnings(&self) -> Vec<String> {
        let followed = self.outside().into_iter().map(|it| bounds::way_out(it.path(), it.real()));
        let refused = self.hosts.iter().filter_map(|host| match host.refusal()? {
            refusal @ Error::LeadsToPersonal(_) => {
                Some(format!("{refusal}; `{}` gets no skills", host.info.id))
            }
            _ => None,
        });
        followed.chain(refused).chain(self.stranded_patches()).collect()
    }

    /// The patches that stayed behind when the lock file moved into dotfiles.
    fn stranded_patches(&self) -> Option<String> {
        let (top, lock) = (self.top.as_ref()?, &self.lock.as_ref()?.folder);
        let names = (top != lock).then(|| walk::names(top.path()).ok())??.into_iter();
        let patches = names.filter(|name| name.to_str().is_some_and(lockfile::is_patch_name));
        let stranded: Vec<_> =
            patches.map(|name| top.path().join(name)).filter(|it| !it.is_symlink()).collect();
        let (names, folder) =
            (quoted(stranded.iter().map(|it| it.display())), lock.path().display());
        (!stranded.is_empty()).then(|| {
            format!("the lock file lies in `{folder}`; move {names} there too, or another machine will lack your edits")
        })
    }

    /// The lock file as it is now; `None` for a place that cannot have one.
    pub(crate) fn read_lock(&self) -> Result<Option<StoredFile<Lockfile>>> {
        self.lock.as_ref().map(|spot| StoredFile::read(Record::Lock, spot.path())).transpose()
    }

    /// The place's lock file; an error where it has none.
    pub(crate) fn require_lock(&self) -> Result<Lockfile> {
        let lock =
            self.read_lock()?.map(|file| file.get().map(Option::<&_>::cloned)).transpose()?;
        lock.flatten().ok_or_else(|| Error::NoLock(self.lock_path()))
    }

    pub fn lock_path(&self) -> Option<PathBuf> {
        Some(self.top.as_ref()?.path().join(lockfile::FILE_NAME))
    }

    /// Where the patch of a skill lies or will lie. A personal lock file that is a link has its
    /// patches beside its target, so that they travel together.
    pub(crate) fn patch(&self, id: &SkillId) -> Spot {
        let name = lockfile::patch_name(id);
        let own = Spot::new(self.top.as_ref().unwrap_or(&self.root), &name);
        match &self.lock {
            Some(lock) if !self.is_project() && own.path().symlink_metadata().is_err() => {
                Spot::new(&lock.folder, &name)
            }
            Some(_) if !self.is_project() => own.followed(),
            _ => own,
        }
    }

    /// The hosts' own roots that exist, each once.
    pub fn host_roots(&self) -> Vec<&Root> {
        let mut roots = self.all_host_roots();
        roots.retain(|root| root.real().is_dir());
        roots
    }

    pub(crate) fn all_host_roots(&self) -> Vec<&Root> {
        let mut roots: Vec<_> =
            self.hosts.iter().filter_map(|host| host.root.as_ref().ok()).collect();
        roots.sort();
        roots.dedup();
        roots
    }

    /// The links from the host's root `from` to the real copies.
    pub(crate) fn links<'a>(&'a self, from: &'a Root) -> Links<'a> {
        Links { from, to: &self.root, are_relative: self.is_project() }
    }

    /// The hosts whose own root is `root`.
    pub(crate) fn hosts_in<'a>(&'a self, root: &'a Root) -> impl Iterator<Item = &'a HostRoot> {
        self.hosts.iter().filter(move |host| host.root.as_ref() == Ok(root))
    }

    /// The roots in which an earlier run may have left something, the real root first.
    pub(crate) fn roots(&self) -> Vec<&Root> {
        let linked =
            self.lock.iter().map(|lock| &lock.folder).filter(|it| Some(*it) != self.top.as_ref());
        [&self.root].into_iter().chain(&self.top).chain(linked).chain(self.host_roots()).collect()
    }
}

/// The folders that hosts search at the top of the project at `top`, or else in the home.
fn searched(around: Surroundings<'_>, top: Option<&Path>) -> Vec<PathBuf> {
    let all = HOSTS.iter().flat_map(|host| host.scanned_roots(around, top.zip(top)));
    all.filter(|root| root.is_personal == top.is_none()).map(|root| root.path).collect()
}

fn hosts(
    root: &Root,
    around: Surroundings<'_>,
    root_of: impl Fn(&Host) -> Option<PathBuf>,
) -> Vec<HostRoot> {
    let host = |host: &'static Host| {
        let path = root_of(host)?;
        let own = Root::new(&path).map_err(|_| path);
        // A user may have linked the host's whole root to the shared one.
        (own.as_ref() != Ok(root)).then(|| HostRoot {
            info: host,
            is_installed: host.is_installed(around),
            is_in_project: false,
            root: own,
        })
    };
    HOSTS.iter().filter(|host| !host.scans_shared_folder()).filter_map(host).collect()
}

impl HostRoot {
    /// Whether `locked` lets this host have the skill.
    pub(crate) fn may_have(&self, locked: &Locked) -> bool {
        !self.is_excluded(locked) && (locked.hosts.is_empty() || self.is_named(locked))
    }

    pub(crate) fn must_have(&self, locked: &Locked) -> bool {
        self.may_have(locked) && (self.is_installed || self.is_named(locked))
    }

    pub(crate) fn is_named(&self, locked: &Locked) -> bool {
        locked.hosts.iter().any(|id| id.as_str() == self.info.id)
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
