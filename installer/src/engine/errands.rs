//! What a plan wants done in a work folder. No host sees it, so it is no part of the transaction.

use std::io;
use std::path::PathBuf;

use loopx_manifests::SkillId;

use super::bases::{self, Base};
use super::{Engine, Plan, marked};

#[derive(Debug)]
pub(crate) enum Errand {
    Keep(Base),
    /// The bases of a skill that is removed.
    Forget(SkillId),
    /// A file with conflict markers.
    Mark(PathBuf, String),
    /// One whose resolution is installed.
    Unmark(PathBuf),
}

/// Before any change, so that a failure means all old. The report will name these files.
pub(super) fn mark(engine: &Engine<'_>, plan: &Plan) -> io::Result<()> {
    for (root, errands) in &plan.errands {
        for errand in errands {
            if let Errand::Mark(file, text) = errand {
                match marked::write(engine, root, file, text) {
                    // An earlier attempt of this run wrote it.
                    Err(error)
                        if error.kind() == io::ErrorKind::AlreadyExists && file.is_file() => {}
                    result => result?,
                }
            }
        }
    }
    Ok(())
}

/// After the commit. A failure costs a base at most, which the source can often stand in for.
pub(super) fn finish(engine: &Engine<'_>, plan: &Plan) {
    for (root, errands) in &plan.errands {
        let (mut kept, mut forgotten) = (Vec::new(), Vec::new());
        for errand in errands {
            match errand {
                Errand::Keep(base) => kept.push(base),
                Errand::Forget(id) => forgotten.push(id),
                Errand::Unmark(file) => drop(marked::remove(engine, root, file)),
                Errand::Mark(..) => {}
            }
        }
        if !kept.is_empty() {
            let _ = bases::write(engine, root, &kept);
        }
        if !forgotten.is_empty() {
            let _ = bases::forget(engine, root, &forgotten);
        }
    }
}
