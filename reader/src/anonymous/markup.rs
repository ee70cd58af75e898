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
        let (length, marks) = stride(&text.as_bytes()[end..], last.path + unseen);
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
        // A tag that is cut off is not in the tree yet, and may be as long as the tree stood still.
        unseen = if size == last { unseen + marks } else { marks };
        last = size;
    }
}

/// How many bytes of `rest` to add, at least one, and how many elements or attributes could start
/// in them. `open` is the most weight that may be reopened already.
fn stride(rest: &[u8], open: usize) -> (usize, usize) {
    let (mut tags, mut marks) = (0, 0);
    for (index, pair) in rest.windows(2).enumerate() {
        let is_gap = |byte: u8| byte.is_ascii_whitespace() || b"/\"'".contains(&byte);
        if pair[0] == b'<' || (is_gap(pair[0]) && !is_gap(pair[1])) {
            tags += usize::from(pair[0] == b'<');
            marks += 1;
            if marks > STRIDE_MARKS || tags * (open + marks) > STRIDE_WEIGHT {
                // After an ASCII byte, so between characters.
                return (index + 1, marks);
            }
        }
    }
    (rest.len(), marks)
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
    let tags = |open| stride(paragraphs.as_bytes(), open).1;
    assert_eq!([0, PATH_WEIGHT, STRIDE_WEIGHT].map(tags), [2001, 815, 1]);
    assert_eq!(stride(" a".repeat(100_000).as_bytes(), 0).1, STRIDE_MARKS + 1);
}

#[test]
fn nothing_is_parsed_once_the_budget_is_spent() {
    let spent = Budget::new(std::time::Duration::ZERO, std::sync::Arc::default());
    assert_eq!(parse("<p>", &spent).unwrap_err().code, Code::SourceFetchTimeout);
}
