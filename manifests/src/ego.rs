//! The marker in a managed copy of Ego's skill, which the Python LoopX reads and writes too.

use serde::{Deserialize, Serialize};

use crate::{Digest, RelPath};

pub const MARKER_FILE: &str = ".loopx-ego-skill.json";
/// Our `owner`, with the format's version. A copy with any other owner is not ours to touch.
const OWNER: &str = "loopx_ego_host_skill_v1";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marker {
    owner: String,
    pub loopx_version: String,
    pub source_sha256: String,
    pub policy_sha256: String,
    pub tree_sha256: String,
    /// Only we write this: a digest of the copy that ignores line ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_sha256: Option<Digest>,
    /// Only we write this, so that a change of mode in the source makes the copy stale.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub executables: Vec<RelPath>,
}

impl Marker {
    pub fn new(version: &str) -> Self {
        Self { owner: OWNER.into(), loopx_version: version.into(), ..Self::default() }
    }

    /// `None` where this is not the marker of a managed copy.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (text, _) = crate::text::decode(bytes).ok()?;
        serde_json::from_str(&text).ok().filter(|marker: &Self| marker.owner == OWNER)
    }

    pub fn render(&self) -> Vec<u8> {
        crate::stored::pretty(self)
    }
}
