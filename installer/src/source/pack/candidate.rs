//! A folder that holds a `SKILL.md`, and what that file says.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::{self, FILE_NAME, SkillFile, Unusable};
use loopx_manifests::{Digest, RelPath, SkillId};

use super::{Boundary, Refused};
use crate::{Limit, Notice, SourceError};

/// How much of a `SKILL.md` is held in memory. A longer one is streamed, and cannot be repaired.
const READ_LIMIT: u64 = 2 << 20;

#[derive(Debug, Default)]
pub(in crate::source) struct Candidate {
    /// The folder's path in the source. Any part of it may be a link.
    pub(in crate::source) inner: PathBuf,
    /// The `SKILL.md`, in the letter case that it has on disk.
    pub(super) file_name: OsString,
    /// The nearest skill that holds this one, other than the folder where the search began.
    pub(super) holder: Option<PathBuf>,
    pub(in crate::source) id: Option<SkillId>,
    /// The name that it has in a lock file of version 1, which knows only ASCII.
    pub(super) ascii_id: Option<SkillId>,
    /// The `name` in its front matter.
    pub(super) declared: Option<String>,
    pub(in crate::source) description: Option<String>,
    pub(super) is_internal: bool,
    /// The digest of its `SKILL.md`, whatever the line ends.
    pub(super) digest: Option<Digest>,
    /// The text to install, where that differs from the file.
    pub(super) repaired: Option<String>,
    pub(super) remarks: Vec<Notice>,
    /// Why it cannot be installed.
    pub(super) fault: Option<SourceError>,
}

impl Candidate {
    pub(super) fn read(boundary: &Boundary<'_>, inner: &Path, file_name: &OsString) -> Self {
        let folder_name =
            inner.file_name().map_or(boundary.own_name.as_str().into(), |it| it.to_string_lossy());
        let mut candidate = Self {
            inner: inner.to_owned(),
            file_name: file_name.clone(),
            id: SkillId::from_any_name(&folder_name),
            ascii_id: SkillId::from_folder_name(&folder_name),
            ..Self::default()
        };
        candidate.fault = candidate.read_file(boundary).err();
        candidate
    }

    fn skill_file(&self, boundary: &Boundary<'_>) -> PathBuf {
        boundary.at(&self.inner).join(&self.file_name)
    }

    /// Whether a lock file may know it as `id`, where it lies at that entry's path. A skill that
    /// declares no usable name is known by its path alone.
    pub(super) fn may_be(&self, id: &SkillId) -> bool {
        let is_named = self.declared.as_ref().is_some_and(|it| it.parse::<SkillId>().is_ok());
        self.fault.is_some() || !is_named || self.answers_to(id)
    }

    /// Whether we, an older loopx or Vercel's `skills` would install it as `id`.
    pub(super) fn answers_to(&self, id: &SkillId) -> bool {
        [&self.id, &self.ascii_id].into_iter().flatten().any(|own| own == id)
            || self.declared.as_deref().and_then(SkillId::from_any_name).as_ref() == Some(id)
    }

    /// Whether its folder has its name.
    pub(super) fn lies_by_name(&self) -> bool {
        self.id.is_some() && self.folder_id() == self.id
    }

    pub(super) fn folder_id(&self) -> Option<SkillId> {
        SkillId::from_any_name(&self.inner.file_name()?.to_string_lossy())
    }

    /// Its place in the source; `None` at the top. One that is not Unicode has a `fault`.
    pub(in crate::source) fn path(&self) -> Option<RelPath> {
        RelPath::from_path(&self.inner)
    }

    pub(super) fn refused(self, boundary: &Boundary<'_>, error: SourceError) -> Refused {
        Refused { path: boundary.shown(&self.skill_file(boundary)), name: self.id, error }
    }

    fn read_file(&mut self, boundary: &Boundary<'_>) -> Result<(), SourceError> {
        let path = self.skill_file(boundary);
        let shown = boundary.shown(&path);
        let unusable =
            |reason: &str| SourceError::Unusable { path: shown.clone(), reason: reason.into() };
        let (head, is_whole) = read_head(boundary, &path)?;
        let file = match skill_file::read(&head) {
            Err(Unusable::TooLarge) => return Err(Limit::FrontMatter.passed_at(shown)),
            Err(cause) => return Err(unusable(&cause.to_string())),
            Ok(file) if !is_whole && !file.repairs.is_empty() => {
                return Err(unusable(
                    "it is too large to repair; save it as UTF-8 that starts with `---`",
                ));
            }
            Ok(file) => file,
        };
        self.remark_on(&file, &path, &shown);
        let named = file.name.as_ref().and_then(|name| name.parse::<SkillId>().ok());
        self.ascii_id = named.clone().filter(|id| id.as_str().is_ascii()).or(self.ascii_id.take());
        self.id = named.or(self.id.take()).or_else(|| SkillId::from_any_name(file.name.as_ref()?));
        self.is_internal = file.is_internal();
        self.digest =
            Some(loopx_manifests::FileRecord::of(file.text.as_bytes(), false).text_digest());
        (self.declared, self.description) = (file.name, file.description);
        self.repaired = (!file.repairs.is_empty()).then_some(file.text);
        if self.inner.to_str().is_none() {
            return Err(SourceError::NotUnicode(boundary.shown(&boundary.at(&self.inner))));
        }
        self.id
            .as_ref()
            .map(drop)
            .ok_or_else(|| unusable("neither its `name` nor its folder's has a letter or a digit"))
    }

    fn remark_on(&mut self, file: &SkillFile, path: &Path, shown: &Path) {
        let shown = shown.display();
        let mut repairs: Vec<_> = file.repairs.iter().map(ToString::to_string).collect();
        if self.file_name != FILE_NAME {
            repairs.push(format!("named it `{FILE_NAME}`"));
        }
        if path.is_symlink() {
            repairs.push("replaced the link by its content".into());
        }
        if !repairs.is_empty() {
            let message = format!("in the copy of `{shown}`: {}", repairs.join(", "));
            self.remarks.push(Notice::Note { message });
        }
        let mut warn = |message| self.remarks.push(Notice::Warning { message });
        for (key, value) in [("name", &file.name), ("description", &file.description)] {
            if value.is_none() {
                warn(format!("`{shown}` has no `{key}`, so some agents will not load it"));
            }
        }
        if file.name.as_ref().is_some_and(|name| name.chars().count() > 64) {
            warn(format!(
                "the `name` in `{shown}` is longer than 64 characters, so some agents will not load it"
            ));
        }
    }
}

/// The start of the `SKILL.md` at `path`, and whether that is the whole file.
fn read_head(boundary: &Boundary<'_>, path: &Path) -> Result<(Vec<u8>, bool), SourceError> {
    for link in path.parent().into_iter().chain([path]).filter(|path| path.is_symlink()) {
        boundary.follow(link)?;
    }
    let found = fs_err::metadata(path)?;
    if !found.is_file() {
        return Err(SourceError::Special(boundary.shown(path)));
    }
    let mut head = Vec::new();
    fs_err::File::open(path)?.take(READ_LIMIT).read_to_end(&mut head)?;
    let is_whole = found.len() <= READ_LIMIT;
    if let (false, Err(cut)) = (is_whole, str::from_utf8(&head))
        && cut.error_len().is_none()
    {
        head.truncate(cut.valid_up_to());
    }
    Ok((head, is_whole))
}
