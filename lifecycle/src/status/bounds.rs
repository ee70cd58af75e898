//! Lists and texts that are cut, and say so.

use serde::Serialize;

/// The first items of a list.
#[derive(Clone, Debug, Serialize)]
pub struct Bounded<T> {
    pub items: Vec<T>,
    pub omitted_count: usize,
}

impl<T> Bounded<T> {
    /// The first `limit` of `all`. `show` is called only for those.
    pub(crate) fn of<S>(
        all: impl IntoIterator<Item = S>,
        limit: usize,
        show: impl FnMut(S) -> T,
    ) -> Self {
        let mut all = all.into_iter().fuse();
        let items = all.by_ref().take(limit).map(show).collect();
        Self { items, omitted_count: all.count() }
    }

    /// Cuts the list to `limit` items, and returns them.
    pub(super) fn keep(&mut self, limit: usize) -> &mut [T] {
        self.omitted_count += self.items.len().saturating_sub(limit);
        self.items.truncate(limit);
        &mut self.items
    }
}

/// How much is told of one goal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Detail {
    /// The most waits for the user, and the most agents, that are listed.
    pub(crate) attention: usize,
    pub(crate) todos: usize,
    pub(crate) nodes: usize,
    pub(crate) characters: usize,
}

/// `text` on one line, ending in `…` where it was cut.
pub fn excerpt(text: &str, characters: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= characters {
        return line;
    }
    line.chars().take(characters.saturating_sub(1)).chain(['…']).collect()
}

/// At least the bytes of `value` as indented JSON that is safe on a terminal, where a character
/// which could steer one takes six.
pub(super) fn printed_size(value: &impl Serialize) -> usize {
    let size = |character: char| match character {
        '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => 6,
        _ => character.len_utf8(),
    };
    serde_json::to_string_pretty(value).map_or(usize::MAX, |json| json.chars().map(size).sum())
}
