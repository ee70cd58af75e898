//! Where authors put the skills that they offer. They test against Vercel's `skills`, so these are
//! the folders in which that looks, in its order.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use loopx_manifests::{SkillId, lockfile, vercel};

use super::{Boundary, Candidate, plugins};
use crate::hosts::HOSTS;

const SKILLS_FOLDERS: [&str; 4] =
    ["skills", "skills/.curated", "skills/.experimental", "skills/.system"];
/// Each stands for the folder `.NAME/skills`.
const HOST_FOLDERS: &str = "agents claude cline codebuddy codex commandcode continue factory github goose \
    grok iflow junie kilo kilocode kimchi kiro minimax mux neovate opencode openhands pi posit/assistant \
    qoder roo trae windsurf zcode zencoder";
/// How far below those folders a skill may lie.
const DEPTH: usize = 3;
/// How far the search goes where those folders hold nothing.
const WIDE_DEPTH: usize = 5;
const BUILD_OUTPUT: [&str; 2] = ["dist", "build"];

pub(super) struct Convention<'a> {
    start: &'a Path,
    /// For each folder, its place in the order and how deep it is searched.
    folders: HashMap<PathBuf, (usize, usize)>,
    has_manifest: bool,
    /// The skills that the source's own lock files list.
    locked: BTreeSet<SkillId>,
}

impl<'a> Convention<'a> {
    /// The convention for a search from the folder `start` of the source.
    pub(super) fn at(boundary: &Boundary<'_>, start: &'a Path) -> Self {
        let of_hosts = HOST_FOLDERS.split(' ').map(|name| format!(".{name}/skills"));
        let deep = SKILLS_FOLDERS
            .map(String::from)
            .into_iter()
            .chain(of_hosts)
            .map(|it| (start.join(it), DEPTH));
        let of_plugins = plugins::search_folders(boundary, start);
        let has_manifest = of_plugins.is_some();
        let mut folders = HashMap::from([(start.to_owned(), (0, 1))]);
        let others = deep.chain(of_plugins.into_iter().flatten().map(|folder| (folder, 1)));
        for (order, (folder, depth)) in (1..).zip(others) {
            // A search that began at a link knows its skills by paths through that link.
            for spelling in
                boundary.real_inner(&folder).into_iter().flat_map(|real| [real, folder.clone()])
            {
                folders.entry(spelling).or_insert((order, depth));
            }
        }
        let lock_files = [vercel::Format::Project.file_name(), lockfile::FILE_NAME];
        let lock_files = BTreeSet::from([Path::new(""), start])
            .into_iter()
            .flat_map(|top| lock_files.map(|it| top.join(it)));
        let mut locked = BTreeSet::new();
        for lock in lock_files.filter_map(|path| boundary.json(&path)?.ok()) {
            let names = lock["skills"].as_object().into_iter().flat_map(|it| it.keys());
            locked.extend(names.filter_map(|name| SkillId::from_any_name(name)));
        }
        Self { start, folders, has_manifest, locked }
    }

    /// The place in the order of the first folder that offers `skill`. The start's own is 0.
    pub(super) fn rank(&self, skill: &Candidate) -> Option<usize> {
        let mut ranks = Vec::new();
        for (depth, folder) in skill.inner.ancestors().enumerate().skip(1).take(DEPTH) {
            ranks.extend(
                self.folders
                    .get(folder)
                    .filter(|(_, deepest)| depth <= *deepest)
                    .map(|(rank, _)| *rank),
            );
            if skill.holder.as_deref() == Some(folder)
                || BUILD_OUTPUT.iter().any(|name| folder.ends_with(name))
            {
                break;
            }
        }
        ranks.into_iter().min()
    }

    /// Whether a skill in `folder` would be offered.
    pub(super) fn searches(&self, folder: &Path) -> bool {
        let reaches =
            |(depth, above)| self.folders.get(above).is_some_and(|it| it.0 > 0 && depth <= it.1);
        folder.ancestors().enumerate().any(reaches)
    }

    /// Whether the author has used the convention at all.
    pub(super) fn is_followed(&self, skills: &[Candidate]) -> bool {
        self.has_manifest
            || skills.iter().any(|skill| self.rank(skill).is_some_and(|rank| rank > 0))
    }

    /// Whether the wider search would find `skill`, which follows where nothing else is found.
    pub(super) fn is_in_wide_search(&self, skill: &Candidate) -> bool {
        let below = skill.inner.strip_prefix(self.start).unwrap_or(&skill.inner);
        below.iter().count() <= WIDE_DEPTH
            && !below.iter().any(|name| BUILD_OUTPUT.iter().any(|it| name == *it))
    }

    /// Whether `skill` is for the source's own contributors: it says so, or they have installed it
    /// from elsewhere.
    pub(super) fn is_hidden(&self, skill: &Candidate) -> bool {
        let is_locked = || {
            [skill.id.clone(), skill.folder_id()]
                .iter()
                .flatten()
                .any(|id| self.locked.contains(id))
        };
        skill.inner != self.start && (skill.is_internal || is_in_host_folder(skill) && is_locked())
    }
}

/// Whether `skill` lies in a folder such as `.claude/skills`.
pub(super) fn is_in_host_folder(skill: &Candidate) -> bool {
    skill.inner.ancestors().skip(1).any(|folder| {
        folder.ends_with("skills")
            && folder.iter().any(|name| name.to_string_lossy().starts_with('.'))
    })
}

/// Whether `folder` is named like a folder of skills.
pub(in crate::source) fn holds_skills(folder: &Path) -> bool {
    SKILLS_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// Whether two folders of one name are builds of one skill: their paths differ in a host's name.
pub(super) fn are_builds(a: &Path, b: &Path) -> bool {
    let names_host = |name: &std::ffi::OsStr| {
        let name = name.to_string_lossy().to_ascii_lowercase();
        let mut known = HOST_FOLDERS.split(' ').chain(HOSTS.iter().map(|host| host.id));
        let is_called = |host: &str| {
            // Many hosts are named by a common word, so only the best known count inside a name.
            name == host
                || ["claude", "codex", "copilot", "cursor", "gemini", "opencode"]
                    .iter()
                    .any(|it| name.split(['-', '_']).any(|word| word == *it))
        };
        name.starts_with('.') && !holds_skills(&Path::new("skills").join(&name))
            || known.any(is_called)
    };
    let has_own_host = |one: &Path, other: &Path| {
        let folders = one.parent().into_iter().flatten();
        folders.filter(|name| !other.iter().any(|it| it == *name)).any(names_host)
    };
    has_own_host(a, b) || has_own_host(b, a)
}
