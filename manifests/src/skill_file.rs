//! Reading `SKILL.md` as people save it, and repairing what would stop a host from loading it.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::UTF_8;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use crate::SkillId;
use crate::text::{decode, without_bom};

pub const FILE_NAME: &str = "SKILL.md";
pub const FRONT_MATTER_LIMIT: usize = 64 * 1024;

#[derive(Debug)]
pub struct SkillFile {
    pub name: Option<String>,
    pub description: Option<String>,
    pub repairs: Vec<Repair>,
    /// The whole file with the repairs made. Without any, it is the input.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repair {
    ByteOrderMark,
    Utf16,
    BareReturns,
    LeadingBlanks,
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ByteOrderMark => "dropped the byte order mark",
            Self::Utf16 => "converted UTF-16 to UTF-8",
            Self::BareReturns => "converted CR line ends to LF",
            Self::LeadingBlanks => "dropped the blanks before `---`",
        })
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("it is empty")]
    Empty,
    #[error("line {0} is not UTF-8; save the file as UTF-8")]
    Encoding(usize),
    #[error("it does not start with a `---` line, then `name:` and `description:`, then `---`")]
    NoFrontMatter,
    #[error("its front matter has no closing `---` line")]
    Unclosed,
    #[error("its front matter is larger than 64 KiB")]
    TooLarge,
    #[error("line {0} has a no-break space where YAML needs a plain one")]
    NoBreakSpace(usize),
    #[error("its front matter is not valid YAML: {0}")]
    Yaml(String),
}

#[derive(Default, Deserialize)]
struct Fields {
    name: Option<String>,
    description: Option<String>,
}

pub fn read(bytes: &[u8]) -> Result<SkillFile, Unusable> {
    let (text, encoding) = decode(bytes).map_err(Unusable::Encoding)?;
    let (mut text, mut repairs) = (text.into_owned(), Vec::new());
    if encoding != UTF_8 {
        repairs.push(Repair::Utf16);
    }
    if without_bom(bytes) != bytes || text.starts_with('\u{feff}') {
        repairs.push(Repair::ByteOrderMark);
        text = text.trim_start_matches('\u{feff}').to_owned();
    }
    if text.contains('\r') && !text.contains('\n') {
        repairs.push(Repair::BareReturns);
        text = text.replace('\r', "\n");
    }
    if text.starts_with(char::is_whitespace) {
        repairs.push(Repair::LeadingBlanks);
        text = text.trim_start().to_owned();
    }
    if text.is_empty() {
        return Err(Unusable::Empty);
    }
    let Fields { name, description } = parse_fields(front_matter(&text)?)?;
    let filled = |field: Option<String>| {
        field.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    };
    Ok(SkillFile { name: filled(name), description: filled(description), repairs, text })
}

impl SkillFile {
    /// Whether the author has marked the skill as one for the source's own contributors.
    pub fn is_internal(&self) -> bool {
        #[derive(Default, Deserialize)]
        struct Marked {
            metadata: serde_json::Value,
        }
        let yaml = front_matter(&self.text).ok().filter(|yaml| yaml.contains("internal"));
        yaml.and_then(|yaml| parse_fields::<Marked>(yaml).ok())
            .is_some_and(|marked| marked.metadata["internal"] == true)
    }

    /// The whole front matter, as a forgiving host reads it.
    pub fn fields(&self) -> serde_json::Value {
        front_matter(&self.text).and_then(parse_fields).unwrap_or_default()
    }

    /// Each key at the top of the front matter, with its line in `text`.
    pub fn keys(&self) -> Vec<(usize, &str)> {
        let lines = (1..).zip(front_matter(&self.text).unwrap_or_default().lines());
        let starts_key = |line: &str| !line.starts_with([' ', '\t', '#', '-']);
        let keys = lines.filter(|(_, line)| starts_key(line)).filter_map(|(number, line)| {
            Some((number, line.split_once(':')?.0.trim().trim_matches(['"', '\''])))
        });
        keys.collect()
    }

    /// The first line that only a forgiving host reads, since it is not valid YAML.
    pub fn loose_line(&self) -> Option<usize> {
        let yaml = front_matter(&self.text).ok()?;
        let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::PassThrough };
        serde_saphyr::from_str_with_options::<IgnoredAny>(yaml, options).err()?;
        Some(yaml.lines().position(|line| quote_loose_value(line) != line)? + 1)
    }

    /// `text`, declaring `name` instead. `None` where the front matter is too unusual for that.
    pub fn with_name(&self, name: &SkillId) -> Option<String> {
        let mut lines: Vec<_> = self.text.split_inclusive('\n').collect();
        let is_text = serde_saphyr::from_str::<serde_json::Value>(name.as_str())
            .is_ok_and(|it| it.is_string());
        let quote = if is_text { "" } else { "\"" };
        let end = if lines.first()?.ends_with("\r\n") { "\r\n" } else { "\n" };
        let new = format!("name: {quote}{name}{quote}{end}");
        let old =
            self.keys().into_iter().find(|(_, key)| *key == "name").map_or(1..1, |(at, _)| {
                at - 1..at + lines[at..].iter().take_while(|it| it.starts_with([' ', '\t'])).count()
            });
        lines.splice(old, [new.as_str()]);
        let new = read(lines.concat().as_bytes()).ok()?;
        (new.name.as_deref() == Some(name.as_str()) && new.description == self.description)
            .then_some(new.text)
    }
}

/// The opening `---` line and the YAML after it, so that line numbers are the file's.
fn front_matter(text: &str) -> Result<&str, Unusable> {
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut end = match lines.next() {
        Some(line) if is_fence(line) => line.len(),
        // An editor may show a `---` here, so the error must name the encoding.
        Some(line) if line.contains('\0') => return Err(Unusable::Encoding(1)),
        _ => return Err(Unusable::NoFrontMatter),
    };
    for line in lines {
        if is_fence(line) {
            return Ok(&text[..end]);
        }
        end += line.len();
        if end > FRONT_MATTER_LIMIT {
            return Err(Unusable::TooLarge);
        }
    }
    Err(Unusable::Unclosed)
}

fn parse_fields<T: Default + DeserializeOwned>(yaml: &str) -> Result<T, Unusable> {
    let parse = |yaml: &str| {
        // Hosts do not judge the keys that they do not use.
        let options = serde_saphyr::options! {
            duplicate_keys: DuplicateKeyPolicy::PassThrough,
            non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        };
        serde_saphyr::from_str_with_options::<Option<T>>(yaml, options)
            .map(Option::unwrap_or_default)
    };
    parse(yaml).or_else(|error| {
        let quoted: Vec<_> = yaml.lines().map(quote_loose_value).collect();
        parse(&quoted.join("\n")).map_err(|_| {
            if let Some(index) = yaml.lines().position(has_false_space) {
                return Unusable::NoBreakSpace(index + 1);
            }
            let message = error.without_snippet().to_string();
            Unusable::Yaml(message.lines().next().unwrap_or_default().to_owned())
        })
    })
}

/// Whether a no-break space stands where YAML needs a space, as in text copied from a web page.
fn has_false_space(line: &str) -> bool {
    let value = line.split_once(':').map_or("", |(_, value)| value);
    [line, value].iter().any(|part| part.trim_start_matches(' ').starts_with('\u{a0}'))
}

/// Quotes the values that YAML rejects and hosts forgive: prose with a colon in it, and hints
/// such as `argument-hint: [file] [mode]`.
fn quote_loose_value(line: &str) -> Cow<'_, str> {
    let Some((key, value)) = line.split_once(": ") else {
        return line.into();
    };
    let value = value.trim();
    let is_key = key.trim_start().chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let loose = match value.chars().next() {
        None | Some('"' | '\'' | '|' | '>') => false,
        Some('[' | '{') => key != "name" && serde_saphyr::from_str::<IgnoredAny>(value).is_err(),
        Some('@' | '`') => true,
        Some(_) => value.contains(": ") || value.ends_with(':'),
    };
    if is_key && loose {
        format!("{key}: '{}'", value.replace('\'', "''")).into()
    } else {
        line.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEA: &str = "---\nname: tea\ndescription: Brews thé.\n---\nBody\n";

    #[test]
    fn every_way_of_saving_gives_the_same_file() {
        let utf16 = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            format!("\u{feff}{TEA}").encode_utf16().flat_map(unit).collect()
        };
        let cases = [
            (TEA.as_bytes().to_vec(), vec![]),
            (format!("\u{feff}{TEA}").into_bytes(), vec![Repair::ByteOrderMark]),
            (
                format!("\u{feff}\r\n \n{TEA}").into_bytes(),
                vec![Repair::ByteOrderMark, Repair::LeadingBlanks],
            ),
            (TEA.replace('\n', "\r").into_bytes(), vec![Repair::BareReturns]),
            (utf16(u16::to_le_bytes), vec![Repair::Utf16]),
            (utf16(u16::to_be_bytes), vec![Repair::Utf16]),
        ];
        for (bytes, repairs) in cases {
            let file = read(&bytes).unwrap();
            assert_eq!((file.text.as_str(), &file.repairs), (TEA, &repairs));
            assert_eq!(file.description.as_deref(), Some("Brews thé."));
        }
    }

    #[test]
    fn what_hosts_forgive_passes_unchanged() {
        let long = format!("---\nname: tea\ndescription: {}\n---\n", "x".repeat(1100));
        for text in [
            "---\r\nname: tea\r\ndescription: d\r\n---\r\n",
            "---\nname: tea\ndescription: Use when: it's time\n---\n",
            "--- \nname: 'tea'\ndescription: >\n  Folded: text\nargument-hint: [a] [b]\n---",
            "---\nname: tea # a comment\ndescription: 42\nmetadata:\n  tags: [a, b]\n---\n",
            &long,
        ] {
            let file = read(text.as_bytes()).unwrap();
            assert_eq!((file.name.as_deref(), file.text.as_str()), (Some("tea"), text));
            assert!(file.description.is_some() && file.repairs.is_empty(), "{text}");
        }
    }

    #[test]
    fn a_new_name_changes_nothing_else() {
        for (before, name, after) in [
            ("---\nname: tea\n---\nname: tea", "jam", Some("---\nname: jam\n---\nname: tea")),
            ("---\r\na: b\r\n---\r\n", "42", Some("---\r\nname: \"42\"\r\na: b\r\n---\r\n")),
            ("---\n'name': >\n  tea\na: b\n---\n", "jam", Some("---\nname: jam\na: b\n---\n")),
            ("---\n{name: tea}\n---\n", "jam", None),
        ] {
            let file = read(before.as_bytes()).unwrap();
            assert_eq!(file.with_name(&name.parse().unwrap()).as_deref(), after);
        }
    }

    #[test]
    fn missing_fields_are_not_fatal() {
        for text in ["---\n---\n", "---\nname:\ndescription: ''\n---\n"] {
            let file = read(text.as_bytes()).unwrap();
            assert_eq!((file.name, file.description), (None, None));
        }
    }

    #[test]
    fn unusable_files_say_why() {
        let huge = format!("---\n{}---\n", "# comment\n".repeat(7000));
        assert_eq!(read(b" \n").unwrap_err(), Unusable::Empty);
        assert_eq!(read(b"# Tea\n---\nname: tea\n---\n").unwrap_err(), Unusable::NoFrontMatter);
        assert_eq!(read(b"---\nname: tea\n").unwrap_err(), Unusable::Unclosed);
        assert_eq!(read(b"---\nname: tea\n---\nth\xE9\n").unwrap_err(), Unusable::Encoding(4));
        assert_eq!(read(b"-\0-\0-\0\n\0").unwrap_err(), Unusable::Encoding(1));
        assert_eq!(read(huge.as_bytes()).unwrap_err(), Unusable::TooLarge);
        for broken in ["name: [tea", "name: \"tea", "- a list", "name: a\nname: b"] {
            let error = read(format!("---\n{broken}\n---\n").as_bytes()).unwrap_err();
            assert!(matches!(error, Unusable::Yaml(_)), "{broken}: {error}");
        }
    }
}
