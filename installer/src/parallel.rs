//! Spreading work over the cores, once there is enough of it to pay for the threads.

use rayon::prelude::*;

/// From this many files on, threads pay off.
pub(crate) const FILES: usize = 32;
/// From this many skills on, threads pay off. The bundled ones, which are small, stay below it.
pub(crate) const SKILLS: usize = 16;

/// Maps in order, and stops at an error.
pub(crate) fn try_map<T: Sync, U: Send, E: Send>(
    items: &[T],
    threshold: usize,
    work: impl Fn(&T) -> Result<U, E> + Sync + Send,
) -> Result<Vec<U>, E> {
    if items.len() < threshold {
        items.iter().map(work).collect()
    } else {
        items.par_iter().map(work).collect()
    }
}
