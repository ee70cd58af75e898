//! One skill with its files, installed or in a source. Writes only to the cache.

use std::path::{Path, PathBuf};

use loopx_manifests::{RelPath, skill_file};
use serde::Serialize;

use super::pick::{self, Pick, Provenance};
use crate::hosts::Summary;
use crate::place::Place;
use crate::tree::walk::{self, Kind, View};
use crate::tree::{Data, TEXT_LIMIT, WantedFile, hash_file};
use crate::{Engine, PlaceProblem, Result, Source, Store};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shown {
    pub name: String,
    /// The folder of an installed skill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    #[serde(flatten)]
    pub provenance: Option<Provenance>,
    #[serde(flatten)]
    pub summary: Summary,
    pub files: Vec<ShownFile>,
    /// The file whose text this is.
    pub file: RelPath,
    /// `None` for a file that is not text, or is over 1 MiB.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ShownFile {
    pub path: RelPath,
    pub size: u64,
    pub executable: bool,
}

/// The skill in `folder`, with the text of its `SKILL.md` or of `file`.
pub fn show_installed(name: &str, folder: &Path, file: Option<&RelPath>) -> Result<Shown> {
    let (real, mut files) = (loopx_platform::resolve(folder)?, Vec::new());
    for item in walk::list(&real, View::Live, false)?.unwrap_or_default() {
        let is_gits = item.name.as_str().split('/').any(|name| name == ".git");
        if matches!(item.kind, Kind::File | Kind::Link(_)) && item.path.is_file() && !is_gits {
            let found = fs_err::metadata(&item.path)?;
            let executable = loopx_platform::is_executable(&found);
            files.push(ShownFile { path: item.name, size: found.len(), executable });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let ShownFile { path: file, size, .. } = wanted(name, &files, file)?.clone();
    let path = file.under(&real);
    let record = (size <= TEXT_LIMIT).then(|| hash_file(&path, |_| {})).transpose()?;
    let text =
        record.and_then(|record| text_of(&WantedFile { data: Data::File { path, size }, record }));
    let (name, summary) = (name.to_owned(), Summary::of_folder(&real));
    Ok(Shown { name, path: Some(folder.to_owned()), provenance: None, summary, files, file, text })
}

/// The one skill that `pick` takes from `source`, as it would be installed.
pub fn show_offered(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    (source, pick): (&Source, &Pick),
    file: Option<&RelPath>,
) -> Result<Shown> {
    let open = |is_listing| -> Result<_> {
        let mut picked = pick::open(engine, place, store, source, pick, is_listing)?.0;
        let available = pick::names_in(&picked);
        let opened = picked.swap_remove(0).opened.swap_remove(0);
        if available.len() != 1 || opened.reading.pack.skills.is_empty() {
            return Err(
                PlaceProblem::SeveralSkills { from: opened.provenance.source, available }.into()
            );
        }
        Ok(opened)
    };
    // Only the list is fetched of a source that turns out to have many.
    (pick.names.is_empty() && source.skill.is_none()).then(|| open(true)).transpose()?;
    let opened = open(false)?;
    let skill = &opened.reading.pack.skills[0];
    let listed = |(path, it): (&RelPath, &WantedFile)| ShownFile {
        path: path.clone(),
        size: it.size(),
        executable: it.record.executable,
    };
    let (name, files): (_, Vec<_>) =
        (skill.id.to_string(), skill.tree.files.iter().map(listed).collect());
    let own = &skill.tree.files[&wanted(&name, &files, None)?.path];
    let head = own.small_bytes().and_then(|bytes| skill_file::read(&bytes).ok());
    let summary = head.map(|it| Summary::of(&it, own.size())).unwrap_or_default();
    let file = wanted(&name, &files, file)?.path.clone();
    let text = text_of(&skill.tree.files[&file]);
    Ok(Shown {
        name,
        path: None,
        provenance: Some(opened.provenance.clone()),
        summary,
        files,
        file,
        text,
    })
}

fn wanted<'a>(name: &str, files: &'a [ShownFile], file: Option<&RelPath>) -> Result<&'a ShownFile> {
    let file = file.map_or(skill_file::FILE_NAME, RelPath::as_str);
    let found = files.iter().find(|it| it.path.as_str() == file);
    let found =
        found.or_else(|| files.iter().find(|it| it.path.as_str().eq_ignore_ascii_case(file)));
    Ok(found.ok_or_else(|| PlaceProblem::NoSuchFile { name: name.into(), file: file.into() })?)
}

fn text_of(file: &WantedFile) -> Option<String> {
    let text = loopx_manifests::text_of(&file.small_bytes()?).ok()?.into_owned();
    (!text.contains('\0')).then_some(text)
}
