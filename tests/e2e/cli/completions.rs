//! `loopx completions`.

use crate::support::home::Home;

#[test]
fn every_shell_has_a_script_that_is_printed_as_generated() {
    let home = Home::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let line = format!("completions {shell}");
        let printed = String::from_utf8(home.loopx(&line).output.stdout).unwrap();
        let generated = home.json(&line, 0);
        assert!(printed.contains("workflow-skills"), "{shell}");
        let words = generated["script"].as_str().unwrap().split_whitespace();
        assert!(printed.split_whitespace().eq(words), "{shell}");
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_a_command() {
    let home = Home::new();
    let script = r#"eval "$(loopx completions bash)"
        COMP_WORDS=(loopx upd) COMP_CWORD=1; _loopx loopx upd loopx; echo "${COMPREPLY[@]}""#;
    if crate::support::needs::need_to_run(home.command("bash").arg("--version")).is_some() {
        assert_eq!(home.run(home.command("bash").args(["-c", script])).output.stdout, b"update\n");
    }
}
