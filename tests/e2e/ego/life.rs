//! Ego's skill through its life: roots, upgrades, reinstalls, force, rollback and `doctor`.

use serde_json::Value;

use crate::fixtures::bundle::{CHECK, INSTALL, MANIFEST, UNINSTALL};
use crate::fixtures::ego_home::{
    BUNDLE, MARKER, PERSONAL, SHARED, VENDOR, leads_to, link, refreshed, report, ship, status,
    unlink, upstream, with_ego,
};
use crate::fixtures::ego_layout::INSPECT;
use crate::support::home::{CODEX_ROOT, Home, ROOT};
use crate::support::tree::{contents, untouched};

const ROLL_BACK: &str = "skills rollback --skills-dir .codex/skills";

fn is_copy(home: &Home, entry: &str) -> bool {
    !home.path(entry).is_symlink() && home.has(&format!("{entry}/{MARKER}"))
}

fn is_given_back(home: &Home) -> bool {
    [PERSONAL, SHARED].iter().all(|entry| leads_to(home, entry, VENDOR))
}

#[test]
fn previews_say_what_would_happen_and_write_nothing() {
    let Some(home) = with_ego(&[PERSONAL, SHARED]) else { return };
    for (line, preview) in [(INSTALL, "would_refresh"), (UNINSTALL, "would_restore")] {
        let before = untouched(&home.path(""));
        let ego = report(&home, &format!("{line} --dry-run"), 0);
        assert_eq!((ego["status"].as_str(), &ego["ready"]), (Some(preview), &false.into()));
        assert_eq!(home.short(&ego["path"]), "~/.codex/skills/ego-browser");
        assert_eq!(untouched(&home.path("")), before);
        home.json(line, 0);
    }
}

#[test]
fn an_upgrade_of_ego_asks_for_a_refresh() {
    let Some(home) = refreshed() else { return };
    home.json(CHECK, 0);
    ship(&home, 2);
    assert_eq!(home.json(CHECK, 1)["install_required"], true);
    assert_eq!(home.json(INSTALL, 0)["changed"], true);
    assert_eq!(home.files(PERSONAL), [MARKER, "SKILL.md", "references/api-2.md"]);
    assert!(home.read(&format!("{SHARED}/SKILL.md")).starts_with(&upstream(2)));
    home.json(CHECK, 0);
}

#[test]
fn a_reinstall_of_ego_is_reconnected_without_a_new_copy() {
    let Some(home) = refreshed() else { return };
    link(&home, SHARED, VENDOR);
    let before = untouched(&home.path(PERSONAL));
    assert_eq!(status(&home, CHECK, 1), "would_refresh");
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    assert!(leads_to(&home, SHARED, PERSONAL));
    assert_eq!(untouched(&home.path(PERSONAL)), before);
}

#[test]
fn an_explicit_root_never_reaches_outside_itself() {
    let Some(home) = with_ego(&[SHARED]) else { return };
    let (entry, install) = ("team/ego-browser", format!("{INSTALL} --skills-dir team"));
    let shared = untouched(&home.path(".agents"));
    assert_eq!(status(&home, &install, 0), "not_installed");
    link(&home, entry, VENDOR);
    assert_eq!(status(&home, &install, 0), "refreshed");
    assert!(is_copy(&home, entry));
    assert_eq!(untouched(&home.path(".agents")), shared);

    // It does not even touch an outside alias of its own copy, or a copy that its link leads to.
    link(&home, SHARED, entry);
    assert_eq!(status(&home, &format!("{UNINSTALL} --skills-dir team"), 0), "restored");
    assert!(leads_to(&home, entry, VENDOR) && leads_to(&home, SHARED, entry));
    link(&home, SHARED, VENDOR);
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    link(&home, entry, SHARED);
    ship(&home, 2);
    let shared = untouched(&home.path(".agents"));
    assert_eq!(status(&home, &install, 0), "preserved_unmanaged");
    assert_eq!(untouched(&home.path(".agents")), shared);
}

#[test]
fn the_default_root_is_personal_by_any_name() {
    for (root, option, variable) in [
        (CODEX_ROOT, "--skills-dir .codex/skills", None),
        (CODEX_ROOT, "--skills-dir way/skills", None),
        ("profile/skills", "", Some("profile")),
    ] {
        let entry = &format!("{root}/ego-browser");
        let Some(home) = with_ego(&[entry, SHARED]) else { return };
        link(&home, "way", ".codex");
        for line in [INSTALL, UNINSTALL] {
            let mut command = home.loopx_command(&format!("{line} {option}"));
            home.run(command.envs(variable.map(|it| ("CODEX_HOME", home.path(it))))).exits(0);
            assert_eq!(is_copy(&home, entry), line == INSTALL);
            let target = if line == INSTALL { entry } else { VENDOR };
            assert!(leads_to(&home, SHARED, target), "{line} {option}");
        }
    }
}

#[test]
fn a_bare_run_is_personal_where_the_bundled_skills_live_in_the_shared_root() {
    let Some(home) = with_ego(&[]) else { return };
    home.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    for entry in [PERSONAL, SHARED] {
        link(&home, entry, VENDOR);
    }
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    assert!(is_copy(&home, PERSONAL) && leads_to(&home, SHARED, PERSONAL) && !home.has(MANIFEST));
    assert_eq!(status(&home, UNINSTALL, 0), "restored");
    assert!(is_given_back(&home));
}

#[test]
fn two_roots_that_are_one_folder_hold_one_copy() {
    let Some(home) = with_ego(&[SHARED]) else { return };
    link(&home, CODEX_ROOT, ROOT);
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    assert!(is_copy(&home, SHARED));
    assert_eq!(status(&home, INSTALL, 0), "unchanged");
    assert_eq!(status(&home, UNINSTALL, 0), "restored");
    assert!(is_given_back(&home));
}

#[test]
fn a_copy_in_another_profile_is_reused_through_the_alias() {
    let (entry, install) = ("profile/skills/ego-browser", "--install --skills-dir profile/skills");
    let Some(home) = with_ego(&[entry]) else { return };
    assert_eq!(status(&home, &format!("{INSPECT} {install}"), 0), "refreshed");
    link(&home, SHARED, entry);
    ship(&home, 2);
    let ego = report(&home, INSTALL, 0);
    assert_eq!(ego["status"], "refreshed");
    assert_eq!(home.short(&ego["path"]), format!("~/{entry}"));
    assert!(home.has(&format!("{entry}/references/api-2.md")) && !home.has(PERSONAL));
    assert!(leads_to(&home, SHARED, entry));
}

/// Unix only: the user's link is relative, which a Windows junction cannot be.
#[cfg(unix)]
#[test]
fn an_alias_of_the_users_own_stays_as_they_wrote_it() {
    let Some(home) = refreshed() else { return };
    unlink(&home, SHARED);
    home.link(SHARED, "../../.codex/skills/ego-browser");
    let before = untouched(&home.path(ROOT));
    assert_eq!(status(&home, INSTALL, 0), "unchanged");
    assert_eq!(status(&home, UNINSTALL, 0), "restored");
    assert_eq!(untouched(&home.path(ROOT)), before);
    assert_eq!(home.read(&format!("{SHARED}/SKILL.md")), upstream(1));
}

#[test]
fn force_never_touches_the_folder_that_a_newer_ego_installs() {
    let Some(home) = with_ego(&[]) else { return };
    unlink(&home, VENDOR);
    home.write(&format!("{SHARED}/SKILL.md"), upstream(3));
    let before = untouched(&home.path(ROOT));
    for line in [INSTALL, UNINSTALL] {
        let ego = report(&home, &format!("{line} --force"), 0);
        assert_eq!(ego["status"], "preserved_unmanaged");
    }
    assert_eq!(untouched(&home.path(ROOT)), before);
}

#[test]
fn force_sets_an_edited_copy_aside() {
    for (line, outcome) in [(INSTALL, "refreshed"), (UNINSTALL, "restored")] {
        let Some(home) = refreshed() else { return };
        home.write(&format!("{PERSONAL}/notes.md"), "Mine.");
        let edited = contents(&home.path(PERSONAL));
        let result = home.json(&format!("{line} --force"), 0);
        assert_eq!(result["ego_browser"]["status"], outcome);
        assert!(!home.has(&format!("{PERSONAL}/notes.md")));
        home.json("skills prune --skills-dir .codex/skills", 0);
        assert_eq!(contents(result["kept"][0]["backup_path"].as_str().unwrap().as_ref()), edited);
    }
}

#[test]
fn a_copy_whose_source_has_gone_is_parked_by_the_hinted_command() {
    let Some(home) = refreshed() else { return };
    unlink(&home, VENDOR);
    let copy = contents(&home.path(PERSONAL));
    let ego = report(&home, UNINSTALL, 1);
    assert_eq!(ego["status"], "source_unavailable");
    assert!(is_copy(&home, PERSONAL) && !home.has(MANIFEST));

    let way_out = ego["hint_command"].as_str().unwrap().strip_prefix("loopx ").unwrap();
    let result = home.json(way_out, 0);
    assert!(!home.has(PERSONAL) && !home.has(SHARED));
    assert_eq!(contents(result["kept"][0]["backup_path"].as_str().unwrap().as_ref()), copy);
    assert_eq!(status(&home, INSPECT, 0), "not_installed");
}

#[test]
fn a_leftover_backup_of_the_python_loopx_is_named() {
    let Some(home) = with_ego(&[SHARED]) else { return };
    let backup = ".codex/skills/.ego-browser.loopx-previous.77";
    link(&home, backup, VENDOR);
    let ego = report(&home, &format!("{INSTALL} --force"), 1);
    assert_eq!(ego["status"], "recovery_required");
    assert_eq!(home.short(&ego["backup_path"]), format!("~/{backup}"));
    assert!(leads_to(&home, backup, VENDOR) && leads_to(&home, SHARED, VENDOR));
}

#[test]
fn a_rollback_undoes_both_entries_with_the_bundled_skills() {
    let Some(home) = refreshed() else { return };
    let (copy, vendor) = (contents(&home.path(PERSONAL)), untouched(&home.path(BUNDLE)));
    home.json(UNINSTALL, 0);
    home.json(ROLL_BACK, 0);
    assert_eq!(contents(&home.path(PERSONAL)), copy);
    assert!(leads_to(&home, SHARED, PERSONAL));
    assert_eq!(status(&home, CHECK, 0), "unchanged");

    home.json(ROLL_BACK, 0);
    assert!(is_given_back(&home) && !home.has(MANIFEST));
    // Deleting the backed-up links must not delete what they lead to.
    for root in [CODEX_ROOT, ROOT] {
        home.json(&format!("skills prune --all --skills-dir {root}"), 0);
    }
    assert_eq!(untouched(&home.path(BUNDLE)), vendor);
}

fn check(home: &Home) -> Option<Value> {
    let checks = home.json("doctor", 0)["checks"].take();
    checks.as_array().unwrap().iter().find(|check| check["id"] == "ego_browser_skill").cloned()
}

#[test]
fn doctor_reports_it_where_it_is_installed_and_never_fails_for_it() {
    let Some(home) = with_ego(&[]) else { return };
    home.json(INSTALL, 0);
    assert_eq!(check(&home), None);
    assert_eq!(home.json("doctor", 0)["ego_browser"]["status"], "not_installed");

    link(&home, SHARED, VENDOR);
    let before = untouched(&home.path(""));
    let stale = check(&home).unwrap();
    assert_eq!([&stale["ok"], &stale["required"]], [false; 2]);
    let ego = home.json("doctor", 0)["ego_browser"].take();
    assert_eq!(untouched(&home.path("")), before);
    home.json(ego["hint_command"].as_str().unwrap().strip_prefix("loopx ").unwrap(), 0);
    assert_eq!(check(&home).unwrap()["ok"], true);

    home.write(&format!("{BUNDLE}/SKILL.md"), "No front matter.");
    assert_eq!(check(&home).unwrap()["ok"], false);
    assert_eq!(home.json("doctor", 0)["ego_browser"]["status"], "invalid_source");
}

#[cfg(unix)]
#[test]
fn codex_lists_the_skill_once_throughout() {
    use crate::support::{codex_probe::list_skills, peers::Peers};
    let Some((peers, home)) = Peers::find().zip(refreshed()) else { return };
    let listed = || {
        let listing = list_skills(&peers, &home, &home.path(""));
        assert!(listing.errors.is_empty(), "{listing:#?}");
        let ego = listing.skills.into_iter().filter(|skill| skill.name == "ego-browser");
        ego.map(|skill| skill.path).collect::<Vec<_>>()
    };
    ship(&home, 2);
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    assert_eq!(listed(), [home.path(PERSONAL).join("SKILL.md")]);
    assert_eq!(status(&home, UNINSTALL, 0), "restored");
    assert_eq!(listed(), [home.path(BUNDLE).join("SKILL.md")]);
}
