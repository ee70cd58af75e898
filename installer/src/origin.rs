//! Telling whether two skills come from the same place.

use std::path::{Component, Path, PathBuf};

use loopx_manifests::RelPath;
use loopx_manifests::ledger::Origin;

use crate::Root;

/// The origin to record. It is relative where that will hold in every clone: inside one project,
/// and in a checkout whose user names the source by a relative path.
pub(crate) fn of_folder(
    root: &Root,
    source: &Path,
    path: Option<RelPath>,
    named_relative: bool,
) -> Origin {
    let travels = project(root).is_some_and(|top| {
        source.starts_with(top) || (named_relative && top.join(".git").exists())
    });
    let relative = pathdiff::diff_paths(source, root.real())
        .filter(|relative| travels && relative.is_relative());
    let source = match relative {
        Some(relative) => {
            relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        }
        None => source.to_string_lossy().into_owned(),
    };
    Origin::Folder { source, path }
}

/// The git checkout that holds `root`, else the `X` of `X/.agents/skills` and its like.
fn project(root: &Root) -> Option<&Path> {
    let host_folder = root.real().parent().filter(|above| {
        above.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
    });
    let checkout = root.real().ancestors().find(|above| above.join(".git").exists());
    checkout.or(host_folder.and_then(Path::parent)).filter(|top| top.parent().is_some())
}

/// The absolute source folder.
pub(crate) fn source_folder(root: &Root, origin: &Origin) -> Option<PathBuf> {
    let Origin::Folder { source, .. } = origin else {
        return None;
    };
    let mut folder = root.real().to_owned();
    for part in Path::new(source).components() {
        match part {
            Component::ParentDir => drop(folder.pop()),
            Component::CurDir => {}
            part => folder.push(part),
        }
    }
    Some(folder)
}

/// The absolute folder of the skill itself.
pub(crate) fn skill_folder(root: &Root, origin: &Origin) -> Option<PathBuf> {
    let source = source_folder(root, origin)?;
    Some(match origin {
        Origin::Folder { path: Some(path), .. } => path.under(&source),
        _ => source,
    })
}

/// What to record where `wanted` continues `recorded`; `None` where it is another origin. A
/// skill may move inside its pack, and may be added by its own folder or by the pack's.
pub(crate) fn continued(root: &Root, recorded: &Origin, wanted: &Origin) -> Option<Origin> {
    let (old, new) = (source_folder(root, recorded), source_folder(root, wanted));
    if skill_folder(root, recorded) == skill_folder(root, wanted) {
        let recorded_is_wider = old.zip(new).is_some_and(|(old, new)| new.starts_with(old));
        Some(if recorded_is_wider { recorded } else { wanted }.clone())
    } else {
        (old == new).then(|| wanted.clone())
    }
}

/// For use in a sentence.
pub(crate) fn describe(root: &Root, origin: &Origin) -> String {
    skill_folder(root, origin).map_or_else(
        || "the skills bundled with loopx".into(),
        |folder| format!("`{}`", folder.display()),
    )
}
