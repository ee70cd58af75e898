//! Embeds `skills/` with its modes, and notes which commit is being built.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

/// A change in any of these can make the checkout dirty.
const SOURCES: [&str; 9] = [
    "Cargo.lock",
    "Cargo.toml",
    "installer",
    "lifecycle",
    "manifests",
    "platform",
    "reader",
    "runtime",
    "skills",
];

fn main() -> Result<(), Box<dyn Error>> {
    let top = PathBuf::from(std::env::var("CARGO_MANIFEST_DIR")?);
    let revision = git(&top, &["rev-parse", "HEAD"]);
    let dirty = git(&top, &["status", "--porcelain", "--untracked-files=no"])
        .map(|changes| !changes.is_empty());
    let history =
        git(&top, &["rev-parse", "--git-path", "logs/HEAD"]).filter(|log| top.join(log).exists());
    for watched in SOURCES.into_iter().chain(history.as_deref()) {
        println!("cargo::rerun-if-changed={watched}");
    }
    let (version, files) = (version()?, embed(&top.join("skills"))?);
    let build = format!(
        "Build {{ version: {version:?}, revision: {revision:?}, dirty: {dirty:?}, files: &[{files}] }}"
    );
    #[allow(clippy::disallowed_methods, reason = "a build product, not a user's file")]
    fs_err::write(Path::new(&std::env::var("OUT_DIR")?).join("build.rs"), build)?;
    Ok(())
}

/// `LOOPX_BUILD_VERSION` names another version than the package's, as a release's tag does.
fn version() -> Result<String, std::env::VarError> {
    println!("cargo::rerun-if-env-changed=LOOPX_BUILD_VERSION");
    let named = std::env::var("LOOPX_BUILD_VERSION").ok().filter(|version| !version.is_empty());
    named.map_or_else(|| std::env::var("CARGO_PKG_VERSION"), Ok)
}

fn embed(skills: &Path) -> Result<String, Box<dyn Error>> {
    let mut code = String::new();
    for entry in WalkDir::new(skills).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() && entry.file_name() != ".DS_Store" {
            let parts: Vec<_> = entry
                .path()
                .strip_prefix(skills)?
                .iter()
                .map(|part| part.to_string_lossy())
                .collect();
            let (path, source) = (parts.join("/"), entry.path().to_string_lossy());
            let executable = loopx_platform::is_executable(&entry.metadata()?);
            writeln!(
                code,
                "EmbeddedFile {{ path: {path:?}, bytes: include_bytes!({source:?}), executable: {executable} }},"
            )?;
        }
    }
    Ok(code)
}

/// `None` outside a checkout of our own, as in a source archive unpacked inside another one.
fn git(top: &Path, arguments: &[&str]) -> Option<String> {
    if !top.join(".git").exists() {
        return None;
    }
    let output = Command::new("git")
        .arg("--no-optional-locks")
        .args(arguments)
        .current_dir(top)
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
