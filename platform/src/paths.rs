//! Where things are: the user's folders, programs on `PATH`, and the real place of a path.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use crate::disk::explain;
use crate::{NameRules, names, sys};

/// The user's folders. Either may be unknown, as in a service without `HOME`.
#[derive(Clone, Debug, Default)]
pub struct UserDirs {
    pub home: Option<PathBuf>,
    /// Our own folder, `loopx-rs`, in the system's usual place for application data.
    pub data: Option<PathBuf>,
}

impl UserDirs {
    /// `variable` looks up the environment. Relative values count as unset.
    pub fn locate(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let folder = |name: &str| {
            variable(name)
                .map(|path| sys::simplify(path.as_ref()))
                .filter(|path| path.is_absolute())
        };
        let home = folder(sys::HOME_VARIABLE);
        let data = folder(sys::DATA_VARIABLE)
            .or_else(|| {
                Some(sys::DATA_UNDER_HOME.iter().fold(home.clone()?, |path, name| path.join(name)))
            })
            .map(|path| path.join("loopx-rs"));
        Self { home, data }
    }
}

/// Every program called `name` on a `PATH`, in search order.
pub fn find_programs(name: &str, path: &OsStr) -> Vec<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(path).map(|folder| folder.join(&file)).filter(|file| can_run(file)).collect()
}

/// What `name` would start, a script too. A relative folder on `PATH` does not count, so that a
/// checkout cannot supply it.
pub fn find_command(name: &str, path: &OsStr) -> Option<PathBuf> {
    env::split_paths(path).filter(|folder| folder.is_absolute()).find_map(|folder| {
        let files = sys::COMMAND_SUFFIXES.iter().map(|end| folder.join(format!("{name}{end}")));
        files.into_iter().find(|file| can_run(file))
    })
}

fn can_run(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|found| {
        found.is_file() && (sys::is_executable(&found) || !sys::HAS_EXECUTE_BITS)
    })
}

/// The target of a symlink or junction. On Windows it has no `\\?\` prefix.
pub fn read_link(path: &Path) -> io::Result<PathBuf> {
    sys::read_link(path)
        .map_err(|error| explain(&error, format_args!("read the link `{}`", path.display())))
}

/// Resolves every link in an absolute path whose last parts need not exist yet. A dangling
/// link is an error. Names are spelled as on disk, and on Windows there is no `\\?\` prefix.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let error = match sys::canonicalize(path) {
        Ok(real) => return Ok(names::as_listed(&real)),
        Err(error) => error,
    };
    let is_unfit = |name: &OsStr| NameRules::SYSTEM.flaw(&name.to_string_lossy()).is_some();
    if path.file_name().is_some_and(is_unfit) {
        let message = format!("`{}` has a name that this system does not allow", path.display());
        return Err(io::Error::new(ErrorKind::InvalidFilename, message));
    }
    let missing = error.kind() == ErrorKind::NotFound;
    match (path.parent(), path.components().next_back()) {
        _ if missing && path.is_symlink() => Err(io::Error::new(
            ErrorKind::NotFound,
            format!("`{}` is a link to something that does not exist", path.display()),
        )),
        (Some(parent), Some(Component::Normal(name))) if missing => {
            Ok(names::as_it_will_be_listed(&resolve(parent)?, name))
        }
        (Some(parent), Some(Component::ParentDir)) if missing => {
            let mut real = resolve(parent)?;
            real.pop();
            Ok(real)
        }
        _ => Err(explain(&error, format_args!("resolve `{}`", path.display()))),
    }
}
