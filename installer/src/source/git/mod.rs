//! From a ref to a commit, and from a commit to its files, through a bare repository in the cache.
//!
//! Nothing is checked out. Blobs are read raw, so no attribute, filter or `core.autocrlf` applies.

mod command;
mod history;

use std::path::Path;

use loopx_manifests::{GitRef, RelPath, Revision};

use command::Git;
pub(crate) use history::CommitLog;

use super::address::Source;
use super::cache::{Cache, Held, Layout, Tips};
use super::remote::Remote;
use super::unpack::Unpacker;
use crate::{Error, Obstacle, Result, SourceError};

/// How much content is asked of git at a time.
const BATCH_BYTES: u64 = 64 << 20;
const TAGS: &str = "refs/tags/";

pub(super) struct Repository<'a> {
    cache: Cache<'a>,
    remote: &'a Remote,
    offline: bool,
}

/// The commit that a source's branch or tag leads to now.
pub(super) struct Newest {
    pub(super) held: Held,
    pub(super) reference: Option<GitRef>,
    pub(super) within: Option<RelPath>,
    pub(super) is_tag: bool,
}

struct Blob<'a> {
    mode: &'a str,
    id: &'a str,
    size: u64,
    name: &'a [u8],
}

impl<'a> Repository<'a> {
    /// A repository on this machine can be read offline too.
    pub(super) fn new(cache: Cache<'a>, remote: &'a Remote, offline: bool) -> Self {
        Self { cache, remote, offline: offline && !remote.is_local() }
    }

    /// The files of the commit that a lock file pins.
    pub(super) fn pinned(&self, revision: &Revision) -> Result<Held> {
        if let Some(held) = self.cache.find(revision) {
            return Ok(held);
        }
        let _lock = self.cache.lock()?;
        let held = self.snapshot(revision.as_str(), revision.as_str().len())?;
        held.ok_or_else(|| self.lacks(Obstacle::CommitGone(revision.clone())))
    }

    pub(super) fn newest(&self, source: &Source) -> Result<Newest> {
        let _lock = self.cache.lock()?;
        let mut tips = if self.offline { self.cache.tips() } else { self.list()? };
        let (on_page, within) =
            self.remote.page.as_ref().map(|page| self.split(page, &tips)).transpose()?.unzip();
        let reference = source.reference.clone().or(on_page);
        let name = reference.as_ref().map_or("HEAD", GitRef::as_str);
        let missing = || match name {
            "HEAD" => self.lacks(Obstacle::NoDefaultBranch),
            name => self.lacks(Obstacle::NoRef(name.into())),
        };
        let (id, is_tag) = match tip(&tips, name) {
            Some((full, id)) => (id.to_string(), full.starts_with(TAGS)),
            None if is_commit(name) => (name.to_ascii_lowercase(), false),
            None => return Err(missing()),
        };
        let width = tips.values().next().map_or(id.len(), |any| any.as_str().len());
        let held = self.snapshot(&id, width)?.ok_or_else(missing)?;
        tips.retain(|_, id| *id == held.revision);
        self.cache.remember(tips)?;
        Ok(Newest { held, reference, within: within.flatten().or(source.within.clone()), is_tag })
    }

    fn git<'b>(&'b self, repository: &'b Path) -> Git<'b> {
        Git { engine: self.cache.engine, remote: self.remote, repository }
    }

    /// The error for something missing. Offline, it is only known to be missing from the cache.
    fn lacks(&self, obstacle: Obstacle) -> Error {
        if self.offline { Obstacle::NotCached } else { obstacle }.at(self.remote).into()
    }

    /// Splits a pasted `REF/PATH` after the longest start that is a ref.
    fn split(&self, page: &RelPath, tips: &Tips) -> Result<(GitRef, Option<RelPath>)> {
        let starts: Vec<_> = page.folders().chain([page.clone()]).collect();
        let named = starts.iter().rfind(|start| tip(tips, start.as_str()).is_some());
        let name = named.unwrap_or(&starts[0]).as_str();
        let reference = name.parse().map_err(|_| self.lacks(Obstacle::NoRef(name.into())))?;
        Ok((reference, page.as_str().get(name.len() + 1..).and_then(|rest| rest.parse().ok())))
    }

    fn list(&self) -> Result<Tips> {
        let repository = &self.cache.folder.join("none");
        let (git, url) = (self.git(repository), &self.remote.with_secrets);
        let listed =
            git.run(&["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"], "")?;
        // The commit of an annotated tag follows the tag's own id, and replaces it.
        let tip = |line: &str| {
            let (id, name) = line.split_once('\t')?;
            Some((name.trim_end_matches("^{}").to_owned(), id.parse().ok()?))
        };
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(tip).collect())
    }

    /// The files of commit `id`, if there is one. `width` is the length of the repository's ids.
    fn snapshot(&self, id: &str, width: usize) -> Result<Option<Held>> {
        if let Some(held) = id.parse().ok().and_then(|whole| self.cache.find(&whole)) {
            return Ok(Some(held));
        }
        let repository = &self.cache.repository(width);
        let git = self.git(repository);
        let attempt = || {
            if !repository.exists() {
                let format = (width == 64).then_some("--object-format=sha256");
                let init = ["init", "--quiet", "--bare", "--template="].into_iter().chain(format);
                git.run(&init.collect::<Vec<_>>(), "")?;
            }
            let commit = self.obtain(&git, id)?;
            commit.map(|id| self.cache.publish(&id, |out| export(&git, &id, out))).transpose()
        };
        let was_there = repository.exists();
        match attempt() {
            Err(error) if was_there && is_unexplained(&error) && self.offline => Ok(None),
            // The bare repository is damaged, or a killed git has left it locked.
            Err(error) if was_there && is_unexplained(&error) => {
                self.cache.remove(repository)?;
                attempt()
            }
            result => result,
        }
    }

    /// The commit that `id` names. Fetches as little as the server allows.
    fn obtain(&self, git: &Git<'_>, id: &str) -> Result<Option<Revision>> {
        let peel = || -> Result<Option<Revision>> {
            let found = git.run(&["cat-file", "--batch-check"], &format!("{id}^{{commit}}\n"))?;
            Ok(String::from_utf8_lossy(&found).split(' ').next().and_then(|id| id.parse().ok()))
        };
        let fetch = |depth: Option<&str>, refspecs: &[&str]| {
            let mut arguments = vec!["fetch", "--progress", "--no-tags", "--force", "--prune"];
            arguments.extend(depth);
            git.run(&[&arguments, &["--", &self.remote.with_secrets][..], refspecs].concat(), "")
        };
        let known = peel()?;
        if known.is_some() || self.offline {
            return Ok(known);
        }
        if id.parse::<Revision>().is_ok() {
            match fetch(Some("--depth=1"), &[&format!("{id}:refs/loopx/{id}")]) {
                // Not every server gives out a commit by its id, or without its history.
                Err(error) if is_unexplained(&error) => {}
                result => return result.and_then(|_| peel()),
            }
        }
        let depth = git.repository.join("shallow").exists().then_some("--unshallow");
        fetch(depth, &["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"])?;
        peel()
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

fn export(git: &Git<'_>, commit: &Revision, out: &mut Unpacker<'_>) -> Result<Layout> {
    let damaged = || Obstacle::Git("an object is missing or damaged".into()).at(git.remote);
    let listing = git.run(&["ls-tree", "-r", "-z", "--long", commit.as_str()], "")?;
    let mut blobs = Vec::new();
    for line in listing.split(|&byte| byte == 0).filter(|line| !line.is_empty()) {
        let (head, name) = cut(line, b'\t').ok_or_else(damaged)?;
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "commit", ..] => out.admit(0).and_then(|()| out.submodule(name))?,
            [mode, "blob", id, size] => {
                let size = size.parse().map_err(|_| damaged())?;
                out.admit(size)?;
                blobs.push(Blob { mode, id, size, name });
            }
            _ => return Err(damaged().into()),
        }
    }
    let mut bytes = 0;
    let batches = blobs.chunk_by(|blob, next| {
        bytes += blob.size;
        bytes + next.size <= BATCH_BYTES || std::mem::take(&mut bytes) == 0
    });
    for batch in batches {
        let ids: String = batch.iter().flat_map(|blob| [blob.id, "\n"]).collect();
        let printed = git.run(&["cat-file", "--batch", "--buffer"], &ids)?;
        let mut rest = &printed[..];
        for blob in batch {
            let content;
            (content, rest) = take_blob(rest, blob).ok_or_else(damaged)?;
            match blob.mode {
                "120000" => out.link(blob.name, content)?,
                mode => out.file(blob.name, content, mode == "100755")?,
            }
        }
    }
    Ok(Layout { wrapper: None, gaps: out.finish()? })
}

/// The content of `blob` at the start of what `cat-file --batch` printed, and what follows it.
fn take_blob<'a>(printed: &'a [u8], blob: &Blob<'_>) -> Option<(&'a [u8], &'a [u8])> {
    let expected = format!("{} blob {}", blob.id, blob.size);
    let (_, rest) = cut(printed, b'\n').filter(|(head, _)| *head == expected)?;
    let (content, rest) = rest.split_at_checked(blob.size.try_into().ok()?)?;
    Some((content, rest.strip_prefix(b"\n")?))
}

fn cut(bytes: &[u8], separator: u8) -> Option<(&str, &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((str::from_utf8(&bytes[..at]).ok()?, &bytes[at + 1..]))
}
