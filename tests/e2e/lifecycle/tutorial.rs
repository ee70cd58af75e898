//! The tutorial, replayed: each command prints what the page shows.

use std::collections::BTreeMap;

use snapbox::assert_data_eq;

use crate::support::home::Home;

const PAGE: &str = include_str!("../../../docs/guides/goal.md");

fn todo_ids(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("todo_")).map(str::to_owned)
}

/// `text` with the ids of this run in place of the page's.
fn with_ids(text: &str, ids: &BTreeMap<String, String>) -> String {
    ids.iter().fold(text.to_owned(), |text, (shown, real)| text.replace(shown, real))
}

#[test]
fn every_command_prints_what_the_page_shows() {
    let (home, mut ids, mut count) = (Home::new(), BTreeMap::new(), 0);
    let blocks = PAGE.split("```").filter_map(|block| block.strip_prefix("console"));
    for step in blocks.flat_map(|block| block.trim_end().split("\n$ loopx ").skip(1)) {
        let (line, shown) = step.split_once('\n').unwrap();
        let run = home.loopx(&with_ids(line, &ids));
        let printed = String::from_utf8_lossy(&run.exits(0).output.stdout);
        for (shown, real) in todo_ids(shown).zip(todo_ids(&printed)) {
            ids.entry(shown).or_insert(real);
        }
        assert_data_eq!(printed.trim_end(), with_ids(shown, &ids));
        count += 1;
    }
    assert_eq!(count, PAGE.matches("\n$ ").count());
    assert_eq!(home.json("quota should-run --agent-id alice", 0)["state"], "terminal_no_followup");
}
