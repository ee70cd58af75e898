//! Ids, labels and free text, which are checked once, when a request brings them in.

pub(crate) mod boundary;
pub(crate) mod stored;

use loopx_manifests::checked_name;

use crate::{Error, Result};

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

/// Adds to each [`checked_name`] what requests and stored records need of it.
macro_rules! text_types {
    ($($(#[$meta:meta])* $name:ident: $check:expr;)*) => {$(
        checked_name!(
            $(#[$meta])* #[derive(PartialOrd, Ord)] $name,
            error: Error, tidy: str::trim, check: $check
        );
        text_schema!($name, "type": "string");

        impl stored::Unchecked for $name {
            type Raw = String;

            fn unchecked(text: String) -> Self {
                Self(text)
            }
        }
    )*};
}

text_types! {
    GoalId: |text| token(text, "a goal id", "._-");
    AgentId: |text| token(text, "an agent id", "._-:@");
    TodoId: |text| token(text, "a todo id", "_-");
    /// A short key: an action, a target, a capability, a gate, a turn.
    Label: |text| token(text, "a label", "._-:@/#+=");
    /// Text that may be shown to anyone who can read the goal.
    PublicText: boundary::check;
}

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
