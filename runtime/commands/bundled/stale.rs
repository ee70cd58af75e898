//! Telling a person that a package manager has moved the binary without its skills.

use std::io::{self, IsTerminal};
use std::path::Path;

use loopx_installer::bundled;

use super::hints::Hints;
use super::output::{INFO, Page, ticked};
use super::roots;
use crate::BUILD;
use crate::process::Process;

/// One line on stderr, and only on a terminal, so that it costs a program nothing.
pub(super) fn note(process: &Process) {
    // A canary's version is meant to differ.
    let name = process.arguments.first().and_then(|program| Path::new(program).file_stem());
    if !io::stderr().is_terminal() || name.is_none_or(|name| name != "loopx") {
        return;
    }
    let codex = roots::codex_roots(process);
    let installed =
        codex.default_root().and_then(|root| Some((root, bundled::installed_version(root)?)));
    if let Some((root, version)) = installed.filter(|(_, version)| version != BUILD.version) {
        let command = Hints::new(process, false).command(&["hook", "post-upgrade"]);
        let mut page = Page::default();
        page.labelled(
            INFO,
            "note:",
            format_args!(
                " the skills in {} are from loopx {version}; to refresh them: `{command}`",
                ticked(root)
            ),
        );
        page.to_stderr();
    }
}
