//! The links and copies for hosts that do not scan the real root.

use serde_json::{Value, json};

use crate::fixtures::bundle::visible;
use crate::fixtures::project::Project;
use crate::support::home::Home;
use crate::support::tree::contents;

const TEA: &str = "app/.claude/skills/tea";

/// A project, in a home that has the folders of the `installed` hosts.
fn app<'a>(home: &'a Home, installed: &[&str]) -> Project<'a> {
    for host in installed {
        home.write(&format!("{host}/settings"), "");
    }
    home.skill("app/pack/tea", "Version 1.");
    Project::new(home, "app")
}

#[track_caller]
fn assert_served(home: &Home) {
    assert_eq!(contents(&home.path(TEA)), contents(&home.path("app/pack/tea")));
}

fn host_status(result: &Value) -> &Value {
    &result["host_entries"][0]["status"]
}

/// Claude Code gets a skill, its upgrade and its removal: by a link or, as under Wine, by a copy.
fn serves_upgrades_and_removes(home: &Home) {
    let app = app(home, &[".claude"]);
    app.json("add pack", 0);
    assert_served(home);
    assert_eq!(app.reads("sync --frozen", 0)["changed"], false);
    home.skill("app/pack/tea", "Version 2.");
    app.json("update", 0);
    assert_served(home);
    assert_eq!(app.lock()["skills"]["tea"].get("copy"), None);

    // Where git cannot make links, it checks one out as a file that holds the target.
    home.delete(TEA);
    home.write(TEA, "../../.agents/skills/tea");
    app.json("sync --frozen", 0);
    assert_served(home);
    app.json("verify", 0);
    app.json("remove tea", 0);
    assert!(!home.has(TEA));
}

#[test]
fn an_installed_host_is_served_with_links_or_without() {
    serves_upgrades_and_removes(&Home::new());
}

#[cfg(target_os = "linux")]
#[test]
fn a_filesystem_without_links_gets_copies() {
    let home = Home::new();
    if let Some(_mount) = crate::support::mounts::Mount::exfat(&home.path("app")) {
        serves_upgrades_and_removes(&home);
    }
}

#[test]
fn an_absent_host_gets_a_folder_only_by_name() {
    let home = Home::new();
    let app = app(&home, &[".codex"]);
    app.json("add pack", 0);
    let folders = [".claude", ".codex", ".goose", ".kiro", ".qwen", ".windsurf", "skills"];
    assert!(!folders.iter().any(|folder| home.has(&format!("app/{folder}"))));

    home.write(".kiro/settings", "");
    app.json("sync --frozen", 0);
    app.json("add pack --host claude-code", 0);
    assert_served(&home);
    assert_eq!(app.lock()["skills"]["tea"]["hosts"], json!(["claude-code", "kiro-cli"]));

    home.delete(TEA);
    app.refuses("verify", "out_of_sync");
    app.json("sync --frozen", 0);
    app.reads("verify", 0);
}

#[test]
fn a_skill_is_taken_from_one_host_unless_that_scans_the_real_copy() {
    let home = Home::new();
    let app = app(&home, &[".claude", ".codex", ".kiro"]);
    app.json("add pack", 0);
    assert_eq!(
        app.refuses("remove tea --host codex", "shared_copy"),
        "`codex` reads `~/app/.agents/skills` itself, so a skill there cannot be taken from it alone"
    );
    app.json("remove tea --host claude-code", 0);
    for line in ["sync", "update", "add pack"] {
        assert_eq!(app.reads(line, 0)["changed"], false);
    }
    assert!(!home.has(TEA) && home.has("app/.kiro/skills/tea/SKILL.md"));
    app.json("add pack --host claude-code", 0);
    assert_served(&home);
    assert!(home.has("app/.kiro/skills/tea/SKILL.md"));
}

#[test]
fn an_edited_copy_and_a_folder_of_the_users_are_kept() {
    let home = Home::new();
    let app = app(&home, &[".claude"]);
    home.skill(TEA, "Mine.");
    let mine = contents(&home.path(TEA));
    assert_eq!(host_status(&app.json("add pack", 1)), "preserved_unmanaged");
    app.json("remove tea", 0);
    assert_eq!(contents(&home.path(TEA)), mine);
    let forced = app.json("add pack --copy --force", 0);
    assert_eq!(contents(forced["kept"][0]["backup_path"].as_str().unwrap().as_ref()), mine);
    assert!(!home.path(TEA).is_symlink());

    home.write("app/.claude/skills/tea/notes.md", "Mine.");
    let said = app.run("verify").exits(1).transcript().replace('\\', "/");
    assert!(said.contains("modified tea (the copy in `~/app/.claude/skills`)"), "{said}");
    home.skill("app/pack/tea", "Version 2.");
    for line in ["update", "remove tea"] {
        assert_eq!(host_status(&app.json(line, 1)), "preserved_modified");
        assert_eq!(home.read("app/.claude/skills/tea/notes.md"), "Mine.");
    }
    app.refuses("verify", "out_of_sync");
    app.json("remove tea --force", 0);
    assert_eq!(visible(&home.path("app/.claude/skills")), [""; 0]);
}

#[cfg(unix)]
#[test]
fn links_are_relative_and_none_is_made_in_a_root_that_is_the_real_one() {
    let home = Home::new();
    let app = app(&home, &[".claude", ".qwen"]);
    std::fs::create_dir_all(home.path("app/.agents/skills")).unwrap();
    home.link("app/.qwen/skills", "../.agents/skills");
    assert_eq!(app.json("add pack", 0)["host_entries"].as_array().unwrap().len(), 1);
    assert_eq!(home.path(TEA).read_link().unwrap().as_os_str(), "../../.agents/skills/tea");
    app.refuses("remove tea --host qwen-code", "shared_copy");

    // A pull takes the skill away, and leaves this machine's link behind.
    home.delete("app/.agents/skills/tea");
    home.delete("app/.agents/skills/.loopx-skills.json");
    app.edit_lock(serde_json::Map::clear);
    app.json("sync --frozen", 0);
    assert!(!home.has(TEA));
}

#[cfg(unix)]
#[test]
fn a_projects_link_never_reaches_a_personal_folder_and_any_other_way_out_is_told() {
    let home = Home::new();
    home.skill("app/pack/tea", "1");
    home.write(".claude/settings.json", "{}");
    home.write("elsewhere/README", "");
    let app = Project::new(&home, "app");
    home.link("app/.agents", "../.claude");
    app.refuses("add pack", "invalid_skills_dir");
    home.delete("app/.agents");
    home.link("app/.agents", "../elsewhere");
    home.link("app/.claude", "../.claude");
    app.refuses("add pack --host claude-code", "invalid_skills_dir");
    assert_eq!(
        home.short(&app.json("add pack", 0)["notices"][0]["message"]),
        "`~/app/.agents/skills` leads out of the project, to `~/elsewhere/skills`"
    );
    assert_eq!(home.files(".claude"), ["settings.json"]);
}

#[cfg(target_os = "linux")]
mod without_links {
    use super::*;
    use crate::fixtures::repo::Repo;
    use crate::support::needs::need_to_run;
    use crate::support::no_links::without_links_in;

    fn has_strace() -> bool {
        need_to_run(std::process::Command::new("strace").args(["-o", "/dev/null", "true"]))
            .is_some()
    }

    #[test]
    fn any_number_of_hosts_get_copies() {
        let (home, folders) = (Home::new(), [".claude", ".junie", ".kiro", ".roo", ".trae"]);
        let app = app(&home, &folders);
        for folder in folders {
            home.write(&format!("app/{folder}/settings"), "");
        }
        if has_strace() {
            let result = without_links_in(&home, "app", "skills add pack", 0);
            assert_eq!(result["host_entries"].as_array().unwrap().len(), folders.len());
            assert!(
                app.state()
                    .values()
                    .all(|node| !matches!(node, crate::support::tree::Node::Link(_)))
            );
            app.json("verify", 0);
        }
    }

    #[test]
    fn the_warning_keeps_a_committed_link_out_of_the_next_commit() {
        let home = Home::new();
        let (app, team) = (app(&home, &[".claude"]), Repo::new(&home, "app"));
        if !has_strace() {
            return;
        }
        app.json("add pack", 0);
        team.commit();
        team.git("clone --quiet --config core.symlinks=false . ../clone");
        let result = without_links_in(&home, "clone", "skills sync --frozen", 0);
        let warning = result["notices"][0]["message"].as_str().unwrap();
        assert!(team.git("-C ../clone status --short").starts_with("D .claude/skills/tea"));
        home.write("clone/.git/info/exclude", ".claude/skills\n");
        home.sh(&format!("cd clone && {}", warning.rsplit('`').nth(1).unwrap())).exits(0);
        team.git("-C ../clone add --all");
        assert_eq!(team.git("-C ../clone status --short"), "");
    }
}
