//! Every skill that the hosts of this machine would load, whoever put it there. No host is started.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::scan::{Skill, scan};
use super::scans::{Budget, PLAIN, Winner};
use super::{Host, HostSettings, ScannedRoot, Summary, Surroundings, UNIVERSAL};
use crate::tree::walk::View;
use crate::tree::{Found, checkout_of, local};

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Inventory {
    pub skills: Vec<Sighting>,
    /// For each host whose budget is known.
    pub listings: Vec<ListingSize>,
}

/// The folders that have one name.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sighting {
    pub name: String,
    /// Whether the copies differ in more than line ends and local files.
    pub differs: bool,
    pub copies: Vec<SkillCopy>,
}

/// One folder, however many links lead to it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SkillCopy {
    pub path: PathBuf,
    #[serde(flatten)]
    pub summary: Summary,
    /// The hosts that load it.
    pub hosts: Vec<&'static str>,
    /// The hosts that take another folder of its name instead.
    pub shadowed_for: Vec<&'static str>,
    /// The hosts that cannot load it, each with the reason.
    pub refused_by: BTreeMap<&'static str, String>,
}

/// The list of skills that a host puts into each chat.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ListingSize {
    pub host: &'static str,
    pub skills: usize,
    pub characters: usize,
    /// The characters that it gets in a context of 200,000 tokens.
    pub budget: usize,
}

/// What hosts would load where they start in the project at `top`, or without one in any folder.
pub fn inventory(
    settings: &HostSettings,
    around: Surroundings<'_>,
    top: Option<&Path>,
) -> Inventory {
    let is_present = |host: &&Host| {
        let has_own_folder = |top: Option<&Path>| {
            let is_hidden = |root: &Path| top.is_none_or(|top| is_hidden_in(top, root));
            host.root_in(around, top).is_some_and(|root| {
                Some(&root) != UNIVERSAL.root_in(around, top).as_ref()
                    && is_hidden(&root)
                    && root.is_dir()
            })
        };
        host.is_installed(around)
            || settings.wants(host) == Some(true)
            || [top, None].into_iter().any(has_own_folder)
    };
    let hosts = settings.all().filter(|host| **host != UNIVERSAL).filter(is_present);
    let (mut found, mut listings) = (BTreeMap::<_, BTreeMap<_, SkillCopy>>::new(), Vec::new());
    for host in hosts.chain([&UNIVERSAL]) {
        let rules = host.scan.unwrap_or(&PLAIN);
        let mut skills = scan(rules, &roots_of(host, around, top));
        let prefers_personal = rules.winner == Winner::Personal;
        skills.sort_by_key(|it| it.routes.iter().all(|it| it.is_personal != prefers_personal));
        let (mut loaded, mut winners) = (Vec::new(), BTreeSet::new());
        for skill in &skills {
            let copies = found.entry(skill.name.clone()).or_default();
            if *host == UNIVERSAL && copies.contains_key(&skill.real) {
                continue;
            }
            let copy = copies.entry(skill.real.clone()).or_insert_with(|| SkillCopy {
                path: skill.real.clone(),
                summary: Summary::of_folder(&skill.real),
                ..SkillCopy::default()
            });
            let is_ignored =
                host.ignores_links && skill.routes.iter().all(|it| it.folder.is_symlink());
            let link = || is_ignored.then(|| "its folder is a link".to_owned());
            if let Some(reason) = skill.obstacle.clone().or_else(link) {
                copy.refused_by.insert(host.id, reason);
            } else if rules.winner != Winner::None && !winners.insert(&skill.name) {
                copy.shadowed_for.push(host.id);
            } else {
                copy.hosts.push(host.id);
                loaded.push(skill);
            }
        }
        listings.extend(rules.budget.map(|budget| listing(host, budget, &loaded)));
    }
    let sighting = |(name, copies): (String, BTreeMap<PathBuf, SkillCopy>)| {
        let mut contents = copies
            .keys()
            .filter(|_| copies.len() > 1)
            .map(|real| local::without(real, Found::at(real, View::Live).ok()?).text_digest());
        let differs = contents.next().is_some_and(|first| contents.any(|it| it != first));
        Sighting { name, differs, copies: copies.into_values().collect() }
    };
    Inventory { skills: found.into_iter().map(sighting).collect(), listings }
}

/// Whether `root` lies in a hidden folder of the project at `top`. A visible one, such as `skills`,
/// is more often the project's own.
pub(crate) fn is_hidden_in(top: &Path, root: &Path) -> bool {
    root.strip_prefix(top).is_ok_and(|inner| inner.as_os_str().as_encoded_bytes().starts_with(b"."))
}

fn roots_of(host: &Host, around: Surroundings<'_>, top: Option<&Path>) -> Vec<ScannedRoot> {
    if host.scan.is_some() {
        return host.scanned_roots(around, top.map(|top| (top, checkout_of(top).unwrap_or(top))));
    }
    let of = |top: Option<&Path>| {
        let is_personal = top.is_none();
        host.roots_read(around, top).into_iter().map(move |path| ScannedRoot { path, is_personal })
    };
    [None].into_iter().chain(top.map(Some)).flat_map(of).collect()
}

fn listing(host: &Host, budget: Budget, loaded: &[&Skill]) -> ListingSize {
    let length = |skill: &&Skill| {
        let file = skill.file.as_ref()?;
        let fields = if budget.has_own_keys { file.fields() } else { serde_json::Value::Null };
        let text = file.description.as_deref().into_iter().chain(fields["when_to_use"].as_str());
        let text = text.flat_map(str::chars).take(budget.each).count();
        let path = if budget.lists_paths { skill.folder().as_os_str().len() } else { 0 };
        (fields["disable-model-invocation"] != true).then_some(skill.name.len() + text + path)
    };
    let lengths: Vec<_> = loaded.iter().filter_map(length).collect();
    let (skills, characters) = (lengths.len(), lengths.iter().sum());
    ListingSize { host: host.id, skills, characters, budget: budget.whole }
}
