//! Telling whether two skills come from the same place.

use std::path::{Path, PathBuf};

use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::{Locked, SourceKind};
use loopx_manifests::skill_file;

use crate::Root;
use crate::tree::{checkout_of, joined, slashed};

/// How a file in `base` writes down a local `source`. The path is relative where that will hold in
/// every clone: inside one project, and in a checkout whose user typed a relative path.
pub(crate) fn spelled(root: &Root, base: &Path, source: &Path, named_relative: bool) -> String {
    let travels = project(root).is_some_and(|top| {
        source.starts_with(top) || (named_relative && top.join(".git").exists())
    });
    match pathdiff::diff_paths(source, base).filter(|relative| travels && relative.is_relative()) {
        Some(relative) if relative.as_os_str().is_empty() => ".".into(),
        Some(relative) => slashed(&relative),
        None => source.to_string_lossy().into_owned(),
    }
}

/// The origin that `root` records for an entry of the lock file in `base`.
pub(crate) fn of_locked(root: &Root, base: &Path, locked: &Locked) -> Origin {
    let (source, path) = (locked.source.clone(), locked.path.clone());
    match locked.kind {
        SourceKind::Folder => Origin::Folder { source: respelled(base, &source, root), path },
        SourceKind::Archive => Origin::Archive { source, path },
        SourceKind::Git => Origin::Git { source, path },
    }
}

/// What `to` records for a skill that `from` records as `origin`.
pub(crate) fn moved(from: &Root, origin: &Origin, to: &Root) -> Origin {
    match origin {
        Origin::Folder { source, path } => {
            Origin::Folder { source: respelled(from.real(), source, to), path: path.clone() }
        }
        other => other.clone(),
    }
}

fn respelled(base: &Path, source: &str, root: &Root) -> String {
    let source = Path::new(source);
    spelled(root, root.real(), &joined(base, source), source.is_relative())
}

/// The git checkout that holds `root`, else the `X` of `X/.agents/skills` and its like.
fn project(root: &Root) -> Option<&Path> {
    let host_folder = root.real().parent().filter(|above| {
        above.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
    });
    let checkout = checkout_of(root.real());
    checkout.or(host_folder.and_then(Path::parent)).filter(|top| top.parent().is_some())
}

/// The absolute source folder.
pub(crate) fn source_folder(root: &Root, origin: &Origin) -> Option<PathBuf> {
    let Origin::Folder { source, .. } = origin else {
        return None;
    };
    Some(joined(root.real(), Path::new(source)))
}

/// The absolute folder of the skill itself.
pub(crate) fn skill_folder(root: &Root, origin: &Origin) -> Option<PathBuf> {
    let source = source_folder(root, origin)?;
    Some(match origin {
        Origin::Folder { path: Some(path), .. } => path.under(&source),
        _ => source,
    })
}

/// Whether `entry`, a path in `root`, is the very folder that `origin` names, by whatever links or
/// mounts; or holds the files that the source only links to.
pub(crate) fn is_source(root: &Root, origin: &Origin, entry: &Path) -> bool {
    let Some(source) = skill_folder(root, origin).filter(|_| !entry.is_symlink()) else {
        return false;
    };
    let is_same = |ours: &Path, theirs: &Path| {
        let [ours, theirs] = [ours, theirs].map(|path| loopx_platform::resolve(path).ok());
        let identity = |path: &Option<PathBuf>| loopx_platform::identity(path.as_ref()?).ok();
        identity(&ours).is_some() && (ours == theirs || identity(&ours) == identity(&theirs))
    };
    let [own_file, source_file] = [entry, &source].map(|folder| folder.join(skill_file::FILE_NAME));
    is_same(entry, &source) || !own_file.is_symlink() && is_same(&own_file, &source_file)
}

/// Whether `entry` may be the only copy of a skill: it has become its own source, or that is gone.
pub(crate) fn is_only_copy(root: &Root, origin: &Origin, entry: &Path) -> bool {
    skill_folder(root, origin).is_some_and(|folder| !folder.exists())
        || is_source(root, origin, entry)
}

/// The origin to record where `wanted` is the same source as `recorded`, else `None`. A skill may
/// move inside its pack, and may be added by its own folder or by the pack's.
pub(crate) fn continued(root: &Root, recorded: &Origin, wanted: &Origin) -> Option<Origin> {
    match (recorded, wanted) {
        (Origin::Bundled, Origin::Bundled) | (Origin::Folder { .. }, Origin::Folder { .. }) => {}
        (Origin::Archive { source: old, .. }, Origin::Archive { source: new, .. })
        | (Origin::Git { source: old, .. }, Origin::Git { source: new, .. }) => {
            return (old == new).then(|| wanted.clone());
        }
        _ => return None,
    }
    let (old, new) = (source_folder(root, recorded), source_folder(root, wanted));
    if skill_folder(root, recorded) == skill_folder(root, wanted) {
        let recorded_is_wider = old.zip(new).is_some_and(|(old, new)| new.starts_with(old));
        Some(if recorded_is_wider { recorded } else { wanted }.clone())
    } else {
        (old == new).then(|| wanted.clone())
    }
}

/// The origin in words, for use in a sentence.
pub(crate) fn describe(root: &Root, origin: &Origin) -> String {
    match (origin, skill_folder(root, origin)) {
        (Origin::Archive { source, .. } | Origin::Git { source, .. }, _) => format!("`{source}`"),
        (_, Some(folder)) => format!("`{}`", folder.display()),
        (_, None) => "the skills bundled with loopx".into(),
    }
}
