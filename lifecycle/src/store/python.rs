//! The registries of the Python LoopX, which are only ever read.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{State, project};

/// A goal that such a registry lists.
pub(crate) struct PythonGoal {
    pub(crate) id: String,
    pub(crate) entry: Value,
    /// The folder of its project.
    pub(crate) repo: PathBuf,
    /// Where that program keeps its todos and runs.
    pub(crate) runtime_root: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Registry {
    common_runtime_root: Option<PathBuf>,
    goals: Vec<Value>,
}

impl State<'_> {
    /// The goals in the registries at and above the caller's folder, then in the user's own.
    pub(crate) fn python_goals(&self) -> Vec<PythonGoal> {
        let main = self.here.map(project::identify);
        let tops = self.here.into_iter().flat_map(Path::ancestors).chain(main.as_deref());
        let of_projects = tops.map(|top| (top.join(".loopx").join("registry.json"), Some(top)));
        let roots = self
            .location
            .python_folders
            .iter()
            .map(PathBuf::as_path)
            .chain(self.location.database.parent());
        let mut goals = Vec::<PythonGoal>::new();
        for (path, top) in
            of_projects.chain(roots.map(|root| (root.join("registry.global.json"), None)))
        {
            let bytes =
                path.is_file().then(|| fs_err::read(&path).ok()).flatten().unwrap_or_default();
            let Ok(registry) =
                serde_json::from_slice::<Registry>(loopx_manifests::without_bom(&bytes))
            else {
                continue;
            };
            for entry in registry.goals {
                let Some(id) =
                    entry["id"].as_str().filter(|id| goals.iter().all(|it| it.id != *id))
                else {
                    continue;
                };
                // A project's own registry moves along with it.
                let repo = top
                    .or(entry["repo"].as_str().map(Path::new))
                    .map(Path::to_owned)
                    .unwrap_or_default();
                let runtime_root = registry.common_runtime_root.clone().or(self
                    .location
                    .python_folders
                    .first()
                    .cloned());
                goals.push(PythonGoal { id: id.to_owned(), repo, runtime_root, entry });
            }
        }
        goals
    }

    /// Those of [`Self::python_goals`] that belong to the caller's project.
    pub(crate) fn python_goals_here(&self) -> Vec<PythonGoal> {
        let mut goals = self.python_goals();
        let is_here = |repo: &Path| {
            repo.is_absolute()
                && self.here.is_some_and(|here| project::contains(&project::identify(repo), here))
        };
        goals.retain(|goal| is_here(&goal.repo));
        goals
    }
}
