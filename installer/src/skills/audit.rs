//! All that the installed skills or those of a source may do, and what the policy says to that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loopx_manifests::ledger::Files;
use loopx_manifests::lockfile::{Locked, content_digest};
use loopx_manifests::{Digest, SkillId};
use serde::Serialize;

use super::pick::{self, Pick};
use crate::audit::{Denial, Finding, FindingKind, scan_all};
use crate::ownership::StoredFile;
use crate::ownership::state::RootState;
use crate::place::Place;
use crate::place::linking::holds_skill;
use crate::tree::WantedTree;
use crate::tree::walk;
use crate::{Engine, Error, Result, Source, Store};

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    pub skills: Vec<Audited>,
    /// The denials of the policy, and with no `settings_file` the hidden text that nothing excuses.
    pub denials: Vec<Denial>,
    /// The skills whose source the policy does not allow, or wants pinned.
    pub violations: Vec<Violation>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audited {
    pub name: String,
    /// Its folder on this machine, or in its source.
    pub path: PathBuf,
    /// What an exception must name.
    pub digest: Digest,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Violation {
    pub skill: SkillId,
    pub message: String,
}

/// Reads the skills of `place` as they are on disk, or only those called `names`. A skill that two
/// roots have alike is read once.
pub fn audit_installed(place: &Place, names: &[SkillId]) -> Result<Audit> {
    super::check_settled(&place.root)?;
    let lock_file = place.read_lock()?;
    let lock = lock_file.as_ref().map(StoredFile::get).transpose()?.flatten();
    let (mut audit, mut folders, mut contents) =
        (Audit::default(), BTreeSet::new(), BTreeSet::new());
    for root in [&place.root].into_iter().chain(place.host_roots()).chain(&place.disabled) {
        let state = RootState::read(root)?;
        let mut entries = walk::names(root.path())?;
        entries.sort();
        for name in entries {
            let (path, name) = (root.path().join(&name), name.to_string_lossy().into_owned());
            let id = id_of(&name);
            let is_wanted = (names.is_empty() || names.contains(&id))
                && !name.starts_with(".loopx")
                && holds_skill(&path);
            if !is_wanted || !folders.insert(loopx_platform::resolve(&path)?) {
                continue;
            }
            let record = state.ledger.valid().and_then(|ledger| ledger.skills.get(&id));
            let tree = WantedTree::shipped(&path, record.map_or(&Files::new(), |it| &it.files))?;
            let own = content_digest(&tree.records());
            if contents.insert((id.clone(), own)) {
                // Of a linked skill, git knows only the folder itself.
                let path = if path.is_symlink() { loopx_platform::resolve(&path)? } else { path };
                audit.read(place, (&id, name, path), &tree, own)?;
            }
        }
    }
    for (id, locked) in lock
        .iter()
        .flat_map(|it| &it.skills)
        .filter(|(id, _)| names.is_empty() || names.contains(id))
    {
        let refusal = place.policy.admit(Source::of_locked(locked, place.base())?).err();
        audit
            .violations
            .extend(refusal.map(|it| Violation { skill: id.clone(), message: it.to_string() }));
        audit.check_pin(place, id, locked, false);
    }
    let unknown = names.iter().find(|id| !contents.iter().any(|(it, _)| it == *id));
    unknown.map_or(Ok(audit), |name| {
        Err(Error::NotInstalled { name: name.clone(), root: place.root.path().to_owned() })
    })
}

/// Reads what `pick` would install from `source`. Writes only to the cache.
pub fn audit_source(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    source: &Source,
    pick: &Pick,
) -> Result<Audit> {
    let (mut audit, picked) =
        (Audit::default(), pick::open(engine, place, store, source, pick, false)?.0);
    for opened in picked.iter().flat_map(|it| &it.opened) {
        for skill in &opened.reading.pack.skills {
            let (id, digest) = (&skill.id, content_digest(&skill.tree.records()));
            let inner = || skill.path.as_ref().map(|it| it.as_str().into()).unwrap_or_default();
            let path = if source.local_path().is_some_and(Path::is_dir) {
                skill.folder.clone()
            } else {
                inner()
            };
            audit.read(place, (id, id.to_string(), path), &skill.tree, digest)?;
            audit.check_pin(place, id, &opened.entry, opened.snapshot.target.is_branch);
        }
    }
    Ok(audit)
}

impl Audit {
    fn read(
        &mut self,
        place: &Place,
        (id, name, path): (&SkillId, String, PathBuf),
        tree: &WantedTree,
        digest: Digest,
    ) -> Result<()> {
        let mut findings = scan_all([(id, tree)], |_, _| true)?;
        findings.sort_by_key(|it| it.kind);
        self.denials.extend(place.policy.judge(&mut findings, digest));
        let hidden = findings.iter().filter(|it| {
            it.kind == FindingKind::HiddenText
                && !it.denied
                && !place.policy.has_exception(id, digest)
        });
        self.denials.extend(Denial::of(hidden, digest, None));
        self.skills.push(Audited { name, path, digest, findings });
        Ok(())
    }

    fn check_pin(&mut self, place: &Place, id: &SkillId, locked: &Locked, is_branch: bool) {
        let refusal = place.policy.check_pin(locked, is_branch).err();
        self.violations
            .extend(refusal.map(|it| Violation { skill: id.clone(), message: it.to_string() }));
    }
}

/// The name under which a folder is reported. It may have one that no source could give it.
fn id_of(folder: &str) -> SkillId {
    SkillId::from_folder_name(folder).unwrap_or_else(|| "skill".parse().expect("it is a name"))
}
