//! What the user does to a place by hand. The user only ever adds lines.

use std::io::Write;
use std::path::{Path, PathBuf};

use fs_err::OpenOptions;
use loopx_platform::{Disk, Op, RealDisk};
use serde_json::{Value, json};

use super::site::{COPIES, REAL, ROOTS, Site};
use crate::disk::Ground;
use crate::image::{Image, write};
use crate::world::WORK;

/// Starts each line of the user's. Such a line can also pass for the name of a host.
pub(super) const MINE: &str = "mine-";

/// The names of the local files in a skill, which are the user's and count as no edit.
pub(super) const LOCAL: [&str; 2] = [".env", "node_modules"];

/// Where a line goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    /// A file of the real copy.
    Skill(&'static str),
    /// The `SKILL.md` in a host's copy.
    Copy,
    /// A package in `node_modules`, with a link to it where the ground can hold one.
    Package,
    /// The lock file, as a host that its first skill is excluded from.
    Lock,
    Patch,
    /// The end of each marked file.
    Marked,
    /// Each marked file that still has conflict markers; the line replaces them.
    Resolution,
}

impl Target {
    /// Writes `line` to this target, and says whether the target exists.
    pub(super) fn write(self, site: &Site, skill: &str, line: &str) -> bool {
        assert!(line.starts_with(MINE));
        let (real, copy) = (site.skill(REAL, skill), site.skill(COPIES, skill));
        match self {
            Self::Skill(file) => real.is_dir() && append(&real.join(file), line),
            Self::Copy => {
                copy.is_dir() && !copy.is_symlink() && append(&copy.join("SKILL.md"), line)
            }
            Self::Package => real.is_dir() && install_package(site, &real, line),
            Self::Lock => exclude_host(&site.lock_file(), line),
            Self::Patch => site.patch(skill).is_file() && append(&site.patch(skill), line),
            Self::Marked => {
                marked_files(site, skill).iter().filter(|it| append(it, line)).count() > 0
            }
            Self::Resolution => {
                marked_files(site, skill).iter().filter(|it| resolve(it, line)).count() > 0
            }
        }
    }
}

/// Writes a skill `jam` into `root`, unless something has that name. Says whether it did.
pub(super) fn hand_write(site: &Site, root: &str, line: &str) -> bool {
    let folder = site.skill(root, "jam");
    let is_free = folder.symlink_metadata().is_err();
    if is_free {
        write(
            &folder.join("SKILL.md"),
            &format!("---\nname: jam\ndescription: Mine.\n---\n{line}\n"),
        );
    }
    is_free
}

/// Whether a path in a skill is among the [`LOCAL`] ones.
pub(super) fn is_local(inner: &str) -> bool {
    inner.split('/').any(|name| LOCAL.contains(&name))
}

fn append(path: &Path, line: &str) -> bool {
    let mut file = OpenOptions::new().create(true).append(true).open(path).unwrap();
    writeln!(file, "{line}").unwrap();
    true
}

fn install_package(site: &Site, skill: &Path, line: &str) -> bool {
    let modules = skill.join("node_modules");
    write(&modules.join(line).join("cli.js"), &format!("{line}\n"));
    // Windows may lack the right to link to a file.
    if cfg!(unix) && site.ground != Ground::NoLinks {
        let (target, path) = (Path::new("..").join(line).join("cli.js"), modules.join(".bin"));
        fs_err::create_dir_all(&path).unwrap();
        RealDisk.apply(Op::Link { target: &target, path: &path.join(line) }).unwrap();
    }
    true
}

fn exclude_host(lock_file: &Path, host: &str) -> bool {
    let Ok(text) = fs_err::read_to_string(lock_file) else { return false };
    let mut lock: Value = serde_json::from_str(&text).unwrap();
    let first = lock["skills"].as_object_mut().unwrap().values_mut().next();
    let Some(Value::Object(entry)) = first else { return false };
    let hosts = entry.entry("excluded_hosts").or_insert(json!([]));
    hosts.as_array_mut().unwrap().push(host.into());
    write(lock_file, &format!("{lock:#}\n"));
    true
}

/// The marked files of the real copy and of the hosts' copies, at the paths that a report would
/// name.
fn marked_files(site: &Site, skill: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for root in ROOTS {
        let shelf = site.top.join(root).with_file_name(WORK).join("skills/conflicts-v1");
        let names = Image::of(&shelf).0.into_keys();
        let own = names.filter(|name| name.starts_with(skill) && name.ends_with(".conflict"));
        files.extend(own.map(|name| shelf.join(name)));
    }
    files
}

/// Keeps every side of the conflict, and adds `line`.
fn resolve(marked: &Path, line: &str) -> bool {
    let text = fs_err::read_to_string(marked).unwrap();
    let kept: String =
        text.split_inclusive('\n').filter(|it| !it.starts_with(['<', '|', '=', '>'])).collect();
    let is_open = kept != text && !text.contains("loopx: take");
    if is_open {
        write(marked, &format!("{kept}{line}\n"));
    }
    is_open
}
