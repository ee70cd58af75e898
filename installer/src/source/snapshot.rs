//! One state of a source, and reading it under the name that the user knows.

use std::path::{Path, PathBuf};

use loopx_manifests::{GitRef, RelPath, Revision, SkillId};

use super::cache::Held;
use super::unpack::Gap;
use super::{Pack, Part, Source, archive};
use crate::tree::slashed;
use crate::tree::walk::is_skill_file;
use crate::{Engine, Error, Notice, Observer, Obstacle, Phase, Result, Root};

#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    /// The whole source, to be read and never changed.
    pub(crate) folder: PathBuf,
    /// The commit, or the archive's digest. A folder has none.
    pub(crate) revision: Option<Revision>,
    /// As in the source, once a pasted `tree/REF/PATH` is told apart.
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
            return Pack::read(&self.folder, &source.name(), part, only, root, engine);
        };
        let observer = engine.observer;
        let wrapper = held.layout.wrapper.as_deref();
        let name = wrapper.map_or(source.name(), |name| archive::unversioned(name).into());
        let real = loopx_platform::resolve(&self.folder)?;
        let alias = Alias { real: &real, shown: source.to_string(), observer };
        let engine = &Engine { observer: &alias, ..*engine };
        let mut pack =
            Pack::read(&real, &name, part, only, root, engine).map_err(|mut error| {
                if let Error::Source(cause) = &mut error {
                    cause.paths_mut().into_iter().for_each(|path| alias.rename(path));
                }
                error
            })?;
        alias.rename(&mut pack.folder);
        pack.skipped.iter_mut().for_each(|skipped| alias.rename(&mut skipped.path));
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
                observer.warn(format!("in `{source}`, {obstacle}"));
            }
        }
        Ok(pack)
    }
}

/// Puts a source's name in the place of its folder in the cache.
struct Alias<'a> {
    real: &'a Path,
    shown: String,
    observer: &'a dyn Observer,
}

impl Alias<'_> {
    fn rename(&self, path: &mut PathBuf) {
        if let Ok(inner) = path.strip_prefix(self.real) {
            let whole = format!("{}/{}", self.shown, slashed(inner));
            *path = whole.trim_end_matches('/').into();
        }
    }
}

impl Observer for Alias<'_> {
    fn notice(&self, mut notice: Notice) {
        if let Notice::Warning { message } | Notice::Note { message } = &mut notice {
            *message = message.replace(&*self.real.to_string_lossy(), &self.shown);
        }
        self.observer.notice(notice);
    }

    fn begin(&self, phase: Phase, bytes: u64) {
        self.observer.begin(phase, bytes);
    }

    fn advance(&self, bytes: u64) {
        self.observer.advance(bytes);
    }
}
