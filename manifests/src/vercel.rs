//! The two lock files of Vercel's `skills`, which we read and never write, and the hash in them.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::Deserialize;

use crate::lockfile::each_once;
use crate::stored::{diagnose, text_of};
use crate::{FormatError, RelPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Project,
    Personal,
}

/// One skill in a lock file. Its other keys say nothing that we need.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object that describes a skill")]
pub struct Entry {
    pub source: String,
    pub source_type: String,
    pub source_url: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// The path of the `SKILL.md` in the source.
    pub skill_path: Option<String>,
    /// The hash of the skill's source folder when it was installed: a SHA-256, git's id of that
    /// tree, or empty.
    #[serde(rename = "computedHash", alias = "skillFolderHash")]
    pub hash: Option<String>,
}

impl Format {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Project => "skills-lock.json",
            Self::Personal => ".skill-lock.json",
        }
    }

    /// The entries by name. Accepts the same encodings as [`crate::Stored::parse`].
    pub fn parse(self, bytes: &[u8]) -> Result<BTreeMap<String, Entry>, FormatError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with `version` and `skills`")]
        struct Header {
            version: u64,
        }
        #[derive(Deserialize)]
        struct Lock {
            #[serde(deserialize_with = "each_once")]
            skills: BTreeMap<String, Entry>,
        }

        let text = text_of(bytes)?;
        let malformed = |error: serde_json::Error| diagnose(&text, &error);
        let Header { version } = serde_json::from_str(&text).map_err(malformed)?;
        let known = match self {
            Self::Project => 1,
            Self::Personal => 3,
        };
        let line = text.lines().position(|line| line.contains("\"version\"")).unwrap_or(0) + 1;
        match version.cmp(&known) {
            Ordering::Equal => Ok(serde_json::from_str::<Lock>(&text).map_err(malformed)?.skills),
            Ordering::Greater => {
                Err(FormatError::Newer(format!("version {version} (line {line})")))
            }
            Ordering::Less => Err(FormatError::Malformed(format!(
                "its version on line {line} is {version}, and only {known} can be read"
            ))),
        }
    }
}

/// The folder in which a skill of that name is installed.
pub fn folder_name(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").trim_matches(['.', '-']).to_owned()
}

/// Whether an install leaves this file of the source out.
pub fn is_dropped(path: &RelPath) -> bool {
    path.file_name() == "metadata.json" || is_under(path, &["__pycache__", "__pypackages__"])
}

/// Whether this file counts towards the hash, unless it is a link.
pub fn is_hashed(path: &RelPath) -> bool {
    !is_under(path, &[".git", "node_modules"])
}

fn is_under(path: &RelPath, names: &[&str]) -> bool {
    path.as_str().rsplit('/').skip(1).any(|folder| names.contains(&folder))
}

/// The hash takes files in the order of JavaScript's `localeCompare`: punctuation, digits, then
/// letters, with case only as a tie-break. This key is exact for ASCII. Other characters go last,
/// which can at worst make a hash fail to match.
pub fn hash_order(path: &str) -> impl Ord + use<> {
    const BEFORE_LETTERS: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789";
    let weight = |c: char| BEFORE_LETTERS.find(c).unwrap_or(c as usize);
    let letters: Vec<_> = path.to_lowercase().chars().map(weight).collect();
    (letters, path.chars().map(char::is_uppercase).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_sort_as_node_sorts_them() {
        let sorted = [
            "_u.md",
            ".dot",
            "10.md",
            "9.md",
            "a.md",
            "A.md",
            "a/b",
            "Ab",
            "reference.md",
            "scripts/a_b.sh",
            "scripts/a-b.sh",
            "SKILL.md",
        ];
        let mut paths = sorted;
        paths.sort_unstable();
        paths.sort_by_key(|path| hash_order(path));
        assert_eq!(paths, sorted);
    }
}
