//! What a root records, and what stands under each name in it.

mod reference;

use std::cell::LazyCell;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use loopx_manifests::ledger::{self, Ledger};
use loopx_manifests::readback::{MANIFEST_FILE, Manifest};
use loopx_manifests::{FormatError, RelPath, SkillId, Stored, skill_file};

pub(crate) use reference::matches_item;

use crate::engine::bases::Bases;
use crate::tree::{Edit, FileEdit, Found, Ignores, Node, Nodes, Seen, TOO_LARGE, compare};
use crate::{Error, Record, Result, Root, parallel};

/// One of our files in a root, as it was read.
#[derive(Debug)]
pub(crate) struct StoredFile<T> {
    pub(crate) seen: Seen,
    what: Record,
    path: PathBuf,
    /// `None` where there is no file.
    parsed: Option<Result<T, FormatError>>,
}

impl<T: Stored> StoredFile<T> {
    pub(crate) fn read(what: Record, path: PathBuf) -> Result<Self> {
        let (seen, bytes) = match Seen::with_bytes(&path) {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                let parsed = Some(Err(FormatError::Malformed(TOO_LARGE.into())));
                return Ok(Self { seen: Seen::UNREAD, what, path, parsed });
            }
            read => read?,
        };
        let parsed = match bytes {
            Some(bytes) => Some(T::parse(&bytes)),
            None if seen.found == Found::Nothing => None,
            None => Some(Err(FormatError::Malformed(match &seen.found {
                Found::Link(target) if !path.exists() => {
                    format!("it is a link to `{target}`, which does not exist")
                }
                _ => "it is not a regular file".into(),
            }))),
        };
        Ok(Self { seen, what, path, parsed })
    }

    /// What a change of this file starts from.
    pub(crate) fn seen_whole(&self) -> Result<Seen> {
        Ok(if self.seen == Seen::UNREAD { Seen::at(&self.path)? } else { self.seen.clone() })
    }

    /// Refuses a file that cannot be read.
    pub(crate) fn get(&self) -> Result<Option<&T>> {
        let unreadable = |cause: &FormatError| Error::Unreadable {
            what: self.what,
            path: self.path.clone(),
            cause: cause.clone(),
        };
        self.parsed.as_ref().map(|parsed| parsed.as_ref().map_err(unreadable)).transpose()
    }

    pub(crate) fn valid(&self) -> Option<&T> {
        self.parsed.as_ref()?.as_ref().ok()
    }

    /// Damaged, as opposed to written by a newer version.
    pub(crate) fn is_broken(&self) -> bool {
        matches!(self.parsed, Some(Err(FormatError::Conflict(_) | FormatError::Malformed(_))))
    }
}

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
pub(crate) enum Standing {
    Absent,
    /// Ours, as we wrote it.
    Intact,
    Edited(Vec<FileEdit>),
    Unmanaged,
    /// The Python LoopX's, by its manifest.
    Reference {
        intact: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Examined {
    pub(crate) id: SkillId,
    pub(crate) seen: Seen,
    pub(crate) standing: Standing,
    /// Its [local files](crate::tree::local), where it is ours.
    pub(crate) local: Nodes,
    /// Where it differs from its record only because git does not carry a shipped file that a
    /// `.gitignore` names: the file is absent, or is as an earlier version had it. They are no edits.
    pub(crate) dropped: Vec<FileEdit>,
    /// It holds something of the user's that no successor will, so whatever displaces it keeps it.
    pub(crate) is_irreplaceable: bool,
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

    pub(crate) fn reference_manifest(&self) -> Option<&Manifest> {
        self.manifest.valid().filter(|manifest| !manifest.is_ours())
    }

    /// The skills that the Python LoopX's manifest lists and that are still there.
    pub(crate) fn reference_skills(&self) -> Vec<SkillId> {
        let listed =
            self.reference_manifest().into_iter().flat_map(|manifest| manifest.skills.items.keys());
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
        let listed = self.reference_manifest().and_then(|manifest| manifest.skills.items.get(id));
        let (mut local, mut dropped) = (Nodes::new(), Vec::new());
        let standing = match &seen.found {
            Found::Nothing => Standing::Absent,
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
                    (Some(edits), _) if edits.is_empty() => Standing::Intact,
                    (_, Some(item)) => {
                        Standing::Reference { intact: matches_item(&path, nodes, item)? }
                    }
                    (Some(edits), None) => Standing::Edited(edits),
                    (None, None) => Standing::Unmanaged,
                }
            }
            Found::Opaque if record.is_some() => Standing::Edited(Vec::new()),
            Found::File(_) | Found::Link(_) | Found::Opaque => Standing::Unmanaged,
        };
        // A socket, or a file that cannot be read, cannot move into a new version.
        let is_irreplaceable = local.values().any(|node| *node == Node::Opaque);
        Ok(Examined { id: id.clone(), seen, standing, local, dropped, is_irreplaceable })
    }

    /// Whether a commit of the skill `id` would have the skill, but not its file `path`.
    fn commit_drops(&self, id: &SkillId, path: &RelPath) -> bool {
        self.ask_checkout(id, path.as_str(), |rules, whole, _| rules.name(whole, false))
            && !self
                .ask_checkout(id, skill_file::FILE_NAME, |rules, whole, _| rules.name(whole, false))
    }

    /// Whether the checkout's rules keep the file `path` of a skill out of commits for its own
    /// sake, and not only along with the whole skill.
    pub(crate) fn is_kept_private(&self, id: &SkillId, path: &RelPath) -> bool {
        let below =
            |rules: &mut Ignores<'_>, whole: &RelPath, depth| rules.name_below(whole, depth, false);
        self.ask_checkout(id, path.as_str(), below)
            && !self.ask_checkout(id, skill_file::FILE_NAME, below)
    }

    /// `ask` gets the rules, the path of `file` in the checkout, and how deep its skill lies there.
    fn ask_checkout(
        &self,
        id: &SkillId,
        file: &str,
        ask: impl Fn(&mut Ignores<'_>, &RelPath, usize) -> bool,
    ) -> bool {
        let checkout = self.checkout.get_or_init(|| {
            let top = self.root.real().ancestors().find(|above| above.join(".git").exists())?;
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
