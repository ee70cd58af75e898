//! What `workflow-skills` reports, to programs and to people.

use serde_json::json;
use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{
    BUNDLED, CHECK, COUNT, INSTALL, UNINSTALL, each, edit, installed, lines, listed, visible,
};
use crate::support::home::{CODEX_ROOT, Home, statuses};
use crate::support::tree::untouched;

#[test]
fn inspecting_says_that_an_install_is_required_and_exits_0() {
    let home = Home::new();
    let result = home.json("workflow-skills", 0);
    assert_eq!(result["schema_version"], "loopx_workflow_skill_install_v0");
    assert_eq!(result["operation"], "inspect");
    assert_eq!(result["skills_dir"], json!(home.path(CODEX_ROOT)));
    assert_eq!(result.get("host_surface"), Some(&json!(null)));
    assert_eq!(result["source"]["available"], true);
    assert_eq!(result["source"]["kind"], "bundled");
    assert_eq!(result["before"]["missing_skill_ids"], json!(BUNDLED));
    assert_eq!(result["install_required"], true);
    assert_eq!(result["entry"]["status"], "would_create");
    assert_data_eq!(
        home.loopx("workflow-skills").transcript(),
        format!(
            "\
exit 0
--- stdout
{}
`~/.codex/skills` is not ready: the bundled skills are not installed
hint: to install: `loopx workflow-skills --install --skills-dir ~/.codex/skills`
--- stderr
",
            lines("would create *", &[])
        )
    );
}

#[test]
fn check_exits_1_until_the_skills_are_installed() {
    let home = Home::new();
    assert_eq!(home.json(CHECK, 1)["error_code"], "install_required");
    assert_data_eq!(
        home.loopx(CHECK).transcript(),
        format!(
            "\
exit 1
--- stdout
{}
`~/.codex/skills` is not ready: the bundled skills are not installed
--- stderr
error: an install is required: the bundled skills are not installed
hint: to install: `loopx workflow-skills --install --skills-dir ~/.codex/skills`
",
            lines("would create *", &[])
        )
    );
    home.json(INSTALL, 0);
    assert_eq!(home.json(CHECK, 0)["install_required"], false);
    assert_data_eq!(
        home.loopx(CHECK).transcript(),
        str![[r"
exit 0
--- stdout
`~/.codex/skills` is ready: the bundled skills on disk match this version
--- stderr

"]]
    );
}

#[test]
fn an_install_reports_each_skill_and_reads_them_back() {
    let home = Home::new();
    let result = home.json(INSTALL, 0);
    assert_eq!(result["operation"], "install");
    assert_eq!(result["changed"], true);
    assert_eq!(result["installed"], json!(each("created", &[])));
    assert_eq!(result["entry"]["skill_id"], "loopx");
    assert_eq!(result["entry"]["path"], json!(home.path(".codex/skills/loopx/SKILL.md")));
    assert_eq!(result["entry"]["status"], "created");
    assert_eq!(result["after"]["status"], "ready_for_host_load");
    assert_eq!(result["skill_reconciliation"]["retired"], json!([]));
}

#[test]
fn installing_again_touches_nothing() {
    let home = installed();
    let before = untouched(&home.path(""));
    let result = home.json(INSTALL, 0);
    assert_eq!(result["changed"], false);
    assert_eq!(statuses(&result), listed("unchanged", &[]));
    assert_data_eq!(
        home.loopx(INSTALL).transcript(),
        format!(
            "\
exit 0
--- stdout
`~/.codex/skills`: {COUNT} unchanged
--- stderr
"
        )
    );
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn a_dry_run_of_an_install_is_an_inspection() {
    let home = Home::new();
    let result = home.json(&format!("{INSTALL} --dry-run"), 0);
    assert_eq!(result["operation"], "inspect");
    assert_eq!(result["changed"], false);
    assert_eq!(statuses(&result), listed("would_create", &[]));
}

#[test]
fn an_uninstall_is_previewed_and_then_done() {
    let home = installed();
    let preview = home.json(&format!("{UNINSTALL} --dry-run"), 0);
    assert_eq!(preview["operation"], "uninstall_preview");
    assert_eq!(preview["changed"], false);
    assert_eq!(preview["result"]["removed"], json!([]));
    assert_eq!(preview["result"]["would_remove"], json!(BUNDLED));
    assert_data_eq!(
        home.loopx(&format!("{UNINSTALL} --dry-run")).transcript(),
        format!(
            "\
exit 0
--- stdout
{}
`~/.codex/skills`: {COUNT} to remove
--- stderr
",
            lines("would remove *", &[])
        )
    );

    let result = home.json(UNINSTALL, 0);
    assert_eq!(result["operation"], "uninstall");
    assert_eq!(result["changed"], true);
    assert_eq!(result["before"]["ready"], true);
    assert_eq!(result["result"]["ok"], true);
    assert_eq!(result["result"]["removed"], json!(BUNDLED));
    assert_eq!(result["result"]["preserved_modified"], json!([]));
    assert_data_eq!(
        home.loopx(UNINSTALL).transcript(),
        str![[r"
exit 0
--- stdout
`~/.codex/skills`: nothing to do
--- stderr

"]]
    );
}

#[test]
fn the_commands_in_a_result_can_be_run() {
    let home = Home::new();
    let root = "Zoë's $(skills)";
    home.skill(&format!("{root}/loopx"), "In the way.");
    let preview = home.json(
        &format!(
            r#"{INSTALL} --dry-run --force --host-surface ark-managed-agent --skills-dir "{root}""#
        ),
        0,
    );
    let result = home.paste(&preview["install_command"]);
    assert_eq!(result["host_surface"], "ark-managed-agent");
    assert_eq!(visible(&home.path(root)), BUNDLED);
    home.paste(&result["rollback_command"]);
    assert_eq!(visible(&home.path(root)), [""; 0]);
}

#[test]
fn reads_write_nothing() {
    let (empty, intact, edited) = (Home::new(), installed(), installed());
    edit(&edited, "loopx/SKILL.md");
    for (home, check) in [(empty, 1), (intact, 0), (edited, 1)] {
        let before = untouched(&home.path(""));
        home.json(CHECK, check);
        for line in [
            "workflow-skills",
            "workflow-skills --install --force --dry-run --cli-bin other",
            "workflow-skills --install --dry-run --skills-dir .agents/skills",
            "workflow-skills --uninstall --force --dry-run",
            "doctor",
        ] {
            home.json(line, 0);
            assert_eq!(untouched(&home.path("")), before, "{line}");
        }
    }
}

#[test]
fn uninstalling_from_an_empty_home_creates_nothing() {
    let home = Home::new();
    let before = untouched(&home.path(""));
    assert_eq!(home.json(UNINSTALL, 0)["changed"], false);
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn two_actions_are_bad_usage() {
    let home = Home::new();
    for flags in ["--install --uninstall", "--install --check", "--uninstall --check"] {
        assert_eq!(home.json(&format!("workflow-skills {flags}"), 2)["error_code"], "usage");
    }
}
