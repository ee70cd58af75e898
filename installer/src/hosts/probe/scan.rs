//! The skills on disk, searched for as a host does.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::{self, FILE_NAME, FRONT_MATTER_LIMIT, Repair, SkillFile};
use walkdir::{DirEntry, WalkDir};

use super::Wanted;
use crate::hosts::{Flaw, Scan, ScannedRoot};

const NAME_LIMIT: usize = 64;

/// One folder, however many links lead to it.
#[derive(Debug, Default)]
pub(super) struct Skill {
    /// The name in its `SKILL.md`, else the folder's.
    pub(super) name: String,
    pub(super) real: PathBuf,
    /// The paths by which the host reaches the folder. Never empty.
    pub(super) routes: Vec<Route>,
    /// Why this host cannot load it.
    pub(super) obstacle: Option<String>,
    /// A flaw that this host is not known to mind.
    pub(super) suspicion: Option<String>,
    /// Whether it asks to be left out of the slash commands, at least at first.
    pub(super) is_no_command: bool,
}

#[derive(Debug)]
pub(super) struct Route {
    pub(super) folder: PathBuf,
    pub(super) is_personal: bool,
}

impl Skill {
    pub(super) fn folder(&self) -> &Path {
        &self.routes[0].folder
    }
}

pub(super) fn scan(rules: &Scan, roots: &[ScannedRoot]) -> Vec<Skill> {
    let mut skills = Vec::<Skill>::new();
    for root in roots {
        let walk = WalkDir::new(&root.path).follow_links(true).max_depth(rules.depth + 1);
        let entries = walk.sort_by_file_name().into_iter().filter_entry(|entry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || rules.enters_hidden_folders || !is_hidden
        });
        for file in entries.flatten().filter(is_skill_file) {
            let folder = file.path().parent().unwrap_or(&root.path);
            let Ok(real) = loopx_platform::resolve(folder) else { continue };
            let route = Route { folder: folder.to_owned(), is_personal: root.is_personal };
            match skills.iter_mut().find(|known| known.real == real) {
                Some(known) => known.routes.push(route),
                None => skills.push(examine(rules, &file, real, route)),
            }
        }
    }
    skills
}

/// Adds what the lock files want and the scan did not find.
pub(super) fn add_missing(skills: &mut Vec<Skill>, wanted: &[Wanted]) {
    for Wanted { id, real_copy, served_at, is_personal } in wanted {
        let real = loopx_platform::resolve(served_at).unwrap_or_else(|_| served_at.clone());
        if skills.iter().any(|skill| skill.real == real) {
            continue;
        }
        let sync = if *is_personal { "loopx skills sync --global" } else { "loopx skills sync" };
        let obstacle = if served_at.join(FILE_NAME).is_file() {
            "the agent does not search there when it starts in this folder".to_owned()
        } else if real_copy.join(FILE_NAME).is_file() {
            format!("the link or copy for this agent is missing; run `{sync}`")
        } else {
            format!("it is in the lock file but not installed; run `{sync}`")
        };
        skills.push(Skill {
            name: id.to_string(),
            real,
            routes: vec![Route { folder: served_at.clone(), is_personal: *is_personal }],
            obstacle: Some(obstacle),
            ..Skill::default()
        });
    }
}

/// Deeper down, a `skill.md` is more likely a page of some skill than a misspelled `SKILL.md`.
fn is_skill_file(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.file_type().is_file()
        && (name == FILE_NAME || entry.depth() == 2 && name.eq_ignore_ascii_case(FILE_NAME))
}

fn examine(rules: &Scan, file: &DirEntry, real: PathBuf, route: Route) -> Skill {
    let parsed = read_head(file.path());
    let (rejected, forgiven): (Vec<_>, Vec<_>) = flaws(file, parsed.as_ref())
        .into_iter()
        .partition(|(flaw, _)| rules.rejects.contains(flaw));
    let first = |flaws: Vec<(Flaw, String)>| flaws.into_iter().next().map(|(_, words)| words);
    let parsed = parsed.ok();
    let is_no_command = parsed.as_ref().is_some_and(|parsed| {
        let header = parsed.text.lines().skip(1).take_while(|line| line.trim_end() != "---");
        header.filter_map(|line| line.split_once(':')).any(|(key, value)| {
            key == "paths" || key == "user-invocable" && value.contains("false")
        })
    });
    let folder_name = || route.folder.file_name().map(OsStr::to_string_lossy).unwrap_or_default();
    Skill {
        name: parsed.and_then(|parsed| parsed.name).unwrap_or_else(|| folder_name().into_owned()),
        real,
        routes: vec![route],
        obstacle: first(rejected),
        suspicion: first(forgiven),
        is_no_command,
    }
}

fn flaws(file: &DirEntry, read: Result<&SkillFile, &String>) -> Vec<(Flaw, String)> {
    let mut flaws = Vec::new();
    let mut note = |flaw, words: &str| flaws.push((flaw, format!("its `{FILE_NAME}` {words}")));
    if file.file_name() != FILE_NAME {
        note(Flaw::FileName, &format!("is spelled `{}`", file.file_name().display()));
    }
    if file.path_is_symlink() {
        note(Flaw::Linked, "is a link");
    }
    match read {
        Err(cause) => note(Flaw::FrontMatter, &format!("cannot be used: {cause}")),
        Ok(read) => {
            for repair in &read.repairs {
                match repair {
                    Repair::ByteOrderMark => {
                        note(Flaw::ByteOrderMark, "starts with a byte order mark")
                    }
                    Repair::Utf16 => note(Flaw::Encoding, "is UTF-16"),
                    Repair::BareReturns => note(Flaw::Encoding, "has CR line ends"),
                    Repair::LeadingBlanks => note(Flaw::LeadingBlanks, "has blanks before `---`"),
                }
            }
            match &read.name {
                None => note(Flaw::NoName, "has no `name`"),
                Some(name) if name.chars().count() > NAME_LIMIT => {
                    note(Flaw::LongName, &format!("has a `name` of over {NAME_LIMIT} characters"))
                }
                Some(_) => {}
            }
            if read.description.is_none() {
                note(Flaw::NoDescription, "has no `description`");
            }
        }
    }
    flaws
}

fn read_head(file: &Path) -> Result<SkillFile, String> {
    let mut head = Vec::new();
    fs_err::File::open(file)
        .and_then(|file| file.take(2 * FRONT_MATTER_LIMIT as u64).read_to_end(&mut head))
        .map_err(|error| error.to_string())?;
    // The cut may fall inside a character.
    skill_file::read(&head)
        .or_else(|_| skill_file::read(String::from_utf8_lossy(&head).as_bytes()))
        .map_err(|unusable| unusable.to_string())
}
