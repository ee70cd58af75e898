//! In a project, the command in a hint is pasted, and the first command then succeeds.

use serde_json::json;

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::Home;

const TEA: &str = "app/.agents/skills/tea";
const COPY: &str = "app/.claude/skills/tea";
const PATCH: &str = "app/loopx-skills.tea.patch";

type Arrange = fn(&Home, &Project<'_>);

fn accept(home: &Home, app: &Project<'_>) {
    home.write(&format!("{TEA}/notes"), "accepted");
    app.json("accept tea", 0);
}

fn lose_patch(home: &Home, app: &Project<'_>) {
    accept(home, app);
    home.delete(PATCH);
}

/// Leaves the project like a clone whose patch was never committed.
fn lose_patch_and_skills(home: &Home, app: &Project<'_>) {
    lose_patch(home, app);
    for it in [".agents", ".claude", ".loopx-work"] {
        home.delete(&format!("app/{it}"));
    }
}

fn edit(home: &Home, _: &Project<'_>) {
    home.write(&format!("{TEA}/notes"), "mine");
}

fn publish(home: &Home, _: &Project<'_>) {
    for name in ["mint", "tea"] {
        home.skill(&format!("app/pack/{name}"), "2");
    }
}

/// Leaves the project as a pull of a colleague's update does, where the skills are not committed.
fn pull(home: &Home, app: &Project<'_>) {
    publish(home, app);
    app.json("update", 0);
    let lock = app.lock();
    app.json("rollback", 0);
    home.write("app/loopx-skills.lock", lock.to_string());
}

fn uninstall(home: &Home, _: &Project<'_>) {
    home.delete("app/.agents");
}

fn edit_copy(home: &Home, _: &Project<'_>) {
    home.write(&format!("{COPY}/notes"), "mine");
}

#[rustfmt::skip]
const CASES: &[(&[Arrange], &str, &str, &str)] = &[
    (&[lose_patch], "sync --frozen", "patch_unusable", "accept tea"),
    (&[lose_patch], "verify", "patch_unusable", "accept tea"),
    (&[lose_patch], "update", "patch_unusable", "accept tea"),
    (&[accept, |home, _| home.write(PATCH, "by hand")], "sync", "patch_unusable", "accept tea"),
    (&[lose_patch_and_skills], "sync", "patch_unusable", "sync --force"),
    (&[lose_patch_and_skills], "sync --frozen", "patch_unusable", "sync --force"),
    (&[lose_patch_and_skills], "verify", "patch_unusable", "sync --force"),
    (&[lose_patch_and_skills], "add pack", "patch_unusable", "add pack --force"),
    (&[lose_patch_and_skills, publish], "update", "patch_unusable", "update --force"),
    (&[lose_patch, publish], "update", "patch_unusable", "update --force"),
    (&[|home, _| home.write(&format!("{TEA}/SKILL.md"), "no front matter")], "accept tea", "patch_unusable", "update tea --force"),
    (&[pull], "verify", "out_of_sync", "sync"),
    (&[pull, edit], "verify", "out_of_sync", "sync --force"),
    (&[pull, edit], "accept tea", "out_of_sync", "sync --merge"),
    (&[pull, edit], "sync --frozen", "preserved_modified", "sync --frozen --force"),
    (&[uninstall], "verify", "out_of_sync", "sync"),
    (&[uninstall, |home, _| home.skill(TEA, "mine")], "verify", "out_of_sync", "sync --force"),
    (&[uninstall, publish], "sync --frozen", "digest_mismatch", "update mint tea"),
    (&[uninstall, |home, _| home.delete("app/pack/tea")], "sync", "invalid_source", "remove tea"),
    (&[edit], "verify", "drift", "sync --force"),
    (&[edit, publish], "update", "preserved_modified", "update --force"),
    (&[edit_copy], "verify", "drift", "sync --force"),
    (&[edit, edit_copy, |home, _| home.write(&format!("{COPY}/more"), "")], "accept tea", "preserved_modified", "sync --force"),
    (&[edit_copy, |_, app| drop(app.json("remove tea", 1))], "verify", "out_of_sync", "sync --force"),
    (&[|home, _| home.delete(COPY)], "verify", "out_of_sync", "sync"),
    (&[pull, edit], "rollback --to 2", "later_change", "rollback --to 2 --force"),
    (&[|_, app| app.edit_lock(|it| it["tea"] = json!({"kind": "folder", "source": "pack"}))], "sync --frozen", "lock_incomplete", "sync"),
    (&[|home, _| home.write("app/.agents/skills/.loopx-skills.json", "<<<<<<<")], "sync", "ledger_unreadable", "sync --force"),
    (&[|home, _| home.write("app/.agents/skills/.loopx-skills.json", "<<<<<<<")], "verify", "ledger_unreadable", "sync --force"),
    (&[|home, _| home.skill("app/other/tea", "other")], "add other", "origin_conflict", "add other --adopt"),
];

fn installed(home: &Home) -> Project<'_> {
    for name in ["mint", "tea"] {
        home.skill(&format!("app/pack/{name}"), "1");
    }
    let app = Project::new(home, "app");
    app.json("add pack --host claude-code --copy", 0);
    app
}

#[test]
fn every_hint_leads_out() {
    for (index, (steps, line, code, hint)) in CASES.iter().enumerate() {
        let home = Home::new();
        let app = installed(&home);
        steps.iter().for_each(|arrange| arrange(&home, &app));
        assert_eq!(app.is_led_out(line, code), format!("loopx skills {hint}"), "case {index}");
    }
}

#[test]
fn a_rollback_over_an_edit_goes_ahead_by_its_hint_and_keeps_the_edit() {
    let home = Home::new();
    let app = installed(&home);
    publish(&home, &app);
    app.json("update", 0);
    home.write(&format!("{TEA}/notes"), "MINE");
    assert_eq!(app.is_led_out("rollback", "later_change"), "loopx skills rollback --force");
    assert!(app.keeps("MINE"));
}

#[test]
fn a_repository_that_has_changed_under_the_lock_file() {
    let home = Home::new();
    for name in ["mint", "tea"] {
        home.skill(&format!("pack/{name}"), "1");
    }
    let (pack, app) = (Repo::new(&home, "pack"), Project::new(&home, "app"));
    pack.commit();
    pack.git("tag v1");
    app.json(&format!("add {} --ref v1", pack.url()), 0);
    pack.commit();
    pack.git("tag --force v1");
    app.is_led_out("update", "tag_moved");

    app.json(&format!("add {} --ref main", pack.url()), 0);
    app.edit_lock(|skills| skills["tea"]["revision"] = json!("1".repeat(40)));
    assert_eq!(app.is_led_out("sync --frozen", "commit_gone"), "loopx skills update");
}
