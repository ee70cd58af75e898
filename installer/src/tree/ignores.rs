//! What the `.gitignore` files under a folder say, by git's rules.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use loopx_manifests::RelPath;

use super::walk::{self, Kind, View};
use super::{WantedTree, read_stored};

pub(super) const FILE_NAME: &str = ".gitignore";

/// The ignore rules under a folder. Each `.gitignore` is read when first needed; an unreadable one
/// is empty.
#[derive(Debug)]
pub(crate) struct Ignores<'a> {
    top: Top<'a>,
    /// Each file's rules, by its folder: an empty string, or a path that ends in `/`.
    parsed: HashMap<String, Option<Gitignore>>,
}

#[derive(Debug)]
enum Top<'a> {
    Folder(PathBuf),
    Tree(&'a WantedTree),
}

impl<'a> Ignores<'a> {
    pub(crate) fn under(folder: PathBuf) -> Self {
        Self { top: Top::Folder(folder), parsed: HashMap::new() }
    }

    /// The rules of a tree that is not written yet.
    pub(crate) fn of(tree: &'a WantedTree) -> Self {
        Self { top: Top::Tree(tree), parsed: HashMap::new() }
    }

    /// Whether git would leave `path` out, or a folder above it.
    pub(crate) fn name(&mut self, path: &RelPath, is_folder: bool) -> bool {
        self.name_below(path, 0, is_folder)
    }

    /// [`Self::name`], but a rule that ignores one of the first `depth` folders of `path` does not
    /// count.
    pub(crate) fn name_below(&mut self, path: &RelPath, depth: usize, is_folder: bool) -> bool {
        path.folders().skip(depth).any(|above| self.matches(above.as_str(), true))
            || self.matches(path.as_str(), is_folder)
    }

    /// Whether `path` itself is ignored. The innermost `.gitignore` with a matching rule decides.
    fn matches(&mut self, path: &str, is_folder: bool) -> bool {
        for start in path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]) {
            let (folder, rest) = path.split_at(start);
            let rules = self.parsed.entry(folder.to_owned());
            let rules = rules.or_insert_with(|| self.top.read(folder).and_then(|it| parse(&it)));
            match rules.as_ref().map_or(Match::None, |rules| rules.matched(rest, is_folder)) {
                Match::None => {}
                verdict => return verdict.is_ignore(),
            }
        }
        false
    }
}

impl Top<'_> {
    fn read(&self, folder: &str) -> Option<Vec<u8>> {
        let inner: RelPath = format!("{folder}{FILE_NAME}").parse().ok()?;
        match self {
            Self::Tree(tree) => Some(tree.files.get(&inner)?.small_bytes()?.into_owned()),
            Self::Folder(top) => {
                let path = inner.under(top);
                // Git does not follow a link here.
                let is_file = matches!(walk::kind(&path, View::Live), Ok(Some(Kind::File)));
                is_file.then(|| read_stored(&path).ok()).flatten()
            }
        }
    }
}

fn parse(bytes: &[u8]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(loopx_manifests::without_bom(bytes)).lines() {
        // Git passes over a pattern that is not valid, too.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}

/// The top of the git checkout that holds `folder`.
pub(crate) fn checkout_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}
