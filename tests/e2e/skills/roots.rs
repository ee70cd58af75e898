//! Which folder `loopx skills` works on.

use std::process::Command;

use crate::support::home::{HOME_VARIABLE, Home};

fn pack() -> Home {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.write("project/src/deep/main.c", "");
    home
}

/// `loopx skills add` of the pack, from deep inside the project.
fn add(home: &Home, flags: &str) -> Command {
    let mut command = home.loopx_command(&format!("--json skills {flags} add"));
    command.arg(home.path("pack")).current_dir(home.path("project/src/deep"));
    command
}

#[track_caller]
fn assert_installs_into(home: &Home, command: &mut Command, root: &str) {
    let result = home.run(command).json(0);
    assert_eq!(home.short(&result["skills_dir"]), format!("~/{root}"));
    assert_eq!(home.short(&result["skills"][0]["path"]), format!("~/{root}/tea"));
    assert!(home.has(&format!("{root}/tea/SKILL.md")));
}

#[test]
fn the_root_is_at_the_nearest_lock_file_or_top_of_a_checkout_else_here() {
    let home = pack();
    assert_installs_into(&home, &mut add(&home, ""), "project/src/deep/.agents/skills");
    home.write("project/.git/HEAD", "ref: refs/heads/main\n");
    assert_installs_into(&home, &mut add(&home, ""), "project/src/deep/.agents/skills");
    home.delete("project/src/deep/loopx-skills.lock");
    assert_installs_into(&home, &mut add(&home, ""), "project/.agents/skills");
    home.write("project/src/.git", "gitdir: ../.git/modules/src\n");
    assert_installs_into(&home, &mut add(&home, ""), "project/src/.agents/skills");
}

#[test]
fn flags_name_another_root() {
    for (flags, root) in [
        ("--global", ".agents/skills"),
        ("--skills-dir here/", "project/src/deep/here"),
        ("--skills-dir '~/.claude/skills'", ".claude/skills"),
        ("--skills-dir=~/Zoë\\ Q/技能", "Zoë Q/技能"),
        ("--skills-dir '~tea'", "project/src/deep/~tea"),
    ] {
        let home = pack();
        assert_installs_into(&home, &mut add(&home, flags), root);
    }
}

#[test]
fn the_variables_of_the_bundled_skills_do_not_move_the_root() {
    let home = pack();
    let mut command = add(&home, "--global");
    command.env("LOOPX_SKILLS_DIR", home.path("a")).env("CODEX_HOME", home.path("b"));
    assert_installs_into(&home, &mut command, ".agents/skills");
}

#[test]
fn in_a_named_root_nothing_is_written_but_it_and_its_work_folder() {
    let home = pack();
    home.skills("add pack --skills-dir .agents/skills", 0);
    let tops = std::fs::read_dir(home.path("")).unwrap().count();
    assert_eq!(tops, [".agents", "pack", "project"].len());
    let base = &home.files(".agents/.loopx-work/skills/bases-v1")[0];
    assert_eq!(
        home.files(".agents"),
        [
            ".loopx-work/skills/.gitignore",
            ".loopx-work/skills/1/record.json",
            &format!(".loopx-work/skills/bases-v1/{base}"),
            "skills/.loopx-skills.json",
            "skills/.loopx-workflow-skills.lock",
            "skills/tea/SKILL.md",
        ]
    );
}

#[test]
fn only_a_root_in_the_home_needs_one() {
    let blanks: [fn(&mut Command) -> &mut Command; 2] =
        [|command| command.env_remove(HOME_VARIABLE), |command| command.env(HOME_VARIABLE, " ")];
    for blank in blanks {
        let home = pack();
        for (flags, code) in [
            ("--global", "skills_dir_not_configured"),
            ("--skills-dir '~/x'", "invalid_skills_dir"),
        ] {
            let result = home.run(blank(&mut add(&home, flags))).json(1);
            assert_eq!(result["error_code"], code);
        }
        assert_installs_into(&home, blank(&mut add(&home, "")), "project/src/deep/.agents/skills");
        home.delete("project/src/deep/.agents");
        assert_installs_into(
            &home,
            blank(&mut add(&home, "--skills-dir ~x")),
            "project/src/deep/~x",
        );

        let root = "project/src/deep/.agents/skills";
        let data = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" };
        assert_installs_into(&home, blank(add(&home, "").env(data, home.path("data"))), root);
        home.delete(root);
        let mut sync = home.loopx_command("--json skills sync --frozen");
        assert_installs_into(&home, blank(sync.current_dir(home.path("project/src/deep"))), root);
    }
}

#[test]
fn every_command_works_on_paths_with_spaces_and_other_scripts() {
    let home = Home::new();
    let skills =
        |line: &str| home.skills(&format!("{line} --skills-dir 'Zoë Q/.claude/skills'"), 0);
    for (version, expected) in [("1", "tea created"), ("2", "tea updated")] {
        home.skill("お茶 (copy 2)/tea", version);
        assert_eq!(skills("add 'お茶 (copy 2)'"), expected);
    }
    assert_eq!(skills("rollback"), "tea restored");
    assert_eq!(skills("verify"), "tea unchanged");
    assert_eq!(skills("remove tea"), "tea removed");
    skills("prune");
    assert_eq!(home.files("Zoë Q"), [".claude/skills/.loopx-workflow-skills.lock"]);
}

#[test]
fn a_file_in_the_roots_way_is_named() {
    let home = pack();
    home.write(".agents", "mine");
    for line in ["add pack --force", "list", "add pack --skills-dir .agents"] {
        assert_eq!(home.refuses(line, "invalid_skills_dir"), "`~/.agents` is not a folder");
    }
}

#[cfg(unix)]
#[test]
fn a_root_that_is_a_dangling_link_is_refused() {
    let home = pack();
    home.link(".agents/skills", "../unmounted/skills");
    assert_eq!(
        home.refuses("add pack", "invalid_skills_dir"),
        "`~/.agents/skills` is a link to something that does not exist"
    );
}
