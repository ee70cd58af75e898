//! Texts as lines, and the changes that lead from one to another.

use std::ops::Range;

use imara_diff::{Interner, Token};

use super::align;

/// The most lines that a change moves up to join the one before it. It bounds the time.
const JOIN_LIMIT: usize = 100;

/// A text in which equal lines have equal tokens. A line includes its line feed.
pub(super) struct Lines<'a> {
    text: &'a str,
    /// Where each line starts, and then where the text ends.
    starts: Vec<usize>,
    pub(super) tokens: Vec<Token>,
    /// Every token is below this.
    kinds: usize,
}

/// Old lines, and the new lines that take their place. One of the two may be empty.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
}

impl<'a> Lines<'a> {
    /// Splits `texts` into lines. Only texts that were split together can be compared.
    pub(super) fn of<const N: usize>(texts: [&'a str; N]) -> [Self; N] {
        // Room for lines of a usual length, since growing hashes every line again.
        let mut interner = Interner::new(texts.iter().map(|text| text.len() / 16).sum());
        texts.map(|text| Self::with(text, &mut interner))
    }

    pub(super) fn with(text: &'a str, interner: &mut Interner<&'a str>) -> Self {
        let (mut starts, mut tokens, mut end) = (vec![0], Vec::new(), 0);
        for line in imara_diff::sources::lines(text) {
            end += line.len();
            starts.push(end);
            tokens.push(interner.intern(line));
        }
        Self { text, starts, tokens, kinds: interner.num_tokens() as usize }
    }

    pub(super) fn len(&self) -> usize {
        self.tokens.len()
    }

    pub(super) fn text(&self, lines: Range<usize>) -> &'a str {
        &self.text[self.starts[lines.start]..self.starts[lines.end]]
    }

    /// The changes that lead to `new`, in order, with at least one unchanged line between any two.
    pub(super) fn changes_to(&self, new: &Self) -> Vec<Change> {
        let sides = [&self.tokens[..], &new.tokens[..]];
        let kept = align::kept(sides, self.kinds.max(new.kinds));
        let (mut changes, mut at) = (Vec::<Change>::new(), [0, 0]);
        while at[0] < self.len() || at[1] < new.len() {
            let [old, new] = [0, 1].map(|side| {
                let gone = kept[side].iter().skip(at[side]).take_while(|&&stays| !stays);
                at[side]..at[side] + gone.count()
            });
            at = [old.end + 1, new.end + 1];
            if old.is_empty() && new.is_empty() {
                continue;
            }
            let change = Change { old, new };
            if !changes.last_mut().is_some_and(|last| last.join(&change, sides)) {
                changes.push(change);
            }
        }
        if let Some(last) = changes.last_mut() {
            last.sink(self.len(), sides);
        }
        changes
    }
}

impl Change {
    /// Among equal lines a change could stand in several places. Moving it to the last of them,
    /// up to the old line `limit`, lets a merge see that both sides made the same change.
    fn sink(&mut self, limit: usize, [old, new]: [&[Token]; 2]) {
        while self.old.end < limit
            && old[self.old.start] == old[self.old.end]
            && new[self.new.start] == new[self.new.end]
        {
            for lines in [&mut self.old, &mut self.new] {
                *lines = lines.start + 1..lines.end + 1;
            }
        }
    }

    /// Takes in `next` if the two can be moved together, and says whether they could.
    fn join(&mut self, next: &Self, sides: [&[Token]; 2]) -> bool {
        self.sink(next.old.start, sides);
        let gap = next.old.start - self.old.end;
        let can_rise = |(side, lines): (&[Token], &Range<usize>)| {
            side[lines.start - gap..lines.start] == side[lines.end - gap..lines.end]
        };
        let joins =
            gap <= JOIN_LIMIT && sides.into_iter().zip([&next.old, &next.new]).all(can_rise);
        if joins {
            self.old.end += next.old.len();
            self.new.end += next.new.len();
        }
        joins
    }
}
