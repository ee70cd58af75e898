//! What a plan wants done in a work folder. No host sees it, so it is no part of the transaction.

use std::io;
use std::path::PathBuf;

use loopx_manifests::{Digest, SkillId};

use super::bases::{self, Base};
use super::marked::{self, Mark};
use super::{Engine, Plan};

#[derive(Debug)]
pub(crate) enum Errand {
    Keep(Base),
    /// The bases of a skill that is removed.
    Forget(SkillId),
    /// A file with conflict markers.
    Mark(Mark),
    /// One whose resolution is installed, with the digest of what was read.
    Unmark(PathBuf, Digest),
}

/// Before any change, so that a failure means all old. The report will name these files.
pub(super) fn mark(engine: &Engine<'_>, plan: &Plan) -> io::Result<()> {
    for (root, errands) in &plan.errands {
        for errand in errands {
            if let Errand::Mark(mark) = errand {
                match marked::write(engine, root, mark) {
                    // An earlier attempt of this run wrote it.
                    Err(error)
                        if error.kind() == io::ErrorKind::AlreadyExists && mark.file.is_file() => {}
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
        let (mut kept, mut forgotten, mut resolved) = (Vec::new(), Vec::new(), Vec::new());
        for errand in errands {
            match errand {
                Errand::Keep(base) => kept.push(base),
                Errand::Forget(id) => forgotten.push(id),
                Errand::Unmark(file, read) => resolved.push((file, *read)),
                Errand::Mark(..) => {}
            }
        }
        if !resolved.is_empty() {
            let _ = marked::remove(engine, root, &resolved);
        }
        if !kept.is_empty() {
            let _ = bases::write(engine, root, &kept);
        }
        if !forgotten.is_empty() {
            let _ = bases::forget(engine, root, &forgotten);
        }
    }
}
