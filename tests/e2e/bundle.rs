//! Arranging and reading an install of the bundled skills.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::home::{CODEX_ROOT, Home};
use crate::tree::{Node, contents};

/// Sorted. Other tests derive their lists and counts from this one.
pub(crate) const BUNDLED: &[&str] = &[
    "loopx",
    "loopx-global-gates",
    "loopx-global-risks",
    "loopx-global-summary",
    "loopx-global-todos",
    "loopx-project",
    "loopx-self-repair",
    "loopx-skills",
    "loopx-source-reading",
];
pub(crate) const COUNT: usize = BUNDLED.len();
pub(crate) const INSTALL: &str = "workflow-skills --install";
pub(crate) const UNINSTALL: &str = "workflow-skills --uninstall";
pub(crate) const CHECK: &str = "workflow-skills --check";

pub(crate) const MANIFEST: &str = ".codex/skills/.loopx-skill-install.json";
pub(crate) const LEDGER: &str = ".codex/skills/.loopx-skills.json";
pub(crate) const LOCK_FILE: &str = ".loopx-workflow-skills.lock";

pub(crate) fn all_but(names: &[&str]) -> Vec<&'static str> {
    BUNDLED.iter().copied().filter(|name| !names.contains(name)).collect()
}

/// The `loopx-global-*` skills.
pub(crate) fn global_commands() -> Vec<&'static str> {
    BUNDLED.iter().copied().filter(|name| name.starts_with("loopx-global-")).collect()
}

/// `usual` for each bundled skill. `unusual` replaces or adds some, or with `""` leaves them out.
pub(crate) fn each<'a>(
    usual: &'a str,
    unusual: &[(&'a str, &'a str)],
) -> BTreeMap<&'a str, &'a str> {
    let mut all: BTreeMap<_, _> = BUNDLED.iter().map(|&name| (name, usual)).collect();
    all.extend(unusual.iter().copied());
    all.retain(|_, text| !text.is_empty());
    all
}

/// [`each`] as lines of output, with the skill's name in place of `*`.
pub(crate) fn lines(usual: &str, unusual: &[(&str, &str)]) -> String {
    let lines = each(usual, unusual).into_iter().map(|(name, line)| line.replace('*', name));
    lines.collect::<Vec<_>>().join("\n")
}

/// [`each`] in the form of [`crate::home::statuses`].
pub(crate) fn listed(usual: &str, unusual: &[(&str, &str)]) -> String {
    let pairs = each(usual, unusual).into_iter().map(|(name, status)| format!("{name} {status}"));
    pairs.collect::<Vec<_>>().join(", ")
}

/// A home with the bundled skills in their default root.
pub(crate) fn installed() -> Home {
    let home = Home::new();
    home.json(INSTALL, 0);
    home
}

pub(crate) fn readback(home: &Home) -> Value {
    home.json("workflow-skills", 0)["before"].take()
}

pub(crate) fn stored(home: &Home, file: &str) -> Value {
    serde_json::from_str(&home.read(file)).unwrap()
}

/// Adds a line to a file of the default root, and gives its new text.
pub(crate) fn edit(home: &Home, file: &str) -> String {
    let file = format!("{CODEX_ROOT}/{file}");
    let text = home.read(&file) + "My own line.\n";
    home.write(&file, &text);
    text
}

/// The names in a root that are not hidden, sorted.
pub(crate) fn visible(root: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(root)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| !name.starts_with('.'))
        .collect();
    names.sort();
    names
}

/// What an undo must bring back: all of a root but its lock and its work folder.
pub(crate) fn restorable(root: &Path) -> BTreeMap<PathBuf, Node> {
    let mut all = contents(root);
    all.retain(|path, _| !path.starts_with(LOCK_FILE) && !path.starts_with(".loopx-work"));
    all
}
