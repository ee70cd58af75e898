//! What a script reports. A page can tamper with any of it, so every field is checked.

use std::collections::HashSet;
use std::io::ErrorKind;

use serde::Deserialize;

use super::run::{Answer, RunFailure};
use super::settings::is_digits;
use super::space::SpaceId;
use crate::reading::{Content, Visit};
use crate::{Code, Fault, Found, ImageEntry, Job, Post, Reading, Result, Source, Target, limits};

const NATURAL_SIDE: u32 = 100_000;
const TIMESTAMP_UNITS: usize = 64;
/// The signature, and the length and name of the first chunk.
const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

#[derive(Debug, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(super) enum Outcome {
    Space {
        id: SpaceId,
    },
    Unconfirmed,
    /// `None` where the space is not listed.
    Survey {
        is_agent_owned: Option<bool>,
    },
    /// Ego lacks the 2.x API.
    Outdated,
    /// Ego did not list its spaces, so it was not asked for a new one.
    Unreachable,
    /// Any error but those that follow.
    Failed,
    Timeout,
    Missing,
    /// Our space's number is listed under another name.
    Foreign,
    NotOwned,
    PageLost,
    Moved {
        url: String,
    },
    NotReady,
    NoImage,
    BadBounds,
    /// The page or the image changed during the capture.
    Unsteady,
    Text {
        url: String,
        #[serde(flatten)]
        content: Content,
    },
    Image {
        url: String,
        index: usize,
        alt: String,
    },
    Posts {
        url: String,
        found: Found,
    },
}

impl Answer {
    /// `href` is where the browser was sent.
    pub(super) fn reading(self, job: &Job, href: &str) -> Result<Reading> {
        let requested = job.target();
        let reached = href.parse().unwrap_or_else(|_| requested.clone());
        let visit = Visit { source: Source::ExistingEgoPage, requested, reached: &reached };
        let reading = match (self.outcome, job) {
            (Outcome::Outdated, _) => return Err(Code::BrowserReadUnavailable.into()),
            (Outcome::Foreign, _) => {
                return Err(Code::SourceReaderSpaceUnavailable.because(
                    "Another space in Ego now has the number of the reader's. The user can restart the reader.",
                ));
            }
            (Outcome::NotOwned, _) => return Err(Code::SourceReaderNotAgentOwned.into()),
            (Outcome::NotReady, _) => return Err(Code::SourceContentNotReady.into()),
            (Outcome::Moved { url }, _) if url != href => {
                let is_near = url.parse().is_ok_and(|url: Target| url.is_same_origin(requested));
                let observed_url = is_near.then_some(url);
                return Err(Fault { observed_url, ..Code::SourceUrlChanged.into() });
            }
            (Outcome::NoImage, Job::Image(..)) => return Err(Code::SourceImageUnavailable.into()),
            (Outcome::BadBounds, Job::Image(..)) => {
                return Err(Code::SourceImageBoundsUnsupported.into());
            }
            (Outcome::Unsteady, Job::Image(..)) => {
                return Err(Code::SourceUrlChanged.because(
                    "The page or the image moved during the capture, so it was discarded. Try once more.",
                ));
            }
            (Outcome::Text { url, content }, Job::Text(_)) => {
                (url == href && is_sound_text(&content)).then(|| visit.text(content))
            }
            (Outcome::Image { url, index, alt }, Job::Image(_, wanted)) => {
                let is_sound = url == href && index == *wanted && fits(&alt, limits::ALT_UNITS);
                let png = self.image.filter(|_| is_sound);
                png.and_then(|png| Some(visit.image(index, &alt, png_size(&png)?, png)))
            }
            (Outcome::Posts { url, found }, Job::Search(search)) => {
                (url == href && is_sound_search(&found, search.max_posts)).then(|| found.by(search))
            }
            _ => None,
        };
        reading.ok_or_else(|| RunFailure::Malformed.fault(job))
    }
}

impl RunFailure {
    pub(super) fn fault(self, job: &Job) -> Fault {
        let unavailable = Code::BrowserReadUnavailable;
        match self {
            Self::Unprepared => unavailable.because(
                "No private temporary folder could be made. The user can check the system's temporary folder.",
            ),
            Self::TimedOut | Self::Unspawned(ErrorKind::TimedOut) => Code::BrowserReadTimeout.into(),
            Self::Unspawned(_) | Self::Unreadable => unavailable.into(),
            Self::Stopped => unavailable.because("The reader is shutting down. Call again once the agent program has restarted it."),
            Self::Malformed if matches!(job, Job::Image(..)) => Code::BrowserImageResultInvalid.into(),
            Self::Malformed => Code::BrowserReadResultInvalid.into(),
            Self::HardStop => Code::SourceReaderNotAgentOwned.into(),
            Self::PageLost(_) => Code::SourceReaderPageLost.into(),
            Self::Missing(exit_code) | Self::Failed(exit_code) => {
                Fault { exit_code, ..Code::BrowserReadFailed.into() }
            }
        }
    }
}

fn fits(text: &str, units: usize) -> bool {
    text.encode_utf16().count() <= units
}

/// Whether `text` fits, and if `was_cut`, fills the limit but for half a surrogate pair.
fn is_cut_to(text: &str, units: usize, was_cut: bool) -> bool {
    fits(text, units) && !(was_cut && fits(text, units - 2))
}

fn is_sound_text(content: &Content) -> bool {
    let is_sound_entry = |(index, image): (usize, &ImageEntry)| {
        let sides = [image.natural_width, image.natural_height];
        image.index == index
            && fits(&image.alt, limits::ALT_UNITS)
            && sides.iter().all(|side| side.is_some_and(|side| side <= NATURAL_SIDE))
    };
    !content.text.trim().is_empty()
        && is_cut_to(&content.text, limits::TEXT_UNITS, content.truncated)
        && fits(&content.title, limits::TITLE_UNITS)
        && content.images.len() == content.image_count.min(limits::IMAGES)
        && content.images.iter().enumerate().all(is_sound_entry)
}

fn is_sound_search(found: &Found, most: usize) -> bool {
    let count = found.posts.len();
    let mut seen = HashSet::new();
    (count > 0 || found.empty_state_observed)
        && if found.more_loaded_posts { count == most } else { count <= most }
        && found.posts.iter().all(|post| is_sound_post(post) && seen.insert(&post.url))
}

fn is_sound_post(post: &Post) -> bool {
    let handle = &post.author_handle;
    let id = post.url.strip_prefix(&format!("https://x.com/{handle}/status/"));
    (1..=15).contains(&handle.len())
        && handle.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && id.is_some_and(|id| is_digits(id) && id.len() <= 25)
        && post.published_at.as_ref().is_none_or(|time| fits(time, TIMESTAMP_UNITS))
        && is_cut_to(&post.excerpt, limits::EXCERPT_UNITS, post.excerpt_truncated)
}

/// `None` for anything but a PNG within the limits.
fn png_size(png: &[u8]) -> Option<(u32, u32)> {
    let (width, rest) = png.strip_prefix(PNG_START)?.split_first_chunk()?;
    let size = [width, rest.first_chunk()?].map(|side| u32::from_be_bytes(*side));
    let is_sound =
        png.len() <= limits::PNG_BYTES && size.iter().all(|side| limits::IMAGE_EDGE.contains(side));
    is_sound.then_some(size.into())
}
