//! The requests that the server refuses itself. No refusal repeats what was sent.

use hyper::StatusCode;
use hyper::header::{ALLOW, HeaderValue, WWW_AUTHENTICATE};
use serde::Serialize;

use super::MOST_BODY_BYTES;
use super::response::{self, Response};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Host,
    Origin,
    Token,
    UnknownPath,
    UnknownOperation,
    Method { allowed: &'static str },
    RepeatedKey,
    QueryInPost,
    MediaType,
    LargeBody,
    SlowBody,
    BrokenBody,
    NotJson { line: usize, column: usize },
    NotAnObject,
    Panic,
}

#[derive(Serialize)]
struct Body {
    ok: bool,
    error_code: &'static str,
    error: String,
    hint: &'static str,
}

impl Refusal {
    pub(super) fn response(self) -> Response {
        let (status, error_code) = self.status_and_code();
        let body = Body { ok: false, error_code, error: self.cause(), hint: self.hint() };
        let mut response = response::json(status, &body);
        let (name, value) = match self {
            Self::Token => (WWW_AUTHENTICATE, "Bearer"),
            Self::Method { allowed } => (ALLOW, allowed),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }

    /// Programs match on the codes, so a name never changes.
    fn status_and_code(self) -> (StatusCode, &'static str) {
        match self {
            Self::Host => (StatusCode::FORBIDDEN, "host_not_allowed"),
            Self::Origin => (StatusCode::FORBIDDEN, "origin_not_allowed"),
            Self::Token => (StatusCode::UNAUTHORIZED, "token_required"),
            Self::UnknownPath | Self::UnknownOperation => {
                (StatusCode::NOT_FOUND, "route_not_found")
            }
            Self::Method { .. } => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::MediaType => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "json_required"),
            Self::LargeBody => (StatusCode::PAYLOAD_TOO_LARGE, "body_too_large"),
            Self::SlowBody => (StatusCode::REQUEST_TIMEOUT, "request_timeout"),
            Self::RepeatedKey
            | Self::QueryInPost
            | Self::BrokenBody
            | Self::NotJson { .. }
            | Self::NotAnObject => (StatusCode::BAD_REQUEST, "invalid_request"),
            Self::Panic => (StatusCode::INTERNAL_SERVER_ERROR, "internal_error"),
        }
    }

    fn cause(self) -> String {
        match self {
            Self::Host => "`Host` does not name this server".into(),
            Self::Origin => "the request comes from a page of another origin".into(),
            Self::Token => "the token is missing, or is not this server's".into(),
            Self::UnknownPath => "nothing is served at this path".into(),
            Self::UnknownOperation => "no operation has this name".into(),
            Self::Method { allowed } => format!("this path takes only {allowed}"),
            Self::RepeatedKey => "the query repeats a key that is not a list".into(),
            Self::QueryInPost => "a POST takes no query".into(),
            Self::MediaType => "the body is not declared as JSON".into(),
            Self::LargeBody => format!("the body is over {} KiB", MOST_BODY_BYTES / 1024),
            Self::SlowBody => "the body did not arrive in time".into(),
            Self::BrokenBody => "the body is cut short, or its chunks are malformed".into(),
            Self::NotJson { line, column } => {
                format!("the body is not JSON, at line {line}, column {column}")
            }
            Self::NotAnObject => "the body is not a JSON object".into(),
            Self::Panic => "the call ended on a fault in loopx".into(),
        }
    }

    fn hint(self) -> &'static str {
        match self {
            Self::Host | Self::Origin => "use the address that `loopx serve` printed",
            Self::Token => {
                "send `Authorization: Bearer TOKEN`, with the token that `loopx serve` printed at \
                 its latest start"
            }
            Self::UnknownPath | Self::UnknownOperation | Self::RepeatedKey => {
                "`GET /api` lists the operations and their arguments"
            }
            Self::Method { .. } => "GET reads; POST to `/api/NAME` previews or writes",
            Self::QueryInPost => "put every argument in the body",
            Self::MediaType => "send `Content-Type: application/json`",
            Self::LargeBody => "send a summary, or a pointer to the evidence",
            Self::SlowBody | Self::BrokenBody => "nothing was done; send the request again",
            Self::NotJson { .. } | Self::NotAnObject => {
                "send the arguments as one object, or `{}` for none"
            }
            Self::Panic => "see the server's stderr, and read the state before you try again",
        }
    }
}
