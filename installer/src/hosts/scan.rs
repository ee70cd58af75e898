//! The skills on disk, searched for as a host does.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::{FILE_NAME, SkillFile};
use walkdir::{DirEntry, WalkDir};

use super::{Flaw, Flawed, Scan, ScannedRoot, flaws_of, read_head};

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
    /// Its `SKILL.md`, with no text but the front matter.
    pub(super) file: Option<SkillFile>,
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
    let (mut skills, mut by_real) = (Vec::<Skill>::new(), HashMap::<_, usize>::new());
    for root in roots {
        let walk = WalkDir::new(&root.path).follow_links(true).max_depth(rules.depth + 1);
        let entries = walk.sort_by_file_name().into_iter().filter_entry(|entry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let is_in_skill = || {
                entry.depth() > 1
                    && entry.file_type().is_dir()
                    && entry.path().with_file_name(FILE_NAME).is_file()
            };
            entry.depth() == 0
                || (rules.enters_hidden_folders || !is_hidden)
                    && (rules.enters_skills || !is_in_skill())
        });
        for file in entries.flatten().filter(is_skill_file) {
            let folder = file.path().parent().unwrap_or(&root.path);
            let Ok(real) = loopx_platform::resolve(folder) else { continue };
            let route = Route { folder: folder.to_owned(), is_personal: root.is_personal };
            let Some(&known) = by_real.get(&real) else {
                by_real.insert(real.clone(), skills.len());
                skills.push(examine(rules, file.path(), real, route));
                continue;
            };
            skills[known].routes.push(route);
        }
    }
    for skill in skills.iter_mut().filter(|_| rules.rejects.contains(&Flaw::LinkedFolder)) {
        if skill.routes.iter().all(|route| !route.is_personal && route.folder.is_symlink()) {
            skill.obstacle = Some("its folder is a link".into());
        }
    }
    skills
}

/// Deeper down, a `skill.md` is more likely a page of some skill than a misspelled `SKILL.md`.
fn is_skill_file(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.file_type().is_file()
        && (name == FILE_NAME || entry.depth() == 2 && name.eq_ignore_ascii_case(FILE_NAME))
}

fn examine(rules: &Scan, path: &Path, real: PathBuf, route: Route) -> Skill {
    let file = read_head(path);
    let (rejected, forgiven): (Vec<_>, Vec<_>) =
        flaws_of(path, file.as_ref()).into_iter().partition(|it| rules.rejects.contains(&it.flaw));
    let first = |flaws: Vec<Flawed>| Some(format!("its `{FILE_NAME}` {}", flaws.first()?.words));
    let mut file = file.ok();
    let is_no_command = file.as_ref().is_some_and(|file| {
        file.keys().iter().any(|(_, key)| {
            *key == "paths"
                || *key == "user-invocable" && file.fields()[key].to_string().contains("false")
        })
    });
    let folder_name = || route.folder.file_name().map(OsStr::to_string_lossy).unwrap_or_default();
    let name = file.as_ref().and_then(|it| it.name.clone());
    if let Some(SkillFile { text, .. }) = &mut file
        && let Some(end) = text.find("\n---")
    {
        text.truncate(end + "\n---".len());
        text.shrink_to_fit();
    }
    Skill {
        name: name.unwrap_or_else(|| folder_name().into_owned()),
        real,
        routes: vec![route],
        obstacle: first(rejected),
        suspicion: first(forgiven),
        is_no_command,
        file,
    }
}
