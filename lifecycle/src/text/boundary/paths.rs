//! Telling a path that gives away a person or a machine from a system's path, a route or a URL.

use super::{leading, trailing, word_starts};

/// Folders whose entries are named after people, their disks or their sessions.
const OF_PEOPLE: &[&str] = &[
    "home/",
    "Users/",
    "root/",
    "var/home/",
    "usr/home/",
    "export/home/",
    "data/home/",
    "nfs/home/",
    "System/Volumes/Data/Users/",
    "c/Users/",
    "cygdrive/",
    "mnt/",
    "Volumes/",
    "run/media/",
    "run/user/",
    "var/folders/",
    "private/var/folders/",
];
const TEMPORARY: &[&str] = &["tmp/", "var/tmp/", "private/tmp/"];
/// The folders of a drive that every Windows has.
const OF_WINDOWS: &[&str] = &["windows", "program", "programdata"];
/// The words after which a path is a route.
const METHODS: &[&str] =
    &["route", "endpoint", "page", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"];

/// Where the first such path in `text` starts.
pub(super) fn find_private(text: &str) -> Option<usize> {
    let mut slashes = text.match_indices('/').map(|(at, _)| at);
    let posix = slashes.find(|&at| starts_path(&text[..at]) && is_private(&text[at + 1..]));
    let other = word_starts(text).find(|(before, rest)| {
        (is_in_named_home(rest) || is_on_windows(rest) || is_private_file_url(rest))
            && !is_in_web_url(before)
            && !before.ends_with(['%', '\\'])
    });
    posix.into_iter().chain(other.map(|(before, _)| before.len())).min()
}

/// Where the first path in `text` starts that is `folder`, or lies in it.
pub(super) fn find_folder(text: &str, folder: &str) -> Option<usize> {
    let ends = |at: usize| {
        !text[at + folder.len()..].starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c))
    };
    text.match_indices(folder).map(|(at, _)| at).find(|&at| starts_path(&text[..at]) && ends(at))
}

fn is_in_web_url(before: &str) -> bool {
    let word = trailing(before, |c| c.is_ascii_graphic() && !"\"'`()<>,;|".contains(c));
    word.contains("http://") || word.contains("https://")
}

/// Whether a slash after `before` is the first character of a path.
fn starts_path(before: &str) -> bool {
    let word = trailing(before, |c| !c.is_whitespace());
    let is_first = match word.chars().next_back() {
        None => {
            let previous = trailing(before.trim_end(), |c| c.is_ascii_alphabetic());
            !METHODS.contains(&previous)
        }
        // `sqlite:///home/ann/x.db`
        Some('/') => word.ends_with("://"),
        // A redirection, but not `<project>/tmp`.
        Some('>') => !word.contains('<'),
        // `-I/usr/include`
        Some(c) if c.is_ascii_alphabetic() => {
            word.len() == 2 && word.starts_with('-') || word.ends_with("://file")
        }
        Some(c) if c.is_ascii() => "\"'`([{<=:,;|@".contains(c),
        // From here up are the scripts that put no space before a path.
        Some(c) => !c.is_alphanumeric() || c >= '\u{2E80}',
    };
    is_first && !is_in_web_url(before)
}

/// Whether the path that `rest` is after a leading slash names a person or a machine's own folder.
/// A placeholder, as in `/home/$USER`, names nobody.
fn is_private(rest: &str) -> bool {
    let below = |tops: &'static [&str]| tops.iter().filter_map(|top| rest.strip_prefix(top));
    let is_made_up = |below: &str| {
        let name = leading(below, |c| c.is_alphanumeric() || "._-".contains(c));
        let is_random =
            |run: &str| run.len() >= 6 && run.bytes().skip(1).any(|it| !it.is_ascii_lowercase());
        name.split(['.', '_', '-']).any(is_random) || name.contains("-of-")
    };
    below(OF_PEOPLE).any(|name| {
        name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            || name.len() > 1 && name.starts_with('.') && !name[1..].starts_with(['.', ' '])
    }) || below(TEMPORARY).any(is_made_up)
}

/// `~ann/notes`, but neither `~/notes`, which names nobody, nor `~5/day`.
fn is_in_named_home(rest: &str) -> bool {
    rest.strip_prefix('~').is_some_and(|rest| {
        let user = leading(rest, |c| c.is_ascii_alphanumeric() || c == '_');
        let below = rest[user.len()..].strip_prefix(['/', '\\']);
        user.starts_with(|c: char| !c.is_ascii_digit())
            && below.is_some_and(|name| {
                name.starts_with(|c: char| c.is_alphanumeric() || "._".contains(c))
            })
    })
}

/// `C:\Users`, `C:/Users`, `\\server\share` and `\\?\C:`, with backslashes doubled or not.
fn is_on_windows(rest: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || "._$".contains(c);
    let is_own = |below: &str| {
        below.starts_with(is_name)
            && !OF_WINDOWS.contains(&&*leading(below, is_name).to_lowercase())
    };
    match rest.as_bytes() {
        [drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => is_own(&rest[3..]),
        [drive, b':', b'\\', ..] if drive.is_ascii_alphabetic() => {
            is_own(rest[3..].trim_start_matches('\\'))
        }
        [b'\\', b'\\', ..] => {
            let rest = rest.trim_start_matches('\\');
            let host = leading(rest, |c| is_name(c) || "-?".contains(c));
            let share = rest[host.len()..].strip_prefix('\\');
            (host.len() > 1 || host == "?")
                && share.is_some_and(|share| share.trim_start_matches('\\').starts_with(is_name))
        }
        _ => false,
    }
}

/// A `file:` URL with a private path, or on a named machine.
fn is_private_file_url(rest: &str) -> bool {
    rest.split_at_checked(6).is_some_and(|(scheme, path)| {
        let has_host =
            path.strip_prefix('/').is_some_and(|it| it.starts_with(char::is_alphanumeric));
        scheme.eq_ignore_ascii_case("file:/")
            && (has_host || is_private(path.trim_start_matches('/')))
    })
}
