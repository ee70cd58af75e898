//! Keeping a project's skills in the project.
//!
//! A clone brings links and a lock file, which may name any folder of this machine. A link into the
//! user's personal skills or into another project is refused. Any other way out is followed, since
//! people set such things up on purpose, and gets a warning.

use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{self, Locked};
use loopx_platform::resolve;

use crate::hosts::{HOSTS, SHARED_FOLDER, Surroundings};
use crate::tree::{checkout_of, joined};
use crate::{Error, Result, Root, Source};

#[derive(Clone, Debug)]
pub(crate) struct Bounds {
    /// The project's real path.
    top: PathBuf,
    home: Option<PathBuf>,
    /// The folders of the hosts and of the personal skills, whose links are not resolved yet.
    personal: Vec<PathBuf>,
}

impl Bounds {
    pub(crate) fn of(top: &Root, around: Surroundings<'_>) -> Self {
        let of_hosts = HOSTS.iter().flat_map(|host| {
            [host.own_folder(around), host.personal_root(around), host.former_root(around, None)]
        });
        let mut personal: Vec<_> = of_hosts.flatten().collect();
        personal.extend(around.home.map(|home| home.join(SHARED_FOLDER)));
        Self { top: top.real().to_owned(), home: around.home.map(Path::to_owned), personal }
    }

    pub(crate) fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.top)
    }

    /// Whether `real` lies below the project's top, and outside git's own files.
    pub(crate) fn holds_freely(&self, real: &Path) -> bool {
        self.holds(real) && real != self.top && !real.starts_with(self.top.join(".git"))
    }

    pub(crate) fn is_home(&self) -> bool {
        self.real_home().is_some_and(|home| home == self.top)
    }

    fn real_home(&self) -> Option<PathBuf> {
        resolve(self.home.as_ref()?).ok()
    }

    /// Whether no link of the project may lead to `real`.
    pub(crate) fn forbids(&self, real: &Path) -> bool {
        if self.holds(real) {
            return false;
        }
        // A folder above a personal one is forbidden too: a skill could be named to replace that one.
        let mut personal = self.personal.iter().filter_map(|folder| resolve(folder).ok());
        // A home that is itself a git checkout does not make every folder in it a project.
        let home = self.real_home().unwrap_or_default();
        let mut above = real.ancestors().take_while(|above| !home.starts_with(above));
        personal.any(|folder| real.starts_with(&folder) || folder.starts_with(real))
            || above
                .any(|above| [".git", lockfile::FILE_NAME].iter().any(|it| above.join(it).exists()))
    }

    /// [`Self::outside`] for the source of `locked`, where that lies on this machine.
    pub(crate) fn source_outside(&self, locked: &Locked) -> Result<Option<PathBuf>> {
        let source = Source::of_locked(locked, &self.top).ok();
        let path = source.and_then(|source| source.on_this_machine());
        // The packages of a monorepo share its folders. A checkout of the whole home is no monorepo.
        let is_near = |real: &PathBuf| {
            checkout_of(&self.top).is_some_and(|top| {
                real.starts_with(top) && self.real_home().is_none_or(|home| !home.starts_with(top))
            })
        };
        Ok(path.map_or(Ok(None), |it| self.outside(&it))?.filter(|real| !is_near(real)))
    }

    /// The real path of `path`, if that lies outside the project. Fails where a link leads
    /// somewhere forbidden.
    pub(crate) fn outside(&self, path: &Path) -> Result<Option<PathBuf>> {
        let path = joined(&self.top, path);
        let real = resolve(&path).unwrap_or_else(|_| path.clone());
        if self.holds(&path) && self.forbids(&real) {
            return Err(Error::LeadsToPersonal(path));
        }
        Ok((!self.holds(&real)).then_some(real))
    }
}

/// The warning for a `link` in a project that leads to `target`, outside it.
pub(crate) fn way_out(link: &Path, target: &Path) -> String {
    format!("`{}` leads out of the project, to `{}`", link.display(), target.display())
}
