//! The table of hosts: `loopx skills hosts`, and each host's rules in `doctor`.

use serde_json::Value;

use crate::support::home::Home;

/// One host of each kind: the folder that shows it to be installed, and its project and personal
/// skills folders.
const TABLE: &str = "\
amp            .config/amp          .agents/skills    ~/.agents/skills
antigravity    .gemini/antigravity  .agents/skills    ~/.gemini/config/skills
astrbot        .astrbot             data/skills       ~/.astrbot/data/skills
claude-code    .claude              .claude/skills    ~/.claude/skills
codex          .codex               .agents/skills    ~/.agents/skills
cortex         .snowflake/cortex    .cortex/skills    ~/.snowflake/cortex/skills
goose          .config/goose        .agents/skills    ~/.agents/skills
kiro-cli       .kiro                .kiro/skills      ~/.kiro/skills
openclaw       .clawdbot            .agents/skills    ~/.agents/skills
qwen-code      .qwen                .agents/skills    ~/.agents/skills
windsurf       .codeium/windsurf    .agents/skills    ~/.agents/skills";

fn installed(result: &Value) -> Vec<&Value> {
    result["hosts"].as_array().unwrap().iter().filter(|host| host["installed"] == true).collect()
}

#[test]
fn each_host_is_listed_with_its_roots_and_found_by_its_own_folder() {
    let home = Home::new();
    let all = home.json("skills hosts", 0);
    let hosts = all["hosts"].as_array().unwrap();
    assert_eq!((hosts.len(), installed(&all).len()), (79, 0));
    let hermes = hosts.iter().find(|host| host["id"] == "hermes-agent").unwrap();
    assert_eq!((&hermes["project_dir"], &hermes["known_from"]), (&Value::Null, &"code".into()));
    for row in TABLE.lines() {
        let cells: Vec<_> = row.split_whitespace().collect();
        home.write(&format!("{}/settings", cells[1]), "");
        let result = home.json("skills hosts", 0);
        let mut found = installed(&result);
        // Antigravity's folder lies in Gemini's.
        found.retain(|host| cells[0] != "antigravity" || host["id"] != "gemini-cli");
        let [host] = found[..] else { panic!("{row}: {found:?}") };
        let shown = ["id", "project_dir", "personal_dir"].map(|key| home.short(&host[key]));
        assert_eq!(shown, [cells[0], cells[2], cells[3]]);
        home.delete(cells[1].split('/').next().unwrap());
    }
}

#[test]
fn a_variable_moves_only_its_own_hosts() {
    let home = Home::new();
    home.write("moved/goose/settings", "");
    home.write("moved/.gemini/settings", "");
    for (variable, expected) in [
        ("CLAUDE_CONFIG_DIR", ["claude-code", "~/moved/skills"]),
        ("CODEX_HOME", ["codex", "~/.agents/skills"]),
        ("GEMINI_CLI_HOME", ["gemini-cli", "~/.agents/skills"]),
        ("HERMES_HOME", ["hermes-agent", "~/moved/skills"]),
        ("QWEN_HOME", ["qwen-code", "~/.agents/skills"]),
        ("VIBE_HOME", ["mistral-vibe", "~/moved/skills"]),
        ("XDG_CONFIG_HOME", ["goose", "~/.agents/skills"]),
    ] {
        let mut command = home.loopx_command("skills hosts --json");
        let result = home.run(command.env(variable, home.path("moved"))).json(0);
        let [host] = installed(&result)[..] else { panic!("{variable}: {result:#}") };
        assert_eq!(["id", "personal_dir"].map(|key| home.short(&host[key])), expected);
    }
}

#[test]
fn doctor_looks_for_a_second_skill_of_one_name_by_each_hosts_rules() {
    for (second, finders) in [
        ("project/.agents/skills/group/tea", &["codex-cli", "opencode"][..]),
        ("project/.claude/skills/group/tea", &["opencode"]),
        ("project/.claude/skills/.old", &["claude-code", "opencode"]),
        ("project/.agents/skills/tea", &["codex-cli", "opencode"]),
        ("project/inner/.agents/skills/tea", &["codex-cli", "gemini-cli", "opencode"]),
    ] {
        let home = Home::new();
        home.write("project/.git/HEAD", "");
        home.write("project/inner/file", "");
        let text = crate::support::home::skill_text("tea", "");
        let first = if second.contains(".claude") { ".claude" } else { ".agents" };
        home.write(&format!("{first}/skills/tea/SKILL.md"), &text);
        home.write(&format!("{second}/SKILL.md"), &text);
        let mut hosts = vec!["claude-code", "codex-cli", "gemini-cli", "opencode"];
        hosts.retain(|host| {
            let mut command = home.loopx_command(&format!("doctor --agent-type {host}"));
            let run = home.run(command.current_dir(home.path("project/inner")));
            run.exits(0).transcript().contains("`tea` is in")
        });
        assert_eq!(hosts, finders, "{second}");
    }
}
