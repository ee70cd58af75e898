//! `loopx reader`, which reads web pages through the Ego browser.

#[cfg(unix)]
mod pages;
#[cfg(unix)]
mod pages_images;
#[cfg(unix)]
mod pages_x;
#[cfg(unix)]
mod peers;
mod setup;
#[cfg(unix)]
mod space;
#[cfg(unix)]
mod space_mishaps;
