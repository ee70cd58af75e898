//! `loopx skills` on one skills folder: adding, removing, listing and rolling back.

mod copy;
mod discovery;
mod front_matter;
mod history;
mod import;
#[cfg(unix)]
mod import_peer;
mod in_use;
mod ledger;
mod limits;
mod names;
mod origins;
mod ownership;
mod reads;
#[cfg(unix)]
mod released;
mod roots;
mod wording;
