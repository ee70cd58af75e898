//! The real binary, run as a user would, in a throwaway home.

#![allow(clippy::disallowed_methods, reason = "tests arrange files directly")]

mod home;
mod needs;
mod tree;

mod first_run;
