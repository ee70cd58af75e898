//! Arranging and reading a home in which Ego is installed.

use std::fs;
use std::path::{Path, PathBuf};

use loopx_platform::{Disk, Op, RealDisk, resolve};
use serde_json::Value;

use crate::bundle::INSTALL;
use crate::home::Home;

pub(crate) const PERSONAL: &str = ".codex/skills/ego-browser";
pub(crate) const SHARED: &str = ".agents/skills/ego-browser";
/// Ego's stable link, which leads to [`BUNDLE`].
pub(crate) const VENDOR: &str = ".local/share/ego/ego-skills";
pub(crate) const BUNDLE: &str = "Ego.app/skill";
pub(crate) const MARKER: &str = ".loopx-ego-skill.json";
pub(crate) const POLICY_HEADING: &str = "\n\n## LoopX: continuing an authorized browser task\n";

/// Makes `inner` an absolute link to `target`, in place of whatever is there.
pub(crate) fn link(home: &Home, inner: &str, target: &str) {
    let path = &home.path(inner);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    unlink(home, inner);
    RealDisk.apply(Op::Link { target: &home.path(target), path }).unwrap();
}

pub(crate) fn unlink(home: &Home, inner: &str) {
    RealDisk.apply(Op::Remove(&home.path(inner))).unwrap();
}

/// Whether `inner` is a link that names `target` itself, rather than a way to it.
pub(crate) fn leads_to(home: &Home, inner: &str, target: &str) -> bool {
    let spelled = |path: &Path| -> Option<PathBuf> {
        Some(resolve(path.parent()?).ok()?.join(path.file_name()?))
    };
    loopx_platform::read_link(&home.path(inner))
        .is_ok_and(|found| found.is_absolute() && spelled(&found) == spelled(&home.path(target)))
}

pub(crate) fn upstream(version: u32) -> String {
    format!("---\nname: ego-browser\ndescription: Drives Ego.\n---\nGuide {version}.\n")
}

/// Installs or upgrades Ego, without giving its skill to any host.
pub(crate) fn ship(home: &Home, version: u32) {
    unlink(home, BUNDLE);
    home.write(&format!("{BUNDLE}/SKILL.md"), upstream(version));
    home.write(&format!("{BUNDLE}/references/api-{version}.md"), "Calls.\n");
    link(home, VENDOR, BUNDLE);
}

/// A home as Ego's installer leaves it, with its link under each of `entries`.
pub(crate) fn with_ego(entries: &[&str]) -> Option<Home> {
    crate::needs::outside_wine("links")?;
    let home = Home::new();
    ship(&home, 1);
    for entry in entries {
        link(&home, entry, VENDOR);
    }
    Some(home)
}

/// A home with our copy in the personal root, and the shared alias to it.
pub(crate) fn refreshed() -> Option<Home> {
    let home = with_ego(&[PERSONAL, SHARED])?;
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    Some(home)
}

#[track_caller]
pub(crate) fn report(home: &Home, line: &str, code: i32) -> Value {
    home.json(line, code)["ego_browser"].take()
}

#[track_caller]
pub(crate) fn status(home: &Home, line: &str, code: i32) -> String {
    report(home, line, code)["status"].as_str().unwrap().to_owned()
}
