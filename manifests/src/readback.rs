//! The readback manifest and the version marker, which the Python LoopX reads and writes too.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Hasher, RelPath, SkillId, Stored};

pub const MANIFEST_FILE: &str = ".loopx-skill-install.json";
pub const MARKER_FILE: &str = ".loopx-skill-version.json";

/// Tells our manifest from the Python LoopX's, which ignores the key and never writes it.
const IMPLEMENTATION: &str = "loopx-rs";

/// Who ran the install.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Cli,
    Bootstrap,
}

impl Owner {
    pub const ALL: [Self; 2] = [Self::Cli, Self::Bootstrap];

    /// The values of `owner` and `integration_mode`.
    fn keys(self) -> (&'static str, &'static str) {
        match self {
            Self::Cli => ("loopx_workflow_skills_cli", "python_distribution_cli"),
            Self::Bootstrap => ("loopx_install_script", "fixed_install_script"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    schema_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    implementation: Option<String>,
    #[serde(default)]
    owner: String,
    #[serde(default)]
    pub integration_mode: String,
    #[serde(default)]
    pub loopx_version: String,
    #[serde(default)]
    pub installed_at: String,
    pub materialized_skill_ids: Vec<SkillId>,
    #[serde(default)]
    pub source: Source,
    pub skills: Skills,
}

impl Stored for Manifest {
    const FAMILY: &'static str = "loopx_skill_install_readback";
    const VERSION: u32 = 1;
}

/// Where the bundled skills came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    pub kind: Option<String>,
    pub revision: Option<String>,
    pub revision_kind: Option<String>,
    pub git_dirty: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skills {
    pub digest: String,
    pub items: BTreeMap<SkillId, Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub available: bool,
    pub file_count: usize,
    pub sha256: Digest,
}

impl Item {
    /// `files` must come in [`RelPath`] order.
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a RelPath, Digest)>) -> Self {
        let (mut hasher, mut file_count) = (Hasher::default(), 0);
        for (path, digest) in files {
            hasher.update(format!("{path}\0{digest}\n"));
            file_count += 1;
        }
        Self { available: true, file_count, sha256: hasher.finish() }
    }
}

impl Skills {
    pub fn new(items: BTreeMap<SkillId, Item>) -> Self {
        Self { digest: items_digest(&items), items }
    }

    pub fn digest_is_valid(&self) -> bool {
        self.digest == items_digest(&self.items)
    }
}

/// The digest of `items` as Python's `json.dumps(items, sort_keys=True)` spells them. Skill
/// names need no escaping.
fn items_digest(items: &BTreeMap<SkillId, Item>) -> String {
    let entry = |(id, Item { available, file_count, sha256 }): (&SkillId, &Item)| {
        format!(
            r#""{id}": {{"available": {available}, "file_count": {file_count}, "sha256": "{sha256}"}}"#
        )
    };
    let entries: Vec<_> = items.iter().map(entry).collect();
    Digest::of(format!("{{{}}}", entries.join(", ")).as_bytes()).to_string()
}

impl Manifest {
    /// A manifest of ours that lists no skill yet.
    pub fn new(owner: Owner, version: &str, source: Source, installed_at: String) -> Self {
        let (owner, integration_mode) = owner.keys();
        Self {
            schema_version: Self::schema_version(),
            implementation: Some(IMPLEMENTATION.to_owned()),
            owner: owner.to_owned(),
            integration_mode: integration_mode.to_owned(),
            loopx_version: version.to_owned(),
            installed_at,
            materialized_skill_ids: Vec::new(),
            source,
            skills: Skills::new(BTreeMap::new()),
        }
    }

    #[must_use]
    pub fn listing(mut self, items: BTreeMap<SkillId, Item>) -> Self {
        self.materialized_skill_ids = items.keys().cloned().collect();
        self.skills = Skills::new(items);
        self
    }

    pub fn is_ours(&self) -> bool {
        self.implementation.as_deref() == Some(IMPLEMENTATION)
    }

    /// `None` where `owner` and `integration_mode` are not one of the known pairs.
    pub fn owner(&self) -> Option<Owner> {
        Owner::ALL.into_iter().find(|owner| owner.keys() == (&self.owner, &self.integration_mode))
    }
}

/// The file in each bundled skill that says which version wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marker {
    integration_mode: String,
    loopx_version: String,
    owner: String,
    schema_version: String,
    skill_id: SkillId,
}

impl Stored for Marker {
    const FAMILY: &'static str = "loopx_installed_skill_version";
    const VERSION: u32 = 0;
}

impl Marker {
    pub fn new(skill_id: &SkillId, owner: Owner, version: &str) -> Self {
        let (owner, integration_mode) = owner.keys();
        Self {
            integration_mode: integration_mode.to_owned(),
            loopx_version: version.to_owned(),
            owner: owner.to_owned(),
            schema_version: Self::schema_version(),
            skill_id: skill_id.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(files: &[(&str, &str)]) -> Item {
        let sorted: BTreeMap<RelPath, Digest> = files
            .iter()
            .map(|(path, text)| (path.parse().unwrap(), Digest::of(text.as_bytes())))
            .collect();
        Item::of(sorted.iter().map(|(path, digest)| (path, *digest)))
    }

    /// The digests that the Python LoopX 2.1.1 gives these files.
    #[test]
    fn digests_match_the_python_loopx() {
        let mut files = vec![
            ("é.txt", "four\n"),
            ("a-b", "three\n"),
            ("a/b", "two\n"),
            ("SKILL.md", "one\n"),
            (".hidden", ""),
        ];
        let demo = item(&files);
        assert_eq!(demo.file_count, 5);
        assert_eq!(
            demo.sha256.to_string(),
            "1e2dd3fb823c0b3b992542bae395c6a7307ee3ba0912f8bba87d3028bdae85e7"
        );
        assert_eq!(
            Skills::new([("demo".parse().unwrap(), demo)].into()).digest,
            "d4fde93ea9b5e73acc4b1b7dbd3f981496dbc38dea8749d5e90094fa7f4ee08d"
        );
        files.push(("link", "two\n"));
        assert_eq!(
            item(&files).sha256.to_string(),
            "5169de062075f8b2e5c241b539e292f12e143ab8513e6a3561cb437fdab4330b"
        );
    }
}
