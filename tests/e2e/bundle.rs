//! Arranging and reading an install of the bundled skills.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::home::{CODEX_ROOT, Home};
use crate::tree::{Node, contents};

pub(crate) const BUNDLED: [&str; 4] =
    ["loopx", "loopx-project", "loopx-self-repair", "loopx-skills"];
pub(crate) const INSTALL: &str = "workflow-skills --install";
pub(crate) const UNINSTALL: &str = "workflow-skills --uninstall";
pub(crate) const CHECK: &str = "workflow-skills --check";

pub(crate) const MANIFEST: &str = ".codex/skills/.loopx-skill-install.json";
pub(crate) const LEDGER: &str = ".codex/skills/.loopx-skills.json";
pub(crate) const LOCK_FILE: &str = ".loopx-workflow-skills.lock";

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
