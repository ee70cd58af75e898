//! Where the hosts' folders and a project's own sources disagree with the lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind};
use loopx_manifests::{SkillId, skill_file};
use loopx_platform::resolve;
use serde::Serialize;
use walkdir::WalkDir;

use crate::engine::WORK_FOLDER;
use crate::ownership::origin;
use crate::ownership::state::RootState;
use crate::place::upstream::Upstream;
use crate::place::{HostRoot, Place, Role};
use crate::source::{Source, Store};
use crate::tree::walk::{self, View};
use crate::tree::{Found, drift, hash_file};
use crate::{Engine, Error, Result, Root};

/// How many folders below a root some hosts still find a skill.
const SEARCH_DEPTH: usize = 32;
/// Where Codex puts the skills that come with it.
const CODEX_OWN_SKILLS: &str = ".system";

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    pub name: String,
    /// The entry in a host's folder, or the source.
    pub path: PathBuf,
    pub reason: MismatchKind,
}

/// The kinds of mismatch, in the order in which they are best fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MismatchKind {
    SourceChanged,
    SourceGone,
    /// Other content stands where the host should have the skill.
    OtherContent,
    /// Other content has the skill's name, in a folder that is searched but not served.
    Shadowed,
    Missing,
    Unwanted,
    FilesIgnored,
    NotLocked,
    Disabled,
    /// Our link stands where the host needs a copy.
    LinkIgnored,
}

impl Mismatch {
    pub(super) fn new(id: &SkillId, path: PathBuf, reason: MismatchKind) -> Self {
        Self { name: id.to_string(), path, reason }
    }
}

impl MismatchKind {
    /// What is wrong, to follow the name of a skill.
    pub fn describe(self) -> &'static str {
        match self {
            Self::SourceChanged => {
                "its source has changed since it was locked, so a fresh clone could not install it"
            }
            Self::SourceGone => {
                "its source no longer has it, so a fresh clone could not install it"
            }
            Self::OtherContent => "an agent would load other content than the lock file says",
            Self::Shadowed => "an agent would also find another skill of that name",
            Self::Missing => "it is missing from that agent's folder",
            Self::LinkIgnored => "that agent ignores links, and needs a copy",
            Self::Unwanted => "it is in the folder of an agent that the lock file leaves out",
            Self::FilesIgnored => "git did not bring some of its files, which a `.gitignore` names",
            Self::Disabled => "it is disabled on this machine",
            Self::NotLocked => "an agent would load it, and it is not in the lock file",
        }
    }

    pub(super) fn is_for_sync(self) -> bool {
        matches!(self, Self::Missing | Self::Unwanted | Self::FilesIgnored | Self::LinkIgnored)
    }
}

/// The folders besides the real root in which a host looks for this place's skills: those that we
/// serve, and those that a host searches anyway.
pub(super) fn host_folders(place: &Place, lock: &Lockfile) -> BTreeSet<Root> {
    let named = lock.named_hosts();
    let is_used = |host: &&HostRoot| {
        let is_named = || named.iter().any(|id| id.as_str() == host.info.id);
        match host.role {
            Role::Served => {
                host.is_default
                    || host.is_in_project
                    || is_named()
                    || host.is_installed && !host.is_dormant
            }
            Role::Former | Role::Read => false,
        }
    };
    let served = place.hosts.roots.iter().filter(is_used).filter_map(|host| host.root.clone().ok());
    let searched = place.hosts.searched.iter();
    let searched = searched.filter_map(|path| Root::new(path).ok());
    served.chain(searched).filter(|root| *root != place.root).collect()
}

/// The mismatches in hosts' folders, other than edits to our own copies. `real` is the real root's
/// state.
pub(super) fn in_host_folders(
    place: &Place,
    real: &RootState,
    lock: &Lockfile,
    folders: &BTreeSet<Root>,
) -> Result<Vec<Mismatch>> {
    let mut found = Vec::new();
    let links: Vec<_> = lock.links.iter().map(|(id, it)| (id, it.as_locked())).collect();
    let entries = || lock.skills.iter().chain(links.iter().map(|(id, it)| (*id, it)));
    for host in &place.hosts.roots {
        let Err(path) = &host.root else { continue };
        let named = entries().filter(|(_, it)| host.is_asked_for(it));
        found.extend(
            named.map(|(id, _)| Mismatch::new(id, path.join(id.as_str()), MismatchKind::Missing)),
        );
    }
    for root in folders {
        let hosts = place.hosts_in(root).filter(|host| host.role == Role::Served).collect();
        let state = RootState::read(root)?;
        let folder = HostFolder { place, real, state, hosts, exists: root.real().is_dir() };
        for (id, locked) in entries() {
            let reason = folder.judge(id, locked)?;
            found.extend(reason.map(|reason| Mismatch::new(id, folder.state.path(id), reason)));
        }
    }
    Ok(found)
}

struct HostFolder<'a> {
    place: &'a Place,
    real: &'a RootState,
    state: RootState,
    /// The hosts whose own root this is; empty where the folder is only searched.
    hosts: Vec<&'a HostRoot>,
    exists: bool,
}

impl HostFolder<'_> {
    fn judge(&self, id: &SkillId, locked: &Locked) -> Result<Option<MismatchKind>> {
        let any = |test: &dyn Fn(&HostRoot) -> bool| self.hosts.iter().any(|host| test(host));
        let is_wanted = any(&|host| {
            host.is_asked_for(locked) || host.must_have(locked) && host.is_installed && self.exists
        });
        let is_served = is_wanted || any(&|host| host.is_in_project && host.may_have(locked));
        let is_unwanted = !self.hosts.is_empty() && !any(&|host| host.may_have(locked));
        let (root, path) = (&self.state.root, self.state.path(id));
        let record = self.state.ledger.valid().and_then(|ledger| ledger.skills.get(id));
        if record.is_some_and(|record| record.locked) && !self.hosts.is_empty() {
            return Ok(is_unwanted.then_some(MismatchKind::Unwanted));
        }
        let found = Found::at(&path, View::Live)?;
        let is_ours = self.place.links(root).is_ours(id, &found);
        Ok(match found {
            _ if is_ours && is_unwanted => Some(MismatchKind::Unwanted),
            Found::Link(_) if is_ours => {
                let is_ignored =
                    is_wanted && any(&|host| host.info.ignores_links && host.must_have(locked));
                is_ignored.then_some(MismatchKind::LinkIgnored)
            }
            Found::Nothing => is_wanted.then_some(MismatchKind::Missing),
            // Git has checked the link out as a file.
            _ if is_ours => is_served.then_some(MismatchKind::Missing),
            _ if any(&|host| host.is_excluded(locked)) || self.is_right(id, locked, &path)? => None,
            _ if is_served => Some(MismatchKind::OtherContent),
            _ => path.join(skill_file::FILE_NAME).is_file().then_some(MismatchKind::Shadowed),
        })
    }

    /// Whether an entry that is not ours gives the host the right skill all the same.
    fn is_right(&self, id: &SkillId, locked: &Locked, path: &Path) -> Result<bool> {
        let Ok(folder) = resolve(path) else { return Ok(false) };
        // `in_sources` compares that with the lock file.
        if is_source(self.place, locked, &folder) {
            return Ok(true);
        }
        let record = self.real.ledger.valid().and_then(|ledger| ledger.skills.get(id));
        Ok(match (Found::at(&folder, View::Live)?, record) {
            (Found::Tree(nodes), Some(record)) => drift(&folder, &nodes, &record.files).is_empty(),
            // Nothing is installed to compare it with, which is reported already.
            (Found::Tree(_), None) => true,
            _ => false,
        })
    }
}

/// Whether the real path `folder` is the source of `locked`.
fn is_source(place: &Place, locked: &Locked, folder: &Path) -> bool {
    origin::is_source(&place.root, &origin::of_locked(&place.root, place.base(), locked), folder)
}

/// The sources that no longer hold what is locked: the folders and archives inside a project, and
/// any folder that a host loads directly.
pub(super) fn in_sources(
    engine: &Engine<'_>,
    place: &Place,
    lock: &Lockfile,
    roots: &BTreeSet<Root>,
) -> Result<Vec<Mismatch>> {
    let is_loaded = |(id, locked): &(&SkillId, &Locked)| {
        let folders = roots.iter().filter_map(|root| resolve(&root.path().join(id.as_str())).ok());
        folders
            .filter(|it| !it.starts_with(place.root.real()))
            .any(|it| is_source(place, locked, &it))
    };
    let mut sources = BTreeMap::<_, Vec<_>>::new();
    for (id, locked) in lock.skills.iter().filter(|(_, locked)| locked.digest.is_some()) {
        sources.entry((locked.kind, &locked.source)).or_default().push((id, locked));
    }
    let (quiet, store) = (engine.quiet(), Store::default());
    let (upstream, mut found) = (Upstream::new(&quiet, &store, place, lock), Vec::new());
    for ((kind, _), mut entries) in sources {
        let source = Source::of_locked(entries[0].1, place.base()).ok();
        let Some(path) = source.as_ref().and_then(Source::local_path) else { continue };
        let real = resolve(path).unwrap_or_else(|_| path.into());
        if !place.bounds.as_ref().is_some_and(|bounds| bounds.holds(&real)) {
            entries.retain(is_loaded);
        }
        if entries.is_empty() {
            continue;
        }
        let versions = match (kind == SourceKind::Folder).then(|| upstream.newest(&entries)) {
            None | Some(Err(Error::Source(_))) => BTreeMap::new(),
            Some(versions) => versions?,
        };
        let archive = path.is_file().then(|| hash_file(path, |_| {})).transpose()?;
        for (id, locked) in entries {
            let is_same = match archive {
                Some(file) => {
                    Some(locked.revision.as_ref().is_none_or(|it| *it == file.sha256.into()))
                }
                None => versions.get(id).map(|version| version.locked.digest == locked.digest),
            };
            let reason = match is_same {
                Some(true) => continue,
                Some(false) => MismatchKind::SourceChanged,
                None => MismatchKind::SourceGone,
            };
            found.push(Mismatch::new(id, path.to_owned(), reason));
        }
    }
    Ok(found)
}

/// The skills that a host would find in this place, and that the lock file does not name.
pub(super) fn outside_lock(
    place: &Place,
    lock: &Lockfile,
    folders: &BTreeSet<Root>,
) -> Result<Vec<Mismatch>> {
    let source_of = |locked| {
        origin::skill_folder(&place.root, &origin::of_locked(&place.root, place.base(), locked))
    };
    let linked = lock.links.values().map(|it| place.linked_folder(it));
    let sources = lock.skills.values().filter_map(source_of).chain(linked);
    // Each real folder counts once, however many links lead to it.
    let mut seen: BTreeSet<_> = sources.filter_map(|folder| resolve(&folder).ok()).collect();
    let mut found = Vec::new();
    for root in [&place.root].into_iter().chain(folders) {
        // Some hosts search inside a skill too, where no digest covers the local files.
        let state = RootState::read(root)?;
        for entry in state.examine_all(lock.skills.keys())? {
            for inner in entry.local.keys().filter(|path| path.file_name() == skill_file::FILE_NAME)
            {
                let Some(folder) = inner.folders().last() else { continue };
                let (name, path) =
                    (folder.file_name().into(), folder.under(&state.path(&entry.id)));
                found.push(Mismatch { name, path, reason: MismatchKind::NotLocked });
            }
        }
        for name in walk::names(root.path())? {
            let id = name.to_str().and_then(|name| name.parse::<SkillId>().ok());
            let is_codex_own = name == CODEX_OWN_SKILLS && !place.is_project();
            if name == WORK_FOLDER || is_codex_own || id.is_some_and(|id| lock.has(&id)) {
                continue;
            }
            let walk =
                WalkDir::new(root.path().join(name)).follow_links(true).max_depth(SEARCH_DEPTH);
            let mut walk = walk.sort_by_file_name().into_iter();
            while let Some(entry) = walk.next() {
                let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else {
                    continue;
                };
                let is_new = resolve(entry.path()).is_ok_and(|real| seen.insert(real));
                let is_skill = entry.path().join(skill_file::FILE_NAME).is_file();
                if is_new && is_skill {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    found.push(Mismatch {
                        name,
                        path: entry.into_path(),
                        reason: MismatchKind::NotLocked,
                    });
                }
                if is_skill || !is_new {
                    walk.skip_current_dir();
                }
            }
        }
    }
    Ok(found)
}
