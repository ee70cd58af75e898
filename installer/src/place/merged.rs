//! Settling a git conflict in the lock file and the ledgers, skill by skill.
//!
//! Git merges lines, so two branches that add neighbouring skills conflict. The markers do not say
//! whether one side added a skill or the other removed it. So the three versions come from git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::ledger::{Ledger, SkillRecord};
use loopx_manifests::lockfile::{Linked, Locked, Lockfile, content_digest};
use loopx_manifests::{FileRecord, GitRef, SkillId, Stored, text_of};

use super::Place;
use super::patch_file::PatchFile;
use super::planner::PlacePlanner;
use super::review::version_in_words;
use super::upstream::Version;
use crate::error::quoted;
use crate::ownership::StoredFile;
use crate::ownership::state::{Examined, RootState};
use crate::source::sides_of_conflict;
use crate::tree::read_stored;
use crate::{Clash, Engine, Permit, PlaceProblem, Result, Root};

const MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// Which side wins, for skills that both have changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub(crate) ours: Vec<SkillId>,
    pub(crate) theirs: Vec<SkillId>,
}

impl Choices {
    pub(crate) fn has(&self, id: &SkillId) -> bool {
        self.ours.contains(id) || self.theirs.contains(id)
    }
}

/// Reads a place's stored files, and settles their conflicts if the place is to.
pub(super) struct Reader<'a> {
    engine: &'a Engine<'a>,
    place: &'a Place,
    settled: Vec<PathBuf>,
}

/// All that a lock file says of one name.
#[derive(Clone, Copy, PartialEq)]
struct Entry<'a> {
    locked: Option<&'a Locked>,
    linked: Option<&'a Linked>,
    original: Option<&'a SkillId>,
    tag: Option<&'a GitRef>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(engine: &'a Engine<'a>, place: &'a Place) -> Self {
        Self { engine, place, settled: Vec::new() }
    }

    pub(super) fn lock_file(&mut self) -> Result<Option<StoredFile<Lockfile>>> {
        let (mut file, mut clashing) = (self.place.read_lock()?, BTreeSet::new());
        let Some(choices) = &self.place.settling else { return Ok(file) };
        if let Some(file) = file.as_mut().filter(|it| it.has_conflict()) {
            let conflict = file.get().err().map(Box::new).expect("it has a conflict");
            let sides = self
                .sides(&file.path)
                .map_err(|cause| PlaceProblem::CannotSettle { conflict, cause })?;
            let (lock, clashes) = merge_locks(&sides, choices, &mut clashing);
            if !clashes.is_empty() {
                return Err(PlaceProblem::BothChanged { lock: file.path.clone(), clashes }.into());
            }
            file.settle(lock);
        }
        let mistaken = choices.ours.iter().chain(&choices.theirs).find(|it| !clashing.contains(it));
        mistaken.map_or(Ok(file), |it| Err(PlaceProblem::NoClash(it.clone()).into()))
    }

    pub(super) fn state(&mut self, root: &Root, lock: Option<&Lockfile>) -> Result<RootState> {
        let mut state = RootState::read(root)?;
        // Where a ledger cannot be settled, `--force` still rebuilds it from the lock file.
        if self.place.settling.is_some()
            && state.ledger.has_conflict()
            && let Ok(sides) = self.sides(&state.ledger.path)
        {
            state.ledger.settle(merge_ledgers(&sides, lock));
        }
        Ok(state)
    }

    pub(super) fn note(&self) -> Option<String> {
        let files = quoted(self.settled.iter().map(|it| it.display()));
        let said = if self.engine.dry_run {
            format!("would settle the git conflict in {files}")
        } else {
            format!(
                "settled the git conflict in {files}; to go on, `git add` that, and any skills and patches that you commit"
            )
        };
        (!self.settled.is_empty()).then_some(said)
    }

    /// The file before the merge, ours, and theirs; or why those cannot be had.
    fn sides<T: Stored + Default>(&mut self, path: &Path) -> Result<[T; 3], &'static str> {
        let sides = sides_of_conflict(self.engine, path)
            .ok_or("git knows of no merge there to tell what each side changed")?;
        if !read_stored(path).is_ok_and(|marked| is_as_git_left_it(&marked, &sides)) {
            return Err("it was edited after the merge");
        }
        let read = |bytes: &Vec<u8>| {
            if bytes.is_empty() { Some(T::default()) } else { T::parse(bytes).ok() }
        };
        let [Some(base), Some(ours), Some(theirs)] = sides.each_ref().map(read) else {
            return Err("one side of it is damaged, or in a newer format");
        };
        self.settled.push(path.to_owned());
        Ok([base, ours, theirs])
    }
}

/// Whether `marked` has no line of its own, and every line that the merge had to keep.
fn is_as_git_left_it(marked: &[u8], [base, ours, theirs]: &[Vec<u8>; 3]) -> bool {
    let lines = |bytes: &[u8]| -> BTreeSet<String> {
        let text = text_of(bytes).unwrap_or_default();
        let own = text.lines().filter(|line| !MARKERS.iter().any(|it| line.starts_with(it)));
        own.map(|line| line.trim().trim_end_matches(',').to_owned())
            .filter(|it| !it.is_empty())
            .collect()
    };
    let [marked, base, ours, theirs] = [marked, base, ours, theirs].map(lines);
    let is_kept = |line: &&String| !base.contains(*line);
    marked.iter().all(|line| [&base, &ours, &theirs].iter().any(|side| side.contains(line)))
        && ours.union(&theirs).filter(is_kept).all(|line| marked.contains(line))
}

/// The one side's version that has changed, or both's. `None` where they differ.
fn merged<T: PartialEq>([base, ours, theirs]: [T; 3]) -> Option<T> {
    if base == ours { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

/// The lock file that both sides meant, and the skills for which the user has yet to choose.
/// `clashing` learns of all that both changed.
fn merge_locks(
    sides: &[Lockfile; 3],
    choices: &Choices,
    clashing: &mut BTreeSet<SkillId>,
) -> (Lockfile, Vec<Clash>) {
    let (mut lock, mut clashes) = (Lockfile::default(), Vec::new());
    for id in
        sides.iter().flat_map(|it| it.skills.keys().chain(it.links.keys())).collect::<BTreeSet<_>>()
    {
        let entries @ [_, ours, theirs] = sides.each_ref().map(|it| Entry::of(it, id));
        let chosen = merged(entries).or_else(|| {
            clashing.insert(id.clone());
            let is_ours =
                choices.ours.contains(id) || !choices.theirs.contains(id) && ours.is_alike(theirs);
            is_ours.then_some(ours).or(choices.theirs.contains(id).then_some(theirs))
        });
        let Some(Entry { locked, linked, original, tag }) = chosen else {
            clashes.push(Clash {
                name: id.clone(),
                ours: ours.in_words(theirs),
                theirs: theirs.in_words(ours),
            });
            continue;
        };
        put(&mut lock.skills, id, locked);
        put(&mut lock.links, id, linked);
        put(&mut lock.renamed, id, original);
        put(&mut lock.tags, id, tag);
    }
    (lock, clashes)
}

/// Where both sides changed a skill's record, the one that agrees with the lock file counts.
fn merge_ledgers(sides: &[Ledger; 3], lock: Option<&Lockfile>) -> Ledger {
    let mut ledger = Ledger::default();
    ledger.entry = merged(sides.each_ref().map(|it| &it.entry)).unwrap_or(&sides[1].entry).clone();
    for id in
        sides.iter().flat_map(|it| it.skills.keys().chain(it.links.keys())).collect::<BTreeSet<_>>()
    {
        let records @ [_, ours, theirs] =
            sides.each_ref().map(|it| (it.skills.get(id), it.links.get(id)));
        let wanted = lock.and_then(|lock| lock.skills.get(id)?.wanted_digest());
        let is_wanted = |it: Option<&SkillRecord>| {
            it.is_some_and(|it| Some(content_digest(&it.files)) == wanted)
        };
        let is_theirs = !is_wanted(ours.0) && is_wanted(theirs.0) || ours == (None, None);
        let (record, link) = merged(records).unwrap_or(if is_theirs { theirs } else { ours });
        put(&mut ledger.skills, id, record);
        put(&mut ledger.links, id, link);
    }
    ledger
}

fn put<T: Clone>(map: &mut BTreeMap<SkillId, T>, id: &SkillId, value: Option<&T>) {
    map.extend(value.map(|it| (id.clone(), it.clone())));
}

impl<'a> Entry<'a> {
    fn of(lock: &'a Lockfile, id: &SkillId) -> Self {
        let Lockfile { skills, links, renamed, tags, .. } = lock;
        Self {
            locked: skills.get(id),
            linked: links.get(id),
            original: renamed.get(id),
            tag: tags.get(id),
        }
    }

    /// Whether the two differ only in the commit at which they found the same content.
    fn is_alike(self, other: Self) -> bool {
        let gist = |it: Self| {
            (it.locked.map(|it| Locked { revision: None, ..it.clone() }), it.linked, it.original)
        };
        gist(self) == gist(other)
    }

    /// This entry, in words that tell it from `other`.
    fn in_words(self, other: Self) -> String {
        let locked = match (self.locked, self.linked) {
            (Some(locked), _) => locked,
            (None, Some(linked)) => return format!("a link to `{}`", linked.path),
            (None, None) => return "removed".into(),
        };
        let mut words = version_in_words(locked, self.tag);
        let differs =
            |part: fn(&Locked, &Locked) -> bool| other.locked.is_some_and(|it| part(it, locked));
        if differs(|a, b| a.source != b.source) {
            words += &[" of `", &crate::without_credentials(&locked.source), "`"].concat();
        }
        if let Some(patch) = locked.patch {
            let is_shared = other.locked.is_some_and(|it| it.patch == Some(patch));
            words += if is_shared {
                " with the accepted edits"
            } else {
                " with accepted edits of its own"
            };
        }
        if differs(|a, b| {
            (&a.hosts, &a.excluded_hosts, a.copy) != (&b.hosts, &b.excluded_hosts, b.copy)
        }) {
            words += if locked.copy { " copied for " } else { " for " };
            words += &if locked.hosts.is_empty() {
                "the usual agents".into()
            } else {
                quoted(&locked.hosts)
            };
            if !locked.excluded_hosts.is_empty() {
                words += &[" but ", &quoted(&locked.excluded_hosts)].concat();
            }
        }
        words
    }
}

/// Whether `sync` could settle the git conflict in the ledger of `place`.
pub fn can_settle(engine: &Engine<'_>, place: &Place) -> bool {
    let ledger = place.root.path().join(loopx_manifests::ledger::FILE_NAME);
    place.lock.is_some() && Reader::new(engine, place).sides::<Ledger>(&ledger).is_ok()
}

impl PlacePlanner<'_> {
    /// Installs the side that the user chose of a skill, with that side's patch. What git made of
    /// the two is saved as a backup.
    pub(crate) fn put_chosen(
        &mut self,
        engine: &Engine<'_>,
        entry: Examined,
        locked: &Locked,
        version: &Version,
    ) -> Result<()> {
        let (id, file) = (entry.id.clone(), PatchFile::read(self.place, &entry.id, locked.patch)?);
        let (mut tree, mut text) = (version.tree.clone(), String::new());
        if let Some(patch) = locked.patch {
            let sides = sides_of_conflict(engine, &file.path).filter(|_| !file.is_recorded());
            let own = sides
                .into_iter()
                .flatten()
                .find(|it| FileRecord::of(it, false).text_digest() == patch.sha256);
            let file = PatchFile::read(self.place, &id, locked.patch)?.or_from(own);
            text = file.text()?.into();
            tree = self.apply_accepted(&file, patch, &tree)?;
        }
        self.patches.extend(file.becoming(text, true));
        self.forcing(|planner| {
            planner.take_by(
                entry,
                locked.clone(),
                &tree,
                &version.reading.target,
                |planner, entry, locked| planner.put(entry, locked, &tree),
            )
        })?;
        Ok(())
    }

    /// Removes a skill whose removal the user chose. The other side's edits are saved as backups.
    pub(crate) fn remove_chosen(&mut self, id: &SkillId) -> Result<()> {
        self.patches.extend(PatchFile::read(self.place, id, None)?.becoming(String::new(), true));
        let mut entry = self.state.examine(id)?;
        entry.is_irreplaceable = true;
        self.forcing(|planner| planner.remove(entry))
    }

    /// Does `work` as `--force` would, in every root.
    fn forcing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let set = |planner: &mut Self, permit| {
            let hosts = planner.host_planners.iter_mut().map(|host| &mut host.planner);
            hosts.chain([&mut planner.real]).for_each(|it| it.permit = permit);
        };
        let permit = self.real.permit;
        set(self, Permit { force: true, adopt: true, merge: false });
        let result = work(self);
        set(self, permit);
        result
    }
}
