//! Codex scans two personal roots, and must find each of our skills in one.

use serde_json::json;
use snapbox::assert_data_eq;

use crate::fixtures::bundle::{
    BUNDLED, CHECK, COUNT, INSTALL, MANIFEST, edit, installed, lines, restorable, stored, visible,
};
use crate::support::home::{CODEX_ROOT, Home, ROOT};
use crate::support::tree::untouched;

const MOVE: &str = "workflow-skills --install --skills-dir .agents/skills";

#[test]
fn installing_into_either_root_retires_the_copies_in_the_other() {
    let home = installed();
    for (to, from) in [(ROOT, CODEX_ROOT), (CODEX_ROOT, ROOT)] {
        let result = home.json(&format!("{INSTALL} --skills-dir {to}"), 0);
        let reconciliation = &result["skill_reconciliation"];
        assert_eq!(reconciliation["alternate_root"], json!(home.path(from)));
        assert_eq!(reconciliation["retired"], json!(BUNDLED));
        assert_eq!(reconciliation["would_retire"], json!([]));
        assert_eq!(reconciliation["skipped"], json!([]));
        assert_eq!(visible(&home.path(to)), BUNDLED);
        assert_eq!(restorable(&home.path(from)), [].into());
        assert_eq!(home.json(CHECK, 0)["skills_dir"], json!(home.path(to)));
    }
}

#[test]
fn a_preview_names_what_would_be_retired() {
    let home = installed();
    let preview = &home.json(&format!("{MOVE} --dry-run"), 0)["skill_reconciliation"];
    assert_eq!(preview["would_retire"], json!(BUNDLED));
    assert_eq!(preview["retired"], json!([]));
    assert_data_eq!(
        home.loopx(&format!("{MOVE} --dry-run")).transcript(),
        format!(
            "\
exit 0
--- stdout
{}
{}
`~/.agents/skills` is not ready: the bundled skills are not installed
--- stderr
",
            lines("would create *", &[]),
            lines("would retire * from `~/.codex/skills`", &[])
        )
    );
}

#[test]
fn a_rollback_from_either_root_restores_both() {
    for root in [ROOT, CODEX_ROOT] {
        let home = installed();
        let before = restorable(&home.path(CODEX_ROOT));
        home.json(MOVE, 0);
        home.json(&format!("skills rollback --skills-dir {root}"), 0);
        assert_eq!(restorable(&home.path(CODEX_ROOT)), before);
        assert_eq!(restorable(&home.path(ROOT)), [].into());
        home.json(CHECK, 0);
    }
}

#[test]
fn an_edited_copy_stays_behind_and_does_not_draw_the_others_back() {
    let home = installed();
    let mine = edit(&home, "loopx-skills/SKILL.md");
    assert_data_eq!(
        home.loopx(MOVE).transcript(),
        format!("\
exit 0
--- stdout
{}
{}
`~/.agents/skills`: {COUNT} created
--- stderr
warning: Codex will list `loopx-skills` twice: the copy in `~/.codex/skills` is edited, not ours or out of reach
", lines("created *", &[]), lines("retired * from `~/.codex/skills`", &[("loopx-skills", "")]))
    );
    assert_eq!(home.read(".codex/skills/loopx-skills/SKILL.md"), mine);
    assert_eq!(stored(&home, MANIFEST)["materialized_skill_ids"], json!(["loopx-skills"]));

    let bare = home.json(INSTALL, 0);
    assert_eq!(bare["changed"], false);
    assert_eq!(bare["skill_reconciliation"]["skipped"], json!(["loopx-skills"]));
}

#[test]
fn skills_of_others_in_the_other_root_are_not_touched() {
    let home = Home::new();
    home.skill(".codex/skills/loopx", "My own.");
    home.skill("pack/tea", "Brew.");
    home.json("skills add pack --skills-dir .codex/skills", 0);
    let before = untouched(&home.path(".codex"));
    let result = home.json(&format!("{MOVE} --force --adopt"), 0);
    assert_eq!(result["skill_reconciliation"]["skipped"], json!(["loopx"]));
    assert_eq!(untouched(&home.path(".codex")), before);
}

#[test]
fn our_only_copy_of_a_skill_is_not_retired() {
    let home = installed();
    home.skill(".agents/skills/loopx", "In the way.");
    assert_data_eq!(
        home.loopx(MOVE).transcript(),
        format!("\
exit 1
--- stdout
{}
{}
`~/.agents/skills`: 1 preserved, {} created
--- stderr
error: `loopx` was not installed by loopx, so it was left as it is
hint: to move yours to a backup and go ahead: `loopx workflow-skills --install --skills-dir .agents/skills --force`
", lines("created *", &[("loopx", "preserved * (not installed by loopx)")]), lines("retired * from `~/.codex/skills`", &[("loopx", "")]), COUNT - 1)
    );
    assert_eq!(visible(&home.path(CODEX_ROOT)), ["loopx"]);
}

#[test]
fn copies_in_both_roots_are_reduced_to_one() {
    let home = installed();
    home.json(&format!("{INSTALL} --skills-dir .agents/elsewhere"), 0);
    assert_eq!(visible(&home.path(CODEX_ROOT)), BUNDLED);
    std::fs::rename(home.path(".agents/elsewhere"), home.path(ROOT)).unwrap();
    assert_data_eq!(
        home.loopx(CHECK).exits(1).transcript(),
        format!(
            "\
exit 1
--- stdout
{}
`~/.agents/skills` is ready, but an install is still required
--- stderr
error: an install is required: Codex would list the bundled skills twice
hint: to install: `loopx workflow-skills --install`
",
            lines("would retire * from `~/.codex/skills`", &[])
        )
    );

    let result = home.json(INSTALL, 0);
    assert_eq!(result["changed"], true);
    assert_eq!(result["skill_reconciliation"]["retired"], json!(BUNDLED));
    assert_eq!(visible(&home.path(ROOT)), BUNDLED);
    home.json(CHECK, 0);
}

#[test]
fn the_entry_keeps_its_settings_when_it_moves() {
    let home = Home::new();
    home.json(&format!("{INSTALL} --cli-bin loopx-next --host-surface ark-managed-agent"), 0);
    let entry = home.read(".codex/skills/loopx/SKILL.md");
    home.json(MOVE, 0);
    assert_eq!(home.read(".agents/skills/loopx/SKILL.md"), entry);
}

#[test]
fn the_hosts_variable_moves_the_other_root() {
    let home = Home::new();
    for line in [INSTALL, MOVE] {
        home.run(home.loopx_command(line).env("CODEX_HOME", "~/moved")).exits(0);
    }
    assert_eq!(restorable(&home.path("moved/skills")), [].into());
}

#[test]
fn trouble_in_the_other_root_does_not_stop_the_install() {
    let troubles: [fn(&Home); 3] = [
        |home| home.write(crate::fixtures::bundle::LEDGER, "{"),
        |home| {
            home.delete(crate::support::home::DATA);
            home.write(crate::support::home::DATA, "A file where the shared journal would go.")
        },
        |home| home.write(MANIFEST, home.read(MANIFEST).replace("_v1", "_v2")),
    ];
    for trouble in troubles {
        let home = installed();
        trouble(&home);
        let before = untouched(&home.path(".codex"));
        assert_eq!(home.json(MOVE, 0)["skill_reconciliation"]["skipped"], json!(BUNDLED));
        assert_eq!(untouched(&home.path(".codex")), before);
    }
}

#[cfg(unix)]
#[test]
fn a_root_that_links_to_the_other_is_not_its_duplicate() {
    let home = installed();
    home.link(ROOT, "../.codex/skills");
    let result = home.json(MOVE, 0);
    assert_eq!(result["changed"], false);
    assert_eq!(result["skill_reconciliation"]["skipped"], json!([]));
    assert_eq!(visible(&home.path(CODEX_ROOT)), BUNDLED);
}

#[cfg(unix)]
#[test]
fn a_skill_that_the_other_root_links_to_is_not_its_duplicate() {
    let home = installed();
    home.link(".agents/skills/loopx", "../../.codex/skills/loopx");
    let result = home.json(INSTALL, 0);
    assert_eq!(result["changed"], false);
    assert_eq!(result["skill_reconciliation"]["skipped"], json!([]));
}
