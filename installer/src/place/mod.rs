//! Where a command works: the root of the real copies, the lock file, and the hosts' own roots.

pub(crate) mod bounds;
mod carry_over;
mod changes;
mod disabled;
mod fetches;
pub(crate) mod host_planner;
pub(crate) mod host_roots;
pub(crate) mod linking;
pub(crate) mod log;
pub(crate) mod merged;
pub(crate) mod news;
pub(crate) mod patch_file;
pub(crate) mod pins;
pub(crate) mod planner;
pub(crate) mod review;
pub(crate) mod upstream;
pub(crate) mod wanted;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{self, Locked, Lockfile};
use loopx_manifests::{Digest, EntryName, HostId, SkillId, vercel};

use crate::audit::policy::Policy;
use crate::error::quoted;
use crate::hosts::{Host, HostSettings, SHARED_FOLDER, SettingsFile, Surroundings};
use crate::ownership::StoredFile;
use crate::ownership::links::Links;
use crate::tree::{checkout_of, joined, walk};
use crate::{Error, Record, Result, Root};
use bounds::Bounds;
pub use changes::{Changes, Delivered};
use host_roots::{Finder, Hosts, names};
pub(crate) use host_roots::{HostRoot, Role};

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    /// The folder of the lock file.
    pub(crate) top: Option<Root>,
    pub(crate) lock: Option<Spot>,
    /// What a project's skills must stay out of; `None` for any other place.
    pub(crate) bounds: Option<Bounds>,
    pub(crate) hosts: Hosts,
    pub(crate) settings: HostSettings,
    /// Where disabled skills rest.
    pub(crate) disabled: Option<Root>,
    pub(crate) policy: Policy,
    /// Set where a git conflict in the lock file and the ledgers is to be settled.
    pub(crate) settling: Option<merged::Choices>,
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
        let (top, lock, bounds, hosts, settings, disabled, policy, settling) = Default::default();
        Self { root, top, lock, bounds, hosts, settings, disabled, policy, settling }
    }

    /// [`Self::bare`], under the personal policy and that of a git checkout around it.
    pub fn folder(root: Root, around: Surroundings<'_>) -> Result<Self> {
        let top = checkout_of(root.real());
        let files = SettingsFile::all(around, top.map(|_| root.real()))?;
        let policy = Policy::of(&files, around, top.unwrap_or(root.real()))?;
        Ok(Self { policy, ..Self::bare(root) })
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
        let files = SettingsFile::all(around, Some(top.path()))?;
        let (settings, policy) =
            (HostSettings::of(&files, true)?, Policy::of(&files, around, top.path())?);
        let hosts =
            Finder { real: &root, base: &top, bounds: Some(&bounds), settings: &settings, around }
                .hosts();
        let disabled = disabled::root_beside(&root).filter(|it| !bounds.forbids(it.real()));
        Ok(Self {
            bounds: Some(bounds),
            hosts,
            settings,
            disabled,
            policy,
            ..Self::without_hosts(root, top)
        })
    }

    /// The user's personal skills. `root` is `~/.agents/skills`.
    pub fn personal(root: Root, around: Surroundings<'_>) -> Result<Self> {
        let home = around.home.ok_or(Error::NoDataFolder)?;
        let top = Root::for_lock_file(&home.join(SHARED_FOLDER))?;
        let lock = Some(Spot::new(&top, lockfile::FILE_NAME).followed());
        let (files, base) = (SettingsFile::all(around, None)?, &Root::new(home)?);
        let (settings, policy) =
            (HostSettings::of(&files, false)?, Policy::of(&files, around, top.path())?);
        let hosts = Finder { real: &root, base, bounds: None, settings: &settings, around }.hosts();
        let disabled = disabled::root_beside(&root);
        Ok(Self { top: Some(top), lock, hosts, settings, disabled, policy, ..Self::bare(root) })
    }

    /// This place, where a version with new hidden text or hooks is [denied](crate::audit::Denial)
    /// unless its digest is among those `agreed` to.
    #[must_use]
    pub fn asking_first(mut self, agreed: Vec<Digest>) -> Self {
        self.policy.agreed = Some(agreed);
        self
    }

    /// This place, where `hosts` also get the skills that name none.
    #[must_use]
    pub fn serving(mut self, hosts: &[HostId]) -> Self {
        let is_named = |host: &Host| hosts.iter().any(|id| id.as_str() == host.id);
        for host in
            self.hosts.roots.iter_mut().filter(|it| it.role == Role::Served && is_named(it.info))
        {
            (host.is_default, host.is_listed, host.is_dormant) = (true, true, false);
        }
        self.hosts.readers.iter_mut().for_each(|it| it.is_present |= is_named(it.info));
        self
    }

    /// This place, for a command that may name `hosts` in the lock file.
    pub(crate) fn needing<'a>(&self, hosts: impl IntoIterator<Item = &'a HostId>) -> Self {
        let (mut place, ids): (_, BTreeSet<_>) =
            (self.clone(), hosts.into_iter().map(HostId::as_str).collect());
        place.hosts.roots.iter_mut().for_each(|host| host.is_needed |= ids.contains(host.info.id));
        place
    }

    pub fn settings(&self) -> &HostSettings {
        &self.settings
    }

    /// Whether `host` reads any folder of this place.
    pub fn can_serve(&self, host: &Host) -> bool {
        self.own_root(host.id).is_some() || self.hosts.readers.iter().any(|it| it.info == host)
    }

    /// The root in which the host `id` is served, unless it reads the real copies.
    pub(crate) fn own_root(&self, id: &str) -> Option<&HostRoot> {
        self.hosts.roots.iter().find(|it| it.role == Role::Served && it.info.id == id)
    }

    /// The hosts here that load the real copy of `locked`, which may be a link.
    pub(crate) fn readers_of<'a>(
        &'a self,
        locked: Option<&'a Locked>,
        is_link: bool,
    ) -> impl Iterator<Item = &'static str> + 'a {
        let readers = self.hosts.readers.iter();
        let here = readers
            .filter(move |it| it.is_present || locked.is_some_and(|own| names(own, it.info)));
        here.filter(move |it| !is_link || it.info.follows_links(self.is_project()))
            .map(|it| it.info.id)
    }

    /// The top of a project.
    pub fn project_folder(&self) -> Option<&Path> {
        self.top.as_ref().filter(|_| self.is_project()).map(Root::path)
    }

    /// The lock file of Vercel's `skills` here, and the folders that it lists.
    pub fn foreign_lock(&self) -> Option<(PathBuf, BTreeSet<String>)> {
        let format =
            if self.is_project() { vercel::Format::Project } else { vercel::Format::Personal };
        let path = self.top.as_ref()?.path().join(format.file_name());
        let entries = format.parse(&crate::tree::read_stored(&path).ok()?).unwrap_or_default();
        Some((path, entries.keys().map(|name| vercel::folder_name(name)).collect()))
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
        let is_outside =
            |root: &&Root| self.bounds.as_ref().is_some_and(|it| !it.holds(root.real()));
        let hosts = self
            .hosts
            .roots
            .iter()
            .filter(|host| host.root.as_ref().is_ok_and(|it| is_outside(&it)));
        let roots = roots_of(hosts.filter(|host| self.is_in_use(host)));
        [&self.root].into_iter().filter(is_outside).chain(roots).collect()
    }

    fn is_in_use(&self, host: &HostRoot) -> bool {
        let is_named =
            |lock: Lockfile| lock.named_hosts().iter().any(|id| id.as_str() == host.info.id);
        !host.is_dormant || self.require_lock().is_ok_and(is_named)
    }

    /// What the user should hear before a command writes here: each link that leads out of the
    /// project and whether it is followed, and patches that lie apart from their lock file.
    pub fn warnings(&self) -> Vec<String> {
        let followed = self.outside().into_iter().map(|it| bounds::way_out(it.path(), it.real()));
        let refused = self.hosts.roots.iter().filter_map(|host| match host.refusal()? {
            refusal @ Error::LeadsToPersonal(_)
                if host.role == Role::Served && self.is_in_use(host) =>
            {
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

    /// Whether `file`, a real path, is the lock file, a patch or the settings, or lies among skills.
    pub fn keeps(&self, file: &Path) -> bool {
        let name = file.file_name().and_then(|it| it.to_str()).unwrap_or_default();
        let linked = self
            .require_lock()
            .unwrap_or_default()
            .links
            .into_values()
            .map(|it| self.linked_folder(&it));
        let roots = [&self.root]
            .into_iter()
            .chain(&self.disabled)
            .chain(self.host_roots())
            .map(|it| it.real().to_owned());
        [lockfile::FILE_NAME, loopx_manifests::settings::FILE_NAME].contains(&name)
            || lockfile::is_patch_name(name)
            || self.lock.as_ref().is_some_and(|it| it.folder.real().join(it.name.as_str()) == file)
            || roots
                .chain(linked.filter(|it| it != self.base()))
                .any(|folder| file.starts_with(folder))
    }

    /// The hosts' own roots that exist, each once.
    pub fn host_roots(&self) -> Vec<&Root> {
        let exists = |host: &&HostRoot| host.root.as_ref().is_ok_and(|root| root.real().is_dir());
        roots_of(self.hosts.roots.iter().filter(|host| !host.is_dormant).filter(exists))
    }

    pub(crate) fn all_host_roots(&self) -> Vec<&Root> {
        roots_of(self.hosts.roots.iter())
    }

    /// The hosts' roots that a command may change, where the lock file is `lock`. Most of the known
    /// hosts are not among them.
    pub(crate) fn roots_in_play(&self, lock: Option<&Lockfile>) -> Vec<&Root> {
        let named = lock.map(Lockfile::named_hosts).unwrap_or_default();
        let is_named = |host: &HostRoot| named.iter().any(|id| id.as_str() == host.info.id);
        roots_of(self.hosts.roots.iter().filter(|host| {
            let exists =
                || !host.is_dormant && host.root.as_ref().is_ok_and(|it| it.real().is_dir());
            host.is_default || host.is_needed || is_named(host) || exists()
        }))
    }

    /// The links from the host's root `from` to the real copies.
    pub(crate) fn links<'a>(&'a self, from: &'a Root) -> Links<'a> {
        Links { from, to: &self.root, are_relative: self.is_project() }
    }

    /// The hosts whose own root is `root`.
    pub(crate) fn hosts_in<'a>(&'a self, root: &'a Root) -> impl Iterator<Item = &'a HostRoot> {
        self.hosts.roots.iter().filter(move |host| host.root.as_ref() == Ok(root))
    }

    /// The roots in which an earlier run may have left something, the real root first.
    pub(crate) fn roots(&self) -> Vec<&Root> {
        let linked =
            self.lock.iter().map(|lock| &lock.folder).filter(|it| Some(*it) != self.top.as_ref());
        let disabled = self.disabled.iter().filter(|root| root.real().is_dir());
        let ours = [&self.root].into_iter().chain(&self.top).chain(linked).chain(disabled);
        ours.chain(self.host_roots()).collect()
    }
}

/// The usable roots of `hosts`, each once.
fn roots_of<'a>(hosts: impl Iterator<Item = &'a HostRoot>) -> Vec<&'a Root> {
    Vec::from_iter(hosts.filter_map(|host| host.root.as_ref().ok()).collect::<BTreeSet<_>>())
}
