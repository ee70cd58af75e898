//! The names, digests and stored formats of loopx. This crate parses and renders; it never
//! touches a file.
//!
//! ```
//! use loopx_manifests::{SkillId, skill_file};
//!
//! let file = skill_file::read(b"\xEF\xBB\xBF---\nname: tea\ndescription: Brews.\n---\n")?;
//! assert_eq!(file.name.as_deref(), Some("tea"));
//! assert_eq!(file.repairs, [skill_file::Repair::ByteOrderMark]);
//! assert_eq!(SkillId::from_folder_name("Green Tea").unwrap().as_str(), "green-tea");
//! # Ok::<(), skill_file::Unusable>(())
//! ```

mod digest;
pub mod ego;
pub mod journal;
pub mod ledger;
pub mod lockfile;
mod names;
pub mod operation;
pub mod readback;
pub mod receipt;
pub mod settings;
pub mod skill_file;
mod stored;
mod text;
pub mod vercel;

pub use digest::{Digest, FileHasher, FileRecord, Hasher};
pub use names::{
    CliName, EntryName, GitRef, HostId, HostSurface, InvalidName, RelPath, Revision, SkillId,
};
pub use stored::{FormatError, Stored, text_of};
pub use text::without_bom;
