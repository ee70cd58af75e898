//! The three-way merge of a skill.

use std::collections::{BTreeSet, HashMap};

use loopx_manifests::ledger::Files;
use loopx_manifests::{Digest, FileRecord, Hasher, RelPath, SkillId, skill_file};
use loopx_platform::NameRules;

use super::conflict::{Conflict, Markers, Reason, TAKE_OURS, TAKE_THEIRS};
use super::marked::{self, Mark, Resolved};
use super::texts::{Texts, ended_like, is_same, with_lf};
use crate::{Result, Root};

#[derive(Clone, Copy)]
pub(crate) struct Sides<'a> {
    pub(crate) base: &'a Files,
    pub(crate) ours: &'a Files,
    pub(crate) theirs: &'a Files,
}

#[derive(Default)]
pub(crate) struct Merge {
    /// The merged skill. It is complete only where there is no conflict.
    pub(crate) files: Files,
    pub(crate) conflicts: Vec<Conflict>,
    /// The marked files to write, for the conflicts.
    pub(crate) to_mark: Vec<Mark>,
    /// The resolutions to delete once `files` is installed.
    pub(crate) resolved: Vec<Resolved>,
}

struct Merger<'a> {
    root: &'a Root,
    id: &'a SkillId,
    sides: Sides<'a>,
    texts: &'a mut Texts,
    merge: Merge,
}

impl Merge {
    /// Merges the three `sides`, using each resolution that the user has left in the work folder of
    /// `root`.
    pub(crate) fn of(
        root: &Root,
        id: &SkillId,
        sides: Sides<'_>,
        texts: &mut Texts,
    ) -> Result<Self> {
        let mut merger = Merger { root, id, sides, texts, merge: Self::default() };
        let paths: BTreeSet<_> = sides.ours.keys().chain(sides.theirs.keys()).collect();
        paths.into_iter().try_for_each(|path| merger.file(path))?;
        merger.settle_collisions()?;
        merger.settle_skill_file()?;
        Ok(merger.merge)
    }
}

impl<'a> Merger<'a> {
    fn records(&self, path: &RelPath) -> [Option<&'a FileRecord>; 3] {
        [self.sides.base, self.sides.ours, self.sides.theirs].map(|side| side.get(path))
    }

    /// The text of `path` on each side, with LF line ends.
    fn side_texts(&self, path: &RelPath) -> [Option<String>; 3] {
        self.records(path).map(|record| Some(with_lf(&self.texts.text(record?)?)))
    }

    /// Gives `text` the line ends of the user's file.
    fn styled(&self, path: &RelPath, text: String) -> String {
        let ours = self.sides.ours.get(path).and_then(|record| self.texts.text(record));
        ended_like(text, &ours.unwrap_or_default())
    }

    fn set(&mut self, path: &RelPath, record: Option<FileRecord>) {
        let Some(record) = record else {
            self.merge.files.remove(path);
            return;
        };
        let executable = match self.records(path).map(|side| side.map(|it| it.executable)) {
            [base, Some(ours), _] if ours != base.unwrap_or(false) => ours,
            [_, ours, theirs] => theirs.or(ours).unwrap_or(false),
        };
        self.merge.files.insert(path.clone(), FileRecord { executable, ..record });
    }

    fn file(&mut self, path: &RelPath) -> Result<()> {
        let [base, ours, theirs] = self.records(path);
        let is_ours_stale = is_same(ours, base) || is_same(ours, theirs);
        if is_ours_stale || is_same(theirs, base) {
            self.set(path, if is_ours_stale { theirs } else { ours }.copied());
            return Ok(());
        }
        let (reason, marked) = match self.side_texts(path) {
            _ if ours.is_none() || theirs.is_none() => (Reason::Deleted, None),
            [Some(base), Some(ours), Some(theirs)] => {
                match Markers::unused_in(&[&ours, &theirs]).merge(&base, &ours, &theirs) {
                    Ok(text) => {
                        let record = self.texts.add_bytes(self.styled(path, text), false);
                        self.set(path, Some(record));
                        return Ok(());
                    }
                    Err(marked) => (Reason::Lines, Some(marked)),
                }
            }
            [None, Some(ours), Some(theirs)] => (
                if base.is_some() { Reason::NoBase } else { Reason::Lines },
                Some(Markers::unused_in(&[&ours, &theirs]).around(&ours, &theirs)),
            ),
            _ => (Reason::Binary, None),
        };
        self.ask(path, reason, marked)
    }

    fn markers(&self, path: &RelPath) -> Markers {
        // The base is left out, since it may come or go while the user is resolving.
        let [_, sides @ ..] = self.records(path);
        // Line ends do not bear on markers, so the texts serve as they are.
        let [ours, theirs] =
            sides.map(|it| it.and_then(|it| self.texts.text(it)).unwrap_or_default());
        Markers::unused_in(&[&ours, &theirs])
    }

    /// Uses the user's resolution if there is one, else records a conflict. Without a `marked`
    /// text, the user chooses a side.
    fn ask(&mut self, path: &RelPath, reason: Reason, marked: Option<String>) -> Result<()> {
        let mut key = Hasher::default();
        key.update(path.as_str()).update([0, u8::from(reason == Reason::Collision)]);
        for record in self.records(path) {
            key.update(record.map_or([0; 32], |record| *record.text_digest().as_bytes()));
        }
        let (file, content) = marked::find(self.root, self.id, key.finish(), path)?;
        let markers = self.markers(path);
        match content {
            Some(bytes) if !markers.are_in(&bytes) && self.take_up(path, reason, &bytes) => {
                self.merge.resolved.push(Resolved { file, read: Digest::of(&bytes) });
                return Ok(());
            }
            Some(_) => {}
            None => {
                let text = marked.unwrap_or_else(|| markers.around(TAKE_OURS, TAKE_THEIRS));
                let text = self.styled(path, text);
                self.merge.to_mark.push(Mark { file: file.clone(), text, installed: None });
            }
        }
        self.merge.conflicts.push(Conflict { path: path.clone(), reason, marked_file: Some(file) });
        Ok(())
    }

    /// Uses `resolution`, and says whether it really resolves the conflict.
    fn take_up(&mut self, path: &RelPath, reason: Reason, resolution: &[u8]) -> bool {
        let said = String::from_utf8_lossy(resolution);
        let side = match said.trim_start_matches('\u{feff}').trim() {
            TAKE_OURS => self.sides.ours,
            TAKE_THEIRS => self.sides.theirs,
            // Only the markers were deleted, or no side was chosen.
            said if said.lines().any(|line| line == TAKE_OURS || line == TAKE_THEIRS)
                || reason == Reason::Collision =>
            {
                return false;
            }
            _ => {
                let record = self.texts.add_bytes(resolution, false);
                self.set(path, Some(record));
                return true;
            }
        };
        if reason != Reason::Collision {
            self.set(path, side.get(path).copied());
            return true;
        }
        let rules = NameRules::of(self.root.real());
        let name = rules.key(path.as_str());
        let is_within = |file: &RelPath| {
            file.folders().chain([file.clone()]).any(|above| rules.key(above.as_str()) == name)
        };
        self.merge.files.retain(|file, _| !is_within(file));
        let chosen = side.iter().filter(|(file, _)| is_within(file));
        self.merge.files.extend(chosen.map(|(file, record)| (file.clone(), *record)));
        true
    }

    fn settle_collisions(&mut self) -> Result<()> {
        let mut asked = BTreeSet::new();
        while let Some(path) = collision(self.root, &self.merge.files) {
            if !asked.insert(path.clone()) {
                if self.merge.conflicts.is_empty() {
                    let reason = Reason::Collision;
                    self.merge.conflicts.push(Conflict { path, reason, marked_file: None });
                }
                break;
            }
            self.ask(&path, Reason::Collision, None)?;
        }
        Ok(())
    }

    fn settle_skill_file(&mut self) -> Result<()> {
        let path = skill_file_path();
        let loads = |it: &Self| is_loadable(&it.merge.files, it.sides.theirs, it.texts);
        let is_open = |it: &Self| it.merge.conflicts.iter().any(|conflict| conflict.path == path);
        if is_open(self) || loads(self) {
            return Ok(());
        }
        let merged = self.merge.files.get(&path).and_then(|record| self.texts.text(record));
        let [.., theirs] = self.side_texts(&path);
        let both = merged.zip(theirs);
        let marked =
            both.map(|(ours, theirs)| self.markers(&path).around(&with_lf(&ours), &theirs));
        self.ask(&path, Reason::Unloadable, marked)?;
        if !is_open(self) && !loads(self) {
            let marked_file = self.merge.resolved.pop().map(|resolved| resolved.file);
            self.merge.conflicts.push(Conflict { path, reason: Reason::Unloadable, marked_file });
        }
        Ok(())
    }
}

fn skill_file_path() -> RelPath {
    skill_file::FILE_NAME.parse().expect("it is a file's name")
}

/// Whether hosts can load the `SKILL.md` of `files` as well as that of `source`.
pub(crate) fn is_loadable(files: &Files, source: &Files, texts: &Texts) -> bool {
    let [own, source] = [files, source].map(|side| side.get(&skill_file_path()));
    let read = |record: Option<&FileRecord>| skill_file::read(texts.text(record?)?.as_bytes()).ok();
    is_same(own, source)
        || read(own).is_some_and(|own| {
            let source = read(source);
            let source = source.as_ref().unwrap_or(&own);
            own.repairs.is_empty()
                && (own.name.is_some() || source.name.is_none())
                && (own.description.is_some() || source.description.is_none())
        })
}

/// The first name that two entries of `files` would share in `root`.
pub(crate) fn collision(root: &Root, files: &Files) -> Option<RelPath> {
    let folders: BTreeSet<_> = files.keys().flat_map(RelPath::folders).collect();
    let first = |rules: NameRules| {
        let mut taken = HashMap::new();
        let mut names = folders.iter().chain(files.keys());
        names.find_map(|path| taken.insert(rules.key(path.as_str()), path)).cloned()
    };
    first(NameRules::STRICTEST).and_then(|_| first(NameRules::of(root.real())))
}
