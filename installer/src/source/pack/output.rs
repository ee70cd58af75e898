//! What we have written around a root. A source that holds the project must not take it back in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loopx_manifests::ledger::{self, Ledger};
use loopx_manifests::{SkillId, Stored, lockfile};

use crate::Root;
use crate::engine::MUTEX_FILE;
use crate::hosts::{DISABLED_FOLDER, HOSTS, SHARED_FOLDER};
use crate::tree::{joined, read_stored, walk};

/// The paths to skip: the data folder, and the lock file, its patches and our entries in the hosts'
/// roots where those lie in `source`. The user's own skills in a host's root are not among them.
pub(super) fn around(root: &Root, data_dir: Option<&Path>, source: &Path) -> BTreeSet<PathBuf> {
    let mut ours: BTreeSet<_> =
        data_dir.and_then(|it| loopx_platform::resolve(it).ok()).into_iter().collect();
    let shared = root.path().parent().filter(|above| above.ends_with(SHARED_FOLDER));
    let Some((shared, top)) = shared.zip(shared.and_then(Path::parent)) else { return ours };
    let within = |folder: &Path| {
        loopx_platform::resolve(folder).ok().filter(|real| real.starts_with(source))
    };
    for folder in [top, shared].into_iter().filter_map(within) {
        let is_ours = |name: &String| name == lockfile::FILE_NAME || lockfile::is_patch_name(name);
        ours.extend(names(&folder).filter(is_ours).map(|name| folder.join(name)));
    }
    ours.extend(within(&shared.join(DISABLED_FOLDER)));
    let roots = HOSTS.iter().flat_map(|host| host.roots_served(top)).filter(|root| root.is_dir());
    for folder in roots.filter_map(|root| within(&root)) {
        let copies = read_stored(&folder.join(ledger::FILE_NAME))
            .ok()
            .and_then(|bytes| Ledger::parse(&bytes).ok())
            .unwrap_or_default();
        let is_our_skill = |id: SkillId| {
            let (entry, real) = (folder.join(id.as_str()), root.real().join(id.as_str()));
            copies.skills.get(&id).is_some_and(|record| record.locked)
                || fs_err::read_link(&entry).is_ok_and(|to| joined(&folder, &to) == real)
                // What git checks out for a link, where it cannot make one.
                || entry.is_file() && real.is_dir()
        };
        let is_ours = |name: &String| {
            [ledger::FILE_NAME, MUTEX_FILE].contains(&name.as_str())
                || name.parse().is_ok_and(is_our_skill)
        };
        ours.extend(names(&folder).filter(is_ours).map(|name| folder.join(name)));
    }
    ours
}

/// The names in `folder`. If it cannot be read, whoever needs its content reports that.
fn names(folder: &Path) -> impl Iterator<Item = String> {
    walk::names(folder).unwrap_or_default().into_iter().filter_map(|name| name.into_string().ok())
}
