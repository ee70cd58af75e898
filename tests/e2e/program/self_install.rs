//! `loopx self install` and `loopx self uninstall`.

use std::env::consts::EXE_SUFFIX;

use serde_json::Value;

use crate::support::home::{Home, binary};
use crate::support::tree::untouched;

fn launcher(name: &str) -> String {
    format!(".local/bin/{name}{EXE_SUFFIX}")
}

#[track_caller]
fn install(home: &Home, flags: &str, variables: &[(&str, &str)], code: i32) -> Value {
    let mut command = home.loopx_command(&format!("--json self install {flags}"));
    home.run(command.envs(variables.iter().copied())).json(code)
}

#[track_caller]
fn installed(home: &Home, name: &str, line: &str) -> Value {
    home.run(home.command(home.path(&launcher(name))).args(line.split(' ')).arg("--json")).json(0)
}

#[test]
fn a_dry_run_and_a_second_run_write_nothing() {
    let home = Home::new();
    let before = untouched(&home.path(""));
    assert_eq!(
        install(&home, "--promote --dry-run", &[], 0)["roots"][0]["skills"][0]["status"],
        "would_create"
    );
    assert_eq!(untouched(&home.path("")), before);
    assert_eq!(install(&home, "--promote", &[], 0)["changed"], true);
    assert_eq!(
        installed(&home, "loopx", "doctor")["skill_readback"]["integration_mode"],
        "fixed_install_script"
    );
    let before = untouched(&home.path(""));
    assert_eq!(install(&home, "--promote", &[], 0)["changed"], false);
    assert_eq!(untouched(&home.path("")), before);
    home.refuses("rollback --skills-dir .codex/skills", "release_transaction");
}

#[test]
fn the_launcher_is_replaced_while_it_runs() {
    let home = Home::new();
    install(&home, "--promote", &[], 0);
    // Appending bytes makes a different binary that still runs.
    let other = [fs_err::read(binary()).unwrap(), b"other".to_vec()].concat();
    home.write(&launcher("loopx"), &other);
    let release =
        install(&home, "--promote --dry-run", &[("LOOPX_ADOPT", "1")], 0)["release_id"].take();

    // The old launcher waits for this lock, and so is still running when it is replaced.
    home.skill("pack/tea", "1");
    home.skills("add pack", 0);
    let lock =
        loopx_platform::Lock::try_take(&home.path(".agents/skills/.loopx-workflow-skills.lock"))
            .unwrap();
    let mut waiting = home.command(home.path(&launcher("loopx")));
    let mut running = waiting
        .args(["skills", "add", "pack"])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let replaced = install(&home, "--refresh", &[("LOOPX_INSTALL_SKILL", "0")], 0);
    drop(lock);
    assert!(running.wait().unwrap().success());

    assert_eq!(replaced["release_id"], release);
    assert_eq!(
        fs_err::read(home.path(&launcher("loopx"))).unwrap(),
        fs_err::read(binary()).unwrap()
    );
    assert_eq!(fs_err::read(replaced["kept"][0]["backup_path"].as_str().unwrap()).unwrap(), other);
}

#[test]
fn a_canary_leaves_the_default_program_and_root_alone() {
    let home = Home::new();
    assert_eq!(install(&home, "--canary", &[], 0)["roots"], serde_json::json!([]));
    let workspace =
        [("LOOPX_SKILLS_DIR", "work/skills"), ("LOOPX_ENTRY_HOST_SURFACE", "ark-managed-agent")];
    assert_eq!(install(&home, "--canary", &workspace, 0)["promoted"], false);
    assert!(!home.has(&launcher("loopx")) && !home.has(".codex"));
    assert!(
        home.read("work/skills/loopx/SKILL.md")
            .contains("loopx-canary doctor --agent-type ark-managed-agent")
    );
    installed(&home, "loopx-canary", "workflow-skills --check --skills-dir work/skills");

    install(&home, "--canary", &[workspace[0], ("LOOPX_PROMOTE_DEFAULT", "1")], 0);
    assert!(
        home.read("work/skills/loopx/SKILL.md")
            .contains("`loopx doctor --agent-type ark-managed-agent")
    );
    assert_eq!(install(&home, "", &[("LOOPX_PROMOTE_DEFAULT", "maybe")], 2)["error_code"], "usage");
}

#[test]
fn a_runtime_of_an_app_touches_no_skill_when_it_is_updated_or_removed() {
    let home = Home::new();
    crate::fixtures::builds::install(
        &home,
        &crate::fixtures::builds::earlier(),
        loopx_manifests::readback::Owner::Cli,
    );
    let skills = untouched(&home.path(".codex"));
    install(&home, "--promote", &[("LOOPX_INSTALL_SKILL", "0")], 0);
    install(&home, "--refresh", &[], 0);
    home.json("self uninstall", 0);
    assert!(!home.has(&launcher("loopx")));
    assert_eq!(untouched(&home.path(".codex")), skills);
}

#[cfg(windows)]
#[test]
fn a_running_launcher_uninstalls_itself_and_names_what_is_left_of_it() {
    let home = Home::new();
    install(&home, "--promote", &[], 0);
    let left = installed(&home, "loopx", "self uninstall")["left"].take();
    assert!(!home.has(&launcher("loopx")) && !home.has(".codex"));
    assert!(home.short(&left[0]["path"]).starts_with("~/.local/bin/.loopx-work"), "{left:#}");
}

/// Runs only under Wine: anywhere else it would change the real user's registry.
#[cfg(windows)]
#[test]
fn the_path_setting_gains_the_folder_and_loses_it_again() {
    if std::env::var_os("CROSS_RIG_WINE").is_none() {
        return;
    }
    let home = Home::new();
    let is_there = || loopx_platform::user_path::contains(&home.path(".local/bin")).unwrap();
    install(&home, "--promote --add-to-user-path", &[], 0);
    assert!(is_there());
    home.json("self uninstall", 0);
    assert!(!is_there());
}

#[cfg(unix)]
mod posix {
    use super::*;
    use crate::support::tree::contents;

    #[test]
    fn uninstall_leaves_the_home_as_it_was() {
        for (shell, profile) in [
            ("bash", ".bash_profile"),
            ("zsh", ".zshenv"),
            ("fish", ".config/fish/conf.d/loopx.fish"),
            ("dash", ".profile"),
        ] {
            let home = Home::new();
            home.write(".claude/settings.json", "{}");
            home.write("dotfiles/bash", "no final line feed");
            home.set_mode("dotfiles/bash", 0o600);
            home.link(".bash_profile", "dotfiles/bash");
            let before = contents(&home.path(""));
            install(&home, "--promote", &[("SHELL", shell)], 0);
            assert_eq!(home.read(profile).matches("# added by loopx").count(), 1);
            assert!(home.path(".bash_profile").is_symlink() && home.mode("dotfiles/bash") == 0o600);
            assert_eq!(installed(&home, "loopx", "self uninstall")["left"], serde_json::json!([]));
            assert_eq!(contents(&home.path("")), before, "{shell}");
        }
    }

    #[test]
    fn uninstall_says_what_it_kept() {
        let home = Home::new();
        install(&home, "--promote", &[], 0);
        home.write(".codex/skills/loopx/notes.md", "mine");
        home.write(".local/share/loopx-rs/state", "goals");
        home.write(".profile", home.read(".profile") + "alias tea=coffee\n");
        let left = installed(&home, "loopx", "self uninstall")["left"].take();
        let paths: Vec<_> =
            left.as_array().unwrap().iter().map(|kept| home.short(&kept["path"])).collect();
        assert_eq!(paths, ["~/.codex/skills/loopx", "~/.local/share/loopx-rs"]);
        assert_eq!(home.read(".profile"), "alias tea=coffee\n");
        assert_eq!(home.read(".codex/skills/loopx/notes.md"), "mine");
    }

    #[test]
    fn a_line_that_the_user_has_changed_is_theirs() {
        let home = Home::new();
        install(&home, "--promote", &[], 0);
        let theirs = format!("# {}export MINE=1\n", home.read(".profile"));
        home.write(".profile", &theirs);
        installed(&home, "loopx", "self uninstall");
        assert_eq!(home.read(".profile"), theirs);
    }

    #[test]
    fn two_launchers_keep_out_of_each_others_way() {
        let home = Home::new();
        home.write(".claude/settings.json", "{}");
        install(&home, "--promote", &[("LOOPX_INSTALL_SLASH_COMMANDS", "0")], 0);
        let mine = [".local/share/loopx-rs/releases", ".codex", ".claude"];
        let before = mine.map(|folder| contents(&home.path(folder)));
        install(&home, "--promote", &[("LOOPX_BIN_DIR", "app"), ("LOOPX_SKILLS_DIR", "work")], 0);
        home.sh("app/loopx self uninstall").exits(0);
        assert!(mine.map(|folder| contents(&home.path(folder))) == before);
    }

    #[test]
    fn an_update_reaches_the_default_root_whatever_was_set_since() {
        let home = Home::new();
        install(&home, "--promote", &[("CODEX_HOME", "~/elsewhere")], 0);
        install(&home, "--promote", &[("LOOPX_INSTALL_SKILL", "0")], 0);
        let reached = install(&home, "--refresh", &[], 0)["roots"][0]["skills_dir"].take();
        assert_eq!(home.short(&reached), "~/elsewhere/skills");
    }

    #[test]
    fn a_folder_name_stays_text_in_the_profile() {
        let home = Home::new();
        let folder = home.path("Zoë's $(touch hacked) `bin`");
        install(&home, "--promote", &[("LOOPX_BIN_DIR", folder.to_str().unwrap())], 0);
        let found =
            home.sh(". ./.profile; . ./.profile; command -v loopx; echo \"$PATH\"").transcript();
        assert!(
            found.contains("~/Zoë's $(touch hacked) `bin`/loopx\n") && !home.has("hacked"),
            "{found}"
        );
        assert_eq!(found.matches("Zoë").count(), 2);
    }

    #[test]
    fn the_line_is_only_printed_where_it_may_not_be_written() {
        for variables in [&[("LOOPX_NO_MODIFY_PATH", "1")][..], &[]] {
            let home = Home::new();
            home.write(".profile", "mine\n");
            home.set_mode(".profile", if variables.is_empty() { 0o444 } else { 0o644 });
            let command = install(&home, "--promote", variables, 0)["path_command"].take();
            assert_eq!(home.short(&command), "export PATH=~/.local/bin:\"$PATH\"");
            assert_eq!(home.read(".profile"), "mine\n");
        }
    }

    #[test]
    fn another_loopx_survives_and_comes_back_after_an_adoption() {
        let home = Home::new();
        home.write("venv/bin/loopx", "#!/bin/sh\necho Python\n");
        home.set_mode("venv/bin/loopx", 0o755);
        home.link(".local/bin/loopx", "../../venv/bin/loopx");
        let before = untouched(&home.path(""));
        assert_eq!(install(&home, "--promote", &[], 1)["error_code"], "foreign_launcher");
        assert_eq!(untouched(&home.path("")), before);

        let adopted = install(&home, "--promote", &[("LOOPX_ADOPT", "1")], 0);
        assert!(home.short(&adopted["notices"][0]["message"]).contains("comes earlier on `PATH`"));
        assert!(home.sh(".local/bin/loopx.before-loopx-rs").transcript().contains("Python"));
        installed(&home, "loopx", "self uninstall");
        assert_eq!(contents(&home.path("")), before.0);
    }

    #[test]
    fn claude_code_gets_links_that_follow_the_skills() {
        let home = Home::new();
        install(&home, "--promote", &[], 0);
        assert!(!home.has(".claude"));
        home.skill(".claude/skills/loopx-skills", "mine");
        install(&home, "--promote", &[("LOOPX_INSTALL_SLASH_COMMANDS", "0")], 0);
        assert!(!home.has(".claude/skills/loopx"));
        install(&home, "--promote", &[], 0);
        let target = || fs_err::read_link(home.path(".claude/skills/loopx")).unwrap();
        assert_eq!(target(), home.path(".codex/skills/loopx"));
        home.json("workflow-skills --install --skills-dir .agents/skills", 0);
        assert_eq!(target(), home.path(".agents/skills/loopx"));
        home.json("workflow-skills --uninstall", 0);
        assert!(!home.has(".claude/skills/loopx"));
        assert!(home.read(".claude/skills/loopx-skills/SKILL.md").contains("mine"));
    }
}
