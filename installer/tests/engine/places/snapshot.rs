//! All that a place and its data folder hold, and the parts of it that the tests judge.

use std::collections::{BTreeMap, BTreeSet};

use super::site::ROOTS;
use super::user::MINE;
use crate::image::{Image, Node};
use crate::world::{BASES, LOCK, WORK};

/// The log's name, in the work folder of the lock file.
const LOG: &str = "log-v1";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Snapshot {
    pub(super) top: Image,
    pub(super) data: Image,
}

/// What the user and the hosts see: each entry of a root, and each file outside the roots, by its
/// path under the top.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct View(pub(super) BTreeMap<String, Image>);

impl Snapshot {
    pub(super) fn view(&self) -> View {
        let mut view = View::default();
        for (path, node) in &self.top.0 {
            if path.split('/').any(|name| name == WORK || name == LOCK) {
                continue;
            }
            let in_root = ROOTS.iter().find_map(|root| {
                let rest = path.strip_prefix(root)?.strip_prefix('/')?;
                let (name, inner) = rest.split_once('/').unwrap_or((rest, ""));
                Some((format!("{root}/{name}"), inner))
            });
            if let Some((entry, inner)) =
                in_root.or_else(|| (*node != Node::Folder).then(|| (path.clone(), "")))
            {
                view.0.entry(entry).or_default().0.insert(inner.to_owned(), node.clone());
            }
        }
        view
    }

    /// The user's lines that are on disk. The log and the bases keep nothing for the user, so
    /// their copies do not count.
    pub(super) fn lines(&self) -> BTreeSet<&str> {
        let mut lines = BTreeSet::new();
        for (path, node) in &self.top.0 {
            if let Node::File { text, .. } = node
                && !path.split('/').any(|name| name == LOG || name == BASES)
            {
                lines.extend(text.match_indices(MINE).map(|(start, _)| {
                    let mut words = text[start..].split(['\n', '"']);
                    words.next().unwrap()
                }));
            }
        }
        lines
    }

    #[track_caller]
    pub(super) fn require_lines<'a>(&self, wanted: impl IntoIterator<Item = &'a str>) {
        let found = self.lines();
        for line in wanted {
            assert!(found.contains(line), "`{line}` is lost: {:?}", self.top);
        }
    }

    /// Requires that no transaction is unfinished. A half-written shared journal names no owner, so
    /// it may stay.
    #[track_caller]
    pub(super) fn require_nothing_pending(&self) {
        for (path, node) in self.top.0.iter().chain(&self.data.0) {
            let is_whole = matches!(node, Node::File { text, .. } if text.ends_with("}\n"));
            let is_pending =
                path.ends_with("/journal.json") || path.ends_with(".journal.json") && is_whole;
            assert!(!is_pending, "`{path}` is left pending: {self:?}");
        }
    }
}

impl View {
    /// The entries that differ in `other`: `+` for one that is added, `-` removed, and `~` changed.
    pub(super) fn changes(&self, other: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let change = |path: &String| match (self.0.get(path), other.0.get(path)) {
            (None, _) => Some(format!("+{path}")),
            (_, None) => Some(format!("-{path}")),
            (own, others) => (own != others).then(|| format!("~{path}")),
        };
        paths.into_iter().filter_map(change).collect()
    }

    #[track_caller]
    pub(super) fn require(&self, wanted: &Self, what: &str) {
        assert!(self == wanted, "not {what}, by {:?}:\n  {self:?}", wanted.changes(self));
    }
}
