//! A command that is quoted for Windows reaches the real binary intact, from each of its shells.

use std::env;

use crate::support::home::Home;
use crate::support::needs::{need_to_run, outside_wine};

#[path = "../../../platform/src/windows/shell.rs"]
mod shell;

const TEXTS: [&str; 9] = [
    r#"Set "strict" to true"#,
    r#"a"b\" \\"c"#,
    "it's 100% \u{2018}so\u{2019} \u{201c}true\u{201d} %41",
    r"end in a b\",
    r"src\main.rs",
    "/api/v1/users",
    "one\ntwo $HOME `x` $(exit)",
    "Zoë; a,b @c #d *",
    "BASE=/api",
];

#[test]
fn text_arrives_as_it_was_in_legacy_and_new_powershell_and_in_bash() {
    let Some(()) = outside_wine("PowerShell") else { return };
    let home = Home::new();
    let lines = TEXTS.map(|text| {
        shell::command_line(&["loopx", "--json", "start-goal", "--guided", "--goal-text", text])
    });
    let script = lines.join("\n");
    let own = if cfg!(windows) { "powershell" } else { "pwsh" };
    let mode = |mode| format!("\u{feff}$PSNativeCommandArgumentPassing = '{mode}'\n{script}");
    for (program, file, script) in [
        (own, "a.ps1", mode("Legacy")),
        ("pwsh", "b.ps1", mode("Standard")),
        ("bash", "c.sh", script.clone()),
    ] {
        let command = |arguments: &[&str]| {
            let mut command = home.command(program);
            command.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("PATHEXT", ".EXE");
            command.envs(env::var_os("CROSS_RIG_DIR").map(|folder| ("CROSS_RIG_DIR", folder)));
            command.args(if program == "bash" {
                &[][..]
            } else {
                &["-NoProfile", "-ExecutionPolicy", "Bypass", "-File"]
            });
            command.args(arguments);
            command
        };
        home.write(file, "exit 0");
        let Some(()) = need_to_run(&mut command(&[file])) else { continue };
        home.write(file, script);
        let run = home.run(&mut command(&[file]));
        let results = serde_json::Deserializer::from_slice(&run.output.stdout)
            .into_iter::<serde_json::Value>();
        let texts: Vec<_> = results.map(|it| it.unwrap()["goal_text"].take()).collect();
        assert_eq!(texts, TEXTS, "{file}: {}", run.transcript());
    }
}
