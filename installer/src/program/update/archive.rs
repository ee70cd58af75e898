//! Takes the binary out of a release's archive. No name in an archive ever reaches the disk.

use std::io::{self, Cursor, Read};
use std::path::{Component, Path};

use flate2::read::GzDecoder;

use super::SIZE_LIMIT;

pub(super) fn binary_name() -> String {
    format!("loopx{}", std::env::consts::EXE_SUFFIX)
}

pub(super) fn binary_in(archive: &[u8]) -> io::Result<Vec<u8>> {
    let name = binary_name();
    let is_binary = |path: &Path| {
        let parts = path.components().filter(|part| *part != Component::CurDir);
        parts.eq([Component::Normal(name.as_ref())])
    };
    if archive.starts_with(b"PK") {
        let mut zip = zip::ZipArchive::new(Cursor::new(archive))?;
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            if entry.is_file() && entry.enclosed_name().is_some_and(|path| is_binary(&path)) {
                return read(entry.size(), entry);
            }
        }
    } else {
        for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
            let entry = entry?;
            if entry.header().entry_type().is_file() && is_binary(&entry.path()?) {
                return read(entry.size(), entry);
            }
        }
    }
    Err(io::Error::other(format!("it has no file `{name}` at its top")))
}

fn read(size: u64, entry: impl Read) -> io::Result<Vec<u8>> {
    if size > SIZE_LIMIT {
        return Err(io::Error::other(format!("its binary is larger than {SIZE_LIMIT} bytes")));
    }
    let mut bytes = Vec::new();
    // Reading to the end makes a zip check its CRC.
    entry.take(size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == size { Ok(bytes) } else { Err(io::Error::other("it is cut short")) }
}
