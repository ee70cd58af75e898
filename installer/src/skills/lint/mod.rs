//! Checking skills for their authors. It reads no source, and writes nothing.

mod front_matter;
pub(super) mod links;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use loopx_manifests::ledger::{self, Ledger};
use loopx_manifests::{Stored, skill_file};
use loopx_platform::resolve;
use serde::Serialize;

use crate::engine::WORK_FOLDER;
use crate::hosts::DISABLED_FOLDER;
use crate::place::Place;
use crate::tree::read_stored;
use crate::{Result, SourceError};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Linted {
    /// The folder of each skill that was checked.
    pub checked: Vec<PathBuf>,
    pub findings: Vec<Remark>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Remark {
    pub file: PathBuf,
    pub line: usize,
    pub severity: Severity,
    pub rule: &'static str,
    pub message: String,
    /// The hosts that are known not to load the skill for this.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused_by: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    Error,
    Warning,
}

impl Remark {
    fn new(
        file: &Path,
        line: usize,
        severity: Severity,
        rule: &'static str,
        message: String,
    ) -> Self {
        Self { file: file.to_owned(), line, severity, rule, message, refused_by: Vec::new() }
    }
}

/// Checks each skill in `paths`. With none: the user's own in `here`, and those that `place` links.
pub fn lint(place: &Place, here: &Path, paths: &[PathBuf]) -> Result<Linted> {
    let mut files = BTreeMap::new();
    let linked = place.require_lock().unwrap_or_default().links;
    let linked = linked.values().map(|it| place.linked_folder(it)).filter(|it| it.is_dir());
    let defaults: Vec<_> = [here.to_owned()].into_iter().chain(linked).collect();
    for path in if paths.is_empty() { &defaults } else { paths } {
        let found = skill_files(path, paths.is_empty());
        if found.is_empty() && !paths.is_empty() {
            let refuse = if path.exists() { SourceError::NoSkills } else { SourceError::Missing };
            return Err(refuse(path.clone()).into());
        }
        for file in found {
            files.entry(resolve(&std::path::absolute(folder_of(&file))?)?).or_insert(file);
        }
    }
    if files.is_empty() {
        return Err(SourceError::NoSkills(here.to_owned()).into());
    }
    let mut findings = BTreeSet::new();
    for (real, file) in &files {
        findings.extend(front_matter::check(file, real));
        findings.extend(links::check(folder_of(file)));
    }
    let checked = files.values().map(|file| folder_of(file).to_owned()).collect();
    Ok(Linted { checked, findings: Vec::from_iter(findings) })
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."))
}

/// The files under `path`, but for packages, our backups and what git ignores.
fn walk(path: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = WalkBuilder::new(path);
    walk.hidden(false).parents(false).git_global(false).ignore(false).sort_by_file_name(Ord::cmp);
    let skipped = [".git", ".venv", "node_modules", WORK_FOLDER, DISABLED_FOLDER];
    walk.filter_entry(move |it| skipped.iter().all(|name| it.file_name() != *name));
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|it| it.is_file())
}

/// Each `SKILL.md` under `path`. With `only_own`, not those that loopx has installed.
fn skill_files(path: &Path, only_own: bool) -> Vec<PathBuf> {
    let mut ledgers = BTreeMap::new();
    let mut is_installed = |folder: &Path| {
        let (root, id) = (folder.parent()?, folder.file_name()?.to_str()?.parse().ok()?);
        let read = || Ledger::parse(&read_stored(&root.join(ledger::FILE_NAME)).ok()?).ok();
        ledgers.entry(root.to_owned()).or_insert_with(read).as_ref()?.skills.get(&id).map(drop)
    };
    let named = |it: &PathBuf| {
        it.file_name().is_some_and(|it| it.eq_ignore_ascii_case(skill_file::FILE_NAME))
    };
    let files: Vec<_> = walk(path).filter(named).collect();
    let folders: BTreeSet<_> = files.iter().map(|file| folder_of(file)).collect();
    // A `SKILL.md` inside a skill is one of its pages.
    let is_page = |file: &PathBuf| {
        folder_of(file).ancestors().skip(1).any(|it| it != path && folders.contains(it))
    };
    let own = files
        .iter()
        .filter(|file| !(is_page(file) || only_own && is_installed(folder_of(file)).is_some()));
    own.cloned().collect()
}
