//! The program that Ego is given: our scripts, and one JSON value.

use std::fmt::Write;
use std::path::PathBuf;

use serde::Serialize;

use super::space::SpaceId;
use crate::{Job, Target, limits};

/// The scripts. They become one scope, so their top-level names must differ.
const MODULES: [&str; 4] = [
    include_str!("scripts/calls.js"),
    include_str!("scripts/dom.js"),
    include_str!("scripts/visit.js"),
    include_str!("scripts/main.js"),
];

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(super) enum Order<'a> {
    Survey { id: Option<SpaceId> },
    Create { name: &'a str },
    LookUp { name: &'a str },
    Finish { name: &'a str, id: Option<SpaceId> },
    Read { id: SpaceId, name: Option<&'a str>, page: &'a str, href: &'a str, want: Want },
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Want {
    Text,
    Image { index: usize },
    Posts { max_posts: usize },
}

impl From<&Job> for Want {
    fn from(job: &Job) -> Self {
        match job {
            Job::Text(_) => Self::Text,
            Job::Image(_, index) => Self::Image { index: *index },
            Job::Search(search) => Self::Posts { max_posts: search.max_posts },
        }
    }
}

/// What a script may write.
#[derive(Serialize)]
pub(super) struct Files {
    /// Made once the space is open, and before any page is touched.
    pub(super) opened: PathBuf,
    /// Made after a hard stop.
    pub(super) stopped: PathBuf,
    pub(super) image: PathBuf,
}

#[derive(Serialize)]
pub(super) struct Input<'a> {
    pub(super) prefix: &'a str,
    /// Milliseconds since the epoch, so that a script that starts late does nothing.
    pub(super) deadline: u128,
    pub(super) files: &'a Files,
    pub(super) limits: Limits,
    pub(super) order: &'a Order<'a>,
}

#[derive(Serialize)]
pub(super) struct Limits {
    url: usize,
    text: usize,
    title: usize,
    alt: usize,
    excerpt: usize,
    images: usize,
    min_edge: u32,
    max_edge: u32,
}

pub(super) const LIMITS: Limits = Limits {
    url: limits::URL_BYTES,
    text: limits::TEXT_UNITS,
    title: limits::TITLE_UNITS,
    alt: limits::ALT_UNITS,
    excerpt: limits::EXCERPT_UNITS,
    images: limits::IMAGES,
    min_edge: *limits::IMAGE_EDGE.start(),
    max_edge: *limits::IMAGE_EDGE.end(),
};

impl Input<'_> {
    /// Fails where a path is not Unicode.
    pub(super) fn script(&self) -> serde_json::Result<String> {
        // In a block, so that no name of ours can clash with one of Ego's helpers.
        let mut script = "{\n".to_owned();
        script.extend(MODULES.into_iter().flat_map(code).flat_map(|line| [line, "\n"]));
        script.push_str("await main(");
        for unit in serde_json::to_string(self)?.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ b' '..=b'~') => script.push(byte.into()),
                _ => drop(write!(script, "\\u{unit:04x}")),
            }
        }
        Ok(script + ");\n}")
    }
}

/// A module's lines, without its imports, exports and whole-line comments.
fn code(module: &str) -> impl Iterator<Item = &str> {
    let mut closer = None;
    module.lines().map(str::trim).filter_map(move |line| {
        if closer.is_none() && line.starts_with("import ") {
            closer = Some(";");
        } else if line == "/**" {
            closer = Some("*/");
        }
        let is_comment = line.starts_with("//") || line.starts_with("/**") && line.ends_with("*/");
        let is_code = closer.is_none() && !is_comment && !line.is_empty();
        closer.take_if(|closer| line.ends_with(*closer));
        is_code.then(|| line.strip_prefix("export ").unwrap_or(line))
    })
}

/// The target as the browser will spell it. Chromium escapes two characters of a path that the
/// `url` crate leaves, and the fence would take that for a redirect.
pub(super) fn href(target: &Target) -> String {
    let mut url = target.url().clone();
    url.set_path(&target.url().path().replace('^', "%5E").replace('|', "%7C"));
    url.into()
}

#[cfg(test)]
mod tests {
    use super::{Files, Input, LIMITS, Order, href};

    #[test]
    fn a_script_is_short_ascii_with_its_input_as_one_value() {
        let name = "\");evil(`${x}`)//\u{2028}\u{7f}😀\n";
        let files = Files { opened: "é".into(), stopped: "s".into(), image: "i".into() };
        let order = Order::Create { name };
        let input =
            Input { prefix: "p", deadline: 1, files: &files, limits: LIMITS, order: &order };
        let script = input.script().unwrap();
        assert!(script.is_ascii() && script.len() < 14_000, "{}", script.len());
        let value = script.rsplit_once("\nawait main(").unwrap().1.strip_suffix(");\n}").unwrap();
        assert_eq!(value.parse::<serde_json::Value>().unwrap()["order"]["name"], name);
    }

    #[test]
    fn a_path_is_spelled_as_chromium_spells_it() {
        let target = "https://a.test//a^b|c%20?d^|#e^|".parse().unwrap();
        assert_eq!(href(&target), "https://a.test//a%5Eb%7Cc%20?d^|#e^|");
    }
}
