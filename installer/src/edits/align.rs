//! Which lines two texts share, in time that is near-linear whatever they hold.
//!
//! The answer is always a common subsequence. It is a longest one unless the texts differ by
//! thousands of lines that both of them have: only there is a larger diff traded for time.
//!
//! The searches of `diffy` and `imara-diff` have no such bound. The first is quadratic on a
//! rewritten text, and the second on a text of many equal lines.

use imara_diff::Token;

/// The most edits that one search looks ahead. Its memory grows with the square of this.
const FAR: usize = 2048;
/// [`FAR`] once [`STEPS`] are spent. The time for each further line grows with this.
const NEAR: usize = 32;
const STEPS: usize = 1 << 23;

/// For each line of each side, whether it stays. Every token is below `kinds`.
pub(super) fn kept(sides: [&[Token]; 2], kinds: usize) -> [Vec<bool>; 2] {
    let mut counts = vec![[0_u8; 2]; kinds];
    for (side, lines) in sides.iter().enumerate() {
        for line in *lines {
            let count = &mut counts[line.0 as usize][side];
            *count = count.saturating_add(1);
        }
    }
    // A line that one side lacks cannot stay, so the search need not see it.
    let is_shared = |line: &Token| counts[line.0 as usize].iter().all(|&count| count > 0);
    let shared = sides.map(|lines| lines.iter().copied().filter(is_shared).collect::<Vec<_>>());
    let mut aligner = Aligner {
        sides: [&shared[0], &shared[1]],
        kept: shared.each_ref().map(|lines| vec![false; lines.len()]),
        reached: Vec::new(),
        steps: 0,
    };
    aligner.align(&counts);
    [0, 1].map(|side| {
        let mut kept = aligner.kept[side].iter();
        sides[side].iter().map(|line| is_shared(line) && kept.next() == Some(&true)).collect()
    })
}

/// A line number in the old text, and one in the new.
type Point = [usize; 2];

struct Aligner<'a> {
    sides: [&'a [Token]; 2],
    kept: [Vec<bool>; 2],
    /// The last search's table: how many old lines each mix of edits gets past. See [`cell`].
    reached: Vec<usize>,
    steps: usize,
}

impl Aligner<'_> {
    fn align(&mut self, counts: &[[u8; 2]]) {
        let [old, new] = self.sides;
        let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let end = [old.len() - tail, new.len() - tail];
        self.keep(end, tail);
        let mut from = [0, 0];
        if end.contains(&0) || self.advance(from, end) == end {
            return;
        }
        // Too much differs for one search. Start again, between lines that can pair only one way.
        for (kept, end) in self.kept.iter_mut().zip(end) {
            kept[..end].fill(false);
        }
        for anchor in anchors(&old[..end[0]], &new[..end[1]], counts) {
            self.cross(from, anchor);
            self.keep(anchor, 1);
            from = anchor.map(|line| line + 1);
        }
        self.cross(from, end);
    }

    fn keep(&mut self, from: Point, length: usize) {
        for (kept, from) in self.kept.iter_mut().zip(from) {
            kept[from..from + length].fill(true);
        }
    }

    fn cross(&mut self, mut from: Point, to: Point) {
        while from[0] < to[0] && from[1] < to[1] {
            from = self.advance(from, to);
        }
    }

    /// Myers' search for the fewest edits, cut short where they are too many. Keeps the lines on
    /// the path that got furthest, and returns its end.
    fn advance(&mut self, from: Point, to: Point) -> Point {
        let [old, new] = [0, 1].map(|side| &self.sides[side][from[side]..to[side]]);
        self.reached.clear();
        let mut edits = 0;
        let mut deletions = 'search: loop {
            for deletions in 0..=edits {
                let (start, _) = self.entry(edits, deletions);
                let (mut x, mut y) = (start, start + edits - 2 * deletions);
                while x < old.len() && y < new.len() && old[x] == new[y] {
                    (x, y) = (x + 1, y + 1);
                }
                self.steps += 1 + x - start;
                self.reached.push(x);
                if x >= old.len() && y >= new.len() {
                    break 'search deletions;
                }
            }
            if edits >= if self.steps < STEPS { FAR } else { NEAR } {
                let left = |&deletions: &usize| {
                    let [x, y] = self.end(edits, deletions);
                    let (x, y) = (old.len().saturating_sub(x), new.len().saturating_sub(y));
                    (x + y, x.abs_diff(y))
                };
                break (0..=edits).min_by_key(left).unwrap_or(0);
            }
            edits += 1;
        };
        let end = self.end(edits, deletions);
        for edits in (0..=edits).rev() {
            let ((start, earlier), [x, y]) =
                (self.entry(edits, deletions), self.end(edits, deletions));
            if x > start {
                self.keep([from[0] + start, from[1] + y - (x - start)], x - start);
            }
            deletions = earlier;
        }
        // A path may run on past the end of a side, where nothing matches.
        [0, 1].map(|side| to[side].min(from[side] + end[side]))
    }

    /// The old line at which the best path stands just after its last edit, and how many of the
    /// edits before that one are deletions.
    #[inline]
    fn entry(&self, edits: usize, deletions: usize) -> (usize, usize) {
        if edits == 0 {
            return (0, 0);
        }
        let at = cell(edits - 1, deletions);
        if deletions == 0 || (deletions < edits && self.reached[at - 1] < self.reached[at]) {
            (self.reached[at], deletions)
        } else {
            (self.reached[at - 1] + 1, deletions - 1)
        }
    }

    fn end(&self, edits: usize, deletions: usize) -> Point {
        let x = self.reached[cell(edits, deletions)];
        [x, x + edits - 2 * deletions]
    }
}

/// The table is a triangle: a row for each number of edits, a cell for each number of deletions.
fn cell(edits: usize, deletions: usize) -> usize {
    edits * (edits + 1) / 2 + deletions
}

/// The longest series of lines that each side has once, and both have in the same order.
fn anchors(old: &[Token], new: &[Token], counts: &[[u8; 2]]) -> Vec<Point> {
    let mut in_new = vec![None; counts.len()];
    for (y, line) in new.iter().enumerate() {
        in_new[line.0 as usize] = (counts[line.0 as usize] == [1, 1]).then_some(y);
    }
    // Each pair with the one before it in its series, and the lowest last pair of each length.
    let (mut pairs, mut lasts) = (Vec::<(Point, Option<usize>)>::new(), Vec::<usize>::new());
    for (x, line) in old.iter().enumerate() {
        let Some(y) = in_new[line.0 as usize] else { continue };
        let length = lasts.partition_point(|&last| pairs[last].0[1] < y);
        match lasts.get_mut(length) {
            Some(last) => *last = pairs.len(),
            None => lasts.push(pairs.len()),
        }
        pairs.push(([x, y], length.checked_sub(1).map(|shorter| lasts[shorter])));
    }
    let series = std::iter::successors(lasts.last().copied(), |&pair| pairs[pair].1);
    let mut anchors: Vec<_> = series.map(|pair| pairs[pair].0).collect();
    anchors.reverse();
    anchors
}
