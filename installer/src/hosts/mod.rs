//! The agent hosts, and where each one looks for skills.

mod flaws;
mod inventory;
pub mod probe;
mod scan;
mod scans;
mod settings;
mod summary;
mod table;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub(crate) use flaws::{Flawed, flaws_of};
pub(crate) use inventory::is_hidden_in;
pub use inventory::{Inventory, ListingSize, Sighting, SkillCopy, inventory};
pub(crate) use scans::Flaw;
use scans::Probe;
pub use scans::Scan;
pub use settings::HostSettings;
pub(crate) use settings::SettingsFile;
pub(crate) use summary::read_head;
pub use summary::{Summary, Tokens};
pub(crate) use table::UNIVERSAL;
pub use table::{CLAUDE_CODE, CODEX, GEMINI_CLI, HOSTS, OPENCODE};

/// The folder whose `skills` holds the one real copy, in a project and in the home.
pub const SHARED_FOLDER: &str = ".agents";
/// Beside the real copies: where a disabled skill rests.
pub(crate) const DISABLED_FOLDER: &str = ".loopx-disabled";
const SHARED_ROOT: &str = ".agents/skills";

/// The paths in a host are `/`-separated, and start at the top of a project or in the home.
#[derive(Debug, PartialEq, Eq)]
pub struct Host {
    pub id: &'static str,
    pub name: &'static str,
    /// Its root in a project, if it reads one.
    project: Option<&'static str>,
    /// Its own folder, and that folder's other names. Where one exists, the host is installed.
    own: &'static str,
    personal: Personal,
    /// Each variable, and the start of a path in the home that it replaces for this host.
    moved_by: &'static [(&'static str, &'static str)],
    /// The roots that it reads and that we do not serve, unless `scan` lists them.
    also_in_project: &'static str,
    also_personal: &'static str,
    /// The root in a project that an earlier loopx served. That one served `skills` in its own
    /// folder too.
    once_served_in: Option<&'static str>,
    /// Being installed is enough for it to get its folder in a project.
    pub(crate) is_served_unasked: bool,
    /// It does not load a skill through a link, so it gets copies.
    pub ignores_links: bool,
    pub evidence: Evidence,
    /// Known for the hosts that can be asked what they load.
    pub scan: Option<&'static Scan>,
}

/// The root in which a host finds the user's personal skills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Personal {
    None,
    Shared,
    /// `skills` in its own folder.
    Own,
    /// A path in the home, or an absolute one.
    At(&'static str),
}

/// How a host's folders are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// The tests run it.
    Run,
    /// Its own code was read.
    Code,
    Docs,
    /// Its users have reported them.
    Reports,
    /// The table of Vercel's `skills` says so.
    Table,
    /// A `loopx.toml` defines it.
    Settings,
}

/// A folder that a host searches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScannedRoot {
    pub path: PathBuf,
    pub is_personal: bool,
}

/// What says where this user's hosts are.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub home: Option<&'a Path>,
    /// The absolute folder that a variable names.
    pub variable: &'a dyn Fn(&str) -> Option<PathBuf>,
}

impl Host {
    pub fn find(id: &str) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.id == id)
    }

    /// The environment variables that move or add to this host's folders.
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        let added = self.scan.and_then(|scan| scan.added_by);
        self.moved_by.iter().map(|(name, _)| *name).chain(added)
    }

    /// Whether it reads the real copies of a project.
    pub fn scans_shared_folder(&self) -> bool {
        self.project == Some(SHARED_ROOT)
    }

    pub fn own_folder(&self, around: Surroundings<'_>) -> Option<PathBuf> {
        let mut all = self.own.split_whitespace().filter_map(|it| self.in_home(it, around));
        let usual = all.next()?;
        Some(all.find(|other| !usual.is_dir() && other.is_dir()).unwrap_or(usual))
    }

    /// Its own folder as people write it, for where there is no home.
    pub fn usual_folder(&self) -> PathBuf {
        under(Path::new("~"), self.own.split(' ').next().unwrap_or_default())
    }

    fn in_home(&self, inner: &str, around: Surroundings<'_>) -> Option<PathBuf> {
        let moved = self.moved_by.iter().find_map(|(name, start)| {
            Some(under(&(around.variable)(name)?, inner.strip_prefix(start)?))
        });
        moved.or_else(|| Some(under(around.home?, inner)))
    }

    /// What it searches when it starts in `start`: that folder, and the top of its project. Empty
    /// for a host that cannot be asked.
    pub fn scanned_roots(
        &self,
        around: Surroundings<'_>,
        start: Option<(&Path, &Path)>,
    ) -> Vec<ScannedRoot> {
        let Some(scan) = self.scan else { return Vec::new() };
        let added = scan.added_by.and_then(around.variable).map(|folder| folder.join("skills"));
        let personal = scan.personal.iter().filter_map(|inner| self.in_home(inner, around));
        let folders = start.into_iter().flat_map(|(here, top)| {
            let top = if scan.climbs { top } else { here };
            here.ancestors().take_while(move |folder| folder.starts_with(top))
        });
        let project =
            folders.flat_map(|folder| scan.project.iter().map(|inner| under(folder, inner)));
        personal
            .chain(added)
            .map(|path| ScannedRoot { path, is_personal: true })
            .chain(project.map(|path| ScannedRoot { path, is_personal: false }))
            .collect()
    }

    /// The roots that it reads in the project at `top`, or else in the home.
    pub(crate) fn roots_read(&self, around: Surroundings<'_>, top: Option<&Path>) -> Vec<PathBuf> {
        let Some(served) = self.root_in(around, top) else { return Vec::new() };
        if self.scan.is_some() {
            let all = self.scanned_roots(around, top.zip(top)).into_iter();
            return all.filter(|it| it.is_personal == top.is_none()).map(|it| it.path).collect();
        }
        let more = if top.is_some() { self.also_in_project } else { self.also_personal };
        let more = more.split_whitespace().filter_map(|inner| match top {
            Some(top) => Some(under(top, inner)),
            None => self.in_home(inner, around),
        });
        [served].into_iter().chain(self.former_root(around, top)).chain(more).collect()
    }

    pub fn is_installed(&self, around: Surroundings<'_>) -> bool {
        self.own_folder(around).is_some_and(|folder| folder.is_dir())
    }

    /// Where it is served in the project at `top`. For a host that reads no project, this is the
    /// shared folder; [`Self::root_in`] tells those apart.
    pub fn project_root(&self, top: &Path) -> PathBuf {
        under(top, self.project.unwrap_or(SHARED_ROOT))
    }

    /// Where it is served in every project.
    pub fn personal_root(&self, around: Surroundings<'_>) -> Option<PathBuf> {
        match self.personal {
            Personal::None => None,
            Personal::Shared => Some(under(around.home?, SHARED_ROOT)),
            Personal::Own => Some(self.own_folder(around)?.join("skills")),
            Personal::At(path) if Path::new(path).is_absolute() => Some(path.into()),
            Personal::At(inner) => self.in_home(inner, around),
        }
    }

    /// Where it is served in the project at `top`, or else in the home.
    pub fn root_in(&self, around: Surroundings<'_>, top: Option<&Path>) -> Option<PathBuf> {
        top.map_or_else(|| self.personal_root(around), |top| Some(under(top, self.project?)))
    }

    /// Where an earlier loopx served it, and we no longer do.
    pub(crate) fn former_root(
        &self,
        around: Surroundings<'_>,
        top: Option<&Path>,
    ) -> Option<PathBuf> {
        let inner = self.once_served_in?;
        match top {
            Some(top) => Some(under(top, inner)),
            None if self.personal == Personal::Own => None,
            None => Some(self.own_folder(around)?.join("skills")),
        }
    }

    /// Each root in the project at `top` that may hold our links or copies.
    pub(crate) fn roots_served(&self, top: &Path) -> impl Iterator<Item = PathBuf> {
        let own = self.project.filter(|_| !self.scans_shared_folder());
        own.into_iter().chain(self.once_served_in).map(|inner| under(top, inner))
    }

    /// Whether it loads a skill whose folder is a link.
    pub(crate) fn follows_links(&self, in_project: bool) -> bool {
        !(self.ignores_links || in_project && self.rejects(Flaw::LinkedFolder))
    }

    pub(crate) fn rejects(&self, flaw: Flaw) -> bool {
        self.scan.is_some_and(|scan| scan.rejects.contains(&flaw))
    }
}

fn under(top: &Path, inner: &str) -> PathBuf {
    inner
        .split('/')
        .filter(|part| !part.is_empty())
        .fold(top.to_owned(), |path, part| path.join(part))
}
