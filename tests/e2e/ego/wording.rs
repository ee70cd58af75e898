//! What people read about Ego's skill.

#![cfg(unix)]

use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{COUNT, INSTALL, lines};
use crate::fixtures::ego_home::{
    BUNDLE, PERSONAL, SHARED, VENDOR, link, refreshed, ship, with_ego,
};
use crate::support::home::Home;

/// The commands, each with what it printed.
fn dialogue(home: &Home, lines: &[&str]) -> String {
    let say = |flags| {
        let line = format!("workflow-skills {flags}");
        format!("$ {}\n{}", line.trim_end(), home.loopx(&line).transcript())
    };
    lines.iter().map(say).collect()
}

#[test]
fn a_refresh_and_a_restore() {
    let Some(home) = with_ego(&[PERSONAL, SHARED]) else { return };
    assert_data_eq!(
        dialogue(&home, &["--install", ""]),
        format!(
            "\
$ workflow-skills --install
exit 0
--- stdout
{}
refreshed ego-browser: Ego's skill now has the LoopX policy; install again after Ego upgrades
  and its alias `~/.agents/skills/ego-browser`
`~/.codex/skills`: {COUNT} created
--- stderr
$ workflow-skills
exit 0
--- stdout
unchanged ego-browser: the copy of Ego's skill is current, and has the LoopX policy
`~/.codex/skills` is ready: the bundled skills on disk match this version
--- stderr
",
            lines("created *", &[])
        )
    );
    ship(&home, 2);
    assert_data_eq!(
        dialogue(&home, &["", "--install", "--uninstall"]),
        format!(
            "\
$ workflow-skills
exit 0
--- stdout
would refresh ego-browser: Ego's skill needs a refresh to have the current LoopX policy
`~/.codex/skills` is ready, but an install is still required
hint: to install: `loopx workflow-skills --install --skills-dir ~/.codex/skills`
--- stderr
$ workflow-skills --install
exit 0
--- stdout
refreshed ego-browser: Ego's skill now has the LoopX policy; install again after Ego upgrades
`~/.codex/skills`: {COUNT} unchanged
--- stderr
$ workflow-skills --uninstall
exit 0
--- stdout
{}
restored ego-browser: Ego's own link is back in place
  and its alias `~/.agents/skills/ego-browser`
`~/.codex/skills`: {COUNT} removed
--- stderr
",
            lines("removed *", &[])
        )
    );
}

#[test]
fn an_edited_copy() {
    let Some(home) = refreshed() else { return };
    home.write(&format!("{PERSONAL}/notes.md"), "Mine.");
    assert_data_eq!(
        dialogue(&home, &["--install", "--uninstall", "--uninstall --force"]),
        format!("\
$ workflow-skills --install
exit 0
--- stdout
preserved ego-browser: `~/.codex/skills/ego-browser` has local edits, so it was left as it is
  hint: to move yours to a backup and go ahead: `loopx workflow-skills --install --force --skills-dir ~/.codex/skills`
`~/.codex/skills`: {COUNT} unchanged
--- stderr
$ workflow-skills --uninstall
exit 1
--- stdout
{}
preserved ego-browser
`~/.codex/skills`: {COUNT} removed
--- stderr
error: `~/.codex/skills/ego-browser` has local edits, so it was left as it is
hint: to uninstall, and move that copy to a backup: `loopx workflow-skills --uninstall --force --skills-dir ~/.codex/skills`
$ workflow-skills --uninstall --force
exit 0
--- stdout
restored ego-browser: Ego's own link is back in place
  and its alias `~/.agents/skills/ego-browser`
saved the previous `ego-browser` as a backup at `~/.codex/.loopx-work/skills/3/ego-browser`
--- stderr
", lines("removed *", &[]))
    );
}

#[test]
fn a_source_that_is_broken_or_gone() {
    let Some(home) = refreshed() else { return };
    link(&home, &format!("{BUNDLE}/lost"), "nowhere");
    assert_data_eq!(
        dialogue(&home, &["--install"]),
        format!("\
$ workflow-skills --install
exit 1
--- stdout
skipped ego-browser
`~/.codex/skills`: {COUNT} unchanged
--- stderr
error: Ego's skill at `~/.local/share/ego/ego-skills` cannot be used: the link `~/Ego.app/skill/lost` leads to nothing
hint: start or reinstall Ego, so that it fixes its skill, then try again
")
    );
    home.delete(BUNDLE);
    assert_data_eq!(
        dialogue(&home, &["--install", "--uninstall --force"]),
        format!("\
$ workflow-skills --install
exit 0
--- stdout
skipped ego-browser: Ego's skill at `~/.local/share/ego/ego-skills` is gone or cannot be read
  hint: to uninstall, and move that copy to a backup: `loopx workflow-skills --uninstall --force --skills-dir ~/.codex/skills`
`~/.codex/skills`: {COUNT} unchanged
--- stderr
$ workflow-skills --uninstall --force
exit 0
--- stdout
{}
removed ego-browser: Ego has no skill to link to, so the copy was moved to a backup
  and its alias `~/.agents/skills/ego-browser`
saved the previous `ego-browser` as a backup at `~/.codex/.loopx-work/skills/2/ego-browser`
`~/.codex/skills`: {COUNT} removed
--- stderr
", lines("removed *", &[]))
    );
}

#[test]
fn entries_that_are_not_ours() {
    let Some(home) = with_ego(&[]) else { return };
    home.json(INSTALL, 0);
    home.skill(SHARED, "As a newer Ego installs it.");
    assert_data_eq!(
        dialogue(&home, &[""]),
        str![[r#"
$ workflow-skills
exit 0
--- stdout
preserved ego-browser: `~/.agents/skills/ego-browser` is a real folder, Ego's or yours; newer Ego builds install one, and it works without the LoopX policy
`~/.codex/skills` is ready: the bundled skills on disk match this version
--- stderr

"#]]
    );
    link(&home, PERSONAL, "dotfiles");
    assert_data_eq!(
        dialogue(&home, &[""]),
        str![[r#"
$ workflow-skills
exit 0
--- stdout
preserved ego-browser: `~/.codex/skills/ego-browser` is a link that leads to nothing
  hint: to get the policy, move it away and let Ego make its link again, then install
`~/.codex/skills` is ready: the bundled skills on disk match this version
--- stderr

"#]]
    );
    link(&home, ".codex/skills/.ego-browser.loopx-previous.7", VENDOR);
    assert_data_eq!(
        dialogue(&home, &[""]),
        str![[r#"
$ workflow-skills
exit 1
--- stdout
skipped ego-browser
`~/.codex/skills` is ready: the bundled skills on disk match this version
--- stderr
error: the `loopx` Python package was interrupted, and left the original of `~/.codex/skills/ego-browser` at `~/.codex/skills/.ego-browser.loopx-previous.7`
hint: move the original back into place, or out of the skills folder, then try again

"#]]
    );
}
