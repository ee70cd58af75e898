//! What every stored format shares: a version, and a refusal of what it cannot read.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it has a merge conflict marker on line {0}")]
    Conflict(usize),
    #[error("{0}")]
    Malformed(String),
    #[error("its format `{0}` is newer than this loopx reads")]
    Newer(String),
}

/// A JSON document whose `schema_version` is `FAMILY`, `_v` and a number.
pub trait Stored: Serialize + DeserializeOwned {
    const FAMILY: &'static str;
    const VERSION: u32;

    fn schema_version() -> String {
        format!("{}_v{}", Self::FAMILY, Self::VERSION)
    }

    /// Accepts a byte order mark and CRLF, which editors and checkouts add.
    fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        #[derive(Deserialize)]
        struct Header {
            schema_version: String,
        }

        let bytes = without_bom(bytes);
        let malformed = |error: serde_json::Error| diagnose(bytes, &error);
        let Header { schema_version } = serde_json::from_slice(bytes).map_err(malformed)?;
        let number = schema_version
            .strip_prefix(Self::FAMILY)
            .and_then(|rest| rest.strip_prefix("_v")?.parse::<u32>().ok());
        match number {
            Some(number) if number == Self::VERSION => {
                serde_json::from_slice(bytes).map_err(malformed)
            }
            Some(number) if number > Self::VERSION => Err(FormatError::Newer(schema_version)),
            _ => Err(FormatError::Malformed(format!(
                "its format is `{schema_version}`, not `{}`",
                Self::schema_version()
            ))),
        }
    }

    /// Two-space JSON with a final newline.
    fn render(&self) -> Vec<u8> {
        pretty(self)
    }
}

/// Editors on Windows add one.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)
}

pub(crate) fn pretty(value: &impl Serialize) -> Vec<u8> {
    let mut bytes =
        serde_json::to_vec_pretty(value).expect("stored formats hold only Unicode and string keys");
    bytes.push(b'\n');
    bytes
}

pub(crate) fn diagnose(bytes: &[u8], error: &serde_json::Error) -> FormatError {
    let is_marker = |line: &[u8]| {
        [b"<<<<<<<", b"=======", b">>>>>>>"].iter().any(|marker| line.starts_with(*marker))
    };
    match bytes.split(|&byte| byte == b'\n').position(is_marker) {
        Some(index) => FormatError::Conflict(index + 1),
        None if bytes.trim_ascii().is_empty() => FormatError::Malformed("it is empty".into()),
        // As Windows PowerShell's `>` writes.
        None if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) => {
            FormatError::Malformed("it is UTF-16; save it as UTF-8".into())
        }
        None if error.is_eof() => {
            FormatError::Malformed(format!("it is cut short at line {}", error.line()))
        }
        None => FormatError::Malformed(error.to_string()),
    }
}
