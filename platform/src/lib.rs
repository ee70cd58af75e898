//! Every operating-system difference that loopx meets, behind one set of names.
//!
//! All changes to files are [`Op`]s applied to a [`Disk`]. The modules `unix` and `windows`
//! export the same items, and nothing outside this crate asks which one is in use.
//!
//! ```
//! use loopx_platform::{Disk, Op, RealDisk};
//!
//! let scratch = tempfile::tempdir()?;
//! let (from, to) = (scratch.path().join("a"), scratch.path().join("b"));
//! RealDisk.apply(Op::CreateDir(&from))?;
//! RealDisk.apply(Op::CreateDir(&to))?;
//! // A rename never replaces what is there.
//! assert!(RealDisk.apply(Op::Rename { from: &from, to: &to }).is_err());
//! # Ok::<(), std::io::Error>(())
//! ```

// This crate is the seam that the lint sends everyone else to, and it names paths itself.
#![allow(clippy::disallowed_methods)]

mod disk;
mod flush;
mod interrupt;
mod lock;
mod names;
mod paths;
mod private_dir;
mod shell;
mod supervised;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod sys;

pub use disk::{Disk, Op, RealDisk, open};
pub use interrupt::Interrupt;
pub use lock::Lock;
pub use names::{NameFlaw, NameRules, as_listed, fold_name, path_key};
pub use paths::{UserDirs, find_command, find_programs, read_link, resolve};
pub use private_dir::PrivateDir;
pub use shell::shell_command;
pub use supervised::{Ending, Printed, Streams, Supervised};
pub use sys::{
    FOLDS_PATH_ORDER, HAS_APP_DATA, HAS_EXECUTE_BITS, Identity, check_writable, identity,
    is_executable, is_planted, made_at, open_file_limit, release_own_file, same_mount,
    shares_blocks, simplify, user_path,
};
