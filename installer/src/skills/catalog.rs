//! What people want to know of each skill of a place, beyond its state.

use std::collections::BTreeSet;
use std::ffi::OsString;

use loopx_manifests::{GitRef, Revision, SkillId};
use serde::Serialize;

use super::survey::survey_with_lock;
use super::{State, Survey, Surveyed};
use crate::hosts::Summary;
use crate::place::linking::holds_skill;
use crate::place::{Place, Role};
use crate::tree::walk;
use crate::{Error, Result, parallel};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Details {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<GitRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name_in_source: Option<SkillId>,
    /// The hosts of this machine that have it.
    pub hosts: Vec<&'static str>,
}

/// [`survey`](super::survey), with the details of each skill.
pub fn catalog(place: &Place) -> Result<Survey> {
    let (mut survey, lock, _) = survey_with_lock(place)?;
    let roots = place.host_roots();
    let details = |Surveyed { listed, disabled, .. }: &Surveyed| {
        let is_real = listed.path.parent() == Some(place.root.path());
        let id = listed.name.parse::<SkillId>().ok();
        let linked = id.as_ref().and_then(|id| Some(lock.links.get(id)?.as_locked()));
        let locked = id.as_ref().and_then(|id| lock.skills.get(id)).or(linked.as_ref());
        let holders = roots.iter().filter(|root| root.path().join(&listed.name).is_dir());
        let own =
            holders.flat_map(|root| place.hosts_in(root)).filter(|it| it.role == Role::Served);
        let mut hosts: Vec<_> = own.map(|it| it.info.id).collect();
        hosts.extend(place.readers_of(locked, listed.path.is_symlink()));
        hosts.retain(|_| is_real && listed.status != State::Missing);
        hosts.sort_unstable();
        Ok::<_, Error>((is_real || *disabled).then(|| Details {
            summary: Summary::of_folder(&listed.path),
            reference: locked.and_then(|it| it.reference.clone()),
            revision: locked.and_then(|it| it.revision.clone()),
            name_in_source: id.as_ref().and_then(|id| lock.renamed.get(id).cloned()),
            hosts,
        }))
    };
    let all = parallel::try_map(&survey.skills, parallel::SKILLS, details)?;
    survey.skills.iter_mut().zip(all).for_each(|(skill, details)| skill.details = details);
    let foreign = place.hosts.foreign.iter().filter_map(|host| host.root.as_ref().ok());
    let mut others = BTreeSet::new();
    for root in roots.into_iter().chain(foreign) {
        let is_other = |name: &OsString| {
            !place.root.path().join(name).exists() && holds_skill(&root.path().join(name))
        };
        others.extend(walk::names(root.path()).unwrap_or_default().into_iter().filter(is_other));
    }
    survey.elsewhere = others.len();
    Ok(survey)
}
