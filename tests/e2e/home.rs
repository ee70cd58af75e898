//! A throwaway home, and running `loopx` in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// The root that `loopx skills` uses when it runs in the home.
pub(crate) const ROOT: &str = ".agents/skills";
/// The default root of the bundled skills.
pub(crate) const CODEX_ROOT: &str = ".codex/skills";

/// The binary under test; `LOOPX_TEST_BINARY` names an installed one instead.
pub(crate) fn binary() -> PathBuf {
    env::var_os("LOOPX_TEST_BINARY")
        .map_or_else(|| env!("CARGO_BIN_EXE_loopx").into(), PathBuf::from)
}

pub(crate) fn skill_text(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: The {name} skill.\n---\n{body}\n")
}

pub(crate) struct Home {
    path: PathBuf,
    _scratch: TempDir,
}

impl Home {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let path = loopx_platform::resolve(scratch.path())
            .unwrap()
            .join("home");
        fs::create_dir(&path).unwrap();
        Self {
            path,
            _scratch: scratch,
        }
    }

    /// `inner` is `/`-separated; `""` is the home itself.
    pub(crate) fn path(&self, inner: &str) -> PathBuf {
        inner
            .split('/')
            .filter(|part| !part.is_empty())
            .fold(self.path.clone(), |path, part| path.join(part))
    }

    /// Creates the folders above it too.
    pub(crate) fn write(&self, inner: &str, content: impl AsRef<[u8]>) {
        let path = self.path(inner);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, inner: &str) -> String {
        fs_err::read_to_string(self.path(inner)).unwrap()
    }

    /// Writes a skill that is named after the last part of `folder`.
    pub(crate) fn skill(&self, folder: &str, body: &str) {
        self.write(
            &format!("{folder}/SKILL.md"),
            skill_text(folder.rsplit('/').next().unwrap(), body),
        );
    }

    /// `program` with nothing of the real environment, in the home, with `loopx` on `PATH`.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = binary()
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.path)
            .env("PATH", env::join_paths(folders).unwrap());
        command
            .env("HOME", &self.path)
            .env("DO_NOT_TRACK", "1")
            .env("LOOPX_USAGE_PING", "0");
        command
    }

    /// `line` is split as a shell would split it.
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

    pub(crate) fn run(&self, command: &mut Command) -> Run {
        Run {
            output: command.output().unwrap(),
            home: self.path.clone(),
        }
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
        let code = self
            .output
            .status
            .code()
            .map_or("killed".into(), |code| format!("exit {code}"));
        format!(
            "{code}\n--- stdout\n{}--- stderr\n{}",
            text(&self.output.stdout),
            text(&self.output.stderr)
        )
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(
            self.output.status.code(),
            Some(code),
            "{}",
            self.transcript()
        );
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
    let skills = result["skills"]
        .as_array()
        .unwrap_or_else(|| panic!("no skills in {result:#}"));
    let pairs: Vec<_> = skills
        .iter()
        .map(|skill| {
            format!(
                "{} {}",
                skill["name"].as_str().unwrap(),
                skill["status"].as_str().unwrap()
            )
        })
        .collect();
    pairs.join(", ")
}
