//! A git repository in a throwaway home, to stand for a pack's upstream.

#![allow(dead_code, reason = "suites each use a part of this")]

use std::path::PathBuf;

use crate::home::Home;

pub(crate) struct Repo<'a> {
    home: &'a Home,
    folder: PathBuf,
}

impl<'a> Repo<'a> {
    /// On the branch `main`. The folder may hold files already; write more through the home.
    pub(crate) fn new(home: &'a Home, inner: &str) -> Self {
        let repo = Self { home, folder: home.path(inner) };
        std::fs::create_dir_all(&repo.folder).unwrap();
        repo.git("init --quiet --initial-branch=main");
        repo
    }

    pub(crate) fn url(&self) -> String {
        format!("file://{}", self.folder.display())
    }

    /// Commits all that is there, and gives the commit's id.
    pub(crate) fn commit(&self) -> String {
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message change");
        self.git("rev-parse HEAD")
    }

    /// `line` is split as a shell would split it. Requires success, and gives stdout, trimmed.
    #[track_caller]
    pub(crate) fn git(&self, line: &str) -> String {
        let mut git = self.home.command("git");
        git.current_dir(&self.folder).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]);
        let run = self.home.run(git.args(shlex::split(line).unwrap()));
        String::from_utf8_lossy(&run.exits(0).output.stdout).trim().to_owned()
    }
}
