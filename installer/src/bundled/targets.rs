//! Which roots an install, an update or an uninstall of the bundled skills reaches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loopx_manifests::HostSurface;
use loopx_manifests::Stored;
use loopx_manifests::readback::{MANIFEST_FILE, Manifest, Owner};
use loopx_manifests::receipt::Receipt;

use super::{Aliases, Build, CodexRoots, Request, is_installed};
use crate::hosts::{CLAUDE_CODE, CODEX, HOSTS, Surroundings};
use crate::{Permit, Root, ego};

/// A root for the bundled skills, with the other folders that an install there reaches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    pub root: Root,
    /// Codex's other root.
    alternate: Option<Root>,
    pub ego: Option<ego::Scope>,
    claude: Option<Root>,
    /// Give Claude Code's root a link to every skill, or a copy of it.
    pub makes_aliases: bool,
    /// `None` keeps the entry skill's binding, and `Some(None)` takes it away.
    pub host_surface: Option<Option<HostSurface>>,
    pub permit: Permit,
}

impl Target {
    /// Restricts the install to this one root.
    #[must_use]
    pub fn alone(self) -> Self {
        Self { alternate: None, ego: None, claude: None, ..self }
    }

    pub fn request<'a>(&'a self, build: &'a Build, owner: Owner) -> Request<'a> {
        Request {
            build,
            root: &self.root,
            alternate: self.alternate.as_ref(),
            ego: self.ego.as_ref(),
            aliases: self.claude.as_ref().map(|root| Aliases { root, create: self.makes_aliases }),
            owner,
            permit: self.permit,
            cli_bin: None,
            host_surface: self.host_surface,
        }
    }
}

/// The folders of one user in which the bundled skills may lie. All paths are absolute.
#[derive(Clone, Debug)]
pub struct PersonalRoots {
    home: Option<PathBuf>,
    pub codex: CodexRoots,
    claude: Option<PathBuf>,
    /// Empty unless they were asked for, since most commands need none.
    of_hosts: Vec<PathBuf>,
    named: Option<PathBuf>,
}

impl PersonalRoots {
    /// `named` is the root that the user's environment names.
    pub fn of(around: Surroundings<'_>, named: Option<PathBuf>) -> Self {
        let own = CODEX.own_folder(around).map(|folder| folder.join("skills"));
        let codex = CodexRoots { own, shared: CODEX.personal_root(around) };
        let claude = CLAUDE_CODE.personal_root(around);
        Self { home: around.home.map(Path::to_owned), codex, claude, of_hosts: Vec::new(), named }
    }

    /// Adds the personal roots of every host, for [`Self::stale`] and [`Self::to_refresh`].
    #[must_use]
    pub fn and_all_hosts(self, around: Surroundings<'_>) -> Self {
        let of_hosts = HOSTS.iter().flat_map(|host| host.roots_read(around, None)).collect();
        Self { of_hosts, ..self }
    }

    /// `root`, and Claude Code's links to it.
    pub fn linked(&self, root: Root) -> Target {
        let claude = self.claude.as_ref().and_then(|path| Root::new(path).ok());
        let (alternate, ego, makes_aliases, host_surface, permit) = Default::default();
        Target { root, alternate, ego, claude, makes_aliases, host_surface, permit }
    }

    /// `root` with all that an install there reaches. `is_named` says that the user chose it.
    pub fn reached(&self, root: Root, is_named: bool) -> Target {
        let ego = self.home.as_ref().map(|it| ego::Scope::new(it, &self.codex, &root, is_named));
        Target { alternate: self.codex.alternate(&root), ego, ..self.linked(root) }
    }

    /// The same for an install of the program, which makes no folder for an absent Claude Code.
    pub fn for_program(&self, root: Root, is_named: bool) -> Target {
        let target = self.reached(root, is_named);
        let has_claude = self.claude.as_deref().and_then(Path::parent).is_some_and(Path::is_dir);
        Target { claude: target.claude.filter(|_| has_claude), ..target }
    }

    /// `targets`, and then the personal roots that an update refreshes. A project's root may be
    /// committed, so it changes only where it is named.
    pub fn to_refresh(&self, receipt: Option<&Receipt>, targets: Vec<Target>) -> Vec<Target> {
        self.with_installed(receipt, targets, false)
    }

    /// The roots that hold our bundled skills.
    pub fn holding(&self) -> Vec<PathBuf> {
        self.manifests().map(|(root, _)| root).filter(|root| is_installed(root)).collect()
    }

    /// Those whose skills are from another version or commit than `build`, each with its version.
    /// Most commands ask, so of a current root this reads only the manifest.
    pub fn stale(&self, build: &Build) -> Vec<(PathBuf, String)> {
        let is_other = |manifest: &Manifest| {
            manifest.loopx_version != build.version
                || manifest.source.revision.as_ref().is_some_and(|it| it != build.revision())
        };
        let stale = self.manifests().filter(|(root, it)| is_other(it) && is_installed(root));
        stale.map(|(root, manifest)| (root, manifest.loopx_version)).collect()
    }

    fn manifests(&self) -> impl Iterator<Item = (PathBuf, Manifest)> {
        let usual = [&self.codex.own, &self.codex.shared, &self.named].into_iter().flatten();
        let roots: BTreeSet<_> = usual.chain(&self.of_hosts).collect();
        roots.into_iter().filter_map(|root| {
            let manifest =
                Manifest::parse(&crate::tree::read_stored(&root.join(MANIFEST_FILE)).ok()?).ok()?;
            manifest.is_ours().then(|| (root.clone(), manifest))
        })
    }

    /// The roots from which an uninstall of the program removes the skills.
    pub fn to_uninstall(&self, receipt: &Receipt) -> Vec<Target> {
        let named = self.named.as_ref().and_then(|path| Root::new(path).ok());
        let mut targets = self.with_installed(Some(receipt), Vec::new(), true);
        // The personal roots may be another launcher's.
        let is_ours = |root| receipt.default_skills_dir.is_some() || Some(root) == named;
        targets.retain(|target| receipt.manages_skills && is_ours(target.root.clone()));
        targets
    }

    /// Adds the roots that hold our bundled skills. Without `each_alone`, the second Codex root is
    /// left to the reconciliation of the first.
    fn with_installed(
        &self,
        receipt: Option<&Receipt>,
        mut targets: Vec<Target>,
        each_alone: bool,
    ) -> Vec<Target> {
        let default = self.codex.default_root();
        let recorded = receipt.and_then(|receipt| receipt.default_skills_dir.clone());
        let others = [&self.codex.own, &self.codex.shared, &self.claude, &recorded, &self.named];
        let paths = default.into_iter().chain(others.into_iter().filter_map(Option::as_deref));
        // An uninstall leaves those of other hosts, which the program's install never fills.
        let of_hosts =
            self.of_hosts.iter().filter(|it| !each_alone && it.join(MANIFEST_FILE).exists());
        let paths = paths.chain(of_hosts.map(PathBuf::as_path));
        for path in paths.filter(|path| is_installed(path)) {
            let Ok(root) = Root::new(path) else { continue };
            let is_reached = |known: &Target| {
                known.root == root || !each_alone && known.alternate.as_ref() == Some(&root)
            };
            let is_egos = self.home.as_ref().is_some_and(|home| ego::is_in_bundle(home, &root));
            if is_egos || targets.iter().any(is_reached) {
                continue;
            }
            let mut target = self.for_program(root, Some(path) != default);
            // One transaction changes an entry once.
            let mut scopes = targets.iter().filter_map(|known| known.ego.as_ref());
            if scopes.any(|scope| scope.roots().contains(&target.root)) {
                target.ego = None;
            }
            target.alternate = target.alternate.filter(|_| !each_alone);
            targets.push(target);
        }
        targets
    }
}
