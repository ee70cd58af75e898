//! A throwaway home, and running `loopx` in it.

use std::ffi::OsStr;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::tree::{Node, contents, untouched};

/// The root that `loopx skills` uses when it runs in the home.
pub(crate) const ROOT: &str = ".agents/skills";
/// The default root of the bundled skills.
pub(crate) const CODEX_ROOT: &str = ".codex/skills";

pub(crate) const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
/// The folder that holds the user's application data.
pub(crate) const DATA: &str = if cfg!(windows) { "AppData/Local" } else { ".local/share" };

/// The binary under test; `LOOPX_TEST_BINARY` names an installed one instead.
pub(crate) fn binary() -> PathBuf {
    let named = env::var_os("LOOPX_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_loopx").into());
    // Under Wine, this adds the drive letter.
    std::path::absolute(named).unwrap()
}

pub(crate) fn skill_text(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: The {name} skill.\n---\n{body}\n")
}

fn slashed(text: &str) -> String {
    text.replace(std::path::MAIN_SEPARATOR, "/")
}

/// Splits a PowerShell line into words. It knows only bare and single-quoted ones, which is enough
/// under Wine, where there is no PowerShell.
fn split_powershell(line: &str) -> Vec<String> {
    let (mut words, mut quoted) = (vec![String::new()], false);
    let mut rest = line.trim_start_matches("& ").chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '\'' if !quoted || rest.next_if_eq(&'\'').is_none() => quoted = !quoted,
            ' ' if !quoted => words.push(String::new()),
            _ => words.last_mut().unwrap().push(c),
        }
    }
    words
}

pub(crate) struct Home {
    path: PathBuf,
    _scratch: TempDir,
}

impl Home {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let path = loopx_platform::resolve(scratch.path()).unwrap().join("home");
        fs::create_dir(&path).unwrap();
        Self { path, _scratch: scratch }
    }

    /// The path of `inner`, which is `/`-separated; `""` is the home itself.
    pub(crate) fn path(&self, inner: &str) -> PathBuf {
        inner
            .split('/')
            .filter(|part| !part.is_empty())
            .fold(self.path.clone(), |path, part| path.join(part))
    }

    /// Writes a file, and creates the folders above it.
    pub(crate) fn write(&self, inner: &str, content: impl AsRef<[u8]>) {
        let path = self.path(inner);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, inner: &str) -> String {
        fs_err::read_to_string(self.path(inner)).unwrap()
    }

    /// Whether anything has that name, a dangling link too.
    pub(crate) fn has(&self, inner: &str) -> bool {
        self.path(inner).symlink_metadata().is_ok()
    }

    /// Deletes a file or a whole folder.
    pub(crate) fn delete(&self, inner: &str) {
        let path = self.path(inner);
        fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
    }

    /// The files under a folder, `/`-separated and sorted.
    pub(crate) fn files(&self, inner: &str) -> Vec<String> {
        let files =
            contents(&self.path(inner)).into_iter().filter(|(_, node)| *node != Node::Folder);
        files.map(|(path, _)| slashed(&path.to_string_lossy())).collect()
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, inner: &str, target: impl AsRef<Path>) {
        let path = self.path(inner);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
    }

    #[cfg(unix)]
    pub(crate) fn mode(&self, inner: &str) -> u32 {
        fs_err::metadata(self.path(inner)).unwrap().permissions().mode() & 0o7777
    }

    #[cfg(unix)]
    pub(crate) fn set_mode(&self, inner: &str, mode: u32) {
        fs::set_permissions(self.path(inner), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Writes a skill that is named after the last part of `folder`.
    pub(crate) fn skill(&self, folder: &str, body: &str) {
        self.write(
            &format!("{folder}/SKILL.md"),
            skill_text(folder.rsplit('/').next().unwrap(), body),
        );
    }

    /// A command that runs `program` in the home, with a clean environment and `loopx` on `PATH`.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders =
            binary().parent().map(Path::to_owned).into_iter().chain(env::split_paths(&inherited));
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.path).env("PATH", env::join_paths(folders).unwrap());
        command
            .env(HOME_VARIABLE, &self.path)
            .env("DO_NOT_TRACK", "1")
            .env("LOOPX_USAGE_PING", "0");
        command.envs(env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
        command
    }

    /// The command `loopx LINE`, with `line` split as a shell would split it.
    pub(crate) fn loopx_command(&self, line: &str) -> Command {
        let mut command = self.command("loopx");
        command.args(shlex::split(line).unwrap());
        command
    }

    pub(crate) fn loopx(&self, line: &str) -> Run {
        self.run(&mut self.loopx_command(line))
    }

    /// Runs with `--json`, and checks the exit code and that `ok` agrees with it.
    #[track_caller]
    pub(crate) fn json(&self, line: &str, code: i32) -> Value {
        self.loopx(&format!("--json {line}")).json(code)
    }

    /// Runs a command that loopx printed, with `--json`, and requires success.
    #[track_caller]
    pub(crate) fn paste(&self, printed: &Value) -> Value {
        let line = printed.as_str().unwrap();
        let words =
            if cfg!(windows) { split_powershell(line) } else { shlex::split(line).unwrap() };
        self.run(self.command(&words[0]).arg("--json").args(&words[1..])).json(0)
    }

    /// Runs `loopx skills LINE`, and gives its [`statuses`].
    #[track_caller]
    pub(crate) fn skills(&self, line: &str, code: i32) -> String {
        statuses(&self.json(&format!("skills {line}"), code))
    }

    /// The names that `loopx skills add LINE --list` gives, joined by spaces.
    #[track_caller]
    pub(crate) fn offer(&self, line: &str) -> String {
        let listed = self.json(&format!("skills add {line} --list"), 0);
        let names =
            listed["skills"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
        names.collect::<Vec<_>>().join(" ")
    }

    /// Checks that `loopx skills LINE` fails with `error_code` and writes nothing. Gives the error.
    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, error_code: &str) -> String {
        let before = untouched(&self.path);
        let result = self.json(&format!("skills {line}"), 1);
        assert_eq!(result["error_code"], error_code, "{result:#}");
        assert_eq!(untouched(&self.path), before, "`{line}` wrote something");
        self.short(&result["error"])
    }

    /// A JSON string with the home as `~`, and `/` between the parts of paths.
    #[track_caller]
    pub(crate) fn short(&self, text: &Value) -> String {
        slashed(&text.as_str().unwrap().replace(self.path.to_str().unwrap(), "~"))
    }

    /// On Windows, `sh` comes with git.
    pub(crate) fn sh(&self, script: &str) -> Run {
        self.run(self.command("sh").args(["-c", script]))
    }

    pub(crate) fn run(&self, command: &mut Command) -> Run {
        Run { output: command.output().unwrap(), home: self.path.clone() }
    }
}

pub(crate) struct Run {
    pub(crate) output: Output,
    home: PathBuf,
}

impl Run {
    /// The exit code, stdout and stderr as one text, with the home as `~`.
    pub(crate) fn transcript(&self) -> String {
        let text = |bytes| String::from_utf8_lossy(bytes).replace(self.home.to_str().unwrap(), "~");
        let code = self.output.status.code().map_or("killed".into(), |code| format!("exit {code}"));
        format!(
            "{code}\n--- stdout\n{}--- stderr\n{}",
            text(&self.output.stdout),
            text(&self.output.stderr)
        )
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.output.status.code(), Some(code), "{}", self.transcript());
        self
    }

    #[track_caller]
    pub(crate) fn json(&self, code: i32) -> Value {
        let value: Value = serde_json::from_slice(&self.exits(code).output.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.transcript()));
        assert_eq!(value["ok"], code == 0, "{value:#}");
        value
    }
}

/// The `skills` of a result as `name status`, joined by commas.
pub(crate) fn statuses(result: &Value) -> String {
    let skills = result["skills"].as_array().unwrap_or_else(|| panic!("no skills in {result:#}"));
    let pairs: Vec<_> = skills
        .iter()
        .map(|skill| {
            format!("{} {}", skill["name"].as_str().unwrap(), skill["status"].as_str().unwrap())
        })
        .collect();
    pairs.join(", ")
}

/// The messages of a result's `notices`.
pub(crate) fn notices(result: &Value) -> Vec<String> {
    let all = result["notices"].as_array().into_iter().flatten();
    all.map(|notice| notice["message"].as_str().unwrap().to_owned()).collect()
}
