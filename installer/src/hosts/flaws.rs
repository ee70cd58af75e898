//! What is unusual about a `SKILL.md`, so that some host would pass over it.

use std::path::Path;

use loopx_manifests::skill_file::{FILE_NAME, Repair, SkillFile};

use super::Flaw;

/// In characters, as the specification of skills has them.
const NAME_LIMIT: usize = 64;
const DESCRIPTION_LIMIT: usize = 1024;

pub(crate) struct Flawed {
    pub(crate) flaw: Flaw,
    /// The line in the repaired text.
    pub(crate) line: usize,
    /// What is wrong, to follow the file's name.
    pub(crate) words: String,
}

/// The flaws of the file at `path`, which was `read` or could not be.
pub(crate) fn flaws_of(path: &Path, read: Result<&SkillFile, &String>) -> Vec<Flawed> {
    let mut flaws = Vec::new();
    let mut note = |flaw, line, words: &str| flaws.push(Flawed { flaw, line, words: words.into() });
    if let Some(name) = path.file_name().filter(|name| *name != FILE_NAME) {
        note(Flaw::FileName, 1, &format!("is spelled `{}`", name.display()));
    }
    if path.is_symlink() {
        note(Flaw::Linked, 1, "is a link");
    }
    let file = match read {
        Ok(file) => file,
        Err(cause) => {
            let after = cause.split_once("line ").map_or("", |(_, rest)| rest);
            let line =
                after.split(|it: char| !it.is_ascii_digit()).next().and_then(|it| it.parse().ok());
            note(Flaw::FrontMatter, line.unwrap_or(1), &format!("cannot be used: {cause}"));
            return flaws;
        }
    };
    for repair in &file.repairs {
        match repair {
            Repair::ByteOrderMark => note(Flaw::ByteOrderMark, 1, "starts with a byte order mark"),
            Repair::Utf16 => note(Flaw::Encoding, 1, "is UTF-16"),
            Repair::BareReturns => note(Flaw::BareReturns, 1, "has CR line ends"),
            Repair::LeadingBlanks => note(Flaw::LeadingBlanks, 1, "has blanks before `---`"),
        }
    }
    let keys = file.keys();
    let line_of = |key| keys.iter().find(|(_, it)| *it == key).map_or(1, |(line, _)| *line);
    match &file.name {
        None => note(Flaw::NoName, line_of("name"), "has no `name`"),
        Some(name) if name.chars().count() > NAME_LIMIT => {
            let words = format!("has a `name` of over {NAME_LIMIT} characters");
            note(Flaw::LongName, line_of("name"), &words);
        }
        Some(name) if name.contains(' ') => {
            note(Flaw::SpacedName, line_of("name"), "has a space in its `name`");
        }
        Some(name) if !name.is_ascii() => {
            note(Flaw::NonAsciiName, line_of("name"), "has letters beyond ASCII in its `name`");
        }
        Some(_) => {}
    }
    match &file.description {
        None => note(Flaw::NoDescription, line_of("description"), "has no `description`"),
        Some(text) if text.chars().count() > DESCRIPTION_LIMIT => {
            let words = format!("has a `description` of over {DESCRIPTION_LIMIT} characters");
            note(Flaw::LongDescription, line_of("description"), &words);
        }
        Some(_) => {}
    }
    if let Some(line) = file.loose_line() {
        note(Flaw::LooseYaml, line, "has a value that is valid YAML only in quotes");
    }
    flaws
}
