//! What a root records, and what stands under each name in it.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use loopx_manifests::ledger::{self, Ledger};
use loopx_manifests::readback::{MANIFEST_FILE, Manifest};
use loopx_manifests::{RelPath, SkillId, skill_file};
use loopx_platform::NameRules;

use super::StoredFile;
use super::links::{Links, is_link_to};
use super::python::{is_slash_command, matches_item};
use crate::edits::bases::Bases;
use crate::tree::{
    Edit, FileEdit, Found, Ignores, Node, Nodes, Seen, WantedTree, checkout_of, compare, local,
};
use crate::{Record, Result, Root, parallel};

#[derive(Debug)]
pub(crate) struct RootState {
    pub(crate) root: Root,
    pub(crate) ledger: StoredFile<Ledger>,
    pub(crate) manifest: StoredFile<Manifest>,
    bases: OnceLock<Bases>,
    /// The rules of the git checkout that holds the root, and the root's path in it.
    checkout: OnceLock<Option<(Mutex<Ignores<'static>>, RelPath)>>,
}

/// Whose an entry is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ownership {
    Absent,
    /// Ours, as we wrote it.
    Intact,
    Edited(Vec<FileEdit>),
    /// Our link to the real copy, in a host's root, or to a linked folder. It holds nothing of the
    /// user's.
    OurLink,
    Unmanaged,
    /// Installed by the Python package.
    Python {
        intact: bool,
    },
}

impl Ownership {
    /// Whether a skill can be put here at no cost to anyone.
    pub(super) fn is_free(&self) -> bool {
        matches!(self, Self::Absent | Self::OurLink)
    }
}

#[derive(Debug)]
pub(crate) struct Examined {
    pub(crate) id: SkillId,
    pub(crate) seen: Seen,
    /// Private, so that only this file decides it.
    ownership: Ownership,
    /// Its [local files](crate::tree::local), where it is ours.
    pub(crate) local: Nodes,
    /// Shipped files that a `.gitignore` of the project keeps out of git, so that a clone lacks
    /// them or has an earlier version. They are not edits.
    pub(crate) dropped: Vec<FileEdit>,
    /// The entry holds something of the user's that a new version will lack, so it is saved when
    /// replaced.
    pub(crate) is_irreplaceable: bool,
}

impl Examined {
    pub(crate) fn ownership(&self) -> &Ownership {
        &self.ownership
    }

    /// The entry as a host's root has it, where a link may be ours by the rule of `links`.
    pub(crate) fn among(mut self, links: Links<'_>) -> Self {
        if links.is_ours(&self.id, &self.seen.found) {
            self.ownership = Ownership::OurLink;
        }
        self
    }

    /// The entry of `root` under the name of a linked folder, which is at `target`.
    pub(crate) fn leading_to(mut self, root: &Root, target: &Path) -> Self {
        if is_link_to(root, target, &self.seen.found) {
            self.ownership = Ownership::OurLink;
        }
        self
    }

    /// What was installed here, in the root of `state`, where that is unedited and whole.
    pub(crate) fn intact_tree(&self, state: &RootState) -> Option<WantedTree> {
        match (&self.ownership, &self.seen.found) {
            (Ownership::Intact, Found::Tree(nodes)) if self.dropped.is_empty() => {
                let mut shipped = nodes.clone();
                shipped.retain(|path, _| !self.local.contains_key(path));
                WantedTree::of_found(&state.path(&self.id), &shipped)
            }
            _ => None,
        }
    }

    /// Whether the entry can be made again from its source, with nothing lost.
    pub(crate) fn is_replaceable(&self) -> bool {
        self.ownership.is_free()
            || self.ownership == Ownership::Intact
                && self.local.is_empty()
                && !self.is_irreplaceable
    }

    /// The entry under a bundled skill's name, which may be a slash command of the Python package.
    /// No digest tells whether one was edited, but whatever is adopted is saved as a backup.
    pub(crate) fn under_bundled_name(mut self, state: &RootState) -> Self {
        if matches!(self.ownership, Ownership::Unmanaged | Ownership::Edited(_))
            && matches!(self.seen.found, Found::Tree(_))
            && is_slash_command(&state.path(&self.id))
        {
            self.ownership = Ownership::Python { intact: true };
        }
        self
    }

    /// A local file whose name `tree` needs for something else counts as an edit from here on.
    pub(super) fn defend_local_files(&mut self, tree: &WantedTree, root: &Root) {
        if self.local.is_empty() {
            return;
        }
        let rules = NameRules::of(root.real());
        let clashing =
            local::take_clashing(&mut self.local, tree.files.keys(), &tree.folders(), rules);
        let differs = |(path, node): &(_, Node)| match (node, tree.files.get(path)) {
            (Node::File(own), Some(shipped)) => own.text_digest() != shipped.record.text_digest(),
            (node, _) => *node != Node::Folder,
        };
        let added = clashing.into_iter().filter(differs);
        let mut added: Vec<_> =
            added.map(|(path, _)| FileEdit { path, change: Edit::Added }).collect();
        match &mut self.ownership {
            Ownership::Intact if !added.is_empty() => self.ownership = Ownership::Edited(added),
            Ownership::Edited(edits) => {
                edits.append(&mut added);
                edits.sort_by(|a, b| a.path.cmp(&b.path));
            }
            _ => {}
        }
    }
}

impl RootState {
    pub(crate) fn read(root: &Root) -> Result<Self> {
        Ok(Self {
            root: root.clone(),
            ledger: StoredFile::read(Record::Ledger, root.path().join(ledger::FILE_NAME))?,
            manifest: StoredFile::read(Record::Manifest, root.path().join(MANIFEST_FILE))?,
            bases: OnceLock::new(),
            checkout: OnceLock::new(),
        })
    }

    pub(crate) fn bases(&self) -> &Bases {
        self.bases.get_or_init(|| Bases::of(&self.root))
    }

    pub(crate) fn path(&self, id: &SkillId) -> PathBuf {
        self.root.path().join(id.as_str())
    }

    pub(crate) fn python_manifest(&self) -> Option<&Manifest> {
        self.manifest.valid().filter(|manifest| !manifest.is_ours())
    }

    /// The skills that the Python package's manifest lists and that are still there.
    pub(crate) fn python_skills(&self) -> Vec<SkillId> {
        let listed =
            self.python_manifest().into_iter().flat_map(|manifest| manifest.skills.items.keys());
        listed.filter(|id| self.path(id).is_dir()).cloned().collect()
    }

    pub(crate) fn examine_all<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a SkillId>,
    ) -> Result<Vec<Examined>> {
        parallel::try_map(&ids.into_iter().collect::<Vec<_>>(), parallel::SKILLS, |id| {
            self.examine(id)
        })
    }

    pub(crate) fn examine(&self, id: &SkillId) -> Result<Examined> {
        let path = self.path(id);
        let seen = Seen::at(&path)?;
        let record = self.ledger.valid().and_then(|ledger| ledger.skills.get(id));
        let listed = self.python_manifest().and_then(|manifest| manifest.skills.items.get(id));
        let (mut local, mut dropped) = (Nodes::new(), Vec::new());
        let ownership = match &seen.found {
            Found::Nothing => Ownership::Absent,
            Found::Tree(nodes) => {
                let edits = record.map(|record| {
                    let mut edits;
                    (edits, local) = compare(&path, nodes, &record.files);
                    let written = LazyCell::new(|| self.bases().digests(id));
                    let is_stale = |path: &RelPath| matches!(nodes.get(path), Some(Node::File(it)) if written.contains(&it.sha256));
                    (dropped, edits) = edits.into_iter().partition(|edit: &FileEdit| {
                        self.commit_drops(id, &edit.path)
                            && (edit.change == Edit::Deleted || is_stale(&edit.path))
                    });
                    edits
                });
                match (edits, listed) {
                    (Some(edits), _) if edits.is_empty() => Ownership::Intact,
                    (_, Some(item)) => {
                        Ownership::Python { intact: matches_item(&path, nodes, item)? }
                    }
                    (Some(edits), None) => Ownership::Edited(edits),
                    (None, None) => Ownership::Unmanaged,
                }
            }
            Found::Opaque if record.is_some() => Ownership::Edited(Vec::new()),
            Found::File(_) | Found::Link(_) | Found::Opaque => Ownership::Unmanaged,
        };
        // A socket, or a file that cannot be read, cannot move into a new version.
        let is_irreplaceable = local.values().any(|node| *node == Node::Opaque);
        let entry = Examined { id: id.clone(), seen, ownership, local, dropped, is_irreplaceable };
        Ok(match self.ledger.valid().and_then(|ledger| ledger.links.get(id)) {
            Some(target) => entry.leading_to(&self.root, Path::new(target)),
            None => entry,
        })
    }

    /// Whether a commit of the skill `id` would have the skill, but not its file `path`.
    fn commit_drops(&self, id: &SkillId, path: &RelPath) -> bool {
        self.ask_checkout(id, path.as_str(), |rules, whole, _| rules.name(whole, false))
            && !self
                .ask_checkout(id, skill_file::FILE_NAME, |rules, whole, _| rules.name(whole, false))
    }

    /// Whether the root lies in a git checkout that does not ignore the skill `id`.
    pub(crate) fn could_be_committed(&self, id: &SkillId) -> bool {
        self.ask_checkout(id, skill_file::FILE_NAME, |rules, whole, _| !rules.name(whole, false))
    }

    /// Whether the checkout ignores the file `path` of a skill by itself, and not only as part of
    /// an ignored skill.
    pub(crate) fn is_kept_private(&self, id: &SkillId, path: &RelPath) -> bool {
        let below =
            |rules: &mut Ignores<'_>, whole: &RelPath, depth| rules.name_below(whole, depth, false);
        self.ask_checkout(id, path.as_str(), below)
            && !self.ask_checkout(id, skill_file::FILE_NAME, below)
    }

    /// Calls `ask` with the checkout's rules, the path of `file` there, and the depth of its skill.
    fn ask_checkout(
        &self,
        id: &SkillId,
        file: &str,
        ask: impl Fn(&mut Ignores<'_>, &RelPath, usize) -> bool,
    ) -> bool {
        let checkout = self.checkout.get_or_init(|| {
            let top = checkout_of(self.root.real())?;
            let inner = RelPath::from_path(self.root.real().strip_prefix(top).ok()?)?;
            Some((Mutex::new(Ignores::under(top.to_owned())), inner))
        });
        checkout.as_ref().is_some_and(|(rules, root)| {
            let mut rules = rules.lock().unwrap_or_else(PoisonError::into_inner);
            let depth = root.folders().count() + 2;
            format!("{root}/{id}/{file}").parse().is_ok_and(|whole| ask(&mut rules, &whole, depth))
        })
    }
}
