//! How a whole place stands to its lock file, for `list` and `verify`. It takes no lock and writes
//! nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use loopx_manifests::SkillId;
use loopx_manifests::lockfile::{Locked, Lockfile, content_digest};
use serde::Serialize;

use super::catalog::Details;
use super::list::{list_of, listed_origin};
use super::mismatches::{self, Mismatch, MismatchKind};
use super::{Listed, ListedOrigin, Listing, State, disable, link};
use crate::edits::marked;
use crate::engine::History;
use crate::error::quoted;
use crate::ownership::state::{Ownership, RootState};
use crate::ownership::{StoredFile, origin};
use crate::place::Place;
use crate::place::patch_file::{self, BadPatch};
use crate::{Engine, Error, Result, Root};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Survey {
    pub skills_dir: PathBuf,
    /// A transaction is running or was interrupted, so the place may be part old and part new.
    pub recovery_pending: bool,
    /// The real copies, and then the hosts' copies that have drifted.
    pub skills: Vec<Surveyed>,
    /// The skills of the lock file, each with whether it is installed as that says, for every host.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub locked: BTreeMap<SkillId, bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bad_patches: Vec<BadPatch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
    /// How many more skills lie in the hosts' own folders. Only a catalog counts them.
    #[serde(skip)]
    pub elsewhere: usize,
    /// The path of the lock file, where there is none.
    #[serde(skip)]
    lost_lock: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Surveyed {
    #[serde(flatten)]
    pub listed: Listed,
    /// The lock file has accepted edits for this skill.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub patched: bool,
    /// A merge into a new version waits for the user.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub conflicted: bool,
    /// The skill is not what the lock file says, or is missing from the lock file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub off_lock: bool,
    /// It is a folder of the user's, which hosts load as it is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub linked: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
    /// Only a [`catalog`](super::catalog) has these.
    #[serde(flatten)]
    pub details: Option<Details>,
}

/// What makes `verify` fail.
#[derive(Debug)]
#[non_exhaustive]
pub enum Finding {
    Installer(Error),
    /// All the mismatches of one kind.
    Mismatches(MismatchKind, Vec<Mismatch>),
}

impl Survey {
    /// The first thing to put right.
    pub fn finding(&self) -> Option<Finding> {
        let problem = self.listing().problem();
        if let (Some(Error::OutOfSync(_)), Some(lock)) = (&problem, &self.lost_lock) {
            return Some(Finding::Installer(Error::NoLock(Some(lock.clone()))));
        }
        let is_urgent =
            matches!(problem, Some(Error::RecoveryPending(_) | Error::PatchUnusable { .. }));
        // A plain `sync` fixes the other kinds, so they are reported as "out of sync".
        let kinds = self.mismatches.iter().map(|it| it.reason).filter(|it| !it.is_for_sync());
        let first = kinds
            .min()
            .filter(|kind| !is_urgent && (problem.is_none() || *kind != MismatchKind::NotLocked));
        let Some(kind) = first else { return problem.map(Finding::Installer) };
        let alike = self.mismatches.iter().filter(|it| it.reason == kind);
        Some(Finding::Mismatches(kind, alike.cloned().collect()))
    }

    /// The survey in the older, smaller form of a [`Listing`].
    pub fn listing(&self) -> Listing {
        Listing {
            skills_dir: self.skills_dir.clone(),
            recovery_pending: self.recovery_pending,
            skills: self
                .skills
                .iter()
                .filter(|it| !it.disabled)
                .map(|it| it.listed.clone())
                .collect(),
            locked: self.locked.clone(),
            bad_patches: self.bad_patches.clone(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, all) = match self {
            Self::Installer(error) => return error.fmt(f),
            Self::Mismatches(kind, all) => (kind, all),
        };
        let names = quoted(all.iter().map(|it| &it.name).collect::<BTreeSet<_>>());
        write!(f, "{names}: {}", kind.describe())
    }
}

/// [`list`](super::list), with the hosts' edited copies, and whether each locked skill is installed.
pub fn list_in(place: &Place) -> Result<Listing> {
    Ok(survey(place)?.listing())
}

/// What is installed, in the real root and for each host. It reads no source.
pub fn survey(place: &Place) -> Result<Survey> {
    Ok(survey_with_lock(place)?.0)
}

/// [`survey`], and whether the sources inside a project still hold what is locked. With `strict`,
/// every other skill that a host would load is a mismatch too.
pub fn verify(engine: &Engine<'_>, place: &Place, strict: bool) -> Result<Survey> {
    let (mut survey, lock, folders) = survey_with_lock(place)?;
    survey.mismatches.extend(mismatches::in_sources(engine, place, &lock, &folders)?);
    if strict {
        survey.mismatches.extend(mismatches::outside_lock(place, &lock, &folders)?);
        let disabled = survey.skills.iter().filter(|it| it.disabled).map(|it| it.listed.clone());
        let reason = MismatchKind::Disabled;
        survey.mismatches.extend(disabled.map(|Listed { name, path, .. }| Mismatch {
            name,
            path,
            reason,
        }));
    }
    Ok(survey)
}

/// The survey, the lock file, and the folders in which hosts look.
pub(super) fn survey_with_lock(place: &Place) -> Result<(Survey, Lockfile, BTreeSet<Root>)> {
    let (state, file) = (RootState::read(&place.root)?, place.read_lock()?);
    let Listing { skills_dir, mut recovery_pending, mut skills, .. } = list_of(&state)?;
    let found = file.as_ref().map(StoredFile::get).transpose()?.flatten();
    let lock = found.cloned().unwrap_or_default();
    let folders = mismatches::host_folders(place, &lock);
    let (mut locked, mut bad_patches, mut mismatches) = (BTreeMap::new(), Vec::new(), Vec::new());
    let disabled = place.disabled_skills()?;
    if file.is_some() {
        let listed: BTreeSet<_> = skills.iter().map(|skill| skill.name.clone()).collect();
        let absent = lock.skills.iter().filter(|(id, _)| !listed.contains(id.as_str()));
        skills.extend(absent.map(|(id, it)| never_installed(place, &state, id, it)));
        locked = versions(&state, &lock)?;
        let mut own = link::list(place, &state, &lock, &mut locked, &mut mismatches)?;
        own.extend(disable::list(place, &lock, &disabled)?);
        skills.retain(|skill| !own.contains_key(&skill.name));
        skills.extend(own.into_values());
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        for (id, entry) in lock.skills.iter().filter(|(id, _)| !disabled.contains(id)) {
            let record = state.ledger.valid().and_then(|ledger| ledger.skills.get(id));
            if entry.patch.is_some() {
                bad_patches.extend(patch_file::flaw(place, &state.examine(id)?, record, entry)?);
            }
        }
        mismatches.extend(dropped_files(&state, &skills)?);
        for root in place.host_roots() {
            let copies = RootState::read(root)?;
            let outdated = versions(&copies, &lock)?.into_iter();
            locked
                .extend(outdated.filter(|(id, is_current)| !is_current && is_locked(&copies, id)));
            let mut drifted = list_of(&copies)?.skills;
            let is_ours = |id: SkillId| lock.skills.contains_key(&id) || is_locked(&copies, &id);
            drifted.retain(|skill| skill.has_drifted() && skill.name.parse().is_ok_and(is_ours));
            // A plain `sync` brings a missing copy back, as it does a missing link.
            let missing = drifted.iter().filter(|skill| skill.status == State::Missing);
            locked.extend(missing.filter_map(|skill| Some((skill.name.parse().ok()?, false))));
            mismatches.extend(dropped_files(&copies, &drifted)?);
            skills.append(&mut drifted);
        }
        mismatches.extend(mismatches::in_host_folders(place, &state, &lock, &folders)?);
        let is_off = |name: &str| name.parse().is_ok_and(|id| disabled.contains(&id));
        mismatches.retain(|it| {
            !is_off(&it.name)
                || !matches!(it.reason, MismatchKind::Missing | MismatchKind::SourceGone)
        });
        locked.extend(disabled.iter().filter(|id| lock.has(id)).map(|id| (id.clone(), true)));
        locked.extend(mismatches.iter().filter_map(|it| Some((it.name.parse().ok()?, false))));
        for root in place.roots() {
            recovery_pending |= History::of(root)?.is_pending();
        }
    }
    let mut conflicts = BTreeSet::new();
    for root in place.roots() {
        conflicts.extend(marked::all(root)?.iter().filter_map(|file| marked::subject(file)));
    }
    let annotate = |listed: Listed| {
        let id = listed.name.parse::<SkillId>().ok();
        let entry = id.as_ref().and_then(|id| lock.skills.get(id));
        let patched = entry.is_some_and(|it| it.patch.is_some());
        let is_conflicted = |id: &SkillId| {
            let record = state.ledger.valid().and_then(|ledger| ledger.skills.get(id));
            // A marked file outlasts its conflict where the user took another way out.
            [None, record.map(|it| content_digest(&it.files))]
                .into_iter()
                .any(|installed| conflicts.contains(&(id.clone(), installed)))
        };
        let conflicted =
            (patched || listed.status == State::Modified) && id.as_ref().is_some_and(is_conflicted);
        let is_added =
            found.is_some() && listed.managed && listed.origin != Some(ListedOrigin::Bundled);
        let linked = id.as_ref().is_some_and(|id| lock.links.contains_key(id));
        let disabled =
            place.disabled.as_ref().is_some_and(|root| listed.path.parent() == Some(root.path()));
        let off_lock = id.and_then(|id| locked.get(&id).map(|it| !it)).unwrap_or(is_added);
        Surveyed { listed, patched, conflicted, off_lock, linked, disabled, details: None }
    };
    let lost_lock = place.lock_path().filter(|_| found.is_none());
    let skills = skills.into_iter().map(annotate).collect();
    let survey = Survey {
        skills_dir,
        recovery_pending,
        skills,
        locked,
        bad_patches,
        mismatches,
        elsewhere: 0,
        lost_lock,
    };
    Ok((survey, lock, folders))
}

/// For each skill that is in `lock` or came from it: whether the root's ledger has that version.
fn versions(state: &RootState, lock: &Lockfile) -> Result<BTreeMap<SkillId, bool>> {
    let records = state.ledger.get()?.map(|ledger| &ledger.skills);
    let left = records.into_iter().flatten().filter(|(_, record)| record.locked).map(|(id, _)| id);
    let left = left.filter(|id| !lock.links.contains_key(id));
    let is_current = |id: &SkillId| {
        let wanted = lock.skills.get(id).and_then(Locked::wanted_digest);
        wanted.is_some()
            && wanted == records.and_then(|it| Some(content_digest(&it.get(id)?.files)))
    };
    Ok(lock.skills.keys().chain(left).map(|id| (id.clone(), is_current(id))).collect())
}

/// Whether the root's ledger says that the skill came from the lock file.
fn is_locked(state: &RootState, id: &SkillId) -> bool {
    state.ledger.valid().and_then(|ledger| ledger.skills.get(id)).is_some_and(|it| it.locked)
}

fn never_installed(place: &Place, state: &RootState, id: &SkillId, locked: &Locked) -> Listed {
    let origin = origin::of_locked(&place.root, place.base(), locked);
    Listed {
        name: id.to_string(),
        status: State::Missing,
        path: state.path(id),
        managed: false,
        origin: Some(listed_origin(&place.root, &origin)),
        files: Vec::new(),
    }
}

/// The `skills` that differ from the ledger only by files that a `.gitignore` kept out of git.
fn dropped_files(state: &RootState, skills: &[Listed]) -> Result<Vec<Mismatch>> {
    let mut found = Vec::new();
    for skill in skills.iter().filter(|skill| skill.status == State::Modified) {
        let Ok(id) = skill.name.parse() else { continue };
        if is_locked(state, &id) && *state.examine(&id)?.ownership() == Ownership::Intact {
            found.push(Mismatch::new(&id, skill.path.clone(), MismatchKind::FilesIgnored));
        }
    }
    Ok(found)
}
