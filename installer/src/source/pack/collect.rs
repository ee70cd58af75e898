//! Listing and hashing the files of the chosen skills.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loopx_manifests::RelPath;
use loopx_manifests::lockfile::content_digest;
use loopx_manifests::skill_file::FILE_NAME;
use loopx_platform::NameRules;

use super::choose::clash;
use super::discover::entries;
use super::{Boundary, Candidate, Caveat, Choice, Pack, SourceSkill, caveats};
use crate::observer::Silent;
use crate::tree::walk::{LINK_SUFFIX, SAVED_SUFFIX, is_litter, is_skill_file};
use crate::tree::{Data, HeldFile, WantedFile, WantedTree, hash_file, slashed};
use crate::{Limit, Observer, Phase, SourceError, parallel};

/// What was read of one folder.
#[derive(Default)]
struct Read {
    tree: WantedTree,
    caveats: Vec<Caveat>,
}

struct Listed {
    /// The index of the file's folder among those that are read.
    skill: usize,
    name: RelPath,
    path: PathBuf,
    size: u64,
}

struct Lister<'a> {
    boundary: &'a Boundary<'a>,
    ignored: &'a BTreeSet<PathBuf>,
    files: Vec<Listed>,
    folders: usize,
    bytes: u64,
    /// The real folders that are being listed, outermost first.
    open: Vec<PathBuf>,
}

/// Reads the chosen skills, but for the `ignored` paths in them.
pub(in crate::source) fn collect(
    boundary: &Boundary<'_>,
    choice: Choice,
    ignored: &BTreeSet<PathBuf>,
    observer: &dyn Observer,
) -> Result<Pack, SourceError> {
    let Choice { mut skills, twins, mut refused, seen, mut clashes, .. } = choice;
    let remarks = skills.values_mut().flat_map(|skill| std::mem::take(&mut skill.remarks));
    observer.sum_up(remarks.collect(), "remarks on `SKILL.md` files");
    let folders: Vec<_> = skills.values().chain(&twins).map(|it| boundary.at(&it.inner)).collect();
    let mut read = read_all(boundary, &folders, ignored, observer)?;
    let digest =
        |read: &Result<Read, _>| read.as_ref().ok().map(|it| content_digest(&it.tree.records()));
    let of_twins = read.split_off(skills.len());
    let ids: Vec<_> = skills.keys().collect();
    for (twin, own) in twins.iter().zip(&of_twins) {
        let first = twin
            .id
            .as_ref()
            .and_then(|id| Some((&skills[id], &read[ids.binary_search(&id).ok()?])));
        clashes.extend(
            first
                .filter(|(_, theirs)| digest(theirs) != digest(own))
                .map(|(first, _)| clash(first, twin)),
        );
    }
    observer.sum_up(clashes, "names that two different skills have");
    let mut whole = Vec::new();
    for ((read, folder), (id, mut skill)) in read.into_iter().zip(folders).zip(skills) {
        match read.and_then(|read| with_skill_file(boundary, read, &mut skill)) {
            Ok(Read { tree, caveats }) => {
                let (path, description) = (skill.path(), skill.description);
                whole.push(SourceSkill {
                    id,
                    path,
                    folder,
                    description,
                    tree,
                    caveats,
                    original: None,
                });
            }
            Err(error) => refused.push(skill.refused(boundary, error)),
        }
    }
    Ok(Pack {
        folder: boundary.shown(&boundary.source),
        skills: whole,
        refused,
        seen,
        ..Pack::default()
    })
}

/// Reads one real folder as it is, with the content of its links, wherever they lead.
pub(crate) fn read_folder(folder: &Path) -> Result<WantedTree, SourceError> {
    let mut read =
        read_all(&Boundary::of_program(folder), &[folder.to_owned()], &BTreeSet::new(), &Silent)?;
    Ok(read.remove(0)?.tree)
}

/// One result for each of `folders`. It lists everything before it reads anything, so that a source
/// over a limit is refused quickly.
fn read_all(
    boundary: &Boundary<'_>,
    folders: &[PathBuf],
    ignored: &BTreeSet<PathBuf>,
    observer: &dyn Observer,
) -> Result<Vec<Result<Read, SourceError>>, SourceError> {
    let mut lister =
        Lister { boundary, ignored, files: Vec::new(), folders: 0, bytes: 0, open: Vec::new() };
    let mut all = Vec::new();
    for (skill, folder) in folders.iter().enumerate() {
        let (mut read, before) = (Read::default(), lister.files.len());
        let start = if folder.is_symlink() { boundary.follow(folder) } else { Ok(folder.clone()) };
        let result = start.and_then(|it| lister.list((skill, &mut read), &it, Path::new("")));
        lister.check_limits()?;
        if result.is_err() {
            lister.files.truncate(before);
            lister.open.clear();
        }
        all.push(result.map(|()| read));
    }
    observer.begin(Phase::Reading, lister.bytes);
    let hashed = parallel::try_map(&lister.files, parallel::FILES, |file| {
        let mut found = None;
        let mut held =
            (!boundary.is_of_program()).then(|| HeldFile::reserve(&file.path, file.size)).flatten();
        let record = hash_file(&file.path, |piece| {
            found.get_or_insert_with(|| caveats::in_file(&file.name, piece, boundary.is_lone_file));
            held = held.take().and_then(|held| held.with(piece));
            observer.advance(piece.len() as u64);
        });
        Ok::<_, SourceError>(record.map(|record| (record, held, found.unwrap_or_default())))
    })?;
    for (Listed { skill, name, path, size }, hashed) in lister.files.into_iter().zip(hashed) {
        match (&mut all[skill], hashed) {
            (Ok(read), Ok((record, held, caveats))) => {
                let data = held.map_or(Data::File { path, size }, |it| Data::Held(it.into()));
                read.tree.files.insert(name, WantedFile { data, record });
                read.caveats.extend(caveats);
            }
            (read @ Ok(_), Err(error)) => *read = Err(error.into()),
            (Err(_), _) => {}
        }
    }
    Ok(all)
}

/// Gives `SKILL.md` its proper name and its repaired text.
fn with_skill_file(
    boundary: &Boundary<'_>,
    mut read: Read,
    skill: &mut Candidate,
) -> Result<Read, SourceError> {
    let path = &boundary.at(&skill.inner).join(&skill.file_name);
    let spelled = relative(boundary, Path::new(&skill.file_name), path)?;
    let file = read
        .tree
        .files
        .remove(&spelled)
        .ok_or_else(|| SourceError::Missing(boundary.shown(path)))?;
    let executable = file.record.executable;
    let file =
        skill.repaired.take().map_or(file, |text| WantedFile::of(text.into_bytes(), executable));
    read.tree.files.insert(relative(boundary, Path::new(FILE_NAME), path)?, file);
    Ok(read)
}

fn relative(boundary: &Boundary<'_>, inner: &Path, whole: &Path) -> Result<RelPath, SourceError> {
    RelPath::from_path(inner).ok_or_else(|| SourceError::NotUnicode(boundary.shown(whole)))
}

impl Lister<'_> {
    /// Lists the real folder `folder`, which is `inner` in the skill that is being read.
    fn list(
        &mut self,
        (skill, read): (usize, &mut Read),
        folder: &Path,
        inner: &Path,
    ) -> Result<(), SourceError> {
        let boundary = self.boundary;
        self.folders += 1;
        if self.open.len() > Limit::DEPTH {
            return Err(Limit::Depth.passed_at(boundary.shown(folder)));
        }
        let mut entries = entries(folder)?;
        entries.retain(|(name, _)| name != ".git" && !is_litter(name));
        if entries.is_empty() && !self.open.is_empty() {
            read.tree.empty_folders.push(relative(boundary, inner, folder)?);
        }
        self.open.push(folder.to_owned());
        for (name, kind) in entries {
            let (listed, inner, name) =
                (folder.join(&name), inner.join(&name), name.to_string_lossy());
            if boundary.is_our_output(&listed) {
                continue;
            }
            let path = if kind.is_symlink() { self.follow(&listed) } else { Ok(listed.clone()) };
            let is_ignored = self.ignored.contains(&listed)
                || kind.is_symlink() && path.as_ref().is_ok_and(|real| self.ignored.contains(real));
            if is_ignored && !(self.open.len() == 1 && is_skill_file(&name)) {
                read.caveats.push(Caveat::ignored(slashed(&inner)));
                continue;
            }
            let path = match path {
                Err(
                    error @ (SourceError::LinkDangles(_)
                    | SourceError::LinkLoops(_)
                    | SourceError::LinkLeaves { .. }),
                ) if !boundary.is_of_program() => {
                    read.caveats.push(Caveat::stray_link(
                        slashed(&inner),
                        matches!(error, SourceError::LinkLeaves { .. }),
                    ));
                    continue;
                }
                path => path?,
            };
            if [LINK_SUFFIX, SAVED_SUFFIX].iter().any(|end| name.ends_with(end)) {
                return Err(SourceError::ReservedName(boundary.shown(&listed)));
            }
            // Windows would open a device, or another file.
            if let Some(flaw) = NameRules::SYSTEM.flaw(&name) {
                let path = boundary.shown(&listed);
                return Err(SourceError::UnfitName { path, name: name.into(), flaw });
            }
            let found = fs_err::metadata(&path)?;
            if found.is_file() {
                self.bytes += found.len();
                let name = relative(boundary, &inner, &listed)?;
                self.files.push(Listed { skill, name, path, size: found.len() });
            } else if found.is_dir() {
                self.list((skill, read), &path, &inner)?;
            } else {
                return Err(SourceError::Special(boundary.shown(&listed)));
            }
            self.check_limits()?;
        }
        self.open.pop();
        Ok(())
    }

    /// Where `link` leads, unless that holds a folder which is being listed.
    fn follow(&self, link: &Path) -> Result<PathBuf, SourceError> {
        let real = self.boundary.follow(link)?;
        let is_loop = self.open.iter().any(|open| open.starts_with(&real));
        if is_loop { Err(SourceError::LinkLoops(self.boundary.shown(link))) } else { Ok(real) }
    }

    fn check_limits(&self) -> Result<(), SourceError> {
        if self.files.len().max(self.folders) > Limit::FILES {
            Err(Limit::Files.passed_at(self.boundary.shown(&self.boundary.source)))
        } else if self.bytes > Limit::BYTES {
            Err(Limit::Bytes.passed_at(self.boundary.shown(&self.boundary.source)))
        } else {
            Ok(())
        }
    }
}
