//! Which skills a host finds: worked out from its rules, and by asking the host itself.

mod answer;
mod ask;
mod compare;

use std::collections::BTreeMap;
use std::path::PathBuf;

use loopx_manifests::SkillId;
use loopx_manifests::skill_file::FILE_NAME;

pub use ask::{Question, Unanswered};
pub use compare::{SkillReadback, State};

use super::scan::{self, Route, Skill};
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
    let answer = question.ask(roots)?;
    let mut skills = scan::scan(question.scan, roots);
    add_missing(&mut skills, wanted);
    Ok(compare::compare(question.scan, &skills, &answer))
}

/// Adds what the lock files want and the scan did not find.
fn add_missing(skills: &mut Vec<Skill>, wanted: &[Wanted]) {
    for Wanted { id, real_copy, served_at, is_personal } in wanted {
        let real = loopx_platform::resolve(served_at).unwrap_or_else(|_| served_at.clone());
        if skills.iter().any(|skill| skill.real == real) {
            continue;
        }
        let sync = if *is_personal { "loopx skills sync --global" } else { "loopx skills sync" };
        let obstacle = if served_at.join(FILE_NAME).is_file() {
            "the agent does not search there when it starts in this folder".to_owned()
        } else if real_copy.join(FILE_NAME).is_file() {
            format!("the link or copy for this agent is missing; run `{sync}`")
        } else {
            format!("it is in the lock file but not installed; run `{sync}`")
        };
        skills.push(Skill {
            name: id.to_string(),
            real,
            routes: vec![Route { folder: served_at.clone(), is_personal: *is_personal }],
            obstacle: Some(obstacle),
            ..Skill::default()
        });
    }
}
