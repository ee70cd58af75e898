//! Telling a person that a package manager has moved the binary without its skills.

use std::io::{self, IsTerminal};

use loopx_installer::bundled;

use crate::context::Context;
use crate::settings::{BUILD, roots};
use crate::ui::{Page, ticked};

/// Says that the skills are from another version. It checks only on a terminal, to spare scripts.
pub(crate) fn note_if_stale(context: &Context<'_>) {
    // A canary's version is meant to differ.
    if !io::stderr().is_terminal() || context.process.program_name() != Some("loopx") {
        return;
    }
    let codex = roots::personal(context.process).codex;
    let installed =
        codex.default_root().and_then(|root| Some((root, bundled::installed_version(root)?)));
    if let Some((root, version)) = installed.filter(|(_, version)| version != BUILD.version) {
        let command = context.hints().command(&["hook", "post-upgrade"]);
        let mut page = Page::default();
        let stale = format!("the skills in {} are from loopx {version}", ticked(root));
        page.note(format_args!("{stale}; to refresh them: `{command}`"));
        page.to_stderr();
    }
}
