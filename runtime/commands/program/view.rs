//! The results of installing, refreshing and uninstalling the program.

use std::path::PathBuf;

use loopx_installer::bundled::{Installed, Request, Uninstalled};
use loopx_installer::release::{Deployed, Leftover, Removed, Role, Setup};
use loopx_installer::{Kept, Outcome, SkillReport, ego};
use loopx_manifests::EntryName;
use serde::Serialize;

use crate::commands::bundled::EgoView;
use crate::context::Context;
use crate::ui::skill_lines::{show_changes, show_kept, show_summary};
use crate::ui::{FORCE_ADVICE, Failure, GOOD, Page, Report, WARN, ticked};

/// What happened in the skills roots.
#[derive(Debug, Serialize)]
pub(crate) struct Roots {
    #[serde(rename = "roots")]
    each: Vec<RootView>,
    /// The report on Ego's skill, from the first root that has it.
    ego_browser: Option<EgoView>,
    kept: Vec<Kept>,
}

#[derive(Debug, Serialize)]
struct RootView {
    skills_dir: PathBuf,
    skills: Vec<SkillReport>,
    aliases: Vec<PathBuf>,
    /// The aliases that are copies, since no link can be made.
    copies: Vec<PathBuf>,
}

impl Roots {
    fn new<'a>(
        context: &Context<'_>,
        requests: &[Request<'_>],
        each: impl Iterator<Item = (&'a [SkillReport], [&'a [PathBuf]; 2], &'a ego::Report)>,
    ) -> Self {
        let (mut roots, mut egos) = (Vec::new(), Vec::new());
        for (request, (skills, [aliases, copies], ego)) in requests.iter().zip(each) {
            roots.push(RootView {
                skills_dir: request.root.path().to_owned(),
                skills: skills.to_vec(),
                aliases: aliases.to_vec(),
                copies: copies.to_vec(),
            });
            egos.push(EgoView::new(ego.clone(), request, context.hints().in_script()));
        }
        egos.sort_by_key(|ego| (ego.report.ok, ego.report.status == ego::Status::NotInstalled));
        Self { each: roots, ego_browser: egos.into_iter().next(), kept: Vec::new() }
    }

    /// A preserved skill is only a warning here, since the rest was installed. A run that changed
    /// nothing does not repeat the warning.
    pub(crate) fn of_install<T>(
        context: &Context<'_>,
        outcome: &Outcome<T>,
        installed: &[Installed],
        requests: &[Request<'_>],
    ) -> Self {
        for (request, root) in requests.iter().zip(installed).filter(|_| outcome.changed) {
            let Some(problem) = root.problem() else { continue };
            let (flag, advice) = match problem {
                loopx_installer::Error::ReferenceInstall(_) => {
                    ("--adopt", "to move it to a backup and install ours")
                }
                loopx_installer::Error::Preserved { ref unmanaged, .. } if unmanaged.is_empty() => {
                    ("--merge", "to combine your edits with the new version")
                }
                _ => ("--force", FORCE_ADVICE),
            };
            let command =
                context.hints().in_script().about(request, &["workflow-skills", "--install", flag]);
            context.warn(format!("{problem}; {advice}: `{command}`"));
        }
        let each = installed
            .iter()
            .map(|root| (&root.skills[..], [&root.aliases[..], &root.copies[..]], &root.ego));
        Self { kept: outcome.kept.clone(), ..Self::new(context, requests, each) }
    }

    pub(crate) fn of_uninstall(
        context: &Context<'_>,
        removed: &[Uninstalled],
        requests: &[Request<'_>],
    ) -> Self {
        let each = removed.iter().map(|root| (&root.skills[..], [&[][..]; 2], &root.ego));
        Self::new(context, requests, each)
    }

    pub(crate) fn failure(&self) -> Option<Failure> {
        self.ego_browser.as_ref()?.failure()
    }

    pub(crate) fn show(&self, page: &mut Page) {
        for RootView { skills_dir, skills, aliases, copies } in &self.each {
            show_changes(page, skills_dir, skills);
            show_summary(page, skills_dir, skills, &[]);
            if let Some(folder) = aliases.first().and_then(|alias| alias.parent()) {
                let what = if copies.is_empty() { "links to" } else { "copies of" };
                page.line(format_args!("{}: {what} them, for Claude Code", ticked(folder)));
            }
        }
        if let Some(ego) = &self.ego_browser {
            ego.show(page, false);
        }
        show_kept(page, "".as_ref(), &self.kept);
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Installation {
    changed: bool,
    dry_run: bool,
    version: String,
    previous_version: Option<String>,
    release_id: EntryName,
    launcher: PathBuf,
    promoted: bool,
    adopted_launcher: Option<PathBuf>,
    /// The profile that has the `PATH` line.
    profile: Option<PathBuf>,
    /// The command that puts the launcher on `PATH` in the shell that is open.
    path_command: Option<String>,
    #[serde(flatten)]
    roots: Roots,
    #[serde(skip)]
    is_new: bool,
    #[serde(skip)]
    profile_changed: bool,
    #[serde(skip)]
    path_lasts: bool,
}

impl Installation {
    pub(crate) fn new(
        outcome: Outcome<Deployed>,
        setup: &Setup<'_>,
        roots: Roots,
        path_command: Option<String>,
    ) -> Self {
        let Deployed { release, previous, launcher, adopted, launcher_changed, profile, .. } =
            outcome.report;
        Self {
            changed: outcome.changed,
            dry_run: outcome.dry_run,
            is_new: launcher_changed || previous.as_ref() != Some(&release),
            version: release.version,
            previous_version: previous.map(|previous| previous.version),
            release_id: release.id,
            launcher,
            promoted: !matches!(setup.role, Role::Canary { .. }),
            adopted_launcher: adopted,
            profile_changed: profile.as_ref().is_some_and(|(_, added)| *added),
            path_lasts: profile.is_some() || setup.add_to_user_path,
            profile: profile.map(|(path, _)| path),
            path_command,
            roots,
        }
    }
}

impl Report for Installation {
    fn show(&self, page: &mut Page) {
        let tense = |past, future| if self.dry_run { future } else { past };
        let word = if self.is_new { tense("installed", "would install") } else { "unchanged" };
        let previous = self.previous_version.as_ref().filter(|_| self.is_new);
        let before = previous.map(|old| format!(", in place of {old}")).unwrap_or_default();
        let (version, launcher) = (&self.version, ticked(&self.launcher));
        page.labelled(GOOD, word, format_args!(" loopx {version} at {launcher}{before}"));
        if let Some(adopted) = &self.adopted_launcher {
            let what = format!(" the program that was there as {}", ticked(adopted));
            page.labelled(WARN, tense("kept", "would keep"), what);
        }
        self.roots.show(page);
        if let Some(profile) = self.profile.as_ref().filter(|_| self.profile_changed) {
            let what = format!(" a `PATH` line to {}", ticked(profile));
            page.labelled(GOOD, tense("added", "would add"), what);
        }
        if !self.promoted {
            page.note(
                "this is a canary; `LOOPX_PROMOTE_DEFAULT=1` would make it the default `loopx`",
            );
        }
        if let Some(command) = &self.path_command {
            let advice = if self.path_lasts {
                "open a new login shell, or run"
            } else {
                "it is not on `PATH`; run this, and add it to your shell's profile"
            };
            page.hint(format_args!("{advice}: `{command}`"));
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Removal {
    changed: bool,
    dry_run: bool,
    removed: Vec<PathBuf>,
    restored: Vec<PathBuf>,
    profiles: Vec<PathBuf>,
    left: Vec<Leftover>,
    #[serde(flatten)]
    roots: Roots,
}

impl Removal {
    pub(crate) fn new(outcome: Outcome<Removed>, roots: Roots) -> Self {
        let Removed { removed, profiles, restored, left, .. } = outcome.report;
        let Outcome { changed, dry_run, .. } = outcome;
        Self { changed, dry_run, removed, restored, profiles, left, roots }
    }
}

impl Report for Removal {
    fn show(&self, page: &mut Page) {
        let tense = |past, future| if self.dry_run { future } else { past };
        self.roots.show(page);
        for (paths, verb, what) in [
            (&self.removed, tense("removed", "would remove"), ""),
            (&self.profiles, tense("removed", "would remove"), " the `PATH` line from"),
            (&self.restored, tense("restored", "would restore"), " the program that was at"),
        ] {
            for path in paths {
                page.labelled(GOOD, verb, format_args!("{what} {}", ticked(path)));
            }
        }
        let verb = tense("kept", "would keep");
        for Leftover { path, reason } in &self.left {
            page.labelled(WARN, verb, format_args!(" {}: {reason}", ticked(path)));
        }
    }
}
