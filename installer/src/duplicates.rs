//! Skill names that a host would find more than once.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::{self, FILE_NAME, FRONT_MATTER_LIMIT};
use walkdir::WalkDir;

/// How many folders deep Codex looks for a skill.
const DEPTH: usize = 6;

/// Scans `roots` as Codex does: through links, and past hidden folders. Gives each name that
/// several folders declare, with those folders.
pub fn duplicate_names(roots: &[PathBuf]) -> BTreeMap<String, Vec<PathBuf>> {
    let (mut folders, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for root in roots {
        let walk = WalkDir::new(root)
            .follow_links(true)
            .max_depth(DEPTH + 1)
            .sort_by_file_name()
            .into_iter();
        let visible = walk.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
        for file in visible
            .flatten()
            .filter(|entry| entry.file_name() == FILE_NAME && entry.file_type().is_file())
        {
            let folder = file.path().parent().unwrap_or(root);
            if let (Some(name), Ok(real)) =
                (declared_name(file.path()), loopx_platform::resolve(folder))
                && seen.insert(real)
            {
                folders.entry(name).or_default().push(folder.to_owned());
            }
        }
    }
    folders.retain(|_, found| found.len() > 1);
    folders
}

fn declared_name(file: &Path) -> Option<String> {
    let mut head = Vec::new();
    fs_err::File::open(file)
        .ok()?
        .take(2 * FRONT_MATTER_LIMIT as u64)
        .read_to_end(&mut head)
        .ok()?;
    let read = skill_file::read(&head)
        .or_else(|_| skill_file::read(String::from_utf8_lossy(&head).as_bytes()))
        .ok()?;
    read.name.or_else(|| Some(file.parent()?.file_name()?.to_string_lossy().into_owned()))
}
