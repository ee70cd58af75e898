//! One state of a source, and reading it under the name that the user knows.

use std::path::{Path, PathBuf};

use loopx_manifests::{GitRef, RelPath, Revision, SkillId};

use super::cache::Held;
use super::unpack::Gap;
use super::{Pack, Part, Source, archive};
use crate::tree::slashed;
use crate::tree::walk::is_skill_file;
use crate::{Engine, Obstacle, Result, Root};

#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    /// The folder with the whole source. It is only read.
    pub(crate) folder: PathBuf,
    /// The commit, or the archive's digest. A folder has none.
    pub(crate) revision: Option<Revision>,
    /// The source's `reference` and `within`, or those that a pasted `tree/REF/PATH` gives.
    pub(crate) reference: Option<GitRef>,
    pub(crate) within: Option<RelPath>,
    /// `reference` names a tag, which should never move.
    pub(crate) is_tag: bool,
    pub(super) held: Option<Held>,
}

impl Snapshot {
    pub(super) fn of_folder(source: &Source, folder: PathBuf) -> Self {
        let within = source.within.clone();
        Self { folder, revision: None, reference: None, within, is_tag: false, held: None }
    }

    pub(super) fn cached(source: &Source, held: Held) -> Self {
        let mut folder = held.folder.clone();
        folder.extend(&held.layout.wrapper);
        Self {
            revision: Some(held.revision.clone()),
            reference: source.reference.clone(),
            held: Some(held),
            ..Self::of_folder(source, folder)
        }
    }

    /// [`Pack::read`]. For a repository or an archive, the pack's `folder`, and each path in an
    /// error or a notice, starts with `source` and not with a folder of the cache.
    pub(crate) fn read(
        &self,
        source: &Source,
        part: Part<'_>,
        only: &[SkillId],
        root: &Root,
        engine: &Engine<'_>,
    ) -> Result<Pack> {
        let Some(held) = &self.held else {
            return Pack::read(&self.folder, None, &source.name(), part, only, root, engine);
        };
        let wrapper = held.layout.wrapper.as_deref();
        let name = wrapper.map_or(source.name(), |name| archive::unversioned(name).into());
        let (real, label) = (loopx_platform::resolve(&self.folder)?, source.to_string());
        let pack = Pack::read(&real, Some(&label), &name, part, only, root, engine)?;
        for (path, gap) in &held.layout.gaps {
            let path = Path::new(path);
            let path = wrapper.and_then(|top| path.strip_prefix(top).ok()).unwrap_or(path);
            let is_needed = pack.skills.iter().any(|skill| {
                skill.path.as_ref().is_none_or(|folder| path.starts_with(folder.as_str()))
            });
            let hides_skill = matches!(part, Part::Asked(_))
                && path.file_name().is_some_and(|name| is_skill_file(&name.to_string_lossy()));
            let obstacle = Obstacle::Entry { name: slashed(path), why: gap.why() };
            if is_needed && *gap != Gap::Submodule {
                return Err(obstacle.at(source).into());
            } else if is_needed || hides_skill {
                engine.observer.warn(format!("in `{source}`, {obstacle}"));
            }
        }
        Ok(pack)
    }
}
