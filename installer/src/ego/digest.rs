//! The tree digest that this program and the Python package both put in the marker.

use std::io::{self, Write};
use std::path::Path;

use loopx_manifests::ego::MARKER_FILE;
use loopx_manifests::{Digest, FileRecord, Hasher, RelPath};

use crate::tree::walk::{self, Kind, View};
use crate::tree::{Data, WantedTree};

/// How a folder is read. Litter and changed line ends are not edits, so a reading can ignore them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    Exact,
    WithoutLitter,
    /// Without litter, and with CRLF in text read as LF.
    WithLf,
}

struct Sink(Hasher);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn digest<T>(
    mut parts: Vec<(&RelPath, &str, T)>,
    feed: impl Fn(T, &mut Sink) -> io::Result<()>,
) -> io::Result<Digest> {
    parts.retain(|(name, ..)| name.as_str() != MARKER_FILE);
    parts.sort_by_cached_key(|(name, ..)| {
        let fold = |part: &str| {
            if loopx_platform::FOLDS_PATH_ORDER { part.to_lowercase() } else { part.to_owned() }
        };
        name.as_str().split('/').map(fold).collect::<Vec<_>>()
    });
    let mut sink = Sink(Hasher::default());
    for (name, tag, content) in parts {
        write!(sink, "{name}\0{tag}\0")?;
        feed(content, &mut sink)?;
        sink.write_all(b"\0")?;
    }
    Ok(sink.0.finish())
}

fn stream(path: &Path, sink: &mut Sink) -> io::Result<()> {
    io::copy(&mut fs_err::File::open(path)?, sink).map(drop)
}

pub(super) fn of_folder(folder: &Path, reading: Reading) -> io::Result<Digest> {
    let items = walk::list(folder, View::Live, reading == Reading::Exact)?.unwrap_or_default();
    let parts = items.iter().filter_map(|item| match &item.kind {
        Kind::Folder => None,
        Kind::File => Some((&item.name, "file", item)),
        Kind::Link(_) => Some((&item.name, "link", item)),
        Kind::Opaque => Some((&item.name, "other", item)),
    });
    digest(parts.collect(), |item, sink| match &item.kind {
        Kind::Link(target) => sink.write_all(target.as_os_str().as_encoded_bytes()),
        Kind::File
            if reading == Reading::WithLf
                && crate::tree::hash_file(&item.path, |_| {})?.lf_sha256.is_some() =>
        {
            let bytes = fs_err::read(&item.path)?;
            bytes.split_inclusive(|&byte| byte == b'\n').try_for_each(|line| {
                match line.strip_suffix(b"\r\n") {
                    Some(text) => sink.write_all(&[text, b"\n"].concat()),
                    None => sink.write_all(line),
                }
            })
        }
        Kind::File => stream(&item.path, sink),
        Kind::Folder | Kind::Opaque => Ok(()),
    })
}

pub(super) fn of_wanted(tree: &WantedTree) -> io::Result<Digest> {
    digest(
        tree.files.iter().map(|(name, file)| (name, "file", &file.data)).collect(),
        |data, sink| match data {
            Data::Bytes(bytes) => sink.write_all(bytes),
            Data::Held(file) => sink.write_all(&file.bytes),
            Data::File { path, .. } => stream(path, sink),
        },
    )
}

/// A digest of files, in order, that other line ends do not change.
pub(super) fn of_text<'a>(files: impl Iterator<Item = (&'a RelPath, &'a FileRecord)>) -> Digest {
    let counted = files.filter(|(name, _)| name.as_str() != MARKER_FILE);
    loopx_manifests::readback::Item::of(counted.map(|(name, file)| (name, file.text_digest())))
        .sha256
}
