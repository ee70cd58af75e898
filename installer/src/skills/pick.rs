//! From what a user asks of a source to its skills, each at the ref that it should have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind};
use loopx_manifests::{GitRef, RelPath, Revision, SkillId};
use serde::Serialize;

use crate::error::quoted;
use crate::ownership::origin;
use crate::ownership::state::RootState;
use crate::place::Place;
use crate::place::pins::{Pins, Wish};
use crate::source::{Plugin, Query, Reading, Refused, Snapshot, Source, Store, locate_plugin};
use crate::{Engine, Error, Notice, PlaceProblem, Result, Skipped, SourceError, SourceProblem};

/// Which skills of a source to take. By default, those that its author offers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pick {
    /// Only these, by the name that each is installed under or the one that it declares.
    pub names: Vec<String>,
    pub excluded: Vec<String>,
    /// Only the skills of these plugins in the source's marketplace.
    pub plugins: Vec<String>,
    /// Every skill, wherever it lies.
    pub full_depth: bool,
    /// Also the skills that are meant for the source's own contributors.
    pub with_internal: bool,
    /// The name under which to install the one skill that is picked.
    pub rename: Option<SkillId>,
    /// Also say what would change, line by line.
    pub with_diffs: bool,
}

impl Pick {
    pub(crate) fn with_names(mut self, names: &[SkillId]) -> Self {
        self.names.extend(names.iter().map(SkillId::to_string));
        self
    }
}

/// The state of a source that was read.
#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub source: String,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<GitRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
}

/// What is taken from one source.
pub(super) struct Picked {
    pub(super) source: Source,
    pub(super) pins: Pins,
    pub(super) is_by_name: bool,
    /// The source at each ref that is needed. There is at least one, and new skills come from the first.
    pub(super) opened: Vec<Opened>,
}

/// A source at one ref, as it is now.
pub(super) struct Opened {
    pub(super) snapshot: Snapshot,
    pub(super) reading: Reading,
    pub(super) provenance: Provenance,
    /// The entry of a skill at the top of the source, before its content is known.
    pub(super) entry: Locked,
    /// By its name in the source, each skill that was installed from it: its own name, and its folder.
    pub(super) installed: Installed,
}

type Installed = BTreeMap<SkillId, (SkillId, Option<RelPath>)>;

impl Opened {
    /// Renames the skills that were installed with `--as`. Where the user has named a folder, another
    /// skill of that name may be meant.
    fn keep_given_names(&mut self) {
        for (original, (id, path)) in
            self.installed.iter().filter(|(original, (id, _))| *original != id)
        {
            let skill = self.reading.pack.skill(original);
            if skill.is_none_or(|it| self.snapshot.within.is_none() || it.path == *path) {
                self.reading.rename(original, id);
            }
        }
    }

    /// The folder in which skills were looked for, as the user knows it.
    pub(super) fn searched(&self) -> PathBuf {
        let top = &self.reading.pack.folder;
        self.snapshot.within.as_ref().map_or(top.clone(), |inner| inner.under(top))
    }
}

struct Picker<'a> {
    engine: &'a Engine<'a>,
    place: &'a Place,
    store: &'a Store,
    /// A file that cannot be read counts as empty here; the plan reports it later.
    lock: Lockfile,
    /// The skills that are installed or locked.
    origins: BTreeMap<SkillId, Origin>,
    is_listing: bool,
}

/// What `pick` asks of `source`, and the skills that had to be skipped. There is one result, or one
/// for each plugin.
pub(super) fn open(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    source: &Source,
    pick: &Pick,
    is_listing: bool,
) -> Result<(Vec<Picked>, Vec<Skipped>)> {
    let lock = place.require_lock().unwrap_or_default();
    let ledger = RootState::read(&place.root)
        .ok()
        .and_then(|it| it.ledger.valid().cloned())
        .unwrap_or_default();
    let mut origins: BTreeMap<_, _> =
        ledger.skills.into_iter().map(|(id, it)| (id, it.origin)).collect();
    origins.extend(
        lock.skills
            .iter()
            .map(|(id, it)| (id.clone(), origin::of_locked(&place.root, place.base(), it))),
    );
    let picker = Picker { engine, place, store, lock, origins, is_listing };

    let mut source = source.clone();
    source.prefer(|address| picker.origins.values().any(|it| matches!(it, Origin::Git { source, .. } | Origin::Archive { source, .. } if source == address)));
    source
        .remark
        .iter()
        .for_each(|remark| engine.observer.note(format!("in the address, {remark}")));
    let in_source = |name: &String| {
        let id = name.parse::<SkillId>().ok().filter(|_| pick.rename.is_none());
        id.map_or(name.clone(), |id| picker.lock.name_in_source(&id).to_string())
    };
    let query = Query {
        names: source.skill.iter().chain(&pick.names).map(in_source).collect(),
        excluded: pick.excluded.clone(),
        full_depth: pick.full_depth,
        with_hidden: pick.with_internal,
        ..Query::default()
    };
    let mut all = if pick.plugins.is_empty() {
        vec![picker.source(source, &query)?]
    } else {
        picker.plugins(&source, &pick.plugins, &query)?
    };
    match &pick.rename {
        Some(id) => rename_only_skill(&mut all, id)?,
        None => all.iter_mut().flat_map(|it| &mut it.opened).for_each(Opened::keep_given_names),
    }
    let skipped = settle_refusals(engine, &mut all)?;
    Ok((all, skipped))
}

fn rename_only_skill(picked: &mut [Picked], id: &SkillId) -> Result<()> {
    let from = picked[0].opened[0].provenance.source.clone();
    let available = names_in(picked);
    if available.len() > 1 {
        return Err(PlaceProblem::SeveralSkills { from, available }.into());
    }
    for it in picked {
        it.is_by_name = true;
        for original in available.iter().filter(|it| *it != id) {
            it.opened.iter_mut().for_each(|opened| opened.reading.rename(original, id));
        }
    }
    Ok(())
}

pub(super) fn names_in(picked: &[Picked]) -> Vec<SkillId> {
    let skills = picked.iter().flat_map(|it| &it.opened).flat_map(|it| &it.reading.pack.skills);
    skills.map(|it| it.id.clone()).collect()
}

/// Fails where a skill that was named is refused, or where none is left. Otherwise the refused
/// skills are skipped, and so is the second of two that different plugins call by one name.
fn settle_refusals(engine: &Engine<'_>, picked: &mut [Picked]) -> Result<Vec<Skipped>> {
    let is_by_name = picked.iter().any(|it| it.is_by_name);
    let mut packs: Vec<_> =
        picked.iter_mut().flat_map(|it| &mut it.opened).map(|it| &mut it.reading.pack).collect();
    let mut taken = BTreeMap::new();
    for pack in &mut packs {
        let top = pack.folder.clone();
        pack.skills.retain(|skill| taken.get(&skill.id) != Some(&skill.shown(&top)));
        pack.refuse(|skill| {
            Some(SourceError::Duplicate {
                name: skill.id.clone(),
                first: taken.get(&skill.id)?.clone(),
                second: skill.shown(&top),
            })
        });
        taken.extend(pack.skills.iter().map(|skill| (skill.id.clone(), skill.shown(&top))));
    }
    let is_fatal = |it: &Refused| {
        taken.is_empty() || is_by_name && it.name.as_ref().is_none_or(|id| !taken.contains_key(id))
    };
    let fatal = packs
        .iter_mut()
        .find_map(|pack| Some(pack.refused.remove(pack.refused.iter().position(is_fatal)?)));
    let skipped: Vec<_> =
        packs.iter().flat_map(|pack| &pack.refused).map(Refused::skipped).collect();
    let warnings = skipped.iter().map(|it| Notice::Warning { message: it.warning() });
    engine.observer.sum_up(warnings.collect(), "skills are skipped; `--json` lists them all");
    fatal.map_or(Ok(skipped), |it| Err(it.error.into()))
}

impl Picker<'_> {
    /// A skill that `query` names or excludes need be in only one of the plugins.
    fn plugins(&self, source: &Source, names: &[String], query: &Query) -> Result<Vec<Picked>> {
        let usual = Pins::of(&self.lock, source).wishes(source, &[]).swap_remove(0).reference;
        let marketplace =
            self.store.open(self.engine, &self.place.policy.admit(source.at_ref(usual))?)?;
        let names = names.iter().enumerate().filter(|(index, it)| !names[..*index].contains(it));
        let (count, mut misses) = (names.clone().count(), BTreeMap::<_, usize>::new());
        let (mut all, mut emptied) = (Vec::new(), None);
        for (_, name) in names {
            let (mut own, plugin): (_, Plugin) =
                locate_plugin(self.engine, &self.place.root, &marketplace, name)?;
            // The marketplace was read at the lock file's ref, which the user has not named.
            own.reference.take_if(|_| plugin.is_in_marketplace() && !source.names_ref());
            let mut narrowed = Query { plugin: Some(plugin), ..query.clone() };
            while query.names.is_empty() || !narrowed.names.is_empty() {
                let error = match self.source(own.clone(), &narrowed) {
                    Err(Error::Source(error)) => error,
                    picked => {
                        all.push(picked?);
                        break;
                    }
                };
                if let Some(SourceProblem::AllExcluded(_)) = error.problem() {
                    emptied = Some(error);
                    break;
                }
                let mut asked = narrowed.names.iter().chain(&narrowed.excluded);
                let Some(name) = asked.find(|name| error.is_for_lack_of(name)).cloned() else {
                    return Err(error.into());
                };
                narrowed.names.retain(|it| *it != name);
                narrowed.excluded.retain(|it| *it != name);
                if *misses.entry(name).and_modify(|it| *it += 1).or_insert(1) == count {
                    return Err(error.into());
                }
            }
        }
        emptied.filter(|_| all.is_empty()).map_or(Ok(all), |error| Err(error.into()))
    }

    fn source(&self, source: Source, query: &Query) -> Result<Picked> {
        let pins = Pins::of(&self.lock, &source);
        let wishes = pins.wishes(&source, &query.names);
        let mut opened: Vec<_> =
            wishes.iter().map(|wish| self.at_ref(&source, query, wish)).collect::<Result<_>>()?;
        let ids = |opened: &[Opened]| {
            opened
                .iter()
                .flat_map(|it| &it.reading.pack.skills)
                .map(|it| it.id.clone())
                .collect::<Vec<_>>()
        };
        // Only now is it known which skill a declared name stands for, and so where that is pinned.
        let first = &opened[0];
        if !source.names_ref()
            && ids(&opened[..1])
                .iter()
                .any(|id| pins.stands_apart(id, first.snapshot.reference.as_ref()))
        {
            let names: Vec<_> = ids(&opened).iter().map(SkillId::to_string).collect();
            opened = pins
                .wishes(&source, &names)
                .iter()
                .map(|wish| self.at_ref(&source, query, wish))
                .collect::<Result<_>>()?;
        }
        let refs: Vec<_> = opened.iter().map(|it| it.snapshot.reference.as_ref()).collect();
        if !source.names_ref() && refs.iter().any(Option::is_some) {
            let refs = quoted(refs.iter().map(|it| it.map_or("HEAD", GitRef::as_str)));
            self.engine
                .observer
                .note(format!("staying at {refs}, as in the lock file; `--ref` chooses another"));
        }
        if opened[0].snapshot.source.has_query() && self.place.top.is_some() && !self.is_listing {
            self.engine.observer.note("the part of the address after `?` may hold a secret, so it is used now, but not stored in the lock file".into());
        }
        Ok(Picked { source, pins, is_by_name: !query.names.is_empty(), opened })
    }

    fn at_ref(&self, source: &Source, query: &Query, wish: &Wish) -> Result<Opened> {
        let (engine, root) = (self.engine, &self.place.root);
        let snapshot = self
            .store
            .open(engine, &self.place.policy.admit(source.at_ref(wish.reference.clone()))?)?;
        let folder = snapshot.real_folder(engine, root)?;
        let entry = self.entry(&snapshot, folder.clone())?;
        let installed = self.installed(&entry, folder.as_ref());
        let query = Query {
            names: wish.only.clone(),
            excluded: query.excluded.iter().filter(|_| !wish.may_be_gone).cloned().collect(),
            apart: wish.except.clone(),
            installed: installed.iter().map(|(id, (_, path))| (id.clone(), path.clone())).collect(),
            is_of_lock: wish.may_be_gone,
            ..query.clone()
        };
        let reading = snapshot.read(engine, root, &query, self.is_listing)?;
        let shown = match folder {
            Some(folder) => {
                folder.to_str().map(str::to_owned).ok_or(SourceError::NotUnicode(folder))?
            }
            None => snapshot.source.to_string(),
        };
        let provenance = Provenance {
            source: shown,
            reference: snapshot.reference.clone(),
            revision: snapshot.revision.clone(),
        };
        Ok(Opened { snapshot, reading, provenance, entry, installed })
    }

    /// `folder` is the source's real path, where it is a folder.
    fn entry(&self, snapshot: &Snapshot, folder: Option<PathBuf>) -> Result<Locked> {
        let (place, source) = (self.place, &snapshot.source);
        // Without a lock file, nothing says where a relative archive or repository would start.
        let archive = source.local_path().filter(|_| folder.is_none() && place.top.is_some());
        let spelled = match folder.or(archive.map(loopx_platform::resolve).transpose()?) {
            Some(path) => origin::spelled(&place.root, place.base(), &path, source.is_relative),
            None => source.to_string(),
        };
        Ok(Locked {
            copy: false,
            digest: None,
            excluded_hosts: BTreeSet::new(),
            hosts: BTreeSet::new(),
            kind: source.kind,
            patch: None,
            path: None,
            reference: snapshot.reference.clone(),
            revision: snapshot.revision.clone(),
            source: spelled,
        })
    }

    /// The skills that came from the source of `entry`, and where each lay in it.
    fn installed(&self, entry: &Locked, folder: Option<&PathBuf>) -> Installed {
        let path_of = |it: &Origin| match (it, entry.kind) {
            (Origin::Git { source, path }, SourceKind::Git)
            | (Origin::Archive { source, path }, SourceKind::Archive) => {
                (*source == entry.source).then(|| path.clone())
            }
            _ => Some(RelPath::from_path(
                origin::skill_folder(&self.place.root, it)?.strip_prefix(folder?).ok()?,
            )),
        };
        let mut all: Vec<_> =
            self.origins.iter().filter_map(|(id, it)| Some((id, path_of(it)?))).collect();
        // Of two that have one name in the source, the one that has kept it wins.
        all.sort_by_key(|(id, _)| !self.lock.renamed.contains_key(id));
        all.into_iter()
            .map(|(id, path)| (self.lock.name_in_source(id).clone(), (id.clone(), path)))
            .collect()
    }
}
