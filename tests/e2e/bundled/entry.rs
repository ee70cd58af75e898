//! The generated skill `loopx`.

use serde_json::Value;
use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{CHECK, INSTALL, UNINSTALL, installed, listed};
use crate::support::home::{Home, statuses};
use crate::support::tree::untouched;

const ENTRY: &str = ".codex/skills/loopx/SKILL.md";
const METADATA: &str = ".codex/skills/loopx/agents/openai.yaml";
const VARIABLE: &str = "LOOPX_ENTRY_HOST_SURFACE";

fn install_with_variable(home: &Home, flags: &str, value: &str, code: i32) -> Value {
    let mut command = home.loopx_command(&format!("{INSTALL} --json {flags}"));
    home.run(command.env(VARIABLE, value)).json(code)
}

#[test]
fn an_unbound_entry_is_invoked_only_by_the_user() {
    let home = installed();
    assert!(!home.read(ENTRY).contains("{{"));
    assert_data_eq!(
        home.read(METADATA),
        str![[r#"
interface:
  display_name: "LoopX"
  short_description: "Start a goal, or check and fix this machine's agent skills."
policy:
  allow_implicit_invocation: false

"#]]
    );
}

#[test]
fn a_binding_is_remembered_until_it_is_lifted() {
    let home = installed();
    let unbound = home.read(ENTRY);
    for host in ["ark-managed-agent", "deepseek-harness-native"] {
        home.json(&format!("{CHECK} --host-surface {host}"), 1);
        let bound = home.json(&format!("{INSTALL} --host-surface {host}"), 0);
        assert_eq!(statuses(&bound), listed("unchanged", &[("loopx", "updated")]));
        assert!(home.read(ENTRY).contains(&format!("bound to the host `{host}`")));
        assert!(!home.read(ENTRY).contains("{{"));
        assert!(!home.path(METADATA).exists());

        let bare = home.json(INSTALL, 0);
        assert_eq!(bare["host_surface"], host);
        assert_eq!(bare["changed"], false);
        home.json(CHECK, 0);
    }
    home.json(&format!("{INSTALL} --host-surface none"), 0);
    assert_eq!(home.read(ENTRY), unbound);
    assert!(home.path(METADATA).exists());
}

#[test]
fn the_variable_binds_unless_the_flag_does() {
    let home = Home::new();
    let bound =
        |flags| install_with_variable(&home, flags, "ark-managed-agent", 0)["host_surface"].take();
    assert_eq!(bound(""), "ark-managed-agent");
    assert_eq!(bound("--host-surface deepseek-harness-native"), "deepseek-harness-native");
}

#[test]
fn an_unknown_host_or_an_unusable_command_is_bad_usage() {
    let home = Home::new();
    let before = untouched(&home.path(""));
    let error = install_with_variable(&home, "", "teapot", 2)["error"].to_string();
    assert!(error.contains(VARIABLE), "{error}");
    for flags in ["--host-surface teapot", "--cli-bin ''", "--cli-bin 'a\nb'", "--cli-bin 'a`b'"] {
        assert_eq!(home.json(&format!("{INSTALL} {flags}"), 2)["error_code"], "usage");
    }
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn the_command_name_is_remembered_beside_the_binding() {
    let home = Home::new();
    home.json(&format!("{INSTALL} --cli-bin loopx-next"), 0);
    home.json(&format!("{INSTALL} --host-surface ark-managed-agent"), 0);
    assert!(home.read(ENTRY).contains("\nloopx-next doctor --json\n"));
    assert!(!home.read(ENTRY).contains("loopx doctor"));
    assert_eq!(home.json(INSTALL, 0)["changed"], false);

    let result = home.json(&format!("{INSTALL} --cli-bin loopx"), 0);
    assert_eq!(result["host_surface"], "ark-managed-agent");
    assert!(home.read(ENTRY).contains("\nloopx doctor --json\n"));
}

#[test]
fn an_uninstall_forgets_both() {
    let home = Home::new();
    home.skill("pack/tea", "Keeps the ledger alive.");
    home.json("skills add pack --skills-dir .codex/skills", 0);
    home.json(&format!("{INSTALL} --cli-bin loopx-next --host-surface ark-managed-agent"), 0);
    home.json(UNINSTALL, 0);
    home.json(INSTALL, 0);
    assert_eq!(home.read(ENTRY), installed().read(ENTRY));
}

#[cfg(unix)]
#[test]
fn a_shell_runs_exactly_the_command_that_was_named() {
    let home = Home::new();
    for name in ["my tools/it's $(exit 1); {{host}} {{cli}} \\ \"#/loopx", "version=2/loopx"] {
        home.link(name, crate::support::home::binary());
        home.run(home.loopx_command(INSTALL).args(["--cli-bin", name])).exits(0);

        let entry = home.read(ENTRY);
        let line = entry.lines().find(|line| line.ends_with(" doctor --json")).unwrap();
        assert_eq!(shlex::split(line).unwrap(), [name, "doctor", "--json"]);
        let diagnosis = home.run(home.command("sh").args(["-c", line])).json(0);
        assert_eq!(diagnosis["skill_readback"]["ready"], true);
    }
}
