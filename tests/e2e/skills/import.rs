//! `skills import` on lock files that `skills` 1.7.4 wrote for [`pack`], frozen beside this file.

use serde_json::{Value, json};

use crate::support::home::{Home, skill_text, statuses};
use crate::support::tree::{contents, untouched};

const PROJECT: &str = include_str!("import_project.json");
const PERSONAL: &str = include_str!("import_personal.json");

/// Writes the pack. Its file names sort differently by byte than in the hash of Vercel's `skills`.
pub(crate) fn pack(home: &Home) {
    installed(home, "pack");
    home.write("pack/tea/metadata.json", "metadata.json");
}

/// Writes the pack into `root` as Vercel's `skills` copies it.
fn installed(home: &Home, root: &str) {
    for name in ["tea", "mint"] {
        home.skill(&format!("{root}/{name}"), "One.");
    }
    for file in ["reference.md", "scripts/a_b.sh", "scripts/a-b.sh"] {
        home.write(&format!("{root}/tea/{file}"), file);
    }
}

fn project(root: &str) -> Home {
    let home = Home::new();
    pack(&home);
    installed(&home, &format!("app/{root}"));
    home.write("app/.git/HEAD", "");
    home.write("app/skills-lock.json", PROJECT);
    home
}

#[track_caller]
pub(crate) fn skills_in(home: &Home, folder: &str, line: &str, code: i32) -> Value {
    let mut command = home.loopx_command(&format!("--json skills {line}"));
    home.run(command.current_dir(home.path(folder))).json(code)
}

#[test]
fn one_hosts_copies_are_taken_over_with_their_edits_and_given_back() {
    let home = project(".claude/skills");
    let run = |line, code| skills_in(&home, "app", line, code);
    home.write("app/.claude/skills/tea/reference.md", "Mine.");
    let (before, theirs) =
        (untouched(&home.path("app")), contents(&home.path("app/.claude/skills/tea")));
    assert_eq!(statuses(&run("import --dry-run", 0)), "mint would_import, tea would_import");
    assert_eq!(untouched(&home.path("app")), before);

    let result = run("import", 0);
    assert_eq!(result["skills"][1]["files"], json!([{"path": "reference.md", "change": "edited"}]));
    assert_eq!(result["source_moved"], json!({}));
    for root in [".agents", ".claude"] {
        assert_eq!(home.read(&format!("app/{root}/skills/tea/reference.md")), "Mine.");
        assert!(home.has(&format!("app/{root}/skills/tea/metadata.json")));
    }
    let lock: Value = serde_json::from_str(&home.read("app/loopx-skills.lock")).unwrap();
    let tea = &lock["skills"]["tea"];
    assert_eq!(
        json!([tea["source"], tea["path"], tea["copy"], tea["hosts"]]),
        json!(["../pack", "tea", true, ["claude-code"]])
    );
    assert_eq!(statuses(&run("verify", 1)), "mint unchanged, tea modified, tea modified");
    assert_eq!(run("import", 0)["changed"], false);

    run("rollback", 0);
    assert_eq!(contents(&home.path("app/.claude/skills/tea")), theirs);
    assert!(!home.has("app/loopx-skills.lock") && !home.has("app/.agents/skills/tea"));
    assert_eq!(home.read("app/skills-lock.json"), PROJECT);
}

#[test]
fn a_source_that_has_moved_on_is_no_edit() {
    let home = Home::new();
    pack(&home);
    installed(&home, ".agents/skills");
    let top = home.path("").to_str().unwrap().replace('\\', "/");
    home.write("state/skills/.skill-lock.json", PERSONAL.replace("HOME", &top));
    home.skill("pack/tea", "Two.");
    home.skill("pack/mint", "Two.");
    home.write(".agents/skills/mint/notes.md", "Mine.");
    home.write(".claude/settings.json", "{}");

    let mut import = home.loopx_command("skills import --global");
    let run = home.run(import.env("XDG_STATE_HOME", home.path("state")));
    assert_eq!(
        run.transcript().replace('\\', "/"),
        "exit 0\n--- stdout\n\
         imported mint (with local edits)\n  edited SKILL.md\n  added notes.md\n\
         imported tea\n\
         `~/.agents/skills`: 2 imported\n\
         `~/.agents/loopx-skills.lock`: written\n\
         check mint: its source has changed; those changes count among its edits, \
         so read `diff` before `accept`\n\
         outdated tea: its source has changed; it keeps its version until `update`\n\
         --- stderr\n"
    );
    assert_eq!(home.read(".agents/skills/tea/SKILL.md"), skill_text("tea", "One."));
    assert_eq!(home.skills("verify -g", 1), "mint modified, tea unchanged");
    assert_eq!(home.skills("update tea -g", 0), "tea updated");
    assert!(!home.has(".claude/skills"), "that host never had them");
}

#[test]
fn what_cannot_be_taken_is_skipped_by_name() {
    let home = project(".agents/skills");
    home.skill("pack/absent", "One.");
    // We remove a byte order mark, and Vercel's `skills` does not.
    for root in ["pack", "app/.agents/skills"] {
        home.write(&format!("{root}/mint/SKILL.md"), format!("\u{feff}{}", skill_text("mint", "")));
    }
    let local = |source| json!({"source": source, "sourceType": "local"});
    let git = |key: &str, value| json!({"source": "file:///none", "sourceType": "git", key: value});
    let cases = [
        ("../Tea", local("../pack"), ""),
        ("absent", local("../pack"), "not installed here"),
        ("climbs", git("skillPath", "../../SKILL.md"), "`skillPath`"),
        ("flag", git("ref", "--all"), "`ref`"),
        ("gone", local("../pack"), "no longer has it"),
        ("known", json!({"source": "x", "sourceType": "notion"}), "`notion`"),
        ("lost", local("../lost"), "lost"),
        ("mint", local("../pack"), ""),
        ("tea", local("../pack"), "same folder"),
        ("v1.2", local("../pack"), "a skill name"),
    ];
    let skills: serde_json::Map<_, _> =
        cases.iter().map(|(name, entry, _)| ((*name).to_owned(), entry.clone())).collect();
    home.write("app/skills-lock.json", json!({"version": 1, "skills": skills}).to_string());

    let result = skills_in(&home, "app", "import", 1);
    assert_eq!(result["error_code"], "not_imported");
    assert_eq!(statuses(&result), "mint imported, tea imported");
    let expected: Vec<_> = cases.iter().filter(|(.., reason)| !reason.is_empty()).collect();
    let skipped = result["skipped"].as_array().unwrap();
    assert_eq!(skipped.len(), expected.len());
    for (skip, (name, _, reason)) in skipped.iter().zip(expected) {
        assert!(
            skip["name"] == *name && skip["reason"].as_str().unwrap().contains(reason),
            "{skip}"
        );
    }
    skills_in(&home, "app", "verify", 0);
}

#[test]
fn a_lock_that_cannot_be_read_is_never_taken_for_empty() {
    let home = Home::new();
    assert!(home.refuses("import -g", "lock_missing").contains("~/.agents/.skill-lock.json"));
    let changed = |old, new| PERSONAL.replacen(old, new, 1);
    for (text, code, cause) in [
        (String::new(), "lock_unreadable", "empty"),
        (PERSONAL[..40].to_owned(), "lock_unreadable", "cut short at line 4"),
        (changed("    \"mint\"", "<<<<<<< HEAD\n\"mint\""), "lock_unreadable", "marker on line 4"),
        (changed("\"mint\"", "\"tea\""), "lock_unreadable", "listed twice at line"),
        (changed("\"skills\"", "\"skill\""), "lock_unreadable", "`skills` at line"),
        (changed(": 3", ": 2"), "lock_unreadable", "line 2"),
        (changed(": 3", ": 4"), "newer_format", "line 2"),
    ] {
        home.write(".agents/.skill-lock.json", text);
        let error = home.refuses("import -g", code);
        assert!(error.contains("~/.agents/.skill-lock.json") && error.contains(cause), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn the_commit_that_was_installed_is_found_by_either_hash() {
    let home = Home::new();
    pack(&home);
    installed(&home, ".agents/skills");
    let repo = crate::fixtures::repo::Repo::new(&home, "pack");
    let first = repo.commit();
    let mut lock: Value = serde_json::from_str(PERSONAL).unwrap();
    lock["skills"]["mint"]["skillFolderHash"] = repo.git("rev-parse HEAD:mint").into();
    for name in ["mint", "tea"] {
        let entry = &mut lock["skills"][name];
        (entry["sourceType"], entry["sourceUrl"]) = ("git".into(), repo.url().into());
        entry["skillPath"] = format!("{name}/SKILL.md").into();
        for body in ["Two.", "Three."] {
            home.skill(&format!("pack/{name}"), body);
            repo.commit();
        }
    }
    home.write(".agents/.skill-lock.json", lock.to_string());
    home.write(".agents/skills/tea/reference.md", "Mine.");

    let result = home.json("skills import -g", 0);
    assert_eq!(result["source_moved"], json!({"mint": "pinned", "tea": "pinned"}));
    assert_eq!(result["skills"][0]["files"], Value::Null);
    assert_eq!(result["skills"][1]["files"], json!([{"path": "reference.md", "change": "edited"}]));
    assert_eq!(home.read(".agents/loopx-skills.lock").matches(&first).count(), 2);
    assert_eq!(home.skills("update --merge -g", 0), "mint updated, tea merged");
    assert_eq!(home.read(".agents/skills/tea/SKILL.md"), skill_text("tea", "Three."));
    assert_eq!(home.read(".agents/skills/tea/reference.md"), "Mine.");
}

/// Makes `mate`, a colleague's clone of `app` with their own copies in `root`. Git ignores the
/// skills, so a pull brings only the lock file and the patch.
fn pulled(home: &Home, root: &str, keeps_their_lock: bool) {
    installed(home, &format!("mate/{root}"));
    let files = [".git/HEAD", "loopx-skills.lock", "loopx-skills.tea.patch"];
    for file in files.into_iter().chain(keeps_their_lock.then_some("skills-lock.json")) {
        home.write(&format!("mate/{file}"), home.read(&format!("app/{file}")));
    }
}

#[test]
fn a_colleague_takes_their_own_copies_over_after_a_pull() {
    for keeps_their_lock in [false, true] {
        for edit in [None, Some("mint/SKILL.md"), Some("tea/scripts/a_b.sh")] {
            let home = project(".agents/skills");
            home.write("app/.agents/skills/tea/reference.md", "The team's.");
            skills_in(&home, "app", "import", 0);
            skills_in(&home, "app", "accept tea", 0);
            pulled(&home, ".agents/skills", keeps_their_lock);
            let edited = edit.map(|file| format!("mate/.agents/skills/{file}"));
            if let Some(file) = &edited {
                home.write(file, home.read(file) + "Mine.");
            }
            let run = |line, code| skills_in(&home, "mate", line, code);

            let refusal = run("sync --frozen --dry-run", 1);
            assert!(refusal["hint"].as_str().unwrap().contains("skills import"), "{refusal:#}");
            let imported = run("import", 0);
            let skills = imported["skills"].as_array().unwrap().iter();
            let edits = skills.filter_map(|it| it["files"].as_array()).flatten().count();
            assert_eq!(edits, usize::from(edit.is_some()), "{imported:#}");
            run(if edit.is_some() { "sync --frozen --merge" } else { "sync --frozen" }, 0);
            assert_eq!(home.read("mate/.agents/skills/tea/reference.md"), "The team's.");
            assert!(edited.iter().all(|file| home.read(file).ends_with("Mine.")));
            run("verify", edit.is_some().into());
            for file in ["loopx-skills.lock", "loopx-skills.tea.patch"] {
                assert_eq!(home.read(&format!("mate/{file}")), home.read(&format!("app/{file}")));
            }
        }
    }
}

/// With one agent, `npx skills` makes only that agent's copy, so a `sync` finds the real copy's place free.
#[test]
fn an_agents_copy_is_taken_over_after_a_sync_that_preserved_it() {
    for (team_root, keeps_their_lock) in
        [(".claude/skills", false), (".claude/skills", true), (".agents/skills", false)]
    {
        let home = project(team_root);
        skills_in(&home, "app", "import", 0);
        skills_in(&home, "app", "add ../pack --host claude-code", 0);
        home.write("app/.agents/skills/tea/reference.md", "The team's.");
        skills_in(&home, "app", "accept tea", 0);
        pulled(&home, ".claude/skills", keeps_their_lock);
        let mine = "mate/.claude/skills/tea/scripts/a_b.sh";
        home.write(mine, "Mine.");
        let run = |line, code| skills_in(&home, "mate", line, code);

        for line in ["sync --frozen --dry-run", "sync --frozen"] {
            let refusal = run(line, 1);
            assert!(refusal["hint"].as_str().unwrap().contains("skills import"), "{refusal:#}");
        }
        let real = untouched(&home.path("mate/.agents/skills/tea"));
        assert_eq!(run("import", 0)["changed"], true);
        assert_eq!(untouched(&home.path("mate/.agents/skills/tea")), real);
        run("sync --frozen --merge", 0);
        assert_eq!(home.read("mate/.claude/skills/tea/reference.md"), "The team's.");
        assert_eq!(home.read(mine), "Mine.");
        assert_eq!(home.read("mate/loopx-skills.lock"), home.read("app/loopx-skills.lock"));
        home.write("mate/.agents/skills/tea/scripts/a_b.sh", "Mine too.");
        assert_eq!(run("verify", 1)["error"], "`tea` differs from what was installed");
    }
}
