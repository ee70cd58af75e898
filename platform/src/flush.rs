//! Flushing many paths as one barrier.

use std::io;
use std::path::PathBuf;
use std::thread;

use crate::sys;

/// A flush waits for the device, not the processor, so more threads than cores pay off.
const THREADS: usize = 16;

pub(crate) fn barrier(paths: &[PathBuf]) -> io::Result<()> {
    if sys::flush_together(paths)? {
        return Ok(());
    }
    if paths.len() <= 2 {
        flush_each(paths)?;
    } else {
        thread::scope(|scope| {
            let workers: Vec<_> = paths
                .chunks(paths.len().div_ceil(THREADS))
                .map(|share| {
                    (share, thread::Builder::new().spawn_scoped(scope, || flush_each(share)))
                })
                .collect();
            workers.into_iter().try_for_each(|(share, worker)| match worker {
                Ok(worker) => {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                // A sandbox may cap threads.
                Err(_) => flush_each(share),
            })
        })?;
    }
    sys::flush_devices(paths)
}

fn flush_each(paths: &[PathBuf]) -> io::Result<()> {
    paths.iter().try_for_each(|path| {
        sys::flush(path)
            .map_err(|error| io::Error::new(error.kind(), format!("`{}`: {error}", path.display())))
    })
}
