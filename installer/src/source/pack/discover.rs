//! Finding the skills in a source, and reading what each calls itself.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::{self, FILE_NAME, SkillFile, Unusable};
use loopx_manifests::{RelPath, SkillId};

use super::Boundary;
use crate::tree::walk::is_litter;
use crate::{Limit, Notice, SourceError, parallel};

/// How much of a `SKILL.md` is held in memory. A longer one is streamed, and cannot be repaired.
const READ_LIMIT: u64 = 2 << 20;

/// A folder that holds a `SKILL.md`.
#[derive(Debug)]
pub(super) struct Candidate {
    /// The folder's path under the source. Its last part may be a link.
    pub(super) folder: PathBuf,
    pub(super) depth: usize,
    /// The `SKILL.md`, in the letter case that it has on disk.
    pub(super) skill_file: PathBuf,
    pub(super) id: Option<SkillId>,
    pub(super) description: Option<String>,
    /// The text to install, where that differs from the file.
    pub(super) repaired: Option<String>,
    pub(super) remarks: Vec<Notice>,
    /// Why the skill is skipped.
    pub(super) unusable: Option<String>,
    /// Why a run that includes the skill is refused.
    pub(super) refusal: Option<SourceError>,
}

/// The skills under `starts`, shallowest first. `own_name` is the user's name for the source.
pub(super) fn find<'a>(
    boundary: &Boundary<'_>,
    own_name: &OsStr,
    starts: impl IntoIterator<Item = Option<&'a RelPath>>,
) -> Result<Vec<Candidate>, SourceError> {
    let (mut found, mut links, mut queue) = (Vec::new(), Vec::new(), VecDeque::new());
    for start in starts.into_iter().collect::<BTreeSet<_>>() {
        let Some(inner) = start else {
            queue.push_back((boundary.source.to_owned(), 0));
            continue;
        };
        let folder = inner.under(boundary.source);
        if folder.is_dir() {
            // Any part of that path may be a link.
            boundary.follow(&folder)?;
            queue.push_back((folder, inner.folders().count() + 1));
        }
    }
    let mut visited = 0;
    while let Some((folder, depth)) = queue.pop_front() {
        visited += 1;
        if visited > Limit::FILES {
            return Err(Limit::Files.passed_at(boundary.shown(boundary.source)));
        }
        if depth > Limit::DEPTH {
            return Err(Limit::Depth.passed_at(boundary.shown(&folder)));
        }
        let entries = entries(&folder)?;
        if let Some(name) = skill_file_among(&entries) {
            found.push((folder.join(name), depth));
            continue;
        }
        for (name, kind) in entries {
            let path = folder.join(&name);
            if name == ".git"
                || name == "node_modules"
                || is_litter(&name)
                || boundary.is_our_output(&path)
            {
                continue;
            }
            if kind.is_dir() {
                queue.push_back((path, depth + 1));
            } else if kind.is_symlink() {
                links.push((path, depth + 1));
            }
        }
    }
    // A link to a skill that was found anyway is no second skill. Hosts' folders hold many such.
    let mut known: BTreeSet<_> =
        found.iter().filter_map(|(file, _)| Some(file.parent()?.to_owned())).collect();
    for (link, depth) in links {
        if let (Ok(real), Ok(entries)) = (loopx_platform::resolve(&link), entries(&link))
            && let Some(name) = skill_file_among(&entries)
            && !boundary.is_our_output(&real)
            && known.insert(real)
        {
            found.push((link.join(name), depth));
        }
    }
    found.sort_by_key(|(_, depth)| *depth);
    // One start may lie under another.
    let mut seen = BTreeSet::new();
    found.retain(|(file, _)| seen.insert(file.clone()));
    parallel::try_map(&found, parallel::FILES, |(file, depth)| {
        Ok(Candidate::read(boundary, file, *depth, own_name))
    })
}

/// The entries of `folder`, sorted by name.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<(OsString, std::fs::FileType)>> {
    let read = fs_err::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))));
    let mut entries = read.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// The `SKILL.md` in any letter case. The exact spelling wins.
fn skill_file_among(entries: &[(OsString, std::fs::FileType)]) -> Option<&OsStr> {
    let spellings = || {
        entries.iter().filter(|(name, kind)| !kind.is_dir() && name.eq_ignore_ascii_case(FILE_NAME))
    };
    let exact = spellings().find(|(name, _)| name == FILE_NAME);
    exact.or_else(|| spellings().next()).map(|(name, _)| name.as_os_str())
}

impl Candidate {
    fn read(boundary: &Boundary<'_>, skill_file: &Path, depth: usize, own_name: &OsStr) -> Self {
        let folder = skill_file.parent().unwrap_or(boundary.source);
        let folder_name = folder.file_name().filter(|_| depth > 0).unwrap_or(own_name);
        let mut candidate = Self {
            folder: folder.to_owned(),
            depth,
            skill_file: skill_file.to_owned(),
            id: SkillId::from_folder_name(&folder_name.to_string_lossy()),
            description: None,
            repaired: None,
            remarks: Vec::new(),
            unusable: None,
            refusal: None,
        };
        match candidate.read_head(boundary) {
            Err(refusal) => candidate.refusal = Some(refusal),
            Ok((head, whole)) => match skill_file::read(&head) {
                Err(Unusable::TooLarge) => {
                    candidate.refusal =
                        Some(Limit::FrontMatter.passed_at(boundary.shown(skill_file)));
                }
                Err(cause) => candidate.unusable = Some(cause.to_string()),
                Ok(file) if !whole && !file.repairs.is_empty() => {
                    candidate.unusable = Some(
                        "it is too large to repair; save it as UTF-8 that starts with `---`".into(),
                    );
                }
                Ok(file) => candidate.accept(file, &boundary.shown(skill_file)),
            },
        }
        candidate
    }

    /// The start of the `SKILL.md`, and whether that is the whole file.
    fn read_head(&self, boundary: &Boundary<'_>) -> Result<(Vec<u8>, bool), SourceError> {
        for link in [&self.folder, &self.skill_file].into_iter().filter(|path| path.is_symlink()) {
            boundary.follow(link)?;
        }
        let found = fs_err::metadata(&self.skill_file)?;
        if !found.is_file() {
            return Err(SourceError::Special(boundary.shown(&self.skill_file)));
        }
        let mut head = Vec::new();
        fs_err::File::open(&self.skill_file)?.take(READ_LIMIT).read_to_end(&mut head)?;
        let whole = found.len() <= READ_LIMIT;
        if let (false, Err(cut)) = (whole, str::from_utf8(&head))
            && cut.error_len().is_none()
        {
            head.truncate(cut.valid_up_to());
        }
        Ok((head, whole))
    }

    fn accept(&mut self, file: SkillFile, shown: &Path) {
        let shown = shown.display();
        let mut repairs: Vec<_> = file.repairs.iter().map(ToString::to_string).collect();
        if !self.skill_file.ends_with(FILE_NAME) {
            repairs.push(format!("named it `{FILE_NAME}`"));
        }
        if self.skill_file.is_symlink() {
            repairs.push("replaced the link by its content".into());
        }
        if !repairs.is_empty() {
            self.remarks.push(Notice::Note {
                message: format!("in the copy of `{shown}`: {}", repairs.join(", ")),
            });
        }
        let mut warn = |message| self.remarks.push(Notice::Warning { message });
        for (key, _) in [("name", &file.name), ("description", &file.description)]
            .iter()
            .filter(|(_, value)| value.is_none())
        {
            warn(format!("`{shown}` has no `{key}`, so some agents will not load it"));
        }
        if file.name.as_ref().is_some_and(|name| name.chars().count() > 64) {
            warn(format!(
                "the `name` in `{shown}` is longer than 64 characters, so some agents will not load it"
            ));
        }
        self.id = file.name.and_then(|name| name.parse().ok()).or(self.id.take());
        self.description = file.description;
        self.repaired = (!file.repairs.is_empty()).then_some(file.text);
    }
}
