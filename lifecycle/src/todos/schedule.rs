//! The times that a todo takes, as people write them.

use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::text::text_schema;
use crate::{Error, Result};

/// Lets JSON give the type as a string, which is parsed as its flag's value is.
macro_rules! parsed_from_text {
    ($name:ident, $description:literal) => {
        text_schema!($name, "type": "string", "description": $description);

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }
    };
}

/// The time between a monitor's observations, such as `30m`: from a second to a year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Cadence(pub(crate) u32);

parsed_from_text!(Cadence, "A span, as in `30m`.");

impl FromStr for Cadence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const DAY: u32 = 24 * 60 * 60;
        let text = text.trim();
        let seconds = match text.strip_suffix('d').and_then(|days| days.parse::<u32>().ok()) {
            Some(days) => days.checked_mul(DAY),
            None => text.parse().ok().and_then(|t: SignedDuration| t.as_secs().try_into().ok()),
        };
        seconds.filter(|seconds| (1..=366 * DAY).contains(seconds)).map(Self).ok_or_else(|| {
            Error::invalid("that is not a cadence")
                .advise("give from a second to a year, as in `45s`, `30m`, `1h30m` or `7d`")
        })
    }
}

/// An RFC 3339 time. Its error does not repeat the text, which may be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Moment(pub Timestamp);

parsed_from_text!(Moment, "A time, as in `2030-01-31T09:00:00Z`.");

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.trim().parse().map(Self).map_err(|_| {
            Error::invalid("that is not a time with an offset")
                .advise("write it as in `2030-01-31T09:00:00Z`")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Cadence;

    #[test]
    fn a_cadence_is_a_second_to_a_year_with_its_unit() {
        for (text, seconds) in [("1s", 1), ("30m", 1800), ("1h30m", 5400), ("7d", 604_800)] {
            assert_eq!(text.parse::<Cadence>().unwrap(), Cadence(seconds));
        }
        for text in ["", "30", "0m", "-5m", "10ms", "367d", "4294967295d", "d", "often"] {
            assert!(text.parse::<Cadence>().is_err(), "{text}");
        }
    }
}
