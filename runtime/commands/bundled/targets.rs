//! The roots that an install or an uninstall of the bundled skills reaches.

use std::path::Path;

use loopx_installer::bundled::{self, Aliases, Request};
use loopx_installer::{Permit, Root, ego};
use loopx_manifests::readback::Owner;
use loopx_manifests::receipt::Receipt;
use loopx_manifests::{HostSurface, InvalidName};

use crate::context::Context;
use crate::settings::{BUILD, Process, Variable, roots};
use crate::ui::{Code, Failure};

/// A value of `--host-surface`. `none` takes the entry skill back to its general form.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding(pub(crate) Option<HostSurface>);

impl std::str::FromStr for Binding {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, InvalidName> {
        (name != "none").then(|| name.parse()).transpose().map(Self)
    }
}

pub(crate) fn binding_from_variable(process: &Process) -> Result<Option<Binding>, Failure> {
    let variable = Variable::EntryHostSurface;
    let parsed = process.text(variable).map(|value| value.trim().parse());
    parsed.transpose().map_err(|error| {
        Failure::new(Code::Usage, format_args!("in `{}`: {error}", variable.name()))
            .advise("correct or unset that variable")
    })
}

/// A root for the bundled skills, with the other folders that an install there reaches.
pub(crate) struct Target {
    pub(crate) root: Root,
    /// Codex's other root.
    pub(super) alternate: Option<Root>,
    pub(super) ego: Option<ego::Scope>,
    pub(super) claude: Option<Root>,
    /// Give Claude Code's root a link to every skill, or a copy of it.
    pub(crate) makes_aliases: bool,
    /// `None` keeps the entry's binding.
    pub(crate) host_surface: Option<Binding>,
    pub(crate) permit: Permit,
}

impl Target {
    /// `root`, and Claude Code's links to it.
    pub(super) fn at(process: &Process, root: Root) -> Self {
        let claude = roots::claude_root(process).and_then(|path| Root::new(&path).ok());
        Self {
            root,
            alternate: None,
            ego: None,
            claude,
            makes_aliases: false,
            host_surface: None,
            permit: Permit::default(),
        }
    }

    /// The root that is `named`, or else the default one.
    pub(super) fn open(context: &Context<'_>, named: Option<&Path>) -> Result<Self, Failure> {
        let (process, codex) = (context.process, roots::codex_roots(context.process));
        let root = context.open_root(named.or_else(|| codex.default_root()))?;
        let ego = roots::ego_scope(process, &root, named.is_some());
        Ok(Self { alternate: codex.alternate(&root), ego, ..Self::at(process, root) })
    }

    /// The same for an install of the program, which makes no folder for an absent Claude Code.
    pub(crate) fn new(context: &Context<'_>, named: Option<&Path>) -> Result<Self, Failure> {
        let target = Self::open(context, named)?;
        let has_claude = roots::claude_root(context.process)
            .is_some_and(|root| root.parent().is_some_and(Path::is_dir));
        Ok(Self { claude: target.claude.filter(|_| has_claude), ..target })
    }

    /// Restricts the install to this one root.
    pub(crate) fn alone(self) -> Self {
        Self { alternate: None, ego: None, claude: None, ..self }
    }

    pub(crate) fn request(&self, owner: Owner) -> Request<'_> {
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
pub(crate) fn add_installed(
    context: &Context<'_>,
    receipt: Option<&Receipt>,
    targets: &mut Vec<Target>,
    each_alone: bool,
) -> Result<(), Failure> {
    let (process, codex) = (context.process, roots::codex_roots(context.process));
    let named = roots::named_root(process, None).and_then(|path| process.absolute(path).ok());
    let default = codex.default_root().map(Path::to_owned);
    let recorded = receipt.and_then(|receipt| receipt.default_skills_dir.clone());
    let claude = roots::claude_root(process);
    let paths = [default.clone(), codex.own, codex.shared, claude, recorded, named];
    for path in paths.into_iter().flatten().filter(|path| bundled::is_installed(path)) {
        let mut target =
            Target::new(context, Some(&*path).filter(|_| Some(&path) != default.as_ref()))?;
        let is_reached = |known: &Target| {
            known.root == target.root
                || !each_alone && known.alternate.as_ref() == Some(&target.root)
        };
        if targets.iter().any(is_reached) {
            continue;
        }
        // One transaction changes an entry once.
        let mut scopes = targets.iter().filter_map(|known| known.ego.as_ref());
        if scopes.any(|scope| scope.roots().contains(&target.root)) {
            target.ego = None;
        }
        if each_alone {
            target.alternate = None;
        }
        targets.push(target);
    }
    Ok(())
}
