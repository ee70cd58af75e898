//! Listing and hashing the files of the chosen skills.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::FILE_NAME;
use loopx_manifests::{RelPath, SkillId};
use loopx_platform::NameRules;

use super::discover::{Candidate, entries};
use super::{Boundary, SourceSkill};
use crate::tree::walk::{LINK_SUFFIX, SAVED_SUFFIX, is_litter};
use crate::tree::{Data, WantedFile, WantedTree, hash_file};
use crate::{Limit, Observer, Phase, SourceError, parallel};

struct Listed {
    /// The index of the file's skill in `Lister::trees`.
    skill: usize,
    name: RelPath,
    path: PathBuf,
    size: u64,
}

struct Lister<'a> {
    boundary: &'a Boundary<'a>,
    trees: Vec<WantedTree>,
    files: Vec<Listed>,
    folders: usize,
    bytes: u64,
    /// The real folders that are being listed, outermost first.
    open: Vec<PathBuf>,
}

/// Lists everything before it reads anything, so that a source over a limit is refused quickly.
pub(super) fn read_all(
    boundary: &Boundary<'_>,
    chosen: BTreeMap<SkillId, Candidate>,
    observer: &dyn Observer,
) -> Result<Vec<SourceSkill>, SourceError> {
    let follow = |folder: &PathBuf| {
        if folder.is_symlink() { boundary.follow(folder) } else { Ok(folder.clone()) }
    };
    let folders =
        chosen.values().map(|candidate| follow(&candidate.folder)).collect::<Result<_, _>>()?;
    let mut skills = Vec::new();
    for (mut tree, (id, candidate)) in
        read_trees(boundary, folders, observer)?.into_iter().zip(chosen)
    {
        let inner = candidate.folder.strip_prefix(boundary.source).unwrap_or(Path::new(""));
        let path = (candidate.depth > 0)
            .then(|| relative(boundary, inner, &candidate.folder))
            .transpose()?;
        let description = candidate.description.clone();
        settle_skill_file(boundary, &mut tree, candidate)?;
        skills.push(SourceSkill { id, path, description, tree });
    }
    Ok(skills)
}

/// One tree for each of the real `folders`.
pub(super) fn read_trees(
    boundary: &Boundary<'_>,
    folders: Vec<PathBuf>,
    observer: &dyn Observer,
) -> Result<Vec<WantedTree>, SourceError> {
    let (trees, files, open) = Default::default();
    let mut lister = Lister { boundary, trees, files, folders: 0, bytes: 0, open };
    for folder in folders {
        lister.trees.push(WantedTree::default());
        lister.list(&folder, Path::new(""))?;
    }
    let Lister { mut trees, files, bytes, .. } = lister;

    observer.begin(Phase::Reading, bytes);
    let records = parallel::try_map(&files, parallel::FILES, |file| {
        hash_file(&file.path, |read| observer.advance(read))
    })?;
    for (Listed { skill, name, path, size }, record) in files.into_iter().zip(records) {
        trees[skill].files.insert(name, WantedFile { data: Data::File { path, size }, record });
    }
    Ok(trees)
}

/// Gives `SKILL.md` its proper name and its repaired text.
fn settle_skill_file(
    boundary: &Boundary<'_>,
    tree: &mut WantedTree,
    candidate: Candidate,
) -> Result<(), SourceError> {
    let path = &candidate.skill_file;
    let spelled = relative(boundary, Path::new(path.file_name().unwrap_or_default()), path)?;
    let file =
        tree.files.remove(&spelled).ok_or_else(|| SourceError::Missing(boundary.shown(path)))?;
    let executable = file.record.executable;
    let file =
        candidate.repaired.map_or(file, |text| WantedFile::of(text.into_bytes(), executable));
    tree.files.insert(relative(boundary, Path::new(FILE_NAME), path)?, file);
    Ok(())
}

fn relative(boundary: &Boundary<'_>, inner: &Path, whole: &Path) -> Result<RelPath, SourceError> {
    RelPath::from_path(inner).ok_or_else(|| SourceError::NotUnicode(boundary.shown(whole)))
}

impl Lister<'_> {
    /// Lists the real folder `folder`, which is `inner` in the skill that is being listed.
    fn list(&mut self, folder: &Path, inner: &Path) -> Result<(), SourceError> {
        let boundary = self.boundary;
        self.folders += 1;
        if self.open.len() > Limit::DEPTH {
            return Err(Limit::Depth.passed_at(boundary.shown(folder)));
        }
        let skill = self.trees.len() - 1;
        let mut entries = entries(folder)?;
        entries.retain(|(name, _)| name != ".git" && !is_litter(name));
        if entries.is_empty() && !self.open.is_empty() {
            self.trees[skill].empty_folders.push(relative(boundary, inner, folder)?);
        }
        self.open.push(folder.to_owned());
        for (name, kind) in entries {
            let (listed, inner) = (folder.join(&name), inner.join(&name));
            if boundary.is_our_output(&listed) {
                continue;
            }
            if [LINK_SUFFIX, SAVED_SUFFIX].iter().any(|end| name.to_string_lossy().ends_with(end)) {
                return Err(SourceError::ReservedName(boundary.shown(&listed)));
            }
            // Windows would open a device, or another file.
            let name = name.to_string_lossy();
            if let Some(flaw) = NameRules::SYSTEM.flaw(&name) {
                let path = boundary.shown(&listed);
                return Err(SourceError::UnfitName { path, name: name.into(), flaw });
            }
            let path = if kind.is_symlink() { boundary.follow(&listed)? } else { listed.clone() };
            let found = fs_err::metadata(&path)?;
            if found.is_file() {
                self.bytes += found.len();
                let name = relative(boundary, &inner, &listed)?;
                self.files.push(Listed { skill, name, path, size: found.len() });
            } else if !found.is_dir() {
                return Err(SourceError::Special(boundary.shown(&listed)));
            } else if self.open.iter().any(|open| open.starts_with(&path)) {
                return Err(SourceError::LinkLoops(boundary.shown(&listed)));
            } else {
                self.list(&path, &inner)?;
            }
            self.check_limits()?;
        }
        self.open.pop();
        Ok(())
    }

    fn check_limits(&self) -> Result<(), SourceError> {
        if self.files.len().max(self.folders) > Limit::FILES {
            Err(Limit::Files.passed_at(self.boundary.shown(self.boundary.source)))
        } else if self.bytes > Limit::BYTES {
            Err(Limit::Bytes.passed_at(self.boundary.shown(self.boundary.source)))
        } else {
            Ok(())
        }
    }
}
