//! The bases and marked files that a plan writes to one root's work folder, or deletes from it.

use std::io;

use loopx_manifests::SkillId;

use super::bases::{self, Base};
use super::marked::{self, Mark, Resolved};
use crate::engine::SideEffect;
use crate::{Engine, Root};

pub(crate) struct WorkFiles {
    root: Root,
    pub(crate) bases: Vec<Base>,
    /// The skills that are removed, whose bases go too.
    pub(crate) removed: Vec<SkillId>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) resolved: Vec<Resolved>,
}

impl WorkFiles {
    pub(crate) fn new(root: &Root) -> Self {
        Self { root: root.clone(), bases: vec![], removed: vec![], marks: vec![], resolved: vec![] }
    }
}

impl SideEffect for WorkFiles {
    /// The command's report will name the marked files, so they must be there.
    fn before(&self, engine: &Engine<'_>) -> io::Result<()> {
        self.marks.iter().try_for_each(|mark| match marked::write(engine, &self.root, mark) {
            // An earlier attempt of this run wrote it.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && mark.file.is_file() => {
                Ok(())
            }
            result => result,
        })
    }

    /// A failure here costs a base at most, and the source can often stand in for that.
    fn after(&self, engine: &Engine<'_>) {
        if !self.resolved.is_empty() {
            let _ = marked::remove(engine, &self.root, &self.resolved);
        }
        if !self.bases.is_empty() {
            let _ = bases::write(engine, &self.root, &self.bases);
        }
        if !self.removed.is_empty() {
            let _ = bases::forget(engine, &self.root, &self.removed);
        }
    }
}
