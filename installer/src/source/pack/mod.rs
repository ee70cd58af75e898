//! Reading a folder of skills into the trees that we would write.

mod collect;
mod discover;
mod names;
mod output;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use loopx_manifests::{RelPath, SkillId};
use serde::Serialize;

use discover::Candidate;

use crate::engine::WORK_FOLDER;
use crate::observer::Silent;
use crate::tree::{WantedTree, slashed, walk};
use crate::{Engine, Observer, Result, Root, SourceError};

#[derive(Debug)]
pub(crate) struct Pack {
    /// The source's folder with links resolved, or the address of a repository or an archive.
    pub(crate) folder: PathBuf,
    /// Sorted by name.
    pub(crate) skills: Vec<SourceSkill>,
    pub(crate) skipped: Vec<Skipped>,
}

#[derive(Debug)]
pub(crate) struct SourceSkill {
    pub(crate) id: SkillId,
    /// Where it lies in the pack; `None` where the pack is this one skill.
    pub(crate) path: Option<RelPath>,
    pub(crate) description: Option<String>,
    pub(crate) tree: WantedTree,
}

/// Where in a source to look.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    /// The folder that the user named, else anywhere. It is an error to miss a name, or find none.
    Asked(Option<&'a RelPath>),
    /// Where skills were once found. What is no longer there is left out.
    Known(&'a [Option<RelPath>]),
}

/// A folder with a `SKILL.md` that no host could load.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub name: Option<SkillId>,
    pub path: PathBuf,
    pub reason: String,
}

/// The part of the filesystem that a source's content may come from.
struct Boundary<'a> {
    source: &'a Path,
    /// What messages call `source`, where that is a folder of the cache: the source's address.
    label: Option<&'a str>,
    /// The root to install into. `None` for a program's own folder, whose links may lead anywhere.
    root: Option<&'a Root>,
    /// What loopx wrote beside that root.
    output: BTreeSet<PathBuf>,
}

impl Boundary<'_> {
    /// `path` as the user knows it. Every path in a message or a report goes through here.
    fn shown(&self, path: &Path) -> PathBuf {
        match (self.label, path.strip_prefix(self.source)) {
            (Some(label), Ok(inner)) => {
                format!("{label}/{}", slashed(inner)).trim_end_matches('/').into()
            }
            _ => path.to_owned(),
        }
    }

    /// Whether `real`, a path with links resolved, is something that loopx installed or backed up.
    fn is_our_output(&self, real: &Path) -> bool {
        let inner = real.strip_prefix(self.source).unwrap_or(Path::new(""));
        self.root.is_some_and(|root| real.starts_with(root.real()))
            || self.output.contains(real)
            || inner.iter().any(|name| name == WORK_FOLDER)
    }

    /// Where a link leads, if that is inside the source.
    fn follow(&self, link: &Path) -> Result<PathBuf, SourceError> {
        let real = fs_err::metadata(link).and_then(|_| loopx_platform::resolve(link)).map_err(
            |error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => {
                    SourceError::LinkDangles(self.shown(link))
                }
                ErrorKind::PermissionDenied => SourceError::Unreadable(error),
                _ => SourceError::LinkLoops(self.shown(link)),
            },
        )?;
        match real.strip_prefix(self.source) {
            _ if self.root.is_none() => Ok(real),
            Ok(inner) if !self.is_our_output(&real) && !inner.iter().any(|name| name == ".git") => {
                Ok(real)
            }
            _ => Err(SourceError::LinkLeaves { link: self.shown(link), target: real }),
        }
    }
}

impl Pack {
    /// Whether the skill once found in `folder` is still there. An unusable one counts as there.
    pub(crate) fn still_has(&self, id: &SkillId, folder: &Path) -> bool {
        let is_skipped =
            |skip: &Skipped| skip.name.as_ref() == Some(id) || skip.path.parent() == Some(folder);
        self.skills.binary_search_by_key(&id, |skill| &skill.id).is_ok()
            || self.skipped.iter().any(is_skipped)
    }

    /// Reads the skills called `only`, or all where that is empty. `source` is an absolute
    /// path, and `label` stands for it in messages. A skill at its top falls back on `own_name`.
    pub(crate) fn read(
        source: &Path,
        label: Option<&str>,
        own_name: &str,
        part: Part<'_>,
        only: &[SkillId],
        root: &Root,
        engine: &Engine<'_>,
    ) -> Result<Self> {
        let observer = engine.observer;
        let source = source_folder(source)?;
        let folder = loopx_platform::resolve(&source)?;
        let is_link_in_root = source.is_symlink()
            && source.parent().is_some_and(|above| {
                loopx_platform::resolve(above).is_ok_and(|above| above.starts_with(root.real()))
            });
        let output = output::around(root, engine.data_dir, &folder);
        let boundary = Boundary { source: &folder, label, root: Some(root), output };
        if is_link_in_root || folder.starts_with(root.real()) {
            let (folder, root) = (boundary.shown(&source), root.path().to_owned());
            return Err(SourceError::InsideRoot { folder, root }.into());
        }
        // A path such as `..` or `tea/SKILL.md` does not end in the folder's name.
        let own_name = match own_name {
            name if name.is_empty() || walk::is_skill_file(name) => {
                source.file_name().or(folder.file_name()).unwrap_or_default()
            }
            name => name.as_ref(),
        };
        let mut candidates = match part {
            Part::Asked(within) => discover::find(&boundary, own_name, [within])?,
            Part::Known(paths) => {
                discover::find(&boundary, own_name, paths.iter().map(Option::as_ref))?
            }
        };
        if let Part::Asked(within) = part {
            if candidates.is_empty() {
                let searched = within.map_or(source.clone(), |inner| inner.under(&source));
                return Err(SourceError::NoSkills(boundary.shown(&searched)).into());
            }
            require(only, &candidates, boundary.shown(&source))?;
        }
        if !only.is_empty() || matches!(part, Part::Known(_)) {
            let only: BTreeSet<_> = only.iter().collect();
            candidates.retain(|skill| skill.id.as_ref().is_some_and(|id| only.contains(id)));
        }
        let (chosen, skipped) = choose(&boundary, candidates, !only.is_empty(), observer)?;
        for skill in chosen.values() {
            skill.remarks.iter().cloned().for_each(|remark| observer.notice(remark));
        }
        let skills = collect::read_all(&boundary, chosen, observer)?;
        Ok(Self { folder: boundary.shown(&folder), skills, skipped })
    }
}

/// Reads one real folder as it is, with the content of its links, wherever they lead.
pub(crate) fn read_folder(folder: &Path) -> Result<WantedTree, SourceError> {
    let boundary = Boundary { source: folder, label: None, root: None, output: BTreeSet::new() };
    Ok(collect::read_trees(&boundary, vec![folder.to_owned()], &Silent)?.remove(0))
}

/// A path to a `SKILL.md` stands for its folder.
fn source_folder(source: &Path) -> Result<PathBuf, SourceError> {
    let source: PathBuf = loopx_platform::simplify(source).components().collect();
    let is_skill_file =
        source.file_name().is_some_and(|name| walk::is_skill_file(&name.to_string_lossy()));
    match (fs_err::metadata(&source), source.parent()) {
        (Ok(found), _) if found.is_dir() => Ok(source),
        (Ok(_), Some(folder)) if is_skill_file => Ok(folder.to_owned()),
        (Ok(_), _) => Err(SourceError::NotAFolder(source)),
        (Err(error), _) if error.kind() == ErrorKind::NotFound => Err(SourceError::Missing(source)),
        (Err(error), _) => Err(SourceError::Unreadable(error)),
    }
}

/// Fails unless each of `names` was found in `folder`.
fn require(names: &[SkillId], found: &[Candidate], folder: PathBuf) -> Result<(), SourceError> {
    let available: BTreeSet<_> = found.iter().filter_map(|skill| skill.id.as_ref()).collect();
    let Some(name) = names.iter().find(|name| !available.contains(name)) else { return Ok(()) };
    let available = available.into_iter().cloned().collect();
    Err(SourceError::NoSuchSkill { name: name.clone(), folder, available })
}

/// Settles which folder provides each name. `candidates` come shallowest first.
fn choose(
    boundary: &Boundary<'_>,
    candidates: Vec<Candidate>,
    by_name: bool,
    observer: &dyn Observer,
) -> Result<(BTreeMap<SkillId, Candidate>, Vec<Skipped>), SourceError> {
    let (mut chosen, mut skipped) = (BTreeMap::<_, Candidate>::new(), Vec::new());
    for mut skill in candidates {
        if let Some(refusal) = skill.refusal.take() {
            return Err(refusal);
        }
        let (Some(id), None) = (skill.id.clone(), &skill.unusable) else {
            let reason = skill.unusable.unwrap_or_else(|| {
                "neither its `name` nor its folder gives a skill name of a-z, 0-9 and hyphens"
                    .into()
            });
            skipped.push(Skipped {
                name: skill.id,
                // JSON holds only Unicode.
                path: boundary.shown(&skill.skill_file).to_string_lossy().into_owned().into(),
                reason,
            });
            continue;
        };
        match chosen.entry(id) {
            Entry::Vacant(free) => drop(free.insert(skill)),
            Entry::Occupied(first) if first.get().depth == skill.depth => {
                let (name, first) = first.remove_entry();
                let (first, second) =
                    (boundary.shown(&first.folder), boundary.shown(&skill.folder));
                return Err(SourceError::Duplicate { name, first, second });
            }
            Entry::Occupied(first) => observer.warn(format!(
                "two skills are called `{}`; using `{}`, not the deeper `{}`",
                first.key(),
                boundary.shown(&first.get().folder).display(),
                boundary.shown(&skill.folder).display()
            )),
        }
    }
    let is_lost = |skip: &Skipped| skip.name.as_ref().is_none_or(|id| !chosen.contains_key(id));
    let fatal = skipped
        .iter()
        .position(|skip| chosen.is_empty() || (by_name && is_lost(skip)))
        .map(|index| skipped.remove(index));
    for Skipped { path, reason, .. } in &skipped {
        observer.warn(format!("skipped `{}`: {reason}", path.display()));
    }
    match fatal {
        Some(Skipped { path, reason, .. }) => Err(SourceError::Unusable { path, reason }),
        None => Ok((chosen, skipped)),
    }
}
