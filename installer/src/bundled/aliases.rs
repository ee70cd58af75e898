//! The bundled skills for a host that does not scan their root: a link to each, or a managed copy
//! where no link can be made.
//!
//! An *alias* is either of those, and its *source* is the root of the real skill. [`links`]
//! says which are ours. The host's root gets no manifest: that of the source covers its aliases.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::{SkillId, ledger};

use super::{Request, is_installed, reconcile};
use crate::engine::{Change, FailedAttempt, Plan, RootPlan};
use crate::ownership::links::{self, Links};
use crate::ownership::planner::{ManifestPlan, RootPlanner};
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::tree::{Content, Found, WantedTree, joined};
use crate::{Engine, Permit, Result, Root, SkillReport, Status};

#[derive(Clone, Copy, Debug)]
pub struct Aliases<'a> {
    pub root: &'a Root,
    /// Make every alias that is missing. Otherwise only keep up a host that has some already.
    pub create: bool,
}

/// What a planner knows of the transaction that it plans a part of.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub(crate) failures: &'a [FailedAttempt],
    /// What other requests have planned so far. No entry may change twice.
    pub(crate) earlier: Option<&'a Plan>,
}

/// What a request wants of its aliases.
pub(super) struct AliasRequest<'a> {
    /// What the same transaction does in the source.
    pub(super) skills: &'a [SkillReport],
    /// The skills that are to have an alias. An uninstall has none.
    pub(super) trees: &'a BTreeMap<SkillId, WantedTree>,
    /// The user named the host's root, so what is in the way there is reported, or forced aside.
    pub(super) is_named: bool,
}

/// The aliases' share of a transaction.
#[derive(Default)]
pub(super) struct Work {
    pub(super) part: Option<RootPlan>,
    /// The real paths of the new links, which the plan can do without.
    pub(super) new_links: Vec<PathBuf>,
    /// The links and copies that are written.
    pub(super) written: Vec<PathBuf>,
    /// The copies among `written`.
    pub(super) copies: Vec<PathBuf>,
    /// The aliases that the user must hear of: edited copies, and every change in a named root.
    pub(super) reports: Vec<SkillReport>,
}

/// The root with the real skills, if the request names a host's root that holds aliases.
pub(super) fn source(request: &Request<'_>) -> Option<Root> {
    request.aliases.filter(|aliases| aliases.root == request.root)?;
    let state = RootState::read(request.root).ok()?;
    let has_own_install =
        state.ledger.valid().is_some_and(|ledger| ledger.bundled().next().is_some());
    if has_own_install || state.manifest.valid().is_some() {
        return None;
    }
    let source_of = |id: &SkillId| {
        let real = match loopx_platform::read_link(&state.path(id)) {
            Ok(target) => joined(state.root.real(), &target),
            Err(_) => links::original(&state.root, state.ledger.valid()?.skills.get(id)?)?,
        };
        Root::new(real.parent().filter(|_| real.ends_with(id.as_str()))?).ok()
    };
    let mut counts = BTreeMap::<Root, usize>::new();
    for root in request.build.skill_ids().iter().filter_map(source_of) {
        *counts.entry(root).or_default() += 1;
    }
    counts.retain(|root, _| root != request.root && is_installed(root.path()));
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(root, _)| root)
}

/// An install into the host's own root takes over the copies that no source is keeping up.
pub(super) fn take_over_copies(request: &Request<'_>, planner: &mut RootPlanner<'_>) {
    if request.aliases.is_some_and(|aliases| aliases.root == request.root) {
        for record in planner.ledger.skills.values_mut() {
            if links::original(request.root, record).is_some() {
                record.origin = ledger::Origin::Bundled;
            }
        }
    }
}

/// Plans the aliases. A root that cannot be changed is left alone, unless the user named it.
pub(super) fn plan(
    engine: &Engine<'_>,
    request: &Request<'_>,
    wanted: &AliasRequest<'_>,
    attempt: Attempt<'_>,
) -> Result<Work> {
    let Some(Aliases { root, create }) = request.aliases else { return Ok(Work::default()) };
    let is_in_reach = reconcile::is_open(root) && engine.can_span_roots();
    if root == request.root || Some(root) == request.alternate || !is_in_reach && !wanted.is_named {
        return Ok(Work::default());
    }
    let planned = RootState::read(root).and_then(|state| {
        let taken = changed_in(attempt.earlier, root);
        // An install of the host's own is kept up by its own request, which may change any entry.
        let stands_alone = is_installed(root.path());
        let permit = Permit { adopt: request.permit.force, ..request.permit };
        let may_copy = !stands_alone && !taken.contains(ledger::FILE_NAME);
        let may_copy = may_copy && (wanted.is_named || !state.ledger.is_broken());
        let planner = Planner {
            request,
            wanted,
            state: &state,
            copies: RootPlanner::new(&state, permit, engine.dry_run).ok().filter(|_| may_copy),
            has_links: links::can_be_made(root, attempt.failures),
            links: Vec::new(),
            reports: Vec::new(),
        };
        planner.plan(&taken, create, stands_alone, engine.dry_run)
    });
    if wanted.is_named { planned } else { Ok(planned.unwrap_or_default()) }
}

fn changed_in<'a>(plan: Option<&'a Plan>, root: &Root) -> BTreeSet<&'a str> {
    let parts = plan.into_iter().flat_map(|plan| &plan.roots).filter(|part| part.root == *root);
    parts.flat_map(|part| &part.changes).map(|change| change.name.as_str()).collect()
}

/// What stands under a skill's name in the host's root.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Link,
    /// Our link, but to the root that the skills move from, or checked out as a file.
    StaleLink,
    Copy,
    Nothing,
    Foreign,
}

struct Planner<'a> {
    request: &'a Request<'a>,
    wanted: &'a AliasRequest<'a>,
    state: &'a RootState,
    /// The planner of the copies; `None` where this request may not change the host's ledger.
    copies: Option<RootPlanner<'a>>,
    has_links: bool,
    links: Vec<Change>,
    /// What becomes of the links, and of what is in an alias's way.
    reports: Vec<SkillReport>,
}

impl Planner<'_> {
    fn plan(
        mut self,
        taken: &BTreeSet<&str>,
        create: bool,
        stands_alone: bool,
        dry_run: bool,
    ) -> Result<Work> {
        let AliasRequest { skills, trees, is_named } = *self.wanted;
        let recorded = self.state.ledger.valid().into_iter().flat_map(|it| it.skills.keys());
        let mut ids: BTreeSet<_> = recorded.filter(|id| self.is_recorded(id)).collect();
        ids.extend(skills.iter().map(|skill| &skill.name));
        ids.retain(|id| !taken.contains(id.as_str()));
        let entries: Vec<_> =
            self.state.examine_all(ids)?.into_iter().map(|it| (self.kind(&it), it)).collect();
        let has_aliases =
            entries.iter().any(|(kind, _)| !matches!(kind, Kind::Nothing | Kind::Foreign));

        for (kind, entry) in entries {
            let status = skills.iter().find(|it| it.name == entry.id).map(|it| it.status);
            let is_new = matches!(status, Some(Status::Created | Status::WouldCreate));
            let is_due = !stands_alone && (create || has_aliases && is_new);
            // A link goes on showing a skill that was preserved. A copy has none of its edits.
            let may_link = status.is_some_and(|status| !status.is_preserved());
            match (kind, trees.get(&entry.id)) {
                (Kind::Link | Kind::StaleLink, None)
                    if status.is_some_and(Status::is_removal) && self.leads_here(&entry) =>
                {
                    self.link(entry, None, Status::Removed);
                }
                (Kind::Copy | Kind::Nothing, None) if self.is_recorded(&entry.id) => {
                    self.copies.as_mut().map(|planner| planner.remove(entry)).transpose()?;
                }
                (Kind::Copy, Some(tree)) => self.copy(entry, tree)?,
                (Kind::StaleLink, Some(tree)) if may_link => self.make_alias(entry, tree)?,
                (Kind::Nothing, Some(tree)) if may_link && is_due => {
                    self.make_alias(entry, tree)?
                }
                (Kind::Nothing, Some(_)) => self.follow(&entry.id),
                (Kind::Foreign, Some(tree)) if is_named && self.request.permit.force => {
                    self.displace(entry, tree)?;
                }
                (Kind::Foreign, Some(_)) if is_named => {
                    self.report(&entry, Status::PreservedUnmanaged);
                }
                _ => {}
            }
        }
        self.finish(dry_run)
    }

    /// The links to the request's root, and to the one that its skills move from.
    fn rules(&self) -> impl Iterator<Item = Links<'_>> {
        let sources = [self.request.root].into_iter().chain(self.request.alternate);
        sources.map(|to| Links { from: &self.state.root, to, are_relative: false })
    }

    fn rule(&self) -> Links<'_> {
        Links { from: &self.state.root, to: self.request.root, are_relative: false }
    }

    fn leads_here(&self, entry: &Examined) -> bool {
        self.rule().is_ours(&entry.id, &entry.seen.found)
    }

    /// Whether the host's ledger lists `id` as a copy that this request keeps up. An uninstall
    /// leaves those of the other Codex root.
    fn is_recorded(&self, id: &SkillId) -> bool {
        let record = self.state.ledger.valid().and_then(|ledger| ledger.skills.get(id));
        let sources = if self.wanted.trees.is_empty() { 1 } else { 2 };
        record.is_some_and(|it| self.rules().take(sources).any(|rule| rule.is_our_copy(id, it)))
    }

    fn kind(&self, entry: &Examined) -> Kind {
        match &entry.seen.found {
            Found::Nothing => Kind::Nothing,
            Found::Link(_) if self.leads_here(entry) => Kind::Link,
            found if self.rules().any(|rule| rule.is_ours(&entry.id, found)) => Kind::StaleLink,
            Found::Tree(_) | Found::Opaque if self.is_recorded(&entry.id) => Kind::Copy,
            _ => Kind::Foreign,
        }
    }

    /// Makes an alias where there is nothing, or our own link.
    fn make_alias(&mut self, entry: Examined, tree: &WantedTree) -> Result<()> {
        if self.has_links && !self.is_recorded(&entry.id) {
            let target = self.rule().target(&entry.id);
            self.link(entry, Some(target), Status::Created);
            return Ok(());
        }
        self.copy(self.rules().fold(entry, Examined::among), tree)
    }

    /// Makes an alias in place of something else, which is saved as a backup.
    fn displace(&mut self, entry: Examined, tree: &WantedTree) -> Result<()> {
        let target = self.rule().target(&entry.id);
        match &mut self.copies {
            Some(planner) if self.has_links => drop(planner.put_link(entry, target)),
            _ => self.copy(entry, tree)?,
        }
        Ok(())
    }

    fn link(&mut self, entry: Examined, target: Option<PathBuf>, status: Status) {
        self.report(&entry, status);
        let (name, content) = ((&entry.id).into(), target.map(Content::Link));
        self.links.push(Change { name, seen: entry.seen, content, keep: false });
    }

    fn copy(&mut self, entry: Examined, tree: &WantedTree) -> Result<()> {
        self.follow(&entry.id);
        let origin = self.rule().origin(&entry.id);
        self.copies.as_mut().map_or(Ok(()), |planner| planner.put(entry, &origin, tree).map(drop))
    }

    /// Makes a copy's record follow its skill from one of Codex's roots to the other.
    fn follow(&mut self, id: &SkillId) {
        let origin = self.is_recorded(id).then(|| self.rule().origin(id));
        if let (Some(origin), Some(planner)) = (origin, &mut self.copies) {
            planner.ledger.skills.entry(id.clone()).and_modify(|record| record.origin = origin);
        }
    }

    fn report(&mut self, entry: &Examined, status: Status) {
        self.reports.push(SkillReport::new(entry.id.clone(), status, self.state.path(&entry.id)));
    }

    fn finish(self, dry_run: bool) -> Result<Work> {
        let root = &self.state.root;
        let (mut part, mut reports) = match self.copies {
            Some(planner) => planner.finish(ManifestPlan::Follow)?,
            None => (RootPlan::new(root, Vec::new()), Vec::new()),
        };
        part.changes.splice(..0, self.links);
        let previewed =
            |it: SkillReport| SkillReport { status: it.status.previewed(dry_run), ..it };
        reports.extend(self.reports.into_iter().map(previewed));
        reports.retain(|report| {
            let is_edited = report.status.is_preserved() || !report.files.is_empty();
            is_edited || self.wanted.is_named && report.status != Status::Unchanged
        });
        let paths = |folder: &Path, is_wanted: fn(&Content) -> bool| {
            let changes = part.changes.iter();
            let wanted = changes.filter(|change| change.content.as_ref().is_some_and(is_wanted));
            wanted.map(|change| folder.join(change.name.as_str())).collect()
        };
        Ok(Work {
            new_links: paths(root.real(), |it| matches!(it, Content::Link(_))),
            written: paths(root.path(), |it| matches!(it, Content::Link(_) | Content::Tree(_))),
            copies: paths(root.path(), |it| matches!(it, Content::Tree(_))),
            reports,
            part: Some(part),
        })
    }
}

impl Work {
    pub(super) fn changes_anything(&self) -> bool {
        self.part.as_ref().is_some_and(|part| !part.changes.is_empty())
    }
}

/// Whether two folders are one skill twice over by our own doing: the real one and a host's
/// managed copy of it, both unedited. A host that finds both loads the same text from either.
pub fn are_skill_and_copy(a: &Path, b: &Path) -> bool {
    let intact = |folder: &Path| {
        // The folder that a host finds may be a link to the real skill.
        let folder = loopx_platform::resolve(folder).ok()?;
        let state = RootState::read(&Root::new(folder.parent()?).ok()?).ok()?;
        let id: SkillId = folder.file_name()?.to_str()?.parse().ok()?;
        let record = state.ledger.valid()?.skills.get(&id)?.clone();
        (*state.examine(&id).ok()?.ownership() == Ownership::Intact)
            .then_some((state.root, id, record))
    };
    let (Some((a, id, of_a)), Some((b, other_id, of_b))) = (intact(a), intact(b)) else {
        return false;
    };
    let is_copy =
        |from, to, record| Links { from, to, are_relative: false }.is_our_copy(&id, record);
    // A pack's copy lies in a host's folder beside `.agents`, and is of the same lock file.
    let is_packs =
        of_a.locked && of_b.locked && a.real().ancestors().nth(2) == b.real().ancestors().nth(2);
    id == other_id
        && of_a.files == of_b.files
        && (is_packs || is_copy(&a, &b, &of_a) || is_copy(&b, &a, &of_b))
}
