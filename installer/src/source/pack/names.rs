//! Refusing names that the root's filesystem would reject, alter or take for one another.

use std::collections::HashMap;
use std::path::Path;

use loopx_manifests::RelPath;
use loopx_platform::NameRules;

use super::{Pack, SourceSkill};
use crate::{Root, SourceError};

impl Pack {
    /// Why `skill` cannot be written in `root`, if it cannot. Ask once the root is locked: an empty
    /// filesystem shows its rules only when it holds a file, such as the root's mutex.
    pub(crate) fn unfit(&self, skill: &SourceSkill, root: &Root) -> Option<SourceError> {
        // Nearly every skill meets the strictest rules, and then the filesystem need not be asked.
        let check = |rules| check(skill, &self.folder, rules);
        check(NameRules::STRICTEST).or_else(|_| check(NameRules::of(root.real()))).err()
    }
}

fn check(skill: &SourceSkill, pack: &Path, rules: NameRules) -> Result<(), SourceError> {
    let folder = skill.shown(pack);
    let check_name = |name: &str, inner: Option<&RelPath>| match rules.flaw(name) {
        None => Ok(()),
        Some(flaw) => {
            let path = inner.map_or(folder.clone(), |inner| inner.under(&folder));
            Err(SourceError::UnfitName { path, name: name.to_owned(), flaw })
        }
    };
    check_name(skill.id.as_str(), None)?;
    let folders = skill.tree.folders();
    let mut taken = HashMap::new();
    for path in folders.iter().chain(skill.tree.files.keys()) {
        check_name(path.file_name(), Some(path))?;
        if let Some(first) = taken.insert(rules.key(path.as_str()), path) {
            return Err(SourceError::NamesCollide(first.under(&folder), path.under(&folder)));
        }
    }
    Ok(())
}
