//! `loopx doctor --host`, with scripts in the hosts' place.

use serde_json::Value;
#[cfg(unix)]
use snapbox::{assert_data_eq, str};

use crate::support::home::{Home, Run, binary};

/// The skills of a diagnosis as `name state`, joined by commas.
pub(crate) fn states(diagnosis: &Value) -> String {
    let skills = diagnosis["host_readback"]["skills"].as_array();
    let pair = |skill: &Value| format!("{} {}", skill["name"], skill["state"]).replace('"', "");
    let pairs: Vec<_> =
        skills.unwrap_or_else(|| panic!("{diagnosis:#}")).iter().map(pair).collect();
    pairs.join(", ")
}

/// A `loopx doctor` command with no real host on `PATH`.
fn doctor_command(home: &Home, flags: &str) -> std::process::Command {
    let mut command = home.command(binary());
    command.arg("doctor").args(flags.split(' ')).env("PATH", home.path("bin"));
    command
}

fn doctor(home: &Home, flags: &str) -> Run {
    home.run(&mut doctor_command(home, flags))
}

#[cfg(unix)]
fn script(home: &Home, name: &str, body: &str) {
    let path = std::env::var("PATH").unwrap();
    let path = shlex::try_quote(&path).unwrap();
    home.write(&format!("bin/{name}"), format!("#!/bin/sh\nPATH={path}\n{body}\n"));
    home.set_mode(&format!("bin/{name}"), 0o755);
}

#[test]
fn a_host_is_found_as_npm_installs_it_and_started_only_when_asked() {
    let home = Home::new();
    let missing = doctor(&home, "--json --host opencode").json(1);
    assert_eq!(missing["error"], "`opencode` is not on `PATH`, so it cannot be asked");
    assert_eq!(missing.get("host_readback"), None);
    doctor(&home, "--json --host cursor").json(2);

    home.skill(".config/opencode/skill/deep/tea", "Brew.");
    let location = home.path(".config/opencode/skill/deep/tea/SKILL.md");
    let list = serde_json::json!([{"name": "tea", "location": location}]);
    home.write("list.json", format!("[a plugin] hello\n{list:#}\n"));
    home.write("bin/opencode.cmd", "@echo ran> ran\r\n@type list.json\r\n");
    #[cfg(unix)]
    script(&home, "opencode", "touch ran; cat list.json");
    home.json("workflow-skills --install --skills-dir named", 0);
    let unasked = doctor(&home, "--json --skills-dir named --agent-type opencode").json(0);
    assert!(unasked.to_string().contains("to ask an agent") && !home.has("ran"));
    let asked = doctor(&home, "--json --skills-dir named --host opencode").json(0);
    assert!(!asked.to_string().contains("to ask an agent") && home.has("ran"));
    assert_eq!(states(&asked), "tea loaded");
}

#[cfg(unix)]
#[test]
fn what_the_lock_file_wants_and_the_host_lacks_comes_with_a_reason() {
    let home = Home::new();
    crate::fixtures::versions::release(&home, 1);
    home.write("project/.git/HEAD", "");
    home.sh("cd project && loopx skills add ../pack").exits(0);
    home.delete("project/.agents/skills/cocoa");
    home.skill(".gemini/skills/off", "Disabled.");
    home.skill(".gemini/skills/on", "Enabled.");
    script(
        &home,
        "gemini",
        r#"echo 'Skipping project agents due to untrusted folder.' >&2
        entry='%s [%s]\n  Description: Two\nlines [Enabled]\n  Location:    %s/SKILL.md\n\n'
        printf "$entry" off Disabled ~/.gemini/skills/off on Enabled ~/.gemini/skills/on"#,
    );
    let reply = r#"{"type":"control_response","response":{"response":{"commands":[]}}}"#;
    script(&home, "claude", &format!("read -r request; echo hello; echo '{reply}'"));
    let ask = |host: &str, folder| {
        let mut command = doctor_command(&home, &format!("--host {host}"));
        let text = home.run(command.current_dir(home.path(folder))).exits(1).transcript();
        text[text.find("ok    `~/bin/").unwrap()..].to_owned()
    };
    assert_data_eq!(
        ask("gemini-cli", "project"),
        str![[r"
ok    `~/bin/gemini` answered
fail  in gemini-cli, `cocoa` is not loaded, `coffee` is not loaded, `off` is not loaded, `tea` is not loaded
      fix the problem shown under each skill, and keep one folder for each name

not loaded  cocoa
            `~/project/.agents/skills/cocoa`: it is in the lock file but not installed; run `loopx skills sync`
not loaded  coffee
            `~/project/.agents/skills/coffee`: the agent does not trust this project's folder
not loaded  off
            `~/.gemini/skills/off`: it is disabled in the agent's settings
loaded      on
not loaded  tea
            `~/project/.agents/skills/tea`: the agent does not trust this project's folder
--- stderr
error: in gemini-cli, `cocoa` is not loaded, `coffee` is not loaded, `off` is not loaded, `tea` is not loaded
hint: fix the problem shown under each skill, and keep one folder for each name

"]]
    );
    home.write("project/inner/file", "");
    assert!(ask("gemini-cli", "project/inner").contains("tea`: the agent does not search there"));
    assert!(ask("claude-code", "project").contains(".claude/skills/tea`: the link or copy for"));
}

#[cfg(unix)]
#[test]
fn a_host_that_fails_or_babbles_is_a_clear_failure() {
    let home = Home::new();
    let refusal = r#"read -r line; echo '{"id":1}'; read -r line; read -r line
        echo '{"id":2,"error":"no such method"}'"#;
    for (host, program, body, cause) in [
        ("codex", "codex", "echo no such command >&2; exit 3", "status: 3): no such command"),
        ("codex", "codex", refusal, "no such method"),
        ("claude-code", "claude", "head -c 70000000 /dev/zero", "printed over 64 MiB"),
        ("opencode", "opencode", "head -c 70000000 /dev/zero", "printed over 64 MiB"),
        ("opencode", "opencode", "echo '[{\"name\":'", "other than a list of skills: [{"),
        ("gemini-cli", "gemini", "echo Please log in", "a list of skills: Please log in"),
    ] {
        script(&home, program, body);
        let result = doctor(&home, &format!("--json --host {host}")).json(1);
        let error = home.short(&result["error"]);
        assert!(error.starts_with(&format!("`~/bin/{program}` ")), "{error}");
        assert!(error.contains(cause) && result.get("host_readback").is_none(), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn neither_a_deadline_nor_a_signal_leaves_a_child_or_a_file() {
    for (signal, timeout, error) in [
        ("0", 1, "`~/bin/gemini` did not list its skills in 1 s"),
        ("INT", 600, "interrupted while `~/bin/gemini` ran"),
        ("TERM", 600, "interrupted while `~/bin/gemini` ran"),
        ("HUP", 600, "interrupted while `~/bin/gemini` ran"),
    ] {
        let home = Home::new();
        home.sh("mkdir tmp; echo > child").exits(0);
        script(
            &home,
            "gemini",
            &format!("sleep 900 & echo $! > child; kill -{signal} $PPID; wait"),
        );
        let mut command =
            doctor_command(&home, &format!("--json --host gemini-cli --timeout {timeout}"));
        let result = home.run(command.env("TMPDIR", home.path("tmp"))).json(1);
        assert_eq!(home.short(&result["error"]), error);
        assert_eq!(std::fs::read_dir(home.path("tmp")).unwrap().count(), 0);
        // A killed orphan stays a zombie until something reaps it.
        home.sh("ps -p $$ && ! ps -o stat= -p $(cat child) | grep -v Z").exits(0);
    }
}
