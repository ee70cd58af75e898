//! The text of a document, laid out much as `innerText` would without any style sheet.

use scraper::node::Element;
use scraper::{Html, Node};

use super::markup::{self, Step};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Hidden,
    Inline,
    Break,
    Cell,
    Row,
    Block,
    Paragraph,
    Preformatted,
}

fn role(element: &Element) -> Role {
    if element.attr("hidden").is_some() || element.attr("style").is_some_and(hides) {
        return Role::Hidden;
    }
    match element.name() {
        // The parser leaves the content of `noscript` and `iframe` as raw markup.
        "audio" | "datalist" | "defs" | "desc" | "head" | "iframe" | "metadata" | "noembed"
        | "noframes" | "noscript" | "rp" | "script" | "style" | "template" | "title" | "video"
        | "annotation" | "annotation-xml" => Role::Hidden,
        "dialog" if element.attr("open").is_none() => Role::Hidden,
        "br" => Role::Break,
        "td" | "th" => Role::Cell,
        "tr" => Role::Row,
        "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => Role::Paragraph,
        "listing" | "plaintext" | "pre" | "textarea" | "xmp" => Role::Preformatted,
        "address" | "article" | "aside" | "blockquote" | "caption" | "center" | "dd"
        | "details" | "dialog" | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure"
        | "footer" | "form" | "header" | "hgroup" | "hr" | "legend" | "li" | "main" | "menu"
        | "nav" | "ol" | "option" | "search" | "section" | "summary" | "table" | "text" | "ul" => {
            Role::Block
        }
        _ => Role::Inline,
    }
}

fn hides(style: &str) -> bool {
    style.to_ascii_lowercase().split(';').filter_map(|rule| rule.split_once(':')).any(
        |(name, value)| {
            let value = value.split('!').next().unwrap_or_default().trim();
            matches!(
                (name.trim(), value),
                ("display", "none") | ("visibility", "hidden" | "collapse")
            )
        },
    )
}

pub(super) fn of(html: &Html) -> String {
    let mut prose = Prose::default();
    // The roles of the open elements. Everything inside a hidden element is hidden.
    let mut roles = Vec::new();
    markup::walk(html, |step| {
        let is_hidden = roles.last() == Some(&Role::Hidden);
        match step {
            Step::Enter(Node::Text(text)) if !is_hidden => prose.write(text),
            Step::Enter(Node::Element(element)) => {
                let role = if is_hidden { Role::Hidden } else { role(element) };
                roles.push(role);
                prose.enter(role);
            }
            Step::Leave(Node::Element(_)) => prose.leave(roles.pop().unwrap_or(Role::Hidden)),
            _ => {}
        }
    });
    prose.text.truncate(prose.text.trim_end().len());
    prose.text
}

/// The text so far. White space is held back until more text comes, so it merges and never leads.
#[derive(Default)]
struct Prose {
    text: String,
    newlines: usize,
    tabs: usize,
    space: bool,
    preformatted: usize,
    /// The row has had a cell.
    is_mid_row: bool,
    /// A cell has begun and has no text yet: a block that starts it must not break the row.
    is_cell_fresh: bool,
    /// The newlines that the row itself is owed, while `is_cell_fresh`.
    row_newlines: usize,
}

impl Prose {
    fn enter(&mut self, role: Role) {
        match role {
            Role::Break => self.newlines += 1,
            Role::Cell => {
                if self.is_mid_row {
                    self.newlines = if self.is_cell_fresh { self.row_newlines } else { 0 };
                    self.tabs += 1;
                }
                (self.is_cell_fresh, self.row_newlines) = (true, self.newlines);
            }
            Role::Preformatted => self.preformatted += 1,
            _ => {}
        }
        self.edge(role);
    }

    fn leave(&mut self, role: Role) {
        match role {
            Role::Cell => self.is_mid_row = true,
            Role::Preformatted => self.preformatted -= 1,
            _ => {}
        }
        self.edge(role);
    }

    fn edge(&mut self, role: Role) {
        match role {
            Role::Row => {
                (self.tabs, self.is_mid_row, self.is_cell_fresh) = (0, false, false);
                self.newlines = 1;
            }
            Role::Block | Role::Preformatted => self.newlines = self.newlines.max(1),
            Role::Paragraph => self.newlines = self.newlines.max(2),
            Role::Hidden | Role::Inline | Role::Break | Role::Cell => {}
        }
    }

    fn write(&mut self, text: &str) {
        if self.preformatted > 0 {
            return self.put(text);
        }
        for (index, word) in text.split([' ', '\t', '\n', '\r', '\x0c']).enumerate() {
            self.space |= index > 0;
            if !word.is_empty() {
                self.put(word);
            }
        }
    }

    fn put(&mut self, text: &str) {
        let newlines = if self.is_cell_fresh { self.row_newlines } else { self.newlines };
        if !self.text.is_empty() {
            let present = usize::from(self.text.ends_with('\n'));
            self.text.push_str(&"\n".repeat(newlines.saturating_sub(present)));
            if self.space && newlines + self.tabs == 0 {
                self.text.push(' ');
            }
        }
        self.text.push_str(&"\t".repeat(self.tabs));
        self.text.push_str(text);
        (self.newlines, self.tabs, self.space, self.is_cell_fresh) = (0, 0, false, false);
    }
}

#[test]
fn structure_becomes_lines_and_tabs() {
    for (markup, text) in [
        (" a \n <b>b</b>c <i> d</i>&amp;&nbsp;e", "a bc d&\u{a0}e"),
        ("<h1>a</h1><p>b<br>c<p>d<ul><li>e<li>f</ul>", "a\n\nb\nc\n\nd\n\ne\nf"),
        ("a<pre>\n  b\n\n <b>c</b>\n</pre>d  e", "a\n  b\n\n c\nd e"),
        ("<table><tr><th>a<th>b<th>c<tr><td><td> d <td>e</table>f", "a\tb\tc\n\td\te\nf"),
        ("a<table><tr><td><p>b</p><td><div></div><td><p>c</p><tr><td>d</table>", "a\nb\t\tc\nd"),
        ("a<script>x</script><style>x</style><template><p>x</template><!--x-->b", "ab"),
        ("a<p hidden><b>x</b></p><i style='color:red; DISPLAY : none !important'>x</i>b", "ab"),
        ("a<dialog>x</dialog><noscript><p>x</noscript><svg><title>x</title></svg>b", "ab"),
    ] {
        assert_eq!(of(&Html::parse_document(markup)), text, "{markup}");
    }
}
