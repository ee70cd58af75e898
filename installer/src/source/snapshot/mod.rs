//! One state of a source, and reading the skills in it.

mod site;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use loopx_manifests::lockfile::content_digest;
use loopx_manifests::{Digest, GitRef, RelPath, Revision, SkillId};

use super::address::{Remote, unversioned};
use super::fetch::{Gap, Held, Index, Outline, Repository, Target, Want};
use super::pack::{self, Boundary, Caveat, Choice, Known, Pack, Query, SourceSkill};
use super::{Source, Store, working_copy};
use crate::download::Address;
use crate::error::quoted_few;
use crate::tree::walk::is_skill_file;
use crate::tree::{WantedTree, slashed};
use crate::{Engine, Obstacle, Result, Root, SourceError, SourceProblem};

pub(crate) struct Snapshot {
    /// The source, with the one meaning of its address that has answered.
    pub(crate) source: Source,
    /// The commit, or the digest of a download. A folder and a site have none.
    pub(crate) revision: Option<Revision>,
    /// The source's `reference` and `within`, with what a pasted `tree/REF/PATH` adds.
    pub(crate) reference: Option<GitRef>,
    pub(crate) within: Option<RelPath>,
    pub(crate) target: Target,
    store: Store,
    content: Content,
}

pub(super) enum Content {
    Folder(PathBuf),
    Unpacked(Held),
    Commit(Remote, Revision),
    Site(Address, OnceLock<Index>),
}

/// The skills that were read from a snapshot. It keeps the cache from dropping their files.
#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) pack: Pack,
    pub(crate) target: Target,
    revision: Option<Revision>,
    /// A site has a revision for each skill.
    own_revisions: BTreeMap<SkillId, Revision>,
    held: Vec<Held>,
}

/// A folder on this machine with a part of a snapshot.
struct View<'a> {
    boundary: Boundary<'a>,
    held: Option<Held>,
}

impl Snapshot {
    pub(super) fn new(store: &Store, source: &Source, content: Content) -> Self {
        let revision = match &content {
            Content::Unpacked(Held { revision, .. }) | Content::Commit(_, revision) => {
                Some(revision.clone())
            }
            Content::Folder(_) | Content::Site(..) => None,
        };
        let (reference, within) = (source.reference.clone(), source.within.clone());
        Self {
            source: source.clone(),
            revision,
            reference,
            within,
            target: Target::default(),
            store: store.clone(),
            content,
        }
    }

    /// Puts the folder that a pasted page names in front of `within`.
    pub(super) fn narrow_first_to(&mut self, folder: Option<&RelPath>) {
        self.within =
            RelPath::from_path(&under(&under(Path::new(""), folder), self.within.as_ref()));
    }

    pub(crate) fn is_index(&self) -> bool {
        matches!(self.content, Content::Site(..))
    }

    /// The real path of a source that is a folder.
    pub(crate) fn real_folder(&self, engine: &Engine<'_>, root: &Root) -> Result<Option<PathBuf>> {
        let is_folder = matches!(self.content, Content::Folder(_));
        Ok(is_folder
            .then(|| self.view(engine, root, &Want::all()))
            .transpose()?
            .map(|it| it.boundary.source))
    }

    /// The skills that answer `query`. With `is_listing` their trees are empty, and nothing is
    /// fetched for those.
    pub(crate) fn read(
        &self,
        engine: &Engine<'_>,
        root: &Root,
        query: &Query,
        is_listing: bool,
    ) -> Result<Reading> {
        if self.is_index() {
            return site::read(self, engine, root, query, is_listing);
        }
        let (view, choice) = self.choose(engine, root, query, is_listing)?;
        if !is_listing {
            return self.collect(engine, root, choice, Some(view), true);
        }
        engine.observer.sum_up(choice.clashes, "names that two different skills have");
        let listed = |(id, it): (SkillId, pack::Candidate)| {
            SourceSkill::listed(id, it.path(), it.description)
        };
        let folders = choice.skills.iter().map(|(id, it)| (id, it.inner.as_path()));
        let plugins = pack::plugins::owners(&view.boundary, &self.start(), folders);
        let (skills, folder) = (
            choice.skills.into_iter().map(listed).collect(),
            view.boundary.shown(&view.boundary.source),
        );
        Ok(self.reading(
            Pack { folder, skills, refused: choice.refused, seen: choice.seen, plugins },
            None,
        ))
    }

    /// The skills that a lock file names, wherever they lie now. One that is gone is left out.
    /// Without `minds_ignores`, a working copy is read with the files that git ignores.
    pub(crate) fn read_known(
        &self,
        engine: &Engine<'_>,
        root: &Root,
        known: &[Known],
        minds_ignores: bool,
    ) -> Result<Reading> {
        let own: Vec<_> = known.iter().filter(|it| it.original.is_none()).cloned().collect();
        let mut reading = self.read_by_own_names(engine, root, &own, minds_ignores)?;
        // Two of them may have one name in the source, so each is read alone.
        for it in known {
            let Some(original) = it.original.clone() else { continue };
            let in_source = [Known { id: original.clone(), ..it.clone() }];
            let mut more = self.read_by_own_names(engine, root, &in_source, minds_ignores)?;
            more.rename(&original, &it.id);
            reading.pack.skills.append(&mut more.pack.skills);
            reading.pack.refused.append(&mut more.pack.refused);
            reading.own_revisions.append(&mut more.own_revisions);
            reading.held.append(&mut more.held);
        }
        reading.pack.skills.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(reading)
    }

    fn read_by_own_names(
        &self,
        engine: &Engine<'_>,
        root: &Root,
        known: &[Known],
        minds_ignores: bool,
    ) -> Result<Reading> {
        if self.is_index() {
            return site::read_known(self, engine, root, known);
        }
        let folders: BTreeSet<_> =
            known.iter().filter_map(|it| it.folder.as_deref()).map(slashed).collect();
        let view = (!folders.is_empty())
            .then(|| self.view(engine, root, &Want::Folders(folders)))
            .transpose()?;
        let mut choice =
            view.as_ref().map(|it| pack::at_known_paths(&it.boundary, known)).unwrap_or_default();
        let refused: BTreeSet<_> =
            choice.refused.iter().filter_map(|it| it.name.as_ref()).collect();
        let moved = known
            .iter()
            .filter(|it| !choice.skills.contains_key(&it.id) && !refused.contains(&it.id));
        let names: Vec<_> = moved.map(|it| it.id.to_string()).collect();
        if !names.is_empty() {
            let (_, more) = self.choose(
                engine,
                root,
                &Query { names, is_of_lock: true, ..Query::default() },
                false,
            )?;
            choice.skills.extend(more.skills);
            choice.refused.extend(more.refused);
        }
        self.collect(engine, root, choice, view, minds_ignores)
    }

    /// Calls `look` with the folder `within`, of which only the manifests need be there.
    pub(super) fn with_manifests<T>(
        &self,
        engine: &Engine<'_>,
        root: &Root,
        look: impl FnOnce(&Boundary<'_>, &Path) -> Result<T, SourceError>,
    ) -> Result<T> {
        let view = self.view(engine, root, &self.outline(Some(BTreeSet::new()), false))?;
        Ok(look(&view.boundary, &self.start())?)
    }

    fn start(&self) -> PathBuf {
        under(Path::new(""), self.within.as_ref())
    }

    fn outline(&self, names: Option<BTreeSet<SkillId>>, looks_ahead: bool) -> Want {
        Want::Outline(Outline { within: slashed(&self.start()), names, looks_ahead })
    }

    fn choose<'a>(
        &self,
        engine: &Engine<'_>,
        root: &'a Root,
        query: &Query,
        is_listing: bool,
    ) -> Result<(View<'a>, Choice)> {
        let start = self.start();
        // A large pack has megabytes of `SKILL.md` files, and a skill's folder nearly always has its name.
        let ids: Option<BTreeSet<_>> =
            query.names.iter().map(|name| name.parse::<SkillId>().ok()).collect();
        let lies_by_name = |id: &SkillId| {
            query
                .installed
                .get(id)
                .is_none_or(|path| path.as_ref().is_some_and(|it| it.file_name() == id.as_str()))
        };
        let may_guess = matches!(self.content, Content::Commit(..)) && query.excluded.is_empty();
        let mut guessed = None;
        if let Some(ids) =
            ids.filter(|ids| may_guess && !ids.is_empty() && ids.iter().all(lies_by_name))
        {
            let view = self.view(engine, root, &self.outline(Some(ids.clone()), !is_listing))?;
            let choice = pack::choose(&view.boundary, &start, query).ok();
            guessed = choice
                .filter(|it| !it.may_have_rivals && it.skills.keys().eq(&ids))
                .map(|choice| (view, choice));
        }
        let unguessed = || -> Result<_> {
            let view = self.view(
                engine,
                root,
                &self.outline(None, !is_listing && query.names.is_empty()),
            )?;
            pack::choose(&view.boundary, &start, query)
                .map(|choice| (view, choice))
                .map_err(Into::into)
        };
        let (view, choice) = guessed.map_or_else(unguessed, Ok)?;
        choice.notes.iter().for_each(|note| engine.observer.note(note.clone()));
        if query.names.is_empty() {
            self.warn_of_unseen_skills(engine, &view, choice.seen.is_empty());
        }
        choice
            .emptiness(&view.boundary, &start, query)
            .map_or(Ok((view, choice)), |error| Err(error.into()))
    }

    /// Reads the chosen skills. `view` may hold them already.
    fn collect(
        &self,
        engine: &Engine<'_>,
        root: &Root,
        choice: Choice,
        view: Option<View<'_>>,
        minds_ignores: bool,
    ) -> Result<Reading> {
        let folders = || choice.skills.values().chain(&choice.twins).map(|skill| &skill.inner);
        let want = Want::Folders(folders().map(|inner| slashed(inner)).collect());
        let view =
            match view.filter(|view| view.held.as_ref().is_none_or(|held| held.covers(&want))) {
                Some(view) => view,
                None => self.view(engine, root, &want)?,
            };
        let is_working_copy = view.held.is_none() && minds_ignores;
        let ignored = working_copy::ignored(
            engine,
            folders().filter(|_| is_working_copy).map(|inner| view.boundary.at(inner)),
        );
        let pack = view.collect(&self.source, choice, &ignored, engine)?;
        Ok(self.reading(pack, view.held))
    }

    fn reading(&self, pack: Pack, held: Option<Held>) -> Reading {
        Reading {
            pack,
            target: self.target.clone(),
            revision: self.revision.clone(),
            held: Vec::from_iter(held),
            ..Reading::default()
        }
    }

    fn view<'a>(&self, engine: &Engine<'_>, root: &'a Root, want: &Want) -> Result<View<'a>> {
        let held = match &self.content {
            Content::Folder(folder) => {
                return Ok(View {
                    boundary: Boundary::new(folder, None, &self.source.name(), root, engine)?,
                    held: None,
                });
            }
            Content::Unpacked(held) => held.clone(),
            Content::Commit(remote, commit) => {
                Repository::new(engine, remote, self.store.offline)?.files(commit, want)?
            }
            Content::Site(..) => {
                return Err(SourceProblem::SiteHasNoFolders(self.source.to_string()).into());
            }
        };
        let name =
            held.layout.wrapper.as_deref().map_or(self.source.name(), |it| unversioned(it).into());
        View::of(held, self.source.to_string(), &name, root, engine)
    }

    /// Warns of what may be a skill, but could not be looked at.
    fn warn_of_unseen_skills(&self, engine: &Engine<'_>, view: &View<'_>, has_no_skills: bool) {
        let mut by_gap = BTreeMap::<_, Vec<_>>::new();
        for (path, gap) in view.gaps().filter(|(path, _)| path.starts_with(self.start())) {
            let is_in_skills_folder =
                has_no_skills || path.parent().is_some_and(pack::holds_skills);
            if gap == Gap::Submodule && is_in_skills_folder
                || path.file_name().is_some_and(|it| is_skill_file(&it.to_string_lossy()))
            {
                by_gap.entry(gap.why()).or_default().push(slashed(path).escape_debug().to_string());
            }
        }
        for (why, paths) in by_gap {
            let each = if paths.len() > 1 { "each of " } else { "" };
            engine.observer.warn(format!(
                "in `{}`, {each}{} {why}",
                self.source,
                quoted_few(paths)
            ));
        }
    }
}

fn under(folder: &Path, inner: Option<&RelPath>) -> PathBuf {
    inner.map_or(folder.to_owned(), |inner| inner.under(folder))
}

impl<'a> View<'a> {
    /// In errors and notices, each path starts with `label` and not with a folder of the cache.
    fn of(
        held: Held,
        label: String,
        name: &str,
        root: &'a Root,
        engine: &Engine<'_>,
    ) -> Result<Self> {
        let (mut folder, wrapper) =
            (held.folder.clone(), held.layout.wrapper.as_deref().unwrap_or_default());
        folder.extend(&held.layout.wrapper);
        let mut boundary = Boundary::new(&folder, Some(label), name, root, engine)?;
        let inner = |path| Some(Path::new(path).strip_prefix(wrapper).ok()?.to_owned());
        boundary.aliases = held
            .layout
            .aliases
            .iter()
            .filter_map(|(link, real)| inner(link).zip(inner(real)))
            .collect();
        boundary.is_lone_file = held.layout.is_lone_file;
        Ok(Self { boundary, held: Some(held) })
    }

    /// What the cache lacks, by its path in the source.
    fn gaps(&self) -> impl Iterator<Item = (&Path, Gap)> {
        self.held.iter().flat_map(|Held { layout, .. }| {
            let wrapper = layout.wrapper.as_deref().unwrap_or_default();
            layout.gaps.iter().filter_map(move |(path, gap)| {
                Some((Path::new(path).strip_prefix(wrapper).ok()?, *gap))
            })
        })
    }

    fn collect(
        &self,
        source: &Source,
        choice: Choice,
        ignored: &BTreeSet<PathBuf>,
        engine: &Engine<'_>,
    ) -> Result<Pack> {
        let mut pack = pack::collect(&self.boundary, choice, ignored, engine.observer)?;
        for skill in pack.skills.iter_mut().filter(|_| self.held.is_none()) {
            let secrets = skill.tree.files.keys().filter(|path| path.file_name() == ".env");
            skill.caveats.extend(secrets.map(|path| Caveat::secrets(path.to_string())));
        }
        let gaps: BTreeMap<_, _> = self.gaps().collect();
        let mut unfit = BTreeMap::new();
        for skill in pack.skills.iter_mut().filter(|_| !gaps.is_empty()) {
            let folder = under(Path::new(""), skill.path.as_ref());
            for (path, gap) in gaps.range(folder.as_path()..) {
                let Ok(inner) = path.strip_prefix(&folder).map(slashed) else { break };
                match gap {
                    Gap::Name => drop(unfit.insert(skill.id.clone(), slashed(path))),
                    Gap::Submodule => skill.caveats.push(Caveat::submodule(inner)),
                    link => skill.caveats.push(Caveat::stray_link(inner, *link == Gap::LinkLeaves)),
                }
            }
        }
        pack.refuse(|skill| {
            Some(
                Obstacle::Entry { name: unfit.get(&skill.id)?.clone(), why: Gap::Name.why() }
                    .at(source),
            )
        });
        Ok(pack)
    }
}

impl SourceSkill {
    /// A skill of which only the name and the description were read.
    fn listed(id: SkillId, path: Option<RelPath>, description: Option<String>) -> Self {
        Self {
            id,
            path,
            folder: PathBuf::new(),
            description,
            tree: WantedTree::default(),
            caveats: Vec::new(),
            original: None,
        }
    }
}

impl Reading {
    /// The commit or the digest that pins the skill `id`.
    pub(crate) fn revision_of(&self, id: &SkillId) -> Option<Revision> {
        self.own_revisions.get(id).or(self.revision.as_ref()).cloned()
    }

    /// Gives the skill `original` the name `id`, in its `SKILL.md` too.
    pub(crate) fn rename(&mut self, original: &SkillId, id: &SkillId) {
        self.pack.rename(original, id);
        let revision = self.own_revisions.remove(original);
        self.own_revisions.extend(revision.map(|it| (id.clone(), it)));
    }

    /// This reading, with each skill of `other` that `is_better` by its name and digest.
    pub(crate) fn with_those_of(
        mut self,
        other: Self,
        is_better: impl Fn(&SkillId, Digest) -> bool,
    ) -> Self {
        for skill in other.pack.skills {
            if let Ok(index) = self.pack.skills.binary_search_by(|own| own.id.cmp(&skill.id))
                && is_better(&skill.id, content_digest(&skill.tree.records()))
            {
                self.pack.skills[index] = skill;
            }
        }
        self
    }

    /// Drops the cached folders that this was read from, so that they are made again. Says whether
    /// that can help.
    pub(crate) fn forget(&self, engine: &Engine<'_>) -> bool {
        self.held.iter().filter(|held| !held.is_fresh && held.discard(engine).is_ok()).count() > 0
    }
}
