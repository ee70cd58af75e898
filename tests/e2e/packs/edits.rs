//! `--merge`, `diff` and `accept`.

use std::fs;

use loopx_manifests::readback::Owner;
use serde_json::{Value, json};

use crate::fixtures::builds;
use crate::fixtures::project::Project;
use crate::support::home::{CODEX_ROOT, Home, skill_text, statuses};

const SOURCE: &str = "app/pack/tea";
const TEA: &str = "app/.agents/skills/tea";
const LIVE: &str = "app/.agents/skills/tea/SKILL.md";
const WORK: &str = "app/.agents/.loopx-work/skills";
const PATCH: &str = "app/loopx-skills.tea.patch";

/// A skill's body with two lines, far enough apart that changes to both merge cleanly.
fn body(first: &str, last: &str) -> String {
    format!("{first}\n\n\tBoil.\n\n{last}")
}

fn text(first: &str, last: &str) -> String {
    skill_text("tea", &body(first, last))
}

/// A project where `tea` was installed with the lines `1` and `1`, and then edited to `mine` and
/// `1`.
fn edited<'a>(home: &'a Home, flags: &str) -> Project<'a> {
    home.skill(SOURCE, &body("1", "1"));
    home.write(&format!("{SOURCE}/logo"), "\x001");
    let app = Project::new(home, "app");
    app.json(&format!("add pack {flags}"), 0);
    home.skill(TEA, &body("mine", "1"));
    app
}

fn marked(result: &Value, index: usize) -> &str {
    assert_eq!(result["error_code"], "merge_conflict", "{result:#}");
    result["skills"][0]["conflicts"][index]["marked_file"].as_str().unwrap()
}

fn bases(home: &Home) -> usize {
    home.files(WORK).iter().filter(|path| path.starts_with("bases-v1/")).count()
}

#[test]
fn a_clean_merge_keeps_both_changes_and_the_edits_stay_the_users() {
    let home = Home::new();
    let app = edited(&home, "");
    home.write(&format!("{TEA}/secret"), "mine");
    #[cfg(unix)]
    home.set_mode(&format!("{TEA}/secret"), 0o600);
    home.delete(&format!("{TEA}/logo"));
    home.skill(SOURCE, &body("1", "2"));
    assert_eq!(statuses(&app.reads("update --merge --dry-run", 0)), "tea would_merge");
    let result = app.json("update --merge", 0);
    assert_eq!(statuses(&result), "tea merged");
    assert_eq!(home.read(LIVE), text("mine", "2"));
    assert_eq!(home.files(TEA), ["SKILL.md", "secret"]);
    #[cfg(unix)]
    assert_eq!(home.mode(&format!("{TEA}/secret")), 0o600);
    let kept = result["kept"][0]["backup_path"].as_str().unwrap();
    assert_eq!(fs::read_to_string(format!("{kept}/SKILL.md")).unwrap(), text("mine", "1"));
    for line in ["update --merge", "add pack --merge", "sync --merge"] {
        assert_eq!(statuses(&app.reads(line, 0)), "tea unchanged");
    }
    app.refuses("verify", "drift");

    for version in ["3", "4", "5", "6"] {
        home.skill(SOURCE, &body("1", version));
        app.refuses("update", "preserved_modified");
        app.json("add pack --merge", 0);
    }
    assert_eq!(bases(&home), 4);
    for _ in 0..3 {
        assert_eq!(app.json("rollback", 0)["kept"].as_array().unwrap().len(), 1);
    }
    assert_eq!(home.read(LIVE), text("mine", "3"));
    app.json("update --merge", 0);
    assert_eq!(home.read(LIVE), text("mine", "6"));
    app.json("prune", 0);
    assert_eq!(bases(&home), 1);
    app.json("remove tea --force", 0);
    assert_eq!(bases(&home), 0);
    home.skill(TEA, "Not from the pack.");
    let hint = app.json("add pack --merge", 1)["hint_command"].clone();
    assert!(hint.as_str().unwrap().ends_with("add pack --json --force"), "{hint}");
}

#[test]
fn a_conflict_leaves_the_skill_alone_until_it_is_resolved() {
    let home = Home::new();
    home.skill("app/pack/tisane", "1");
    let app = edited(&home, "");
    home.write(&format!("{TEA}/logo"), "\0mine");
    home.write(&format!("{TEA}/notes"), "mine");
    home.skill(SOURCE, &body("2", "2"));
    home.write(&format!("{SOURCE}/logo"), "\x002");
    home.write(&format!("{SOURCE}/notes/new"), "2");
    home.skill("app/pack/tisane", "2");
    app.refuses("update --merge --dry-run", "merge_conflict");
    let locked = app.lock()["skills"]["tea"].clone();
    let result = app.json("update --merge", 1);
    assert_eq!(statuses(&result), "tea conflicted, tisane updated");
    assert_eq!((home.read(LIVE), &app.lock()["skills"]["tea"]), (text("mine", "1"), &locked));
    assert!(result["hint_command"].as_str().unwrap().ends_with("skills update --merge --json"));
    let [skill, logo, notes] = [0, 1, 2].map(|index| marked(&result, index));
    assert!(skill.ends_with("SKILL.md.conflict"));
    let half = fs::read_to_string(skill).unwrap().replace("<<<<<<< ours\n", "");
    assert!(half.contains("mine\n||||||| original\n1\n=======\n2\n>>>>>>> theirs\n"), "{half}");

    fs::write(skill, half).unwrap();
    fs::write(logo, "loopx: take my version\nloopx: take the new version\n").unwrap();
    fs::write(notes, "loopx: take the new version\n").unwrap();
    assert_eq!(marked(&app.reads("update --merge", 1), 1), logo);
    fs::write(logo, "loopx: take my version\r\n").unwrap();
    fs::write(skill, "No front matter.").unwrap();
    assert_eq!(app.reads("update --merge", 1)["skills"][0]["conflicts"][0]["reason"], "unloadable");
    fs::write(skill, text("both", "2")).unwrap();
    app.json("prune", 0);
    assert_eq!(app.skills("update --merge", 0), "tea merged, tisane unchanged");
    assert_eq!(home.read(LIVE), text("both", "2"));
    assert_eq!(home.read(&format!("{TEA}/logo")), "\0mine");
    assert_eq!(home.files(TEA), ["SKILL.md", "logo", "notes/new"]);
    assert!(!home.has(&format!("{WORK}/conflicts-v1")));
}

#[test]
fn without_a_sound_base_the_source_stands_in_and_without_both_files_are_named() {
    let home = Home::new();
    let app = edited(&home, "");
    let whole = app.reads("diff", 0);
    assert!(whole["skills"][0]["diff"].as_str().unwrap().contains("\n-1\n+mine\n"));
    let base = format!("{WORK}/bases-v1");
    let base = format!("{base}/{}", home.files(&base)[0]);
    home.write(&base, home.read(&base).replace("Boil", "Brew"));
    assert_eq!(app.reads("diff tea", 0), whole);
    home.skill(SOURCE, &body("1", "2"));
    assert_eq!(app.reads("diff", 0)["skills"][0]["not_shown"], json!(["SKILL.md"]));
    assert_eq!(app.json("update --merge", 1)["skills"][0]["conflicts"][0]["reason"], "no_base");
    app.refuses("diff mate", "not_installed");
    app.json("prune --all", 0);
    assert!(!home.has(&format!("{WORK}/conflicts-v1")));
}

#[test]
fn bundled_skills_merge_and_diff_too() {
    let home = Home::new();
    builds::install(&home, &builds::earlier(), Owner::Cli);
    let file = format!("{CODEX_ROOT}/loopx-skills/SKILL.md");
    let mine = home.read(&file) + "Mine.\n";
    home.write(&file, &mine);
    home.json("workflow-skills --install --merge", 0);
    assert_eq!(home.read(&file), mine);
    assert!(!home.has(&format!("{CODEX_ROOT}/loopx-skills/dropped.md")));
    assert_eq!(home.json("workflow-skills --install --merge", 0)["changed"], false);
    let diff = home.loopx(&format!("skills diff --skills-dir {CODEX_ROOT}")).transcript();
    assert!(
        diff.contains("+++ b/loopx-skills/SKILL.md\n") && diff.contains("\n+Mine.\n"),
        "{diff}"
    );
    home.json("workflow-skills --uninstall --force", 0);
    assert!(!home.has(".codex/.loopx-work/skills/bases-v1"));
}

#[test]
fn accepted_edits_are_no_drift_and_follow_each_update() {
    let home = Home::new();
    let app = edited(&home, "--host claude-code --copy");
    let copy = "app/.claude/skills/tea/SKILL.md";
    home.write(&format!("{TEA}/logo"), "\0mine");
    home.write(PATCH, "someone's");
    let before = app.state();
    assert_eq!(statuses(&app.reads("accept tea --dry-run", 0)), "tea would_accept");
    let result = app.json("accept tea", 0);
    assert_eq!(
        (&result["left_out"], &result["notices"][0]["kind"]),
        (&json!(["logo"]), &json!("warning"))
    );
    let kept = result["kept"][0]["backup_path"].as_str().unwrap();
    assert_eq!(fs::read_to_string(kept).unwrap(), "someone's");
    assert_eq!(home.read(copy), text("mine", "1"));
    app.refuses("verify", "drift");
    app.json("rollback", 0);
    assert_eq!(app.state(), before);

    home.write(&format!("{TEA}/logo"), "\x001");
    app.json("accept tea", 0);
    for line in ["accept tea", "sync --frozen", "update", "add pack", "verify"] {
        assert_eq!(statuses(&app.reads(line, 0)), "tea unchanged", "{line}");
    }
    // The old version is now neither in a stored base nor in the source folder.
    home.delete(WORK);
    home.skill(SOURCE, &body("1", "2"));
    assert_eq!(app.skills("add pack", 0), "tea merged");
    assert_eq!([home.read(LIVE), home.read(copy)], [(); 2].map(|()| text("mine", "2")));
    app.json("verify", 0);
    // Now the installed skill is gone too.
    home.delete("app/.agents");
    home.write(&format!("{SOURCE}/new"), "");
    app.json("update", 0);
    assert_eq!(home.read(LIVE), text("mine", "2"));

    home.skill(TEA, &body("1", "2"));
    assert_eq!(app.json("accept tea", 0)["patch_file"], Value::Null);
    assert!(!home.has(PATCH) && app.lock()["skills"]["tea"].get("patch").is_none());
    app.json("rollback", 0);
    home.skill(TEA, &body("mine", "2"));

    let patch = home.read(PATCH);
    home.skill(SOURCE, &body("3", "3"));
    marked(&app.json("update", 1), 0);
    assert_eq!((home.read(LIVE), home.read(PATCH)), (text("mine", "2"), patch.clone()));
    let result = app.json("update --force", 0);
    assert_eq!(home.read(LIVE), text("3", "3"));
    assert_eq!(
        fs::read_to_string(result["kept"][0]["backup_path"].as_str().unwrap()).unwrap(),
        patch
    );
    assert!(!home.has(PATCH));
}

#[test]
fn a_patch_is_checked_against_both_of_its_digests() {
    let home = Home::new();
    let app = edited(&home, "");
    app.json("accept tea", 0);
    let patch = home.read(PATCH);
    let refused = |cause: &str| {
        for line in ["sync --frozen", "verify"] {
            assert!(app.refuses(line, "patch_unusable").ends_with(cause));
        }
    };
    home.delete(PATCH);
    refused("is missing");
    app.json("accept tea", 0);
    assert_eq!(home.read(PATCH), patch);
    let other = patch.replace("+mine", "+other");
    home.write(PATCH, &other);
    refused("is not the one that the lock file records");
    let record = |patch: &str| {
        home.write(PATCH, patch.replace('\n', "\r\n"));
        let digest = loopx_manifests::Digest::of(patch.as_bytes());
        app.edit_lock(|skills| skills["tea"]["patch"]["sha256"] = json!(digest));
    };
    record(&other);
    refused("does not agree with the lock file's digests");
    home.delete(TEA);
    app.refuses("sync", "patch_unusable");
    record("diff --git a/../x b/../x\nnew file mode 100644\n@@ -0,0 +1 @@\n+x\n");
    assert!(app.refuses("sync", "patch_unusable").ends_with("a file that a skill cannot have"));
    record(&patch);
    app.json("sync --frozen", 0);
    assert_eq!(home.read(LIVE), text("mine", "1"));
    home.write(LIVE, "No front matter.");
    assert!(app.refuses("accept tea", "patch_unusable").ends_with("that agents can load"));
}

#[cfg(unix)]
mod with_git {
    use super::*;
    use crate::fixtures::repo::Repo;

    #[test]
    fn git_applies_a_piped_diff_and_a_link_is_a_conflict() {
        let home = Home::new();
        home.write(&format!("{SOURCE}/dos"), "a\r\nb\r\n");
        home.write(&format!("{SOURCE}/gone"), "");
        let (repo, app) = (Repo::new(&home, "app"), edited(&home, ""));
        home.write(&format!("{TEA}/dos"), "a\r\n\tc \u{1b}[2J\r\n");
        home.write(&format!("{TEA}/my \"é\"\tnotes"), "no newline");
        home.write(&format!("{TEA}/empty"), "");
        home.delete(&format!("{TEA}/gone"));
        let mine = app.state();
        home.write(&format!("{TEA}/logo"), "\0mine");
        home.write("edits.diff", &app.run("diff").exits(0).output.stdout);
        assert!(home.read("edits.diff").starts_with("# .agents/skills/tea/logo differs;"));
        app.json("sync --force", 0);
        assert_eq!(app.run("diff").output.stdout, b"");
        repo.git("apply ../edits.diff");
        assert_eq!(app.state(), mine);

        home.link(&format!("{TEA}/link"), "dos");
        home.skill(SOURCE, &body("1", "2"));
        let conflicts = &app.reads("update --merge", 1)["skills"][0]["conflicts"];
        assert_eq!(*conflicts, json!([{"path": "link", "reason": "link"}]));
    }

    #[test]
    fn a_teams_day() {
        let home = Home::new();
        let (pack, team) = (Repo::new(&home, "pack"), Repo::new(&home, "app"));
        let publish = |first, last| {
            home.skill("pack/tea", &body(first, last));
            pack.commit();
        };
        publish("1", "1");
        let app = Project::new(&home, "app");
        app.json(&format!("add {} --host claude-code", pack.url()), 0);
        home.write("app/.gitignore", ".agents\n.claude\n");
        team.commit();
        team.git("clone --quiet . ../clone");
        let clone = Project::new(&home, "clone");
        let follows = |first, last| {
            team.commit();
            team.git("-C ../clone pull --quiet");
            clone.json("sync --frozen", 0);
            assert_eq!(home.read("clone/.claude/skills/tea/SKILL.md"), text(first, last));
            clone.json("verify", 0);
        };

        home.skill(TEA, &body("mine", "1"));
        // With no stored base, as after a clone of committed skills, the locked commit is the base.
        home.delete(WORK);
        publish("1", "2");
        assert_eq!(app.skills("update --merge", 0), "tea merged");
        follows("1", "2");
        app.json("accept tea", 0);
        follows("mine", "2");
        publish("1", "3");
        assert_eq!(app.skills("update", 0), "tea merged");
        follows("mine", "3");

        publish("4", "4");
        let before = app.state();
        let result = app.json("update", 1);
        assert_eq!(app.state(), before);
        fs::write(marked(&result, 0), text("both", "4")).unwrap();
        assert_eq!(app.skills("update", 0), "tea merged");
        follows("both", "4");
        app.json("rollback", 0);
        assert_eq!(app.state(), before);
        follows("mine", "3");
    }
}

/// Git joins one person's accept and another's update without a conflict.
#[test]
fn a_patch_that_a_pull_has_joined_with_an_update_is_merged_and_never_undoes_it() {
    for is_installed in [true, false] {
        let home = Home::new();
        let app = edited(&home, "");
        app.json("accept tea", 0);
        home.skill(SOURCE, &body("1", "2"));
        home.skill("other/pack/tea", &body("1", "2"));
        home.write("other/pack/tea/logo", "\x001");
        let other = Project::new(&home, "other");
        other.json("add pack", 0);
        let mut lock = app.lock();
        lock["skills"]["tea"]["digest"] = other.lock()["skills"]["tea"]["digest"].clone();
        home.write("app/loopx-skills.lock", lock.to_string());
        if !is_installed {
            home.delete("app/.agents");
        }
        app.refuses("sync --frozen", "lock_incomplete");
        app.refuses("accept tea", "out_of_sync");
        app.refuses("verify", "out_of_sync");
        app.json("sync", 0);
        assert_eq!(home.read(LIVE), text("mine", "2"));
        app.json("verify", 0);
        assert_eq!(statuses(&app.reads("sync --frozen", 0)), "tea unchanged");
    }
}

#[test]
fn diff_shows_an_edit_in_a_hosts_copy() {
    let home = Home::new();
    let app = edited(&home, "--host claude-code --copy");
    home.skill("app/.claude/skills/tea", &body("1", "host"));
    let diff = app.reads("diff tea", 0)["skills"][1]["diff"].as_str().unwrap().to_owned();
    assert!(
        diff.contains("+++ b/.claude/skills/tea/SKILL.md") && diff.contains("\n+host"),
        "{diff}"
    );
}
