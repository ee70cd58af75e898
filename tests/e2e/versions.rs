//! A pack of three skills in numbered versions, for tests that upgrade one.

use std::path::{Path, PathBuf};

use crate::home::{Home, ROOT};
use crate::tree::contents;

pub(crate) const SKILLS: [&str; 3] = ["cocoa", "coffee", "tea"];
pub(crate) const ADD: &str = "skills add pack";

/// Replaces the folder `pack`. Each version changes, adds and drops a file in every skill.
pub(crate) fn release(home: &Home, version: u32) {
    if home.path("pack").exists() {
        home.delete("pack");
    }
    for skill in SKILLS {
        home.skill(&format!("pack/{skill}"), &format!("Version {version}."));
        home.write(&format!("pack/{skill}/recipes/{version}.md"), skill);
    }
}

/// Installs version 1, and releases version 2.
pub(crate) fn before_an_upgrade(home: &Home) {
    release(home, 1);
    home.json(ADD, 0);
    release(home, 2);
}

#[track_caller]
pub(crate) fn assert_current(home: &Home) {
    for skill in SKILLS {
        assert_eq!(
            contents(&home.path(ROOT).join(skill)),
            contents(&home.path("pack").join(skill))
        );
    }
    home.json("skills verify", 0);
}

/// Every `SKILL.md` that a host could find, however deep it scans.
pub(crate) fn skill_files(root: &Path) -> Vec<PathBuf> {
    let is_skill_file = |path: &PathBuf| path.file_name().unwrap().eq_ignore_ascii_case("SKILL.md");
    contents(root).into_keys().filter(is_skill_file).collect()
}
