//! The user's git settings as they hold in the current folder.
//!
//! We fetch into a repository of the cache, where git would miss the project's own settings and
//! those that an `includeIf` gives it. So they are read once, and those about reaching a server are
//! handed on. This file also looks at git's own environment variables, which git inherits anyway.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::command::{self, Running};
use crate::Engine;
use crate::source::address::Remote;

/// The starts of the keys that decide how a server is reached.
const TRANSPORT: [&str; 8] = [
    "core.askpass",
    "core.gitproxy",
    "core.sshcommand",
    "credential.",
    "http.",
    "protocol.",
    "ssh.",
    "url.",
];
/// The ends of the keys that may have several values.
const LISTS: [&str; 4] = [".extraheader", ".helper", ".insteadof", "gitproxy"];
/// Makes `ssh` give up where it would ask. Without a terminal it would send empty passwords.
const BATCH_MODE: &str = "-o BatchMode=yes";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Setting {
    scope: String,
    key: String,
    value: String,
}

#[derive(Default)]
pub(super) struct Settings {
    /// All that holds in the current folder, in the order in which git reads it.
    all: Vec<Setting>,
    /// What git would not see in the cache, and what we add.
    handed_on: Vec<(String, String)>,
    ssh_command: Option<String>,
    /// The top of the working copy, from which git reads a relative path in its settings.
    top: Option<PathBuf>,
}

impl Settings {
    /// Where git cannot list its settings, none are handed on; the next call of git tells why.
    pub(super) fn get(engine: &Engine<'_>) -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            let all = list(engine, None);
            let is_conditional = all.iter().any(|it| it.key.starts_with("includeif."));
            let outside = is_conditional.then(|| list(engine, Some(Path::new("no-repository"))));
            Self::of(all, outside.map(BTreeSet::from_iter).as_ref())
        })
    }

    /// `outside` is what git sees without a project, where that is more than a matter of scope.
    fn of(all: Vec<Setting>, outside: Option<&BTreeSet<Setting>>) -> Self {
        let mut handed_on = Vec::new();
        for (index, it) in all.iter().enumerate() {
            let is_missed = ["local", "worktree"].contains(&&*it.scope)
                || outside.is_some_and(|seen| !seen.contains(it));
            let is_transport = TRANSPORT.iter().any(|start| it.key.starts_with(start));
            let holds = || {
                LISTS.iter().any(|end| it.key.ends_with(end))
                    || all[index + 1..].iter().all(|later| later.key != it.key)
            };
            // Our variables take the place of those that gave git the scope `command`.
            if it.scope == "command" || is_missed && is_transport && holds() {
                handed_on.push((it.key.clone(), it.value.clone()));
            }
        }
        // A header that git sees in the cache too would be sent twice. An empty value starts over.
        let headers = handed_on.extract_if(.., |(key, _)| key.ends_with(".extraheader"));
        for key in headers.map(|(key, _)| key).collect::<BTreeSet<_>>() {
            let values = all.iter().filter(|it| it.key == key).map(|it| it.value.clone());
            handed_on.extend([String::new()].into_iter().chain(values).map(|it| (key.clone(), it)));
        }
        // Since git 2.54 a setting can be a hook, which `core.hooksPath` does not turn off.
        for hook in all.iter().filter_map(|it| it.key.strip_prefix("hook.")?.strip_suffix(".event"))
        {
            handed_on.push((format!("hook.{hook}.event"), String::new()));
        }
        let configured =
            all.iter().rfind(|it| it.key == "core.sshcommand").map(|it| it.value.clone());
        let program = || {
            env::var("GIT_SSH")
                .map_or("ssh".into(), |path| format!("'{}'", path.replace('\'', r"'\''")))
        };
        let ssh = env::var("GIT_SSH_COMMAND").ok().or(configured).unwrap_or_else(program);
        let here = env::current_dir().unwrap_or_default();
        let top = crate::tree::checkout_of(&here).map(Path::to_owned);
        Self { all, handed_on, ssh_command: in_batch_mode(&ssh), top }
    }

    /// Gives `command` these settings. They may hold secrets, so they are no arguments.
    pub(super) fn apply(&self, command: &mut Command) {
        if !self.all.is_empty() {
            command
                .env_remove("GIT_CONFIG_PARAMETERS")
                .env("GIT_CONFIG_COUNT", self.handed_on.len().to_string());
        }
        for (index, (key, value)) in self.handed_on.iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.envs(self.ssh_command.iter().map(|ssh| ("GIT_SSH_COMMAND", ssh)));
        if let Some(top) = &self.top {
            command.current_dir(top);
        }
    }

    /// The URL to give to git. We drop a final `.git`, on which an `insteadOf` may depend.
    pub(super) fn url(&self, remote: &Remote) -> String {
        let (plain, long) = (&remote.with_secrets, format!("{}.git", remote.with_secrets));
        let needs_it = remote.is_on_forge()
            && self.rewriting(&long).is_some_and(|it| it.value.len() > plain.len());
        if needs_it { long } else { plain.clone() }
    }

    /// The URL that git will ask for `remote`.
    pub(super) fn rewritten(&self, remote: &Remote) -> String {
        let url = self.url(remote);
        match self.rewriting(&url) {
            Some(it) => format!(
                "{}{}",
                &it.key["url.".len()..it.key.len() - ".insteadof".len()],
                &url[it.value.len()..]
            ),
            None => url,
        }
    }

    fn rewriting(&self, url: &str) -> Option<&Setting> {
        let rules = self.all.iter().filter(|it| {
            it.key.strip_prefix("url.").is_some_and(|rest| rest.ends_with(".insteadof"))
        });
        rules.rev().filter(|it| url.starts_with(&it.value)).max_by_key(|it| it.value.len())
    }

    /// What must never be printed, should a server repeat it.
    pub(super) fn secrets(&self) -> Vec<String> {
        let headers = self.all.iter().filter(|it| it.key.ends_with(".extraheader"));
        let headers =
            headers.filter_map(|it| it.value.split_whitespace().last().map(str::to_owned));
        headers.chain(github_token()).filter(|secret| secret.len() > 3).collect()
    }
}

pub(super) fn github_token() -> Option<String> {
    let token = |name| {
        Some(env::var(name).ok()?.trim().to_owned())
            .filter(|it| !it.is_empty() && !it.contains(char::is_control))
    };
    token("GH_TOKEN").or_else(|| token("GITHUB_TOKEN"))
}

/// `command` with [`BATCH_MODE`] as its first option, which wins. `None` where it is not OpenSSH's.
fn in_batch_mode(command: &str) -> Option<String> {
    let command = command.trim_start();
    let end = match command.chars().next()? {
        quote @ ('"' | '\'') => command[1..].find(quote)? + 2,
        _ => command.find(' ').unwrap_or(command.len()),
    };
    let (program, rest) = command.split_at(end);
    let name = program.trim_matches(['"', '\'']).rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    ["ssh", "ssh.exe"].contains(&&*name).then(|| format!("{program} {BATCH_MODE}{rest}"))
}

fn list(engine: &Engine<'_>, git_dir: Option<&Path>) -> Vec<Setting> {
    let mut git = command::bare();
    git.envs(git_dir.map(|path| ("GIT_DIR", path))).args([
        "config",
        "--list",
        "--null",
        "--show-scope",
    ]);
    let printed = Running::start(engine, git, "").and_then(Running::output).unwrap_or_default();
    let text = String::from_utf8_lossy(&printed);
    let mut words = text.split('\0');
    let setting = || {
        let (scope, pair) = (words.next()?, words.next()?);
        let (key, value) = pair.split_once('\n').unwrap_or((pair, "true"));
        Some(Setting { scope: scope.into(), key: key.into(), value: value.into() })
    };
    std::iter::from_fn(setting).collect()
}
