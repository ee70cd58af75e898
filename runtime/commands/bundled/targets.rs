//! The skills roots that an install, an update or an uninstall of the program reaches.

use std::path::Path;

use loopx_installer::bundled::{self, Aliases, Request};
use loopx_installer::{Permit, Root, ego};
use loopx_manifests::readback::Owner;
use loopx_manifests::receipt::Receipt;

use super::failure::Failure;
use super::roots;
use super::workflow_skills::Binding;
use crate::BUILD;
use crate::process::Process;

pub(super) struct Target {
    pub(super) root: Root,
    alternate: Option<Root>,
    ego: Option<ego::Scope>,
    claude: Option<Root>,
    /// Give Claude Code's root a link to every skill, or a copy of it.
    pub(super) makes_aliases: bool,
    /// `None` keeps the entry's binding.
    pub(super) host_surface: Option<Binding>,
    pub(super) permit: Permit,
}

impl Target {
    /// `named` is `None` for the default root.
    pub(super) fn new(process: &Process, named: Option<&Path>) -> Result<Self, Failure> {
        let codex = roots::codex_roots(process);
        let root = roots::open(process, named.or_else(|| codex.default_root()))?;
        // No folder is made for a host that is absent.
        let claude =
            roots::claude_root(process).filter(|root| root.parent().is_some_and(Path::is_dir));
        Ok(Self {
            alternate: codex.alternate(&root),
            ego: roots::ego_scope(process, &root, named.is_some()),
            claude: claude.and_then(|path| Root::new(&path).ok()),
            root,
            makes_aliases: false,
            host_surface: None,
            permit: Permit::default(),
        })
    }

    /// Keeps the run out of every other root.
    pub(super) fn alone(self) -> Self {
        Self { alternate: None, ego: None, claude: None, ..self }
    }

    pub(super) fn request(&self, owner: Owner) -> Request<'_> {
        Request {
            build: &BUILD,
            root: &self.root,
            alternate: self.alternate.as_ref(),
            ego: self.ego.as_ref(),
            aliases: self.claude.as_ref().map(|root| Aliases { root, create: self.makes_aliases }),
            owner,
            permit: self.permit,
            cli_bin: None,
            host_surface: self.host_surface.map(|Binding(host)| host),
        }
    }
}

/// Adds the personal roots that hold our bundled skills, and `LOOPX_SKILLS_DIR` if it does. A
/// project's root may be committed, so it changes only where it is named. Without `each_alone`,
/// the second Codex root is left to the reconciliation of the first.
pub(super) fn add_installed(
    process: &Process,
    receipt: Option<&Receipt>,
    targets: &mut Vec<Target>,
    each_alone: bool,
) -> Result<(), Failure> {
    let codex = roots::codex_roots(process);
    let named = roots::named_root(process, None).and_then(|path| process.absolute(path).ok());
    let default = codex.default_root().map(Path::to_owned);
    for path in [
        default.clone(),
        codex.own.clone(),
        codex.shared.clone(),
        roots::claude_root(process),
        receipt.and_then(|receipt| receipt.default_skills_dir.clone()),
        named,
    ]
    .into_iter()
    .flatten()
    {
        if !bundled::is_installed(&path) {
            continue;
        }
        let mut target =
            Target::new(process, Some(&*path).filter(|_| Some(&path) != default.as_ref()))?;
        let is_reached = |known: &Target| {
            known.root == target.root
                || !each_alone && known.alternate.as_ref() == Some(&target.root)
        };
        if targets.iter().any(is_reached) {
            continue;
        }
        // One transaction changes an entry once.
        if targets
            .iter()
            .filter_map(|known| known.ego.as_ref())
            .any(|scope| scope.roots().contains(&target.root))
        {
            target.ego = None;
        }
        if each_alone {
            target.alternate = None;
        }
        targets.push(target);
    }
    Ok(())
}
