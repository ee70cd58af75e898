//! `loopx.toml`: the settings that people write by hand, for a project or for themselves.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Digest, FormatError, HostId, SkillId, text_of};

pub const FILE_NAME: &str = "loopx.toml";
/// A file without `version` has this one.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    version: Option<u32>,
    /// The hosts of a skill that names none. `None` means those that are installed.
    pub hosts: Option<Vec<HostId>>,
    /// Hosts that loopx does not know.
    pub host: BTreeMap<HostId, OwnHost>,
    pub policy: Policy,
}

/// What may be installed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with `[policy]`")]
#[non_exhaustive]
pub struct Policy {
    /// Patterns of the sources that may be read. `None` allows all.
    pub allow_sources: Option<Vec<String>>,
    pub deny: BTreeSet<FindingKind>,
    /// A repository must be taken at a tag, a commit or a range with an upper end.
    pub require_pinned: bool,
    /// The digests at which `deny` does not hold for a skill.
    #[serde(deserialize_with = "one_or_many")]
    pub exceptions: BTreeMap<SkillId, Vec<Digest>>,
}

/// What a skill may do beyond giving instructions that a person can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    HiddenText,
    Hooks,
    RemoteCode,
    Tools,
    Scripts,
}

impl FindingKind {
    pub const ALL: [Self; 5] =
        [Self::HiddenText, Self::Hooks, Self::RemoteCode, Self::Tools, Self::Scripts];

    /// Its name in `deny`, and in all output.
    pub fn name(self) -> &'static str {
        match self {
            Self::HiddenText => "hidden-text",
            Self::Hooks => "hooks",
            Self::RemoteCode => "remote-code",
            Self::Tools => "tools",
            Self::Scripts => "scripts",
        }
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<BTreeMap<SkillId, Vec<Digest>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "an exception is `SKILL = \"DIGEST\"`, with the whole digest of 64 hex digits, or a list of such digests"
    )]
    enum Digests {
        One(Digest),
        Many(Vec<Digest>),
    }
    let listed = |(id, digests)| match digests {
        Digests::One(digest) => (id, vec![digest]),
        Digests::Many(digests) => (id, digests),
    };
    Ok(BTreeMap::<SkillId, Digests>::deserialize(input)?.into_iter().map(listed).collect())
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `project` or `personal`")]
#[non_exhaustive]
pub struct OwnHost {
    /// Its skills folder in a project.
    pub project: Option<String>,
    /// Its skills folder for all projects.
    pub personal: Option<String>,
    /// It ignores links, so it gets copies.
    pub copy: bool,
}

impl Settings {
    /// Accepts the same encodings as [`crate::Stored::parse`].
    pub fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        #[derive(Deserialize)]
        struct Header {
            version: Option<u32>,
        }
        let text = text_of(bytes)?;
        match from_toml::<Header>(&text)?.version {
            Some(newer) if newer > VERSION => Err(FormatError::Newer(format!("version {newer}"))),
            _ => from_toml(&text),
        }
    }
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, FormatError> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let number = before.matches('\n').count();
        let line = text.lines().nth(number).unwrap_or_default();
        let cause = if line.starts_with("<<<<<<<") {
            return FormatError::Conflict(number + 1);
        } else if line.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) {
            "it has curly quotes, where TOML needs straight ones".into()
        } else if line.contains('\u{a0}') {
            "it has a no-break space, where TOML needs a plain one".into()
        } else {
            error.message().replace("unknown field", "unknown key").replace("variant", "kind")
        };
        FormatError::Malformed(format!("line {}: {cause}", number + 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = include_str!("../tests/fixtures/settings-v1.toml");

    #[test]
    fn every_way_of_saving_gives_the_same_settings() {
        let clean = Settings::parse(TEXT.as_bytes()).unwrap();
        assert_eq!(clean.hosts.as_ref().map(Vec::len), Some(2));
        assert!(clean.host.values().all(|it| it.copy && it.project.is_some()));
        let marked = format!("\u{feff}{}", TEXT.replace('\n', " \r\n").trim_end());
        let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [marked.as_bytes(), &utf16] {
            assert_eq!(Settings::parse(bytes).unwrap(), clean);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, said) in [
            ("\nhostz = []", "line 2: unknown key `hostz`"),
            ("hosts = [\u{201c}codex\u{201d}]", "line 1: it has curly quotes"),
            ("hosts =\u{a0}[]", "line 1: it has a no-break space"),
            ("hosts = []\n<<<<<<< HEAD", "it has a merge conflict marker on line 2"),
            ("version = 2\nnews = 1", "its format `version 2` is newer"),
        ] {
            let error = Settings::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(said), "{error}");
        }
    }
}
