//! The managed copy of the Ego browser's skill.

mod copy;
mod life;
mod mishaps;
#[cfg(unix)]
mod reference;
mod table;
mod wording;
