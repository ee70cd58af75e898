//! Reading through the user's Ego browser, in a space of this process's own.

use std::path::PathBuf;

use crate::{Code, Job, Origins, Provider, Reading, Result};

/// The `LOOPX_EGO_READ_*` variables, as the operator wrote them; `None` where one is absent.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// With a leading `~` expanded.
    pub bin: Option<PathBuf>,
    pub task_space: Option<String>,
    pub page: Option<String>,
}

/// One line of `loopx reader --check`.
#[derive(Clone, Debug)]
pub struct Finding {
    /// `ego_command`, `task_space`, `page` or `ego_answers`.
    pub id: &'static str,
    /// What is so; or what is wrong, and the next step.
    pub verdict: Result<String, (String, String)>,
}

pub struct Ego(Settings);

impl Ego {
    /// Runs nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self(settings)
    }

    /// Judges each setting, and asks Ego for its list of spaces. It opens no page and makes no space.
    pub fn diagnose(&self) -> Vec<Finding> {
        Vec::new()
    }
}

impl Provider for Ego {
    fn check(&self) -> Result<()> {
        Err(Code::SourceReaderNotConfigured.into())
    }

    fn read(&self, _: &Job, _: &Origins) -> Result<Reading> {
        Err(Code::SourceReaderNotConfigured.into())
    }
}
