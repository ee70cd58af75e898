//! The `[policy]` of each `loopx.toml` that holds in a place.
//!
//! Each file is judged alone, and all must agree. So no file can loosen another.

use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{Locked, SourceKind};
use loopx_manifests::{Digest, FormatError, GitRef, SkillId, settings};

use super::sources::{Pattern, name_of};
use super::{Denial, Finding, FindingKind};
use crate::hosts::{SettingsFile, Surroundings};
use crate::source::{is_fixed, is_open_ended};
use crate::{PlaceProblem, Result, Source};

/// Where no server is asked, these names are known to be branches.
const BRANCHES: [&str; 5] = ["HEAD", "main", "master", "develop", "trunk"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    files: Vec<Rules>,
    /// Where a person is to be asked before hidden text or hooks: what they have agreed to.
    pub(crate) agreed: Option<Vec<Digest>>,
}

#[derive(Clone, Debug)]
struct Rules {
    path: PathBuf,
    said: settings::Policy,
    allowed: Option<Vec<Pattern>>,
}

impl Policy {
    /// The policy of `files`. A personal one's relative paths start from `top`.
    pub(crate) fn of(files: &[SettingsFile], around: Surroundings<'_>, top: &Path) -> Result<Self> {
        let mut policy = Self::default();
        for SettingsFile { path, is_personal, settings } in files {
            let base = path.parent().filter(|_| !is_personal).unwrap_or(top);
            let said = settings.policy.clone();
            let parse = |all: &Vec<String>| {
                all.iter().map(|it| Pattern::parse(it, base, around.home)).collect()
            };
            let allowed =
                said.allow_sources.as_ref().map(parse).transpose().map_err(|cause: String| {
                    let cause = FormatError::Malformed(format!("in `allow_sources`, {cause}"));
                    PlaceProblem::Settings { path: path.clone(), cause }
                })?;
            policy.files.push(Rules { path: path.clone(), said, allowed });
        }
        Ok(policy)
    }

    /// `source`, with only those meanings of its address that may be fetched.
    pub(crate) fn admit(&self, mut source: Source) -> Result<Source, PlaceProblem> {
        for rules in &self.files {
            if let Some(allowed) = &rules.allowed
                && !source.keep_meanings(|it| allowed.iter().any(|pattern| pattern.matches(it)))
            {
                let (from, pattern) = (source.to_string(), name_of(&source));
                return Err(PlaceProblem::SourceNotAllowed {
                    from,
                    pattern,
                    policy: rules.path.clone(),
                });
            }
        }
        Ok(source)
    }

    /// Fails where `locked` follows something that moves, and must not. `is_branch` is what its
    /// server has said of its ref, if it was asked.
    pub(crate) fn check_pin(&self, locked: &Locked, is_branch: bool) -> Result<(), PlaceProblem> {
        let Some(rules) = self.files.iter().find(|it| it.said.require_pinned) else {
            return Ok(());
        };
        let name = locked.reference.as_ref().map(GitRef::as_str);
        let follows = match (locked.kind, name) {
            (SourceKind::Archive, _) if !is_fixed(locked) => "whatever its server holds".into(),
            (SourceKind::Git, None) => "the default branch".into(),
            (SourceKind::Git, Some(name))
                if is_branch || BRANCHES.contains(&name) || name.starts_with("refs/heads/") =>
            {
                format!("the branch `{name}`")
            }
            (SourceKind::Git, Some(name))
                if locked.reference.as_ref().is_some_and(is_open_ended) =>
            {
                format!("`{name}`, a range with no upper end")
            }
            _ => return Ok(()),
        };
        let from = crate::without_credentials(&locked.source);
        Err(PlaceProblem::NotPinned { from, follows, policy: rules.path.clone() })
    }

    pub(crate) fn denies_findings(&self) -> bool {
        self.files.iter().any(|it| !it.said.deny.is_empty())
    }

    /// Whether some file has an exception for the skill `id` at `digest`.
    pub(crate) fn has_exception(&self, id: &SkillId, digest: Digest) -> bool {
        self.files.iter().any(|it| it.excepts(id, digest))
    }

    /// Marks those of one skill's `findings` that are denied, and says by whom. `digest` is that of
    /// its version, with any accepted edits.
    pub(crate) fn judge(&self, findings: &mut [Finding], digest: Digest) -> Vec<Denial> {
        let mut denials = Vec::new();
        for rules in &self.files {
            let denied = findings.iter_mut().filter(|it| {
                rules.said.deny.contains(&it.kind) && !rules.excepts(&it.skill, digest)
            });
            let denied = denied.map(|finding| {
                finding.denied = true;
                &*finding
            });
            denials.extend(Denial::of(denied, digest, Some(rules.path.clone())));
        }
        denials
    }

    /// What a person must still agree to, among one skill's new `findings`.
    pub(crate) fn question(&self, findings: &[Finding], digest: Digest) -> Option<Denial> {
        self.agreed.as_ref().filter(|agreed| !agreed.contains(&digest))?;
        let is_grave = |it: &&Finding| {
            [FindingKind::HiddenText, FindingKind::Hooks].contains(&it.kind)
                && !self.has_exception(&it.skill, digest)
        };
        Denial::of(findings.iter().filter(is_grave), digest, None)
    }
}

impl Rules {
    fn excepts(&self, id: &SkillId, digest: Digest) -> bool {
        self.said.exceptions.get(id).is_some_and(|all| all.contains(&digest))
    }
}

impl Denial {
    /// `None` where there are no `findings`.
    pub(crate) fn of<'a>(
        findings: impl Iterator<Item = &'a Finding>,
        digest: Digest,
        settings_file: Option<PathBuf>,
    ) -> Option<Self> {
        let mut findings = findings.peekable();
        let skill = findings.peek()?.skill.clone();
        Some(Self { skill, digest, kinds: findings.map(|it| it.kind).collect(), settings_file })
    }
}
