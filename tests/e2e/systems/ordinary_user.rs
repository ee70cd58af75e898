//! Folders that the user may not write. Where the tests run as root, `loopx` runs as the user
//! `nobody`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::bundle::{BUNDLED, CHECK, INSTALL, LEDGER, UNINSTALL, restorable, visible};
use crate::fixtures::versions::{ADD, assert_current, release, skill_files};
use crate::support::home::{CODEX_ROOT, Home, ROOT, binary};
use crate::support::needs::need;
use crate::support::tree::untouched;

const NOBODY: u32 = 65534;

struct User {
    home: Home,
    is_nobody: bool,
}

impl User {
    /// An ordinary user, who owns a home that holds `folders`.
    fn new(folders: &[&str]) -> Option<Self> {
        let home = Home::new();
        let is_nobody = home.path("").metadata().unwrap().uid() == 0;
        let user = Self { home, is_nobody };
        for folder in folders {
            fs::create_dir_all(user.home.path(folder)).unwrap();
        }
        // The user `nobody` may be unable to read the build folder, so copy the binary. `cp` does
        // it, since a file that this process wrote could still be busy.
        user.tool(Command::new("cp").arg(binary()).arg("loopx"));
        if is_nobody {
            user.home.set_mode("..", 0o755);
            user.tool(Command::new("chown").args(["-R", &NOBODY.to_string(), "."]));
        }
        let reaches_home = user.command("--version").output().is_ok();
        need("a temporary folder that any user can reach", reaches_home.then_some(user))
    }

    fn tool(&self, command: &mut Command) {
        assert!(command.current_dir(self.home.path("")).status().unwrap().success());
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(self.home.path("loopx"));
        command.args(line.split(' '));
        if self.is_nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    #[track_caller]
    fn json(&self, line: &str, code: i32) -> Value {
        self.home.run(self.command(line).arg("--json")).json(code)
    }
}

impl Drop for User {
    /// Makes the home writable again, so that it can be deleted.
    fn drop(&mut self) {
        self.tool(Command::new("chmod").args(["-R", "u+rwX", "."]));
    }
}

#[test]
fn a_writable_root_is_enough_without_a_writable_parent_or_home() {
    let Some(user) = User::new(&[ROOT, "pack"]) else {
        return;
    };
    let (home, root) = (&user.home, user.home.path(ROOT));
    let write_pack = |version| {
        user.home.set_mode("", 0o755);
        release(home, version);
        user.home.set_mode("", 0o555);
    };
    user.home.set_mode(".agents", 0o555);
    write_pack(1);
    assert_eq!(user.json(ADD, 1)["error_code"], "no_home");
    let add = format!("{ADD} --skills-dir {ROOT}");
    user.json(&add, 0);
    let first = restorable(&root);
    write_pack(2);
    user.json(&add, 0);
    assert_current(home);
    assert_eq!(skill_files(&root).len(), 3);
    user.json("skills rollback", 0);
    assert_eq!(restorable(&root), first);

    user.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    user.json(CHECK, 0);
    user.json(UNINSTALL, 0);
    assert_eq!(skill_files(&root).len(), 3);
}

#[test]
fn without_a_writable_home_a_sync_of_the_real_root_works() {
    let Some(user) = User::new(&[]) else { return };
    release(&user.home, 1);
    user.json(ADD, 0);
    user.home.delete(ROOT);
    assert!(!user.home.has(".local"));
    user.home.set_mode("", 0o555);
    user.json("skills sync --frozen", 0);
    assert_current(&user.home);
}

#[test]
fn without_a_writable_home_an_install_goes_on_and_retires_nothing() {
    let Some(user) = User::new(&[ROOT, CODEX_ROOT]) else {
        return;
    };
    user.home.set_mode("", 0o555);
    user.json(INSTALL, 0);
    let result = user.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    assert_eq!(result["skill_reconciliation"]["skipped"], json!(BUNDLED));
    assert_eq!(visible(&user.home.path(ROOT)), BUNDLED);
}

#[test]
fn a_root_that_cannot_be_created_or_written_is_named() {
    for folder in [".codex", CODEX_ROOT] {
        let Some(user) = User::new(&[folder]) else {
            return;
        };
        user.home.set_mode(folder, 0o555);
        let before = untouched(&user.home.path(".codex"));
        let result = user.json(INSTALL, 1);
        assert_eq!(result["error_code"], "permission_denied");
        let root = user.home.path(CODEX_ROOT);
        assert!(result["error"].as_str().unwrap().contains(root.to_str().unwrap()), "{result:#}");
        assert_eq!(untouched(&user.home.path(".codex")), before);
    }
}

#[test]
fn another_root_that_is_closed_does_not_stop_the_install() {
    for closed in [".agents", ROOT] {
        let Some(user) = User::new(&[ROOT]) else {
            return;
        };
        user.home.set_mode(closed, 0);
        assert_eq!(user.json(INSTALL, 0)["after"]["ready"], true);
        user.json(CHECK, 0);
    }
}

#[test]
fn a_skill_with_an_unreadable_file_is_preserved() {
    let Some(user) = User::new(&[]) else { return };
    user.json(INSTALL, 0);
    user.home.set_mode(".codex/skills/loopx/SKILL.md", 0);
    assert_eq!(user.json("doctor", 0)["skill_readback"]["digest_mismatches"], json!(["loopx"]));
    assert_eq!(user.json(UNINSTALL, 1)["result"]["preserved_modified"], json!(["loopx"]));
}

#[test]
fn a_ledger_that_may_not_be_read_is_not_taken_for_a_broken_one() {
    let Some(user) = User::new(&[]) else { return };
    user.json(INSTALL, 0);
    user.home.set_mode(LEDGER, 0);
    let result = user.json(&format!("{INSTALL} --force"), 1);
    assert_eq!(result["error_code"], "permission_denied");
    assert_eq!(user.json("doctor", 1)["error"], result["error"]);
}

#[test]
fn a_read_only_skill_is_named_before_anything_is_staged() {
    let Some(user) = User::new(&[ROOT]) else {
        return;
    };
    release(&user.home, 1);
    user.json(ADD, 0);
    release(&user.home, 2);
    user.home.set_mode(".agents/skills/tea", 0o555);
    let before = untouched(&user.home.path(""));
    let error = user.home.short(&user.json(ADD, 1)["error"]);
    assert!(error.starts_with("cannot write to `~/.agents/skills/tea`"), "{error}");
    assert_eq!(untouched(&user.home.path("")), before);
}

#[test]
fn a_backup_that_cannot_be_deleted_does_not_keep_the_others() {
    let Some(user) = User::new(&[ROOT]) else {
        return;
    };
    for version in 1..=2 {
        release(&user.home, version);
        user.json(ADD, 0);
    }
    user.home.set_mode(".agents/.loopx-work/skills/1", 0o555);
    let generations = &user.json("skills prune", 0)["generations"];
    assert_eq!(
        [&generations[0]["status"], &generations[1]["status"]],
        ["preserved_unwritable", "removed"]
    );
}
