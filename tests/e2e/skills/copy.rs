//! What the copy of a skill holds, and what becomes of links and special files.

use std::fs;

use crate::support::home::Home;
use crate::support::tree::contents;

const TEA: &str = ".agents/skills/tea";

fn pack() -> Home {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home
}

#[test]
fn the_copy_leaves_out_only_git_and_litter() {
    let home = pack();
    for file in [
        ".hidden",
        ".gitignore",
        ".github/x.yml",
        "node_modules/x/index.js",
        "README.md",
        "_draft.md",
        "metadata.json",
        "thé vert/緑茶.md",
    ] {
        home.write(&format!("pack/tea/{file}"), file);
    }
    home.write("pack/tea/__init__.py", "");
    home.write("pack/tea/cup.bin", (0..=255).collect::<Vec<u8>>());
    fs::create_dir_all(home.path("pack/tea/empty/inner")).unwrap();
    let wanted = contents(&home.path("pack/tea"));
    for file in [
        ".git/HEAD",
        "node_modules/x/.git",
        ".DS_Store",
        "Thumbs.db",
        ".github/desktop.ini",
        "__pycache__/x.pyc",
    ] {
        home.write(&format!("pack/tea/{file}"), file);
    }
    home.skills("add pack", 0);
    assert_eq!(contents(&home.path(TEA)), wanted);
    assert_eq!(home.skills("add pack", 0), "tea unchanged");
}

#[test]
fn the_copy_shares_nothing_with_its_source() {
    let home = pack();
    home.skills("add pack", 0);
    home.skill("pack/tea", "written in place");
    assert_eq!(home.skills("verify", 0), "tea unchanged");
}

#[cfg(unix)]
mod unix {
    use super::{TEA, pack};
    use crate::support::home::{notices, statuses};
    use crate::support::needs::need;
    use crate::support::tree::{contents, untouched};

    #[test]
    fn modes_come_from_the_execute_bit_and_the_umask() {
        for (umask, program, plain) in
            [("022", 0o755, 0o644), ("077", 0o700, 0o600), ("002", 0o775, 0o664)]
        {
            let home = pack();
            home.write("pack/tea/bin/brew.sh", "#!/bin/sh\necho brewed\n");
            home.set_mode("pack/tea/bin/brew.sh", 0o4500);
            home.set_mode("pack/tea/SKILL.md", 0o400);
            home.set_mode("pack/tea/bin", 0o700);
            home.sh(&format!("umask {umask}; loopx skills add pack")).exits(0);
            let mode = |inner| home.mode(&format!("{TEA}/{inner}")) & !0o2000;
            assert_eq!(["", "..", "bin", "bin/brew.sh"].map(mode), [program; 4]);
            assert_eq!(["SKILL.md", "../.loopx-skills.json"].map(mode), [plain; 2]);
            assert_eq!(home.sh(".agents/skills/tea/bin/brew.sh").output.stdout, b"brewed\n");
        }
    }

    #[test]
    fn a_link_that_stays_inside_the_source_is_copied_as_content() {
        let home = pack();
        home.write("pack/shared/water.md", "boil");
        home.link("pack/tea/file.md", "../shared/water.md");
        home.link("pack/tea/chain.md", "file.md");
        home.link("pack/tea/absolute.md", home.path("pack/shared/water.md"));
        home.link("pack/tea/folder", "../shared");
        home.skills("add pack", 0);
        home.skill("plain/tea", "1");
        for file in ["file.md", "chain.md", "absolute.md", "folder/water.md"] {
            home.write(&format!("plain/tea/{file}"), "boil");
        }
        assert_eq!(contents(&home.path(TEA)), contents(&home.path("plain/tea")));

        home.write("pack/shared/water.md", "simmer");
        assert_eq!(home.skills("add pack", 0), "tea updated");
    }

    #[test]
    fn a_link_that_leaves_dangles_or_loops_is_left_out_by_name() {
        let (outside, stray) = ("lead out of the source", "lead to nothing or round in a loop");
        for (target, cause) in [
            ("../../pack-private/key", outside),
            ("../../pack-private", outside),
            ("../.git/config", outside),
            ("nowhere", stray),
            ("SKILL.md/inner", stray),
            ("link", stray),
            (".", stray),
            ("..", stray),
        ] {
            let home = pack();
            home.skill("pack/mate", "1");
            home.write("pack-private/key", "private");
            home.write("pack/.git/config", "private");
            home.link("pack/tea/link", target);
            assert!(notices(&home.json("skills add pack --skill mate", 0)).is_empty());
            assert_eq!(
                notices(&home.json("skills add pack", 0)),
                [format!("in `tea`, links that {cause} are left out: `link`")]
            );
            assert_eq!(home.files(TEA), ["SKILL.md"]);
        }
    }

    #[test]
    fn two_folders_that_link_to_each_other_are_a_loop() {
        let home = pack();
        home.link("pack/tea/a/to-b", "../b");
        home.link("pack/tea/b/to-a", "../a");
        let said = notices(&home.json("skills add pack", 0)).concat();
        assert!(said.ends_with("loop are left out: `a/to-b/to-a`, `b/to-a/to-b`"), "{said}");
    }

    #[test]
    fn a_skill_that_is_linked_in_from_outside_is_skipped_and_refused_by_name() {
        for (link, target) in [("pack/mate", "mate"), ("pack/mate/SKILL.md", "mate/SKILL.md")] {
            let home = pack();
            home.skill("mate", "1");
            home.link(link, home.path(target));
            let cause = format!("the link `~/{link}` leads out of the source, to `~/{target}`");
            assert_eq!(home.refuses("add pack --skill mate", "invalid_source"), cause);
            let result = home.json("skills add pack", 0);
            assert_eq!(statuses(&result), "tea created");
            assert_eq!(home.short(&result["skipped"][0]["reason"]), cause);
        }
    }

    #[test]
    fn a_special_file_refuses_the_run_without_being_opened() {
        for fifo in ["pack/tea/pipe", "pack/SKILL.md"] {
            let home = pack();
            home.sh(&format!("mkfifo {fifo}")).exits(0);
            assert_eq!(
                home.refuses("add pack", "invalid_source"),
                format!("`~/{fifo}` is a special file, not a file or folder")
            );
        }
    }

    #[test]
    fn links_and_special_files_outside_every_skill_do_not_matter() {
        let home = pack();
        home.link("pack/result", "nowhere");
        home.link("pack/up", "..");
        home.sh("mkfifo pack/pipe").exits(0);
        assert_eq!(home.skills("add pack", 0), "tea created");
    }

    #[test]
    fn a_link_or_special_file_added_to_an_installed_skill_is_an_edit() {
        for script in ["mkfifo pipe", "ln -s SKILL.md alias", "ln -sf ../../../pack/tea/SKILL.md ."]
        {
            let home = pack();
            home.skills("add pack", 0);
            home.sh(&format!("cd {TEA} && {script}")).exits(0);
            home.refuses("add pack", "preserved_modified");
        }
    }

    #[test]
    fn what_cannot_be_read_is_not_taken_for_dropped() {
        // A skill that cannot be read is skipped. A folder that may hide skills fails the run.
        for (locked, flags, code) in [
            ("pack/more", "--full-depth", 1),
            ("pack/more", "", 1),
            ("pack/skills/hot", "", 1),
            ("pack/more/mate/SKILL.md", "", 0),
            ("pack/tea/notes", "", 0),
            ("pack/tea/notes/a.md", "", 0),
        ] {
            let home = pack();
            home.skill("pack/more/mate", "1");
            home.skill("pack/skills/hot/chai", "1");
            home.skill("pack/skills/rose", "1");
            home.write("pack/tea/notes/a.md", "1");
            home.skills("add pack --full-depth", 0);
            let before = untouched(&home.path(".agents"));
            home.set_mode(locked, 0);
            // Root reads everything, until it gives up its capabilities.
            let wrapper =
                ["", "setpriv --bounding-set=-all --inh-caps=-all"].into_iter().find(|wrapper| {
                    home.sh(&format!("{wrapper} sh -c '! test -r {locked}'"))
                        .output
                        .status
                        .success()
                });
            let Some(wrapper) = need("`setpriv`, as root", wrapper) else {
                return;
            };
            let result =
                home.sh(&format!("{wrapper} loopx skills add pack {flags} --json")).json(code);
            home.set_mode(locked, 0o700);
            let said = if code == 0 { &result["skipped"][0]["reason"] } else { &result["error"] };
            assert!(home.short(said).contains(&format!("`~/{locked}`")), "{result}");
            assert_eq!(untouched(&home.path(".agents")), before);
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_name_that_is_not_unicode_is_refused_skipped_or_listed_but_never_breaks_the_json() {
        let home = pack();
        let latin1 = |script| {
            home.sh(&format!("name=$(printf 'th\\351'); {script}")).exits(0).json(0);
        };
        latin1("mkdir pack/$name; : >pack/$name/SKILL.md; loopx skills add pack --json");
        latin1("mv pack/$name .agents/skills; : >pack/tea/$name; loopx skills list --json");
        assert_eq!(home.skills("list", 0), "tea unchanged, th\u{fffd} unmanaged");
        assert_eq!(
            home.refuses("add pack", "invalid_source"),
            "the name of `~/pack/tea/th\u{fffd}` is not valid Unicode"
        );
    }
}

#[test]
fn a_file_that_a_rollback_could_take_for_a_hidden_link_refuses_the_run() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.write("pack/tea/key.loopx-link", "../../secret");
    assert!(home.refuses("add pack", "invalid_source").contains("`~/pack/tea/key.loopx-link`"));
}
