//! Deciding what happens to Ego's entries.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use loopx_manifests::ego::MARKER_FILE;
use loopx_manifests::journal::Action;
use loopx_manifests::skill_file;

use super::entry::{Entry, Kind, Layout};
use super::vendor::{Fault, Vendor};
use super::{NextStep, Report, Request, SKILL, Scope, Status, copy};
use crate::engine::{Attachment, FailedAttempt, History, RootPlan};
use crate::tree::Content;
use crate::{Engine, Error, Result};

/// The file beside the entry that the Python package locks while it works. We lock it too.
pub(crate) const MUTEX_FILE: &str = ".loopx-ego-skill.lock";
/// How often a copy is made again because Ego changed its files meanwhile.
const RECOPIES: usize = 2;

/// Ego's share of a transaction.
#[derive(Default)]
pub(super) struct Work {
    pub(super) parts: Vec<RootPlan>,
    pub(super) attachments: Vec<Attachment>,
}

struct Planner<'a> {
    engine: &'a Engine<'a>,
    request: &'a Request<'a>,
    scope: &'a Scope,
    layout: Layout,
    uninstalls: bool,
    work: Work,
}

pub(super) fn decide(
    engine: &Engine<'_>,
    request: &Request<'_>,
    action: Action,
    failures: &[FailedAttempt],
) -> (Work, Report) {
    let absent = || {
        let reason = "Ego's skill is not installed here, and loopx does not install it";
        (Work::default(), Report::new(Status::NotInstalled, None, reason))
    };
    let Some(scope) = request.scope else { return absent() };
    let uninstalls = action == Action::Uninstall;
    // A link to a bundled skill that could not be made is not Ego's failure.
    let is_alias = |entry: &PathBuf| request.bundled.iter().any(|id| entry.ends_with(id.as_str()));
    let failures: Vec<_> =
        failures.iter().filter(|failure| !failure.entry.as_ref().is_some_and(is_alias)).collect();
    if let Some(report) = pending(scope).or_else(|| after_failures(scope, &failures, uninstalls)) {
        return (Work::default(), report);
    }
    let decided = Layout::of(scope).and_then(|layout| match layout {
        Some(layout) => {
            Planner { engine, request, scope, layout, uninstalls, work: Work::default() }.decide()
        }
        None => Ok(absent()),
    });
    decided
        .unwrap_or_else(|error| (Work::default(), failed(&scope.root.path().join(SKILL), &error)))
}

fn failed(path: &Path, error: &Error) -> Report {
    let reason = format!("Ego's skill was left as it was: {error}");
    Report::new(Status::RefreshFailed, Some(path), reason).then(NextStep::Retry)
}

fn pending(scope: &Scope) -> Option<Report> {
    scope.roots().iter().find_map(|root| {
        let history = History::of(root).ok().filter(History::is_pending)?;
        let backup_path = history.pending_original(&SKILL.parse().ok()?);
        // An atomic swap puts the new entry in place before the original moves to its backup.
        if backup_path.is_none() && root.real().join(SKILL).symlink_metadata().is_err() {
            return None;
        }
        let reason =
            "a change to the folder that holds Ego's skill was interrupted or is still running";
        let report = Report::new(Status::RecoveryPending, Some(&root.path().join(SKILL)), reason);
        Some(Report { backup_path, ..report.then(NextStep::Recover(root.path().to_owned())) })
    })
}

/// The report of a run that gives up on Ego's skill. `None` while another attempt may help.
fn after_failures(scope: &Scope, failures: &[&FailedAttempt], uninstalls: bool) -> Option<Report> {
    let FailedAttempt { error, entry } = failures.last()?;
    let is_upgrade = match error {
        Error::Io(cause) => cause.kind() == ErrorKind::NotFound,
        _ => matches!(error, Error::SourceChanged(_)),
    };
    if is_upgrade && failures.len() <= RECOPIES {
        return None;
    }
    if let Error::Raced(path) = error {
        let is_alias = entry.as_ref().is_some_and(|entry| entry.is_symlink());
        return Some(Report::raced(path, is_alias, uninstalls));
    }
    let ours = entry.clone().filter(|entry| *entry != scope.vendor());
    Some(failed(&ours.unwrap_or(scope.root.path().join(SKILL)), error))
}

impl Planner<'_> {
    fn decide(mut self) -> Result<(Work, Report)> {
        // Ego has given the personal root a link of its own since we made the shared copy.
        if self.uninstalls
            && self.layout.main.kind == Kind::VendorLink
            && let Some(copy) =
                self.layout.shared.take_if(|shared| matches!(shared.kind, Kind::Managed { .. }))
        {
            self.layout.main = copy;
        }
        let report = match self.refusal() {
            Some(report) => report,
            None if self.uninstalls => self.restore(),
            None => self.refresh()?,
        };
        if !self.work.parts.is_empty() {
            self.secure()?;
        }
        Ok((self.work, report))
    }

    fn report(&self, status: Status, reason: impl Into<String>) -> Report {
        Report::new(status, Some(&self.layout.main.path()), reason)
    }

    /// Why the main entry is not ours to change, whatever Ego's source holds.
    fn refusal(&self) -> Option<Report> {
        let main = &self.layout.main;
        let shown = main.path().display().to_string();
        let foreign =
            |what: &str| self.report(Status::PreservedUnmanaged, format!("`{shown}` {what}"));
        let relink = NextStep::Advice(
            "to get the policy, move it away and let Ego make its link again, then install",
        );
        Some(match &main.kind {
            Kind::Leftover(backup) => {
                let reason = format!(
                    "the `loopx` Python package was interrupted, and left the original of `{shown}` at `{}`",
                    backup.display()
                );
                let next = NextStep::Advice(
                    "move the original back into place, or out of the skills folder, then try again",
                );
                Report {
                    backup_path: Some(backup.clone()),
                    ..self.report(Status::RecoveryRequired, reason).then(next)
                }
            }
            Kind::Unmanaged if main.real().join(MARKER_FILE).exists() => {
                foreign(&format!("has a `{MARKER_FILE}` that is damaged, or not this version's"))
                    .then(relink)
            }
            Kind::Unmanaged if main.real().join(skill_file::FILE_NAME).is_file() => foreign(
                "is a real folder, Ego's or yours; newer Ego builds install one, \
                 and it works without the LoopX policy",
            ),
            Kind::Unmanaged | Kind::Absent => foreign("is not Ego's link or our copy").then(relink),
            Kind::OtherLink if copy::is_managed(&main.real()) => {
                foreign("is a link to a managed copy outside this folder")
                    .then(NextStep::Advice("to reach that copy, run without `--skills-dir`"))
            }
            Kind::OtherLink if !main.real().exists() => {
                foreign("is a link that leads to nothing").then(relink)
            }
            Kind::OtherLink => foreign("is a link that does not lead to Ego's skill").then(relink),
            Kind::Managed { intact: false } if !self.request.force => {
                let next =
                    if self.uninstalls { NextStep::ForceUninstall } else { NextStep::ForceInstall };
                let reason = format!("`{shown}` has local edits, so it was left as it is");
                self.report(Status::PreservedModified, reason)
                    .then(next)
                    .failing_if(self.uninstalls)
            }
            Kind::VendorLink if self.uninstalls => {
                self.report(Status::Unmanaged, format!("`{shown}` is Ego's own link already"))
            }
            Kind::VendorLink | Kind::Managed { .. } => return None,
        })
    }

    fn vendor(&self) -> Result<Vendor, Fault> {
        let link = self.scope.vendor();
        let vendor = Vendor::read(&link)?;
        if self.layout.main.is_part_of(&link) {
            return Err(Fault::Invalid("it contains the place where the copy would go".into()));
        }
        Ok(vendor)
    }

    fn explain(&self, fault: &Fault) -> Report {
        let (status, what) = match fault {
            Fault::Unavailable => (Status::SourceUnavailable, "is gone or cannot be read".into()),
            Fault::Invalid(why) => (Status::InvalidSource, format!("cannot be used: {why}")),
        };
        let reason = format!("Ego's skill at `{}` {what}", self.scope.vendor().display());
        let next = match (&self.layout.main.kind, fault) {
            (Kind::Managed { .. }, Fault::Unavailable) => NextStep::ForceUninstall,
            _ => NextStep::Advice(
                "start or reinstall Ego, so that it fixes its skill, then try again",
            ),
        };
        self.report(status, reason).then(next).failing_if(self.uninstalls)
    }

    fn refresh(&mut self) -> Result<Report> {
        let vendor = match self.vendor() {
            Ok(vendor) => vendor,
            Err(fault) => return Ok(self.explain(&fault)),
        };
        let Layout { main, shared, .. } = &self.layout;
        let (tree, marker) = copy::make(&vendor, self.request.version)?;
        if main.kind != (Kind::Managed { intact: true })
            || copy::marker(&main.real()) != Some(marker)
        {
            let is_edited = main.kind == Kind::Managed { intact: false };
            self.work.parts.push(main.becoming(Some(Content::Tree(tree)), is_edited));
        }
        let is_pristine = |entry: &&Entry| {
            entry.kind == Kind::VendorLink
                && !entry.passes(main)
                && !entry.is_part_of(&self.scope.vendor())
        };
        let alias = shared.as_ref().filter(is_pristine);
        self.work
            .parts
            .extend(alias.map(|alias| alias.becoming(Some(Content::Link(main.real())), false)));
        if self.work.parts.is_empty() {
            let reason = "the copy of Ego's skill is current, and has the LoopX policy";
            return Ok(self.report(Status::Unchanged, reason));
        }
        let report = if self.engine.dry_run {
            let reason = "Ego's skill needs a refresh to have the current LoopX policy";
            self.report(Status::WouldRefresh, reason).then(NextStep::Install)
        } else {
            let reason = "Ego's skill now has the LoopX policy; install again after Ego upgrades";
            self.report(Status::Refreshed, reason)
        };
        let alias_path = alias.map(Entry::path);
        self.work.attachments.push(vendor.guard(self.scope.vendor()));
        Ok(Report { alias_path, ..report })
    }

    fn restore(&mut self) -> Report {
        let link = match self.vendor() {
            Ok(_) => Some(Content::Link(self.scope.vendor())),
            Err(_) if self.request.force && !self.layout.main.is_part_of(&self.scope.vendor()) => {
                None
            }
            Err(fault) => return self.explain(&fault),
        };
        let (status, reason) = match (&link, self.engine.dry_run) {
            (Some(_), true) => {
                (Status::WouldRestore, "Ego's own link would take the place of the copy")
            }
            (Some(_), false) => (Status::Restored, "Ego's own link is back in place"),
            (None, true) => (
                Status::WouldRemove,
                "Ego has no skill to link to, so the copy would move to a backup",
            ),
            (None, false) => {
                (Status::Removed, "Ego has no skill to link to, so the copy was moved to a backup")
            }
        };
        let Layout { main, shared, .. } = &self.layout;
        let is_second_copy =
            |shared: &Entry| link.is_some() && shared.kind == Kind::Managed { intact: true };
        let alias =
            shared.as_ref().filter(|shared| shared.is_our_alias_of(main) || is_second_copy(shared));
        let keep = link.is_none() || main.kind == Kind::Managed { intact: false };
        // The alias first, so that it never leads to nothing.
        self.work.parts.extend(alias.map(|alias| alias.becoming(link.clone(), false)));
        self.work.parts.push(main.becoming(link, keep));
        Report { alias_path: alias.map(Entry::path), ..self.report(status, reason) }
    }

    /// Watches the entries that stay, and makes sure that those that change are within reach.
    fn secure(&mut self) -> Result<()> {
        let Layout { main, lead, shared } = &self.layout;
        self.work.attachments.push(Attachment::Optional(self.scope.vendor()));
        for entry in [main].into_iter().chain(lead).chain(shared) {
            self.work.attachments.push(Attachment::Optional(entry.real()));
            let is_changed = |part: &RootPlan| {
                part.changes
                    .iter()
                    .any(|change| part.root.real().join(change.name.as_str()) == entry.real())
            };
            if !self.work.parts.iter().any(is_changed) {
                self.work.attachments.push(entry.guard());
            }
        }
        for part in &self.work.parts {
            loopx_platform::check_writable(part.root.real())?;
            if part.root != *self.request.root && !self.engine.can_span_roots() {
                return Err(Error::NoDataFolder);
            }
        }
        let roots: BTreeSet<_> = self.work.parts.iter().map(|part| part.root.real()).collect();
        let lock =
            |root: &Path| Attachment::Lock { entry: main.real(), file: root.join(MUTEX_FILE) };
        self.work.attachments.extend(roots.into_iter().map(lock));
        Ok(())
    }
}
