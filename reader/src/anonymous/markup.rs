//! Parsing HTML within bounds, and walking it without recursion.
//!
//! The standard's algorithm is quadratic: in time on deep nesting and on many attributes, and in
//! memory too where every paragraph reopens the unclosed formatting elements before it. So the page
//! is fed in pieces too small to cost much, and the tree is weighed after each.

use html5ever::tendril::TendrilSink;
use scraper::{Html, HtmlTreeSink, Node};

use super::budget::Budget;
use crate::{Code, Result};

/// A node weighs one, and one more for each attribute. This bounds a node with its ancestors.
const PATH_WEIGHT: usize = 4096;
const TREE_WEIGHT: usize = 1_000_000;
const PIECE_BYTES: usize = 512;

pub(super) enum Step<'a> {
    Enter(&'a Node),
    Leave(&'a Node),
}

pub(super) fn parse(text: &str, budget: &Budget) -> Result<Html> {
    let weight = |node: &Node| 1 + node.as_element().map_or(0, |element| element.attrs.len());
    let sink = HtmlTreeSink::new(Html::new_document());
    let mut parser = html5ever::parse_document(sink, html5ever::ParseOpts::default());
    let (mut rest, mut weighed, mut total) = (text, 0, 0);
    while !rest.is_empty() {
        budget.left()?;
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        let tree = &parser.tokenizer.sink.sink.0.borrow().tree;
        // The tree lists its nodes in the order of their making.
        let added = tree.values().len() - weighed;
        weighed += added;
        total += tree.values().rev().take(added).map(weight).sum::<usize>();
        let path = std::iter::successors(tree.nodes().next_back(), |node| node.ancestors().next());
        if total > TREE_WEIGHT || path.map(|node| weight(node.value())).sum::<usize>() > PATH_WEIGHT
        {
            return Err(Code::SourceContentTooLarge.because(
                "The page's markup is nested too deeply, or has too many elements. Use another source.",
            ));
        }
    }
    Ok(parser.finish())
}

/// Visits every node in document order.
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
fn pieces_give_the_tree_of_the_whole() {
    let page =
        "<p title='é&amp;'>茶\r\n&eacute;<b>x<p>y</b><!-- z --><script>1<2</script>".repeat(99);
    let ample = Budget::new(std::time::Duration::from_hours(1), std::sync::Arc::default());
    assert_eq!(parse(&page, &ample).unwrap().html(), Html::parse_document(&page).html());
}

#[test]
fn nothing_is_parsed_once_the_budget_is_spent() {
    let spent = Budget::new(std::time::Duration::ZERO, std::sync::Arc::default());
    assert_eq!(parse("<p>", &spent).unwrap_err().code, Code::SourceFetchTimeout);
}
