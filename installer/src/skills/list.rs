//! Every skill of a root, with its origin and state.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use loopx_manifests::ledger::Origin;
use loopx_manifests::{RelPath, SkillId, skill_file};
use serde::Serialize;

use crate::engine::History;
use crate::ownership::origin;
use crate::ownership::state::{Ownership, RootState};
use crate::place::patch_file::BadPatch;
use crate::tree::walk;
use crate::{Error, FileEdit, Result, Root};

#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub skills_dir: PathBuf,
    /// A transaction is running or was interrupted, so the root may be part old and part new.
    pub recovery_pending: bool,
    pub skills: Vec<Listed>,
    /// The skills of the lock file, each with whether it is installed as that says.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub locked: BTreeMap<SkillId, bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bad_patches: Vec<BadPatch>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    pub name: String,
    pub status: State,
    pub path: PathBuf,
    /// Whether the ledger lists it.
    pub managed: bool,
    /// Where the skill came from; `None` for the user's own.
    pub origin: Option<ListedOrigin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Unchanged,
    Modified,
    Missing,
    Unmanaged,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ListedOrigin {
    Bundled,
    Folder {
        source: PathBuf,
        path: Option<RelPath>,
    },
    Archive {
        source: String,
        path: Option<RelPath>,
    },
    Git {
        source: String,
        path: Option<RelPath>,
    },
    /// Installed by the Python package.
    Reference,
    /// A managed copy of Ego's skill, or a link to one.
    Ego,
}

impl Listed {
    /// Whether we installed it, and it is no longer what we wrote.
    pub fn has_drifted(&self) -> bool {
        self.managed && self.status != State::Unchanged
    }
}

impl Listing {
    /// What makes `verify` fail.
    pub fn problem(&self) -> Option<Error> {
        let drifted = self.skills.iter().filter(|skill| skill.has_drifted());
        let mut names: Vec<_> = drifted.filter_map(|skill| skill.name.parse().ok()).collect();
        // A skill may have drifted in several roots.
        names.sort();
        names.dedup();
        let unsynced: Vec<_> = self
            .locked
            .iter()
            .filter(|(_, is_synced)| !**is_synced)
            .map(|(id, _)| id.clone())
            .collect();
        if self.recovery_pending {
            Some(Error::RecoveryPending(self.skills_dir.clone()))
        } else if let Some(BadPatch { name, path, cause }) = self.bad_patches.first().cloned() {
            Some(Error::PatchUnusable { name, path, cause })
        } else if !unsynced.is_empty() {
            Some(Error::OutOfSync(unsynced))
        } else {
            (!names.is_empty()).then_some(Error::Drift(names))
        }
    }
}

/// Lists the skills of one root. Takes no lock and writes nothing.
pub fn list(root: &Root) -> Result<Listing> {
    list_of(&RootState::read(root)?)
}

pub(super) fn list_of(state: &RootState) -> Result<Listing> {
    let root = &state.root;
    let recovery_pending = History::of(root)?.is_pending();
    let ledger = state.ledger.get()?;
    let mut ids: BTreeSet<SkillId> = state.python_skills().into_iter().collect();
    ids.extend(ledger.iter().flat_map(|ledger| ledger.skills.keys().cloned()));

    let mut skills = Vec::new();
    for entry in state.examine_all(&ids)? {
        let record = ledger.and_then(|ledger| ledger.skills.get(&entry.id));
        let recorded = record.map(|record| listed_origin(root, &record.origin));
        let (status, origin, files) = match entry.ownership() {
            Ownership::Absent => (State::Missing, recorded, Vec::new()),
            Ownership::Intact if entry.dropped.is_empty() => {
                (State::Unchanged, recorded, Vec::new())
            }
            Ownership::Intact => (State::Modified, recorded, entry.dropped),
            Ownership::Edited(files) => {
                (State::Modified, recorded, [&files[..], &entry.dropped].concat())
            }
            Ownership::Unmanaged | Ownership::OurLink => (State::Unmanaged, None, Vec::new()),
            Ownership::Python { .. } => {
                (State::Unmanaged, Some(ListedOrigin::Reference), Vec::new())
            }
        };
        let (name, path) = (entry.id.to_string(), state.path(&entry.id));
        skills.push(Listed { name, status, path, managed: record.is_some(), origin, files });
    }
    for name in walk::names(root.path())? {
        let is_skill = root.path().join(&name).join(skill_file::FILE_NAME).is_file();
        let name = name.to_string_lossy().into_owned();
        let path = root.path().join(&name);
        let is_listed = name.parse().is_ok_and(|id| ids.contains(&id));
        if is_skill && !is_listed {
            let origin = crate::ego::is_managed(&path).then_some(ListedOrigin::Ego);
            let (status, files) = (State::Unmanaged, Vec::new());
            skills.push(Listed { name, status, path, managed: false, origin, files });
        }
    }
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    let (skills_dir, (locked, bad_patches)) = (root.path().to_owned(), Default::default());
    Ok(Listing { skills_dir, recovery_pending, skills, locked, bad_patches })
}

pub(super) fn listed_origin(root: &Root, recorded: &Origin) -> ListedOrigin {
    match recorded {
        Origin::Bundled => ListedOrigin::Bundled,
        Origin::Archive { source, path } => {
            ListedOrigin::Archive { source: source.clone(), path: path.clone() }
        }
        Origin::Git { source, path } => {
            ListedOrigin::Git { source: source.clone(), path: path.clone() }
        }
        Origin::Folder { path, .. } => ListedOrigin::Folder {
            source: origin::source_folder(root, recorded).unwrap_or_default(),
            path: path.clone(),
        },
    }
}
