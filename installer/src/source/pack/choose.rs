//! Which of a source's skills to take: those that the user names, or those that the author offers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::{RelPath, Revision, SkillId};
use loopx_platform::shell_command;

use super::convention::{Convention, are_builds, is_in_host_folder};
use super::discover::{self, Discovered};
use super::plugins::{self, Plugin};
use super::{Boundary, Candidate, Refused};
use crate::error::quoted_few;
use crate::tree::slashed;
use crate::{Notice, SourceError, SourceProblem, parallel};

/// What is asked of a source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    /// Skills by their folder's name or their declared one. With none, what the author offers.
    pub(crate) names: Vec<String>,
    pub(crate) excluded: Vec<String>,
    /// Skills that are read at another ref.
    pub(crate) apart: BTreeSet<SkillId>,
    /// The skills that were installed from this source, and where each lay.
    pub(crate) installed: BTreeMap<SkillId, Option<RelPath>>,
    /// Only the skills of this plugin, whose folder is the one that is searched.
    pub(crate) plugin: Option<Plugin>,
    /// Every skill, wherever it lies.
    pub(crate) full_depth: bool,
    /// Also the skills that are meant for the source's own contributors.
    pub(crate) with_hidden: bool,
    /// `names` come from the lock file: each must match exactly, and may be gone.
    pub(crate) is_of_lock: bool,
}

/// A skill that the lock file names.
#[derive(Clone, Debug)]
pub(crate) struct Known {
    pub(crate) id: SkillId,
    /// Its folder, which is empty at the source's top. An entry written by hand may not say.
    pub(crate) folder: Option<PathBuf>,
    /// The version that is wanted from a site's index.
    pub(crate) pin: Option<Revision>,
    /// What the source calls it, where that is not `id`.
    pub(crate) original: Option<SkillId>,
}

#[derive(Default)]
pub(in crate::source) struct Choice {
    pub(in crate::source) skills: BTreeMap<SkillId, Candidate>,
    /// Other folders with the very `SKILL.md` of a chosen skill. Their other files may differ.
    pub(in crate::source) twins: Vec<Candidate>,
    pub(in crate::source) refused: Vec<Refused>,
    pub(in crate::source) seen: BTreeSet<SkillId>,
    pub(in crate::source) clashes: Vec<Notice>,
    /// What was left out.
    pub(in crate::source) notes: Vec<String>,
    /// A chosen skill lies where one of its name in another folder would often win.
    pub(in crate::source) may_have_rivals: bool,
}

/// The skills that are still where the lock file has them.
pub(in crate::source) fn at_known_paths(boundary: &Boundary<'_>, known: &[Known]) -> Choice {
    let look =
        |it: &Known| Ok::<_, ()>(it.folder.as_ref().map(|folder| discover::at(boundary, folder)));
    let mut choice = Choice::default();
    for (it, found) in
        known.iter().zip(parallel::try_map(known, parallel::FILES, look).unwrap_or_default())
    {
        let id = Some(it.id.clone());
        match found {
            Some(Ok(Some(skill))) if skill.may_be(&it.id) => {
                choice.take(boundary, Candidate { id, ..skill });
            }
            Some(Err(error)) => choice.refused.push(Refused {
                name: id,
                path: boundary.shown(&boundary.source),
                error,
            }),
            _ => {}
        }
    }
    choice
}

/// The one skill at the top of the source, which is known as `id`.
pub(in crate::source) fn at_top(
    boundary: &Boundary<'_>,
    id: &SkillId,
) -> Result<Choice, SourceError> {
    let skill = discover::at(boundary, Path::new(""))?;
    let skill = skill.ok_or_else(|| SourceError::NoSkills(boundary.shown(&boundary.source)))?;
    let mut choice = Choice::default();
    choice.take(boundary, Candidate { id: Some(id.clone()), ..skill });
    Ok(choice)
}

/// Answers `query` from the folder `within` of the source.
pub(in crate::source) fn choose(
    boundary: &Boundary<'_>,
    within: &Path,
    query: &Query,
) -> Result<Choice, SourceError> {
    let Discovered { candidates: mut all, cut_short, unsearched } =
        discover::find(boundary, within)?;
    let convention = Convention::at(boundary, within);
    let installed = keep_installed_names(&mut all, query);
    let is_apart = |index, it: &Candidate| it.holder.is_none() || installed.contains(&index);
    let seen = all.iter().enumerate().filter(|(index, it)| is_apart(*index, it));
    let seen = seen.filter_map(|(_, it)| it.id.clone()).collect();
    let staying: BTreeSet<_> = installed.iter().filter_map(|&it| all[it].id.clone()).collect();
    let (mut offered, is_whole_search) = offered(boundary, within, &convention, &all, query);
    // An installed skill in a folder that was not searched would pass for one that is gone.
    let matters = |folder: &PathBuf| {
        let mut paths = query.installed.values().flatten();
        is_whole_search
            || convention.searches(folder)
            || paths.any(|path| path.under(Path::new("")).starts_with(folder))
    };
    let is_incomplete = query.names.is_empty() && unsearched.iter().any(matters);
    let wanted = match wanted_by_name(&mut all, query) {
        Ok(wanted) => cut_short.filter(|_| is_incomplete).map_or(Ok(wanted), Err),
        Err(name) if !all.is_empty() => {
            Err(cut_short.unwrap_or_else(|| no_such_name(boundary, within, name, &all)))
        }
        Err(_) => Ok(BTreeSet::new()),
    }?;
    let mut choice = Choice { seen, ..Choice::default() };
    let mut excluded = query.apart.clone();
    for name in query.excluded.iter().filter(|_| !all.is_empty()) {
        let called =
            all.iter().filter(|it| closeness(it, name).is_some()).filter_map(|it| it.id.clone());
        let called: Vec<_> = called.collect();
        if called.is_empty() {
            return Err(no_such_name(boundary, within, name, &all));
        }
        excluded.extend(called);
    }
    let is_by_name = !query.names.is_empty();
    let order = |index: usize, it: &Candidate| {
        // What no conventional folder offers comes last, the shallower first.
        let rank = convention.rank(it).ok_or(it.inner.iter().count());
        let rank = (it.inner != within).then_some(rank);
        (
            it.fault.is_some(),
            !installed.contains(&index),
            !offered[index],
            rank,
            !it.lies_by_name(),
            it.inner.clone(),
        )
    };
    let mut ordered: Vec<_> =
        all.into_iter().enumerate().map(|(index, it)| (order(index, &it), index, it)).collect();
    ordered.sort_by(|a, b| a.0.cmp(&b.0));
    let (mut left_out, mut winners) = (BTreeSet::new(), BTreeMap::new());
    for (_, index, skill) in ordered {
        let first = skill.id.as_ref().and_then(|id| winners.get(id).copied());
        let is_sure = installed.contains(&index)
            || offered[index] && convention.rank(&skill).is_some() && !is_in_host_folder(&skill);
        let is_lost = |id| query.installed.contains_key(id) && !staying.contains(id);
        let has_moved =
            first.is_none() && skill.holder.is_none() && skill.id.as_ref().is_some_and(is_lost);
        offered[index] |= (installed.contains(&index) || has_moved) && query.plugin.is_none();
        let is_taken = if is_by_name {
            // An example inside another skill is not where a locked skill has moved to.
            wanted.contains(&index) && (!query.is_of_lock || is_apart(index, &skill))
        } else {
            offered[index]
        };
        match first {
            _ if skill.id.as_ref().is_some_and(|id| excluded.contains(id)) => {}
            None if is_taken => {
                winners.extend(
                    skill.id.clone().filter(|_| skill.fault.is_none()).map(|id| (id, index)),
                );
                choice.may_have_rivals |= !is_sure;
                choice.take(boundary, skill);
            }
            None => {
                let is_worth_telling = skill.fault.is_none()
                    && skill.holder.is_none()
                    && (query.plugin.is_none() || convention.is_hidden(&skill));
                left_out.extend(skill.id.filter(|_| is_worth_telling && !is_by_name));
            }
            // The user has settled the name of an installed skill.
            Some(first)
                if is_taken
                    && !installed.contains(&first)
                    && (offered[index] || !offered[first]) =>
            {
                choice.weigh_rival(boundary, skill)
            }
            Some(_) => {}
        }
    }
    left_out.retain(|id| !choice.skills.contains_key(id));
    choice.tell_of_the_rest(boundary, within, query, &left_out);
    Ok(choice)
}

/// The indexes of the skills that are installed. Each keeps the name that it was installed under.
fn keep_installed_names(all: &mut [Candidate], query: &Query) -> BTreeSet<usize> {
    let (mut by_path, mut installed) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (id, path) in &query.installed {
        by_path.entry(path).or_default().push(id);
    }
    for (index, skill) in all.iter_mut().enumerate().filter(|_| !by_path.is_empty()) {
        let ids = by_path.get(&skill.path()).into_iter().flatten().filter(|id| skill.may_be(id));
        if let Some(id) = ids.min_by_key(|id| skill.id.as_ref() != Some(id)) {
            skill.id = Some((*id).clone());
            installed.insert(index);
        }
    }
    installed
}

/// For each skill, whether the source offers it; and whether that depends on all of the source.
fn offered(
    boundary: &Boundary<'_>,
    within: &Path,
    convention: &Convention<'_>,
    all: &[Candidate],
    query: &Query,
) -> (Vec<bool>, bool) {
    let those = |test: &dyn Fn(&Candidate) -> bool| -> Vec<_> {
        let is_shown = |it| query.with_hidden || query.full_depth || !convention.is_hidden(it);
        all.iter().map(|it| test(it) && is_shown(it)).collect()
    };
    let has_any =
        |offered: &Vec<bool>| all.iter().zip(offered).any(|(it, is)| *is && it.fault.is_none());
    let is_top = |it: &Candidate| it.inner == within;
    if let Some(plugin) = &query.plugin {
        let folders = plugin.skill_folders(boundary, within);
        let is_listed = |it: &Candidate| {
            it.inner.ancestors().take(2).any(|above| folders.iter().any(|folder| folder == above))
        };
        let listed = those(&|it| is_listed(it) && it.holder.is_none());
        return (if has_any(&listed) { listed } else { those(&is_top) }, false);
    }
    let (top, conventional) =
        (those(&is_top), those(&|it| is_top(it) || convention.rank(it).is_some()));
    let is_followed = convention.is_followed(all);
    if query.full_depth {
        (those(&|_| true), true)
    } else if has_any(&top) || top.contains(&true) && !is_followed {
        (top, false)
    } else if is_followed && has_any(&conventional) {
        (conventional, false)
    } else {
        let wide = those(&|it| convention.is_in_wide_search(it));
        (if is_followed && has_any(&wide) { wide } else { those(&|it| it.holder.is_none()) }, true)
    }
}

/// How well `name` fits `skill`, if it does: 0 is best.
fn closeness(skill: &Candidate, name: &str) -> Option<u8> {
    if skill.id.as_ref().is_some_and(|id| id.as_str() == name) {
        Some(0)
    } else if skill
        .declared
        .as_ref()
        .is_some_and(|it| it.to_lowercase() == name.trim().to_lowercase())
    {
        Some(1)
    } else {
        let id = SkillId::from_any_name(name)?;
        skill.answers_to(&id).then_some(2).or((skill.folder_id() == Some(id)).then_some(3))
    }
}

/// The indexes of the skills that the query names. The error is a name that none has.
fn wanted_by_name<'a>(all: &mut [Candidate], query: &'a Query) -> Result<BTreeSet<usize>, &'a str> {
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for (index, skill) in all.iter().enumerate().filter(|_| !query.names.is_empty()) {
        by_id.entry(skill.id.as_ref().map(SkillId::to_string)).or_default().push(index);
    }
    let mut wanted = BTreeSet::new();
    for name in &query.names {
        if let Some(indexes) = by_id.get(&Some(name.clone())) {
            wanted.extend(indexes);
        } else if query.is_of_lock {
            let Ok(id) = name.parse::<SkillId>() else { continue };
            for (index, skill) in all.iter_mut().enumerate().filter(|(_, it)| it.answers_to(&id)) {
                skill.id = Some(id.clone());
                wanted.insert(index);
            }
        } else {
            let best =
                all.iter().filter_map(|it| closeness(it, name)).min().ok_or(name.as_str())?;
            wanted
                .extend((0..all.len()).filter(|&index| closeness(&all[index], name) == Some(best)));
        }
    }
    Ok(wanted)
}

fn no_such_name(
    boundary: &Boundary<'_>,
    within: &Path,
    name: &str,
    all: &[Candidate],
) -> SourceError {
    let available = all.iter().filter(|it| it.holder.is_none()).filter_map(|it| it.id.clone());
    let available = Vec::from_iter(available.collect::<BTreeSet<_>>());
    SourceError::no_such_name(name, boundary.shown(&boundary.at(within)), available)
}

impl Choice {
    pub(super) fn take(&mut self, boundary: &Boundary<'_>, mut skill: Candidate) {
        match (skill.fault.take(), skill.id.clone()) {
            (Some(error), _) => self.refused.push(skill.refused(boundary, error)),
            (None, id) => self.skills.extend(id.map(|id| (id, skill))),
        }
    }

    /// Looks at a second skill of a name that is taken.
    fn weigh_rival(&mut self, boundary: &Boundary<'_>, rival: Candidate) {
        let Some(first) = rival.id.as_ref().and_then(|id| self.skills.get(id)) else { return };
        if rival.fault.is_some() {
            self.take(boundary, rival);
        } else if are_builds(&first.inner, &rival.inner) {
        } else if first.digest == rival.digest {
            self.twins.push(rival);
        } else {
            self.clashes.push(clash(first, &rival));
        }
    }

    fn tell_of_the_rest(
        &mut self,
        boundary: &Boundary<'_>,
        within: &Path,
        query: &Query,
        left_out: &BTreeSet<SkillId>,
    ) {
        if query.is_of_lock {
            return;
        }
        if !left_out.is_empty() {
            let (count, names) = (left_out.len(), quoted_few(left_out));
            let (skills, them) = if count == 1 { ("skill", "it") } else { ("skills", "them") };
            self.notes.push(format!(
                "left out {count} {skills} that the source does not offer by default ({names}); to take {them}, pass `--full-depth` or `--skill NAME`"
            ));
        }
        let folders = self.skills.values().map(|skill| skill.inner.as_path());
        self.notes.extend(plugins::other_parts(boundary, within, query.plugin.as_ref(), folders));
        if query.names.is_empty() && query.plugin.is_none() {
            let elsewhere =
                plugins::all_in(boundary, within).into_iter().filter(|it| it.folder.is_none());
            let elsewhere: BTreeSet<_> = elsewhere.map(|plugin| plugin.name).collect();
            self.notes.extend((!elsewhere.is_empty()).then(|| {
                format!("its marketplace also lists plugins from other sources ({}); to take one, pass `--plugin NAME`", quoted_few(elsewhere))
            }));
        }
    }

    /// Why nothing was chosen from `within`, if nothing was.
    pub(in crate::source) fn emptiness(
        &self,
        boundary: &Boundary<'_>,
        within: &Path,
        query: &Query,
    ) -> Option<SourceError> {
        let shown = boundary.shown(&boundary.at(within));
        if !self.skills.is_empty()
            || !self.refused.is_empty()
            || query.is_of_lock
            || !query.apart.is_empty() && !self.seen.is_empty()
        {
            None
        } else if self.seen.is_empty() || query.plugin.is_some() && query.excluded.is_empty() {
            Some(SourceError::NoSkills(shown))
        } else if query.excluded.is_empty() {
            Some(SourceProblem::OnlyInternal(shown.display().to_string()).into())
        } else {
            Some(SourceProblem::AllExcluded(shown.display().to_string()).into())
        }
    }
}

/// The warning for two different skills of one name.
pub(super) fn clash(first: &Candidate, rival: &Candidate) -> Notice {
    let [taken, other] = [first, rival]
        .map(|it| Some(slashed(&it.inner)).filter(|it| !it.is_empty()).unwrap_or(".".into()));
    let name = first.id.as_ref().map(SkillId::as_str).unwrap_or_default();
    let flag = shell_command(["loopx", "--path", &other]).replacen("loopx ", "", 1);
    Notice::Warning {
        message: format!(
            "two different skills are called `{name}`; taking `{taken}`; for the other, pass `{flag}`"
        ),
    }
}
