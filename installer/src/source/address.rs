//! What names a source: as a person types it, and as the lock file holds it.

use std::fmt;
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{Locked, SourceKind};
use loopx_manifests::{Digest, GitRef, RelPath};

use super::archive;
use super::remote::Remote;
use crate::download::Address;
use crate::tree::joined;
use crate::{Obstacle, SourceError};

/// Where skills come from: a folder, an archive or a repository. It prints without credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub kind: SourceKind,
    pub(super) location: Location,
    /// Whether its path was given as a relative one, which holds in every clone of a project.
    pub(crate) is_relative: bool,
    pub reference: Option<GitRef>,
    /// The digest that an archive must have.
    pub sha256: Option<Digest>,
    /// The one folder of the source to look in.
    pub within: Option<RelPath>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Location {
    /// The absolute path of a folder or an archive.
    Path(PathBuf),
    Download(Address),
    Repository(Remote),
}

impl Source {
    /// A relative path starts from the current folder. An existing path is never taken for a URL.
    pub fn parse(path: &Path) -> Result<Self, SourceError> {
        let text = path.to_str().filter(|_| path.symlink_metadata().is_err());
        let is_archive = archive::stem(&path.to_string_lossy()).is_some() && !path.is_dir();
        match text {
            Some(url) if url.contains("://") && names_archive(url) => Self::download(url),
            Some(url) if is_url(url) => Self::repository(url),
            _ if is_archive => Ok(Self { kind: SourceKind::Archive, ..Self::folder(path)? }),
            _ => text
                .and_then(shorthand)
                .map_or_else(|| Self::folder(path), |url| Self::repository(&url)),
        }
    }

    pub fn folder(path: &Path) -> Result<Self, SourceError> {
        let location = Location::Path(std::path::absolute(path)?);
        Ok(Self { is_relative: path.is_relative(), ..Self::at(SourceKind::Folder, location) })
    }

    fn download(url: &str) -> Result<Self, SourceError> {
        Ok(Self::at(SourceKind::Archive, Location::Download(Address::parse(url)?)))
    }

    fn repository(url: &str) -> Result<Self, SourceError> {
        let remote = Remote::parse(url).map_err(|cause| invalid(url, cause))?;
        Ok(Self::at(SourceKind::Git, Location::Repository(remote)))
    }

    fn at(kind: SourceKind, location: Location) -> Self {
        Self { kind, location, is_relative: false, reference: None, sha256: None, within: None }
    }

    /// The source of an entry of the lock file in `top`. That file may be a stranger's.
    pub(crate) fn of_locked(locked: &Locked, top: &Path) -> Result<Self, SourceError> {
        let (text, path) = (&*locked.source, Path::new(&locked.source));
        let source = match (locked.kind, is_url(text)) {
            (SourceKind::Git, true) => Self::repository(text)?,
            (SourceKind::Git, false) => match shorthand(text) {
                Some(url) => Self::repository(&url)?,
                None => {
                    return Err(invalid(text, "the lock file calls it `git`, but it is no URL"));
                }
            },
            (SourceKind::Archive, _) if text.contains("://") => Self::download(text)?,
            (SourceKind::Folder, _) if text.contains("://") => {
                return Err(invalid(text, "the lock file calls it `folder`, but it is a URL"));
            }
            (kind, _) => {
                Self { kind, is_relative: path.is_relative(), ..Self::folder(&joined(top, path))? }
            }
        };
        Ok(Self { reference: locked.reference.clone(), ..source })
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

    /// Whether the source names a branch, tag or commit. A pasted `tree/REF` counts.
    pub(crate) fn names_ref(&self) -> bool {
        self.reference.is_some()
            || matches!(&self.location, Location::Repository(remote) if remote.page.is_some())
    }

    /// The name for a skill at the top of the source that has no usable name of its own.
    pub(crate) fn name(&self) -> String {
        let last: String = if let Location::Path(path) = &self.location {
            path.file_name().unwrap_or_default().to_string_lossy().into()
        } else {
            let url = self.to_string();
            url.trim_end_matches("/.git").rsplit(['/', ':']).next().unwrap_or("").to_owned()
        };
        match self.kind {
            SourceKind::Folder => last,
            SourceKind::Git => last.trim_end_matches(".git").into(),
            SourceKind::Archive => {
                archive::unversioned(archive::stem(&last).unwrap_or(&last)).into()
            }
        }
    }
}

/// One spelling for each source, since sources are compared by this text.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Location::Path(path) => path.display().fmt(f),
            Location::Download(address) => address.fmt(f),
            Location::Repository(remote) => remote.fmt(f),
        }
    }
}

fn invalid(text: &str, cause: &'static str) -> SourceError {
    // In a URL that is not valid, all before an `@` may be a secret.
    let shown = text.rsplit_once('@').map_or(text.into(), |(_, place)| format!("…@{place}"));
    Obstacle::Address(cause).at(shown.split('?').next().unwrap_or_default())
}

/// By git's rule: a colon before the first slash. One letter there is a drive.
fn is_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(head, _)| head.len() > 1 && !head.contains(['/', '\\']))
}

fn names_archive(url: &str) -> bool {
    // A server's name may end in `.zip` too.
    url::Url::parse(url).is_ok_and(|url| archive::stem(url.path()).is_some())
}

/// The URL that `owner/repo` or `github.com/…` stands for.
fn shorthand(text: &str) -> Option<String> {
    if text.starts_with("github.com/") {
        return Some(format!("https://{text}"));
    }
    let (owner, repo) = text.strip_suffix('/').unwrap_or(text).split_once('/')?;
    let is_made_of = |name: &str, more: &str| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    };
    (owner.starts_with(|c: char| c.is_ascii_alphanumeric())
        && is_made_of(owner, "-_")
        && is_made_of(repo, "-_.")
        && !repo.trim_matches('.').is_empty()
        && !crate::tree::walk::is_skill_file(repo))
    .then(|| format!("https://github.com/{owner}/{repo}"))
}
