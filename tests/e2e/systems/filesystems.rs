//! The filesystems that users really have.

use std::fs;

use serde_json::json;
use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{
    BUNDLED, CHECK, COUNT, INSTALL, UNINSTALL, installed, lines, restorable, visible,
};
use crate::fixtures::versions::{
    ADD, SKILLS, assert_current, before_an_upgrade, release, skill_files,
};
use crate::support::home::{CODEX_ROOT, Home, ROOT, statuses};
use crate::support::mounts::Mount;
use crate::support::tree::untouched;

/// Starts with version 1 installed. Upgrades, forces over an edit and removes, and rolls each back.
fn upgrade_force_remove_and_roll_back(home: &Home) {
    let root = home.path(ROOT);
    let step = |line: &str, expected: &str, skills: usize| {
        let result = home.json(line, 0);
        assert_eq!(statuses(&result), expected, "{line}");
        assert_eq!(result.get("notices"), None, "{line}");
        assert_eq!(skill_files(&root).len(), skills, "{line}");
        restorable(&root)
    };
    let first = restorable(&root);
    step(ADD, "cocoa updated, coffee updated, tea updated", 3);
    step(ADD, "cocoa unchanged, coffee unchanged, tea unchanged", 3);
    home.json("skills verify", 0);
    assert_eq!(visible(&root.join("tea/recipes")), ["2.md"]);

    home.write(".agents/skills/tea/recipes/mine.md", "Mine.");
    let edited = restorable(&root);
    let forced =
        step("skills add pack --force", "cocoa unchanged, coffee unchanged, tea updated", 3);
    step("skills remove --all", "cocoa removed, coffee removed, tea removed", 0);
    let all = "cocoa restored, coffee restored, tea restored";
    assert_eq!(step("skills rollback", all, 3), forced);
    assert_eq!(step("skills rollback", "tea restored", 3), edited);
    fs::remove_file(root.join("tea/recipes/mine.md")).unwrap();
    assert_eq!(step("skills rollback", all, 3), first);
}

fn everything_works_on(mount: fn(&std::path::Path) -> Option<Mount>, at: &str) {
    let home = Home::new();
    let Some(_mount) = mount(&home.path(at)) else {
        return;
    };
    before_an_upgrade(&home);
    upgrade_force_remove_and_roll_back(&home);

    home.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    home.json(CHECK, 0);
    assert_eq!(
        home.json(&format!("{INSTALL} --cli-bin other"), 0)["installed"]["loopx"],
        "updated"
    );
    assert_eq!(home.json(INSTALL, 0)["changed"], false);
    assert_eq!(home.json(UNINSTALL, 0)["result"]["removed"], json!(BUNDLED));
    assert_eq!(skill_files(&home.path(ROOT)).len(), SKILLS.len());
}

#[test]
fn a_root_that_is_a_mount_point_keeps_its_work_inside_and_hidden() {
    everything_works_on(|at| Mount::tmpfs(at, 4096), ROOT);
}

#[test]
fn a_bind_mount_counts_as_a_mount_point() {
    everything_works_on(Mount::bind, ROOT);
}

#[test]
fn a_filesystem_without_exchange_works() {
    everything_works_on(Mount::bindfs, ".agents");
}

#[test]
fn a_copy_shares_its_blocks_where_the_filesystem_can() {
    let home = Home::new();
    let Some(_mount) = Mount::xfs(&home.path("disk")) else { return };
    home.skill("disk/pack/tea", "");
    let sizes = [("small", 100_000), ("large", 3_000_000)];
    for (name, size) in sizes {
        home.write(&format!("disk/pack/tea/{name}"), "a".repeat(size));
    }
    home.json("skills add disk/pack --skills-dir disk/skills", 0);
    for (name, size) in sizes {
        let extents =
            home.sh(&format!("/usr/sbin/filefrag -v disk/skills/tea/{name}")).exits(0).transcript();
        assert!(extents.contains("shared"), "{extents}");
        assert_eq!(home.read(&format!("disk/skills/tea/{name}")), "a".repeat(size));
    }
}

#[test]
fn ntfs_works() {
    everything_works_on(Mount::ntfs, ".agents");
}

#[test]
fn exfat_works_as_a_mount_point() {
    everything_works_on(Mount::exfat, ROOT);
}

#[test]
fn skills_in_a_lower_layer_can_be_changed() {
    let home = Home::new();
    before_an_upgrade(&home);
    let lower = untouched(&home.path(".agents"));
    let Some(mount) = Mount::overlay(&home.path(".agents")) else {
        return;
    };
    let refused =
        fs::rename(home.path(".agents/skills/tea"), home.path(".agents/tea")).unwrap_err();
    assert_eq!(refused.kind(), std::io::ErrorKind::CrossesDevices);
    upgrade_force_remove_and_roll_back(&home);
    drop(mount);
    assert_eq!(untouched(&home.path(".agents")), lower);
}

#[test]
fn skills_in_a_lower_layer_can_be_uninstalled() {
    let home = installed();
    let Some(_mount) = Mount::overlay(&home.path(".codex")) else {
        return;
    };
    assert_data_eq!(
        home.loopx(UNINSTALL).exits(0).transcript(),
        format!(
            "\
exit 0
--- stdout
{}
`~/.codex/skills`: {COUNT} removed
--- stderr
",
            lines("removed *", &[])
        )
    );
    assert_eq!(restorable(&home.path(CODEX_ROOT)), [].into());
}

#[test]
fn a_root_that_is_a_link_stays_one_and_works_beside_its_target() {
    let home = Home::new();
    fs::create_dir_all(home.path("dotfiles/agent-skills")).unwrap();
    home.link(ROOT, "../dotfiles/agent-skills");
    before_an_upgrade(&home);
    upgrade_force_remove_and_roll_back(&home);
    assert!(home.path(ROOT).is_symlink());
    assert_eq!(visible(&home.path("dotfiles/agent-skills")), SKILLS);
    assert!(home.path("dotfiles/.loopx-work/agent-skills").is_dir());
    assert!(!home.path(".agents/.loopx-work/skills").exists());
}

#[test]
fn a_root_that_is_a_dangling_link_is_refused() {
    let home = Home::new();
    home.link(CODEX_ROOT, "../unplugged/skills");
    let before = untouched(&home.path(""));
    assert_data_eq!(
        home.loopx(INSTALL).exits(1).transcript(),
        str![[r"
exit 1
--- stdout
--- stderr
error: `~/.codex/skills` is a link to something that does not exist
hint: fix that path, or name another folder with `--skills-dir`

"]]
    );
    assert_eq!(untouched(&home.path("")), before);
}

/// Frees a page at a time, so that each write of the upgrade in turn is the one that fails.
#[test]
fn a_full_disk_leaves_the_old_skills_whole_until_there_is_room() {
    let home = Home::new();
    let Some(_mount) = Mount::tmpfs(&home.path(".agents"), 2048) else {
        return;
    };
    before_an_upgrade(&home);
    let old = crate::support::tree::contents(&home.path(".agents"));
    let ballast = home.path(".agents/ballast");
    fs::write(&ballast, vec![1; 4 << 20]).unwrap_err();
    let ballast = fs::File::options().write(true).open(ballast).unwrap();

    let mut failures = 0;
    while let run = home.loopx("skills add pack --json")
        && !run.output.status.success()
    {
        assert_eq!(run.json(1)["error_code"], "disk_full");
        let mut now = crate::support::tree::contents(&home.path(".agents"));
        now.remove(std::path::Path::new("ballast"));
        assert_eq!(now, old);
        ballast.set_len(ballast.metadata().unwrap().len() - 4096).unwrap();
        failures += 1;
    }
    assert!(failures > 2 * SKILLS.len(), "{failures}");
    assert_current(&home);
}

#[test]
fn a_read_only_root_serves_reads_and_runs_with_nothing_to_do() {
    let home = Home::new();
    home.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    release(&home, 1);
    home.json(ADD, 0);
    let Some(_mount) = Mount::read_only(&home.path(ROOT)) else {
        return;
    };
    for line in [
        CHECK,
        INSTALL,
        ADD,
        "doctor",
        "skills list",
        "skills verify",
        "skills remove --all --dry-run",
    ] {
        home.json(line, 0);
    }

    release(&home, 2);
    let before = untouched(&home.path(""));
    assert_data_eq!(
        home.loopx(ADD).transcript(),
        str![[r"
exit 1
--- stdout
--- stderr
error: cannot write to `~/.agents/skills`: Read-only file system (os error 30)
hint: get access to that path, then try again: `loopx skills add pack`

"]]
    );
    for line in [UNINSTALL, "skills remove tea", "skills rollback"] {
        assert_eq!(home.json(line, 1)["error_code"], "permission_denied");
    }
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn copies_in_a_read_only_root_are_reported_and_not_retired() {
    let home = installed();
    let Some(_mount) = Mount::read_only(&home.path(".codex")) else {
        return;
    };
    let result = home.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    assert_eq!(result["skill_reconciliation"]["skipped"], json!(BUNDLED));
    home.json(CHECK, 0);
}

#[test]
fn skills_move_between_roots_on_two_filesystems_and_back() {
    let home = installed();
    let Some(_mount) = Mount::tmpfs(&home.path(ROOT), 4096) else {
        return;
    };
    let before = restorable(&home.path(CODEX_ROOT));
    home.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    assert_eq!(restorable(&home.path(CODEX_ROOT)), [].into());
    home.json("skills rollback", 0);
    assert_eq!(restorable(&home.path(CODEX_ROOT)), before);
    assert_eq!(skill_files(&home.path(ROOT)).len(), 0);
}
