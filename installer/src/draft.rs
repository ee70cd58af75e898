//! Deciding what happens to what is there.
//!
//! Every planner of skills goes through a [`Draft`], so the rules of ownership stand once. It
//! decides from what is wanted, recorded and found, and changes nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use loopx_manifests::ledger::{self, Files, Ledger, Origin, SkillRecord};
use loopx_manifests::readback::{Item, MANIFEST_FILE, Manifest};
use loopx_manifests::{EntryName, Revision, SkillId, Stored};

use crate::engine::{Change, RootPlan};
use crate::state::{Examined, RootState, Standing, StoredFile};
use crate::tree::{Content, Found, Node, WantedFile, WantedTree, between, drift};
use crate::{Error, Result, SkillReport, Status, origin};

/// What the user allows beyond replacing our own unchanged skills.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permit {
    /// Set aside edited skills, what is in the way, and a broken ledger.
    pub force: bool,
    /// Take over from another origin, or from the Python LoopX.
    pub adopt: bool,
    /// Carry the user's edits over into a new version.
    pub merge: bool,
}

pub(crate) struct Draft<'a> {
    state: &'a RootState,
    pub(crate) permit: Permit,
    dry_run: bool,
    /// As it will be.
    pub(crate) ledger: Ledger,
    changes: Vec<Change>,
    reports: Vec<SkillReport>,
}

/// What happens to the readback manifest.
pub(crate) enum ManifestPlan {
    /// Where it is ours, it goes on listing the ledger's bundled skills.
    Follow,
    /// It becomes this, listing them, whoever wrote it.
    Replace(Box<Manifest>),
    /// It goes, though it is the Python LoopX's.
    Remove,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(state: &'a RootState, permit: Permit, dry_run: bool) -> Result<Self> {
        let ledger =
            if permit.force && state.ledger.is_broken() { None } else { state.ledger.get()? };
        Ok(Self {
            state,
            permit,
            dry_run,
            ledger: ledger.cloned().unwrap_or_default(),
            changes: Vec::new(),
            reports: Vec::new(),
        })
    }

    /// Makes an entry hold `tree`, unless that would cost the user something.
    pub(crate) fn put(
        &mut self,
        entry: Examined,
        wanted: &Origin,
        tree: &WantedTree,
    ) -> Result<Status> {
        let (origin, adopted) = self.origin_for(&entry, wanted)?;
        let recorded = self.ledger.skills.get(&entry.id).map(|record| &record.files);
        let files = records(tree, recorded);
        let is_wanted = || matches!(&entry.seen.found, Found::Tree(nodes) if drift(&self.state.path(&entry.id), nodes, &files).is_empty());
        let (status, keep) = match entry.standing {
            Standing::Absent => (Status::Created, false),
            Standing::Intact if recorded == Some(&files) => (Status::Unchanged, false),
            Standing::Intact => (Status::Updated, adopted),
            Standing::Reference { intact: true } => (Status::Updated, true),
            _ if is_wanted() => (Status::Unchanged, false),
            _ if self.permit.force => (Status::Updated, true),
            Standing::Unmanaged => (Status::PreservedUnmanaged, false),
            Standing::Edited(_) | Standing::Reference { .. } => (Status::PreservedModified, false),
        };
        let changes =
            recorded.filter(|_| status == Status::Updated).map(|old| between(old, &files));
        self.report(&entry, status).changes = changes.unwrap_or_default();
        if status.is_preserved() {
            self.ledger.skills.entry(entry.id).and_modify(|record| record.origin = origin);
            return Ok(status);
        }
        if status != Status::Unchanged {
            let content = Some(Content::Tree(with_modes(
                tree,
                &files,
                &entry,
                self.ledger.skills.get(&entry.id),
            )));
            self.changes.push(Change { name: (&entry.id).into(), seen: entry.seen, content, keep });
        }
        self.ledger
            .skills
            .insert(entry.id, SkillRecord { origin, revision: None, locked: false, files });
        Ok(status)
    }

    /// Makes an entry a link, where nothing of the user's is in the way. Says whether it will be.
    pub(crate) fn put_link(&mut self, entry: Examined, target: PathBuf) -> bool {
        let is_free = entry.standing == Standing::Absent;
        let status = match (is_free, self.permit.force) {
            (true, _) => Status::Created,
            (false, true) => Status::Updated,
            (false, false) => Status::PreservedUnmanaged,
        };
        self.report(&entry, status);
        if !status.is_preserved() {
            self.ledger.skills.remove(&entry.id);
            let content = Some(Content::Link(target));
            self.changes.push(Change {
                name: (&entry.id).into(),
                seen: entry.seen,
                content,
                keep: !is_free,
            });
        }
        !status.is_preserved()
    }

    pub(crate) fn has_decided(&self, id: &SkillId) -> bool {
        self.reports.iter().any(|report| report.name == *id)
    }

    /// Records where the files of a skill came from, and whether by the lock file.
    pub(crate) fn pin(&mut self, id: &SkillId, revision: Option<Revision>, locked: bool) {
        if let Some(record) = self.ledger.skills.get_mut(id) {
            (record.revision, record.locked) = (revision, locked);
        }
    }

    /// Removes an entry that the ledger or the Python LoopX's manifest lists.
    pub(crate) fn remove(&mut self, entry: Examined) -> Result<Status> {
        self.require_adoption(&entry)?;
        let (status, keep) = match entry.standing {
            Standing::Absent | Standing::Intact => (Status::Removed, false),
            Standing::Unmanaged => (Status::PreservedUnmanaged, false),
            Standing::Reference { intact: true } => (Status::Removed, true),
            _ if self.permit.force => (Status::Removed, true),
            Standing::Edited(_) | Standing::Reference { .. } => (Status::PreservedModified, false),
        };
        self.report(&entry, status);
        if status != Status::PreservedModified {
            self.ledger.skills.remove(&entry.id);
        }
        if status == Status::Removed && entry.standing != Standing::Absent {
            self.changes.push(Change {
                name: (&entry.id).into(),
                seen: entry.seen,
                content: None,
                keep,
            });
        }
        Ok(status)
    }

    /// The changes in the order of publishing: skills, then the files that describe them.
    pub(crate) fn finish(mut self, manifest: ManifestPlan) -> Result<(RootPlan, Vec<SkillReport>)> {
        let state = self.state;
        if self.ledger.bundled().next().is_none() {
            self.ledger.entry = ledger::EntrySettings::default();
        }
        self.settle_manifest(manifest)?;
        let ledger = Some(&self.ledger).filter(|ledger| !ledger.skills.is_empty());
        let recorded = state.ledger.valid().filter(|ledger| !ledger.skills.is_empty());
        if ledger != recorded || state.ledger.is_broken() {
            self.changes.push(rewrite(
                ledger::FILE_NAME,
                &state.ledger,
                ledger,
                state.ledger.is_broken(),
            ));
        }
        self.reports.sort_by(|a, b| a.name.cmp(&b.name));
        Ok((
            RootPlan { root: state.root.clone(), changes: self.changes, undoes: None },
            self.reports,
        ))
    }

    fn settle_manifest(&mut self, plan: ManifestPlan) -> Result<()> {
        let file = &self.state.manifest;
        let items = items(&self.ledger);
        let ours = file.valid().filter(|manifest| manifest.is_ours());
        let wanted = match plan {
            ManifestPlan::Follow
                if self.state.ledger.valid().map(self::items).unwrap_or_default() == items =>
            {
                return Ok(());
            }
            ManifestPlan::Follow if ours.is_none() && (file.is_broken() || file.get().is_ok()) => {
                return Ok(());
            }
            ManifestPlan::Follow => ours.cloned(),
            ManifestPlan::Replace(manifest) => Some(*manifest),
            ManifestPlan::Remove => None,
        };
        let wanted = wanted.filter(|_| !items.is_empty()).map(|manifest| manifest.listing(items));
        let undated = |manifest: &Manifest| {
            let mut manifest = manifest.clone();
            manifest.installed_at.clear();
            manifest
        };
        if file.is_broken() || file.get()?.map(undated) != wanted.as_ref().map(undated) {
            let keep = ours.is_none() && file.seen.found != Found::Nothing;
            self.changes.push(rewrite(MANIFEST_FILE, file, wanted.as_ref(), keep));
        }
        Ok(())
    }

    /// The origin to record, and whether that is a change of origin.
    fn origin_for(&self, entry: &Examined, wanted: &Origin) -> Result<(Origin, bool)> {
        self.require_adoption(entry)?;
        let root = &self.state.root;
        let Some(record) = self.ledger.skills.get(&entry.id) else {
            return Ok((wanted.clone(), false));
        };
        match origin::continued(root, &record.origin, wanted) {
            Some(origin) => Ok((origin, false)),
            None if self.permit.adopt || entry.standing == Standing::Absent => {
                Ok((wanted.clone(), true))
            }
            None => Err(Error::OtherOrigin {
                name: entry.id.clone(),
                recorded: origin::describe(root, &record.origin),
                wanted: origin::describe(root, wanted),
            }),
        }
    }

    fn require_adoption(&self, entry: &Examined) -> Result<()> {
        match entry.standing {
            Standing::Reference { .. } if !self.permit.adopt => {
                Err(Error::ReferenceInstall(self.state.path(&entry.id)))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn report(&mut self, entry: &Examined, status: Status) -> &mut SkillReport {
        let files = match &entry.standing {
            Standing::Edited(edits) if status != Status::Unchanged => edits.clone(),
            _ => Vec::new(),
        };
        let report = SkillReport::new(
            entry.id.clone(),
            status.previewed(self.dry_run),
            self.state.path(&entry.id),
        );
        self.reports.push_mut(SkillReport { files, ..report })
    }
}

/// What the manifest says of the ledger's bundled skills.
fn items(ledger: &Ledger) -> BTreeMap<SkillId, Item> {
    ledger.bundled().map(|(id, record)| (id.clone(), item_of(&record.files))).collect()
}

pub(crate) fn item_of(files: &Files) -> Item {
    Item::of(files.iter().map(|(path, file)| (path, file.sha256)))
}

/// A system without execute bits must not erase those of a ledger that is shared through git.
fn records(tree: &WantedTree, recorded: Option<&Files>) -> Files {
    let mut files = tree.records();
    if let (false, Some(recorded)) = (loopx_platform::HAS_EXECUTE_BITS, recorded) {
        for (path, file) in &mut files {
            file.executable |= recorded.get(path).is_some_and(|old| old.executable);
        }
    }
    files
}

/// The tree to write: with the recorded execute bits, and those that the user has set.
fn with_modes(
    tree: &WantedTree,
    files: &Files,
    entry: &Examined,
    old: Option<&SkillRecord>,
) -> WantedTree {
    let set_by_user = |path| match (&entry.seen.found, old.and_then(|old| old.files.get(path))) {
        (Found::Tree(nodes), Some(old)) => {
            !old.executable
                && matches!(nodes.get(path), Some(Node::File(found)) if found.executable)
        }
        _ => false,
    };
    let mut tree = tree.clone();
    for (file, (path, record)) in tree.files.values_mut().zip(files) {
        file.record.executable = record.executable || set_by_user(path);
    }
    tree
}

pub(crate) fn rewrite<T: Stored>(
    name: &str,
    file: &StoredFile<T>,
    wanted: Option<&T>,
    keep: bool,
) -> Change {
    Change {
        name: name.parse::<EntryName>().expect("our file names have one component"),
        seen: file.seen.clone(),
        content: wanted.map(|value| Content::File(WantedFile::of(value.render(), false))),
        keep,
    }
}
