//! Reading skills from a site's index. Each is fetched into a folder of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use loopx_manifests::{Revision, SkillId};

use super::{Content, Reading, Snapshot, View};
use crate::observer::HeldBack;
use crate::source::fetch::{Held, Index, Site};
use crate::source::pack::{self, Known, Pack, Query, Refused, SourceSkill};
use crate::{Engine, Error, Obstacle, Result, Root, SourceError, SourceProblem, parallel};

impl Snapshot {
    fn site<'a>(
        &'a self,
        engine: &'a Engine<'a>,
    ) -> Result<(Site<'a>, &'a std::sync::OnceLock<Index>)> {
        match &self.content {
            Content::Site(address, index) => Ok((self.store.site(engine, address), index)),
            _ => Err(Obstacle::Address("it is no site").at(&self.source).into()),
        }
    }

    /// The site's index, which is fetched once.
    pub(in crate::source) fn index<'a>(&'a self, engine: &'a Engine<'a>) -> Result<&'a Index> {
        let (site, index) = self.site(engine)?;
        index.get().map_or_else(|| site.index().map(|fetched| index.get_or_init(|| fetched)), Ok)
    }
}

pub(super) fn read(
    snapshot: &Snapshot,
    engine: &Engine<'_>,
    root: &Root,
    query: &Query,
    is_listing: bool,
) -> Result<Reading> {
    let (index, from) = (snapshot.index(engine)?, snapshot.source.to_string());
    if snapshot.within.is_some() {
        return Err(SourceProblem::SiteHasNoFolders(from).into());
    }
    let unusable = |(name, reason): &(String, String)| {
        let path = Path::new(&from).with_file_name(name.escape_debug().to_string());
        Refused {
            name: name.parse().ok(),
            path: path.clone(),
            error: SourceError::Unusable { path, reason: reason.clone() },
        }
    };
    let mut refused: Vec<_> = index.unusable.iter().map(unusable).collect();
    let seen: BTreeSet<_> = index
        .skills
        .keys()
        .chain(refused.iter().filter_map(|it| it.name.as_ref()))
        .cloned()
        .collect();
    let ids = |names: &[String]| -> Result<BTreeSet<_>, _> {
        let missing = |name| {
            SourceError::no_such_name(name, from.as_str().into(), seen.iter().cloned().collect())
        };
        names
            .iter()
            .map(|name| {
                SkillId::from_any_name(name)
                    .filter(|id| seen.contains(id))
                    .ok_or_else(|| missing(name))
            })
            .collect()
    };
    let (named, excluded) = (ids(&query.names)?, ids(&query.excluded)?);
    let is_wanted =
        |id: &SkillId| (named.is_empty() || named.contains(id)) && !excluded.contains(id);
    refused.retain(|it| it.name.as_ref().map_or(named.is_empty(), is_wanted));
    let chosen = index.skills.iter().filter(|(id, _)| is_wanted(id));
    let mut reading = Reading::default();
    if is_listing {
        reading.pack.skills = chosen
            .map(|(id, it)| SourceSkill::listed(id.clone(), None, it.description.clone()))
            .collect();
    } else {
        reading = fetch_all(
            snapshot,
            engine,
            root,
            &chosen.map(|(id, _)| (id, None)).collect::<Vec<_>>(),
        )?;
    }
    refused.append(&mut reading.pack.refused);
    if reading.pack.skills.is_empty() && refused.is_empty() {
        return Err(if excluded.is_empty() {
            SourceError::NoSkills(from.into())
        } else {
            SourceProblem::AllExcluded(from).into()
        }
        .into());
    }
    reading.pack = Pack { folder: from.into(), refused, seen, ..reading.pack };
    Ok(reading)
}

pub(super) fn read_known(
    snapshot: &Snapshot,
    engine: &Engine<'_>,
    root: &Root,
    known: &[Known],
) -> Result<Reading> {
    let site = snapshot.site(engine)?.0;
    let cached = |it: &Known| it.pin.as_ref().and_then(|pin| site.cached(&it.id, pin));
    let wanted: Vec<_> = known.iter().map(|it| (&it.id, cached(it))).collect();
    let mut reading = fetch_all(snapshot, engine, root, &wanted)?;
    if wanted.iter().any(|(_, held)| held.is_none()) {
        let reasons: BTreeMap<_, _> = snapshot.index(engine)?.unusable.iter().cloned().collect();
        for (id, _) in wanted.iter().filter(|(id, _)| !reading.own_revisions.contains_key(id)) {
            let Some(cause) = reasons.get(id.as_str()) else { continue };
            let error = SourceProblem::Malformed {
                file: snapshot.source.to_string(),
                cause: format!("in `{id}`, {cause}"),
            };
            reading.pack.refused.push(Refused {
                name: Some((*id).clone()),
                path: id.as_str().into(),
                error: error.into(),
            });
        }
    }
    Ok(reading)
}

/// Reads each skill from its cached folder, or else as the index lists it now, if it does.
fn fetch_all(
    snapshot: &Snapshot,
    engine: &Engine<'_>,
    root: &Root,
    wanted: &[(&SkillId, Option<Held>)],
) -> Result<Reading> {
    let index = wanted
        .iter()
        .any(|(_, held)| held.is_none())
        .then(|| snapshot.index(engine))
        .transpose()?;
    let (done, from) = (AtomicUsize::new(0), snapshot.source.to_string());
    let label = |id: &SkillId| format!("{}/{id}", from.trim_end_matches("/index.json"));
    let results = parallel::map_waiting(wanted, parallel::CONNECTIONS, |(id, cached)| {
        let observer = HeldBack::new(engine.observer);
        let quiet = Engine { observer: &observer, ..*engine };
        let fetch = || -> Result<Option<(Revision, Pack, Held)>> {
            let held = match (cached, index.and_then(|it| it.skills.get(id))) {
                (Some(held), _) => held.clone(),
                (None, Some(listed)) => snapshot.site(&quiet)?.0.fetch(id, listed)?,
                (None, None) => return Ok(None),
            };
            let view = View::of(held.clone(), label(id), id.as_str(), root, &quiet)?;
            let choice = pack::at_top(&view.boundary, id)?;
            Ok(Some((
                held.revision.clone(),
                view.collect(&snapshot.source, choice, &BTreeSet::new(), &quiet)?,
                held,
            )))
        };
        let result = fetch();
        engine.observer.fetching(done.fetch_add(1, Ordering::Relaxed) + 1, wanted.len());
        (result, observer)
    });
    let mut reading = Reading {
        pack: Pack { folder: from.as_str().into(), ..Pack::default() },
        ..Reading::default()
    };
    for ((result, observer), (id, _)) in results.into_iter().zip(wanted) {
        observer.release();
        match result {
            Ok(Some((revision, pack, held))) => {
                reading.pack.skills.extend(pack.skills);
                reading.pack.refused.extend(pack.refused);
                reading.own_revisions.insert((*id).clone(), revision);
                reading.held.push(held);
            }
            Ok(None) => {}
            Err(Error::Source(error)) => reading.pack.refused.push(Refused {
                name: Some((*id).clone()),
                path: label(id).into(),
                error,
            }),
            Err(error) => return Err(error),
        }
    }
    reading.pack.skills.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(reading)
}
