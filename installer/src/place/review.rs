//! The versions that a command takes from their sources: what is new in them, and whether the
//! policy allows that.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use loopx_manifests::ledger::Files;
use loopx_manifests::lockfile::{Linked, Locked, SourceKind, content_digest};
use loopx_manifests::{GitRef, RelPath, SkillId};
use serde::Serialize;

use super::patch_file::consult_source;
use super::planner::PlacePlanner;
use crate::audit::{Denial, Finding, scan, scan_all, spelled_out};
use crate::edits::patch::{self, Style};
use crate::ownership::state::Examined;
use crate::source::Target;
use crate::tree::{Found, WantedTree, between, slashed};
use crate::{Error, FileEdit, PlaceProblem, Result, Source, Status};

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// What the new versions may do that the old ones could not, and all that is denied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// What a preview met that a real run would be refused for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Denial>,
    /// Only where they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<Step>,
}

/// One skill, from its old version to its new one. Edits on this machine are no part of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    pub name: SkillId,
    pub source: String,
    /// The versions in words. A new skill has no old one.
    pub from: Option<String>,
    pub to: String,
    pub files: Vec<FileEdit>,
    /// A unified diff, with invisible characters spelled out. A `#` line names each file that it
    /// cannot show.
    pub diff: String,
}

impl Review {
    /// The failure to report where a preview met a refusal.
    pub fn problem(&self) -> Option<Error> {
        let Self { denials, findings, .. } = self;
        let denied =
            || PlaceProblem::Denied { denials: denials.clone(), findings: findings.clone() };
        (!denials.is_empty()).then(|| denied().into())
    }
}

/// A version that is being taken.
pub(super) struct Incoming {
    locked: Locked,
    tag: Option<GitRef>,
    /// With the accepted edits.
    tree: WantedTree,
    is_written: bool,
    /// The ledger's record of the old version, and what its folder holds.
    old: Option<(Files, Found)>,
}

/// A version in words: its tag or ref, and the start of its commit or digest.
pub(crate) fn version_in_words(locked: &Locked, tag: Option<&GitRef>) -> String {
    let id = locked
        .revision
        .as_ref()
        .map(ToString::to_string)
        .or(locked.digest.map(|it| it.to_string()));
    let name = tag.or(locked.reference.as_ref()).map(GitRef::as_str);
    match (name, id.as_ref().map(|id| &id[..10])) {
        (Some(name), Some(short)) if !id.as_ref().is_some_and(|id| id.starts_with(name)) => {
            format!("{name} ({short})")
        }
        (name, short) => short.or(name).unwrap_or("not yet pinned").into(),
    }
}

impl PlacePlanner<'_> {
    /// The entry for `new`, a skill's newest version at the ref that it had: the old entry, where
    /// the skill is the same. So a commit to its siblings changes nothing in the lock file.
    pub(crate) fn entry_for(&self, id: &SkillId, new: Locked, tree: &WantedTree) -> Result<Locked> {
        let is_same = |old: &&Locked| {
            old.kind == SourceKind::Git
                && old.revision.is_some()
                && old.revision != new.revision
                && (&old.source, &old.reference, old.digest)
                    == (&new.source, &new.reference, new.digest)
        };
        let Some(old) =
            self.lock.skills.get(id).filter(is_same).filter(|_| !self.real.permit.force)
        else {
            return Ok(new);
        };
        // The digest leaves out modes and line ends. And a commit that is gone must be left behind.
        let records = tree.records();
        let stays = match self.real.ledger.skills.get(id).filter(|it| it.revision == old.revision) {
            Some(_) if old.patch.is_some() => true,
            Some(record) => record.files.values().zip(records.values()).all(|(old, new)| {
                old.sha256 == new.sha256
                    && (old.executable == new.executable || !loopx_platform::HAS_EXECUTE_BITS)
            }),
            None => self
                .upstream
                .consult(&self.lock, id, old)?
                .is_some_and(|it| it.records() == records),
        };
        Ok(if stays {
            Locked { revision: old.revision.clone(), path: old.path.clone(), ..new }
        } else {
            new
        })
    }

    /// [`Self::put_from`] for a version from a source, whose ref has led to `target`. `None` where
    /// the policy leaves the skill out of a command that keeps going.
    pub(crate) fn take(
        &mut self,
        entry: Examined,
        locked: Locked,
        tree: &WantedTree,
        target: &Target,
    ) -> Result<Option<Status>> {
        self.take_by(entry, locked, tree, target, |planner, entry, locked| {
            planner.put_from(entry, locked, tree)
        })
    }

    /// [`Self::take`], where `put` installs the version.
    pub(super) fn take_by(
        &mut self,
        entry: Examined,
        locked: Locked,
        tree: &WantedTree,
        target: &Target,
        put: impl FnOnce(&mut Self, Examined, Locked) -> Result<Status>,
    ) -> Result<Option<Status>> {
        let id = entry.id.clone();
        if let Err(problem) = self.place.policy.check_pin(&locked, target.is_branch) {
            return self.upstream.fail(&id, &locked, problem.into()).map(|()| None);
        } else if self.upstream.is_refused(&id) {
            return Ok(None);
        }
        let before = self.lock.skills.get(&id).cloned();
        let is_at_rest = before.as_ref().is_some_and(|it| {
            (&it.revision, &it.reference) == (&locked.revision, &locked.reference)
        });
        let tag = self.lock.tags.get(&id).filter(|_| is_at_rest).or(target.tag.as_ref()).cloned();
        let old =
            self.real.ledger.skills.get(&id).map(|it| (it.files.clone(), entry.seen.found.clone()));
        let status = put(self, entry, locked.clone())?;
        let patched = self.patched.take();
        if !status.is_preserved() {
            self.lock.tags.extend(tag.clone().map(|tag| (id.clone(), tag)));
        }
        let is_news = status != Status::Unchanged
            || before.as_ref().is_some_and(|it| it.reference != locked.reference);
        if is_news && (self.is_preview || !status.is_preserved()) {
            let (tree, is_written) =
                (patched.unwrap_or_else(|| tree.clone()), status != Status::Unchanged);
            self.incoming.insert(id, Incoming { locked, tag, tree, is_written, old });
        }
        Ok(Some(status))
    }

    /// Has the review read a folder that the lock file links, and that agents do not load yet. Says
    /// whether to go on and link it.
    pub(super) fn screen_link(&mut self, id: &SkillId, linked: &Linked) -> Result<bool> {
        let (folder, locked) = (self.place.linked_folder(linked), linked.as_locked());
        let is_live = loopx_platform::resolve(&self.state.path(id)).is_ok_and(|it| it == folder)
            || self.real.ledger.links.contains_key(id) && self.real.ledger.skills.contains_key(id);
        if is_live || self.returning.is_some() {
            return Ok(true);
        } else if self.upstream.is_refused(id) {
            return Ok(false);
        }
        if self.place.bounds.as_ref().is_some_and(|it| !it.holds(&folder))
            && let Err(problem) = self.place.policy.admit(Source::folder(&folder)?)
        {
            return self.upstream.fail(id, &locked, problem.into()).map(|()| false);
        }
        let tree = WantedTree::shipped(&folder, &Files::new())?;
        self.incoming
            .insert(id.clone(), Incoming { locked, tag: None, tree, is_written: true, old: None });
        Ok(true)
    }

    /// Reads what was taken. Fails where that is denied, unless this is a preview.
    pub(crate) fn review(&mut self, with_diffs: bool) -> Result<Review> {
        let (mut incoming, policy) = (std::mem::take(&mut self.incoming), &self.place.policy);
        let mut olds = BTreeMap::new();
        for (id, new) in &mut incoming {
            olds.insert(id.clone(), self.old_version(id, new, with_diffs)?);
        }
        let is_kept = |id: &SkillId, path: &RelPath, new: &Incoming| {
            olds[id]
                .get(path)
                .is_some_and(|old| old.text_digest() == new.tree.files[path].record.text_digest())
        };
        let must_read = |id: &SkillId, path: &RelPath| {
            policy.denies_findings() && incoming[id].is_written || !is_kept(id, path, &incoming[id])
        };
        let mut all = scan_all(incoming.iter().map(|(id, new)| (id, &new.tree)), must_read)?;
        let mut review = Review::default();
        for findings in all.chunk_by_mut(|a, b| a.skill == b.skill) {
            let id = &findings[0].skill.clone();
            let new = &incoming[id];
            let digest = content_digest(&new.tree.records());
            review.denials.extend(policy.judge(findings, digest));
            if let (Some((_, found)), false) = (&new.old, with_diffs) {
                self.real.texts.add_installed(self.state.bases(), id, found);
            }
            let first = review.findings.len();
            for of_file in findings.chunk_by(|a, b| a.file == b.file) {
                let path = &of_file[0].file;
                let old = olds[id].get(path).and_then(|record| self.real.texts.file(record));
                // What cannot be compared counts as new.
                let known =
                    old.and_then(|file| scan(id, path, &file, false).ok()).unwrap_or_default();
                let known: BTreeSet<_> = known
                    .iter()
                    .flat_map(|it| it.marks.iter().map(|mark| (it.kind, mark)))
                    .collect();
                let is_new = |it: &Finding| {
                    !is_kept(id, path, new)
                        && it.marks.iter().any(|mark| !known.contains(&(it.kind, mark)))
                };
                review
                    .findings
                    .extend(of_file.iter().filter(|it| it.denied || is_new(it)).cloned());
            }
            review.findings[first..].sort_by_key(|it| it.kind);
            review.denials.extend(policy.question(&review.findings[first..], digest));
        }
        if with_diffs {
            review
                .diffs
                .extend(incoming.iter().filter_map(|(id, new)| self.step(id, &olds[id], new)));
        }
        self.enforce(review, &incoming)
    }

    fn enforce(
        &self,
        mut review: Review,
        incoming: &BTreeMap<SkillId, Incoming>,
    ) -> Result<Review> {
        // Nobody is asked about what a policy refuses anyway.
        if review.denials.iter().any(|it| it.settings_file.is_some()) {
            review.denials.retain(|it| it.settings_file.is_some());
        }
        let Some(error) = review.problem().filter(|_| !self.is_preview) else { return Ok(review) };
        for denials in review.denials.chunk_by(|a, b| a.skill == b.skill) {
            let (id, denials) = (&denials[0].skill, denials.to_vec());
            let findings = review.findings.iter().filter(|it| it.skill == *id).cloned().collect();
            self.upstream.refuse(
                id,
                &incoming[id].locked,
                PlaceProblem::Denied { denials, findings }.into(),
            );
        }
        Err(error)
    }

    /// The files of the version that `new` replaces. For a diff that is the lock file's, even in a
    /// clone that has not installed it.
    fn old_version(&mut self, id: &SkillId, new: &mut Incoming, with_diffs: bool) -> Result<Files> {
        let recorded = new.old.as_mut().map(|(files, _)| std::mem::take(files)).unwrap_or_default();
        if !with_diffs {
            return Ok(recorded);
        }
        let texts = &mut self.real.texts;
        texts.add_tree(&new.tree);
        texts.add_installed(
            self.state.bases(),
            id,
            new.old.as_ref().map_or(&Found::Nothing, |(_, found)| found),
        );
        let Some((lock, old)) = self
            .old_lock
            .and_then(|lock| Some((lock, lock.skills.get(id)?)))
            .filter(|(_, it)| it.digest.is_some())
        else {
            return Ok(recorded);
        };
        let is_old = |files: &Files| Some(content_digest(files)) == old.wanted_digest();
        if is_old(&new.tree.records()) {
            return Ok(new.tree.records());
        } else if is_old(&recorded) && recorded.values().all(|it| texts.file(it).is_some()) {
            return Ok(recorded);
        }
        let source = consult_source(self.upstream, (self.place, lock), (id, old), None, texts)?;
        let file = super::patch_file::PatchFile::read(self.place, id, old.patch)?;
        let patched = |files: Files| match old.patch {
            Some(_) => file.apply(patch::Direction::Forward, &files, texts).ok(),
            None => Some(files),
        };
        Ok(source.and_then(patched).filter(is_old).unwrap_or(recorded))
    }

    /// `None` where neither the files nor the ref change.
    fn step(&self, id: &SkillId, old: &Files, new: &Incoming) -> Option<Step> {
        let (place, records) = (self.place, new.tree.records());
        let before = self.old_lock.and_then(|lock| Some((lock.skills.get(id)?, lock.tags.get(id))));
        let files = between(old, &records);
        if files.is_empty() && before.is_none_or(|(it, _)| it.reference == new.locked.reference) {
            return None;
        }
        let top = place.project_folder().unwrap_or(place.root.path());
        let folder = self.state.path(id).strip_prefix(top).map_or(id.to_string(), slashed);
        let (lines, left_out) =
            patch::render(old, &records, &self.real.texts, Style::Exact(&folder));
        let mut diff = String::new();
        for path in left_out {
            let name = patch::quote(&format!("{folder}/{path}"));
            let _ = writeln!(
                diff,
                "# {name} changes; it is not text, is over 1 MiB, or its old version is not available"
            );
        }
        let installed =
            || (!old.is_empty()).then(|| content_digest(old).to_string()[..10].to_owned());
        Some(Step {
            name: id.clone(),
            source: crate::without_credentials(&new.locked.source),
            from: before.map(|(it, tag)| version_in_words(it, tag)).or_else(installed),
            to: version_in_words(&new.locked, new.tag.as_ref()),
            files,
            diff: spelled_out(&(diff + &lines)),
        })
    }
}
