//! One file as a source: an archive or a lone `SKILL.md`, and unpacking it into the cache.
//!
//! An archive is read twice, as a stream. The first pass checks all of it, and the second writes.

use std::fs;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;

use loopx_manifests::{Digest, Hasher, Revision, skill_file};

use super::cache::{Cache, Held, Layout, NEWEST, Tips};
use super::entries::{self, Entries, PATH_BYTES, TOP, is_absolute, names_in};
use super::portion::Want;
use super::unpack::{BYTES, TOO_DEEP, TOO_LARGE, TOO_MANY, Unpacking};
use crate::download::archive::{self, Entry, Format, Kind, SIZE_LIMIT};
use crate::{Limit, Obstacle, Result, SourceError};

/// A file that was opened or downloaded.
pub(in crate::source) struct SourceFile {
    content: fs::File,
    pub(super) digest: Digest,
    /// Its address ends in `SKILL.md`.
    is_skill: bool,
}

impl SourceFile {
    pub(in crate::source) fn new(mut file: fs::File, is_skill: bool) -> io::Result<Self> {
        let (mut hasher, mut buffer) = (Hasher::default(), vec![0; 64 << 10]);
        file.rewind()?;
        while let count @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
        }
        Ok(Self { content: file, digest: hasher.finish(), is_skill })
    }

    pub(in crate::source) fn open(path: &Path) -> Result<Self> {
        match fs_err::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(SourceError::Missing(path.into()))
            }
            Ok(found) if !found.is_file() => Err(SourceError::Special(path.into())),
            Ok(found) if found.len() > SIZE_LIMIT => {
                Err(Obstacle::TooLarge("512 MiB").at(path.display()))
            }
            _ => loopx_platform::open(path)
                .and_then(|file| Self::new(file, false))
                .map_err(Into::into),
        }
        .map_err(Into::into)
    }

    pub(super) fn check(&self, expected: Option<Revision>, from: &str) -> Result<()> {
        let wrong = expected.filter(|expected| *expected != self.digest.into());
        wrong.map_or(Ok(()), |expected| {
            Err(Obstacle::Digest { expected, found: self.digest }.at(from).into())
        })
    }

    pub(super) fn copy_to(&self, to: &mut fs::File) -> io::Result<u64> {
        (&self.content).rewind()?;
        io::copy(&mut &self.content, to)
    }

    /// Writes what the file holds into the empty folder `top`.
    pub(super) fn unpack(&self, cache: &Cache<'_>, top: &Path) -> Result<Layout> {
        let (mut file, disk) = (&self.content, cache.engine.disk);
        let start = archive::start_of(&mut file)?;
        let has_front_matter =
            loopx_manifests::without_bom(&start).trim_ascii_start().starts_with(b"---");
        let format = Format::of(&start);
        if format.is_none() && (self.is_skill || has_front_matter) {
            self.copy_to(&mut disk.create(&top.join(skill_file::FILE_NAME), false)?)?;
            return Ok(Layout { is_lone_file: true, ..Layout::default() });
        }
        let blocked = |obstacle: Obstacle| obstacle.at(&cache.from);
        let mut list = List {
            entries: Entries::new(),
            sizes: Vec::new(),
            bytes: 0,
            is_tar: format != Some(Format::Zip),
        };
        let refusal = archive::find_map(file, |entry| list.add(entry).err());
        if let Some(refusal) = refusal.unwrap_or_else(|cause| Some(unreadable(&cause))) {
            return Err(blocked(refusal).into());
        }
        let plan = Unpacking::of(&list.entries, &Want::all()).map_err(blocked)?;
        plan.check_size(|content| list.sizes[content]).map_err(blocked)?;
        let (mut writer, mut content) = (plan.begin(disk, top)?, 0..);
        let write =
            |entry: Entry<'_>| writer.write(content.next()?, |file| entry.copy_to(file)).err();
        match archive::find_map(file, write)? {
            Some(error) => Err(error.into()),
            None => Ok(Layout { wrapper: list.entries.wrapper(), ..writer.finish() }),
        }
    }
}

/// The snapshot of a file, at `revision` or as it is now. `read` is `None` where only the cache may
/// be used.
pub(in crate::source) fn unpacked(
    cache: &Cache<'_>,
    (revision, sha256): (Option<&Revision>, Option<Digest>),
    read: Option<impl FnOnce() -> Result<SourceFile>>,
) -> Result<Held> {
    let expected = revision.cloned().or(sha256.map(Revision::from));
    let wanted =
        expected.clone().or_else(|| cache.tips().remove(NEWEST).filter(|_| read.is_none()));
    // A `--sha256` checks the file as it is now, so the cache answers for it only offline.
    if let Some(held) = wanted
        .filter(|_| revision.is_some() || read.is_none())
        .and_then(|wanted| cache.find(&wanted, &Want::all()))
    {
        return Ok(held);
    }
    let file = read.ok_or_else(|| Obstacle::NotCached.at(&cache.from))?()?;
    file.check(expected, &cache.from)?;
    let _lock = cache.lock()?;
    let held = cache.publish(&file.digest.into(), &Want::all(), |top| file.unpack(cache, top))?;
    cache.remember(Tips::from([(NEWEST.into(), file.digest.into())]))?;
    Ok(held)
}

/// The entries of an archive. The content of each is its number in the archive.
struct List {
    entries: Entries,
    sizes: Vec<u64>,
    bytes: u64,
    is_tar: bool,
}

impl List {
    /// One bad entry refuses the whole archive.
    fn add(&mut self, entry: Entry<'_>) -> Result<(), Obstacle> {
        let (name, kind, content) =
            (String::from_utf8_lossy(entry.name), entry.kind, self.sizes.len());
        let refuse = |why| Obstacle::Entry { name: name.chars().take(200).collect(), why };
        self.sizes.push(entry.size);
        self.bytes = self.bytes.saturating_add(entry.size);
        if self.sizes.len().max(self.entries.0.len()) > Limit::FILES {
            return Err(TOO_MANY);
        } else if self.bytes > BYTES {
            return Err(TOO_LARGE);
        } else if name.len() as u64 > PATH_BYTES {
            return Err(refuse("has too long a name"));
        } else if is_absolute(&name) || name.split(['/', '\\']).any(|part| part == "..") {
            return Err(refuse("leads out of the source"));
        } else if names_in(&name).count() > Limit::DEPTH {
            return Err(TOO_DEEP);
        }
        let mut start = Start(Vec::new());
        entry.copy_to(&mut start).map_err(|cause| unreadable(&cause))?;
        let kind = match kind {
            Kind::Comment => return Ok(()),
            Kind::Folder => entries::Kind::folder(),
            Kind::File { .. } if self.is_tar && is_apple_double(&name, &start.0) => return Ok(()),
            Kind::File { executable } => entries::Kind::File { content, executable },
            Kind::Link => entries::Kind::link(&start.0),
            // Its target starts at the top, and names a file that came earlier.
            Kind::HardLink => {
                let target = String::from_utf8_lossy(&start.0);
                let found = names_in(&target)
                    .try_fold(TOP, |folder, name| self.entries.child(folder, name));
                match found.filter(|_| !is_absolute(&target)).map(|id| &self.entries.0[id].kind) {
                    Some(file @ entries::Kind::File { .. }) => file.clone(),
                    _ => return Err(refuse("is a hard link to no file of the archive")),
                }
            }
            Kind::Special => return Err(refuse("is a special file, not a file or folder")),
        };
        self.entries.add(&name, kind).map_err(refuse)
    }
}

/// Keeps the start of what is written to it: a little more than the longest target of a link.
struct Start(Vec<u8>);

impl Write for Start {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        bytes.take(PATH_BYTES + 1 - self.0.len() as u64).read_to_end(&mut self.0)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn unreadable(cause: &io::Error) -> Obstacle {
    match cause.kind() {
        ErrorKind::FileTooLarge => TOO_LARGE,
        _ => Obstacle::Corrupt(cause.to_string()),
    }
}

/// The `tar` of macOS stores a file's attributes as a second file.
fn is_apple_double(name: &str, start: &[u8]) -> bool {
    name.rsplit('/').next().is_some_and(|last| last.starts_with("._"))
        && start.starts_with(&[0, 5, 0x16, 7])
}
