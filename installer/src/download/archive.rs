//! Reading a `.tar.gz` or a `.zip` in memory, entry by entry.
//!
//! Nothing here writes to the disk. The caller checks each entry's name, and its size before it
//! reads the content.

use std::io::{self, Cursor, ErrorKind, Read};

use flate2::bufread::GzDecoder;
use tar::EntryType;

/// The largest archive that is taken, since it is held in memory.
pub(crate) const SIZE_LIMIT: u64 = 512 << 20;
/// The most that a tar may decompress to: 1 GiB of content, and room for the headers.
const TAR_LIMIT: u64 = (1 << 30) + (512 << 20);

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Folder,
    File {
        executable: bool,
    },
    Link,
    HardLink,
    /// A header for the whole archive. `git archive` puts the commit's id there.
    Comment,
    Special,
}

pub(crate) struct Entry<'a> {
    /// The `/`-separated path, unchecked.
    pub(crate) name: &'a [u8],
    pub(crate) kind: Kind,
    /// The size that the archive states.
    pub(crate) size: u64,
    content: io::Take<&'a mut dyn Read>,
}

impl Entry<'_> {
    /// A file's content, or a link's target.
    pub(crate) fn read(self) -> io::Result<Vec<u8>> {
        let (mut bytes, stated) = (Vec::new(), self.content.limit());
        // Asking for one more byte reaches the end, where a zip checks its CRC.
        self.content.into_inner().take(stated.saturating_add(1)).read_to_end(&mut bytes)?;
        let is_whole = bytes.len() as u64 == stated;
        is_whole.then_some(bytes).ok_or(io::Error::other("an entry does not have its stated size"))
    }
}

pub(crate) fn is_zip(archive: &[u8]) -> bool {
    archive.starts_with(b"PK")
}

/// Hands each entry to `visit`, until that returns something. A tar that decompresses to too much
/// fails with [`ErrorKind::FileTooLarge`].
pub(crate) fn find_map<T>(
    archive: &[u8],
    visit: impl FnMut(Entry<'_>) -> Option<T>,
) -> io::Result<Option<T>> {
    match archive {
        [0x1f, 0x8b, ..] => in_tar(archive, visit),
        _ if is_zip(archive) => in_zip(archive, visit),
        _ => Err(io::Error::other("it is neither gzip nor zip")),
    }
}

fn in_tar<T>(bytes: &[u8], mut visit: impl FnMut(Entry<'_>) -> Option<T>) -> io::Result<Option<T>> {
    let mut archive = tar::Archive::new(Members(GzDecoder::new(bytes)).take(TAR_LIMIT));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (name, size) = (&entry.path_bytes().into_owned(), entry.size());
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let kind = match entry.header().entry_type() {
            EntryType::XGlobalHeader => Kind::Comment,
            EntryType::Directory => Kind::Folder,
            EntryType::Regular if name.ends_with(b"/") => Kind::Folder,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                Kind::File { executable: entry.header().mode()? & 0o100 != 0 }
            }
            EntryType::Symlink => Kind::Link,
            EntryType::Link => Kind::HardLink,
            _ => Kind::Special,
        };
        let (reader, length): (&mut dyn Read, _) = match kind {
            Kind::File { .. } => (&mut entry, size),
            _ => (&mut &target[..], target.len() as u64),
        };
        if let Some(found) = visit(Entry { name, kind, size, content: Read::take(reader, length) })
        {
            return Ok(Some(found));
        }
    }
    // The checksum comes last. A whole tar ends in two empty blocks, of which one has been read.
    let mut rest = archive.into_inner();
    match io::copy(&mut rest, &mut io::sink())? {
        _ if rest.limit() == 0 => Err(ErrorKind::FileTooLarge.into()),
        0..512 => Err(io::Error::other("its end is missing")),
        _ => Ok(None),
    }
}

fn in_zip<T>(bytes: &[u8], mut visit: impl FnMut(Entry<'_>) -> Option<T>) -> io::Result<Option<T>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(io::Error::other)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(io::Error::other)?;
        // Windows PowerShell 5 separates names with backslashes.
        let slashed = |&byte: &u8| if byte == b'\\' { b'/' } else { byte };
        let name = &entry.name_raw().iter().map(slashed).collect::<Vec<_>>();
        let (size, mode) = (entry.size(), entry.unix_mode().unwrap_or(0));
        let kind = match mode & 0o170_000 {
            _ if name.ends_with(b"/") => Kind::Folder,
            0o040_000 => Kind::Folder,
            0 | 0o100_000 => Kind::File { executable: mode & 0o100 != 0 },
            0o120_000 => Kind::Link,
            _ => Kind::Special,
        };
        let reader: &mut dyn Read = &mut entry;
        if let Some(found) = visit(Entry { name, kind, size, content: Read::take(reader, size) }) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Every member of a gzip file. Unlike `MultiGzDecoder`, it allows the zeros that `bsdtar` pads with.
struct Members<'a>(GzDecoder<&'a [u8]>);

impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, rest) = (self.0.read(buffer)?, *self.0.get_ref());
            if count > 0 || buffer.is_empty() || rest.iter().all(|&byte| byte == 0) {
                return Ok(count);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}
