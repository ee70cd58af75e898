//! The `\\?\` prefix, which lifts the limit of 260 characters.
//!
//! It is added just before a call, by the standard library or by [`extend`]. Paths that are
//! shown, stored or compared go without it.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::path::{self, Component, Path, PathBuf, Prefix};

/// The usual spelling of a path: without `\\?\`, unless it would then mean another file.
pub fn simplify(path: &Path) -> PathBuf {
    let plain = with_prefix(path, |prefix| match prefix {
        Prefix::VerbatimDisk(drive) => Some(format!("{}:", char::from(drive)).into()),
        Prefix::VerbatimUNC(server, share) => {
            Some([r"\\".as_ref(), server, r"\".as_ref(), share].into_iter().collect())
        }
        _ => None,
    });
    if path::absolute(&plain).is_ok_and(|read| read == plain) { plain } else { path.to_owned() }
}

pub(super) fn extend(path: &Path) -> io::Result<PathBuf> {
    Ok(with_prefix(&path::absolute(path)?, |prefix| match prefix {
        Prefix::Disk(drive) => Some(format!(r"\\?\{}:", char::from(drive)).into()),
        Prefix::UNC(server, share) => {
            Some([r"\\?\UNC\".as_ref(), server, r"\".as_ref(), share].into_iter().collect())
        }
        _ => None,
    }))
}

/// `path` for a Windows call: with the prefix, in UTF-16, and ending in a NUL.
pub(super) fn wide(path: &Path) -> io::Result<Vec<u16>> {
    let mut units: Vec<_> = extend(path)?.as_os_str().encode_wide().collect();
    if units.contains(&0) {
        return Err(ErrorKind::InvalidFilename.into());
    }
    units.push(0);
    Ok(units)
}

fn with_prefix(path: &Path, replace: impl Fn(Prefix<'_>) -> Option<OsString>) -> PathBuf {
    let mut parts = path.components();
    let Some(Component::Prefix(prefix)) = parts.next() else {
        return path.to_owned();
    };
    replace(prefix.kind()).map_or_else(
        || path.to_owned(),
        |prefix| {
            let mut replaced = PathBuf::from(prefix);
            replaced.extend(parts);
            replaced
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_comes_and_goes_at_any_length() {
        let long = "folder\\".repeat(60) + "file";
        for (plain, extended) in [
            (r"C:\Zoë Q\a".to_owned(), r"\\?\C:\Zoë Q\a".to_owned()),
            (r"\\host\share\a".to_owned(), r"\\?\UNC\host\share\a".to_owned()),
            (format!(r"C:\{long}"), format!(r"\\?\C:\{long}")),
        ] {
            assert_eq!(extend(plain.as_ref()).unwrap().as_os_str(), &*extended);
            assert_eq!(simplify(extended.as_ref()).as_os_str(), &*plain);
        }
    }

    #[test]
    fn the_prefix_stays_where_it_decides_the_meaning() {
        for path in [r"\\?\C:\dot.", r"\\?\C:\a\nul", r"\\?\Volume{1}\a", r"..\a"] {
            assert_eq!(simplify(path.as_ref()).as_os_str(), path);
        }
    }
}
