//! Settling what an address means, and which state of that source is wanted.

use loopx_manifests::Revision;
use loopx_manifests::lockfile::SourceKind;

use super::address::{Location, indexes_of};
use super::fetch::{self, Cache, CommitLog, Repository, Site, SourceFile, Web};
use super::snapshot::Content;
use super::{Snapshot, Source};
use crate::download::archive::SIZE_LIMIT;
use crate::download::{Address, Fault, Network};
use crate::tree::walk::is_skill_file;
use crate::{Engine, Error, Obstacle, Result, SourceError, SourceProblem, parallel};

/// The most connections at once where one goes over SSH. A server drops those beyond ten that have
/// not logged in yet.
const SSH_CONNECTIONS: usize = 8;

/// How sources are reached. The cache lies in the engine's data folder, and is written in a dry
/// run too.
#[derive(Clone, Default)]
pub struct Store {
    pub network: Network,
    /// Use only the cache, and what is on this machine.
    pub offline: bool,
}

impl Store {
    /// What a source that was typed holds now, under the first meaning of its address that answers.
    pub(crate) fn open(&self, engine: &Engine<'_>, source: &Source) -> Result<Snapshot> {
        let attempt = |location| {
            let snapshot = self.settle(engine, &source.meaning(location), None, true)?;
            snapshot.is_index().then(|| snapshot.index(engine)).transpose()?;
            Ok(snapshot)
        };
        if source.kind != SourceKind::Folder {
            engine.observer.fetching(0, 1);
        }
        let mut first = match attempt(&source.location) {
            Err(error) if !source.otherwise.is_empty() && may_mean_another(&error) => error,
            result => return result,
        };
        for location in &source.otherwise {
            match attempt(location) {
                // Over SSH, `github:` is most often no server at all.
                Err(_)
                    if matches!(location, Location::Repository(_))
                        && !engine.interrupt.requested() => {}
                Err(error) if may_mean_another(&error) => {
                    let is_file = matches!(location, Location::Download(it) if super::address::archive_stem(it.url().path()).is_some());
                    if is_file || is_refused_login(&error) && !is_refused_login(&first) {
                        first = error;
                    }
                }
                result => return result,
            }
        }
        Err(self.index_at_top(engine, source).unwrap_or_else(|| with_all_meanings(first, source)))
    }

    /// What the source holds now, or what it held at `revision`. Of a repository or a site, nothing
    /// is fetched until it is read.
    pub(crate) fn get(
        &self,
        engine: &Engine<'_>,
        source: &Source,
        revision: Option<&Revision>,
    ) -> Result<Snapshot> {
        self.settle(engine, source, revision, false)
    }

    fn settle(
        &self,
        engine: &Engine<'_>,
        source: &Source,
        revision: Option<&Revision>,
        will_read: bool,
    ) -> Result<Snapshot> {
        let expected = (revision, source.sha256);
        let content = match &source.location {
            Location::Path(folder) if source.kind == SourceKind::Folder => {
                Content::Folder(folder.clone())
            }
            Location::Index(address) => Content::Site(address.clone(), std::sync::OnceLock::new()),
            Location::Repository(remote) => {
                let Some(revision) = revision else {
                    let newest = Repository::new(engine, remote, self.offline)?
                        .newest(source.reference.as_ref(), will_read)?;
                    let mut snapshot = Snapshot::new(
                        self,
                        source,
                        Content::Commit(remote.clone(), newest.revision),
                    );
                    (snapshot.reference, snapshot.target) = (newest.reference, newest.target);
                    snapshot.narrow_first_to(newest.within.as_ref());
                    return Ok(snapshot);
                };
                Content::Commit(remote.clone(), revision.clone())
            }
            Location::Path(file) => Content::Unpacked(fetch::unpacked(
                &Cache::of(engine, source)?,
                expected,
                Some(|| SourceFile::open(file)),
            )?),
            Location::Download(address) => {
                let is_skill_file =
                    address.url().path().rsplit('/').next().is_some_and(is_skill_file);
                let download = || {
                    Ok(SourceFile::new(self.web(engine).get(address, SIZE_LIMIT)?, is_skill_file)?)
                };
                let is_allowed = !self.offline || address.file().is_some();
                Content::Unpacked(fetch::unpacked(
                    &Cache::of(engine, source)?,
                    expected,
                    is_allowed.then_some(download),
                )?)
            }
        };
        Ok(Snapshot::new(self, source, content))
    }

    fn web<'a>(&'a self, engine: &'a Engine<'a>) -> Web<'a> {
        Web { engine, network: &self.network }
    }

    pub(super) fn site<'a>(&'a self, engine: &'a Engine<'a>, address: &'a Address) -> Site<'a> {
        Site { web: self.web(engine), address, offline: self.offline }
    }

    /// The error for a page of a site that has its index only at the top. Taking all of that would
    /// drop the page's path in silence.
    fn index_at_top(&self, engine: &Engine<'_>, source: &Source) -> Option<Error> {
        let Some(Location::Download(page)) = source.otherwise.last() else { return None };
        let top = page.follow("/").ok().filter(|_| source.otherwise.len() > 1)?;
        let quiet = engine.quiet();
        let has_index = |it: &Location| matches!(it, Location::Index(index) if self.site(&quiet, index).index().is_ok());
        let (from, shown) = (page.to_string(), top.to_string().trim_end_matches('/').to_owned());
        indexes_of(&top)
            .iter()
            .any(has_index)
            .then(|| SourceProblem::IndexAtTop { from, top: shown }.into())
    }

    /// How many of `sources` may be fetched at once.
    pub(crate) fn width<'a>(
        engine: &Engine<'_>,
        sources: impl ExactSizeIterator<Item = &'a Source>,
    ) -> usize {
        let mut sources =
            (sources.len() > SSH_CONNECTIONS).then_some(sources).into_iter().flatten();
        let is_ssh = |it: &Source| matches!(&it.location, Location::Repository(remote) if fetch::is_over_ssh(engine, remote));
        if sources.any(is_ssh) { SSH_CONNECTIONS } else { parallel::CONNECTIONS }
    }

    /// The commits before `tip`. `None` for a source that is not a repository.
    pub(crate) fn history<'a>(
        &self,
        engine: &'a Engine<'a>,
        source: &'a Source,
        tip: Option<&'a Revision>,
    ) -> Result<Option<CommitLog<'a>>> {
        let (Location::Repository(remote), Some(tip)) = (&source.location, tip) else {
            return Ok(None);
        };
        Ok(Some(CommitLog::new(Repository::new(engine, remote, self.offline)?, tip)))
    }
}

/// Whether `error` leaves open that the address means something else. A server that cannot be
/// reached will not answer for that either.
fn may_mean_another(error: &Error) -> bool {
    match error {
        Error::Source(SourceError::Blocked { obstacle, .. }) => match obstacle {
            Obstacle::Unreachable(said) => {
                ["returned error", "redirect", "certificate"].iter().any(|it| said.contains(it))
            }
            Obstacle::Corrupt(said) => said == crate::download::archive::UNKNOWN_FORMAT,
            Obstacle::NoGit
            | Obstacle::LoginRefused(_)
            | Obstacle::NoRepository(_)
            | Obstacle::NoDefaultBranch
            | Obstacle::Git(_)
            | Obstacle::NotCached => true,
            _ => false,
        },
        Error::Source(SourceError::Download(error)) => matches!(
            error.fault,
            Fault::Status(_) | Fault::WebPage | Fault::RedirectLoop | Fault::Redirect(_)
        ),
        _ => false,
    }
}

fn is_refused_login(error: &Error) -> bool {
    match error {
        Error::Source(SourceError::Blocked { obstacle, .. }) => {
            matches!(obstacle, Obstacle::LoginRefused(_))
        }
        Error::Source(SourceError::Download(error)) => matches!(error.fault, Fault::Status(401)),
        _ => false,
    }
}

/// `error`, which is about the first meaning of `source`, saying that the others were tried too.
fn with_all_meanings(error: Error, source: &Source) -> Error {
    match error {
        Error::Source(SourceError::Blocked {
            from,
            obstacle: Obstacle::NoRepository(said) | Obstacle::Git(said),
        }) if source.otherwise.iter().any(|it| matches!(it, Location::Index(_))) => {
            Obstacle::NoRepository(format!(
                "{said}; nor is it a site with an index of skills, an archive or a `SKILL.md`"
            ))
            .at(from)
            .into()
        }
        other => other,
    }
}
