//! SHA-256 digests, and what is recorded about one file.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

/// A SHA-256 digest, written as 64 lowercase hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        let digits: &[u8; 64] = text.as_bytes().try_into().ok()?;
        let value = |digit: u8| u8::try_from(char::from(digit).to_digit(16)?).ok();
        let mut bytes = [0; 32];
        for (byte, pair) in bytes.iter_mut().zip(digits.chunks_exact(2)) {
            *byte = value(pair[0])? << 4 | value(pair[1])?;
        }
        Some(Self(bytes))
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_hex(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("a digest must be 64 hex digits"))
    }
}

/// A streaming [`Digest`].
#[derive(Clone, Default)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn update(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.update(bytes);
        self
    }

    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

/// One file of a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileRecord {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    /// For text with CRLF line ends: the digest that it has with LF.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lf_sha256: Option<Digest>,
    pub sha256: Digest,
}

impl FileRecord {
    pub fn of(bytes: &[u8], executable: bool) -> Self {
        let mut hasher = FileHasher::default();
        hasher.update(bytes);
        hasher.finish(executable)
    }

    /// The digest that a checkout with other line ends would agree on.
    pub fn text_digest(&self) -> Digest {
        self.lf_sha256.unwrap_or(self.sha256)
    }
}

/// Computes a [`FileRecord`] in one pass. A file with a NUL byte is not text.
#[derive(Default)]
pub struct FileHasher {
    exact: Hasher,
    /// Forked from `exact` at the first carriage return, so most files are hashed once.
    with_lf: Option<Hasher>,
    binary: bool,
    held_return: bool,
}

impl FileHasher {
    pub fn update(&mut self, chunk: &[u8]) {
        if !self.binary && memchr::memchr(0, chunk).is_some() {
            self.binary = true;
            self.with_lf = None;
        }
        if !self.binary && self.with_lf.is_none() && memchr::memchr(b'\r', chunk).is_some() {
            self.with_lf = Some(self.exact.clone());
        }
        if let (Some(with_lf), Some(&first)) = (&mut self.with_lf, chunk.first()) {
            if self.held_return && first != b'\n' {
                with_lf.update(b"\r");
            }
            self.held_return = chunk.ends_with(b"\r");
            let body = &chunk[..chunk.len() - usize::from(self.held_return)];
            let mut start = 0;
            for at in memchr::memmem::find_iter(body, b"\r\n") {
                with_lf.update(&body[start..at]);
                start = at + 1;
            }
            with_lf.update(&body[start..]);
        }
        self.exact.update(chunk);
    }

    pub fn finish(self, executable: bool) -> FileRecord {
        let sha256 = self.exact.finish();
        let lf_sha256 = self.with_lf.map(|mut with_lf| {
            if self.held_return {
                with_lf.update(b"\r");
            }
            with_lf.finish()
        });
        FileRecord { executable, lf_sha256: lf_sha256.filter(|digest| *digest != sha256), sha256 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_are_recognised_wherever_a_chunk_ends() {
        let text = b"a\nb\r\nc\rd\r\r\n\r";
        for cut in 0..=text.len() {
            let mut hasher = FileHasher::default();
            hasher.update(&text[..cut]);
            hasher.update(&text[cut..]);
            let record = hasher.finish(false);
            assert_eq!(record.sha256, Digest::of(text));
            assert_eq!(record.text_digest(), Digest::of(b"a\nb\nc\rd\r\n\r"), "cut at {cut}");
        }
    }

    #[test]
    fn binary_files_have_no_line_ends() {
        assert_eq!(FileRecord::of(b"a\r\n\0", false).lf_sha256, None);
    }

    #[test]
    fn hex_round_trips_and_nothing_else_parses() {
        let digest = Digest::of(b"tea");
        assert_eq!(Digest::from_hex(&digest.to_string()), Some(digest));
        assert_eq!(Digest::from_hex(&"+1".repeat(32)), None);
        assert_eq!(Digest::from_hex("00"), None);
    }
}
