//! The operator's settings, and what each must be.

use std::path::PathBuf;

use super::space::SpaceId;
use crate::{Code, Fault};

/// The `LOOPX_EGO_READ_*` variables, as the operator wrote them; `None` where one is absent.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Ego's command, with a leading `~` expanded.
    pub bin: Option<PathBuf>,
    pub task_space: Option<String>,
    pub page: Option<String>,
}

/// What is wrong with a setting. It never quotes the value, since the agent reads it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BadSetting {
    pub(super) cause: &'static str,
    pub(super) advice: &'static str,
}

impl From<BadSetting> for Fault {
    fn from(BadSetting { cause, advice }: BadSetting) -> Self {
        Code::SourceReaderNotConfigured.because(format!("{cause}. The user can {advice}."))
    }
}

impl Settings {
    /// Ego's command, with links resolved as they are now.
    pub(super) fn program(&self) -> Result<PathBuf, BadSetting> {
        let flaw =
            |cause| BadSetting { cause, advice: "set it to the absolute path of `ego-browser`" };
        let path = self.bin.as_ref().ok_or(flaw("`LOOPX_EGO_READ_BIN` is not set"))?;
        if !path.is_absolute() {
            return Err(flaw("`LOOPX_EGO_READ_BIN` is a relative path"));
        }
        let program = loopx_platform::resolve(path).ok().filter(|program| program.is_file());
        let program = program.ok_or(flaw("`LOOPX_EGO_READ_BIN` leads to no file"))?;
        let kind = program.extension().unwrap_or_default();
        if kind.eq_ignore_ascii_case("cmd") || kind.eq_ignore_ascii_case("bat") {
            return Err(BadSetting {
                cause: "`LOOPX_EGO_READ_BIN` is a batch file, which cannot pass a script on",
                advice: "set it to the program that the batch file starts",
            });
        }
        Ok(program)
    }

    /// The space that the operator reserved; `None` for `auto`.
    pub(super) fn fixed_space(&self) -> Result<Option<SpaceId>, BadSetting> {
        let flaw = |cause| BadSetting {
            cause,
            advice: "set it to `auto`, or to the number of a space that is kept for this reader",
        };
        let text =
            self.task_space.as_ref().ok_or(flaw("`LOOPX_EGO_READ_TASK_SPACE` is not set"))?;
        let text = text.trim();
        if text == "auto" {
            return Ok(None);
        }
        // As Python reads an integer.
        let digits = text.strip_prefix('+').unwrap_or(text);
        let number = digits.split('_').all(is_digits).then(|| digits.replace('_', ""));
        let id = number.and_then(|number| number.parse::<u64>().ok()?.try_into().ok());
        id.map(Some)
            .ok_or(flaw("`LOOPX_EGO_READ_TASK_SPACE` is neither `auto` nor a positive integer"))
    }

    pub(super) fn label(&self) -> Result<&str, BadSetting> {
        let flaw = |cause| BadSetting { cause, advice: "set it to `p1`, or remove it" };
        let label = self.page.as_deref().unwrap_or("p1");
        if !label
            .strip_prefix('p')
            .is_some_and(|number| is_digits(number) && !number.starts_with('0'))
        {
            Err(flaw("`LOOPX_EGO_READ_PAGE` is not a label such as `p1` or `p2`"))
        } else if label != "p1" && self.fixed_space() == Ok(None) {
            Err(flaw("`LOOPX_EGO_READ_PAGE` is not `p1`, the only page of an `auto` space"))
        } else {
            Ok(label)
        }
    }
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::{Settings, SpaceId};

    fn settings(space: &str, page: &str) -> Settings {
        Settings { bin: None, task_space: Some(space.into()), page: Some(page.into()) }
    }

    #[test]
    fn a_space_is_auto_or_a_positive_integer() {
        assert_eq!(settings("auto", "p1").fixed_space(), Ok(None));
        assert_eq!(settings(" +1_0 ", "p1").fixed_space(), Ok(Some(SpaceId(10))));
        for space in ["", "0", "-1", "++1", "1__0", "_1", "1.0", "AUTO", "9007199254740992"] {
            assert!(settings(space, "p1").fixed_space().is_err(), "{space}");
        }
    }

    #[test]
    fn only_a_fixed_space_has_other_pages() {
        assert_eq!(settings("7", "p20").label(), Ok("p20"));
        for (space, page) in [("auto", "p2"), ("7", "p0"), ("7", "p"), ("7", ""), ("7", "p1\n")] {
            assert!(settings(space, page).label().is_err(), "{space} {page}");
        }
    }
}
