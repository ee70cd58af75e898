//! What the `skills` commands share: choosing a place, running there, asking and showing.

pub(super) mod picker;
pub(super) mod review;
pub(super) mod run;
pub(super) mod sarif;
pub(super) mod scope;
pub(super) mod summary;
pub(super) mod view;
