//! What stands under Ego's name in a root, and which entry a run is about.

use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::EntryName;
use loopx_platform::resolve;

use super::{SKILL, Scope, copy};
use crate::engine::{Attachment, Change, RootPlan};
use crate::ownership::links::Links;
use crate::tree::{Content, Found, Seen, walk};
use crate::{Error, Result, Root};

/// How the Python package names the original while it puts its copy in place.
const LEFTOVER_PREFIX: &str = ".ego-browser.loopx-previous.";
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Absent,
    /// Any chain of links that ends where Ego's own does.
    VendorLink,
    OtherLink,
    Managed {
        intact: bool,
    },
    /// A folder or file without our marker.
    Unmanaged,
    /// The Python package was interrupted, and left the original at this path.
    Leftover(PathBuf),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) root: Root,
    name: EntryName,
    pub(super) seen: Seen,
    pub(super) kind: Kind,
}

impl Entry {
    fn at(scope: &Scope, root: &Root, name: &str) -> Result<Self> {
        let path = root.real().join(name);
        let seen = Seen::at(&path)?;
        let leftover = walk::names(root.real())?
            .into_iter()
            .find(|name| name.to_string_lossy().starts_with(LEFTOVER_PREFIX));
        let kind = match (leftover, &seen.found) {
            (Some(leftover), _) => Kind::Leftover(root.path().join(leftover)),
            (None, Found::Nothing) => Kind::Absent,
            (None, Found::Link(_)) if trail(&path).last() == trail(&scope.vendor()).last() => {
                Kind::VendorLink
            }
            (None, Found::Link(_)) => Kind::OtherLink,
            (None, Found::Tree(nodes)) => match copy::marker(&path) {
                Some(marker) => Kind::Managed { intact: copy::is_intact(&path, nodes, &marker)? },
                None => Kind::Unmanaged,
            },
            (None, Found::File(_) | Found::Opaque) => Kind::Unmanaged,
        };
        Ok(Self { root: root.clone(), name: name.parse().map_err(io::Error::other)?, seen, kind })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.root.path().join(self.name.as_str())
    }

    pub(super) fn real(&self) -> PathBuf {
        self.root.real().join(self.name.as_str())
    }

    /// Whether changing this entry would change Ego's own skill.
    pub(super) fn is_part_of(&self, vendor: &Path) -> bool {
        trail(vendor).iter().any(|hop| self.real().starts_with(hop))
    }

    /// Whether this is a link that reaches its end by way of `other`.
    pub(super) fn passes(&self, other: &Self) -> bool {
        trail(&self.real()).contains(&other.real())
    }

    /// Whether this is the very link that we make to `other`. A relative one is the user's, since
    /// ours is always absolute.
    pub(super) fn is_our_alias_of(&self, other: &Self) -> bool {
        let Found::Link(target) = &self.seen.found else { return false };
        let links = Links { from: &self.root, to: &other.root, are_relative: false };
        Path::new(target).is_absolute() && links.leads_to(other.name.as_str(), Path::new(target))
    }

    pub(super) fn becoming(&self, content: Option<Content>, keep: bool) -> RootPlan {
        let change = Change { name: self.name.clone(), seen: self.seen.clone(), content, keep };
        RootPlan::new(&self.root, vec![change])
    }

    /// A check that fails the transaction if someone changes this entry meanwhile.
    pub(super) fn guard(&self) -> Attachment {
        let this = self.clone();
        let check = move || {
            if Seen::at(&this.real())? == this.seen {
                Ok(())
            } else {
                Err(Error::Raced(this.path()))
            }
        };
        Attachment::Guard { entry: self.real(), check: Box::new(check) }
    }
}

/// The entries of a scope.
#[derive(Debug)]
pub(super) struct Layout {
    /// The entry that holds the copy, or will.
    pub(super) main: Entry,
    /// A link that led to `main`, where that lies in another root.
    pub(super) lead: Option<Entry>,
    /// The shared entry, where it is neither of those.
    pub(super) shared: Option<Entry>,
}

impl Layout {
    /// `None` where Ego's skill is not installed.
    pub(super) fn of(scope: &Scope) -> Result<Option<Self>> {
        let personal = Entry::at(scope, &scope.root, SKILL)?;
        let shared = scope.shared.as_ref().filter(|shared| **shared != scope.root);
        // A shared root that cannot be read is of no concern while there is a personal entry.
        let shared = shared.and_then(|root| Entry::at(scope, root, SKILL).ok());
        let Some(first) = [Some(personal), shared.clone()]
            .into_iter()
            .flatten()
            .find(|entry| entry.kind != Kind::Absent)
        else {
            return Ok(None);
        };
        let target = leads_to(scope, &first.root)
            .filter(|end| first.kind == Kind::OtherLink && copy::is_managed(end));
        let (main, lead) =
            match target.as_ref().and_then(|end| end.parent().zip(end.file_name()?.to_str())) {
                Some((folder, name)) => (Entry::at(scope, &Root::new(folder)?, name)?, Some(first)),
                None => (first, None),
            };
        let shared = shared.filter(|shared| shared.real() != main.real());
        Ok(Some(Self { main, lead, shared }))
    }
}

/// Where the link in `root` ends, if the scope allows it to be followed there.
pub(super) fn leads_to(scope: &Scope, root: &Root) -> Option<PathBuf> {
    scope.shared.as_ref()?;
    let end = trail(&root.real().join(SKILL)).into_iter().skip(1).last()?;
    let is_vendors = trail(&scope.vendor()).last() == Some(&end);
    (!is_vendors && end.starts_with(resolve(&scope.home).ok()?)).then_some(end)
}

/// `path` and each place that its chain of links passes, as far as they exist.
fn trail(path: &Path) -> Vec<PathBuf> {
    let place = |path: &Path| {
        let beside = || Some(resolve(path.parent()?).ok()?.join(path.file_name()?));
        let whole = if path.is_symlink() { None } else { resolve(path).ok() };
        whole.or_else(beside).unwrap_or_else(|| path.to_owned())
    };
    let next = |link: &PathBuf| {
        // Without its trailing slash, or the next link would be followed unseen.
        let target: PathBuf =
            link.parent()?.join(loopx_platform::read_link(link).ok()?).components().collect();
        Some(place(&target))
    };
    std::iter::successors(Some(place(path)), next).take(MAX_LINKS).collect()
}
