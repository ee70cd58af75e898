//! Reading the skill in Ego's bundle.

use std::path::{Path, PathBuf};

use loopx_manifests::ego::MARKER_FILE;
use loopx_manifests::skill_file::{self, FILE_NAME};

use super::SKILL;
use crate::engine::Attachment;
use crate::tree::WantedTree;
use crate::{Error, source};

#[derive(Debug)]
pub(super) struct Vendor {
    /// The skill's folder, with links resolved.
    pub(super) folder: PathBuf,
    pub(super) tree: WantedTree,
    /// The text of its `SKILL.md`.
    pub(super) text: String,
}

#[derive(Debug)]
pub(super) enum Fault {
    Unavailable,
    Invalid(String),
}

impl Vendor {
    pub(super) fn read(link: &Path) -> Result<Self, Fault> {
        let folder = loopx_platform::resolve(link).map_err(|_| Fault::Unavailable)?;
        let file =
            Some(folder.join(FILE_NAME)).filter(|file| file.is_file()).ok_or(Fault::Unavailable)?;
        let raw = fs_err::read_to_string(file).map_err(|_| Fault::Unavailable)?;
        let invalid = |why: &dyn std::fmt::Display| Fault::Invalid(why.to_string());
        let skill = skill_file::read(raw.as_bytes())
            .map_err(|cause| invalid(&format_args!("in its `{FILE_NAME}`, {cause}")))?;
        if skill.name.as_deref() != Some(SKILL) {
            return Err(invalid(&format_args!("its `{FILE_NAME}` does not say `name: {SKILL}`")));
        }
        if folder.join(MARKER_FILE).symlink_metadata().is_ok() {
            return Err(invalid(&"it is itself a managed copy"));
        }
        let tree = source::read_folder(&folder).map_err(|cause| invalid(&cause))?;
        Ok(Self { folder, tree, text: skill.text })
    }

    /// A check that fails the transaction if Ego upgrades while its files are being copied.
    pub(super) fn guard(self, link: PathBuf) -> Attachment {
        let entry = link.clone();
        let is_same = move |now: Self| {
            now.folder == self.folder
                && now.text == self.text
                && now.tree.records() == self.tree.records()
        };
        let check = move || {
            Self::read(&link)
                .is_ok_and(&is_same)
                .then_some(())
                .ok_or_else(|| Error::SourceChanged(link.clone()))
        };
        Attachment::Guard { entry, check: Box::new(check) }
    }
}
