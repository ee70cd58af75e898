//! `loopx skills hosts`, and the flags that name hosts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use loopx_installer::hosts::{Evidence, HOSTS, Host, HostSettings};
use loopx_manifests::HostId;
use serde::Serialize;

use super::common::scope::Scope;
use crate::context::Context;
use crate::settings::roots;
use crate::ui::{Failure, Page, Reply, Report};

/// List the agents that loopx knows, and which are installed
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills hosts   The ids that `--host` takes")]
pub(super) struct Hosts;

/// Reads a value with the inner parser, since a `loopx.toml` may define any id. It offers the ids
/// of the table for completion.
#[derive(Clone)]
pub(super) struct Completing<P>(pub(super) P);

impl<P: TypedValueParser> TypedValueParser for Completing<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        word: &OsStr,
    ) -> Result<P::Value, clap::Error> {
        self.0.parse_ref(command, flag, word)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(HOSTS.iter().map(|host| PossibleValue::new(host.id))))
    }
}

pub(super) fn parser() -> impl TypedValueParser<Value = HostId> {
    Completing(StringValueParser::new().try_map(HostId::try_from))
}

#[derive(Debug, Serialize)]
struct Table {
    hosts: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    id: &'static str,
    name: &'static str,
    installed: bool,
    /// Whether the host reads a project's `.agents/skills` itself. Otherwise it gets a link or a copy.
    scans_real_copy: bool,
    ignores_links: bool,
    /// The host's skills root, relative to the top of a project.
    project_dir: Option<PathBuf>,
    personal_dir: Option<PathBuf>,
    known_from: Evidence,
}

pub(super) fn list(context: &Context<'_>, scope: &Scope) -> Result<Reply, Failure> {
    let top = scope.project(context, false).unwrap_or_default();
    roots::with_surroundings(context.process, |around| {
        let settings = HostSettings::read(around, top.as_deref())
            .map_err(|it| context.hints().explain(&it))?;
        let row = |host: &Host| Row {
            id: host.id,
            name: host.name,
            installed: host.is_installed(around),
            scans_real_copy: host.scans_shared_folder(),
            ignores_links: host.ignores_links,
            project_dir: host.root_in(around, Some(Path::new(""))),
            personal_dir: host.personal_root(around),
            known_from: host.evidence,
        };
        Ok(Reply::new(Table { hosts: settings.all().map(row).collect() }, None))
    })
}

impl Report for Table {
    fn show(&self, page: &mut Page) {
        page.line(format_args!(
            "{:26}  {:14}  {:23}  personal folder",
            "agent", "known from", "project folder"
        ));
        let mut rows: Vec<_> = self.hosts.iter().collect();
        // On a terminal the last lines are those in view.
        rows.sort_by_key(|row| row.installed || row.known_from == Evidence::Settings);
        for Row { id, installed, project_dir, personal_dir, known_from, .. } in rows {
            let known = match known_from {
                Evidence::Run => "a real run",
                Evidence::Code => "its code",
                Evidence::Docs => "its docs",
                Evidence::Reports => "users' reports",
                Evidence::Settings => "loopx.toml",
                _ => "npx skills",
            };
            let state = if *installed { "installed" } else { "" };
            let [project, personal] = [project_dir, personal_dir]
                .map(|it| it.as_ref().map_or("none".into(), |it| it.display().to_string()));
            page.line(format_args!("{id:15}  {state:9}  {known:14}  {project:23}  {personal}"));
        }
    }
}
