//! What a command did to a place.

use std::path::PathBuf;

use serde::Serialize;

use super::review::Review;
use crate::ownership::report;
use crate::{Error, Root, SkillReport};

#[derive(Clone, Debug, Serialize)]
pub struct Changes {
    pub skills_dir: PathBuf,
    pub skills: Vec<SkillReport>,
    /// The links and copies in the hosts' own roots that changed, or had to stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub host_entries: Vec<SkillReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lock_changed: bool,
}

impl Changes {
    pub(crate) fn new(root: &Root, mut skills: Vec<SkillReport>) -> Self {
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            skills_dir: root.path().to_owned(),
            skills,
            host_entries: Vec::new(),
            lock_file: None,
            lock_changed: false,
        }
    }

    /// The failure to report where a skill had to stay as it was.
    pub fn problem(&self) -> Option<Error> {
        report::preserved(self.skills.iter().chain(&self.host_entries))
    }
}

/// What a command that installs skills did, and for whom.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Delivered<T> {
    #[serde(flatten)]
    pub report: T,
    /// The hosts of this machine that have one of those skills now.
    pub hosts: Vec<&'static str>,
    #[serde(flatten)]
    pub review: Review,
}
