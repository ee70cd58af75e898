//! The package that holds a binary, and the command of its manager that upgrades it.

use std::path::{Path, PathBuf};

use url::Url;

/// The name of the wheel and of the npm package. On PyPI, `loopx` is another program.
const NAME: &str = "loopx-rs";

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Package {
    /// Such as `pip` or `Homebrew`.
    pub manager: &'static str,
    /// The words of the command that upgrades it, or else what the user must do.
    pub upgrade: Result<Vec<String>, &'static str>,
    /// The manager has no source on record, so it asks PyPI unless the user's settings name another.
    pub may_ask_pypi: bool,
    /// Where the binary is after an upgrade.
    pub program: PathBuf,
}

impl Package {
    /// `program` has its links resolved. `None` where no manager that is known here has it.
    pub fn of(program: &Path) -> Option<Self> {
        let prefix = program.ancestors().nth(2)?;
        let found = |manager, upgrade| {
            Some(Self { manager, upgrade, may_ask_pypi: false, program: program.to_owned() })
        };
        if let Some(keg) = program.ancestors().find(|it| it.ends_with("Cellar/loopx")) {
            let program = keg.ancestors().nth(2)?.join("opt/loopx/bin/loopx");
            return Some(Self {
                manager: "Homebrew",
                may_ask_pypi: false,
                upgrade: Ok(words(&["brew", "upgrade", "loopx"])),
                program,
            });
        } else if program.ancestors().any(|it| it.ends_with(Path::new("node_modules").join(NAME))) {
            return found(
                "npm",
                Err("install the newer `loopx-rs` with npm, which also refreshes the skills"),
            );
        }
        let Some(record) = wheel_record(prefix) else {
            return found("Cargo", cargo_upgrade(prefix)?);
        };
        let manager =
            match fs_err::read_to_string(record.join("INSTALLER")).unwrap_or_default().trim() {
                _ if prefix.join("pipx_metadata.json").exists() => "pipx",
                "uv" => "uv",
                _ => "pip",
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
            "pipx" => words(&["pipx", "upgrade", NAME]),
            "uv" if prefix.join("uv-receipt.toml").exists() => {
                words(&["uv", "tool", "upgrade", NAME])
            }
            "uv" => words(&["uv", "pip", "install", "--python", &python, "--upgrade", NAME]),
            // Without a Python beside it, it is among the user's own packages.
            _ if Path::new(&python).is_relative() => {
                words(&[&python, "-m", "pip", "install", "--user", "--upgrade", NAME])
            }
            _ => words(&[&python, "-m", "pip", "install", "--upgrade", NAME]),
        });
        let receipts = ["uv-receipt.toml", "pipx_metadata.json"]
            .map(|it| fs_err::read_to_string(prefix.join(it)).unwrap_or_default());
        Some(Self {
            manager,
            upgrade,
            may_ask_pypi: !Self::names_an_index(&receipts.concat()),
            program: program.to_owned(),
        })
    }

    /// Whether the settings of a Python installer say where it is to look for packages.
    pub fn names_an_index(settings: &str) -> bool {
        ["find-links", "index-url", "index = "].iter().any(|it| settings.contains(it))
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

/// `cargo install` from the source that Cargo recorded, as `"loopx 0.1.0 (git+URL#COMMIT)"`.
fn cargo_upgrade(root: &Path) -> Option<Result<Vec<String>, &'static str>> {
    let crates = fs_err::read_to_string(root.join(".crates.toml")).ok()?;
    let line = crates.lines().find(|it| it.starts_with("\"loopx "))?;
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
