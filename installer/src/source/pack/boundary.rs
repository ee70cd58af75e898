//! The part of the filesystem that a source's content may come from.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::output;
use crate::engine::WORK_FOLDER;
use crate::tree::{slashed, walk};
use crate::{Engine, Root, SourceError};

#[derive(Default)]
pub(in crate::source) struct Boundary<'a> {
    /// The source's real folder.
    pub(in crate::source) source: PathBuf,
    /// What messages call `source`, where that is a folder of the cache: the source's address.
    label: Option<String>,
    /// The name for a skill at the top that has no usable name of its own.
    pub(super) own_name: String,
    /// The root to install into. `None` for a program's own folder, whose links may lead anywhere.
    root: Option<&'a Root>,
    /// What loopx wrote beside that root.
    output: BTreeSet<PathBuf>,
    /// The links to folders that the cache leaves out, and where each leads.
    pub(in crate::source) aliases: BTreeMap<PathBuf, PathBuf>,
    /// The source is one `SKILL.md`, without the files around it.
    pub(in crate::source) is_lone_file: bool,
}

impl<'a> Boundary<'a> {
    /// `source` is an absolute path, and `label` stands for it in messages.
    pub(in crate::source) fn new(
        source: &Path,
        label: Option<String>,
        own_name: &str,
        root: &'a Root,
        engine: &Engine<'_>,
    ) -> Result<Self, SourceError> {
        let source = source_folder(source)?;
        let folder = loopx_platform::resolve(&source)?;
        let is_link_in_root = source.is_symlink()
            && source.parent().is_some_and(|above| {
                loopx_platform::resolve(above).is_ok_and(|above| above.starts_with(root.real()))
            });
        // A path such as `..` or `tea/SKILL.md` does not end in the folder's name.
        let own_name = match own_name {
            name if name.is_empty() || walk::is_skill_file(name) => {
                source.file_name().or(folder.file_name()).unwrap_or_default().to_string_lossy()
            }
            name => name.into(),
        };
        let (own_name, output) =
            (own_name.into_owned(), output::around(root, engine.data_dir, &folder));
        let boundary =
            Self { source: folder, label, own_name, root: Some(root), output, ..Self::default() };
        if is_link_in_root || boundary.source.starts_with(root.real()) {
            let (folder, root) = (boundary.shown(&source), root.path().to_owned());
            return Err(SourceError::InsideRoot { folder, root });
        }
        Ok(boundary)
    }

    pub(super) fn of_program(folder: &Path) -> Self {
        Self { source: folder.to_owned(), ..Self::default() }
    }

    pub(super) fn is_of_program(&self) -> bool {
        self.root.is_none()
    }

    /// The path of `inner`, which may be empty.
    pub(in crate::source) fn at(&self, inner: &Path) -> PathBuf {
        self.source.components().chain(inner.components()).collect()
    }

    /// `path` as the user knows it. Every path in a message or a report goes through here.
    pub(in crate::source) fn shown(&self, path: &Path) -> PathBuf {
        match (&self.label, path.strip_prefix(&self.source)) {
            (Some(label), _) if self.is_lone_file => label.into(),
            (Some(label), Ok(inner)) => {
                format!("{label}/{}", slashed(inner)).trim_end_matches('/').into()
            }
            _ => path.to_owned(),
        }
    }

    /// Whether `real`, a path with links resolved, is something that loopx installed or backed up.
    pub(super) fn is_our_output(&self, real: &Path) -> bool {
        let inner = real.strip_prefix(&self.source).unwrap_or(Path::new(""));
        self.root.is_some_and(|root| real.starts_with(root.real()))
            || self.output.contains(real)
            || inner.iter().any(|name| name == WORK_FOLDER)
    }

    /// Where the folder `inner` really lies in the source, if it is there.
    pub(super) fn real_inner(&self, inner: &Path) -> Option<PathBuf> {
        let unaliased = inner.iter().fold(PathBuf::new(), |start, name| {
            let path = start.join(name);
            self.aliases.get(&path).cloned().unwrap_or(path)
        });
        let path = Some(self.at(&unaliased)).filter(|path| path.is_dir())?;
        Some(loopx_platform::resolve(&path).ok()?.strip_prefix(&self.source).ok()?.to_owned())
    }

    /// The JSON file `inner`; `None` where there is none.
    pub(super) fn json(&self, inner: &Path) -> Option<Result<serde_json::Value, String>> {
        let path = self.follow(&Some(self.at(inner)).filter(|path| path.is_file())?).ok()?;
        let parse = |bytes: Vec<u8>| {
            let text = loopx_manifests::text_of(&bytes).map_err(|error| error.to_string())?;
            serde_json::from_str(&text).map_err(|error| format!("it is not JSON: {error}"))
        };
        Some(crate::tree::read_stored(&path).map_err(|error| error.to_string()).and_then(parse))
    }

    /// Where a link leads, if that is inside the source.
    pub(super) fn follow(&self, link: &Path) -> Result<PathBuf, SourceError> {
        let real = fs_err::metadata(link).and_then(|_| loopx_platform::resolve(link)).map_err(
            |error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => {
                    SourceError::LinkDangles(self.shown(link))
                }
                ErrorKind::PermissionDenied => SourceError::Unreadable(error),
                _ => SourceError::LinkLoops(self.shown(link)),
            },
        )?;
        match real.strip_prefix(&self.source) {
            _ if self.root.is_none() => Ok(real),
            Ok(inner) if !self.is_our_output(&real) && !inner.iter().any(|name| name == ".git") => {
                Ok(real)
            }
            _ => Err(SourceError::LinkLeaves { link: self.shown(link), target: real }),
        }
    }
}

/// A path to a `SKILL.md` stands for its folder.
fn source_folder(source: &Path) -> Result<PathBuf, SourceError> {
    let source: PathBuf = loopx_platform::simplify(source).components().collect();
    let is_skill_file =
        source.file_name().is_some_and(|name| walk::is_skill_file(&name.to_string_lossy()));
    match (fs_err::metadata(&source), source.parent()) {
        (Ok(found), _) if found.is_dir() => Ok(source),
        (Ok(_), Some(folder)) if is_skill_file => Ok(folder.to_owned()),
        (Ok(_), _) => Err(SourceError::NotAFolder(source)),
        (Err(error), _) if error.kind() == ErrorKind::NotFound => Err(SourceError::Missing(source)),
        (Err(error), _) => Err(SourceError::Unreadable(error)),
    }
}
