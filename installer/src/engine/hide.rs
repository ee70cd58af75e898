//! Hiding a finished generation from hosts, where it lies within their reach.
//!
//! One host prefers a hidden backup to the live skill. So each `SKILL.md` gets a suffix, and
//! each link, which could lead to one, becomes a file that holds its target. Reading with
//! [`View::Parked`] gives the original names back.

use std::io;
use std::path::{Path, PathBuf};

use loopx_platform::Op;

use super::{Engine, Generation};
use crate::tree::read_stored;
use crate::tree::walk::{self, Kind, LINK_SUFFIX, SAVED_SUFFIX, View};

pub(super) fn hide(engine: &Engine<'_>, generation: &Generation) -> io::Result<()> {
    if !generation.exposed {
        return Ok(());
    }
    let mut dirty = Vec::new();
    let mut items = walk::list(&generation.folder, View::Live, true)?.unwrap_or_default();
    // Links last, since only they need free space.
    items.sort_by_key(|item| matches!(item.kind, Kind::Link(_)));
    for item in items {
        let name = item.name.file_name();
        match &item.kind {
            Kind::File if walk::is_skill_file(name) && !name.ends_with(SAVED_SUFFIX) => {
                save(engine, &item.path)?;
            }
            Kind::Link(target) => replace_link(engine, &item.path, target)?,
            _ => continue,
        }
        dirty.extend(item.path.parent().map(Path::to_owned));
    }
    engine.flush(&dirty)?;
    engine.disk.apply(Op::Remove(&generation.exposed_flag()))
}

fn save(engine: &Engine<'_>, path: &Path) -> io::Result<()> {
    let saved = with_suffix(path, SAVED_SUFFIX);
    if walk::exists(&saved)? {
        save(engine, &saved)?;
    }
    engine.rename(path, &saved)
}

fn replace_link(engine: &Engine<'_>, link: &Path, target: &Path) -> io::Result<()> {
    let stand_in = with_suffix(link, LINK_SUFFIX);
    let bytes = target.as_os_str().as_encoded_bytes();
    match walk::kind(&stand_in, View::Live)? {
        None => {}
        // An interrupted attempt left it, perhaps half written.
        Some(Kind::File) if bytes.starts_with(&read_stored(&stand_in)?) => {
            engine.disk.apply(Op::Remove(&stand_in))?;
        }
        Some(_) => save(engine, &stand_in)?,
    }
    engine.disk.apply(Op::Write { path: &stand_in, bytes, executable: false })?;
    engine.flush(
        &[stand_in].into_iter().chain(link.parent().map(Path::to_owned)).collect::<Vec<_>>(),
    )?;
    engine.disk.apply(Op::Remove(link))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
