//! Which hosts get a folder, and what they find there.

use serde_json::json;

use super::{git_status, laptop};
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, notices};

#[test]
fn a_host_gets_a_project_folder_only_by_name_or_where_it_has_one() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    for file in
        [".roo/a", ".astrbot/a", ".openclaw/a", ".hermes/a", "app/data/skills/a", "app/.junie/a"]
    {
        home.write(file, "");
    }
    assert_eq!(
        app.json("add ../pack -s tea", 0)["hosts"],
        json!(["claude-code", "codex", "junie", "openclaw"])
    );
    for folder in [".roo", ".hermes", "skills", "data/skills/tea"] {
        assert!(!home.has(&format!("app/{folder}")), "{folder}");
    }
    let named = app.json("add ../pack -s tea -a roo astrbot hermes-agent", 0);
    assert!(notices(&named)[0].contains("`hermes-agent` reads no skills from a project"));
    assert!(home.has("app/.roo/skills/tea/SKILL.md") && home.has("app/data/skills/tea/SKILL.md"));
    app.reads("verify", 0);
    assert!(
        app.json("add ../pack -a claude", 2)["error"]
            .as_str()
            .unwrap()
            .ends_with("did you mean `claude-code`?")
    );
}

#[test]
fn a_host_that_ignores_links_gets_copies() {
    let home = Home::new();
    laptop(&home);
    home.write(".gemini/antigravity/a", "");
    home.json("skills add pack -g", 0);
    // An earlier loopx gave Kiro links.
    home.link(".kiro/skills/tea", home.path(".agents/skills/tea"));
    home.refuses("verify -g", "out_of_sync");
    home.json("skills sync -g", 0);
    for copy in [".gemini/config/skills/tea", ".kiro/skills/tea"] {
        assert!(home.path(copy).is_dir() && !home.path(copy).is_symlink(), "{copy}");
    }
}

#[test]
fn what_an_earlier_loopx_put_where_a_host_no_longer_needs_it_is_cleared_up() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    app.json("add ../pack -s tea -a openclaw qwen-code goose claude-code --copy", 0);
    home.link("app/skills/tea", "../.agents/skills/tea");
    home.write("app/skills/.loopx-workflow-skills.lock", "");
    home.link("app/.qwen/skills/tea", "../../.agents/skills/tea");
    home.skill("app/.qwen/skills/mine", "");
    home.sh("mkdir app/.goose && cp -a app/.claude/skills app/.goose/").exits(0);
    app.reads("verify", 0);
    app.json("sync --frozen", 0);
    assert!(!home.has("app/skills") && !home.has("app/.goose/skills/tea"));
    assert_eq!(home.files("app/.qwen/skills"), ["mine/SKILL.md"]);
    app.json("rollback", 0);
    assert!(home.has("app/skills/tea/SKILL.md") && home.has("app/.goose/skills/tea/SKILL.md"));
}

#[test]
fn a_container_with_an_empty_home_is_told_who_got_the_skills() {
    let (home, container) = (Home::new(), Home::new());
    let (app, pack) = laptop(&home);
    home.write("app/.gitignore", ".agents\n.claude\n");
    assert!(
        app.run(&format!("add {}", pack.url()))
            .transcript()
            .contains("agents: claude-code, codex\n")
    );
    Repo::new(&home, "app").commit();
    container.sh(&format!("git clone -q {} app", home.path("app").display())).exits(0);
    let sync = |flags| {
        container.sh(&format!("cd app && loopx skills sync --frozen {flags}")).exits(0).transcript()
    };
    assert!(sync("").contains("Claude Code needs `--host claude-code`"));
    sync("--host claude-code");
    assert!(container.has("app/.claude/skills/tea/SKILL.md"));
    assert!(sync("").contains("2 unchanged") && container.has("app/.claude/skills/tea/SKILL.md"));
    assert_eq!(git_status(&container, "app"), "");
    let checks = container.sh("cd app && loopx doctor").exits(0).transcript();
    assert!(!checks.contains("warn"), "{checks}");
}

#[test]
fn routine_use_leaves_no_lock_for_git_to_show() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    for line in ["add ../pack", "remove tea", "rollback", "disable jam", "enable jam", "prune"] {
        app.json(line, 0);
        assert!(!git_status(&home, "app").contains(".loopx-workflow"), "{line}");
    }
}
