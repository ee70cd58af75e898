//! Names that are checked once, where they enter.

pub(crate) mod boundary;

use std::cell::Cell;

use crate::{Error, Result};

thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "it is, but not as Windows expands it")]
    static IS_LOADING: Cell<bool> = const { Cell::new(false) };
}

/// Reads stored records without checking their text again. A later release may refuse more, and
/// must still open what an earlier one accepted.
pub(crate) fn loading<T>(read: impl FnOnce() -> T) -> T {
    IS_LOADING.set(true);
    let value = read();
    IS_LOADING.set(false);
    value
}

pub(crate) fn is_loading() -> bool {
    IS_LOADING.get()
}

/// Gives a type that is written as a string its JSON Schema.
macro_rules! text_schema {
    ($name:ident, $($schema:tt)*) => {
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ $($schema)* })
            }
        }
    };
}
pub(crate) use text_schema;

/// A string type that `$check` admits.
macro_rules! checked_text {
    ($(#[$meta:meta])* $name:ident, $check:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = crate::Error;

            fn try_from(text: String) -> crate::Result<Self> {
                if crate::text::is_loading() { Ok(Self(text)) } else { $check(&text).map(|()| Self(text)) }
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                text.trim().to_owned().try_into()
            }
        }

        crate::text::text_schema!($name, "type": "string");

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
pub(crate) use checked_text;

checked_text!(GoalId, |text| token(text, "a goal id", "._-"));
checked_text!(AgentId, |text| token(text, "an agent id", "._-:@"));
checked_text!(TodoId, |text| token(text, "a todo id", "_-"));
checked_text!(
    /// A short key: an action, a target, a capability, a gate, a turn.
    Label,
    |text| token(text, "a label", "._-:@/#+=")
);

fn token(text: &str, what: &str, marks: &str) -> Result<()> {
    let is_valid = text.chars().count() <= 200
        && text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || marks.contains(c));
    if !text.trim().is_empty() {
        boundary::check(text)?;
    }
    if is_valid {
        return Ok(());
    }
    let rule =
        format!("use up to 200 letters, digits and `{marks}`, starting with a letter or digit");
    Err(Error::invalid(format_args!("`{text}` is not {what}")).advise(rule))
}
