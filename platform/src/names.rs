//! Which names a filesystem can hold, and which it takes for the same.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::sys;

/// Normalises to `K`, though no table of capitals maps it to one.
const KELVIN_SIGN: &str = "\u{212a}";

/// The form in which a case-insensitive, Unicode-normalising filesystem compares a name.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// How one folder treats names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NameRules {
    pub(crate) ignores_case: bool,
    /// The folder lists names in lower case, whatever case they were made in.
    pub(crate) lists_in_lower_case: bool,
    pub(crate) normalises: bool,
    pub(crate) forbids_characters: bool,
    pub(crate) trims_ends: bool,
    pub(crate) reserves_devices: bool,
}

/// Why a name cannot be given to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameFlaw {
    Character(char),
    /// It ends in a dot or a space.
    Ending,
    /// It names a device, as `NUL` and `aux.md` do.
    Device,
}

impl NameRules {
    /// A name that passes these rules is valid on every filesystem.
    pub const STRICTEST: Self = Self {
        ignores_case: true,
        lists_in_lower_case: false,
        normalises: true,
        forbids_characters: true,
        trims_ends: true,
        reserves_devices: true,
    };

    /// What this system imposes, whatever the filesystem.
    pub const SYSTEM: Self = sys::NAME_RULES;

    /// The rules in `folder`, which need not exist yet.
    ///
    /// Nothing is written: names that are there are looked up in other spellings. So a filesystem
    /// that is wholly empty may seem more lenient than it is.
    pub fn of(folder: &Path) -> Self {
        let Some(nearest) = folder.ancestors().find(|above| above.is_dir()) else {
            return Self::SYSTEM;
        };
        let mut places = nearest.ancestors().take_while(|above| sys::same_mount(above, nearest));
        sys::volume_name_rules(nearest, places.find_map(Self::observe).unwrap_or(Self::SYSTEM))
    }

    fn observe(folder: &Path) -> Option<Self> {
        let names = listing(folder);
        // Whether an unlisted spelling is found. `None` where no name has such a spelling.
        let finds = |respell: fn(&str) -> String| {
            let mut others = names.iter().filter_map(|name| name.to_str()).map(respell);
            let other = others.find(|other| names.binary_search(&other.into()).is_err())?;
            Some(fs::symlink_metadata(folder.join(other)).is_ok())
        };
        Some(Self {
            ignores_case: finds(swap_case)?,
            normalises: finds(|name| name.replacen(['k', 'K'], KELVIN_SIGN, 1)) == Some(true),
            trims_ends: Self::SYSTEM.trims_ends || finds(|name| format!("{name}.")) == Some(true),
            ..Self::SYSTEM
        })
    }

    pub fn flaw(self, name: &str) -> Option<NameFlaw> {
        let is_forbidden = |c: &char| *c < ' ' || r#"<>:"\|?*"#.contains(*c);
        if self.forbids_characters
            && let Some(character) = name.chars().find(is_forbidden)
        {
            Some(NameFlaw::Character(character))
        } else if self.trims_ends && name.ends_with(['.', ' ']) {
            Some(NameFlaw::Ending)
        } else {
            (self.reserves_devices && is_device(name)).then_some(NameFlaw::Device)
        }
    }

    /// A key that is equal for two names that would be one file.
    pub fn key(self, name: &str) -> String {
        // NTFS and FAT map one letter to one, so `ß` is not `ss` there.
        let simple_case = |c: char| match c.to_uppercase() {
            mut upper if upper.len() == 1 && !c.is_ascii() => upper.next().unwrap_or(c),
            _ => c.to_ascii_lowercase(),
        };
        match (self.ignores_case, self.normalises) {
            (true, true) => fold_name(name),
            (true, false) => name.chars().map(simple_case).collect(),
            (false, true) => name.nfc().collect(),
            (false, false) => name.to_owned(),
        }
    }
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(port) => port.chars().count() == 1 && "123456789¹²³".contains(port),
        None => ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem),
    }
}

/// A key that is equal for two resolved paths that are one place, or will be once it is made.
pub fn path_key(real: &Path) -> PathBuf {
    let (mut folder, mut key) = (PathBuf::new(), PathBuf::new());
    for part in real {
        let is_own_key = |name: &&str| !name.contains(|c: char| !c.is_ascii() || c.is_uppercase());
        match part.to_str().filter(|name| !is_own_key(name)) {
            Some(name) => key.push(NameRules::of(&folder).key(name)),
            None => key.push(part),
        }
        folder.push(part);
    }
    key
}

/// An absolute path, with each name that exists spelled as its folder lists it.
pub fn as_listed(path: &Path) -> PathBuf {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return path.to_owned();
    };
    let folder = as_listed(parent);
    let listed = name.to_str().and_then(|name| other_spelling(&folder, name));
    folder.join(listed.as_deref().unwrap_or(name))
}

/// The path that [`as_listed`] will give once `name` has been made in `folder`.
pub(crate) fn as_it_will_be_listed(folder: &Path, name: &OsStr) -> PathBuf {
    match name.to_str().filter(|name| name.contains(char::is_uppercase)) {
        Some(name) if NameRules::of(folder).lists_in_lower_case => folder.join(name.to_lowercase()),
        _ => folder.join(name),
    }
}

fn other_spelling(folder: &Path, name: &str) -> Option<OsString> {
    // One lookup spares the listing wherever case matters.
    if name.is_ascii() && fs::symlink_metadata(folder.join(swap_case(name))).is_err() {
        return None;
    }
    let (names, key) = (listing(folder), fold_name(name));
    if names.iter().any(|listed| listed == OsStr::new(name)) {
        return None;
    }
    let mut alike =
        names.into_iter().filter(|listed| listed.to_str().is_some_and(|it| fold_name(it) == key));
    alike.next().filter(|_| alike.next().is_none())
}

/// The sorted names in `folder`; none if it cannot be listed.
fn listing(folder: &Path) -> Vec<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.sort();
    names
}

fn swap_case(name: &str) -> String {
    let swap = |c: char| {
        if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }
    };
    name.chars().map(swap).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_ignores_case_and_composition() {
        assert_eq!(fold_name("Caf\u{e9}.MD"), fold_name("cafe\u{301}.md"));
        assert_ne!(fold_name("cafe"), fold_name("caf\u{e9}"));
    }

    #[test]
    fn each_rule_joins_only_its_own_spellings() {
        let pairs = [("\u{c9}a", "\u{e9}A"), ("\u{e9}", "e\u{301}"), ("\u{df}", "ss")];
        for (ignores_case, normalises, joined) in [
            (false, false, [false, false, false]),
            (true, false, [true, false, false]),
            (false, true, [false, true, false]),
            (true, true, [true, true, true]),
        ] {
            let rules = NameRules { ignores_case, normalises, ..NameRules::default() };
            assert_eq!(pairs.map(|(a, b)| rules.key(a) == rules.key(b)), joined, "{rules:?}");
        }
    }

    #[test]
    fn the_names_that_windows_cannot_hold() {
        for (names, flaw) in [
            (
                &["NUL", "aux.md", "Con .tar.gz", "com1", "LPT²", "conin$"][..],
                Some(NameFlaw::Device),
            ),
            (&["a.", "a "], Some(NameFlaw::Ending)),
            (&["a:b"], Some(NameFlaw::Character(':'))),
            (&["a\tb"], Some(NameFlaw::Character('\t'))),
            (&["null", "com", "com12", "my.aux", ".nul", " a", "Zoë Q"], None),
        ] {
            for name in names {
                assert_eq!(NameRules::STRICTEST.flaw(name), flaw, "{name}");
                assert_eq!(NameRules::default().flaw(name), None);
            }
        }
    }
}
