//! Real signals, which strace delivers at each rename of a transaction in turn.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{BUNDLED, CHECK, INSTALL, installed, restorable, visible};
use crate::fixtures::versions::{ADD, SKILLS, assert_current, before_an_upgrade, skill_files};
use crate::support::home::{CODEX_ROOT, Home, ROOT, Run};
use crate::support::mounts::Mount;
use crate::support::needs::need_to_run;
use crate::support::tree::contents;

/// The renames before an upgrade of three skills commits: two journals, then two for each skill,
/// for the install record and for the lock file.
const RENAMES_BEFORE_COMMIT: usize = 12;

fn can_trace() -> bool {
    need_to_run(Command::new("strace").args(["-o", "/dev/null", "true"])).is_some()
}

fn signalled(home: &Home, line: &str, signal: &str, rename: usize) -> Run {
    let mut command = home.command("strace");
    command
        .args(["-o", "/dev/null", "-e"])
        .arg(format!("inject=renameat2:signal={signal}:when={rename}"));
    home.run(command.arg("loopx").args(line.split(' ')))
}

/// Runs `line` with a kill at that rename. Gives whether the run got far enough to be killed.
fn killed(home: &Home, line: &str, rename: usize) -> bool {
    let run = signalled(home, line, "KILL", rename);
    let killed = run.output.status.signal() == Some(9);
    if !killed {
        run.exits(0);
    }
    killed
}

#[test]
fn ctrl_c_or_sigterm_before_the_commit_restores_everything() {
    if !can_trace() {
        return;
    }
    for signal in ["INT", "TERM"] {
        let home = Home::new();
        before_an_upgrade(&home);
        let old = contents(&home.path(""));
        for rename in 1..=RENAMES_BEFORE_COMMIT {
            assert_data_eq!(
                signalled(&home, ADD, signal, rename).transcript(),
                str![[r"
exit 1
--- stdout
--- stderr
error: interrupted; nothing was changed
hint: to start again: `loopx skills add pack`

"]]
            );
            assert_eq!(contents(&home.path("")), old, "SIG{signal} at rename {rename}");
        }
        signalled(&home, ADD, signal, RENAMES_BEFORE_COMMIT + 1).exits(0);
        assert_current(&home);
    }
}

#[test]
fn a_kill_leaves_whole_skills_and_the_next_command_recovers() {
    if !can_trace() {
        return;
    }
    let home = Home::new();
    before_an_upgrade(&home);
    let each = |top: &str| SKILLS.map(|skill| contents(&home.path(top).join(skill)));
    let (old, new, before) = (each(ROOT), each("pack"), contents(&home.path("")));
    for rename in 2..=RENAMES_BEFORE_COMMIT + 1 {
        assert!(killed(&home, ADD, rename));
        for (index, found) in each(ROOT).iter().enumerate() {
            assert!([&old[index], &new[index]].contains(&found), "rename {rename}: {found:?}");
        }
        assert_eq!(home.json("doctor", 1)["checks"][0]["ok"], false);
        home.json("skills recover", 0);
        assert_eq!(contents(&home.path("")), before, "rename {rename}");
    }
    assert!(killed(&home, ADD, 4));
    assert_data_eq!(
        home.loopx(ADD).transcript(),
        str![[r"
exit 0
--- stdout
updated cocoa
updated coffee
updated tea
`~/.agents/skills`: 3 updated
`~/.agents/loopx-skills.lock`: written
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
--- stderr
note: undid an interrupted change in `~/.agents/skills`

"]]
    );
    assert_current(&home);
}

#[test]
fn a_kill_in_a_lower_layer_or_a_mount_point_is_recovered() {
    if !can_trace() {
        return;
    }
    for (mount, at) in [(Mount::overlay as fn(&_) -> _, ".agents"), (Mount::bind, ROOT)] {
        for rename in 1.. {
            let home = Home::new();
            before_an_upgrade(&home);
            let Some(_mount) = mount(&home.path(at)) else {
                return;
            };
            if !killed(&home, ADD, rename) {
                assert!(rename > RENAMES_BEFORE_COMMIT + 1);
                break;
            }
            home.json(ADD, 0);
            assert_current(&home);
            assert_eq!(skill_files(&home.path(ROOT)).len(), SKILLS.len(), "rename {rename}");
        }
    }
}

#[test]
fn a_kill_while_skills_move_between_roots_leaves_them_in_one() {
    if !can_trace() {
        return;
    }
    let mut homes_of_the_skills = Vec::new();
    for rename in 1.. {
        let home = installed();
        let old = restorable(&home.path(CODEX_ROOT));
        if !killed(&home, &format!("{INSTALL} --skills-dir {ROOT}"), rename) {
            break;
        }
        let result = home.json(INSTALL, 0);
        let (here, other) = if result["skills_dir"] == serde_json::json!(home.path(ROOT)) {
            (ROOT, CODEX_ROOT)
        } else {
            assert_eq!(restorable(&home.path(CODEX_ROOT)), old, "rename {rename}");
            (CODEX_ROOT, ROOT)
        };
        assert_eq!(visible(&home.path(here)), BUNDLED, "rename {rename}");
        assert_eq!(restorable(&home.path(other)), [].into(), "rename {rename}");
        home.json(CHECK, 0);
        homes_of_the_skills.push(here);
    }
    homes_of_the_skills.dedup();
    assert_eq!(homes_of_the_skills, [CODEX_ROOT, ROOT]);
}
