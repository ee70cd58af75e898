//! The receipt beside the launcher: what `loopx self install` put where.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Digest, EntryName, Stored};

pub const FILE_NAME: &str = ".loopx-install.json";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    schema_version: String,
    pub releases_dir: PathBuf,
    /// The releases that were installed as `loopx`, the current one first.
    pub releases: Vec<Release>,
    /// The release that is installed as `loopx-canary`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary: Option<Release>,
    /// Where updates come from.
    #[serde(default)]
    pub source: Source,
    /// False for a runtime that belongs to an app, whose updates touch no skill.
    pub manages_skills: bool,
    /// The text that was appended to each shell profile.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub profiles: BTreeMap<PathBuf, String>,
    /// Whether the launcher's folder was added to the user's `PATH` setting on Windows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_user_path: bool,
    /// The skills roots that were installed into.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub skills_dirs: BTreeSet<PathBuf>,
    /// Which of `skills_dirs` was the user's default. Updates reach it whatever `CODEX_HOME` is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_skills_dir: Option<PathBuf>,
    /// Folders and profiles that did not exist before, and are removed if they end up empty.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub created: BTreeSet<PathBuf>,
}

impl Stored for Receipt {
    const FAMILY: &'static str = "loopx_install_receipt";
    const VERSION: u32 = 1;
}

impl Receipt {
    pub fn new(releases_dir: PathBuf) -> Self {
        Self {
            schema_version: Self::schema_version(),
            releases_dir,
            releases: Vec::new(),
            canary: None,
            source: Source::default(),
            manages_skills: false,
            profiles: BTreeMap::new(),
            on_user_path: false,
            skills_dirs: BTreeSet::new(),
            default_skills_dir: None,
            created: BTreeSet::new(),
        }
    }

    /// Every release that has a folder.
    pub fn all_releases(&self) -> impl Iterator<Item = &Release> {
        self.releases.iter().chain(&self.canary)
    }

    pub fn binary(&self, release: &Release) -> PathBuf {
        let name = format!("loopx{}", std::env::consts::EXE_SUFFIX);
        self.releases_dir.join(release.id.as_str()).join(name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// The name of its folder: the version, and the start of the digest.
    pub id: EntryName,
    pub version: String,
    /// The digest of the binary.
    pub sha256: Digest,
}

/// Where updates come from. At most one field is set, and a stored URL holds no credentials.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release_url: Option<String>,
}
