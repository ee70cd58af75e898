//! What one build of loopx ships, and the trees that it installs from that.

use std::collections::BTreeMap;

use loopx_manifests::ledger::EntrySettings;
use loopx_manifests::readback::{MARKER_FILE, Marker, Owner, Source};
use loopx_manifests::{CliName, RelPath, SkillId, Stored, skill_file};

use super::ENTRY_SKILL;
use crate::tree::{WantedFile, WantedTree};

/// In the entry skill's folder: the template of its `SKILL.md`, and the text for each host.
const TEMPLATE: &str = "entry.md";
const HOSTS: &str = "hosts/";
const UNBOUND: &str = "unbound";
/// Keeps Codex from invoking the entry on its own. A bound host has its own rules.
const CODEX_METADATA: &str = "agents/openai.yaml";

/// A folder of templates, not a skill. Each part in it makes one skill, `loopx-global-TOPIC`.
const GLOBAL: &str = "loopx-global";
const GLOBAL_TEMPLATE: &str = "command.md";
/// `TOPIC.md`: the description, an empty line, and what to tell the user.
const GLOBAL_PARTS: &str = "parts/";

#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub version: &'static str,
    /// The git commit, where the build knew it.
    pub revision: Option<&'static str>,
    pub dirty: Option<bool>,
    pub files: &'static [EmbeddedFile],
}

#[derive(Clone, Copy, Debug)]
pub struct EmbeddedFile {
    /// The skill's name, `/`, and the path inside it.
    pub path: &'static str,
    pub bytes: &'static [u8],
    pub executable: bool,
}

impl Build {
    /// The `kind` that reports give for the source of the bundled skills.
    pub const KIND: &str = "bundled";

    /// The names of the bundled skills, sorted.
    pub fn skill_ids(&self) -> Vec<SkillId> {
        let mut ids: Vec<_> = self.each_file().map(|(id, ..)| id).collect();
        ids.extend(self.global_parts().map(|(id, ..)| id));
        ids.sort();
        ids.dedup();
        ids
    }

    pub(super) fn revision(&self) -> &'static str {
        self.revision.unwrap_or(self.version)
    }

    pub(super) fn source(&self) -> Source {
        Source {
            kind: Some(Self::KIND.into()),
            revision: Some(self.revision().into()),
            revision_kind: Some(
                if self.revision.is_some() { "git_commit" } else { "package_version" }.into(),
            ),
            git_dirty: self.dirty,
        }
    }

    pub(super) fn trees(
        &self,
        owner: Owner,
        settings: &EntrySettings,
    ) -> BTreeMap<SkillId, WantedTree> {
        let mut trees = BTreeMap::<SkillId, WantedTree>::new();
        for (id, name, file) in self.each_file() {
            let (name, wanted) = match (id.as_str(), name) {
                (ENTRY_SKILL, TEMPLATE) => (
                    skill_file::FILE_NAME,
                    WantedFile::of(self.entry_text(file, settings).into_bytes(), false),
                ),
                (ENTRY_SKILL, CODEX_METADATA) if settings.host_surface.is_some() => continue,
                (ENTRY_SKILL, _) if name.starts_with(HOSTS) => continue,
                _ => (name, WantedFile::of(file.bytes, file.executable)),
            };
            trees.entry(id).or_default().files.insert(inner_path(name), wanted);
        }
        for (id, topic, part) in self.global_parts() {
            let tree = self.global_tree(&id, topic, part, settings);
            trees.insert(id, tree);
        }
        for (id, tree) in &mut trees {
            tree.files.insert(
                inner_path(MARKER_FILE),
                WantedFile::of(Marker::new(id, owner, self.version).render(), false),
            );
        }
        trees
    }

    fn entry_text(&self, template: &EmbeddedFile, settings: &EntrySettings) -> String {
        let host = settings.host_surface.map_or(UNBOUND, |host| host.as_str());
        let host_file = format!("{ENTRY_SKILL}/{HOSTS}{host}.md");
        let host_text = self
            .files
            .iter()
            .find(|file| file.path == host_file)
            .map_or(&[][..], |file| file.bytes);
        fill(template, &[("{{host}}", &String::from_utf8_lossy(host_text))], settings)
    }

    fn global_tree(
        &self,
        id: &SkillId,
        topic: &str,
        part: &EmbeddedFile,
        settings: &EntrySettings,
    ) -> WantedTree {
        let part = String::from_utf8_lossy(part.bytes);
        let (description, body) = part.split_once('\n').unwrap_or((&part, ""));
        let values = [
            ("{{name}}", id.as_str()),
            ("{{topic}}", topic),
            ("{{description}}", description),
            ("{{part}}", body),
        ];
        let mut tree = WantedTree::default();
        for (name, file) in self.global_files().filter(|(name, _)| !name.starts_with(GLOBAL_PARTS))
        {
            let name = if name == GLOBAL_TEMPLATE { skill_file::FILE_NAME } else { name };
            let text = fill(file, &values, settings);
            tree.files.insert(inner_path(name), WantedFile::of(text.into_bytes(), false));
        }
        tree
    }

    /// The skill that each part makes, and its topic.
    fn global_parts(&self) -> impl Iterator<Item = (SkillId, &'static str, &'static EmbeddedFile)> {
        self.global_files().filter_map(|(name, file)| {
            let topic = name.strip_prefix(GLOBAL_PARTS)?.strip_suffix(".md")?;
            Some((format!("{GLOBAL}-{topic}").parse().ok()?, topic, file))
        })
    }

    fn global_files(&self) -> impl Iterator<Item = (&'static str, &'static EmbeddedFile)> {
        self.files
            .iter()
            .filter_map(|file| Some((file.path.strip_prefix(GLOBAL)?.strip_prefix('/')?, file)))
    }

    fn each_file(&self) -> impl Iterator<Item = (SkillId, &'static str, &'static EmbeddedFile)> {
        self.files.iter().filter_map(|file| {
            let (folder, name) =
                file.path.split_once('/').filter(|(folder, _)| *folder != GLOBAL)?;
            Some((folder.parse().ok()?, name, file))
        })
    }
}

fn fill(template: &EmbeddedFile, values: &[(&str, &str)], settings: &EntrySettings) -> String {
    let mut text = String::from_utf8_lossy(template.bytes).into_owned();
    for (placeholder, value) in values {
        text = text.replace(placeholder, value.trim());
    }
    let program = settings.cli_bin.as_ref().map_or("loopx", CliName::as_str);
    // The user's text goes in last, so that nothing in it is taken for a placeholder.
    text.replace("{{cli}}", &loopx_platform::shell_command([program]))
}

fn inner_path(name: &str) -> RelPath {
    name.parse().expect("embedded paths are relative")
}
