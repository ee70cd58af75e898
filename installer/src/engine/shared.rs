//! The journal of a transaction over several roots.
//!
//! It lists the roots, and renaming it is the one commit of them all. Where they all lie in one
//! project it lies there too, and names them from the project's top, so that it moves with the
//! project. Such a journal may have come with a clone, so it can name nothing outside. Any other
//! lies in the user's data folder, where no repository can put one.

use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::{Journal, Member, SharedJournal};
use loopx_manifests::{Digest, FormatError, RelPath, Stored};
use loopx_platform::Op;

use super::generation::read_journal;
use super::{Engine, Generation, History, work};
use crate::tree::walk;
use crate::{Error, Result, Root};

/// The folder of shared journals, in the data folder or in a project's work folder.
pub(crate) const JOURNALS: &str = "transactions";
const TOP: &str = ".";

#[derive(Debug)]
pub(crate) struct Shared {
    shelf: Shelf,
    journal: SharedJournal,
    pub(super) id: Digest,
    pub(super) committed: bool,
}

/// A folder of shared journals.
#[derive(Clone, Debug)]
struct Shelf {
    folder: PathBuf,
    /// The real path of the project that it belongs to; `None` in the data folder.
    project: Option<PathBuf>,
}

impl Shelf {
    fn in_data_folder(engine: &Engine<'_>) -> Option<Self> {
        Some(Self { folder: engine.data_dir?.join(JOURNALS), project: None })
    }

    fn in_project(top: &Path) -> Option<Self> {
        Some(Self { folder: work::project_shelf(top, JOURNALS)?, project: Some(top.to_owned()) })
    }

    /// Those of the projects that hold `root`, innermost first.
    fn above(root: &Root) -> impl Iterator<Item = Self> {
        root.real().ancestors().filter_map(Self::in_project)
    }

    /// The ids of its journals that have committed, or that have not.
    fn ids(&self, committed: bool) -> Vec<Digest> {
        let names = walk::names(&self.folder).unwrap_or_default();
        let ids = names.iter().filter_map(|name| name.to_str()?.strip_suffix(suffix(committed)));
        ids.filter_map(Digest::from_hex).collect()
    }

    fn path(&self, id: Digest, committed: bool) -> PathBuf {
        self.folder.join(format!("{id}{}", suffix(committed)))
    }

    fn read(&self, id: Digest) -> Result<Option<Shared>> {
        for committed in [true, false] {
            let path = self.path(id, committed);
            if walk::exists(&path)? {
                let journal: SharedJournal = read_journal(&path)?;
                let is_in_place = journal.relative == self.project.is_some();
                return Ok(is_in_place.then(|| Shared {
                    shelf: self.clone(),
                    journal,
                    id,
                    committed,
                }));
            }
        }
        Ok(None)
    }
}

impl Shared {
    /// Writes the journal, in `project` if there is one, and adds what changed to `dirty`.
    pub(super) fn begin(
        engine: &Engine<'_>,
        project: Option<&Root>,
        generations: &[Generation],
        dirty: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let shelf = if let Some(top) = project {
            let folder = work::prepare_shelf(engine, top, JOURNALS, dirty)?;
            Shelf { folder, project: Some(top.real().to_owned()) }
        } else {
            let shelf = Shelf::in_data_folder(engine).ok_or(Error::NoDataFolder)?;
            engine.create_folders(&shelf.folder, dirty)?;
            shelf
        };
        let member = |Generation { root, number, .. }: &Generation| Member {
            root: project
                .and_then(|top| path_within(top.real(), root))
                .unwrap_or_else(|| root.real().to_string_lossy().into_owned()),
            generation: *number,
            guest: root.holds_lock_file(),
        };
        let mut journal = SharedJournal::new(generations.iter().map(member).collect());
        journal.relative = project.is_some();
        let shared = Self { shelf, id: journal.id(), journal, committed: false };
        // Generation numbers start again after a prune, so this name may have been used before.
        shared.remove(engine)?;
        let path = shared.path();
        engine.disk.apply(Op::Write {
            path: &path,
            bytes: &shared.journal.render(),
            executable: false,
        })?;
        dirty.extend([path, shared.shelf.folder.clone()]);
        Ok(shared)
    }

    /// The shared journal that a generation belongs to, if it is there and lists the generation.
    pub(crate) fn of(
        engine: &Engine<'_>,
        generation: &Generation,
        journal: &Journal,
    ) -> Result<Option<Self>> {
        let Some(id) = journal.shared else { return Ok(None) };
        let shelves: Vec<_> = if journal.in_project {
            Shelf::above(&generation.root).collect()
        } else {
            Shelf::in_data_folder(engine).into_iter().collect()
        };
        for shelf in shelves {
            let shared = shelf.read(id)?;
            let lists = |it: &Self| it.number_in(&generation.root) == Some(generation.number);
            if shared.as_ref().is_some_and(lists) {
                return Ok(shared);
            }
        }
        Ok(None)
    }

    /// How many roots the data folder's journal `id` lists, wherever they are now.
    pub(crate) fn size(engine: &Engine<'_>, id: Digest) -> Option<usize> {
        Some(Shelf::in_data_folder(engine)?.read(id).ok()??.journal.members.len())
    }

    /// The shared journals that list `root` and have not committed. They lead to the other roots
    /// even once this one is at rest. One that cannot be read is reported by the generation that
    /// needs it.
    pub(super) fn open_in(engine: &Engine<'_>, root: &Root) -> Vec<Self> {
        let mut open = Vec::new();
        for shelf in Shelf::above(root).chain(Shelf::in_data_folder(engine)) {
            open.extend(shelf.ids(false).into_iter().filter_map(|id| shelf.read(id).ok()?));
        }
        open.retain(|shared| shared.number_in(root).is_some());
        open
    }

    /// The journals that a kill cut short in the project at `top`, which the caller has locked.
    pub(super) fn torn_in(top: &Root) -> Vec<PathBuf> {
        let Some(shelf) = Shelf::in_project(top.real()).filter(|_| top.holds_lock_file()) else {
            return Vec::new();
        };
        let is_torn = |id: &Digest| {
            matches!(
                shelf.read(*id),
                Err(Error::Unreadable { cause: FormatError::Malformed(_), .. })
            )
        };
        shelf.ids(false).into_iter().filter(is_torn).map(|id| shelf.path(id, false)).collect()
    }

    /// The journals in the data folder whose roots are all gone, as when a project was deleted.
    pub(super) fn abandoned(engine: &Engine<'_>) -> Vec<PathBuf> {
        let Some(shelf) = Shelf::in_data_folder(engine) else { return Vec::new() };
        let ids = [true, false].into_iter().flat_map(|committed| shelf.ids(committed));
        let is_gone = |member: &Member| matches!(walk::exists(Path::new(&member.root)), Ok(false));
        ids.filter_map(|id| shelf.read(id).ok()?)
            .filter(|shared| shared.journal.members.iter().all(is_gone))
            .map(|shared| shared.path())
            .collect()
    }

    /// The roots within reach in which this transaction has not come to rest.
    pub(super) fn unsettled(&self) -> impl Iterator<Item = Root> {
        let members = self.journal.members.iter();
        members
            .filter_map(|member| self.generation(member).ok()?)
            .filter(|generation| !generation.is_at_rest())
            .map(|generation| generation.root)
    }

    /// Each root's path, with its generation unless that is gone, in the order of publishing.
    pub(crate) fn parts(&self) -> Result<Vec<(PathBuf, Option<Generation>)>> {
        let part = |member| {
            let generation = self.generation(member)?.filter(|it| it.is_part_of(self.id));
            Ok((self.path_of(member), generation))
        };
        self.journal.members.iter().map(part).collect()
    }

    /// The generations of this transaction that are left, in the order of publishing.
    pub(super) fn generations(&self) -> Result<Vec<Generation>> {
        Ok(self.parts()?.into_iter().filter_map(|(_, generation)| generation).collect())
    }

    fn path_of(&self, member: &Member) -> PathBuf {
        match (&self.shelf.project, member.root.parse::<RelPath>()) {
            (Some(top), Ok(inner)) => inner.under(top),
            (Some(top), Err(_)) => top.clone(),
            (None, _) => PathBuf::from(&member.root),
        }
    }

    /// `None` where a project's journal names anything but a real folder of that project.
    fn root(&self, member: &Member) -> Result<Option<Root>> {
        let open = if member.guest { Root::for_lock_file } else { Root::new };
        let root = open(&self.path_of(member));
        let Some(top) = &self.shelf.project else { return root.map(Some) };
        let is_valid = member.root == TOP || member.root.parse::<RelPath>().is_ok();
        Ok(root.ok().filter(|root| is_valid && path_within(top, root).is_some()))
    }

    fn generation(&self, member: &Member) -> Result<Option<Generation>> {
        let Some(root) = self.root(member)? else { return Ok(None) };
        Ok(History::of(&root)?.0.into_iter().find(|it| it.number == member.generation))
    }

    /// The number of the generation that it lists for `root`.
    fn number_in(&self, root: &Root) -> Option<u64> {
        let is_root = |member: &&Member| {
            member.guest == root.holds_lock_file()
                && self.root(member).is_ok_and(|listed| listed.as_ref() == Some(root))
        };
        self.journal.members.iter().find(is_root).map(|member| member.generation)
    }

    /// Not flushed.
    pub(super) fn set_committed(&mut self, engine: &Engine<'_>, committed: bool) -> io::Result<()> {
        engine.rename(&self.path(), &self.shelf.path(self.id, committed))?;
        self.committed = committed;
        Ok(())
    }

    pub(super) fn flush(&self, engine: &Engine<'_>) -> io::Result<()> {
        engine.flush(std::slice::from_ref(&self.shelf.folder))
    }

    pub(super) fn remove(&self, engine: &Engine<'_>) -> io::Result<()> {
        [true, false].into_iter().try_for_each(|committed| {
            engine.disk.apply(Op::Remove(&self.shelf.path(self.id, committed)))
        })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.shelf.path(self.id, self.committed)
    }
}

fn suffix(committed: bool) -> &'static str {
    if committed { ".record.json" } else { ".journal.json" }
}

/// How the journal of the project at `top` names `root`. `None` where it may not: outside the
/// project, in git's folder or in our own. The top counts only as the folder of the lock file,
/// since a root of skills there would have its work folder outside.
pub(super) fn path_within(top: &Path, root: &Root) -> Option<String> {
    let inner = root.real().strip_prefix(top).ok()?;
    if inner.as_os_str().is_empty() {
        return root.holds_lock_file().then(|| TOP.into());
    }
    let is_reserved = inner
        .iter()
        .any(|name| [".git", work::WORK_FOLDER].iter().any(|it| name.eq_ignore_ascii_case(it)));
    RelPath::from_path(inner).filter(|_| !is_reserved).map(|path| path.to_string())
}
