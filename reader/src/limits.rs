//! The bounds of every read, whichever provider makes it.

use std::ops::RangeInclusive;
use std::time::Duration;

/// The time allowed for one whole call.
pub const CALL: Duration = Duration::from_secs(30);
pub const URL_BYTES: usize = 8192;
/// Texts are measured in UTF-16 units, as a browser measures them.
pub const TEXT_UNITS: usize = 100_000;
pub const TITLE_UNITS: usize = 8192;
pub const ALT_UNITS: usize = 512;
pub const EXCERPT_UNITS: usize = 4000;
/// The most images of a page that are listed, and can be read.
pub const IMAGES: usize = 128;
pub const IMAGE_EDGE: RangeInclusive<u32> = 2..=4096;
pub const PNG_BYTES: usize = 4_000_000;
pub const QUERY_CHARS: usize = 512;
pub const POSTS: usize = 20;
pub const USUAL_POSTS: usize = 10;

/// The start of `text` that fits in `units`, without half a character.
pub(crate) fn cut(text: &str, units: usize) -> &str {
    let mut used = 0;
    let end = text.char_indices().find(|(_, character)| {
        used += character.len_utf16();
        used > units
    });
    end.map_or(text, |(end, _)| &text[..end])
}

#[test]
fn a_cut_never_splits_a_pair() {
    assert_eq!([1, 2, 3, 4, 9].map(|units| cut("a😀b", units)), ["a", "a", "a😀", "a😀b", "a😀b"]);
}
