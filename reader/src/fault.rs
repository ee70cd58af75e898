//! Why a read fails. A fault holds nothing that a browser, a server or a page has said.

use std::borrow::Cow;

use serde::Serialize;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// Programs match on these, so a name never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BrowserImageResultInvalid,
    BrowserReadFailed,
    BrowserReadResultInvalid,
    BrowserReadTimeout,
    BrowserReadUnavailable,
    SourceAddressNotPublic,
    SourceContentNotReady,
    SourceContentTooLarge,
    SourceContentTypeUnsupported,
    SourceFetchFailed,
    SourceFetchTimeout,
    SourceHttpStatus,
    SourceImageBoundsUnsupported,
    SourceImageIndexInvalid,
    SourceImageUnavailable,
    SourceOriginNotAuthorized,
    SourceReaderBusy,
    SourceReaderNotAgentOwned,
    SourceReaderNotConfigured,
    SourceReaderPageLost,
    SourceReaderSpaceUnavailable,
    SourceRedirectRefused,
    SourceSearchInputInvalid,
    SourceSearchUnsupported,
    SourceUrlChanged,
    SourceUrlInvalid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fault {
    #[serde(rename = "error")]
    pub code: Code,
    /// The cause and the next step, in our own words.
    pub hint: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Where the page went instead; only within the origin that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_url: Option<String>,
}

impl Code {
    pub(crate) fn because(self, hint: impl Into<Cow<'static, str>>) -> Fault {
        Fault { code: self, hint: hint.into(), exit_code: None, observed_url: None }
    }
}

impl From<Code> for Fault {
    fn from(code: Code) -> Self {
        code.because(match code {
            Code::BrowserImageResultInvalid | Code::BrowserReadResultInvalid => {
                "The browser's answer was unusable, and was discarded. Try once more."
            }
            Code::BrowserReadFailed => "The browser could not read the page. Check the address, and try later.",
            Code::BrowserReadTimeout => "The read took over 30 seconds. Try later.",
            Code::BrowserReadUnavailable => "Ego did not run, or did not answer. The user can check it with `loopx reader --check`.",
            Code::SourceAddressNotPublic => "The host has an address that is not on the public internet, so it was not contacted. Do not look for another way to it.",
            Code::SourceContentTooLarge => "The response is over 4 MB. Look for a smaller page, or a part of this one.",
            Code::SourceContentTypeUnsupported => "Only HTML, plain text and Markdown are read. Look for the source in one of those forms.",
            Code::SourceFetchFailed => "The connection failed, or the response was broken. Check the address, and try later.",
            Code::SourceFetchTimeout => "The server or its page took over 30 seconds. Try later.",
            Code::SourceHttpStatus => "The server did not give the page. Check the address, and try later.",
            Code::SourceRedirectRefused => "The server redirected more than five times. Look for the source's final address.",
            Code::SourceSearchUnsupported => "The anonymous reader cannot search X, which takes a signed-in browser. Use another source.",
            Code::SourceContentNotReady => "The page showed no readable content in time. That does not prove it empty. Try later.",
            Code::SourceImageBoundsUnsupported => "The image is hidden, or has an edge outside 2 to 4,096 pixels.",
            Code::SourceImageIndexInvalid => "`index` is from 0 to 127, as `read_public_url` lists the images.",
            Code::SourceImageUnavailable => "The page has no image at that index, or it did not load.",
            Code::SourceOriginNotAuthorized => "The user has not allowed that origin. Do not look for another way to it.",
            Code::SourceReaderBusy => "Another read is under way, or a cancelled one is ending. Call again in up to 30 seconds.",
            Code::SourceReaderNotAgentOwned => "The user has control of the reader's space. Go on with other work; the next call works once it is handed back.",
            Code::SourceReaderNotConfigured => "The reader is not set up. The user can run `loopx reader --check`.",
            Code::SourceReaderPageLost => "The reader's tab was closed. The user can close its space in Ego, or restart the reader, to get a new one.",
            Code::SourceReaderSpaceUnavailable => "The reader's space in Ego could not be confirmed. Call again; if it lasts, the user can restart the reader.",
            Code::SourceSearchInputInvalid => "`query` is one line of 1 to 512 characters, and `max_posts` is from 1 to 20.",
            Code::SourceUrlChanged => "The page moved elsewhere, so nothing was read. Read `observed_url`, if there is one, only where it is the source and no login page.",
            Code::SourceUrlInvalid => "Give an HTTPS URL of up to 8,192 ASCII characters, without spaces, credentials or a port.",
        })
    }
}
