//! The package that holds a binary, and the command of its manager that upgrades it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;
use url::Url;

/// The name of the wheel and of the npm package. On PyPI, `loopx` is another program.
const NAME: &str = "loopx-rs";

/// Commands that print the folder where `uv tool` and pipx keep an environment for each program.
const TOOL_FOLDERS: [&[&str]; 2] = [
    &["uv", "tool", "dir", "--color", "never"],
    &["pipx", "environment", "--value", "PIPX_LOCAL_VENVS"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PackageManager {
    #[serde(rename = "Cargo")]
    Cargo,
    #[serde(rename = "Homebrew")]
    Homebrew,
    Npm,
    Pip,
    Pipx,
    Uv,
}

impl fmt::Display for PackageManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Package {
    pub manager: PackageManager,
    /// The words of the command that upgrades it, or else what the user must do.
    pub upgrade: Result<Vec<String>, &'static str>,
    /// What uv or pipx recorded of the install, which may say where to look for packages.
    pub record: String,
    /// Where the binary is after an upgrade.
    pub program: PathBuf,
}

impl Package {
    /// `program` has its links resolved. `None` where no manager that is known here has it.
    pub fn of(program: &Path) -> Option<Self> {
        use PackageManager::{Cargo, Homebrew, Npm, Pip, Pipx, Uv};
        let prefix = program.ancestors().nth(2)?;
        let found = |manager, upgrade| {
            Some(Self { manager, upgrade, record: String::new(), program: program.to_owned() })
        };
        if let Some(keg) = homebrew_keg(program) {
            let package = found(Homebrew, Ok(words(&["brew", "upgrade", "loopx"])))?;
            let program = keg.ancestors().nth(2)?.join("opt/loopx/bin/loopx");
            return Some(Self { program, ..package });
        } else if Self::npm_folder(program).is_some() {
            return found(
                Npm,
                Err("install the newer `loopx-rs` with npm, which also refreshes the skills"),
            );
        }
        let Some(record) = wheel_record(prefix) else {
            return found(Cargo, cargo_upgrade(prefix)?);
        };
        let manager =
            match fs_err::read_to_string(record.join("INSTALLER")).unwrap_or_default().trim() {
                _ if prefix.join("pipx_metadata.json").exists() => Pipx,
                "uv" => Uv,
                _ => Pip,
            };
        // The manager would look for the name in an index, where it may be someone else's.
        if record.join("direct_url.json").exists() {
            return found(
                manager,
                Err(
                    "it came from a file: install the newer wheel in the same way (pipx needs `--force`), and run `loopx hook post-upgrade`",
                ),
            );
        }
        let python = python_of(prefix, &record);
        let upgrade = Ok(match manager {
            Pipx => words(&["pipx", "upgrade", NAME]),
            Uv if prefix.join("uv-receipt.toml").exists() => {
                words(&["uv", "tool", "upgrade", NAME])
            }
            Uv => words(&["uv", "pip", "install", "--python", &python, "--upgrade", NAME]),
            // Without a Python beside it, it is among the user's own packages.
            _ if Path::new(&python).is_relative() => {
                words(&[&python, "-m", "pip", "install", "--user", "--upgrade", NAME])
            }
            _ => words(&[&python, "-m", "pip", "install", "--upgrade", NAME]),
        });
        let receipts = ["uv-receipt.toml", "pipx_metadata.json"]
            .map(|it| fs_err::read_to_string(prefix.join(it)).unwrap_or_default());
        Some(Self { manager, upgrade, record: receipts.concat(), program: program.to_owned() })
    }

    /// The package whose binary `program` is a copy of. On Windows, `uv tool` and pipx put a copy
    /// on `PATH`, and nothing beside it says so: this runs each of them, to ask for its folder.
    pub fn of_copy(program: &Path) -> Option<Self> {
        let (name, bytes) = (program.file_name()?, fs_err::read(program).ok()?);
        TOOL_FOLDERS.iter().find_map(|words| {
            let printed = Command::new(words[0]).args(&words[1..]).output().ok()?.stdout;
            let environment = Path::new(str::from_utf8(&printed).ok()?.trim_end()).join(NAME);
            let originals = ["bin", "Scripts"].map(|it| environment.join(it).join(name));
            let is_same = |path: &&PathBuf| fs_err::read(path).is_ok_and(|it| it == bytes);
            Self::of(originals.iter().filter(|it| it.is_absolute()).find(is_same)?)
        })
    }

    /// The folder of the npm package that holds `program`.
    pub fn npm_folder(program: &Path) -> Option<&Path> {
        program.ancestors().find(|it| it.ends_with(Path::new("node_modules").join(NAME)))
    }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs_err::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The wheel's `.dist-info` folder, in any of the layouts of a Python under `prefix`.
fn wheel_record(prefix: &Path) -> Option<PathBuf> {
    let is_named = |path: &Path, start| {
        path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(start))
    };
    let versions = entries(&prefix.join("lib")).filter(|it| is_named(it, "python"));
    let libraries = versions.chain([prefix.join("Lib"), prefix.to_owned()]);
    let sites =
        libraries.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name)));
    sites
        .flat_map(|it| entries(&it))
        .find(|it| is_named(it, "loopx_rs-") && it.extension().is_some_and(|it| it == "dist-info"))
}

/// The Python of that environment; else the name of the one that `record` is for.
fn python_of(prefix: &Path, record: &Path) -> String {
    let version = record.ancestors().nth(2).and_then(Path::file_name).and_then(|it| it.to_str());
    let name = version
        .filter(|it| it.starts_with("python3."))
        .unwrap_or(if prefix.join("bin").is_dir() { "python3" } else { "python" });
    let own = [
        prefix.join("bin").join(name),
        prefix.join("Scripts").join("python.exe"),
        prefix.join("python.exe"),
    ];
    own.iter().find(|it| it.exists()).map_or(name.into(), |it| it.to_string_lossy().into_owned())
}

/// The folder where Homebrew keeps each version, if `program` lies in it.
pub(super) fn homebrew_keg(program: &Path) -> Option<&Path> {
    program.ancestors().find(|it| it.ends_with("Cellar/loopx"))
}

/// Cargo's line on what it installed under `root`, as `"loopx 0.1.0 (git+URL#COMMIT)" = …`.
pub(super) fn cargo_record(root: &Path) -> Option<String> {
    let crates = fs_err::read_to_string(root.join(".crates.toml")).ok()?;
    crates.lines().find(|it| it.starts_with("\"loopx ")).map(str::to_owned)
}

/// `cargo install` from the source that Cargo recorded.
fn cargo_upgrade(root: &Path) -> Option<Result<Vec<String>, &'static str>> {
    let line = cargo_record(root)?;
    let (kind, address) = line.split_once(" (")?.1.rsplit_once(")\"")?.0.split_once('+')?;
    let mut url = Url::parse(address).ok()?;
    let mut command = words(&["cargo", "install", "--locked", "--root", &root.to_string_lossy()]);
    match kind {
        "path" => command.extend(words(&["--path", &url.to_file_path().ok()?.to_string_lossy()])),
        "git" => {
            command.extend(
                url.query_pairs().flat_map(|(flag, value)| [format!("--{flag}"), value.into()]),
            );
            url.set_query(None);
            url.set_fragment(None);
            command.extend(words(&["--git", url.as_str(), "loopx"]));
        }
        _ => {
            return Some(Err(
                "install it again from the registry that it came from, and run `loopx hook post-upgrade`",
            ));
        }
    }
    Some(Ok(command))
}
