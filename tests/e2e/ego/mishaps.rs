//! Slips and accidents around Ego's entries.

use crate::fixtures::bundle::{INSTALL, UNINSTALL};
use crate::fixtures::ego_home::{PERSONAL, SHARED, VENDOR, leads_to, link, status, with_ego};
use crate::support::tree::untouched;

#[test]
fn a_root_inside_the_bundle_is_refused() {
    let Some(home) = with_ego(&[PERSONAL]) else { return };
    let before = untouched(&home.path(""));
    for root in [PERSONAL, VENDOR] {
        let refused = home.json(&format!("{INSTALL} --skills-dir {root}"), 1);
        assert_eq!(refused["error_code"], "invalid_skills_dir");
    }
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn a_lock_or_work_folder_that_fails_does_not_hold_back_the_bundled_skills() {
    let lock = [".agents/skills/.loopx-ego-skill.lock/in-the-way"].as_slice();
    for files in [lock, &[".agents/.loopx-work", ".agents/skills/.loopx-work"]] {
        let Some(home) = with_ego(&[SHARED]) else { return };
        for file in files {
            home.write(file, "");
        }
        let result = home.json(INSTALL, 1);
        assert_eq!(result["ego_browser"]["status"], "refresh_failed");
        assert_eq!(result["after"]["ready"], true);
        assert!(leads_to(&home, SHARED, VENDOR));
    }
}

#[test]
fn half_a_rollback_is_refused_where_it_could_make_a_loop() {
    let Some(home) = with_ego(&[SHARED]) else { return };
    link(&home, PERSONAL, SHARED);
    home.json(INSTALL, 0);
    home.delete(if cfg!(windows) { "AppData" } else { ".local/share/loopx-rs" });
    home.refuses("rollback --skills-dir .codex/skills", "backup_unusable");
}

#[test]
fn uninstall_gives_back_a_shared_copy_that_ego_has_since_linked_past() {
    for refreshes_again in [false, true] {
        let Some(home) = with_ego(&[SHARED]) else { return };
        home.json(INSTALL, 0);
        link(&home, PERSONAL, VENDOR);
        if refreshes_again {
            home.json(INSTALL, 0);
        }
        assert_eq!(status(&home, UNINSTALL, 0), "restored");
        assert!(leads_to(&home, SHARED, VENDOR) && leads_to(&home, PERSONAL, VENDOR));
    }
}
