//! Whatever the user wrote outlasts a plain `prune`, and `prune` names all that it deletes.

use std::fs;

use serde_json::Value;

use crate::fixtures::project::{LOCK, Project};
use crate::support::home::{Home, skill_text};

const TEA: &str = "app/.agents/skills/tea";
const PATCH: &str = "app/loopx-skills.tea.patch";

fn patched(home: &Home) -> Project<'_> {
    home.skill("app/pack/tea", "one");
    let app = Project::new(home, "app");
    app.json("add pack", 0);
    home.skill(TEA, "ACCEPTED");
    app.json("accept tea", 0);
    app
}

/// Causes a merge conflict in `tea`, and gives its marked file.
fn conflict(home: &Home, app: &Project<'_>) -> String {
    home.skill("app/pack/tea", "theirs");
    app.json("update tea", 1)["skills"][0]["conflicts"][0]["marked_file"].as_str().unwrap().into()
}

#[test]
fn a_resolution_and_the_patch_before_it_outlast_whatever_displaces_them() {
    for line in ["rollback", "rollback --to 1", "remove tea"] {
        let home = Home::new();
        let app = patched(&home);
        fs::write(conflict(&home, &app), skill_text("tea", "RESOLVED")).unwrap();
        app.json("update", 0);
        app.json(line, 0);
        assert!(app.keeps("RESOLVED") && app.keeps("ACCEPTED"), "{line}");
    }
}

#[test]
fn accepted_edits_whose_patch_is_lost_outlast_the_installed_skill() {
    for (lost, line) in [
        (&[PATCH][..], "sync --force"),
        (&[PATCH], "remove tea"),
        (&[PATCH], "rollback --to 1"),
        (&[PATCH, &format!("app/{LOCK}")], "add pack"),
    ] {
        let home = Home::new();
        let app = patched(&home);
        for path in lost {
            home.delete(path);
        }
        app.json(line, 0);
        assert!(app.keeps("ACCEPTED"), "{line}");
    }
}

#[test]
fn the_last_copy_of_a_folder_that_is_gone_is_kept() {
    let home = Home::new();
    home.skill("app/mine/tea", "ONLY-COPY");
    let app = Project::new(&home, "app");
    app.json("add mine", 0);
    home.delete("app/mine");
    app.json("remove tea", 0);
    assert!(app.keeps("ONLY-COPY"));
}

#[cfg(unix)]
#[test]
fn a_source_is_never_taken_for_our_copy_however_it_is_reached() {
    let arrangements: [fn(&Home); 4] = [
        |home| home.link("app/mine", ".claude/skills"),
        |home| home.link("app/mine/tea", "../.claude/skills/tea"),
        |home| home.link("app/mine/tea/SKILL.md", "../../.claude/skills/tea/SKILL.md"),
        |home| home.write("app/mine/README", "It has moved."),
    ];
    for (index, arrange) in arrangements.into_iter().enumerate() {
        let home = Home::new();
        home.skill("app/mine/tea", "ONLY-COPY");
        let app = Project::new(&home, "app");
        app.json("add mine --host claude-code", 0);
        home.delete("app/.claude/skills/tea");
        fs::rename(home.path("app/mine/tea"), home.path("app/.claude/skills/tea")).unwrap();
        home.delete("app/mine");
        arrange(&home);
        for line in ["sync", "remove tea", "prune --all"] {
            app.json(line, 0);
        }
        assert!(home.read("app/.claude/skills/tea/SKILL.md").contains("ONLY-COPY"), "{index}");
    }
}

#[cfg(unix)]
#[test]
fn a_real_copy_that_has_become_the_source_stays() {
    let home = Home::new();
    home.skill("app/mine/tea", "ONLY-COPY");
    let app = Project::new(&home, "app");
    app.json("add mine", 0);
    home.delete("app/mine");
    home.link("app/mine", ".agents/skills");
    assert_eq!(app.skills("remove tea --force", 1), "tea preserved_unmanaged");
    assert!(home.has(TEA));
}

#[test]
fn one_edited_skill_keeps_no_backup_of_another() {
    let home = Home::new();
    let app = Project::new(&home, "app");
    for version in 1..=6 {
        home.skill("app/pack/tea", &version.to_string());
        home.skill("app/pack/mint", &format!("MINT-{version}"));
        app.json("add pack --merge", 0);
        home.write(&format!("{TEA}/notes"), format!("MINE-{version}"));
    }
    let backups = home.files("app/.agents/.loopx-work");
    assert_eq!(backups.iter().filter(|file| file.ends_with("/mint/SKILL.md")).count(), 3);
    assert!(app.keeps("MINE-1") && app.keeps("MINE-5") && !app.keeps("MINT-5"));
}

#[test]
fn prune_and_its_preview_name_all_that_goes() {
    let home = Home::new();
    home.skill("app/pack/mint", "1");
    let app = patched(&home);
    home.write("app/.agents/skills/mint/notes", "mine");
    app.json("sync --force", 0);
    fs::write(conflict(&home, &app), "<<<<<<< half resolved").unwrap();
    let going = |result: &Value, status: &str| -> Vec<String> {
        let all =
            ["generations", "files"].into_iter().flat_map(|key| result[key].as_array().unwrap());
        all.filter(|it| it["status"] == status).map(|it| home.short(&it["path"])).collect()
    };
    for line in ["prune", "prune --all"] {
        let before = home.files("app");
        let named = going(&app.reads(&format!("{line} --dry-run"), 0), "would_remove");
        assert_eq!(going(&app.json(line, 0), "removed"), named);
        let deleted: Vec<_> =
            before.iter().filter(|file| !home.has(&format!("app/{file}"))).collect();
        // A record is renamed or goes with its generations, and a conflict's note with its file.
        let own = ["record.json", "/.installed", "/.gitignore"];
        for file in deleted.iter().filter(|file| !own.iter().any(|end| file.ends_with(end))) {
            assert!(named.iter().any(|path| format!("~/app/{file}").starts_with(path)), "{file}");
        }
        assert!(!deleted.is_empty());
        assert_eq!(named.iter().any(|path| path.ends_with("SKILL.md.conflict")), line != "prune");
    }
}

#[cfg(unix)]
#[test]
fn the_only_copy_outlasts_whatever_removes_or_replaces_it() {
    for links_to_it in [false, true] {
        for lines in
            [&["rollback"][..], &["rollback", "rollback"], &["rollback --to 1"], &["remove tea"]]
        {
            let home = Home::new();
            home.skill("mine/tea", "one");
            let app = Project::new(&home, "app");
            app.json("add ../mine", 0);
            home.skill("mine/tea", "ONLY-COPY");
            app.json("update", 0);
            home.delete("mine/tea");
            if links_to_it {
                home.link("mine/tea", home.path(TEA));
            }
            for line in lines {
                // `remove` leaves a source where it is, and says so.
                app.json(line, i32::from(links_to_it && *line == "remove tea"));
            }
            assert!(app.keeps("ONLY-COPY"), "{lines:?} {links_to_it}");
        }
    }
}

#[cfg(unix)]
#[test]
fn one_hint_leads_out_where_the_patch_is_lost_and_the_source_has_changed() {
    for line in ["verify", "sync"] {
        let home = Home::new();
        let app = patched(&home);
        home.delete(PATCH);
        home.skill("app/pack/tea", "two");
        app.is_led_out(line, "patch_unusable");
        assert!(app.keeps("ACCEPTED"), "{line}");
    }
}
