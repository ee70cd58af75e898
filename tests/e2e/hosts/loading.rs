//! What the real hosts load, by their own word and by `doctor --host`.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::fixtures::versions::{SKILLS, release};
use crate::hosts::answers::states;
use crate::support::home::{Home, binary, skill_text};
use crate::support::needs::need_to_run;
use crate::support::peers::Peers;
use crate::support::{claude_probe, codex_probe};

const HOSTS: [&str; 7] =
    ["codex", "claude-code", "opencode", "gemini-cli", "github-copilot", "openclaw", "qwen-code"];
const ADD: &str =
    "skills add ../pack --host codex --host claude-code --host opencode --host gemini-cli";
/// Tells strace to kill loopx between the first skill's renames and the last one's.
const KILL: &str = "inject=renameat2:signal=KILL:when=5";

const QWEN_QUESTIONS: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1,"clientCapabilities":{}}}
{"jsonrpc":"2.0","id":2,"method":"qwen/status/workspace/skills","params":{}}
"#;

struct Project {
    home: Home,
    peers: Peers,
}

impl Project {
    fn new() -> Option<Self> {
        let (peers, home) = (Peers::find()?, Home::new());
        home.sh("git init -q project").exits(0);
        let trust = json!({home.path("project").to_str().unwrap(): "TRUST_FOLDER"});
        home.write(".gemini/trustedFolders.json", trust.to_string());
        Some(Self { home, peers })
    }

    /// A command that runs offline, in the project, with the hosts on `PATH`.
    fn command(&self, program: &str, line: &str) -> Command {
        let ours = [
            "node/bin",
            "npm/node_modules/.bin",
            "hosts/node_modules/.bin",
            "more-hosts/node_modules/.bin",
        ];
        let inherited = env::var_os("PATH").unwrap();
        let folders = ours.map(|folder| self.peers.path(folder));
        let path = env::join_paths(folders.into_iter().chain(env::split_paths(&inherited)));
        let mut command = self.peers.command(&self.home, program);
        command.args(line.split(' ')).current_dir(self.home.path("project"));
        command.env("PATH", path.unwrap()).env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        command
    }

    fn loopx(&self, line: &str, code: i32) -> Value {
        let mut command = self.command(binary().to_str().unwrap(), line);
        self.home.run(command.arg("--json")).json(code)
    }

    /// Each name that the host lists from the home or the project, sorted. The test asks the host
    /// itself, without loopx.
    fn listed_by(&self, host: &str) -> Vec<String> {
        let (home, peers) = (&self.home, &self.peers);
        let print = |program: &str, line| {
            let part = if ["copilot", "openclaw", "qwen"].contains(&program) {
                "more-hosts"
            } else {
                "hosts"
            };
            let mut command = self.command(&format!("{part}/node_modules/.bin/{program}"), line);
            command
                .env("COPILOT_AUTO_UPDATE", "false")
                .env("OPENCLAW_WORKSPACE_DIR", home.path("project"));
            if program == "qwen" {
                home.write("questions", QWEN_QUESTIONS);
                command.stdin(fs::File::open(home.path("questions")).unwrap());
            }
            home.run(command.stdout(fs::File::create(home.path(program)).unwrap())).exits(0);
            home.read(program)
        };
        let ours = |skills: &Value| {
            let all = skills.as_array().unwrap().iter();
            let ours = all.filter(|it| it["description"].as_str().unwrap().starts_with("The "));
            ours.map(|it| it["name"].as_str().unwrap().to_owned()).collect()
        };
        let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        let mut names: Vec<String> = match host {
            "github-copilot" => ours(&parsed(&print("copilot", "skill list --json"))),
            "openclaw" => ours(&parsed(&print("openclaw", "skills list --json"))["skills"]),
            "qwen-code" => {
                let reply = print("qwen", "--acp").lines().map(parsed).find(|it| it["id"] == 2);
                ours(&reply.unwrap()["result"]["skills"])
            }
            "codex" => {
                let listing = codex_probe::list_skills(peers, home, &home.path("project"));
                assert_eq!(listing.errors, [""; 0]);
                listing.skills.into_iter().map(|skill| skill.name).collect()
            }
            "claude-code" => claude_probe::list_commands_in(peers, home, "project")
                .into_iter()
                .filter(|command| command.description.starts_with("The "))
                .map(|command| command.name)
                .collect(),
            "opencode" => serde_json::from_str::<Vec<Value>>(&print("opencode", "debug skill"))
                .unwrap()
                .iter()
                .filter(|skill| skill["location"].as_str().unwrap().starts_with('/'))
                .map(|skill| skill["name"].as_str().unwrap().to_owned())
                .collect(),
            _ => print("gemini", "skills list")
                .lines()
                .filter_map(|line| line.strip_suffix(" [Enabled]").map(str::to_owned))
                .collect(),
        };
        names.sort();
        names
    }

    /// Makes a skill in the shared root, and a link to it for Claude Code.
    fn plant(&self, folder: &str, file: &str, text: &str) {
        self.home.write(&format!("project/.agents/skills/{folder}/{file}"), text);
        let real = format!("../../.agents/skills/{folder}");
        self.home.link(&format!("project/.claude/skills/{folder}"), real);
    }
}

/// Asks all hosts at once, since two of them take ten seconds to start, mostly idle.
fn each_host<T: Send>(ask: impl Fn(&str) -> T + Sync) -> [T; 7] {
    let ask = &ask;
    thread::scope(|scope| {
        HOSTS.map(|host| scope.spawn(move || ask(host))).map(|asked| asked.join().unwrap())
    })
}

#[test]
fn after_upgrades_and_a_kill_each_host_lists_each_skill_once_and_doctor_finds_what_is_planted() {
    let can_trace = need_to_run(Command::new("strace").args(["-o", "/dev/null", "true"]));
    let Some(project) = can_trace.and_then(|()| Project::new()) else { return };
    let home = &project.home;
    for version in 1..=4 {
        release(home, version);
        project.loopx(ADD, 0);
    }
    release(home, 5);
    let kill = format!("cd project; exec strace -o /dev/null -e {KILL} loopx {ADD}");
    assert_eq!(home.sh(&kill).output.status.signal(), Some(9));
    let is_new = |skill: &&str| home.has(&format!("project/.agents/skills/{skill}/recipes/5.md"));
    assert!(matches!(SKILLS.into_iter().filter(is_new).count(), 1 | 2), "it died half way");
    assert_eq!(each_host(|host| project.listed_by(host)), [SKILLS; 7]);

    project.plant("lower", "skill.md", &skill_text("lower", ""));
    project.plant("marked", "SKILL.md", &format!("\u{feff}{}", skill_text("marked", "")));
    project.plant("mute", "SKILL.md", "---\nname: mute\n---\nBody\n");
    project.plant("nameless", "SKILL.md", "---\ndescription: Has no name.\n---\n");
    project.plant("linked", "text.md", &skill_text("linked", ""));
    home.link("project/.agents/skills/linked/SKILL.md", "text.md");
    for folder in ["twin", "twin.bak"] {
        project.plant(folder, "SKILL.md", &skill_text("twin", ""));
    }
    project.plant("mine", "SKILL.md", &skill_text("mine", ""));
    home.skill(".agents/skills/mine", "Personal.");
    home.link(".claude/skills/mine", home.path(".agents/skills/mine"));
    let found = each_host(|host| project.loopx(&format!("doctor --host {host}"), 1));
    let expected = [
        "linked not_loaded, lower not_loaded, marked not_loaded, mine duplicate, mute not_loaded, nameless loaded",
        "linked loaded, lower not_loaded, marked loaded, mine shadowed, mute loaded, nameless loaded",
        "linked loaded, lower not_loaded, marked loaded, mine duplicate, mute loaded, nameless not_loaded",
        "linked loaded, lower not_loaded, marked loaded, mine shadowed, mute not_loaded, nameless not_loaded",
        "linked loaded, lower not_loaded, marked loaded, mine shadowed, mute loaded, nameless loaded",
        "linked loaded, lower not_loaded, marked loaded, mine shadowed, mute not_loaded, nameless loaded",
        "linked loaded, lower not_loaded, marked loaded, mine shadowed, mute not_loaded, nameless not_loaded",
    ];
    assert_eq!(
        found.each_ref().map(states),
        expected
            .map(|own| format!("cocoa loaded, coffee loaded, {own}, tea loaded, twin duplicate"))
    );
    for (diagnosis, host) in found.iter().zip(HOSTS) {
        assert!(!diagnosis.to_string().contains("gives no reason"), "{host}: {diagnosis:#}");
    }
    let marked = home.short(&found[0]["host_readback"]["skills"][4]["reason"]);
    assert!(marked.contains("starts with a byte order mark (the agent says: "), "{marked}");
}

#[test]
fn a_skill_taken_from_claude_code_is_still_loaded_by_codex() {
    let Some(project) = Project::new() else { return };
    release(&project.home, 1);
    project.loopx(ADD, 0);
    project.loopx("skills remove tea --host claude-code", 0);
    assert_eq!(project.listed_by("codex"), SKILLS);
    assert_eq!(project.listed_by("claude-code"), ["cocoa", "coffee"]);
    let diagnosis = project.loopx("doctor --host claude-code", 0);
    assert_eq!(states(&diagnosis), "cocoa loaded, coffee loaded");
}

#[test]
fn an_authors_saves_reach_the_real_hosts_at_once() {
    let Some(project) = Project::new() else { return };
    let (home, file) = (&project.home, "project/skills/tea/SKILL.md");
    let described = || {
        let commands = claude_probe::list_commands_in(&project.peers, home, "project");
        commands.into_iter().find(|it| it.name == "tea").map(|it| it.description)
    };
    project.loopx("skills init skills/tea", 0);
    project.loopx("skills link skills/tea --host claude-code", 0);
    assert_eq!(project.listed_by("codex"), ["tea"]);
    home.write(file, "---\nname: tea\ndescripton: Second thoughts.\n---\n");
    assert_eq!(project.loopx("skills lint", 1)["error_code"], "lint_failed");
    home.write(file, "---\nname: tea\ndescription: Second thoughts.\n---\n");
    project.loopx("skills lint", 0);
    assert!(described().unwrap().starts_with("Second thoughts."));
    project.loopx("skills verify --strict", 0);
    project.loopx("skills disable tea", 0);
    assert_eq!((described(), project.listed_by("codex").len()), (None, 0));
    project.loopx("skills enable tea", 0);
    assert_eq!(states(&project.loopx("doctor --host codex", 0)), "tea loaded");
}
