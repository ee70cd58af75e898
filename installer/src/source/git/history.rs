//! The versions that a folder of a repository has had.

use std::path::PathBuf;

use loopx_manifests::{RelPath, Revision};

use super::address::Location;
use super::cache::Cache;
use super::git::Git;
use super::remote::Remote;
use super::{Source, Store};
use crate::{Engine, Result};

/// So many commits are fetched.
const DEPTH: usize = 1000;

/// What leads up to a commit that [`Store::get`] has fetched.
pub(crate) struct History<'a> {
    cache: Cache<'a>,
    remote: &'a Remote,
    repository: PathBuf,
    tip: &'a Revision,
    may_fetch: bool,
}

pub(crate) struct Past {
    pub(crate) commit: Revision,
    /// Git's id of the folder in it.
    pub(crate) tree: String,
}

impl Store {
    /// `None` for a source that is no repository.
    pub(crate) fn history<'a>(
        &self,
        engine: &'a Engine<'a>,
        source: &'a Source,
        tip: Option<&'a Revision>,
    ) -> Result<Option<History<'a>>> {
        let (Location::Repository(remote), Some(tip)) = (&source.location, tip) else {
            return Ok(None);
        };
        let cache = Cache::of(engine, source)?;
        let repository = cache.repository(tip.as_str().len());
        let may_fetch = !self.offline || remote.is_local();
        Ok(Some(History { cache, remote, repository, tip, may_fetch }))
    }
}

impl History<'_> {
    /// Fetches the earlier commits, once.
    pub(crate) fn deepen(&mut self) -> Result<()> {
        if std::mem::take(&mut self.may_fetch) && self.repository.join("shallow").exists() {
            let _lock = self.cache.lock()?;
            let (depth, url) = (format!("--depth={DEPTH}"), &self.remote.with_secrets);
            let refspec = format!("{0}:refs/loopx/{0}", self.tip);
            self.run(&["fetch", "--progress", "--no-tags", &depth, "--", url, &refspec], "")?;
        }
        Ok(())
    }

    /// The fetched commits that changed `folder`, newest first.
    pub(crate) fn of(&self, folder: Option<&RelPath>) -> Result<Vec<Past>> {
        let folder = folder.map_or("", RelPath::as_str);
        // Each question to git below is one line.
        if folder.contains(char::is_control) {
            return Ok(Vec::new());
        }
        let _lock = self.cache.lock()?;
        let (count, pathspec) = (format!("--max-count={DEPTH}"), format!(":(literal){folder}"));
        let mut arguments = vec!["rev-list", &count, self.tip.as_str(), "--"];
        arguments.extend((!folder.is_empty()).then_some(&*pathspec));
        let commits = self.run(&arguments, "")?;
        let asked: String = commits.lines().flat_map(|id| [id, ":", folder, "\n"]).collect();
        let trees = self.run(&["cat-file", "--batch-check=%(objectname) %(objecttype)"], &asked)?;
        let past = |(commit, tree): (&str, &str)| {
            Some(Past { commit: commit.parse().ok()?, tree: tree.strip_suffix(" tree")?.into() })
        };
        Ok(commits.lines().zip(trees.lines()).filter_map(past).collect())
    }

    fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let git =
            Git { engine: self.cache.engine, remote: self.remote, repository: &self.repository };
        Ok(String::from_utf8_lossy(&git.run(arguments, input)?).into_owned())
    }
}
