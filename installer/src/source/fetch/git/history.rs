//! The versions that a folder of a repository has had.

use std::path::PathBuf;

use loopx_manifests::{RelPath, Revision};

use super::Repository;
use crate::Result;

/// How many commits of history are fetched.
const DEPTH: usize = 1000;

/// The commits that lead up to `tip`, a commit that has been fetched already.
pub(crate) struct CommitLog<'a> {
    repository: Repository<'a>,
    /// The bare repository in the cache.
    git_dir: PathBuf,
    tip: &'a Revision,
    may_fetch: bool,
}

/// One version of a folder.
pub(crate) struct FolderVersion {
    pub(crate) commit: Revision,
    /// Git's id of the folder in that commit.
    pub(crate) tree: String,
}

impl<'a> CommitLog<'a> {
    pub(in crate::source) fn new(repository: Repository<'a>, tip: &'a Revision) -> Self {
        let git_dir = repository.cache.repository(tip.as_str().len());
        Self { may_fetch: !repository.offline, repository, git_dir, tip }
    }

    /// Fetches the earlier commits, once.
    pub(crate) fn deepen(&mut self) -> Result<()> {
        if std::mem::take(&mut self.may_fetch) && self.git_dir.join("shallow").exists() {
            let _lock = self.repository.cache.lock()?;
            let (depth, refspec) =
                (format!("--depth={DEPTH}"), format!("{0}:refs/loopx/{0}", self.tip));
            self.repository.bare(self.git_dir.clone(), true).fetch(&[&depth], &[&refspec])?;
        }
        Ok(())
    }

    /// The fetched commits that changed `folder`, newest first.
    pub(crate) fn of(&self, folder: Option<&RelPath>) -> Result<Vec<FolderVersion>> {
        let folder = folder.map_or("", RelPath::as_str);
        // Each question to git below is one line.
        if folder.contains(char::is_control) {
            return Ok(Vec::new());
        }
        let _lock = self.repository.cache.lock()?;
        let (count, pathspec) = (format!("--max-count={DEPTH}"), format!(":(literal){folder}"));
        let mut arguments = vec!["rev-list", &count, self.tip.as_str(), "--"];
        arguments.extend((!folder.is_empty()).then_some(&*pathspec));
        let commits = self.run(&arguments, "")?;
        let asked: String = commits.lines().flat_map(|id| [id, ":", folder, "\n"]).collect();
        let trees = self.run(&["cat-file", "--batch-check=%(objectname) %(objecttype)"], &asked)?;
        let past = |(commit, tree): (&str, &str)| {
            Some(FolderVersion {
                commit: commit.parse().ok()?,
                tree: tree.strip_suffix(" tree")?.into(),
            })
        };
        Ok(commits.lines().zip(trees.lines()).filter_map(past).collect())
    }

    fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let git = self.repository.bare(self.git_dir.clone(), true);
        Ok(String::from_utf8_lossy(&git.run(arguments, input)?).into_owned())
    }
}
