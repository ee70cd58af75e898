//! From bytes to text: a BOM decides, then the header, then a `meta` element.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use scraper::Node;

use super::budget::Budget;
use super::markup::{self, Step};

/// The standard asks for the first 1,024 bytes, but browsers also heed a later declaration.
const META_BYTES: usize = 16 * 1024;

pub(super) fn decode(bytes: &[u8], declared: Option<&'static Encoding>) -> String {
    let guess = || if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    // This `decode` lets a BOM overrule the encoding.
    declared.unwrap_or_else(guess).decode(bytes).0.into_owned()
}

/// The encoding in a value such as `text/html; charset="gbk"`.
pub(super) fn named(content_type: &str) -> Option<&'static Encoding> {
    content_type.to_ascii_lowercase().split("charset").skip(1).find_map(|rest| {
        let value = rest.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
        Encoding::for_label(value.split([';', ' ', '"', '\'']).next()?.as_bytes())
    })
}

pub(super) fn in_meta(bytes: &[u8], budget: &Budget) -> Option<&'static Encoding> {
    let start = WINDOWS_1252.decode_without_bom_handling(&bytes[..bytes.len().min(META_BYTES)]).0;
    let mut found = None;
    markup::walk(&markup::parse(&start, budget).ok()?, |step| {
        if let Step::Enter(Node::Element(meta)) = step
            && meta.name() == "meta"
            && found.is_none()
        {
            let pragma = meta.attr("http-equiv").unwrap_or_default();
            found = match meta.attr("charset") {
                Some(label) => Encoding::for_label(label.as_bytes()),
                None if pragma.eq_ignore_ascii_case("content-type") => {
                    meta.attr("content").and_then(named)
                }
                None => None,
            };
        }
    });
    // A declaration that could be read as ASCII is wrong about UTF-16.
    found.map(Encoding::output_encoding)
}
