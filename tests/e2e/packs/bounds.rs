//! A cloned project cannot make loopx write outside it, and a personal lock file may live in
//! dotfiles.

use serde_json::{Value, json};

use crate::fixtures::project::{LOCK, Project};
use crate::support::home::Home;
use crate::support::tree::contents;

/// A project as it is just after a clone: a lock file and a source, and nothing installed.
fn cloned(home: &Home) -> Project<'_> {
    home.skill("app/pack/tea", "1");
    let app = Project::new(home, "app");
    app.json("add pack --host claude-code", 0);
    for it in [".agents", ".claude", ".loopx-work"] {
        home.delete(&format!("app/{it}"));
    }
    app
}

fn warnings(home: &Home, result: &Value) -> Vec<String> {
    result["notices"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|it| home.short(&it["message"]))
        .collect()
}

#[test]
fn no_link_leads_into_the_personal_skills_or_another_project() {
    let targets =
        [".agents/skills", ".agents", ".claude/skills", "dots/qwen", ".config", "git/x", "locked"];
    for link in [".agents", ".agents/skills", ".claude/skills", "pack"] {
        // `.config/skills` is no host's folder, and holds none.
        for target in targets.into_iter().filter(|it| (link, *it) != (".agents", ".config")) {
            let home = Home::new();
            let app = cloned(&home);
            for file in ["git/.git/HEAD", &format!("locked/{LOCK}"), &format!("{target}/keep")] {
                home.write(file, "");
            }
            if target == "dots/qwen" {
                home.link(".qwen/skills", "../dots/qwen");
            }
            if link == "pack" {
                home.delete("app/pack");
            }
            home.link(&format!("app/{link}"), home.path(target));
            let before = contents(&home.path(""));
            let result = app.json("sync --frozen", 1);
            assert_eq!(result["error_code"], "invalid_skills_dir", "{link} -> {target}");
            assert_eq!(contents(&home.path("")), before);
        }
    }
}

#[test]
fn a_host_that_is_not_named_is_left_out_with_a_warning() {
    let home = Home::new();
    let app = cloned(&home);
    home.write(".kiro/skills/keep", "");
    home.link("app/.kiro", "../.kiro");
    let said = warnings(&home, &app.json("sync --frozen", 0));
    assert!(said[0].ends_with("`kiro-cli` gets no skills"), "{said:?}");
    assert_eq!(home.files(".kiro"), ["skills/keep"]);
}

#[test]
fn any_other_source_outside_gets_its_warning() {
    let home = Home::new();
    let app = cloned(&home);
    std::fs::rename(home.path("app/pack"), home.path("outside")).unwrap();
    home.link("app/pack", "../outside");
    home.skill("mint", "1");
    home.sh("tar -czf mint.tar.gz mint").exits(0);
    app.edit_lock(|it| {
        drop(it.insert("mint".into(), json!({"kind": "archive", "source": "../mint.tar.gz"})))
    });
    let warning = |source| {
        format!(
            "the lock file takes skills from `~/{source}`, outside the project; make sure that you trust that folder"
        )
    };
    assert_eq!(warnings(&home, &app.json("sync", 0)), ["mint.tar.gz", "outside"].map(warning));
    home.skill("outside/tea", "2");
    assert_eq!(warnings(&home, &app.json("update", 0)), [warning("outside")]);
}

#[test]
fn a_record_from_a_clone_names_nothing_outside_the_project() {
    let home = Home::new();
    let app = cloned(&home);
    app.json("sync", 0);
    // A twin of the project's host folder, with the same part of the same transaction.
    home.sh("cp -R -P app/.claude outside").exits(0);
    home.link("app/door", "../outside");
    let (before, folder) = (contents(&home.path("outside")), "app/.loopx-work/.top/transactions");
    let record = format!("{folder}/{}", home.files(folder)[0]);
    let text = home.read(&record);
    for root in ["../outside/skills", "door/skills", home.path("outside/skills").to_str().unwrap()]
    {
        home.write(&record, text.replace(".claude/skills", root));
        app.refuses("rollback", "backup_unusable");
        assert_eq!(contents(&home.path("outside")), before);
    }
}

#[test]
fn a_personal_lock_file_that_links_into_dotfiles_is_written_through() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.write("dots/README", "");
    home.link(&format!(".agents/{LOCK}"), "../dots/skills.json");
    home.skills("add pack --global", 0);
    home.skill(".agents/skills/tea", "mine");
    home.skills("accept tea --global", 0);
    assert!(
        home.read("dots/skills.json").contains("patch") && home.has("dots/loopx-skills.tea.patch")
    );

    // A second machine has only the dotfiles.
    for it in [".agents/skills", ".agents/.loopx-work"] {
        home.delete(it);
    }
    home.link(".agents/loopx-skills.tea.patch", "../dots/loopx-skills.tea.patch");
    home.skills("sync --frozen --global", 0);
    let before = home.read("dots/skills.json");
    for undo in ["rollback", "rollback --to 1"] {
        home.skills("remove tea --global", 0);
        home.skills(&format!("{undo} --global"), 0);
        assert_eq!(home.read("dots/skills.json"), before);
        assert!(home.read(".agents/loopx-skills.tea.patch").contains("+mine"));
    }
    assert!(home.path(&format!(".agents/{LOCK}")).is_symlink());
}

#[test]
fn a_patch_that_stays_behind_its_linked_lock_file_gets_a_warning() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.skills("add pack --global", 0);
    home.skill(".agents/skills/tea", "mine");
    home.skills("accept tea --global", 0);
    home.sh(&format!("mkdir dots && mv .agents/{LOCK} dots && ln -s ../dots/{LOCK} .agents"))
        .exits(0);
    let said = warnings(&home, &home.json("skills sync --global", 0));
    assert!(said[0].contains("move `~/.agents/loopx-skills.tea.patch` there"), "{said:?}");
    home.sh("mv .agents/loopx-skills.tea.patch dots").exits(0);
    assert_eq!(warnings(&home, &home.json("skills sync --global", 0)), [""; 0]);
}

#[test]
fn a_typed_source_is_held_to_the_same_bounds_where_it_is_a_link_of_the_project() {
    let home = Home::new();
    home.skill(".claude/skills/private", "1");
    home.skill("elsewhere/tea", "1");
    let app = Project::new(&home, "app");
    home.link("app/private", home.path(".claude/skills"));
    home.link("app/vendor", home.path("elsewhere"));
    app.refuses("add private", "invalid_skills_dir");
    let warned = warnings(&home, &app.json("add vendor", 0));
    assert!(warned.iter().any(|it| it.contains("leads out of the project")), "{warned:?}");
    app.json("add ../.claude/skills", 0);
}
