//! The quoting for Windows, read back by a real PowerShell on whichever system has one.

use std::process::Command;

use crate::needs::{need_to_run, outside_wine};
use crate::scratch::Scratch;

#[path = "../../src/windows/shell.rs"]
mod shell;

const POWERSHELL: &str = if cfg!(windows) { "powershell" } else { "pwsh" };

#[test]
fn powershell_reads_back_exactly_the_words() {
    let Some(()) = outside_wine("PowerShell") else { return };
    let scratch = Scratch::new();
    let powershell = || {
        let mut command = Command::new(POWERSHELL);
        command.env("HOME", &scratch.top).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
        command.args(["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass"]);
        command
    };
    let Some(()) = need_to_run(powershell().args(["-Command", "exit"])) else { return };
    #[rustfmt::skip]
    let words = [
        "plain", "", r"C:\Users\Zoë Q\", r"C:\a\b.c", "it's", "it\u{2019}s", "$(exit) `n \"x\"",
        "a\nb\u{1b}$x`\u{201d}\"", "--dir=a.b", "-x:y", "--force", "@a", "a,b", "a;b", "#", "*", "~",
    ];
    let program = scratch.path("show it.ps1");
    let show = r#"$args | % { [int[]][char[]]"$_" -join ' ' }"#;
    std::fs::write(&program, show).unwrap();
    let line = shell::command_line(&[&[program.to_str().unwrap()], &words[..]].concat());
    assert!(!line.contains(char::is_control));
    // Windows PowerShell needs the mark to read UTF-8.
    std::fs::write(scratch.path("line.ps1"), format!("\u{feff}{line}")).unwrap();
    let output = powershell().arg("-File").arg(scratch.path("line.ps1")).output().unwrap();
    let decode = |line: &str| {
        let units: Vec<_> = line.split_whitespace().map(|unit| unit.parse().unwrap()).collect();
        String::from_utf16(&units).unwrap()
    };
    let read: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(decode).collect();
    assert_eq!(read, words, "{line}\n{}", String::from_utf8_lossy(&output.stderr));
}
