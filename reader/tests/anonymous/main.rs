//! The anonymous reader against a TLS server on loopback. No test looks up a real name.

mod fetching;
mod images;
mod pages;
mod site;
