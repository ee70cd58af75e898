//! No flag of a write stores a secret or a local path, or repeats it in the output.

use crate::lifecycle::store::{connected, writes};
use crate::support::home::Home;
use crate::support::tree::untouched;

/// Placeholders of the flags that take no free text: the parser checks their values, or they are
/// the caller's own paths and never shown.
const NOT_TEXT: [&str; 11] = [
    "<CLASS>",
    "<DIGEST>",
    "<OPERATION>",
    "<DIR>",
    "<PATH>",
    "<N>",
    "<SHARE>",
    "<HOURS>",
    "<MINUTES>",
    "<TIME>",
    "<SPAN>",
];

/// The flags of `command` that take free text. They come from its help, so that a new flag is tried
/// too.
fn text_flags(home: &Home, command: &str) -> Vec<String> {
    let help = String::from_utf8(home.loopx(&format!("{command} --help")).output.stdout).unwrap();
    let options = help.split("\nExamples:").next().unwrap().split("\n      --").skip(1);
    let text_flag = |option: &str| {
        let (flag, value) = option.lines().next()?.split_once(' ')?;
        let value = value.split(' ').next()?;
        let is_choice = option.to_lowercase().contains("possible values");
        (value.starts_with('<') && !NOT_TEXT.contains(&value) && !is_choice)
            .then(|| format!("--{flag}"))
    };
    options.filter_map(text_flag).collect()
}

#[test]
fn every_text_flag_of_every_write_refuses_a_secret_and_a_path() {
    let (home, todo) = connected();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let mut faults = Vec::new();
    for write in writes(&todo) {
        let (before, flags) =
            (untouched(&home.path("")), text_flags(&home, write.split(" --").next().unwrap()));
        assert!(flags.contains(&"--goal-id".to_owned()), "{write}: {flags:?}");
        for (flag, value) in
            flags.iter().flat_map(|flag| [(flag, &*token), (flag, "/home/ann/private")])
        {
            let mut words: Vec<_> = write.split(' ').collect();
            if let Some(at) = words.iter().position(|word| word == flag) {
                words.drain(at..at + 2);
            }
            let said =
                home.loopx(&format!("--json {} {flag} {value}", words.join(" "))).transcript();
            if said.contains(value) || !said.contains("boundary_violation") {
                faults.push(format!("{write} {flag}: {said}"));
            }
        }
        assert!(untouched(&home.path("")) == before, "{write}: {faults:#?}");
        home.json(&write, 0);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
