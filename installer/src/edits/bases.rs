//! The text of installed versions, which a diff or a merge starts from.
//!
//! Each version of a skill is one archive in the work folder. An entry is named by its digest, so
//! no host takes it for a skill, and a reader knows it by its content alone. So an archive that is
//! missing, cut short or planted misleads no merge, and needs no flush. A file that is not text has
//! an empty entry, which says only that we once wrote it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::PathBuf;

use loopx_manifests::ledger::Ledger;
use loopx_manifests::lockfile::content_digest;
use loopx_manifests::{Digest, SkillId};
use loopx_platform::Op;

use crate::engine::{Engine, RETAINED, work};
use crate::tree::walk::{self, Kind, View};
use crate::tree::{TEXT_LIMIT, WantedFile};
use crate::{Root, parallel};

pub(crate) const FOLDER: &str = "bases-v1";
const ARCHIVE_LIMIT: u64 = 32 << 20;

#[derive(Debug)]
pub(crate) struct Base {
    pub(crate) id: SkillId,
    /// The [`content_digest`] of the version, and of the one that it replaces.
    pub(crate) version: Digest,
    pub(crate) replaces: Option<Digest>,
    pub(crate) files: Vec<WantedFile>,
}

fn name(id: &SkillId, version: Digest) -> String {
    format!("{id}.{}.tar", &version.to_string()[..16])
}

/// The archives of a root, listed once.
#[derive(Debug)]
pub(crate) struct Bases {
    pub(super) root: Root,
    /// By skill: each archive's file name and path.
    archives: BTreeMap<String, Vec<(String, PathBuf)>>,
}

impl Bases {
    pub(crate) fn of(root: &Root) -> Self {
        let mut archives = BTreeMap::<_, Vec<_>>::new();
        for folder in work::shelves(root, FOLDER) {
            for file in walk::names(&folder).unwrap_or_default() {
                let name = file.to_string_lossy().into_owned();
                let id = name.split('.').next().unwrap_or_default().to_owned();
                archives.entry(id).or_default().push((name, folder.join(file)));
            }
        }
        Self { root: root.clone(), archives }
    }

    fn of_skill(&self, id: &SkillId) -> &[(String, PathBuf)] {
        self.archives.get(id.as_str()).map_or(&[], Vec::as_slice)
    }

    /// The files of every version of a skill that is kept.
    pub(crate) fn read(&self, id: &SkillId) -> Vec<Vec<u8>> {
        self.entries(id).into_iter().map(|(_, bytes)| bytes).collect()
    }

    /// The digests of the files that those versions had.
    pub(crate) fn digests(&self, id: &SkillId) -> BTreeSet<Digest> {
        self.entries(id).into_iter().filter_map(|(digest, _)| digest).collect()
    }

    fn entries(&self, id: &SkillId) -> Vec<(Option<Digest>, Vec<u8>)> {
        let mut files = Vec::new();
        for (_, path) in self.of_skill(id) {
            let is_file = matches!(walk::kind(path, View::Live), Ok(Some(Kind::File)));
            let Some(Ok(file)) = is_file.then(|| loopx_platform::open(path)) else { continue };
            let mut archive = tar::Archive::new(io::BufReader::new(file).take(ARCHIVE_LIMIT));
            for entry in
                archive.entries().into_iter().flat_map(|all| all.raw(true)).map_while(Result::ok)
            {
                let digest = str::from_utf8(&entry.path_bytes()).ok().and_then(Digest::from_hex);
                let mut bytes = Vec::new();
                if entry.take(TEXT_LIMIT).read_to_end(&mut bytes).is_ok() {
                    files.push((digest, bytes));
                }
            }
        }
        files
    }
}

/// Keeps as many earlier versions of each skill as rollbacks can bring back.
pub(super) fn write(engine: &Engine<'_>, root: &Root, bases: &[Base]) -> io::Result<()> {
    let (known, folder) =
        (Bases::of(root), work::prepare_shelf(engine, root, FOLDER, &mut Vec::new())?);
    let write_one = |base: &Base| {
        let own = name(&base.id, base.version);
        let replaced = base.replaces.map(|version| name(&base.id, version));
        let mut earlier: Vec<_> = known.of_skill(&base.id).iter().collect();
        earlier.sort_by_cached_key(|(name, path)| {
            let written = fs_err::symlink_metadata(path).and_then(|it| it.modified()).ok();
            std::cmp::Reverse((*name != own, Some(name) == replaced.as_ref(), written))
        });
        for (index, (name, path)) in earlier.into_iter().enumerate() {
            if index >= RETAINED || *name == own {
                engine.disk.apply(Op::Remove(path))?;
            }
        }
        let bytes = &pack(&base.files)?;
        engine.disk.apply(Op::Write { path: &folder.join(own), bytes, executable: false })
    };
    parallel::try_map(bases, parallel::SKILLS, write_one).map(drop)
}

fn pack(files: &[WantedFile]) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for file in files {
        if archive.get_ref().len() as u64 + 2 * TEXT_LIMIT > ARCHIVE_LIMIT {
            break;
        }
        let bytes = file.small_bytes().filter(|bytes| !bytes.contains(&0)).unwrap_or_default();
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, file.record.sha256.to_string(), &*bytes)?;
    }
    archive.into_inner()
}

pub(super) fn forget(engine: &Engine<'_>, root: &Root, ids: &[SkillId]) -> io::Result<()> {
    let known = Bases::of(root);
    for (_, path) in ids.iter().flat_map(|id| known.of_skill(id)) {
        engine.disk.apply(Op::Remove(path))?;
    }
    work::remove_empty_shelves(engine, root, FOLDER)
}

/// All archives but those of the versions in `ledger`.
pub(crate) fn outdated(root: &Root, ledger: Option<&Ledger>) -> Vec<PathBuf> {
    let records = ledger.iter().flat_map(|ledger| &ledger.skills);
    let current: BTreeSet<_> =
        records.map(|(id, it)| name(id, content_digest(&it.files))).collect();
    let all = Bases::of(root).archives.into_values().flatten();
    all.filter(|(name, _)| !current.contains(name)).map(|(_, path)| path).collect()
}
