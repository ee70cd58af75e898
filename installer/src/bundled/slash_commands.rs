//! The Python LoopX's slash commands, which have the names of our generated skills.
//!
//! Its manifest does not list them. A comment in `SKILL.md` marks each, and no digest tells
//! whether it was edited, so one that is adopted is always kept as a backup.

use loopx_manifests::skill_file;

use crate::state::{Examined, RootState, Standing};
use crate::tree::{Found, read_stored};

const MARK: &str = "<!-- loopx-managed-slash-command:";

pub(super) fn is_references(state: &RootState, entry: &Examined) -> bool {
    let file = state.path(&entry.id).join(skill_file::FILE_NAME);
    matches!(entry.standing, Standing::Unmanaged | Standing::Edited(_))
        && matches!(entry.seen.found, Found::Tree(_))
        && file.is_file()
        && read_stored(&file).is_ok_and(|text| {
            text.split(|&byte| byte == b'\n').any(|line| line.starts_with(MARK.as_bytes()))
        })
}
