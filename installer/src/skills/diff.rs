//! The user's edits, against what was installed.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use loopx_manifests::lockfile::Lockfile;
use loopx_manifests::{RelPath, SkillId};
use serde::Serialize;

use crate::edits::patch::{self, Style};
use crate::edits::{Texts, edited};
use crate::ownership::StoredFile;
use crate::ownership::state::{Ownership, RootState};
use crate::place::Place;
use crate::place::patch_file::consult_source;
use crate::place::upstream::Upstream;
use crate::source::Store;
use crate::tree::{Found, slashed};
use crate::{Engine, Error, FileEdit, PlaceProblem, Result};

#[derive(Clone, Debug, Serialize)]
pub struct Differences {
    pub skills_dir: PathBuf,
    /// The skills that were edited.
    pub skills: Vec<Difference>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub name: SkillId,
    /// The real copy, or a host's managed one.
    pub path: PathBuf,
    pub files: Vec<FileEdit>,
    /// A unified diff. Its paths start at the top of a project, and elsewhere at the root. A `#`
    /// line names each file of `not_shown`.
    pub diff: String,
    /// The edited files that are not text, or whose original is not available.
    pub not_shown: Vec<RelPath>,
}

/// The edits to the skills called `names`, or to all where that is empty. Writes only to the cache.
pub fn diff(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
) -> Result<Differences> {
    super::check_settled(&place.root)?;
    let (state, lock_file) = (RootState::read(&place.root)?, place.read_lock()?);
    let records = state.ledger.get()?.cloned().unwrap_or_default().skills;
    let skills_dir = place.root.path().to_owned();
    let lock = lock_file.as_ref().and_then(StoredFile::valid);
    if let Some(name) = names.iter().find(|name| !records.contains_key(name)) {
        return Err(match (name.clone(), lock.and_then(|lock| lock.links.get(name))) {
            (name, Some(linked)) => {
                PlaceProblem::IsLinked { name, folder: place.linked_folder(linked) }.into()
            }
            (name, None) => Error::NotInstalled { name, root: skills_dir },
        });
    }
    let top = place.top.as_ref().filter(|_| place.is_project()).unwrap_or(&place.root);
    let upstream = Upstream::new(engine, store, place, lock.unwrap_or(&Lockfile::default()));
    let others = place.host_roots().into_iter().chain(&place.disabled).map(RootState::read);
    let (hosts, mut skills) = (others.collect::<Result<Vec<_>>>()?, Vec::new());
    let (mut found, names) = (Vec::new(), names.iter().collect::<BTreeSet<_>>());
    for own in [&state].into_iter().chain(&hosts) {
        // In a host's root, only the managed copies are this place's.
        for (id, record) in own.ledger.get()?.into_iter().flat_map(|ledger| &ledger.skills) {
            if (names.is_empty() || names.contains(id)) && (own.root == place.root || record.locked)
            {
                found.push((own, own.examine(id)?, record));
            }
        }
    }
    for (own, entry, record) in found {
        let (Ownership::Edited(edits), Found::Tree(nodes)) = (entry.ownership(), &entry.seen.found)
        else {
            continue;
        };
        let (id, mut texts) = (entry.id.clone(), Texts::default());
        let path = own.path(&id);
        texts.add_installed(own.bases(), &id, &entry.seen.found);
        if place.disabled.as_ref() == Some(&own.root) {
            texts.add_installed(state.bases(), &id, &Found::Nothing);
        }
        let mut bases = edits.iter().filter_map(|edit| record.files.get(&edit.path));
        if let Some(lock) = lock
            && let Some(locked) = lock.skills.get(&id)
            && bases.any(|base| texts.file(base).is_none())
        {
            consult_source(&upstream, (place, lock), (&id, locked), Some(record), &mut texts)?;
        }
        let (ours, mut not_shown) = edited(&record.files, nodes, edits);
        let folder = path.strip_prefix(top.path()).map_or(id.to_string(), slashed);
        let (lines, left_out) = patch::render(&record.files, &ours, &texts, Style::Exact(&folder));
        not_shown.extend(left_out);
        let mut diff = String::new();
        for path in &not_shown {
            let name = patch::quote(&format!("{folder}/{path}"));
            let _ = writeln!(
                diff,
                "# {name} differs; it is not text, or its original is not available"
            );
        }
        skills.push(Difference {
            name: id,
            path,
            files: edits.clone(),
            diff: diff + &lines,
            not_shown,
        });
    }
    Ok(Differences { skills_dir, skills })
}
