//! Finding every folder of a source that holds a `SKILL.md`.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::FILE_NAME;

use super::{Boundary, Candidate};
use crate::tree::walk::is_litter;
use crate::{Limit, SourceError, parallel};

pub(super) struct Discovered {
    /// Shallowest first.
    pub(super) candidates: Vec<Candidate>,
    /// Why a part of the source outside all skills was not searched, if one was not.
    pub(super) cut_short: Option<SourceError>,
    /// The folders that were not searched for that reason.
    pub(super) unsearched: Vec<PathBuf>,
}

/// The skills in and under the folder `start` of the source.
pub(super) fn find(boundary: &Boundary<'_>, start: &Path) -> Result<Discovered, SourceError> {
    let (mut found, mut links, mut queue, mut cut_short) =
        (Vec::new(), Vec::new(), VecDeque::new(), None);
    if boundary.at(start).is_dir() {
        // Any part of that path may be a link.
        if start != Path::new("") {
            boundary.follow(&boundary.at(start))?;
        }
        queue.push_back((start.to_owned(), None::<PathBuf>));
    }
    let (mut visited, mut unsearched) = (0, Vec::new());
    while let Some((inner, mut holder)) = queue.pop_front() {
        let folder = boundary.at(&inner);
        visited += 1;
        let listed = if visited > Limit::FILES {
            unsearched.extend(queue.drain(..).map(|(inner, _)| inner));
            Err(Limit::Files.passed_at(boundary.shown(&boundary.source)))
        } else if inner.iter().count() > Limit::DEPTH {
            Err(Limit::Depth.passed_at(boundary.shown(&folder)))
        } else {
            entries(&folder).map_err(SourceError::from)
        };
        let entries = match listed {
            Ok(entries) => entries,
            // Reading the skill that holds this folder meets the fault again.
            Err(_) if holder.is_some() && visited <= Limit::FILES => continue,
            Err(error) => {
                cut_short.get_or_insert(error);
                unsearched.push(inner);
                continue;
            }
        };
        // Python packages ship skills too.
        if inner != start && entries.iter().any(|(name, _)| name == "pyvenv.cfg") {
            continue;
        }
        if let Some(name) = skill_file_among(&entries) {
            found.push((inner.clone(), name.clone(), holder.clone()));
            holder = Some(inner.clone()).filter(|it| it != start);
        }
        for (name, kind) in entries.into_iter().filter(|(_, kind)| !kind.is_file()) {
            if name == ".git"
                || name == "node_modules"
                || is_litter(&name)
                || boundary.is_our_output(&folder.join(&name))
            {
                continue;
            }
            if kind.is_dir() {
                queue.push_back((inner.join(name), holder.clone()));
            } else if kind.is_symlink() && holder.is_none() {
                links.push(inner.join(name));
            }
        }
    }
    // A link to a skill that was found anyway is no second skill. Hosts' folders hold many such.
    let on_their_own = found.iter().filter(|(.., holder)| holder.is_none() && !links.is_empty());
    let mut known: BTreeSet<_> = on_their_own.map(|(inner, ..)| boundary.at(inner)).collect();
    for inner in links {
        let link = boundary.at(&inner);
        if let (Ok(real), Ok(entries)) = (loopx_platform::resolve(&link), entries(&link))
            && let Some(name) = skill_file_among(&entries)
            && !boundary.is_our_output(&real)
            && known.insert(real)
        {
            found.push((inner, name.clone(), None));
        }
    }
    found.sort_by_key(|(inner, ..)| inner.iter().count());
    let candidates = parallel::try_map(&found, parallel::FILES, |(inner, name, holder)| {
        Ok::<_, SourceError>(Candidate {
            holder: holder.clone(),
            ..Candidate::read(boundary, inner, name)
        })
    })?;
    Ok(Discovered { candidates, cut_short, unsearched })
}

/// The skill in the folder `inner` itself, if there is one.
pub(super) fn at(boundary: &Boundary<'_>, inner: &Path) -> Result<Option<Candidate>, SourceError> {
    let folder = boundary.at(inner);
    if !folder.is_dir() {
        return Ok(None);
    }
    if inner != Path::new("") {
        boundary.follow(&folder)?;
    }
    Ok(skill_file_among(&entries(&folder)?).map(|name| Candidate::read(boundary, inner, name)))
}

/// The entries of `folder`, sorted by name.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let read = fs_err::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))));
    let mut entries = read.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// The `SKILL.md` in any letter case. The exact spelling wins.
fn skill_file_among(entries: &[(OsString, FileType)]) -> Option<&OsString> {
    let spellings = || {
        entries.iter().filter(|(name, kind)| !kind.is_dir() && name.eq_ignore_ascii_case(FILE_NAME))
    };
    let exact = spellings().find(|(name, _)| name == FILE_NAME);
    exact.or_else(|| spellings().next()).map(|(name, _)| name)
}
