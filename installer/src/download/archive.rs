//! Reading a `.zip`, a `.tar` or a `.tar.gz` as a stream, entry by entry.
//!
//! Nothing here writes to the disk. The caller checks each entry's name, and its size before it
//! reads the content.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};

use flate2::bufread::GzDecoder;
use tar::EntryType;

/// The largest archive that is taken.
pub(crate) const SIZE_LIMIT: u64 = 512 << 20;
/// The most that a tar may decompress to: 1 GiB of content, and room for the headers.
const TAR_LIMIT: u64 = (1 << 30) + (512 << 20);
/// The most that may stand between two entries of a tar. Long names and attributes are held in memory.
const HEADER_LIMIT: u64 = 4 << 20;

pub(crate) const UNKNOWN_FORMAT: &str = "it is neither a zip nor a tar";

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
        let mut bytes = Vec::new();
        self.copy_to(&mut bytes).map(|()| bytes)
    }

    /// [`Self::read`], as a stream.
    pub(crate) fn copy_to(self, sink: &mut impl Write) -> io::Result<()> {
        let stated = self.content.limit();
        // Asking for one more byte reaches the end, where a zip checks its CRC.
        let found = io::copy(&mut self.content.into_inner().take(stated.saturating_add(1)), sink)?;
        (found == stated)
            .then_some(())
            .ok_or(io::Error::other("an entry does not have its stated size"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Zip,
    Tar,
    GzippedTar,
}

/// The first bytes of a file, which tell its kind. The file is then read from its start.
pub(crate) fn start_of(file: &mut (impl Read + Seek)) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.rewind()?;
    file.take(512).read_to_end(&mut start)?;
    file.rewind().map(|()| start)
}

impl Format {
    pub(crate) fn of(start: &[u8]) -> Option<Self> {
        match start {
            _ if start.get(257..262) == Some(b"ustar") && start.contains(&0) => Some(Self::Tar),
            [0x1f, 0x8b, ..] => Some(Self::GzippedTar),
            [b'P', b'K', ..] => Some(Self::Zip),
            _ => None,
        }
    }
}

/// Hands each entry to `visit`, until that returns something. A tar that decompresses to too much
/// fails with [`ErrorKind::FileTooLarge`].
pub(crate) fn find_map<T>(
    mut archive: impl Read + Seek,
    visit: impl FnMut(Entry<'_>) -> Option<T>,
) -> io::Result<Option<T>> {
    let format = Format::of(&start_of(&mut archive)?);
    let archive = BufReader::with_capacity(64 << 10, archive);
    match format {
        Some(Format::Zip) => in_zip(archive, visit),
        Some(Format::Tar) => in_tar(&mut { archive }, visit),
        Some(Format::GzippedTar) => in_tar(&mut Members(Some(GzDecoder::new(archive))), visit),
        None => Err(io::Error::other(UNKNOWN_FORMAT)),
    }
}

fn in_tar<T>(
    stream: &mut dyn Read,
    mut visit: impl FnMut(Entry<'_>) -> Option<T>,
) -> io::Result<Option<T>> {
    let allowed = Cell::new(HEADER_LIMIT);
    let mut archive = tar::Archive::new(Rationed(stream.take(TAR_LIMIT), &allowed));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (name, size) = (&entry.path_bytes().into_owned(), entry.size());
        allowed.set(size.saturating_add(HEADER_LIMIT));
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
    let Rationed(mut rest, _) = archive.into_inner();
    match io::copy(&mut rest, &mut io::sink())? {
        _ if rest.limit() == 0 => Err(ErrorKind::FileTooLarge.into()),
        0..512 => Err(io::Error::other("its end is missing")),
        _ => Ok(None),
    }
}

fn in_zip<T>(
    archive: impl Read + Seek,
    mut visit: impl FnMut(Entry<'_>) -> Option<T>,
) -> io::Result<Option<T>> {
    let mut zip = zip::ZipArchive::new(archive).map_err(io::Error::other)?;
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
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            let count = member.read(buffer)?;
            if count > 0 {
                return Ok(count);
            }
            let rest = member.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|byte| **byte == 0).count() {
                rest.consume(zeros);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_more).map(|it| GzDecoder::new(it.into_inner()));
        }
        Ok(0)
    }
}

/// A stream that fails once it has given more bytes than the cell allows.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("an entry's header is larger than 4 MiB"))?);
        Ok(count)
    }
}
