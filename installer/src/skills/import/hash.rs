//! The folder hash of Vercel's `skills`, which tells which version it installed.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use loopx_manifests::{Digest, Hasher, RelPath, vercel};

use crate::tree::walk::{self, Kind, View};

pub(super) type Listed = Vec<(RelPath, PathBuf)>;

/// The files of `folder` that the hash takes in.
pub(super) fn files(folder: &Path, with_litter: bool) -> io::Result<Listed> {
    let items = walk::list(folder, View::Live, with_litter)?.unwrap_or_default().into_iter();
    let hashed = items.filter(|item| item.kind == Kind::File && vercel::is_hashed(&item.name));
    Ok(hashed.map(|item| (item.name, item.path)).collect())
}

pub(super) fn of(mut files: Listed) -> io::Result<Digest> {
    files.sort_by_cached_key(|(name, _)| vercel::hash_order(name.as_str()));
    let (mut hasher, mut buffer) = (Hasher::default(), vec![0; 64 * 1024]);
    for (name, path) in files {
        hasher.update(name.as_str());
        let mut file = fs_err::File::open(path)?;
        while let count @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
        }
    }
    Ok(hasher.finish())
}
