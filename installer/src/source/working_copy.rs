//! Asking git about someone's working copy: what it ignores there, such as secrets and virtual
//! environments, and what each side of a conflict held.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file;

use super::fetch::run_in;
use crate::Engine;
use crate::tree::Ignores;
use crate::tree::local::is_local;
use crate::tree::walk::{self, Kind, View};

/// Up to this many folders are named to git. For more, it searches the whole working copy.
const NAMED: usize = 64;

/// The ignored files and folders in these `skills`, by their real paths.
pub(super) fn ignored(
    engine: &Engine<'_>,
    skills: impl Iterator<Item = PathBuf>,
) -> BTreeSet<PathBuf> {
    let (mut tops, mut by_top) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
    for skill in skills {
        let real = if skill.is_symlink() {
            loopx_platform::resolve(&skill).unwrap_or(skill)
        } else {
            skill
        };
        if let Some(top) = top_of(&real, &mut tops) {
            by_top.entry(top).or_default().push(real);
        }
    }
    let mut ignored = BTreeSet::new();
    for (top, skills) in by_top {
        let listed = ask_git(engine, &top, &skills);
        // Where git ignores the skill itself, as the output of a build, that singles out no file.
        let is_unseen = |skill: &&PathBuf| {
            let own = skill.join(skill_file::FILE_NAME);
            listed.as_ref().is_none_or(|it| own.ancestors().any(|above| it.contains(above)))
        };
        let unseen: BTreeSet<_> = skills.iter().filter(is_unseen).map(PathBuf::as_path).collect();
        ignored.extend(unseen.iter().flat_map(|skill| local_files(skill)));
        let is_singled_out = |path: &PathBuf| path.ancestors().all(|it| !unseen.contains(it));
        ignored.extend(listed.into_iter().flatten().filter(is_singled_out));
    }
    ignored
}

/// The top of the working copy that holds `folder`. `known` has the answers so far.
fn top_of(folder: &Path, known: &mut HashMap<PathBuf, Option<PathBuf>>) -> Option<PathBuf> {
    if let Some(top) = known.get(folder) {
        return top.clone();
    }
    let git = folder.join(".git");
    let top = if git.is_file() || git.join("objects").exists() {
        Some(folder.to_owned())
    } else {
        folder.parent().and_then(|above| top_of(above, known))
    };
    known.insert(folder.to_owned(), top.clone());
    top
}

/// `None` where there is no git, or it will not read that working copy.
fn ask_git(engine: &Engine<'_>, top: &Path, skills: &[PathBuf]) -> Option<BTreeSet<PathBuf>> {
    let words =
        "--literal-pathspecs ls-files -z --others --ignored --exclude-standard --directory --";
    let inner = skills
        .iter()
        .filter_map(|skill| skill.strip_prefix(top).ok())
        .filter(|_| skills.len() <= NAMED);
    let inner = inner.map(|it| if it == Path::new("") { OsStr::new(".") } else { it.as_os_str() });
    let printed =
        run_in(engine, top, &words.split(' ').map(OsStr::new).chain(inner).collect::<Vec<_>>())?;
    let path =
        |name: &str| name.split_terminator('/').fold(top.to_owned(), |path, part| path.join(part));
    Some(String::from_utf8_lossy(&printed).split_terminator('\0').map(path).collect())
}

/// The [local files](is_local) of `skill`, which need no git to tell.
fn local_files(skill: &Path) -> Vec<PathBuf> {
    let mut rules = Ignores::under(skill.to_owned());
    let items = walk::list(skill, View::Live, false).ok().flatten().unwrap_or_default().into_iter();
    items
        .filter(|it| is_local(&it.name, it.kind == Kind::Folder, &mut rules))
        .map(|it| it.path)
        .collect()
}

/// The file `path` before a merge that conflicts in it, on our side, and on theirs. A side that
/// lacks the file is empty. `None` where git knows of no such merge.
pub(crate) fn sides_of_conflict(engine: &Engine<'_>, path: &Path) -> Option<[Vec<u8>; 3]> {
    let (folder, name) = (path.parent()?, path.file_name()?);
    // After `git add`, git still remembers what the conflict was.
    let listed = ["--unmerged", "--resolve-undo"].into_iter().find_map(|flag| {
        let words = ["--literal-pathspecs", "ls-files", flag, "--"].map(OsStr::new);
        run_in(engine, folder, &[&words[..], &[name]].concat()).filter(|it| !it.is_empty())
    })?;
    let mut sides = [Vec::new(), Vec::new(), Vec::new()];
    for line in String::from_utf8_lossy(&listed).lines() {
        let mut words = line.split_whitespace().skip(1);
        let (id, stage) = (words.next()?, words.next()?.parse::<usize>().ok()?);
        *sides.get_mut(stage.checked_sub(1)?)? =
            run_in(engine, folder, &["cat-file", "blob", id].map(OsStr::new))?;
    }
    Some(sides)
}
