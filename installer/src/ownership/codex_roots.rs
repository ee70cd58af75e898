//! The two personal roots that Codex scans.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::state::RootState;
use crate::{Engine, Result, Root};

/// Codex's two personal roots. Either may be unknown where there is no home.
#[derive(Clone, Debug, Default)]
pub struct CodexRoots {
    /// `skills` in Codex's own folder.
    pub own: Option<PathBuf>,
    /// `~/.agents/skills`, which other hosts scan too.
    pub shared: Option<PathBuf>,
}

impl CodexRoots {
    /// The root of a run that names none: Codex's own, unless our skills live in the shared one.
    pub fn default_root(&self) -> Option<&Path> {
        let (own, shared) = (self.own.as_deref(), self.shared.as_deref());
        // An edited copy that had to stay behind does not draw the others back to it.
        shared.filter(|&shared| held(shared) >= own.map_or(0, held).max(1)).or(own)
    }

    /// Ends an interrupted transaction in the shared root, which could mislead
    /// [`Self::default_root`].
    pub fn settle(&self, engine: &Engine<'_>) -> Result<()> {
        match self.shared.as_deref().map(Root::new) {
            Some(Ok(root))
                if crate::engine::History::of(&root).is_ok_and(|history| history.is_pending()) =>
            {
                engine.recover(&root).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Codex's other root, where `root` is one of the two.
    pub fn alternate(&self, root: &Root) -> Option<Root> {
        let own = Root::new(self.own.as_ref()?).ok()?;
        let shared = Root::new(self.shared.as_ref()?).ok()?;
        match (*root == own, *root == shared) {
            (true, false) => Some(shared),
            (false, true) => Some(own),
            _ => None,
        }
    }
}

/// How many of our bundled skills a root holds.
fn held(path: &Path) -> usize {
    let Ok(state) = Root::new(path).and_then(|root| RootState::read(&root)) else {
        return 0;
    };
    let recorded =
        state.ledger.valid().into_iter().flat_map(|ledger| ledger.bundled().map(|(id, _)| id));
    let listed = state
        .manifest
        .valid()
        .filter(|manifest| manifest.is_ours())
        .into_iter()
        .flat_map(|manifest| manifest.skills.items.keys());
    recorded
        .chain(listed)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter(|id| state.path(id).is_dir())
        .count()
}

/// Whether a root holds any of our bundled skills.
pub fn is_installed(root: &Path) -> bool {
    held(root) > 0
}

/// The version of loopx that wrote the bundled skills of a root, by our manifest.
pub fn installed_version(root: &Path) -> Option<String> {
    let state = RootState::read(&Root::new(root).ok()?).ok()?;
    Some(state.manifest.valid().filter(|manifest| manifest.is_ours())?.loopx_version.clone())
}
