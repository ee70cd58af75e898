//! Telling a path of some machine from a route, a URL, a glob or a slash command.

use super::{leading, trailing, word_starts};

/// Top folders that a route seldom starts with.
const TOP_FOLDERS: &[&str] = &[
    "Applications",
    "Library",
    "System",
    "Users",
    "Volumes",
    "bin",
    "boot",
    "cygdrive",
    "etc",
    "home",
    "lib",
    "lib64",
    "mnt",
    "nix",
    "opt",
    "proc",
    "root",
    "sbin",
    "scratch",
    "snap",
    "srv",
    "sys",
    "tmp",
    "usr",
    "var",
    "work",
    "workspace",
];
/// Top folders that a route may start with too, so it takes two more levels to tell.
const SHARED_TOP_FOLDERS: &[&str] =
    &["c", "d", "data", "dev", "media", "private", "run", "workspaces"];
/// Endings of files that are kept on a disk, and not served.
const UNSERVED: &[&str] = &[
    "c", "cfg", "conf", "cpp", "db", "go", "h", "ini", "java", "jsonl", "key", "lock", "log",
    "pem", "py", "rb", "rs", "sh", "sock", "sqlite", "sqlite3", "toml",
];
const METHODS: &[&str] = &["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"];

pub(super) fn holds_local(text: &str) -> bool {
    let is_posix = |(at, _)| starts_path(&text[..at]) && is_on_disk(&text[at + 1..]);
    text.match_indices('/').any(is_posix)
        || word_starts(text).any(|(before, rest)| {
            (is_in_home(rest) || is_on_windows(rest) || is_file_url(rest))
                && !is_in_web_url(before)
                && !before.ends_with(['%', '\\'])
        })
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

/// Whether `rest`, which follows a leading slash, looks like a path on a disk.
fn is_on_disk(rest: &str) -> bool {
    let path = leading(rest, |c| c.is_alphanumeric() || "/._-+@~*".contains(c));
    if path.starts_with('/') {
        return false;
    }
    let names: Vec<_> = path.trim_end_matches(['.', '/']).split('/').collect();
    let [top, .., last] = names[..] else { return false };
    let is_hidden = |name: &&str| {
        name.strip_prefix('.').is_some_and(|name| name.starts_with(char::is_alphabetic))
            && *name != ".well-known"
    };
    let ending = last.rsplit_once('.').map(|(_, ending)| ending);
    TOP_FOLDERS.contains(&top)
        || SHARED_TOP_FOLDERS.contains(&top) && (names.len() > 2 || top == "data" && ending.is_some())
        // The usual place of a project in a container.
        || top == "app" && names.len() > 2 && ending.is_some()
        || names.iter().any(is_hidden)
        || !top.contains('*') && ending.is_some_and(|ending| UNSERVED.contains(&ending))
}

/// `~/notes` and `~ann/notes`, but not `~5/day`.
fn is_in_home(rest: &str) -> bool {
    rest.strip_prefix('~').is_some_and(|rest| {
        let user = leading(rest, |c| c.is_ascii_alphanumeric() || c == '_');
        let below = rest[user.len()..].strip_prefix(['/', '\\']);
        !user.starts_with(|c: char| c.is_ascii_digit())
            && below.is_some_and(|name| {
                name.starts_with(|c: char| c.is_alphanumeric() || "._".contains(c))
            })
    })
}

/// `C:\Users`, `C:/Users`, `\\server\share` and `\\?\C:`, with backslashes doubled or not.
fn is_on_windows(rest: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || "._$".contains(c);
    match rest.as_bytes() {
        [drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => rest[3..].starts_with(is_name),
        [drive, b':', b'\\', ..] if drive.is_ascii_alphabetic() => {
            rest[3..].trim_start_matches('\\').starts_with(is_name)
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

fn is_file_url(rest: &str) -> bool {
    rest.split_at_checked(6).is_some_and(|(scheme, path)| {
        scheme.eq_ignore_ascii_case("file:/")
            && path.trim_start_matches('/').starts_with(char::is_alphanumeric)
    })
}
