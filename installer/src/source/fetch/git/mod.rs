//! From a ref to a commit, and from a commit to its files, through a bare repository in the cache.
//!
//! Nothing is checked out. Blobs are read raw, so no attribute, filter or `core.autocrlf` applies.

mod bare;
mod command;
mod export;
mod failure;
mod history;
mod releases;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use loopx_manifests::{GitRef, RelPath, Revision};

use bare::Bare;
use command::Running;
pub(crate) use history::CommitLog;
pub(crate) use releases::{Releases, is_open_ended};
use settings::Settings;

use super::cache::{Cache, Held, Tips};
use super::portion::Want;
use crate::source::address::{GITHUB, Page, Remote};
use crate::{Engine, Error, Obstacle, Result, SourceError, SourceProblem};

const TAGS: &str = "refs/tags/";
/// The hex digits of a commit's id, unless the repository uses SHA-256.
const USUAL_WIDTH: usize = 40;
/// The depth that git takes for no limit.
const WHOLE_HISTORY: &str = "--depth=2147483647";

pub(in crate::source) struct Repository<'a> {
    cache: Cache<'a>,
    remote: &'a Remote,
    offline: bool,
}

/// The commit that a source's branch or tag leads to now.
pub(in crate::source) struct Newest {
    pub(in crate::source) revision: Revision,
    pub(in crate::source) reference: Option<GitRef>,
    /// The folder that a pasted page names.
    pub(in crate::source) within: Option<RelPath>,
    pub(in crate::source) target: Target,
}

/// What a source's ref turned out to be, where its server was asked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    pub(crate) is_branch: bool,
    /// The tag that the ref is, or that a range leads to. It should never move.
    pub(crate) tag: Option<GitRef>,
    pub(crate) releases: Arc<Releases>,
}

impl<'a> Repository<'a> {
    /// A repository on this machine can be read offline too.
    pub(in crate::source) fn new(
        engine: &'a Engine<'a>,
        remote: &'a Remote,
        offline: bool,
    ) -> Result<Self> {
        let (cache, offline) = (Cache::of(engine, remote)?, offline && !remote.is_local());
        Ok(Self { cache, remote, offline })
    }

    /// A folder with the wanted part of `commit`.
    pub(in crate::source) fn files(&self, commit: &Revision, want: &Want) -> Result<Held> {
        if let Some(held) = self.cache.find(commit, want) {
            return Ok(held);
        }
        let _lock = self.cache.lock()?;
        let held = self.in_repository(commit.as_str().len(), |git, is_new| {
            let is_here = !is_new && git.peel(commit.as_str())?.is_some()
                || self.obtain(git, commit.as_str())?;
            let export = |top: &Path| export::export(git, commit, want, self.offline, top);
            is_here.then(|| self.cache.publish(commit, want, export)).transpose()
        })?;
        held.ok_or_else(|| self.lacks(Obstacle::CommitGone(commit.clone())))
    }

    /// Asks the server where `reference` leads. `will_read` says that files will be wanted next.
    pub(in crate::source) fn newest(
        &self,
        reference: Option<&GitRef>,
        will_read: bool,
    ) -> Result<Newest> {
        let page = self.remote.page.as_ref();
        let is_default = reference.map_or(page.is_none(), |name| name.as_str() == "HEAD");
        let fetched =
            (is_default && page.is_none() && will_read && !self.offline).then(|| self.fetch_head());
        let mut tips = match fetched.transpose()?.flatten() {
            Some(head) => Tips::from([("HEAD".into(), head)]),
            None if self.offline => self.cache.tips(),
            None => self
                .list(is_default || page.is_some_and(|it| it.path.as_str().starts_with("HEAD")))?,
        };
        let (on_page, within) = page.map(|page| self.split(page, &tips)).transpose()?.unzip();
        if let (Some(asked), Some(pasted)) = (reference, &on_page)
            && asked != pasted
        {
            self.cache
                .engine
                .observer
                .note(format!("taking `{asked}`, not the address's `{pasted}`"));
        }
        let reference = reference.cloned().or(on_page);
        let name = reference.as_ref().map_or("HEAD", GitRef::as_str);
        let _lock = self.cache.lock()?;
        let mut target = Target { releases: Releases::of(&tips).into(), ..Target::default() };
        let revision = match (tip(&tips, name), reference.as_ref().and_then(GitRef::range)) {
            (Some((full, id)), _) => {
                target.is_branch = !full.starts_with(TAGS);
                target.tag = reference.clone().filter(|_| !target.is_branch);
                Some(id.clone())
            }
            (None, Some(range)) => {
                let release = target.releases.newest_in(&range).cloned();
                let release = release.ok_or_else(|| self.lacks_release(name, &target.releases))?;
                target.tag = Some(release.tag);
                Some(release.revision)
            }
            _ if is_commit(name) => self.commit_called(&name.to_ascii_lowercase(), &tips)?,
            _ => None,
        };
        let revision = revision.ok_or_else(|| match name {
            "HEAD" => self.lacks(Obstacle::NoDefaultBranch),
            name => self.lacks(Obstacle::NoRef(name.into())),
        })?;
        tips.retain(|_, id| *id == revision);
        self.cache.remember(tips)?;
        Ok(Newest { revision, reference, within: within.flatten(), target })
    }

    /// Fetches the default branch without listing the refs first, of which a large repository has
    /// many thousands. `None` where that fails for no known reason.
    fn fetch_head(&self) -> Result<Option<Revision>> {
        let _lock = self.cache.lock()?;
        let git = self.bare(self.cache.repository(USUAL_WIDTH), true);
        let is_new = !git.path.exists();
        is_new.then(|| git.create(USUAL_WIDTH)).transpose()?;
        let head = git
            .fetch(&["--depth=1"], &["+HEAD:refs/loopx/head"])
            .and_then(|()| git.peel("refs/loopx/head"));
        if head.is_err() && is_new {
            self.cache.remove(&git.path)?;
        }
        head.or_else(|error| if is_unexplained(&error) { Ok(None) } else { Err(error) })
    }

    /// The commit whose id starts with `start`.
    fn commit_called(&self, start: &str, tips: &Tips) -> Result<Option<Revision>> {
        let width = tips.values().next().map_or(start.len(), |any| any.as_str().len());
        self.in_repository(width, |git, _| match git.peel(start)? {
            None if self.obtain(git, start)? => git.peel(start),
            known => Ok(known),
        })
    }

    fn bare(&self, path: PathBuf, is_partial: bool) -> Bare<'_> {
        Bare { engine: self.cache.engine, remote: self.remote, path, is_partial }
    }

    /// The error for something missing. Offline, it is only known to be missing from the cache.
    fn lacks(&self, obstacle: Obstacle) -> Error {
        if self.offline { Obstacle::NotCached } else { obstacle }.at(self.remote).into()
    }

    fn lacks_release(&self, range: &str, releases: &Releases) -> Error {
        if self.offline {
            return self.lacks(Obstacle::NotCached);
        }
        let newest = releases.newest_in(&semver::VersionReq::STAR).map(|it| it.tag.to_string());
        SourceProblem::NoRelease { from: self.remote.to_string(), range: range.into(), newest }
            .into()
    }

    /// Splits a pasted `REF/PATH` after the longest start that is a ref.
    fn split(&self, page: &Page, tips: &Tips) -> Result<(GitRef, Option<RelPath>)> {
        let starts: Vec<_> = page.path.folders().chain([page.path.clone()]).collect();
        let named = starts.iter().rfind(|start| tip(tips, start.as_str()).is_some());
        let name = named.unwrap_or(&starts[0]).as_str();
        let reference = name.parse().map_err(|_| self.lacks(Obstacle::NoRef(name.into())))?;
        let rest = page.path.as_str().get(name.len() + 1..).filter(|_| page.has_folder);
        Ok((reference, rest.and_then(|rest| rest.parse().ok())))
    }

    /// The branches and tags. Asking for `HEAD` too makes the server send every ref that it has.
    fn list(&self, with_head: bool) -> Result<Tips> {
        let git = self.bare(self.cache.folder.join("none"), false);
        let listed = if with_head {
            git.list_refs(&[], &["HEAD", "refs/heads/*", "refs/tags/*"])?
        } else {
            git.list_refs(&["--heads", "--tags"], &[])?
        };
        // The commit of an annotated tag follows the tag's own id, and replaces it.
        let tip = |line: &str| {
            let (id, name) = line.split_once('\t')?;
            Some((name.trim_end_matches("^{}").to_owned(), id.parse().ok()?))
        };
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(tip).collect())
    }

    /// Does `work` in the bare repository for ids of `width` digits, and tells it whether that is
    /// new. The caller holds the lock.
    fn in_repository<T>(
        &self,
        width: usize,
        work: impl Fn(&Bare<'_>, bool) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let path = self.cache.repository(width);
        let attempt = |is_partial| {
            let (git, is_new) = (self.bare(path.clone(), is_partial), !path.exists());
            is_new.then(|| git.create(width)).transpose()?;
            work(&git, is_new)
        };
        let has_failed = |result: &Result<_>| result.as_ref().is_err_and(is_unexplained);
        let was_there = path.exists();
        let mut result = attempt(true);
        if self.offline {
            return if has_failed(&result) { Ok(None) } else { result };
        }
        // The repository may be damaged, or a killed git may have left it locked. After that, the
        // server or this git may be unable to fetch single files.
        for is_partial in was_there.then_some(true).into_iter().chain([false]) {
            if has_failed(&result) {
                self.cache.remove(&path)?;
                result = attempt(is_partial);
            }
        }
        result
    }

    /// Fetches the commit whose id starts with `id`, and as little else as the server allows. Says
    /// whether the server has it.
    fn obtain(&self, git: &Bare<'_>, id: &str) -> Result<bool> {
        if self.offline {
            return Ok(false);
        }
        if id.parse::<Revision>().is_ok() {
            match git.fetch(&["--depth=1"], &[&format!("{id}:refs/loopx/{id}")]) {
                // Not every server gives out a commit by its id, or without its history.
                Err(error) if is_unexplained(&error) => {}
                result => return result.map(|()| true),
            }
        }
        // Any depth makes git refuse a server of plain files, from which a partial fetch never ends.
        let has_depth = git.is_partial || git.path.join("shallow").exists();
        let options: &[_] = if has_depth { &["--prune", WHOLE_HISTORY] } else { &["--prune"] };
        git.fetch(options, &["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"])?;
        Ok(git.peel(id)?.is_some())
    }
}

/// The ref called `name`. As in git, a tag wins over a branch of its name.
fn tip<'a>(tips: &'a Tips, name: &str) -> Option<(&'a String, &'a Revision)> {
    let prefixes = ["", "refs/", TAGS, "refs/heads/"];
    prefixes.iter().find_map(|prefix| tips.get_key_value(&format!("{prefix}{name}")))
}

fn is_commit(name: &str) -> bool {
    (4..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_unexplained(error: &Error) -> bool {
    matches!(error, Error::Source(SourceError::Blocked { obstacle: Obstacle::Git(_), .. }))
}

/// Whether git would reach `remote` over SSH.
pub(in crate::source) fn is_over_ssh(engine: &Engine<'_>, remote: &Remote) -> bool {
    let url = Settings::get(engine).rewritten(remote);
    !["https://", "http://", "file://", "/"].iter().any(|start| url.starts_with(start))
}

/// What git prints in the user's working copy `folder`. `None` where it fails.
pub(in crate::source) fn run_in(
    engine: &Engine<'_>,
    folder: &Path,
    arguments: &[&std::ffi::OsStr],
) -> Option<Vec<u8>> {
    let mut git = command::guarded();
    git.current_dir(folder).args(arguments);
    Running::start(engine, git, "").and_then(Running::output).ok()
}

#[derive(Clone)]
pub(super) struct Login {
    pub(super) user: String,
    pub(super) password: String,
}

/// The login for `url` that git's credential helpers have. For GitHub, the token from the
/// environment comes first.
pub(super) fn login_for(engine: &Engine<'_>, url: &str) -> Option<Login> {
    if let Some(password) =
        settings::github_token().filter(|_| url.starts_with(&format!("https://{GITHUB}/")))
    {
        return Some(Login { user: "x-access-token".into(), password });
    }
    let mut git = command::guarded();
    git.env("GIT_ASKPASS", "").args(["credential", "fill"]);
    let printed =
        Running::start(engine, git, &format!("url={url}\n\n")).and_then(Running::output).ok()?;
    let printed = String::from_utf8(printed).ok()?;
    let field = |key| printed.lines().find_map(|line| line.strip_prefix(key)).map(str::to_owned);
    Some(Login { user: field("username=")?, password: field("password=")? })
}
