//! Commands that download a program and run it unseen.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// The spellings are listed, since a search that ignores case is several times slower.
const DOWNLOADERS: [&str; 16] = [
    "curl",
    "CURL",
    "wget",
    "WGET",
    "iwr",
    "IWR",
    "irm ",
    "irm(",
    "IRM",
    "Invoke-WebRequest",
    "Invoke-RestMethod",
    "invoke-webrequest",
    "invoke-restmethod",
    "DownloadString",
    "downloadString",
    "downloadstring",
];
const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "dash", "ksh", "fish", "$shell"];
const INTERPRETERS: [&str; 9] =
    ["python", "python3", "node", "perl", "ruby", "php", "bun", "pwsh", "powershell"];
const EVALUATORS: [&str; 2] = ["iex", "invoke-expression"];
/// How many bytes before and after a downloader belong to its command.
const BEFORE: usize = 80;
const AFTER: usize = 2048;

static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .match_kind(aho_corasick::MatchKind::LeftmostFirst);
    builder.build(DOWNLOADERS).expect("the words are few")
});

/// Each such command in `text`: the offset of its downloader, and the command.
pub(super) fn in_text(text: &str) -> impl Iterator<Item = (usize, String)> {
    // Up to these offsets, no more is to be found, and no download is piped to anything.
    let (mut judged, mut unpiped) = (0, 0);
    SEARCH.find_iter(text).filter_map(move |found| {
        let (at, is_in_name) =
            (found.start(), |it: char| it.is_alphanumeric() || "_-".contains(it));
        let goes_on = text[found.end()..].starts_with(is_in_name)
            && text[..found.end()].ends_with(is_in_name);
        if at < judged || goes_on || text[..at].ends_with(is_in_name) {
            return None;
        }
        let before = &text[text.ceil_char_boundary(at.saturating_sub(BEFORE))..at];
        let before = before.rsplit(['\n', '`']).next().unwrap_or(before);
        let start = runner_before(before);
        if start.is_none() && at < unpiped {
            return None;
        }
        // In a Markdown table, a plain `|` ends the cell.
        let is_in_table = before.trim_start().starts_with('|');
        let rest = &text[at..text.floor_char_boundary(at + AFTER)];
        let (stages, length) = pipeline(rest, is_in_table);
        unpiped = at + length.min(AFTER / 2);
        let mut later = stages.iter().skip_while(|it| !it.split_whitespace().any(is_address));
        let Some(download) = later.next() else {
            judged = unpiped;
            return None;
        };
        let run = rest[length..]
            .strip_prefix("&&")
            .or(rest[length..].strip_prefix(';'))
            .filter(|_| stages.len() == 1);
        let run = run
            .map(|it| pipeline(it, is_in_table).0.swap_remove(0))
            .filter(|it| runs_file_of(it, download));
        if start.is_none() && run.is_none() && !later.any(|it| runs_its_input(it)) {
            return None;
        }
        judged = at + length;
        let run = run.map(|it| format!("&&{it}")).unwrap_or_default();
        Some((at, format!("{}{}{run}", start.unwrap_or_default(), stages.join("|"))))
    })
}

fn is_address(word: &str) -> bool {
    let plain = word.trim_end_matches('.').trim_end_matches(".exe");
    word.contains("://") || word.contains('$') || !word.starts_with('-') && plain.contains('.')
}

/// Whether `command` is a shell that runs the file which `download` has saved.
fn runs_file_of(command: &str, download: &str) -> bool {
    let mut words = command.split_whitespace().map(program).skip_while(|it| it == "sudo");
    words.next().is_some_and(|it| SHELLS.contains(&&*it))
        && words.next().is_some_and(|file| {
            !file.starts_with('-') && download.split_whitespace().any(|it| program(it) == file)
        })
}

/// The commands of the pipeline that `text` starts with, and how many bytes it takes.
fn pipeline(text: &str, is_in_table: bool) -> (Vec<String>, usize) {
    let (mut stages, mut stage, mut quote) = (Vec::new(), String::new(), None);
    let (mut characters, mut length) = (text.char_indices().peekable(), text.len());
    while let Some((at, character)) = characters.next() {
        let next = characters.peek().map(|(_, it)| *it);
        match (character, next) {
            ('\\' | '`', Some('\r' | '\n')) => {
                characters.next_if(|(_, it)| *it == '\r');
                characters.next();
            }
            ('\r' | '\n', _) if stage.trim().is_empty() => {}
            ('"' | '\'', _) if quote.is_none_or(|it| it == character) => {
                quote = quote.xor(Some(character));
                stage.push(character);
            }
            ('\\', Some('|')) => {
                characters.next();
                stages.push(std::mem::take(&mut stage));
            }
            ('|', _) if next != Some('|') && !is_in_table => {
                characters.next_if(|(_, it)| *it == '&');
                stages.push(std::mem::take(&mut stage));
            }
            (';' | '&', _) if quote.is_some() => stage.push(character),
            ('\r' | '\n' | '`' | ';' | '|', _) | ('&', Some('&')) | ('<', Some('/')) => {
                length = at;
                break;
            }
            _ => stage.push(character),
        }
    }
    stages.push(stage);
    (stages, length)
}

/// A program's name as it is compared.
fn program(word: &str) -> String {
    let word =
        word.trim_matches(['"', '\'', '(', ')', ',', '*', ':']).rsplit('/').next().unwrap_or(word);
    word.to_ascii_lowercase().trim_end_matches('.').trim_end_matches(".exe").to_owned()
}

/// Whether the command `stage` takes its input for a program. With a program of its own, as in
/// `python -m json.tool`, it takes it for data.
fn runs_its_input(stage: &str) -> bool {
    let (mut words, mut is_value) = (stage.split_whitespace(), false);
    let mut leads_up = |word: &str| {
        let was_value = std::mem::replace(&mut is_value, word == "-u");
        was_value
            || word.starts_with('-')
            || word.contains('=')
            || ["sudo", "doas", "env"].contains(&&*program(word))
    };
    let Some(name) = words.find(|word| !leads_up(word)).map(program) else { return false };
    let is_about_input =
        |it: &&str| ["-", "-s", "--"].contains(it) || it.contains('>') || it.starts_with('#');
    let first = words.find(|it| *it != "-u").filter(|it| !is_about_input(it)).unwrap_or_default();
    if SHELLS.contains(&&*name) {
        !(first.trim_end_matches('.').contains('.')
            || first.starts_with('-') && first.ends_with('c'))
    } else if INTERPRETERS
        .contains(&name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
    {
        first.is_empty() || stage.trim_end().ends_with(" -")
    } else {
        EVALUATORS.contains(&&*name)
    }
}

/// The end of `before` from the program on that runs what follows in brackets, as in `bash <(`,
/// `sh -c "$(` and `iex (`.
fn runner_before(before: &str) -> Option<&str> {
    let lower = before.to_ascii_lowercase();
    let evaluator = EVALUATORS.iter().filter_map(|it| lower.rfind(it)).max();
    if let Some(at) = evaluator.filter(|at| {
        lower[*at..]
            .trim_start_matches(|it: char| it.is_alphabetic() || " -".contains(it))
            .starts_with(['(', '"', '$'])
            && !lower[*at..].contains(';')
    }) {
        return Some(&before[at..]);
    }
    let opened = before.trim_end();
    let (head, is_file) = match opened.strip_suffix("<(") {
        Some(head) => (head, true),
        None => (opened.strip_suffix("$(")?.trim_end_matches(['"', '\'']), false),
    };
    let mut words = head.split_whitespace().rev().filter(|it| *it != "<");
    let last = words.next()?;
    let is_inline = last.starts_with('-') && last.ends_with(['c', 'e']);
    let word = if is_inline { words.next()? } else { last };
    let name = program(word);
    let is_runner = [&SHELLS[..], &INTERPRETERS].concat().contains(&&*name);
    let runs = match (is_file, is_inline) {
        (true, _) => !is_inline && (is_runner || name == "source" || word == "."),
        (false, true) => is_runner,
        (false, false) => name == "eval",
    };
    runs.then(|| &before[head.rfind(word).unwrap_or(0)..])
}
