//! Which skills a host finds: worked out from its rules, and by asking the host itself.

mod answer;
mod ask;
mod compare;
mod scan;

use std::collections::BTreeMap;
use std::path::PathBuf;

use loopx_manifests::SkillId;

pub use ask::{Question, Unanswered};
pub use compare::{SkillReadback, State};

use super::{Host, ScannedRoot};

/// A skill that the lock file wants a host to load.
#[derive(Debug)]
pub struct Wanted {
    pub(crate) id: SkillId,
    pub(crate) real_copy: PathBuf,
    /// Where the host is to find it: the real copy, a link or a managed copy.
    pub(crate) served_at: PathBuf,
    pub(crate) is_personal: bool,
}

/// Each name that several folders in `roots` offer to `host`, with those folders.
pub fn duplicate_names(host: &Host, roots: &[PathBuf]) -> BTreeMap<String, Vec<PathBuf>> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    let Some(rules) = host.scan else { return folders };
    let roots: Vec<_> =
        roots.iter().map(|path| ScannedRoot { path: path.clone(), is_personal: true }).collect();
    for skill in scan::scan(rules, &roots).iter().filter(|skill| skill.obstacle.is_none()) {
        folders.entry(skill.name.clone()).or_default().push(skill.folder().to_owned());
    }
    folders.retain(|_, found| found.len() > 1);
    folders
}

/// Starts the host, and compares its answer with what is in `roots` and what is `wanted`.
pub fn read_back(
    question: &Question<'_>,
    roots: &[ScannedRoot],
    wanted: &[Wanted],
) -> Result<Vec<SkillReadback>, Unanswered> {
    let answer = question.ask()?;
    let mut skills = scan::scan(question.scan, roots);
    scan::add_missing(&mut skills, wanted);
    Ok(compare::compare(question.scan, &skills, &answer))
}
