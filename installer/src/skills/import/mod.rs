//! Taking over what Vercel's `skills` installed. Its lock file is only read.

mod copies;
mod hash;
mod resolve;
mod take;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::{Locked, Lockfile};
use loopx_manifests::vercel::{self, Entry, Format};
use loopx_manifests::{FormatError, SkillId};
use serde::Serialize;

use crate::ownership::state::RootState;
use crate::ownership::{StoredFile, origin};
use crate::place::planner::change_place;
use crate::place::{Changes, Place};
use crate::source::Store;
use crate::tree::{Found, Seen};
use crate::{Engine, Error, Outcome, Permit, Record, Result, Status};

#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// The lock file that was read.
    pub imported_from: PathBuf,
    #[serde(flatten)]
    pub changes: Changes,
    /// The skills whose source has changed since they were installed.
    pub source_moved: BTreeMap<SkillId, Moved>,
    pub skipped: Vec<NotImported>,
}

/// What is recorded for a skill whose source has changed since it was installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Moved {
    /// The lock file names the version that was installed.
    Pinned,
    /// The skill is unedited, but its commit was not found, so the lock file names a newer one.
    BehindLock,
    /// The version that was installed is unknown, so the source's changes are among the edits.
    Mixed,
}

#[derive(Clone, Debug, Serialize)]
pub struct NotImported {
    /// The skill's name in the imported lock file.
    pub name: String,
    pub reason: String,
}

/// Why one entry cannot be taken.
type Reason = String;

impl Imported {
    pub fn problem(&self) -> Option<Error> {
        let names: Vec<_> = self.skipped.iter().map(|skip| skip.name.clone()).collect();
        if names.is_empty() { self.changes.problem() } else { Some(Error::NotImported(names)) }
    }
}

/// Imports every skill that it can. `state_folder` is what `XDG_STATE_HOME` names.
pub fn import(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    state_folder: Option<&Path>,
) -> Result<Outcome<Imported>> {
    let theirs = read_theirs(place, state_folder);
    let (state, lock_file) = (RootState::read(&place.root)?, place.read_lock()?);
    let ledger = state.ledger.get()?.cloned().unwrap_or_default();
    let lock = lock_file.as_ref().map(StoredFile::get).transpose()?.flatten();

    // A colleague who has imported deletes their lock file, and then only ours names these skills.
    let left_over = lock.map(|lock| left_over(place, &state, lock)).unwrap_or_default();
    let (imported_from, entries) = match (theirs, place.lock_path()) {
        (Err(Error::NothingToImport(_)), Some(ours)) if !left_over.is_empty() => {
            (ours, BTreeMap::new())
        }
        (theirs, _) => theirs?,
    };

    // Whatever needs no source is settled first, so that a second import reaches none.
    let (mut due, mut done, mut skipped) = (BTreeMap::new(), Vec::new(), Vec::new());
    let mut names = BTreeMap::<SkillId, &String>::new();
    for (name, entry) in &entries {
        let mut skip = |reason| skipped.push(NotImported { name: name.clone(), reason });
        let id = match vercel::folder_name(name).parse::<SkillId>() {
            Ok(id) => id,
            Err(error) => {
                skip(error.to_string());
                continue;
            }
        };
        let first = *names.entry(id.clone()).or_insert(name);
        match (ledger.skills.get(&id), lock.and_then(|lock| lock.skills.get(&id))) {
            _ if first != name => skip(format!("`{first}` has the same folder")),
            _ if lock.is_some_and(|lock| lock.links.contains_key(&id)) => done.push(id),
            (Some(_), Some(_)) if !left_over.contains_key(&id) => done.push(id),
            (Some(record), None) => skip(format!(
                "loopx has installed it from {}",
                origin::describe(&place.root, &record.origin)
            )),
            (_, ours) => match resolve::request(place, entry, ours) {
                Ok(request) => drop(due.insert(id, request)),
                Err(reason) => skip(reason),
            },
        }
    }
    for (id, locked) in left_over.into_iter().filter(|(id, _)| !names.contains_key(id)) {
        due.insert(id.clone(), resolve::Request::ours(locked));
    }
    let resolved = resolve::all(engine, place, store, &due)?;

    let outcome =
        change_place(engine, place, store, Action::Import, Permit::default(), |planner| {
            // Their copies there are ours only once this is done, so the next `sync` clears them up.
            planner.clears_former_roots = false;
            let (mut source_moved, mut skipped) = (BTreeMap::new(), skipped.clone());
            for entry in planner.state.examine_all(&done)? {
                planner.real.report(&entry, Status::Unchanged);
            }
            for (id, resolved) in &resolved {
                let taken = match resolved {
                    Ok(resolved) => take::over(planner, id, resolved)?,
                    Err(reason) => Err(reason.clone()),
                };
                match taken {
                    Ok(moved) => source_moved.extend(moved.map(|moved| (id.clone(), moved))),
                    Err(reason) => {
                        let name =
                            names.get(id).map_or_else(|| id.to_string(), ToString::to_string);
                        skipped.push(NotImported { name, reason });
                    }
                }
            }
            skipped.sort_by(|a, b| a.name.cmp(&b.name));
            Ok((source_moved, skipped))
        })?;
    outcome.map(|(changes, (source_moved, skipped))| {
        Ok(Imported { imported_from, changes, source_moved, skipped })
    })
}

/// The skills of our lock file for which some root has a folder that we did not install.
fn left_over<'a>(
    place: &Place,
    real: &RootState,
    lock: &'a Lockfile,
) -> BTreeMap<&'a SkillId, &'a Locked> {
    // What is wrong with an unreadable root is the planner's to say.
    let hosts: Vec<_> =
        place.roots_in_play(Some(lock)).into_iter().flat_map(RootState::read).collect();
    let mut found = BTreeMap::new();
    for state in [real].into_iter().chain(&hosts) {
        let Ok(ledger) = state.ledger.get() else { continue };
        found.extend(lock.skills.iter().filter(|(id, _)| {
            ledger.is_none_or(|ledger| !ledger.skills.contains_key(id))
                && state.path(id).symlink_metadata().is_ok_and(|it| it.is_dir())
        }));
    }
    found
}

fn read_theirs(
    place: &Place,
    state_folder: Option<&Path>,
) -> Result<(PathBuf, BTreeMap<String, Entry>)> {
    let top = place.top.as_ref().ok_or(Error::NoLock(None))?.path();
    let mut folders = Vec::new();
    if place.is_project() {
        folders.push((top.to_owned(), Format::Project));
    } else {
        folders.extend(state_folder.map(|folder| (folder.join("skills"), Format::Personal)));
        folders.push((top.to_owned(), Format::Personal));
        // An install without `-g`, run in the home, fills the same root.
        folders.extend(top.parent().map(|home| (home.to_owned(), Format::Project)));
    }
    let mut tried = Vec::new();
    for (folder, format) in folders {
        let path = folder.join(format.file_name());
        // A manager of dotfiles may have made it a link.
        let parsed = match Seen::with_bytes(&loopx_platform::resolve(&path)?)? {
            (_, Some(bytes)) => format.parse(&bytes),
            (seen, None) if seen.found == Found::Nothing => {
                tried.push(path);
                continue;
            }
            _ => Err(FormatError::Malformed("it is not a regular file".into())),
        };
        return match parsed {
            Ok(entries) => Ok((path, entries)),
            Err(cause) => Err(Error::Unreadable { what: Record::Lock, path, cause }),
        };
    }
    Err(Error::NothingToImport(tried.swap_remove(0)))
}
