//! Names that are checked once, where they enter.

use std::cmp::Ordering;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use semver::VersionReq;
use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfkc};

#[derive(Debug, thiserror::Error)]
#[error("`{name}` is not {expected}")]
pub struct InvalidName {
    name: String,
    expected: &'static str,
}

/// Defines a string type whose values have passed a check, whether parsed or deserialized.
///
/// The short form takes what the name should be, for [`InvalidName`], and a predicate. The long
/// form is for another error type; its `tidy` prepares text that a person typed.
#[doc(hidden)]
#[macro_export]
macro_rules! checked_name {
    ($(#[$meta:meta])* $name:ident, $expected:literal, $valid:expr) => {
        checked_name!($(#[$meta])* $name, error: InvalidName, tidy: |name| name, check: |name| {
            let valid: fn(&str) -> bool = $valid;
            valid(name).then_some(()).ok_or_else(|| InvalidName { name: name.into(), expected: $expected })
        });
    };
    ($(#[$meta:meta])* $name:ident, error: $error:ty, tidy: $tidy:expr, check: $check:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = $error;

            fn try_from(name: String) -> Result<Self, $error> {
                let check: fn(&str) -> Result<(), $error> = $check;
                check(&name).map(|()| Self(name))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $error;

            fn from_str(name: &str) -> Result<Self, $error> {
                let tidy: fn(&str) -> &str = $tidy;
                tidy(name).to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked_name!(
    /// The name of a skill and of its folder, in any script.
    #[derive(PartialOrd, Ord)]
    SkillId,
    "a skill name (1 to 64 lowercase letters, digits and single inner hyphens)",
    |name| {
        let word = |word: &str| word.starts_with(char::is_alphanumeric) && word.chars().all(is_name_letter);
        name.len() <= SkillId::BYTES
            && name.chars().count() <= 64
            && name.split('-').all(word)
            && (name.is_ascii() || is_nfkc(name))
    }
);

checked_name!(
    /// The name of one entry of a folder. Joined to that folder, it cannot lead elsewhere.
    #[derive(PartialOrd, Ord)]
    EntryName,
    "the name of one entry of a folder",
    is_one_component
);

checked_name!(
    /// A `/`-separated path that stays inside the folder it is joined to. Ordered by
    /// components, as the digests require: `a/b` comes before `a-b`.
    RelPath,
    "a relative path inside a skill",
    |path| path.split('/').all(is_one_component)
);

checked_name!(
    /// The command that the generated entry skill tells an agent to run.
    CliName,
    "a command name or path on one line, without backticks",
    |name| {
        !name.trim().is_empty()
            && name.len() <= 1024
            && !name.starts_with('-')
            && !name.contains(|c: char| c.is_control() || c == '`')
    }
);

checked_name!(
    /// A branch, a tag or a commit, which no git takes for a flag or a refspec; or a
    /// [range of versions](Self::range).
    #[derive(PartialOrd, Ord)]
    GitRef,
    "a branch, tag or commit, or a range of versions such as `^1.2`",
    |name| {
        let is_name = !name.starts_with(['-', '+', '/'])
            && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
            && !name.contains("..")
            && !name.contains("@{");
        (1..=255).contains(&name.len()) && (is_name || range_in(name).is_some())
    }
);

impl GitRef {
    /// The versions that this stands for, where it is a range such as `^1.2`, `~1.2.3`, `1.*` or
    /// `>=1.2 <2`.
    pub fn range(&self) -> Option<VersionReq> {
        range_in(self.as_str())
    }
}

/// Reads Cargo's spelling of a range, and npm's, which has spaces for commas and allows a `v`.
fn range_in(text: &str) -> Option<VersionReq> {
    const OPERATORS: [char; 5] = ['^', '~', '>', '<', '='];
    if !text.starts_with(OPERATORS) && !text.ends_with('*') {
        return None;
    }
    let mut spelled = String::new();
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        if !spelled.is_empty() && !spelled.ends_with(OPERATORS) {
            spelled.push(',');
        }
        let version = word.trim_start_matches(OPERATORS);
        spelled.push_str(&word[..word.len() - version.len()]);
        spelled.push_str(version.strip_prefix('v').unwrap_or(version));
    }
    spelled.parse().ok()
}

checked_name!(
    /// A commit's whole id, or an archive's SHA-256.
    #[derive(PartialOrd, Ord)]
    Revision,
    "a commit or a digest (40 or 64 lowercase hex digits)",
    |name| matches!(name.len(), 40 | 64) && name.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
);

checked_name!(
    /// The id of a host. It may be one that only a newer loopx knows.
    #[derive(PartialOrd, Ord)]
    HostId,
    "the id of an agent",
    |name| name.is_ascii() && name.parse::<SkillId>().is_ok()
);

fn is_one_component(name: &str) -> bool {
    let mut components = Path::new(name).components();
    !name.contains('\0')
        && matches!((components.next(), components.next()), (Some(Component::Normal(only)), None) if only == name)
}

/// Whether a skill's name may hold `letter`: it has no other lower case, and can be seen.
fn is_name_letter(letter: char) -> bool {
    if letter.is_ascii() {
        return letter.is_ascii_lowercase() || letter.is_ascii_digit();
    }
    let is_invisible = matches!(
        u32::from(letter),
        0x34F | 0x115F | 0x1160 | 0x17B4 | 0x17B5 | 0x180B..=0x180F | 0xFE00..=0xFE0F | 0xE0100..=0xE01EF
    );
    (letter.is_alphanumeric() || is_combining_mark(letter))
        && letter.to_lowercase().eq([letter])
        && !is_invisible
}

impl SkillId {
    /// The longest name in UTF-8. It leaves room for the names of files that are made from it.
    const BYTES: usize = 192;

    /// [`Self::from_any_name`], with only the ASCII letters and digits. Lock files of version 1
    /// hold such names.
    pub fn from_folder_name(name: &str) -> Option<Self> {
        Self::from_any_name(&name.replace(|letter: char| !letter.is_ascii(), " "))
    }

    /// Lowercases and hyphenates a name. `None` where no letter or digit is left.
    pub fn from_any_name(name: &str) -> Option<Self> {
        let lower: String = name.nfkc().collect::<String>().to_lowercase().nfkc().collect();
        let words = lower.split(|letter| !is_name_letter(letter));
        let words = words.map(|word| word.trim_start_matches(|it: char| !it.is_alphanumeric()));
        let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let short: String = joined.chars().take(64).collect();
        short[..short.floor_char_boundary(Self::BYTES)].trim_end_matches('-').parse().ok()
    }
}

impl From<crate::Digest> for Revision {
    fn from(digest: crate::Digest) -> Self {
        Self(digest.to_string())
    }
}

impl From<&SkillId> for EntryName {
    fn from(id: &SkillId) -> Self {
        Self(id.0.clone())
    }
}

impl RelPath {
    /// `None` where the path is empty, leaves its folder or is not Unicode.
    pub fn from_path(path: &Path) -> Option<Self> {
        let parts: Option<Vec<_>> = path.iter().map(|part| part.to_str()).collect();
        parts?.join("/").try_into().ok()
    }

    /// This path under `base`, with the system's separators.
    pub fn under(&self, base: &Path) -> PathBuf {
        let mut path = base.to_owned();
        path.extend(self.0.split('/'));
        path
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The folders above this path, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').map(|(end, _)| Self(self.0[..end].to_owned()))
    }
}

impl Ord for RelPath {
    fn cmp(&self, other: &Self) -> Ordering {
        // No name holds a NUL, so sorting the separator as one compares by components.
        let key = |byte: u8| if byte == b'/' { 0 } else { byte };
        self.0.bytes().map(key).cmp(other.0.bytes().map(key))
    }
}

impl PartialOrd for RelPath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A host that the entry skill can be bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostSurface {
    ArkManagedAgent,
    DeepseekHarnessNative,
}

impl HostSurface {
    pub const ALL: [Self; 2] = [Self::ArkManagedAgent, Self::DeepseekHarnessNative];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::ArkManagedAgent => "ark-managed-agent",
            Self::DeepseekHarnessNative => "deepseek-harness-native",
        }
    }
}

impl FromStr for HostSurface {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, InvalidName> {
        Self::ALL.into_iter().find(|host| host.as_str() == name).ok_or_else(|| InvalidName {
            name: name.to_owned(),
            expected: "an agent that `--host-surface` knows (`ark-managed-agent` or `deepseek-harness-native`)",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skill_names_follow_the_hosts_rule() {
        for good in [
            "a",
            "green-tea-2",
            &"x".repeat(64),
            "thé",
            "ai-泡茶",
            "чай",
            "हिन्दी",
            &"茶".repeat(64),
        ] {
            assert!(good.parse::<SkillId>().is_ok(), "{good}");
        }
        for bad in [
            "",
            "-a",
            "a-",
            "a--b",
            "Tea",
            "a_b",
            "Чай",
            "the\u{301}",
            "a\u{200b}",
            "a\u{fe0f}",
            "ａ",
            "..",
            &"x".repeat(65),
        ] {
            assert!(bad.parse::<SkillId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn folder_names_become_skill_names() {
        let name = |folder: &str| SkillId::from_folder_name(folder).map(|id| id.to_string());
        assert_eq!(name(" My__Tea (v2) ").as_deref(), Some("my-tea-v2"));
        assert_eq!(name(&format!("{} b", "a".repeat(63))), Some("a".repeat(63)));
        assert_eq!(name("茶"), None);
        for (any, id) in
            [("Зелёный Чай", "зелёный-чай"), ("The\u{301} 🍵", "thé"), ("AI：泡茶", "ai-泡茶")]
        {
            assert_eq!(SkillId::from_any_name(any).unwrap().as_str(), id);
        }
    }

    #[test]
    fn stored_paths_never_leave_their_folder() {
        for bad in ["", ".", "..", "/a", "a/", "a//b", "a/../b", "a/./b", "a\0"] {
            assert!(bad.parse::<RelPath>().is_err(), "{bad:?}");
            assert!(bad.parse::<EntryName>().is_err(), "{bad:?}");
        }
        assert!("a/b".parse::<EntryName>().is_err());
    }
}
