//! A bare repository in the cache, and what git does there.
//!
//! It is a partial clone: it has commits and their folders, and only those files that were asked for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use loopx_manifests::Revision;
use loopx_platform::Op;

use super::command::{self, Failure, Running};
use super::failure;
use super::settings::{Settings, github_token};
use crate::source::address::{GITHUB, Remote};
use crate::{Engine, Error, Obstacle, Result, SourceError};

/// The name of the server in git's settings. It exists only while git may use the network, so that
/// no other command fetches a missing file by itself.
const SERVER: &str = "loopx";
/// A credential helper that answers with the token in our own variable.
const TOKEN_HELPER: &str = r#"!f() { test "$1" = get && printf 'username=x-access-token\npassword=%s\n' "$LOOPX_GITHUB_TOKEN"; }; f"#;

/// The repositories for which git's own logins were refused in this run.
static NEED_TOKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub(super) struct Bare<'a> {
    pub(super) engine: &'a Engine<'a>,
    pub(super) remote: &'a Remote,
    /// It need not exist.
    pub(super) path: PathBuf,
    /// Whether files are left on the server until they are asked for.
    pub(super) is_partial: bool,
}

impl<'a> Bare<'a> {
    /// Makes the repository, for commit ids of `width` hex digits. `git init` would follow the
    /// user's defaults instead.
    pub(super) fn create(&self, width: usize) -> Result<()> {
        let config = match width {
            64 => {
                "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = sha256\n"
            }
            _ => "[core]\nrepositoryformatversion = 0\nbare = true\n",
        };
        for folder in [self.path.clone(), self.path.join("objects"), self.path.join("refs")] {
            self.engine.disk.apply(Op::CreateDir(&folder))?;
        }
        for (name, text) in [("config", config), ("HEAD", "ref: refs/heads/none\n")] {
            let (path, bytes) = (&self.path.join(name), text.as_bytes());
            self.engine.disk.apply(Op::Write { path, bytes, executable: false })?;
        }
        Ok(())
    }

    /// Starts a git that needs no server.
    pub(super) fn start(&self, arguments: &[&str], input: &str) -> Result<Running<'a>> {
        let mut git = self.command();
        git.args(arguments);
        Running::start(self.engine, git, input).map_err(|failure| self.explain(failure))
    }

    /// Runs a git that needs no server, and returns its stdout.
    pub(super) fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        self.start(arguments, input)?.output().map_err(|failure| self.explain(failure))
    }

    /// The commit that `name` leads to, if it is here.
    pub(super) fn peel(&self, name: &str) -> Result<Option<Revision>> {
        let found = self.run(&["cat-file", "--batch-check"], &format!("{name}^{{commit}}\n"))?;
        Ok(String::from_utf8_lossy(&found).split(' ').next().and_then(|id| id.parse().ok()))
    }

    pub(super) fn fetch(&self, options: &[&str], refspecs: &[&str]) -> Result<()> {
        let filter: &[_] = if self.is_partial { &["--filter=blob:none"] } else { &[] };
        let start = ["fetch", "--progress", "--no-tags", "--force"];
        self.ask(&[&start, filter, options, &["--", SERVER], refspecs].concat(), "").map(drop)
    }

    /// Fetches the files with these `ids`, one on each line.
    pub(super) fn fetch_files(&self, ids: &str) -> Result<()> {
        // A server would hold back the files of each commit that we say we have.
        let start = ["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--progress", "--no-tags"];
        let rest = ["--no-write-fetch-head", "--filter=blob:none", "--stdin", "--", SERVER];
        self.ask(&[start, rest].concat(), ids).map(drop)
    }

    /// What `git ls-remote` prints.
    pub(super) fn list_refs(&self, options: &[&str], patterns: &[&str]) -> Result<Vec<u8>> {
        self.ask(&[&["ls-remote"], options, &["--", SERVER], patterns].concat(), "")
    }

    /// Runs a git that talks to the server. Where GitHub refuses what git can offer by itself, the
    /// token from the environment gets its turn.
    fn ask(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let settings = Settings::get(self.engine);
        let attempt = |token: Option<&String>| {
            let mut git = self.command();
            let mut own = vec![format!("remote.{SERVER}.url={}", settings.url(self.remote))];
            if self.is_partial {
                own.extend(
                    ["promisor=true", "partialCloneFilter=blob:none"]
                        .map(|it| format!("remote.{SERVER}.{it}")),
                );
            }
            // Git hands a password that worked to the helpers, which would store it.
            own.extend(
                (self.remote.has_password() || token.is_some())
                    .then(|| "credential.helper=".into()),
            );
            if let Some(token) = token {
                // Git asks this helper for no other server, wherever a redirect leads.
                own.push(format!("credential.https://{GITHUB}.helper={TOKEN_HELPER}"));
                own.push(format!("http.https://{GITHUB}/.extraHeader="));
                git.env("LOOPX_GITHUB_TOKEN", token).env("GIT_ASKPASS", "");
            }
            git.args(own.iter().flat_map(|setting| ["-c", setting])).args(arguments);
            Running::start(self.engine, git, input)
                .and_then(Running::output)
                .map_err(|it| self.explain(it))
        };
        let is_github = settings.rewritten(self.remote).starts_with(&format!("https://{GITHUB}/"));
        let token = github_token().filter(|_| is_github);
        let need_token = || NEED_TOKEN.lock().unwrap_or_else(PoisonError::into_inner);
        if need_token().contains(&self.remote.to_string()) {
            return attempt(token.as_ref());
        }
        match attempt(None) {
            Err(Error::Source(SourceError::Blocked {
                obstacle: Obstacle::LoginRefused(_) | Obstacle::NoRepository(_),
                ..
            })) if token.is_some() => {
                need_token().insert(self.remote.to_string());
                attempt(token.as_ref())
            }
            result => result,
        }
    }

    fn command(&self) -> Command {
        let mut git = command::guarded();
        Settings::get(self.engine).apply(&mut git);
        git.arg("--git-dir").arg(&self.path);
        git
    }

    pub(super) fn explain(&self, failure: Failure) -> Error {
        failure::explain(failure, self.remote, &Settings::get(self.engine).secrets())
    }

    pub(super) fn damaged(&self) -> Error {
        Obstacle::Git("an object is missing or damaged".into()).at(self.remote).into()
    }
}
