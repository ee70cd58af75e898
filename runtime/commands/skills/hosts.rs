//! `loopx skills hosts`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopx_installer::hosts::{HOSTS, Host};
use loopx_manifests::HostId;
use serde::Serialize;

use crate::settings::{Process, roots};
use crate::ui::{Page, Reply, Report};

/// List the agents that loopx knows, and which are installed
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills hosts   The ids that `--host` takes")]
pub(super) struct Hosts;

pub(super) fn parser() -> impl TypedValueParser<Value = HostId> {
    PossibleValuesParser::new(HOSTS.iter().map(|host| host.id)).try_map(HostId::try_from)
}

#[derive(Debug, Serialize)]
struct Table {
    hosts: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    id: &'static str,
    installed: bool,
    /// Whether the host reads `.agents/skills` itself. Otherwise it gets a link or a copy.
    scans_real_copy: bool,
    /// The host's skills root, relative to the top of a project.
    project_dir: PathBuf,
    personal_dir: Option<PathBuf>,
}

pub(super) fn list(process: &Process) -> Reply {
    roots::with_surroundings(process, |around| {
        let row = |host: &Host| Row {
            id: host.id,
            installed: host.is_installed(around),
            scans_real_copy: host.scans_shared_folder(),
            project_dir: host.project_root("".as_ref()),
            personal_dir: host.personal_root(around),
        };
        Reply::new(Table { hosts: HOSTS.iter().map(row).collect() }, None)
    })
}

impl Report for Table {
    fn show(&self, page: &mut Page) {
        page.line(format_args!("{:25}  {:16}  personal folder", "agent", "project folder"));
        for Row { id, installed, project_dir, personal_dir, .. } in &self.hosts {
            let state = if *installed { "installed" } else { "absent" };
            let personal = personal_dir.clone().unwrap_or_default();
            let (project, personal) = (project_dir.display(), personal.display());
            page.line(format_args!("{id:14}  {state:9}  {project:16}  {personal}"));
        }
    }
}
