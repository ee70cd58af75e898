//! Deciding what happens to the entries of one root.
//!
//! Every planner of skills goes through a [`RootPlanner`], so the rules of ownership stand once. It
//! decides from what is wanted, recorded and found, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use loopx_manifests::ledger::{self, Files, Ledger, Origin, SkillRecord};
use loopx_manifests::lockfile::content_digest;
use loopx_manifests::readback::{Item, MANIFEST_FILE, Manifest};
use loopx_manifests::{EntryName, Revision, SkillId};

use super::origin;
use super::state::{Examined, Ownership, RootState};
use crate::edits::bases::Base;
use crate::edits::marked::Mark;
use crate::edits::{Merge, Sides, Texts, WorkFiles, edited};
use crate::engine::{Attachment, Change, RootPlan};
use crate::tree::local::{self, Carried};
use crate::tree::{Content, Found, Ignores, Node, WantedFile, WantedTree, between, drift};
use crate::{Conflict, Error, FileEdit, Reason, Result, SkillReport, Status};

/// What the user allows beyond replacing our own unchanged skills.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permit {
    /// Set aside edited skills, what is in the way, and a broken ledger.
    pub force: bool,
    /// Take a skill over from another origin, or from the Python package.
    pub adopt: bool,
    /// Carry the user's edits over into a new version.
    pub merge: bool,
}

pub(crate) struct RootPlanner<'a> {
    state: &'a RootState,
    pub(crate) permit: Permit,
    dry_run: bool,
    /// The ledger as it will be.
    pub(crate) ledger: Ledger,
    changes: Vec<Change>,
    reports: Vec<SkillReport>,
    /// The skills whose new content holds a resolution that the user wrote.
    authored: BTreeSet<EntryName>,
    /// What a merge may draw on, besides the root's own bases.
    pub(crate) texts: Texts,
    pub(crate) work_files: WorkFiles,
}

/// What happens to the readback manifest.
pub(crate) enum ManifestPlan {
    /// If the manifest is ours, it goes on listing the ledger's bundled skills.
    Follow,
    /// The manifest becomes this one and lists those skills, whoever wrote it.
    Replace(Box<Manifest>),
    /// The manifest is removed, though the Python package wrote it.
    Remove,
}

impl<'a> RootPlanner<'a> {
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
            authored: BTreeSet::new(),
            texts: Texts::default(),
            work_files: WorkFiles::new(&state.root),
        })
    }

    /// Makes an entry hold `tree`, unless that would cost the user something.
    pub(crate) fn put(
        &mut self,
        mut entry: Examined,
        wanted: &Origin,
        tree: &WantedTree,
    ) -> Result<Status> {
        entry.defend_local_files(tree, &self.state.root);
        let (origin, adopted) = self.origin_for(&entry, wanted)?;
        let recorded = self.ledger.skills.get(&entry.id).map(|record| &record.files);
        let files = records(tree, recorded);
        let is_wanted = || matches!(&entry.seen.found, Found::Tree(nodes) if drift(&self.state.path(&entry.id), nodes, &files).is_empty());
        let is_current = recorded == Some(&files) && entry.dropped.is_empty();
        let (status, keep) = match entry.ownership() {
            Ownership::Absent | Ownership::OurLink => (Status::Created, false),
            Ownership::Intact if is_current => (Status::Unchanged, false),
            Ownership::Intact => (Status::Updated, adopted),
            Ownership::Python { intact: true } => (Status::Updated, true),
            _ if is_wanted() => (Status::Unchanged, false),
            _ if self.permit.force => (Status::Updated, true),
            Ownership::Unmanaged => (Status::PreservedUnmanaged, false),
            Ownership::Edited(_) if self.permit.merge && is_current => (Status::Unchanged, false),
            Ownership::Edited(_) if self.permit.merge && entry.seen.found != Found::Opaque => {
                (Status::Merged, true)
            }
            Ownership::Edited(_) | Ownership::Python { .. } => (Status::PreservedModified, false),
        };
        let changes =
            recorded.filter(|_| matches!(status, Status::Updated | Status::Merged)).map(|old| {
                let mut old = old.clone();
                old.retain(|path, _| {
                    entry.dropped.binary_search_by_key(&path, |it| &it.path).is_err()
                });
                between(&old, &files)
            });
        let content = match status {
            Status::Merged => match self.merge(&entry, tree, &files)? {
                None => return Ok(Status::Conflicted),
                merged => merged,
            },
            Status::Created | Status::Updated => {
                Some(with_modes(tree, &files, &entry, self.ledger.skills.get(&entry.id)))
            }
            _ => None,
        };
        self.report(&entry, status).changes = changes.unwrap_or_default();
        if status.is_preserved() {
            self.ledger.skills.entry(entry.id).and_modify(|record| record.origin = origin);
            return Ok(status);
        }
        if content.is_some()
            || self.ledger.skills.get(&entry.id).is_none_or(|old| old.files != files)
        {
            self.keep_base(&entry.id, &files, tree.files.values().cloned().collect());
        }
        if let Some(tree) = content {
            if status == Status::Updated && *entry.ownership() != Ownership::Intact {
                // The user's `.gitignore` goes to the backup, and so do the files that only it made
                // local.
                let mut rules = Ignores::of(&tree);
                entry
                    .local
                    .retain(|path, node| local::is_local(path, *node == Node::Folder, &mut rules));
            }
            let from = self.state.path(&entry.id);
            let is_last_copy = status != Status::Created
                && (self.ledger.skills.get(&entry.id))
                    .is_some_and(|old| origin::is_only_copy(&self.state.root, &old.origin, &from));
            let local = Carried { from, nodes: entry.local, replaces: Vec::new() };
            self.changes.push(Change {
                name: (&entry.id).into(),
                seen: entry.seen,
                content: Some(Content::Tree(tree).carrying(local)),
                keep: keep || is_last_copy || entry.is_irreplaceable,
            });
        }
        self.ledger.links.remove(&entry.id);
        self.ledger
            .skills
            .insert(entry.id, SkillRecord { origin, revision: None, locked: false, files });
        Ok(status)
    }

    /// Merges the user's edits into `tree`, whose records are `theirs`. `None` after reporting
    /// conflicts.
    fn merge(
        &mut self,
        entry: &Examined,
        tree: &WantedTree,
        theirs: &Files,
    ) -> Result<Option<WantedTree>> {
        let (Ownership::Edited(edits), Found::Tree(nodes)) = (entry.ownership(), &entry.seen.found)
        else {
            return Ok(Some(tree.clone()));
        };
        let (root, base) = (&self.state.root, &self.ledger.skills[&entry.id].files);
        self.texts.add_installed(self.state.bases(), &entry.id, &entry.seen.found);
        self.texts.add_tree(tree);
        let (ours, links) = edited(base, nodes, edits);
        let sides = Sides { base, ours: &ours, theirs };
        let mut merge = Merge::of(root, &entry.id, sides, &mut self.texts)?;
        let link = |path| Conflict { path, reason: Reason::Link, marked_file: None };
        merge.conflicts.extend(links.into_iter().map(link));
        if !merge.conflicts.is_empty() {
            self.report_conflicts(entry, merge);
            return Ok(None);
        }
        let folder = self.state.path(&entry.id);
        let merged = self.texts.tree(&merge.files, &tree.empty_folders);
        let mut merged = merged.ok_or_else(|| Error::Raced(folder.clone()))?;
        for FileEdit { path, .. } in edits {
            if merge.files.get(path).is_some_and(|file| nodes.get(path) == Some(&Node::File(*file)))
            {
                merged.originals.insert(path.clone(), path.under(&folder));
            }
        }
        self.authored.extend((!merge.resolved.is_empty()).then(|| (&entry.id).into()));
        self.work_files.resolved.extend(merge.resolved);
        Ok(Some(merged))
    }

    pub(crate) fn report_conflicts(&mut self, entry: &Examined, mut merge: Merge) {
        for conflict in &mut merge.conflicts {
            conflict.marked_file.take_if(|file| self.dry_run && !file.exists());
        }
        let installed = self.ledger.skills.get(&entry.id).map(|it| content_digest(&it.files));
        let marks = merge.to_mark.into_iter();
        self.work_files.marks.extend(marks.map(|mark| Mark { installed, ..mark }));
        self.report(entry, Status::Conflicted).conflicts = merge.conflicts;
    }

    /// Records `files` as those of an installed skill, whose folder does not change.
    pub(crate) fn record(&mut self, id: &SkillId, files: Files) {
        self.keep_base(id, &files, files.values().filter_map(|it| self.texts.file(it)).collect());
        self.ledger.skills.entry(id.clone()).and_modify(|record| record.files = files);
    }

    fn keep_base(&mut self, id: &SkillId, version: &Files, files: Vec<WantedFile>) {
        let replaces = self.ledger.skills.get(id).map(|old| content_digest(&old.files));
        let version = content_digest(version);
        self.work_files.bases.push(Base { id: id.clone(), version, replaces, files });
    }

    /// Changes what is reported of a skill.
    pub(crate) fn restate(&mut self, id: &SkillId, status: Status) -> Status {
        if let Some(report) = self.reports.iter_mut().rfind(|report| report.name == *id) {
            report.status = status.previewed(self.dry_run);
        }
        status
    }

    /// Records what another installer wrote as `base` with the user's `edits`. The entry stays as
    /// it is, or becomes `content`, which must hold all that is there.
    pub(crate) fn take_over(
        &mut self,
        entry: Examined,
        origin: Origin,
        base: &WantedTree,
        content: Option<WantedTree>,
        edits: Vec<FileEdit>,
    ) {
        self.report(&entry, Status::Imported).files = edits;
        let record = SkillRecord { origin, revision: None, locked: false, files: base.records() };
        self.keep_base(&entry.id, &record.files, base.files.values().cloned().collect());
        self.ledger.skills.insert(entry.id.clone(), record);
        self.changes.extend(content.map(|tree| Change {
            name: (&entry.id).into(),
            seen: entry.seen,
            content: Some(Content::Tree(tree)),
            keep: false,
        }));
    }

    /// Makes an entry a link, where nothing of the user's is in the way. Says whether it will be.
    pub(crate) fn put_link(&mut self, entry: Examined, target: PathBuf) -> bool {
        let is_free = entry.ownership().is_free();
        let status = match (is_free, self.permit.force) {
            (true, _) => Status::Created,
            (false, true) => Status::Updated,
            (false, false) => Status::PreservedUnmanaged,
        };
        self.set(entry, Some(Content::Link(target)), status, !is_free);
        !status.is_preserved()
    }

    /// [`Self::put_link`], which also takes the place of our own unedited copy.
    pub(crate) fn relink(&mut self, entry: Examined, target: PathBuf) -> Status {
        let status = match entry.ownership() {
            Ownership::Absent | Ownership::OurLink => Status::Created,
            Ownership::Intact => Status::Updated,
            _ if self.permit.force => Status::Updated,
            Ownership::Edited(_) => Status::PreservedModified,
            Ownership::Unmanaged | Ownership::Python { .. } => Status::PreservedUnmanaged,
        };
        let keep = !entry.is_replaceable();
        self.set(entry, Some(Content::Link(target)), status, keep);
        status
    }

    /// Reports `status`. Unless that preserves the entry, it becomes `content`, which no ledger
    /// records.
    pub(crate) fn set(
        &mut self,
        entry: Examined,
        content: Option<Content>,
        status: Status,
        keep: bool,
    ) {
        self.report(&entry, status);
        if !status.is_preserved() {
            self.forget(&entry.id);
            self.swap(entry, content, keep);
        }
    }

    /// Changes an entry, and neither the ledger nor the report. The caller answers for what it holds.
    pub(crate) fn swap(&mut self, entry: Examined, content: Option<Content>, keep: bool) {
        self.changes.push(Change { name: (&entry.id).into(), seen: entry.seen, content, keep });
    }

    /// Takes a skill out of the ledger, and leaves its entry.
    pub(crate) fn forget(&mut self, id: &SkillId) {
        self.work_files.removed.extend(self.ledger.skills.remove(id).map(|_| id.clone()));
    }

    /// What has been decided so far.
    pub(crate) fn reports(&self) -> &[SkillReport] {
        &self.reports
    }

    /// Records where the files of a skill came from, and whether by the lock file.
    pub(crate) fn pin(&mut self, id: &SkillId, revision: Option<Revision>, locked: bool) {
        if let Some(record) = self.ledger.skills.get_mut(id) {
            (record.revision, record.locked) = (revision, locked);
        }
    }

    /// Removes an entry that the ledger or the Python package's manifest lists.
    pub(crate) fn remove(&mut self, entry: Examined) -> Result<Status> {
        self.require_adoption(&entry)?;
        let (root, path) = (&self.state.root, self.state.path(&entry.id));
        let origin = self.ledger.skills.get(&entry.id).map(|record| &record.origin);
        let (status, keep) = match entry.ownership() {
            Ownership::Absent | Ownership::OurLink => (Status::Removed, false),
            _ if origin.is_some_and(|origin| origin::is_source(root, origin, &path)) => {
                (Status::PreservedUnmanaged, false)
            }
            Ownership::Intact => {
                let is_last_copy =
                    origin.is_some_and(|origin| origin::is_only_copy(root, origin, &path));
                (Status::Removed, is_last_copy || entry.is_irreplaceable || !entry.local.is_empty())
            }
            Ownership::Unmanaged => (Status::PreservedUnmanaged, false),
            Ownership::Python { intact: true } => (Status::Removed, true),
            _ if self.permit.force => (Status::Removed, true),
            Ownership::Edited(_) | Ownership::Python { .. } => (Status::PreservedModified, false),
        };
        self.report(&entry, status);
        if status != Status::PreservedModified && self.ledger.skills.remove(&entry.id).is_some() {
            self.work_files.removed.push(entry.id.clone());
        }
        if status == Status::Removed && *entry.ownership() != Ownership::Absent {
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
        let ledger = Some(&self.ledger).filter(|ledger| !ledger.is_empty());
        let recorded = state.ledger.valid().filter(|ledger| !ledger.is_empty());
        if ledger != recorded || state.ledger.is_broken() || state.ledger.is_settled {
            self.changes.push(state.ledger.rewrite(
                ledger::FILE_NAME,
                ledger,
                state.ledger.is_broken(),
            )?);
        }
        self.reports.sort_by(|a, b| a.name.cmp(&b.name));
        Ok((
            RootPlan {
                attachments: vec![Attachment::SideEffect(Box::new(self.work_files))],
                authored: self.authored,
                ..RootPlan::new(&state.root, self.changes)
            },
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
            self.changes.push(file.rewrite(MANIFEST_FILE, wanted.as_ref(), keep)?);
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
            None if self.permit.adopt || entry.ownership().is_free() => Ok((wanted.clone(), true)),
            None => Err(Error::OtherOrigin {
                name: entry.id.clone(),
                recorded: origin::describe(root, &record.origin),
                wanted: origin::describe(root, wanted),
            }),
        }
    }

    fn require_adoption(&self, entry: &Examined) -> Result<()> {
        match entry.ownership() {
            Ownership::Python { .. } if !self.permit.adopt => {
                Err(Error::ReferenceInstall(self.state.path(&entry.id)))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn report(&mut self, entry: &Examined, status: Status) -> &mut SkillReport {
        let files = match entry.ownership() {
            Ownership::Edited(edits) if status != Status::Unchanged => edits.clone(),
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

/// The records of `tree`. A system without execute bits keeps those of a ledger shared through git.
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
