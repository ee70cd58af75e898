//! The `loopx.toml` files that hold in a place, and what they say about hosts.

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

/// One `loopx.toml`, as it was read.
pub(crate) struct SettingsFile {
    pub(crate) path: PathBuf,
    pub(crate) is_personal: bool,
    pub(crate) settings: Settings,
}

impl SettingsFile {
    /// The personal file, then each from the top of the git checkout down to the folder `top`.
    pub(crate) fn all(around: Surroundings<'_>, top: Option<&Path>) -> Result<Vec<Self>> {
        let mut paths = Vec::new();
        if let Some(top) = top {
            let checkout = checkout_of(top).unwrap_or(top);
            paths.extend(
                top.ancestors()
                    .take_while(|it| it.starts_with(checkout))
                    .map(|it| (it.to_owned(), false)),
            );
        }
        paths.extend(around.home.map(|home| (home.join(SHARED_FOLDER), true)));
        let mut files = Vec::new();
        for (folder, is_personal) in paths.into_iter().rev() {
            let path = folder.join(FILE_NAME);
            let settings = match read_stored(&path) {
                // A container may give us a home that we cannot look into.
                Err(error) if error.kind() == ErrorKind::NotFound || !path.exists() => continue,
                bytes => Settings::parse(&bytes?),
            };
            let settings =
                settings.map_err(|cause| PlaceProblem::Settings { path: path.clone(), cause })?;
            files.push(Self { path, is_personal, settings });
        }
        Ok(files)
    }
}

impl HostSettings {
    /// For the project at `top`, or else for the personal skills. The project's file wins.
    pub fn read(around: Surroundings<'_>, top: Option<&Path>) -> Result<Self> {
        Self::of(&SettingsFile::all(around, top)?, top.is_some())
    }

    /// A package of a monorepo takes its hosts from the nearest file.
    pub(crate) fn of(files: &[SettingsFile], is_project: bool) -> Result<Self> {
        let (mut settings, personal) = (Self::default(), files.first().filter(|it| it.is_personal));
        for file in personal.into_iter().chain(files.last().filter(|it| !it.is_personal)) {
            settings.take(file, file.is_personal != is_project)?;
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

    fn take(&mut self, from: &SettingsFile, is_of_place: bool) -> Result<()> {
        let SettingsFile { path, is_personal, settings: file } = from;
        let malformed = |cause| PlaceProblem::Settings {
            path: path.clone(),
            cause: FormatError::Malformed(cause),
        };
        for (id, own) in &file.host {
            let defined = define(id, own, *is_personal)
                .map_err(|cause| malformed(format!("in `[host.{id}]`, {cause}")))?;
            self.own.retain(|(host, _)| host.id != defined.id);
            self.own.push((defined, is_of_place));
        }
        if let Some(id) = file.hosts.iter().flatten().find(|id| self.find(id.as_str()).is_none()) {
            return Err(malformed(format!("in `hosts`, {}", self.unknown(id.as_str()))).into());
        }
        self.defaults = file.hosts.clone().or(self.defaults.take());
        Ok(())
    }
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
