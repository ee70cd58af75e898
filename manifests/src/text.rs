//! From a file's bytes to its text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The text and its encoding: UTF-8, or what a byte order mark names. That mark is dropped.
/// The error is the number of the first line that is not UTF-8.
pub(crate) fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, &'static Encoding), usize> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if is_malformed {
        return Err(bytes[..Encoding::utf8_valid_up_to(bytes)]
            .split(|&byte| byte == b'\n')
            .count());
    }
    Ok((text, encoding))
}

/// `bytes` without the UTF-8 byte order mark that editors on Windows put first.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)
}
