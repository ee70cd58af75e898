//! The hunks of one file's unified diff: writing them, and finding where they apply.

use std::fmt::Write;
use std::ops::Range;

use diffy::{Hunk, Line};
use imara_diff::{Interner, Token};

use super::lines::Lines;

const CONTEXT: usize = 3;
/// How many lines the search for moved hunks may compare in one file, before the patch counts as
/// not applying. Only a long text of few distinct lines gets there.
const SEARCH_LIMIT: usize = 1 << 25;

/// The hunks that lead from `old` to `new`; empty where the texts are equal.
pub(super) fn write(old: &str, new: &str) -> String {
    let [old, new] = &Lines::of([old, new]);
    let mut out = String::new();
    for hunk in old.changes_to(new).chunk_by(|a, b| b.old.start - a.old.end < 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (above, below) = (CONTEXT.min(first.old.start), CONTEXT.min(old.len() - last.old.end));
        let [from, to] = [first.old.start..last.old.end, first.new.start..last.new.end]
            .map(|lines| span(lines.start - above..lines.end + below));
        let _ = writeln!(out, "@@ -{from} +{to} @@");
        let mut at = first.old.start - above;
        for change in hunk {
            push_lines(&mut out, ' ', old, at..change.old.start);
            push_lines(&mut out, '-', old, change.old.clone());
            push_lines(&mut out, '+', new, change.new.clone());
            at = change.old.end;
        }
        push_lines(&mut out, ' ', old, at..at + below);
    }
    out
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

fn push_lines(out: &mut String, sign: char, text: &Lines<'_>, lines: Range<usize>) {
    for line in lines {
        out.push(sign);
        out.push_str(text.text(line..line + 1));
    }
    if !out.ends_with('\n') {
        out.push_str("\n\\ No newline at end of file\n");
    }
}

/// Puts each hunk at the place nearest to its line number where all its old lines stand, and no
/// other hunk was put. `None` where a hunk has no such place.
pub(super) fn apply<'a>(text: &'a str, hunks: &[Hunk<'a, str>]) -> Option<String> {
    let mut interner = Interner::new(text.len() / 16);
    let lines = Lines::with(text, &mut interner);
    let mut finder = Finder::new(&lines.tokens);
    let (mut placed, mut removed, mut added) = (Vec::new(), 0, 0);
    for hunk in hunks {
        let (mut old, mut new) = (Vec::new(), String::new());
        for &line in hunk.lines() {
            if let Line::Context(line) | Line::Delete(line) = line {
                old.push(interner.intern(line));
            }
            if let Line::Context(line) | Line::Insert(line) = line {
                new.push_str(line);
            }
        }
        // The new line number counts what the hunks before it did.
        let stated = hunk.new_range().start().saturating_sub(1);
        let stated = stated.saturating_add(removed).saturating_sub(added);
        placed.push((finder.take(&old, stated.min(lines.len()))?, new));
        removed += old.len();
        added += hunk.new_range().len();
    }
    placed.sort_by_key(|(old, _)| (old.start, old.end));
    let (mut out, mut at) = (String::with_capacity(text.len()), 0);
    for (old, new) in placed {
        out.push_str(lines.text(at..old.start.max(at)));
        out.push_str(&new);
        at = old.end.max(at);
    }
    Some(out + lines.text(at..lines.len()))
}

struct Finder {
    /// The text's lines; `None` for one that a hunk has taken.
    free: Vec<Option<Token>>,
    /// Every line's token and number, sorted. It is made when a hunk is first found to have moved.
    index: Vec<(u32, usize)>,
    compared: usize,
}

impl Finder {
    fn new(lines: &[Token]) -> Self {
        Self { free: lines.iter().copied().map(Some).collect(), index: Vec::new(), compared: 0 }
    }

    fn take(&mut self, wanted: &[Token], stated: usize) -> Option<Range<usize>> {
        let is_there = matching(&self.free[stated..], wanted) == wanted.len();
        let start = if is_there { stated } else { self.search(wanted, stated)? };
        let lines = start..start + wanted.len();
        self.free[lines.clone()].fill(None);
        Some(lines)
    }

    /// Tries the places of the rarest wanted line, outwards. Of two as near, the earlier wins.
    fn search(&mut self, wanted: &[Token], stated: usize) -> Option<usize> {
        if self.index.is_empty() {
            let lines = self.free.iter().enumerate();
            self.index.extend(lines.filter_map(|(at, line)| Some((line.as_ref()?.0, at))));
            self.index.sort_unstable();
        }
        let places_of = |(offset, line): (usize, &Token)| {
            let bound = |at| self.index.partition_point(|&entry| entry < (line.0, at));
            (offset, &self.index[bound(offset)..bound(usize::MAX)])
        };
        let (offset, places) =
            wanted.iter().enumerate().map(places_of).min_by_key(|(_, places)| places.len())?;
        let (above, below) = places.split_at(places.partition_point(|it| it.1 - offset < stated));
        let mut above = above.iter().rev().map(|it| it.1 - offset).peekable();
        let mut below = below.iter().map(|it| it.1 - offset).peekable();
        while self.compared < SEARCH_LIMIT {
            let is_nearer =
                |up: &usize| below.peek().is_none_or(|down| stated - up <= down - stated);
            let start = above.next_if(is_nearer).or_else(|| below.next())?;
            let length = matching(&self.free[start..], wanted);
            if length == wanted.len() {
                return Some(start);
            }
            self.compared += length + 1;
        }
        None
    }
}

/// How many of the `wanted` lines `free` starts with.
fn matching(free: &[Option<Token>], wanted: &[Token]) -> usize {
    free.iter().zip(wanted).take_while(|&(free, wanted)| *free == Some(*wanted)).count()
}
