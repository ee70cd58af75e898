//! The one line in a shell profile that puts the launcher on `PATH`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::Root;
use crate::engine::{Change, RootPlan};
use crate::tree::{Content, Found, Seen, WantedFile};

#[derive(Clone, Debug)]
pub struct PathLine {
    pub profile: PathBuf,
    /// The line, without its line feed.
    pub line: String,
}

pub(super) struct Profile {
    pub(super) root: Root,
    /// The profile's path with links resolved, so that a linked profile stays a link.
    real: PathBuf,
    seen: Seen,
    bytes: Option<Vec<u8>>,
}

impl Profile {
    /// `None` where the profile may not be written, such as one that Nix manages.
    pub(super) fn open(path: &Path) -> Option<Self> {
        let real = loopx_platform::resolve(path).ok()?;
        let (seen, bytes) = Seen::with_bytes(&real).ok()?;
        let folder = real.parent()?;
        let is_writable =
            loopx_platform::check_writable(folder.ancestors().find(|above| above.exists())?)
                .is_ok()
                && fs_err::metadata(&real).map_or(true, |found| !found.permissions().readonly());
        let root = Root::for_program(folder).ok()?;
        (is_writable && (bytes.is_some() || seen.found == Found::Nothing)).then_some(Self {
            root,
            real,
            seen,
            bytes,
        })
    }

    /// The change that adds `line`, and the text that it appends. `None` where the line is there.
    pub(super) fn add(&self, line: &str) -> Option<(RootPlan, String)> {
        let old = self.bytes.as_deref().unwrap_or_default();
        if find(old, line).is_some() {
            return None;
        }
        let text =
            format!("{}{line}\n", if old.is_empty() || old.ends_with(b"\n") { "" } else { "\n" });
        Some((self.becoming(Some([old, text.as_bytes()].concat()))?, text))
    }

    /// The change that takes the appended `text` out. A file that we made goes if that empties it.
    pub(super) fn remove(&self, text: &str, is_ours: bool) -> Option<RootPlan> {
        let old = self.bytes.as_deref()?;
        let line = find(old, text.trim_matches('\n'))?;
        // The line feed before our line stays if the user has written more after it.
        let added_feed = text.starts_with('\n') && line.end == old.len() && line.start > 0;
        let new = [&old[..line.start - usize::from(added_feed)], &old[line.end..]].concat();
        self.becoming(Some(new).filter(|new| !(is_ours && new.is_empty())))
    }

    fn becoming(&self, bytes: Option<Vec<u8>>) -> Option<RootPlan> {
        let content = bytes.map(|bytes| match self.bytes {
            Some(_) => Content::Revision { of: self.real.clone(), bytes },
            None => Content::File(WantedFile::of(bytes, false)),
        });
        let name = self.real.file_name()?.to_str()?.parse().ok()?;
        Some(RootPlan::new(
            &self.root,
            vec![Change { name, seen: self.seen.clone(), content, keep: false }],
        ))
    }
}

/// Where `line` stands as a whole line, with its line end. One that the user has changed is theirs.
fn find(bytes: &[u8], line: &str) -> Option<Range<usize>> {
    let mut end = 0;
    bytes.split_inclusive(|&byte| byte == b'\n').find_map(|candidate| {
        end += candidate.len();
        (candidate.trim_ascii_end() == line.as_bytes()).then(|| end - candidate.len()..end)
    })
}
