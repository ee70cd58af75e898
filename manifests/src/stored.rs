//! What every stored format shares: a version, and a refusal of what it cannot read.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it has a merge conflict marker on line {0}")]
    Conflict(usize),
    #[error("{0}")]
    Malformed(String),
    /// Holds the newer `schema_version`, or the key or kind that we do not know.
    #[error("{}", describe_newer(.0))]
    Newer(String),
}

fn describe_newer(found: &str) -> String {
    if found.contains('`') {
        format!("it has {found}, which this loopx does not know")
    } else {
        format!("its format `{found}` is newer than this loopx reads")
    }
}

/// A JSON document whose `schema_version` is `FAMILY`, `_v` and a number.
///
/// A format grows by optional keys and new kinds. Every released version is read, and a document
/// is written in the lowest version that can hold it. So an older loopx is refused only by a file
/// that really uses something new.
pub trait Stored: Serialize + DeserializeOwned {
    const FAMILY: &'static str;
    /// The newest version that is read.
    const VERSION: u32;
    /// The first version that was released.
    const OLDEST: u32 = Self::VERSION;

    /// The name of the newest version.
    fn schema_version() -> String {
        format!("{}_v{}", Self::FAMILY, Self::VERSION)
    }

    /// The lowest version that can hold this document.
    fn needed_version(&self) -> u32 {
        Self::OLDEST
    }

    /// What is wrong with a document that has the right shape.
    fn contradiction(&self) -> Option<String> {
        None
    }

    /// Accepts CRLF, and UTF-8 or UTF-16 with a byte order mark, as editors and shells write them.
    fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        #[derive(Deserialize)]
        struct Header {
            schema_version: String,
        }

        let text = text_of(bytes)?;
        let malformed = |error: serde_json::Error| diagnose(&text, &error);
        let Header { schema_version } = serde_json::from_str(&text).map_err(malformed)?;
        let number = schema_version
            .strip_prefix(Self::FAMILY)
            .and_then(|rest| rest.strip_prefix("_v")?.parse::<u32>().ok());
        match number {
            Some(number) if (Self::OLDEST..=Self::VERSION).contains(&number) => {
                let read: Self = serde_json::from_str(&text)
                    .map_err(|error| unknown_word(&error).unwrap_or_else(|| malformed(error)))?;
                read.contradiction().map_or(Ok(read), |it| Err(FormatError::Malformed(it)))
            }
            Some(number) if number > Self::VERSION => Err(FormatError::Newer(schema_version)),
            _ => Err(FormatError::Malformed(format!(
                "its format is `{schema_version}`, not `{}`",
                Self::schema_version()
            ))),
        }
    }

    /// Two-space JSON with a final newline, in the [version that it needs](Self::needed_version).
    fn render(&self) -> Vec<u8> {
        let mut bytes = pretty(self);
        let header = format!("\n  \"schema_version\": \"{}_v", Self::FAMILY);
        if let Some(start) = memchr::memmem::find(&bytes, header.as_bytes()) {
            let start = start + header.len();
            let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            bytes.splice(start..start + digits, self.needed_version().to_string().into_bytes());
        }
        bytes
    }
}

/// A key or a kind that we do not know may be a newer loopx's, so it must never pass for damage,
/// which `--force` would set aside. Serde tells such an error from others only by its words.
fn unknown_word(error: &serde_json::Error) -> Option<FormatError> {
    let said = error.to_string();
    let (what, rest) = [("key", "unknown field `"), ("kind", "unknown variant `")]
        .into_iter()
        .find_map(|(what, start)| Some((what, said.strip_prefix(start)?)))?;
    let (word, _) = rest.split_once('`')?;
    Some(FormatError::Newer(format!("the {what} `{word}` near line {}", error.line())))
}

pub(crate) fn pretty(value: &impl Serialize) -> Vec<u8> {
    let mut bytes =
        serde_json::to_vec_pretty(value).expect("stored formats hold only Unicode and string keys");
    bytes.push(b'\n');
    bytes
}

/// A file's text: UTF-8, or UTF-16 with a byte order mark.
pub fn text_of(bytes: &[u8]) -> Result<Cow<'_, str>, FormatError> {
    let not_utf8 = |line| FormatError::Malformed(format!("line {line} is not UTF-8"));
    Ok(crate::text::decode(bytes).map_err(not_utf8)?.0)
}

/// Says in a user's words why `text` is not the JSON that was expected.
pub(crate) fn diagnose(text: &str, error: &serde_json::Error) -> FormatError {
    let markers = ["<<<<<<<", "=======", ">>>>>>>"];
    match text.lines().position(|line| markers.iter().any(|marker| line.starts_with(marker))) {
        Some(index) => FormatError::Conflict(index + 1),
        None if text.trim_ascii().is_empty() => FormatError::Malformed("it is empty".into()),
        None if error.is_eof() => {
            FormatError::Malformed(format!("it is cut short at line {}", error.line()))
        }
        None => FormatError::Malformed(error.to_string()),
    }
}
