//! Using a skill, or checking it out on another system, is no edit. The same change in a source is
//! an update.

use crate::support::home::{Home, skill_text};
use crate::support::tree::untouched;

fn installed() -> Home {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.write("pack/tea/scripts/brew.sh", "echo brewed\n");
    home.skills("add pack", 0);
    home
}

/// Checks that the skill is listed as unchanged, is left alone by a run with nothing new, and can
/// be upgraded.
#[track_caller]
fn assert_no_edit(home: &Home) {
    let before = untouched(&home.path(""));
    assert_eq!(home.skills("verify", 0), "tea unchanged");
    assert_eq!(home.skills("add pack", 0), "tea unchanged");
    assert_eq!(home.skills("remove tea --dry-run", 0), "tea would_remove");
    assert_eq!(untouched(&home.path("")), before);
    home.skill("pack/tea", "2");
    assert_eq!(home.skills("add pack", 0), "tea updated");
}

#[test]
fn litter_is_no_edit() {
    let home = installed();
    for litter in [
        ".DS_Store",
        "scripts/Thumbs.db",
        "Desktop.ini",
        "scripts/__pycache__/brew.cpython-312.pyc",
    ] {
        home.write(&format!(".agents/skills/tea/{litter}"), [0, 1, 2]);
    }
    assert_no_edit(&home);
}

#[test]
fn other_line_ends_on_disk_are_no_edit() {
    let (lf, crlf) = (skill_text("tea", "1"), skill_text("tea", "1").replace('\n', "\r\n"));
    for (shipped, found) in [(&lf, &crlf), (&crlf, &lf), (&lf, &lf.replacen('\n', "\r\n", 2))] {
        let home = Home::new();
        home.write("pack/tea/SKILL.md", shipped);
        home.skills("add pack", 0);
        home.write(".agents/skills/tea/SKILL.md", found);
        assert_no_edit(&home);
    }
}

#[test]
fn in_a_binary_file_every_byte_counts() {
    let home = installed();
    home.write("pack/tea/cup.png", b"\x89PNG\r\n\x1a\n\0\0");
    home.skills("add pack", 0);
    home.write(".agents/skills/tea/cup.png", b"\x89PNG\n\x1a\n\0\0");
    assert_eq!(home.skills("verify", 1), "tea modified");
}

#[test]
fn a_source_that_changes_only_line_ends_is_an_update() {
    let home = installed();
    home.write("pack/tea/scripts/brew.sh", "echo brewed\r\n");
    assert_eq!(home.skills("add pack", 0), "tea updated");
    assert_eq!(home.read(".agents/skills/tea/scripts/brew.sh"), "echo brewed\r\n");
}

#[cfg(unix)]
mod execute_bits {
    use super::{assert_no_edit, installed};

    const SHIPPED: &str = "pack/tea/scripts/brew.sh";
    const COPY: &str = ".agents/skills/tea/scripts/brew.sh";

    #[test]
    fn one_that_the_user_set_outlives_upgrades() {
        let home = installed();
        home.set_mode(COPY, 0o755);
        assert_no_edit(&home);
        home.write(SHIPPED, "echo steeped\n");
        assert_eq!(home.skills("add pack", 0), "tea updated");
        assert_eq!(home.sh(COPY).exits(0).output.stdout, b"steeped\n");
    }

    #[test]
    fn one_that_a_checkout_lost_returns_with_the_next_upgrade() {
        let home = installed();
        home.set_mode(SHIPPED, 0o755);
        home.skills("add pack", 0);
        home.set_mode(COPY, 0o644);
        assert_no_edit(&home);
        home.sh(COPY).exits(0);
    }

    #[test]
    fn a_source_that_changes_only_one_is_an_update() {
        let home = installed();
        for mode in [0o755, 0o644] {
            home.set_mode(SHIPPED, mode);
            assert_eq!(home.skills("add pack", 0), "tea updated");
            assert_eq!(home.mode(COPY) & 0o100, mode & 0o100);
        }
    }
}
