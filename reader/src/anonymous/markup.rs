//! Parsing HTML within bounds, and walking it without recursion.
//!
//! The standard's algorithm is quadratic: in time on deep nesting and on many attributes, and in
//! memory too where every paragraph reopens the unclosed formatting elements before it. `scraper`
//! parses only whole texts and cannot be stopped. So it gets ever longer starts of the page, each
//! only so much longer that it cannot cost far more than the last, which was within the bounds.

use scraper::{Html, Node};

use super::budget::Budget;
use crate::{Code, Result};

/// A node weighs one, and one more for each attribute. This bounds a node with its ancestors.
const PATH_WEIGHT: usize = 4096;
const TREE_WEIGHT: usize = 1_000_000;
/// The most weight that one longer start may add: its tags, times what each of them may reopen.
const STRIDE_WEIGHT: usize = 4_000_000;
/// Bounds the attributes that one longer start may add to a single tag.
const STRIDE_MARKS: usize = 32_768;
/// Bounds the nesting that one longer start may add.
const STRIDE_TAGS: usize = 16_384;
/// The elements that the parser reopens.
const FORMATTING: [&str; 14] = [
    "a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u",
];

pub(super) enum Step<'a> {
    Enter(&'a Node),
    Leave(&'a Node),
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Size {
    path: usize,
    tree: usize,
    text: usize,
}

pub(super) fn parse(text: &str, budget: &Budget) -> Result<Html> {
    let (mut end, mut last, mut unseen) = (0, Size::default(), 0);
    loop {
        budget.left()?;
        let (length, added) = stride(&text.as_bytes()[end..], last.path + unseen);
        end += length;
        let html = Html::parse_document(&text[..end]);
        let size = measure(&html);
        if size.path > PATH_WEIGHT || size.tree > TREE_WEIGHT {
            return Err(Code::SourceContentTooLarge.because(
                "The page's markup is nested too deeply, or has too many elements. Use another source.",
            ));
        }
        if end == text.len() {
            return Ok(html);
        }
        // A tag that is cut off is not in the tree yet, and stays out while the tree stands still.
        unseen = if size == last { unseen + added } else { added };
        last = size;
    }
}

/// How many bytes of `rest` to add, at least one, and the most weight that they leave to reopen.
/// `open` is that of what came before. Whatever looks like a tag counts, even in a script.
fn stride(rest: &[u8], open: usize) -> (usize, usize) {
    let (mut tags, mut marks, mut link, mut others) = (0, 0, 0, 0);
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || b"/\"'".contains(&byte);
    for (index, pair) in rest.windows(2).enumerate() {
        if pair[0] == b'<' {
            tags += 1;
            match unclosed_formatting(&rest[index + 1..]) {
                // A link closes the one before it.
                Some(("a", weight)) => link = link.max(weight),
                Some((_, weight)) => others += weight,
                None => {}
            }
        } else if is_gap(pair[0]) && !is_gap(pair[1]) {
            marks += 1;
        } else {
            continue;
        }
        if marks >= STRIDE_MARKS
            || tags >= STRIDE_TAGS
            || tags * (open + link + others) >= STRIDE_WEIGHT
        {
            // After an ASCII byte, so between characters.
            return (index + 1, link + others);
        }
    }
    (rest.len(), link + others)
}

/// The name and weight of a formatting tag whose `<` precedes `tag`, unless the next tag closes it.
fn unclosed_formatting(tag: &[u8]) -> Option<(&'static str, usize)> {
    #[derive(Clone, Copy)]
    enum Within {
        Gap,
        Name,
        AfterName,
        BeforeValue,
        Bare,
        Quotes(u8),
    }
    use Within::{AfterName, Bare, BeforeValue, Gap, Name, Quotes};
    let is_named = |tag: &[u8], name: &str| {
        tag.get(name.len()).is_some_and(|end| end.is_ascii_whitespace() || b"/>".contains(end))
            && tag[..name.len()].eq_ignore_ascii_case(name.as_bytes())
    };
    let name = FORMATTING.into_iter().find(|name| is_named(tag, name))?;
    let (mut within, mut weight) = (Gap, 1);
    for (index, &byte) in tag.iter().enumerate().skip(name.len()) {
        within = match (within, byte, byte.is_ascii_whitespace()) {
            (Quotes(quote), ..) if byte != quote => within,
            (_, b'>', _) => {
                let next = tag[index..].iter().position(|byte| *byte == b'<');
                let end = next.and_then(|next| tag[index + next..].strip_prefix(b"</"));
                return (!end.is_some_and(|end| is_named(end, name))).then_some((name, weight));
            }
            (Quotes(_), ..) | (Gap | Bare, _, true) | (Gap | Name | AfterName, b'/', _) => Gap,
            (Name | AfterName, _, true) => AfterName,
            (Name | AfterName, b'=', _) | (BeforeValue, _, true) => BeforeValue,
            (BeforeValue, b'"' | b'\'', _) => Quotes(byte),
            (BeforeValue | Bare, ..) => Bare,
            (Name, ..) => Name,
            (Gap | AfterName, ..) if weight > PATH_WEIGHT => return Some((name, STRIDE_WEIGHT)),
            (Gap | AfterName, ..) => {
                weight += 1;
                Name
            }
        };
    }
    Some((name, weight))
}

fn measure(html: &Html) -> Size {
    let weight = |node: &Node| 1 + node.as_element().map_or(0, |element| element.attrs.len());
    let (mut size, mut path) = (Size::default(), 0);
    walk(html, |step| match step {
        Step::Enter(node) => {
            path += weight(node);
            size.path = size.path.max(path);
            size.tree += weight(node);
            size.text += node.as_text().map_or(0, |text| text.len());
        }
        Step::Leave(node) => path -= weight(node),
    });
    size
}

/// In document order.
pub(super) fn walk<'a>(html: &'a Html, mut visit: impl FnMut(Step<'a>)) {
    let mut node = html.tree.root();
    loop {
        visit(Step::Enter(node.value()));
        let mut next = node.first_child();
        node = loop {
            if let Some(next) = next {
                break next;
            }
            visit(Step::Leave(node.value()));
            next = node.next_sibling();
            let Some(parent) = node.parent() else { return };
            node = parent;
        };
    }
}

#[test]
fn a_stride_is_short_where_much_may_be_reopened() {
    let paragraphs = "<p>x".repeat(100_000);
    let tags = |open| stride(paragraphs.as_bytes(), open).0.div_ceil(4);
    assert_eq!([0, PATH_WEIGHT, STRIDE_WEIGHT].map(tags), [STRIDE_TAGS, 977, 1]);
    assert_eq!(stride(" a".repeat(100_000).as_bytes(), 0).0, 2 * STRIDE_MARKS - 1);
    for (markup, weight) in [
        ("<p a b><body><b c>x</B ><i>x</i>", 0),
        ("<B c = '>' d=\"</b>\"e/f=g/h i><p>", 6),
        ("<a b><p><a b c><p><i></b><u>", 5),
    ] {
        assert_eq!(stride(markup.as_bytes(), 0), (markup.len(), weight), "{markup}");
    }
}

#[test]
fn nothing_is_parsed_once_the_budget_is_spent() {
    let spent = Budget::new(std::time::Duration::ZERO, std::sync::Arc::default());
    assert_eq!(parse("<p>", &spent).unwrap_err().code, Code::SourceFetchTimeout);
}
