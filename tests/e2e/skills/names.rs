//! Names that one filesystem holds and another does not.

use crate::fixtures::bundle::{BUNDLED, INSTALL, visible};
use crate::support::home::{Home, ROOT};

/// Checks that two spellings of a skills folder, the flag's and that of Codex's variable, count as
/// one folder, both before and after it exists. `top` must ignore case.
fn require_spellings_to_be_one_root(home: &Home, top: &str) {
    let user = home.path(top);
    for changed in [true, false] {
        let mut install = home.loopx_command(&format!("--json {INSTALL}"));
        install
            .env(crate::support::home::HOME_VARIABLE, &user)
            .env("CODEX_HOME", user.join(".AGENTS"));
        assert_eq!(home.run(&mut install).json(0)["changed"], changed);
        assert_eq!(visible(&user.join(ROOT)), BUNDLED);
    }
    let refusal = home.refuses(
        &format!("add {top}/.Agents/SKILLS/loopx --skills-dir {top}/{ROOT}"),
        "invalid_source",
    );
    assert!(refusal.ends_with("the folder that it would be installed into"), "{refusal}");
}

#[cfg(not(target_os = "linux"))]
#[test]
fn roots_that_differ_only_in_case_are_one() {
    let home = Home::new();
    home.write("user/file", "");
    let Some(()) =
        crate::support::needs::need("a folder that ignores case", home.has("USER").then_some(()))
    else {
        return;
    };
    require_spellings_to_be_one_root(&home, "user");
}

#[cfg(unix)]
#[test]
fn a_name_that_only_windows_refuses_is_installed() {
    let home = Home::new();
    home.skill("pack/aux", "");
    for name in ["NUL", "a:b?", "dot.", "space "] {
        home.write(&format!("pack/aux/{name}"), name);
    }
    assert_eq!(home.skills("add pack", 0), "aux created");
    assert_eq!(home.files(".agents/skills/aux"), home.files("pack/aux"));
}

#[test]
fn a_filesystems_own_spelling_of_a_name_is_no_edit() {
    let home = Home::new();
    home.skill("pack/tea", "");
    home.write("pack/tea/Caf\u{e9}/Notes.md", "");
    home.json("skills add pack", 0);
    for (recorded, other) in [("Caf\u{e9}", "CAF\u{c9}"), ("CAF\u{c9}", "CAFE\u{301}")] {
        let path = |name: &str| home.path(&format!("{ROOT}/tea/{name}"));
        std::fs::rename(path(recorded), path("between")).unwrap();
        std::fs::rename(path("between"), path(other)).unwrap();
        home.json("skills verify", i32::from(!path("Caf\u{e9}").exists()));
    }
}

/// The source lies on a filesystem that holds any name, and the root on one that does not.
#[cfg(target_os = "linux")]
mod mounted {
    use std::path::Path;

    use super::*;
    use crate::support::mounts::Mount;

    fn pack(home: &Home, names: &[&str]) {
        if home.has("pack") {
            home.delete("pack");
        }
        home.skill("pack/tea", "");
        for name in names {
            home.write(&format!("pack/tea/{name}"), name);
        }
    }

    fn on_each(test: impl Fn(&Home)) {
        let mounts: [fn(&Path) -> Option<Mount>; 2] = [Mount::ntfs, Mount::exfat];
        for mount in mounts {
            let home = Home::new();
            if let Some(_mount) = mount(&home.path(".agents")) {
                test(&home);
            }
        }
    }

    #[test]
    fn roots_that_differ_only_in_case_are_one() {
        on_each(|home| {
            home.write(".agents/user/file", "");
            require_spellings_to_be_one_root(home, ".agents/user");
        });
    }

    #[test]
    fn a_move_to_a_new_root_with_capitals_is_undone_in_both_roots() {
        on_each(|home| {
            home.write(".agents/user/file", "");
            let (user, own) = (home.path(".agents/user"), home.path(".agents/user/Codex"));
            let run = |line: &str, root: &Path| {
                let mut command = home.loopx_command(&format!("--json {line} --skills-dir"));
                command.arg(root).env("HOME", &user).env("CODEX_HOME", &own);
                home.run(&mut command).json(0);
            };
            run(INSTALL, &user.join(ROOT));
            run(INSTALL, &own.join("skills"));
            assert_eq!(visible(&user.join(ROOT)), [""; 0]);
            run("skills rollback", &user.join("CODEX/Skills"));
            assert_eq!(visible(&user.join(ROOT)), BUNDLED);
        });
    }

    #[test]
    fn names_that_would_be_one_file_are_refused_before_any_write() {
        on_each(|home| {
            home.write(".agents/notes", "");
            for (names, first, second) in [
                (["README", "readme"], "README", "readme"),
                (["Docs/a", "docs/b"], "Docs", "docs"),
                (["\u{c9}", "\u{e9}/a"], "\u{e9}", "\u{c9}"),
            ] {
                pack(home, &names);
                for line in ["add pack", "add pack --dry-run"] {
                    assert_eq!(
                        home.refuses(line, "invalid_source"),
                        format!(
                            "cannot install both `~/pack/tea/{first}` and `~/pack/tea/{second}`: \
                             this filesystem takes their names for the same"
                        )
                    );
                }
            }
        });
    }

    #[test]
    fn an_empty_filesystem_gets_only_the_locks_before_the_refusal() {
        on_each(|home| {
            pack(home, &["README", "readme"]);
            assert_eq!(home.json("skills add pack", 1)["error_code"], "invalid_source");
            assert_eq!(
                home.files(".agents"),
                [
                    ".loopx-work/.top/.gitignore",
                    ".loopx-work/.top/.loopx-workflow-skills.lock",
                    "skills/.loopx-workflow-skills.lock"
                ]
            );
        });
    }

    #[test]
    fn names_that_only_other_filesystems_join_are_installed() {
        on_each(|home| {
            pack(home, &["\u{e9}", "e\u{301}", "\u{df}", "ss"]);
            assert_eq!(home.skills("add pack", 0), "tea created");
            assert_eq!(home.files(".agents/skills/tea").len(), 5);
            home.json("skills verify", 0);
        });
    }

    #[test]
    fn exfat_refuses_characters_but_no_devices() {
        let home = Home::new();
        let Some(_mount) = Mount::exfat(&home.path(".agents")) else { return };
        pack(&home, &["aux.md", "dot."]);
        assert_eq!(home.skills("add pack", 0), "tea created");
        pack(&home, &["why?/a"]);
        assert_eq!(
            home.refuses("add pack", "invalid_source"),
            "cannot install `~/pack/tea/why?` on this filesystem: the name `why?` holds `?`"
        );
    }

    #[test]
    fn a_name_that_only_a_mount_option_forbids_is_named_and_changes_nothing() {
        let home = Home::new();
        let Some(_mount) = Mount::ntfs(&home.path(".agents")) else { return };
        pack(&home, &[]);
        home.json("skills add pack", 0);
        let before = crate::support::tree::contents(&home.path(".agents"));
        for name in ["NUL", "a:b", "dot."] {
            pack(&home, &[name]);
            let error = home.short(&home.json("skills add pack", 1)["error"]);
            assert!(error.contains(&format!("`~/pack/tea/{name}`")), "{error}");
            assert_eq!(crate::support::tree::contents(&home.path(".agents")), before);
        }
    }
}
