//! What names a source: as a person types it, and as the lock file holds it.

mod pages;
mod remote;
mod secrets;
mod typed;

use std::fmt;
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{Locked, SourceKind};
use loopx_manifests::{Digest, GitRef, RelPath};

pub(super) use pages::GITHUB_FILES;
pub(super) use remote::{Page, Remote};
pub(super) use secrets::scrub;
pub use secrets::without_credentials;
pub(super) use typed::folder_in;

use crate::download::Address;
use crate::tree::joined;
use crate::tree::walk::is_skill_file;
use crate::{Obstacle, SourceError};

pub(super) const GITHUB: &str = "github.com";
/// The folders under `.well-known` in which a site keeps its index, the newer one first.
const INDEX_FOLDERS: [&str; 2] = ["agent-skills", "skills"];

/// Where skills come from. It prints without credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub kind: SourceKind,
    pub(super) location: Location,
    /// What else the address may mean, in the order in which to try. A plain URL does not say
    /// whether it is a repository, a site or a file.
    pub(super) otherwise: Vec<Location>,
    /// Whether its path was given as a relative one, which holds in every clone of a project.
    pub(crate) is_relative: bool,
    pub reference: Option<GitRef>,
    /// The digest that an archive must have.
    pub sha256: Option<Digest>,
    /// The one folder of the source to look in.
    pub within: Option<RelPath>,
    /// The one skill that the address names, as in `owner/repo@skill`.
    pub(crate) skill: Option<String>,
    /// What the user must hear about a part of the address that has no effect.
    pub(crate) remark: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Location {
    /// The absolute path of a folder or an archive.
    Path(PathBuf),
    /// An archive, or a lone `SKILL.md`.
    Download(Address),
    /// A site's `index.json`.
    Index(Address),
    Repository(Remote),
}

impl Source {
    /// A relative path starts from the current folder. An existing path is never taken for a URL.
    pub fn parse(path: &Path) -> Result<Self, SourceError> {
        Self::parse_on(path, GITHUB)
    }

    /// [`Self::parse`], where `owner/repo` is on the GitHub server `github`.
    pub fn parse_on(path: &Path, github: &str) -> Result<Self, SourceError> {
        typed::read(path, github)
    }

    pub fn folder(path: &Path) -> Result<Self, SourceError> {
        let location = Location::Path(std::path::absolute(path)?);
        Ok(Self { is_relative: path.is_relative(), ..Self::at(location) })
    }

    /// Reads a folder of a source as a person types it, for `within`. `None` is the source's top.
    pub fn inner_folder(text: &str) -> Result<Option<RelPath>, &'static str> {
        folder_in(text).map_err(|_| "it must lie inside the source, without `..`")
    }

    /// Takes the address for a source of that `kind` only. Says whether it can be one.
    pub fn narrow_to(&mut self, kind: SourceKind) -> bool {
        if matches!(self.location, Location::Path(_)) {
            return self.kind == kind;
        }
        self.keep(|it| it.kind() == kind && !matches!(it, Location::Index(_)))
    }

    /// Where one meaning of the address `is_known` already, drops the others.
    pub(crate) fn prefer(&mut self, is_known: impl Fn(&str) -> bool) {
        if !self.otherwise.is_empty() {
            self.keep(|location| is_known(&location.to_string()));
        }
    }

    /// [`Self::keep`], with each meaning as a source of its own.
    pub(crate) fn keep_meanings(&mut self, test: impl Fn(&Self) -> bool) -> bool {
        let whole = self.clone();
        self.keep(|location| test(&whole.meaning(location)))
    }

    /// Keeps the meanings that pass `test`, if there are any, and says whether there were.
    fn keep(&mut self, test: impl Fn(&Location) -> bool) -> bool {
        let mut kept = [&self.location].into_iter().chain(&self.otherwise).filter(|it| test(it));
        let Some(first) = kept.next() else { return false };
        *self = Self { otherwise: kept.cloned().collect(), ..self.meaning(first) };
        true
    }

    /// This source, where its address means `location`.
    pub(super) fn meaning(&self, location: &Location) -> Self {
        let kind = if matches!(location, Location::Path(_)) { self.kind } else { location.kind() };
        Self { kind, location: location.clone(), otherwise: Vec::new(), ..self.clone() }
    }

    pub(crate) fn at_ref(&self, reference: Option<GitRef>) -> Self {
        Self { reference, ..self.clone() }
    }

    /// The folder `within` of this source at `reference`, whatever a pasted page has said.
    pub(super) fn in_folder(&self, within: Option<RelPath>, reference: Option<GitRef>) -> Self {
        let mut source = Self { reference, within, ..self.clone() };
        if let Location::Repository(remote) = &mut source.location {
            remote.page = None;
        }
        source
    }

    pub(super) fn at(location: Location) -> Self {
        let (otherwise, reference, sha256, within, skill, remark) = Default::default();
        let (kind, is_relative) = (location.kind(), false);
        Self { kind, location, otherwise, is_relative, reference, sha256, within, skill, remark }
    }

    /// A repository that a file names, by a URL or as `owner/repo`. That file may be a stranger's.
    pub(super) fn repository(text: &str) -> Result<Self, SourceError> {
        let not_git = || invalid(text, "it is called a git repository, but it is no URL of one");
        let source = typed::remote(text, GITHUB)?.ok_or_else(not_git)?;
        let is_git = |it: &&Location| it.kind() == SourceKind::Git;
        match [&source.location].into_iter().chain(&source.otherwise).find(is_git) {
            Some(location) => Ok(source.meaning(location)),
            // A repository may be named like an archive.
            None => Ok(Self::at(Location::Repository(Remote::parse(text)?))),
        }
    }

    /// The site at `url`, whichever index it has.
    pub(crate) fn site(url: &str) -> Result<Self, SourceError> {
        let [newer, older] = indexes_of(&Address::parse(url)?);
        Ok(Self { otherwise: vec![older], ..Self::at(newer) })
    }

    /// The source of an entry of the lock file in `top`. That file may be a stranger's.
    pub(crate) fn of_locked(locked: &Locked, top: &Path) -> Result<Self, SourceError> {
        let (text, path) = (&*locked.source, Path::new(&locked.source));
        let mut source = match locked.kind {
            SourceKind::Git => Self::repository(text)?,
            SourceKind::Archive if is_index(locked) => {
                Self::at(Location::Index(Address::parse(text)?))
            }
            SourceKind::Archive if text.contains("://") => {
                Self::at(Location::Download(Address::parse(text)?))
            }
            SourceKind::Folder if text.contains("://") => {
                return Err(invalid(text, "the lock file calls it `folder`, but it is a URL"));
            }
            kind => {
                Self { kind, is_relative: path.is_relative(), ..Self::folder(&joined(top, path))? }
            }
        };
        if let Some(reference) = &locked.reference
            && source.reference.replace(reference.clone()).is_some_and(|it| it != *reference)
        {
            return Err(invalid(
                text,
                "it names one ref after `#`, and the lock file's `ref` another",
            ));
        }
        Ok(source)
    }

    /// The source's path. `None` for any URL, even a `file:` one.
    pub(crate) fn local_path(&self) -> Option<&Path> {
        match &self.location {
            Location::Path(path) => Some(path),
            _ => None,
        }
    }

    /// The source's path on this machine, whether it was given as a path or a `file:` URL.
    pub(crate) fn on_this_machine(&self) -> Option<PathBuf> {
        let by_url =
            || url::Url::parse(&self.to_string()).ok().filter(|url| url.scheme() == "file");
        self.local_path().map(Path::to_owned).or_else(|| by_url()?.to_file_path().ok())
    }

    /// Whether the address names one skill, as in `owner/repo@skill`.
    pub fn names_skill(&self) -> bool {
        self.skill.is_some()
    }

    /// Whether the source names a branch, tag or commit. A pasted `tree/REF` counts.
    pub(crate) fn names_ref(&self) -> bool {
        self.reference.is_some()
            || matches!(&self.location, Location::Repository(remote) if remote.page.is_some())
    }

    /// Whether the address has a `?` part that the download needs, and that is not stored.
    pub(crate) fn has_query(&self) -> bool {
        matches!(&self.location, Location::Download(it) | Location::Index(it) if it.url().query().is_some())
    }

    /// The name for a skill at the top of the source that has no usable name of its own.
    pub(crate) fn name(&self) -> String {
        let last: String = if let Location::Path(path) = &self.location {
            path.file_name().unwrap_or_default().to_string_lossy().into()
        } else {
            let url = self.to_string();
            let mut parts = url.trim_end_matches("/.git").rsplit(['/', ':']);
            let last = parts.find(|part| !is_skill_file(part)).unwrap_or_default();
            percent_encoding::percent_decode_str(last).decode_utf8_lossy().into()
        };
        match self.kind {
            SourceKind::Folder => last,
            SourceKind::Git => last.trim_end_matches(".git").into(),
            SourceKind::Archive => unversioned(archive_stem(&last).unwrap_or(&last)).into(),
        }
    }
}

impl Location {
    fn kind(&self) -> SourceKind {
        match self {
            Self::Path(_) => SourceKind::Folder,
            Self::Download(_) | Self::Index(_) => SourceKind::Archive,
            Self::Repository(_) => SourceKind::Git,
        }
    }
}

/// One spelling for each source, since sources are compared by this text.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.fmt(f)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Download(address) | Self::Index(address) => address.fmt(f),
            Self::Repository(remote) => remote.fmt(f),
        }
    }
}

/// Whether `locked` comes from a site's index, where each skill has a revision of its own.
pub(crate) fn is_index(locked: &Locked) -> bool {
    let ends = INDEX_FOLDERS.map(|folder| format!("/.well-known/{folder}/index.json"));
    locked.kind == SourceKind::Archive
        && locked.source.contains("://")
        && ends.iter().any(|end| locked.source.ends_with(end))
}

/// Whether `locked` comes from an archive, which is pinned by its digest and has no newer version.
pub(crate) fn is_fixed(locked: &Locked) -> bool {
    locked.kind == SourceKind::Archive
        && !is_index(locked)
        && !locked.source.rsplit('/').next().is_some_and(is_skill_file)
}

/// The indexes that the site at `address` may have.
pub(super) fn indexes_of(address: &Address) -> [Location; 2] {
    let index = |folder| address.child(".well-known").child(folder).child("index.json");
    INDEX_FOLDERS.map(index).map(Location::Index)
}

fn invalid(text: &str, cause: &'static str) -> SourceError {
    // In a URL that is not valid, all before an `@` may be a secret.
    let shown = text.rsplit_once('@').map_or(text.into(), |(_, place)| format!("…@{place}"));
    Obstacle::Address(cause).at(shown.split('?').next().unwrap_or_default())
}

/// `name` without its extension, if that is one of `extensions`.
fn stem<'a>(name: &'a str, extensions: &[&str]) -> Option<&'a str> {
    extensions.iter().find_map(|extension| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
        end.eq_ignore_ascii_case(extension).then_some(stem)
    })
}

/// The extensions that always mean an archive.
const ARCHIVES: [&str; 3] = [".tar.gz", ".tgz", ".zip"];

/// `name` without an archive's extension. Repositories are called `NAME.skill` too.
pub(super) fn archive_stem(name: &str) -> Option<&str> {
    stem(name, &ARCHIVES).or_else(|| stem(name, &[".skill", ".tar"]))
}

/// `name` without its version: `tea` for `tea-1.2.0`, `tea-v2`, `tea-main` and `tea-0a1b2c3`.
pub(super) fn unversioned(name: &str) -> &str {
    let is_version = |tail: &str| {
        let word = tail.split('-').next().unwrap_or(tail);
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let is_commit = tail.len() >= 7
            && tail.bytes().all(|byte| byte.is_ascii_hexdigit())
            && tail.bytes().any(|byte| byte.is_ascii_digit());
        word.strip_prefix('v').is_some_and(is_number)
            || is_number(word) && word.contains('.')
            || is_commit
            || ["main", "master"].contains(&tail)
    };
    let mut cuts = name.match_indices(['-', '_']).map(|(at, _)| at);
    cuts.find(|&at| at > 0 && is_version(&name[at + 1..])).map_or(name, |at| &name[..at])
}
