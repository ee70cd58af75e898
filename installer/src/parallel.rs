//! Spreading work over the cores, once there is enough of it to pay for the threads, and over
//! several connections.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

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

/// The most servers that are asked at once.
pub(crate) const CONNECTIONS: usize = 16;

/// Maps in order, for work that waits for a server. At most `width` items are in work at once.
/// Calls within calls share the bound of the whole process.
pub(crate) fn map_waiting<T: Sync, U: Send>(
    items: &[T],
    width: usize,
    work: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    /// The threads that work beside the main one.
    static HELPERS: AtomicUsize = AtomicUsize::new(0);
    // One fetch holds about eight files open. Half of the allowed files stay for other uses.
    let by_files = loopx_platform::open_file_limit().and_then(|it| usize::try_from(it / 16).ok());
    let bound = by_files.unwrap_or(CONNECTIONS).min(CONNECTIONS);
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
        turns.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let release = || HELPERS.fetch_sub(1, SeqCst);
    let mut results = thread::scope(|scope| {
        let start = |_| {
            HELPERS
                .fetch_update(SeqCst, SeqCst, |now| (now + 1 < bound).then_some(now + 1))
                .ok()?;
            let helper = thread::Builder::new().spawn_scoped(scope, || (take_turns(), release()).0);
            // Where no thread can be had, the others do its share.
            helper.inspect_err(|_| _ = release()).ok()
        };
        let helpers: Vec<_> = (1..width.min(items.len())).map_while(start).collect();
        let mut results = take_turns();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
