//! Turns an error into a [`Failure`]: a stable code, the cause, and what to do next.
//!
//! Each error type implements [`Explain`], in the file for its part of the installer. A command
//! that knows more, such as which skills are locked, replaces the hint after matching on the error.

mod installer;
mod place;
mod source;
mod update;

use std::path::Path;

use loopx_installer::bundled::Request;
use loopx_installer::without_credentials;
use loopx_platform::shell_command;
pub(crate) use place::how_to_except;

use crate::settings::Process;
use crate::ui::Failure;

pub(crate) const FORCE_ADVICE: &str = "to move yours to a backup and go ahead";

/// An error that knows its code and the user's next step.
pub(crate) trait Explain {
    fn explain(&self, hints: Hints<'_>) -> Failure;
}

/// The flags that name the root of `request`, unless that would put Ego's personal entry out of scope.
pub(crate) fn root_words<'a>(request: &Request<'a>) -> Vec<&'a str> {
    let is_named = request.ego.is_none_or(|scope| scope.root() == request.root);
    let root = request.root.path().to_str().filter(|_| is_named);
    root.into_iter().flat_map(|root| ["--skills-dir", root]).collect()
}

/// Makes commands that the user can paste, from the one that they typed.
#[derive(Clone, Copy)]
pub(crate) struct Hints<'a> {
    process: &'a Process,
    /// The skills root that the error is about.
    root: &'a Path,
    /// Whether the typed command installs skills, and so backs up what is in its way on `--force`.
    installs: bool,
    /// Whether an install script or an update runs this binary. The user then cannot pass flags,
    /// and the binary may be a download that is gone when they read the hint.
    in_script: bool,
    /// The flags that choose a place with a lock file, which `--skills-dir` would not reach.
    scope: Option<&'a [&'a str]>,
}

impl<'a> Hints<'a> {
    pub(crate) fn new(process: &'a Process) -> Self {
        Self { process, root: Path::new(""), installs: false, in_script: false, scope: None }
    }

    pub(crate) fn at(self, root: &'a Path) -> Self {
        Self { root, ..self }
    }

    pub(crate) fn installing(self, installs: bool) -> Self {
        Self { installs, ..self }
    }

    pub(crate) fn in_script(self) -> Self {
        Self { in_script: true, ..self }
    }

    /// For a `skills` command on the place that these `flags` choose.
    pub(crate) fn in_scope(self, flags: &'a [&'a str]) -> Self {
        Self { scope: Some(flags), ..self }
    }

    pub(crate) fn explain(self, error: &impl Explain) -> Failure {
        error.explain(self)
    }

    /// Adds the hint to run the same command again.
    fn retry(self, failure: Failure, advice: &str) -> Failure {
        if self.in_script {
            return failure
                .advise("nothing was changed; fix the cause, then install or update again");
        }
        failure.try_running(advice, self.again(&[]))
    }

    /// The command that was typed, with more flags and without credentials.
    pub(crate) fn again(self, flags: &[&str]) -> String {
        let mut words: Vec<_> =
            self.process.arguments.iter().map(|word| word.to_string_lossy()).collect();
        // Only these take a URL as a source. Elsewhere it is the user's text, and stays.
        let is_add =
            words.iter().any(|word| word == "add") && !words.iter().any(|word| word == "todo");
        if is_add || words.iter().any(|word| word == "skills") {
            words = words.iter().map(|word| without_credentials(word).into()).collect();
        }
        let excludes_merge = flags.iter().any(|it| ["--force", "--ours", "--theirs"].contains(it));
        words.retain(|word| word != "--merge" || !excludes_merge);
        // A switch may stand only once.
        let is_switch =
            |flag: &&str| flag.starts_with('-') && !["--ours", "--theirs"].contains(flag);
        words.retain(|word| !flags.iter().copied().filter(is_switch).any(|flag| flag == word));
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, flags.iter().map(|&flag| flag.into()));
        shell_command(words)
    }

    /// The command that was typed, showing its diff instead; `sync` has only a plain preview.
    fn previewed(self) -> String {
        let has = |name| self.process.arguments.iter().any(|word| word == name);
        self.again(&[if has("add") || has("update") { "--diff" } else { "--dry-run" }])
    }

    /// Another `loopx` command.
    pub(crate) fn command(self, words: &[&str]) -> String {
        let typed = self.process.arguments.first().filter(|_| !self.in_script);
        let program = typed.map_or("loopx".into(), |program| program.to_string_lossy());
        shell_command([&[&*program], words].concat())
    }

    /// Another `loopx` command, on the same root.
    pub(crate) fn on(self, words: &[&str]) -> String {
        match (self.scope, words) {
            (Some(scope), ["skills", ..]) => self.command(&[words, scope].concat()),
            _ => self.command(&[words, &["--skills-dir", &self.root.to_string_lossy()]].concat()),
        }
    }

    /// Another command that reaches what `request` does.
    pub(crate) fn about(self, request: &Request<'_>, words: &[&str]) -> String {
        self.command(&[words, &root_words(request)].concat())
    }
}
