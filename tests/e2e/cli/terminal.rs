//! What only a terminal gets, and what it never gets.

#![cfg(unix)]

use crate::support::home::Home;

/// A name that, printed raw, would clear the screen twice, reverse the text and forge a line.
const NAME: &str = "a\u{1b}[2J\u{9b}2J\u{202e}\nerror: b";
const ESCAPED: &str = r"a\u{1b}[2J\u{9b}2J\u{202e}\nerror: b";

/// A command's stdout and stderr as a terminal gets them, with no escape stripped.
fn shown(home: &Home, line: &str, last: &[&str]) -> String {
    let mut command = home.loopx_command(line);
    let text = home.run(command.args(last).env("CLICOLOR_FORCE", "1")).transcript();
    for raw in ["\u{1b}[2J", "\u{9b}", "\u{202e}", "\nerror: b"] {
        assert!(!text.contains(raw), "{text:?}");
    }
    text
}

#[test]
fn control_characters_in_file_names_stay_text() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.write(&format!("pack/{NAME}/SKILL.md"), "");
    assert!(shown(&home, "skills add pack", &[]).contains(ESCAPED));
    home.write(&format!(".agents/skills/tea/{NAME}"), "");
    home.write(&format!(".agents/skills/{NAME}/SKILL.md"), "");
    for line in ["skills list", "skills verify", "skills remove tea"] {
        assert!(shown(&home, line, &[]).contains(&format!("  added {ESCAPED}\n")));
    }
    shown(&home, "skills list --json", &[]);
    assert_eq!(home.json("skills list", 0)["skills"][0]["name"], NAME);
}

#[test]
fn control_characters_in_arguments_stay_text() {
    let home = Home::new();
    home.skill("pack/tea", "");
    assert!(shown(&home, "skills add pack --skill", &[NAME]).starts_with("exit 1"));
    for line in ["skills add", "skills rollback --skills-dir", "skills remove tea --skills-dir"] {
        assert!(shown(&home, line, &[NAME]).contains(ESCAPED));
    }
    for line in ["skills remove", "skills", "--json skills add pack --host"] {
        assert!(shown(&home, line, &[NAME]).starts_with("exit 2"));
    }
}

/// These tests are for Linux alone, since `script` takes other arguments on macOS.
#[cfg(target_os = "linux")]
pub(crate) mod pseudo_terminal {
    use std::io::Read;
    use std::process::{Child, Command, Stdio};

    use loopx_platform::Lock;

    use crate::support::home::Home;
    use crate::support::needs::need;

    pub(crate) fn on_terminal(home: &Home, line: &str) -> Option<Command> {
        need("`script`", home.command("script").arg("--version").output().ok())?;
        let mut command = home.command("script");
        command.args(["-qec", line, "typescript"]).env("TERM", "xterm");
        Some(command)
    }

    pub(crate) fn spawn(command: &mut Command) -> Child {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        piped.spawn().unwrap()
    }

    pub(crate) fn read_until(stream: &mut impl Read, wanted: &str) -> String {
        let mut seen = Vec::new();
        while !seen.ends_with(wanted.as_bytes()) {
            let mut byte = [0];
            let ended = stream.read(&mut byte).unwrap() == 0;
            assert!(!ended, "no `{wanted}` in {:?}", String::from_utf8_lossy(&seen));
            seen.extend(byte);
        }
        String::from_utf8(seen).unwrap()
    }

    #[test]
    fn long_work_shows_a_bar_on_a_terminal_and_never_on_a_pipe() {
        let home = Home::new();
        let Some(mut terminal) = on_terminal(&home, "loopx skills add pack") else {
            return;
        };
        home.skill("pack/tea", "1");
        // The commands keep waiting for as long as this lock is held.
        home.write(".agents/skills/.loopx-workflow-skills.lock", "");
        let lock =
            Lock::try_take(&home.path(".agents/skills/.loopx-workflow-skills.lock")).unwrap();

        // The piped run begins first, so it has lasted longer when the other shows its bar.
        let mut piped = spawn(home.loopx_command("skills add pack").env("TERM", "xterm"));
        let first = read_until(piped.stderr.as_mut().unwrap(), "\n");
        assert!(first.starts_with("note: waiting for another process"), "{first:?}");
        let mut terminal = spawn(&mut terminal);
        let _keyboard = terminal.stdin.take();
        read_until(terminal.stdout.as_mut().unwrap(), "reading  █");
        drop(lock);

        let (piped, terminal) =
            (piped.wait_with_output().unwrap(), terminal.wait_with_output().unwrap());
        assert!(piped.status.success() && terminal.status.success());
        // It may have had to wait once more, for the run on the terminal.
        assert_eq!(String::from_utf8(piped.stderr).unwrap().replace(&first, ""), "");
        assert!(!piped.stdout.contains(&0x1b));
        let screen = String::from_utf8(terminal.stdout).unwrap();
        let (_, after_erasing) = screen.rsplit_once("\u{1b}[2K").expect(&screen);
        assert!(
            after_erasing.contains("skills`: 1 ") && !after_erasing.contains('█'),
            "{screen:?}"
        );
    }

    #[test]
    fn a_terminal_gets_colour_unless_the_user_said_no() {
        let home = Home::new();
        let Some(mut command) = on_terminal(&home, "loopx skills rollback") else {
            return;
        };
        assert!(home.run(&mut command).exits(1).output.stdout.starts_with(b"\x1b["));
        command.env("NO_COLOR", "1");
        assert!(home.run(&mut command).exits(1).output.stdout.starts_with(b"error: "));
    }
}
