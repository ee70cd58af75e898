//! What a project's `loopx.toml` and the personal one say about hosts.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use loopx_manifests::settings::{FILE_NAME, OwnHost, Settings};
use loopx_manifests::{FormatError, HostId, RelPath};

use super::table::host;
use super::{Evidence, HOSTS, Host, Personal, SHARED_FOLDER, SHARED_ROOT, Surroundings};
use crate::engine::WORK_FOLDER;
use crate::tree::{checkout_of, read_stored};
use crate::{PlaceProblem, Result};

/// The hosts that are known in one place, and those that its skills go to by default.
#[derive(Clone, Debug, Default)]
pub struct HostSettings {
    /// The hosts of one's own, each with whether this place's own file defines it.
    own: Vec<(&'static Host, bool)>,
    /// `None` where no file lists any.
    defaults: Option<Vec<HostId>>,
}

impl HostSettings {
    /// For the project at `top`, or else for the personal skills. The project's file wins.
    pub fn read(around: Surroundings<'_>, top: Option<&Path>) -> Result<Self> {
        let mut settings = Self::default();
        if let Some(home) = around.home {
            settings.take(&home.join(SHARED_FOLDER).join(FILE_NAME), true, top.is_none())?;
        }
        if let Some(top) = top {
            settings.take(&project_file(top), false, true)?;
        }
        Ok(settings)
    }

    pub fn all(&self) -> impl Iterator<Item = &'static Host> {
        HOSTS.iter().chain(self.own.iter().map(|(host, _)| *host))
    }

    pub fn find(&self, id: &str) -> Option<&'static Host> {
        self.all().find(|host| host.id == id)
    }

    /// Says that `id` is unknown, and which host was most likely meant.
    pub fn unknown(&self, id: &str) -> String {
        let ids = || self.all().map(|host| host.id);
        let holds = |known: &&str| known.split('-').any(|word| word == id);
        let meant = ids().find(holds).or_else(|| crate::error::closest(id, ids()));
        let meant = meant.map(|it| format!("; did you mean `{it}`?")).unwrap_or_default();
        format!("`{id}` is no agent that loopx knows{meant}")
    }

    /// Whether the settings give skills to `host`. `None` where they leave that open.
    pub(crate) fn wants(&self, host: &Host) -> Option<bool> {
        match &self.defaults {
            Some(listed) => Some(listed.iter().any(|id| id.as_str() == host.id)),
            None => self.own.iter().any(|(own, here)| *here && own.id == host.id).then_some(true),
        }
    }

    fn take(&mut self, path: &Path, is_personal: bool, is_of_place: bool) -> Result<()> {
        let unusable = |cause| PlaceProblem::Settings { path: path.to_owned(), cause };
        let malformed = |cause| unusable(FormatError::Malformed(cause));
        let file = match read_stored(path) {
            // A container may give us a home that we cannot look into.
            Err(error) if error.kind() == ErrorKind::NotFound || !path.exists() => return Ok(()),
            bytes => Settings::parse(&bytes?).map_err(unusable)?,
        };
        for (id, own) in &file.host {
            let defined = define(id, own, is_personal)
                .map_err(|cause| malformed(format!("in `[host.{id}]`, {cause}")))?;
            self.own.retain(|(host, _)| host.id != defined.id);
            self.own.push((defined, is_of_place));
        }
        if let Some(id) = file.hosts.iter().flatten().find(|id| self.find(id.as_str()).is_none()) {
            return Err(malformed(format!("in `hosts`, {}", self.unknown(id.as_str()))).into());
        }
        self.defaults = file.hosts.or(self.defaults.take());
        Ok(())
    }
}

/// A package of a monorepo that has no file of its own takes the nearest one above it.
fn project_file(top: &Path) -> PathBuf {
    let checkout = checkout_of(top).unwrap_or(top);
    let files = top.ancestors().take_while(|it| it.starts_with(checkout));
    files.map(|it| it.join(FILE_NAME)).find(|it| it.exists()).unwrap_or(top.join(FILE_NAME))
}

/// A row like those of the table, which live as long as the program.
fn define(id: &HostId, own: &OwnHost, is_personal: bool) -> Result<&'static Host, String> {
    if Host::find(id.as_str()).is_some() {
        return Err("loopx knows that agent already; give yours another id".into());
    }
    let personal = match own.personal.as_deref().map(|path| path.replace('\\', "/")) {
        None if own.project.is_none() => return Err("there is no `project` folder".into()),
        None => Personal::None,
        Some(_) if !is_personal => {
            return Err(format!(
                "`personal` lies outside the project, so only `~/{SHARED_FOLDER}/{FILE_NAME}` may set it"
            ));
        }
        Some(path) if Path::new(&path).is_absolute() => Personal::At(path.leak()),
        Some(path) => {
            let inner = path.strip_prefix("~/").and_then(folder_for_skills);
            Personal::At(
                inner.ok_or("`personal` must be an absolute path, or a folder under `~/`")?,
            )
        }
    };
    let outside = "`project` must be a folder inside the project, and not in `.git` or `.agents`";
    let project = own.project.as_deref().map(|it| folder_for_skills(it).ok_or(outside));
    let id = &*id.to_string().leak();
    Ok(Box::leak(Box::new(Host {
        project: project.transpose()?,
        personal,
        ignores_links: own.copy,
        evidence: Evidence::Settings,
        ..host(id, id, "", "")
    })))
}

/// `text` as a relative path, unless links there would change git's files or ours.
fn folder_for_skills(text: &str) -> Option<&'static str> {
    let text = text.replace('\\', "/");
    let path: RelPath = text.trim_start_matches("./").trim_end_matches('/').parse().ok()?;
    let lower = path.as_str().to_lowercase();
    let is_taken = lower.split('/').any(|name| [".git", WORK_FOLDER, "~"].contains(&name))
        || lower.contains(':')
        || Path::new(&lower).starts_with(SHARED_FOLDER) && lower != SHARED_ROOT;
    (!is_taken).then(|| &*path.to_string().leak())
}
