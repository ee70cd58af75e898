//! The result of `loopx update`.

use std::path::PathBuf;

use clap::ValueEnum;
use loopx_installer::update::{Offer, Source};
use loopx_installer::{Kept, Notice, Observer};
use loopx_manifests::Digest;
use loopx_manifests::receipt::Release;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::settings::BUILD;
use crate::ui::{Code, Failure, GOOD, INFO, Page, Report, ticked};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    /// Say whether there is a newer release
    Check,
    /// Show what `apply` would download and replace
    Plan,
    /// Download, verify and install it
    Apply,
}

#[derive(Serialize)]
#[expect(clippy::struct_field_names, reason = "the fields are the JSON's")]
pub(crate) struct Update {
    action: Action,
    changed: bool,
    /// The version of the binary that ran this command.
    current_version: &'static str,
    target_version: Option<String>,
    /// Whether the release is newer. `None` if only a download could tell.
    pub(crate) update_available: Option<bool>,
    source: Option<String>,
    archive: Option<String>,
    /// The digest of the archive, or of a kept binary.
    sha256: Digest,
    /// The id of the kept release.
    rollback: Option<String>,
    pub(crate) launcher: Option<PathBuf>,
    next_step: Option<String>,
    next_command: Option<String>,
    /// What the other release's `self install` gave.
    pub(crate) install: Option<Value>,
}

impl Update {
    fn new(action: Action, target_version: Option<String>, sha256: Digest) -> Self {
        Self {
            action,
            changed: false,
            current_version: BUILD.version,
            target_version,
            update_available: None,
            source: None,
            archive: None,
            sha256,
            rollback: None,
            launcher: None,
            next_step: None,
            next_command: None,
            install: None,
        }
    }

    pub(crate) fn offered(action: Action, source: &Source, offer: &Offer) -> Self {
        Self {
            update_available: offer.replaces(BUILD.version),
            source: Some(source.address().to_string()),
            archive: Some(offer.archive.to_string()),
            ..Self::new(action, offer.version.clone(), offer.sha256)
        }
    }

    pub(crate) fn kept(action: Action, release: &Release) -> Self {
        Self {
            rollback: Some(release.id.as_str().into()),
            ..Self::new(action, Some(release.version.clone()), release.sha256)
        }
    }

    /// Takes the hint of the failure that `apply` would meet.
    pub(crate) fn suggest(&mut self, failure: Failure) {
        if self.update_available != Some(false) {
            (self.next_step, self.next_command) = (failure.hint, failure.hint_command);
        }
    }

    pub(crate) fn suggest_command(&mut self, advice: &str, command: String) {
        if self.update_available != Some(false) {
            self.next_step = Some(format!("{advice}: `{command}`"));
            self.next_command = Some(command);
        }
    }

    /// `install` comes from another version, so no field of it is relied on.
    pub(crate) fn record(&mut self, mut install: Value, observer: &dyn Observer) {
        pass_notices_on(&mut install, observer);
        self.changed = install["changed"] == true;
        if let Some(version) = install["version"].as_str() {
            self.target_version = Some(version.into());
        }
        self.install = Some(install);
    }
}

/// Takes the notices out of another version's result, and makes them ours.
pub(super) fn pass_notices_on(result: &mut Value, observer: &dyn Observer) {
    let notices = result.as_object_mut().and_then(|fields| fields.remove("notices"));
    items(&notices.unwrap_or_default()).filter_map(notice).for_each(|n| observer.notice(n));
}

/// The failure, if any, in the result of another version's `self install`.
pub(crate) fn relay(install: &Value) -> Option<Failure> {
    (install["ok"] == false).then(|| {
        let text = |field: &str| install[field].as_str().map(str::to_owned);
        let code = Code::deserialize(&install["error_code"]).unwrap_or(Code::ReleaseUnusable);
        let cause = text("error").unwrap_or("the release did not install itself".into());
        Failure::new(code, cause).with_hint(text("hint"), text("hint_command"))
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn notice(said: &Value) -> Option<Notice> {
    let text = |field: &str| said[field].as_str().map(str::to_owned);
    Some(match said["kind"].as_str()? {
        "recovered" => Notice::Recovered {
            skills_dir: text("skills_dir")?.into(),
            finished: said["finished"] == true,
        },
        "kept" => Notice::Kept(Kept {
            path: text("path")?.into(),
            backup_path: text("backup_path")?.into(),
        }),
        "note" => Notice::Note { message: text("message")? },
        _ => Notice::Warning { message: text("message")? },
    })
}

impl Report for Update {
    fn show(&self, page: &mut Page) {
        let current = self.current_version;
        let target = self.target_version.as_deref().unwrap_or("the archive's version");
        match &self.install {
            Some(install) if self.changed => {
                let verb = if self.rollback.is_some() { "Rolled back" } else { "Updated" };
                page.labelled(GOOD, verb, format_args!(" loopx from {current} to {target}"));
                show_roots(install, page);
            }
            Some(install) if install["ok"] == false => {}
            Some(_) => page.line(format_args!("loopx {target} is installed already")),
            None if self.update_available == Some(false) && target != current => {
                page.line(format_args!("loopx {current} is ahead of the latest release, {target}"));
            }
            None if self.update_available == Some(false) => {
                page.line(format_args!("loopx {current} is up to date"));
            }
            None if self.action == Action::Check => {
                page.line(format_args!("loopx {current} can move to {target}"));
            }
            None => {
                page.line(format_args!("Would move loopx from {current} to {target}"));
                if let Some(archive) = &self.archive {
                    page.line(format_args!("- download {archive}"));
                    page.line(format_args!("- require the SHA-256 digest {}", self.sha256));
                }
                if let Some(launcher) = &self.launcher {
                    page.line(format_args!("- replace {}", ticked(launcher)));
                }
                page.line(
                    "- refresh the unedited bundled skills in your personal skills folders, if any",
                );
            }
        }
        if let Some(step) = &self.next_step {
            page.labelled(INFO, "next:", format_args!(" {step}"));
        }
    }
}

pub(super) fn show_roots(install: &Value, page: &mut Page) {
    let text = |value: &Value| value.as_str().unwrap_or("?").to_owned();
    for root in items(&install["roots"]) {
        page.line(format_args!("Skills in `{}`", text(&root["skills_dir"])));
        for skill in items(&root["skills"]) {
            page.line(format_args!(
                "- {}: {}",
                text(&skill["name"]),
                text(&skill["status"]).replace('_', " ")
            ));
        }
    }
    if let Some(status) =
        install["ego_browser"]["status"].as_str().filter(|&s| s != "not_installed")
    {
        page.line(format_args!("Ego's skill: {status}"));
    }
}
