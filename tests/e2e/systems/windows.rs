//! What only Windows does: its paths, and programs that keep a folder from moving.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::json;
use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{BUNDLED, INSTALL, restorable, visible};
use crate::fixtures::versions::{ADD, assert_current, before_an_upgrade, release};
use crate::support::home::{HOME_VARIABLE, Home, ROOT, statuses};
use crate::support::tree::contents;

const SHARE_READ_AND_WRITE: u32 = 3;
const OPEN_FOLDERS: u32 = 0x0200_0000;

/// Holds `folder` open, as a terminal does with its current folder.
fn stand_in(folder: &Path) -> File {
    let mut options = File::options();
    options.read(true).share_mode(SHARE_READ_AND_WRITE).custom_flags(OPEN_FOLDERS);
    options.open(folder).unwrap()
}

fn verbatim(path: &Path) -> String {
    format!(r"\\?\{}", path.display())
}

#[test]
fn a_folder_in_use_is_named_and_every_skill_stays_old() {
    let home = Home::new();
    before_an_upgrade(&home);
    let old = contents(&home.path(".agents"));
    // `tea` is the last of the three skills, so two have been replaced when it fails.
    let terminal = stand_in(&home.path(".agents/skills/tea"));
    assert_data_eq!(
        home.loopx(ADD).transcript(),
        str![[r"
exit 1
--- stdout
--- stderr
error: cannot move `~/.agents/skills/tea` to `~/.agents/.loopx-work/skills/2/tea`: another program is using `~/.agents/skills/tea`, or something in it
hint: close the editor, terminal or agent that uses it, then try again: `loopx skills add pack`

"]]
    );
    assert_eq!(contents(&home.path(".agents")), old);
    drop(terminal);
    home.json(ADD, 0);
    assert_current(&home);
}

#[test]
fn a_run_that_is_killed_half_way_is_undone_by_the_next() {
    let home = Home::new();
    before_an_upgrade(&home);
    let old = restorable(&home.path(ROOT));
    let terminal = stand_in(&home.path(".agents/skills/tea"));
    let mut run = home.loopx_command(ADD).spawn().unwrap();
    while !home.has(".agents/skills/coffee/recipes/2.md") {
        assert_eq!(run.try_wait().unwrap(), None);
    }
    run.kill().unwrap();
    run.wait().unwrap();
    drop(terminal);
    assert_eq!(home.json("skills verify", 1)["error_code"], "recovery_pending");
    home.json("skills recover", 0);
    assert_eq!(restorable(&home.path(ROOT)), old);
}

#[test]
fn a_file_that_cannot_be_read_for_another_program_is_not_taken_for_an_edit() {
    let home = Home::new();
    before_an_upgrade(&home);
    let file = home.path(".agents/skills/tea/SKILL.md");
    let _editor = File::options().read(true).share_mode(0).open(file).unwrap();
    let refusal = home.json("skills add pack --force", 1);
    assert_eq!(refusal["error_code"], "in_use");
    assert!(home.short(&refusal["error"]).ends_with("using `~/.agents/skills/tea/SKILL.md`"));
}

#[test]
fn no_path_is_shown_or_stored_with_the_verbatim_prefix() {
    let deep = ["a folder with a long name"; 12].join("/");
    for profile in ["Users/Zoë Q", &deep] {
        let home = Home::new();
        release(&home, 1);
        let root = home.path(&format!("{profile}/.claude/skills"));
        let run = |line: &str, more: &[&str]| {
            let mut command = home.loopx_command(&format!("--json {line}"));
            command.env(HOME_VARIABLE, verbatim(&home.path(profile))).args(more);
            let result = home.run(&mut command).json(0);
            assert!(!result.to_string().contains(r"\\?\\"), "{result:#}");
            result
        };
        let there = ["--skills-dir", &verbatim(&root)];
        let installed = run(INSTALL, &there);
        assert_eq!(installed["skills_dir"], json!(root));
        assert_eq!(visible(&root), BUNDLED);
        run("skills add", &[&verbatim(&home.path("pack")), there[0], there[1]]);
        run("skills verify", &there);
        assert_eq!(run("doctor --agent-type claude-code", &[])["skill_readback"]["ready"], true);
        assert!(!format!("{:?}", contents(&home.path(""))).contains(r"\\?\\"));
        run("skills rollback", &there);
        home.paste(&installed["rollback_command"]);
        assert_eq!(visible(&root), [""; 0]);
    }
}

#[test]
fn read_only_files_are_replaced_restored_and_pruned() {
    let home = Home::new();
    before_an_upgrade(&home);
    let file = home.path(".agents/skills/tea/SKILL.md");
    let mut permissions = fs::metadata(&file).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&file, permissions).unwrap();
    home.json(ADD, 0);
    home.json("skills rollback", 0);
    assert!(fs::metadata(&file).unwrap().permissions().readonly());
    home.json("skills prune --all", 0);
    // Only the installed versions' bases stay.
    let mut left = home.files(".agents/.loopx-work/skills");
    left.retain(|path| !path.starts_with("bases-v1/"));
    assert_eq!(left, [".gitignore"]);
}

/// A POSIX tool that writes to `nul` leaves such a file.
#[test]
fn a_file_named_as_a_device_is_an_edit_in_a_root_and_its_skill_is_skipped_in_a_source() {
    let home = Home::new();
    before_an_upgrade(&home);
    let plant = |folder| fs::write(verbatim(&home.path(folder)) + r"\nul", "").unwrap();
    plant(".agents/skills/tea");
    let upgrade = statuses(&home.json(ADD, 1));
    assert_eq!(upgrade, "cocoa updated, coffee updated, tea preserved_modified");
    plant("pack/tea");
    assert_eq!(
        home.short(&home.json(ADD, 0)["skipped"][0]["reason"]),
        "cannot install `~/pack/tea/nul` on this filesystem: the name `nul` is reserved for a device"
    );
}

#[test]
fn a_skill_named_as_a_device_is_refused() {
    let home = Home::new();
    home.write("pack/helper/SKILL.md", crate::support::home::skill_text("aux", ""));
    assert_eq!(
        home.refuses("add pack", "invalid_source"),
        "cannot install `~/pack/helper` on this filesystem: the name `aux` is reserved for a device"
    );
}
