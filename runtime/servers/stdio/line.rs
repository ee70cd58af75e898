//! One line of a client's input, and the JSON-RPC in it. No error repeats it, as it may be private.

use std::io::{self, BufRead};

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use serde::Deserialize;
use serde_json::Value;

const LONGEST_LINE: usize = 1 << 20;

pub(super) fn invalid(cause: impl Into<String>) -> ErrorData {
    ErrorData::invalid_request(cause.into(), None)
}

#[derive(Default)]
pub(super) struct Line {
    /// The line, cut short at [`LONGEST_LINE`].
    bytes: Vec<u8>,
    is_too_long: bool,
    outline: Outline,
}

impl Line {
    pub(super) fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut line = Self::default();
        for byte in io::Read::bytes(input) {
            let byte = byte?;
            if byte == b'\n' {
                return Ok(Some(line));
            }
            line.outline.push(byte);
            if line.bytes.len() < LONGEST_LINE {
                line.bytes.push(byte);
            } else {
                line.is_too_long = true;
            }
        }
        Ok(Some(line).filter(|line| !line.bytes.is_empty()))
    }

    pub(super) fn id(&self) -> Option<RequestId> {
        self.outline.id()
    }

    /// `None` for a blank line.
    pub(super) fn json(&self) -> Result<Option<Value>, ErrorData> {
        if self.is_too_long {
            return Err(invalid(format!("the message is over {LONGEST_LINE} bytes: send less")));
        }
        let unreadable = |cause| {
            ErrorData::parse_error(format!("{cause}: send one JSON-RPC message a line"), None)
        };
        let text = str::from_utf8(&self.bytes)
            .map_err(|_| unreadable("the line is not UTF-8".to_owned()))?;
        // PowerShell may start a pipe with a byte order mark.
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if text.is_empty() {
            return Ok(None);
        }
        serde_json::from_str(text)
            .map(Some)
            .map_err(|error| unreadable(format!("the line is not JSON ({error})")))
    }
}

/// `None` for a reply.
pub(super) fn message(value: &Value) -> Result<Option<ClientJsonRpcMessage>, ErrorData> {
    let has = |key| value.get(key).is_some();
    if !has("method") && (has("result") || has("error")) {
        return Ok(None);
    }
    match ClientJsonRpcMessage::deserialize(value) {
        Ok(request @ JsonRpcMessage::Request(_)) => Ok(Some(request)),
        // A request with a bad `id` would parse as a notification.
        Ok(notice @ JsonRpcMessage::Notification(_)) if !has("id") => Ok(Some(notice)),
        _ => Err(invalid(
            "a request is an object with `jsonrpc` \"2.0\", a string or an integer as `id`, \
                 a string as `method`, and an object as any `params`",
        )),
    }
}

/// A line with its nested values emptied, such as `{"params":{},"id":7}`. It gives the `id` of a
/// call that cannot be read, whose client would otherwise wait: some write the `id` last.
#[derive(Default)]
struct Outline {
    bytes: Vec<u8>,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Outline {
    const LONGEST: usize = 4096;

    fn push(&mut self, byte: u8) {
        let before = self.depth;
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.is_escaped = byte == b'\\',
            b'{' | b'[' => self.depth = before.saturating_add(1),
            b'}' | b']' => self.depth = before.saturating_sub(1),
            _ if byte.is_ascii_whitespace() => return,
            _ => {}
        }
        if before.min(self.depth) <= 1 && self.bytes.len() < Self::LONGEST {
            self.bytes.push(byte);
        }
    }

    fn id(&self) -> Option<RequestId> {
        let outline: Value = serde_json::from_slice(&self.bytes).ok()?;
        RequestId::deserialize(outline.get("id")?).ok()
    }
}
