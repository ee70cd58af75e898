//! Each host's list of skills, read into one form. A reader gives `None` for any other output.

use std::path::{Path, PathBuf};

use loopx_manifests::skill_file::FILE_NAME;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::hosts::ScannedRoot;

#[derive(Debug, Default)]
pub(super) struct Answer {
    pub(super) loaded: Vec<Listed>,
    /// The real folders that the host names but does not load, each with its reason.
    pub(super) refused: Vec<(PathBuf, String)>,
    pub(super) distrusts_project: bool,
    /// The folder that the host takes for the project, where that is another one.
    pub(super) workspace: Option<PathBuf>,
}

#[derive(Debug)]
pub(super) struct Listed {
    pub(super) name: String,
    pub(super) whence: Whence,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Whence {
    /// The skill's folder, with every link resolved.
    Folder(PathBuf),
    /// Claude Code tells only the scope. A folder's name is an alias if it is not the skill's.
    Scope { is_personal: bool, aliases: Vec<String> },
    /// OpenClaw tells only the root. Of two skills with one name there, it takes the last.
    Root(PathBuf),
    /// The skill is built into the host, or comes from a plugin.
    Elsewhere,
}

const DISABLED: &str = "it is disabled in the agent's settings";

impl Answer {
    fn add(&mut self, name: String, file: &Path, is_enabled: bool) {
        if !is_enabled {
            return self.refused.push((real_folder(file), DISABLED.into()));
        }
        let whence =
            if file.is_absolute() { Whence::Folder(real_folder(file)) } else { Whence::Elsewhere };
        self.loaded.push(Listed { name, whence });
    }
}

fn real_folder(file: &Path) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    loopx_platform::resolve(folder).unwrap_or_else(|_| folder.to_owned())
}

pub(super) fn codex(reply: &Value) -> Option<Answer> {
    #[derive(Deserialize)]
    struct Listing {
        skills: Vec<Skill>,
        #[serde(default)]
        errors: Vec<Refusal>,
    }
    #[derive(Deserialize)]
    struct Skill {
        name: String,
        path: PathBuf,
        enabled: Option<bool>,
    }
    #[derive(Deserialize)]
    struct Refusal {
        path: PathBuf,
        message: String,
    }
    let listing = Listing::deserialize(reply.pointer("/result/data/0")?).ok()?;
    let mut answer = Answer::default();
    for Skill { name, path, enabled } in listing.skills {
        answer.add(name, &path, enabled != Some(false));
    }
    for Refusal { path, message } in listing.errors {
        answer.refused.push((real_folder(&path), format!("the agent says: {message}")));
    }
    Some(answer)
}

pub(super) fn claude_code(reply: &Value) -> Option<Answer> {
    #[derive(Deserialize)]
    struct Command {
        name: String,
        source: Option<String>,
        #[serde(default)]
        aliases: Vec<String>,
    }
    let commands = Vec::deserialize(reply.pointer("/response/response/commands")?).ok()?;
    let listed = |Command { name, source, aliases }| {
        let whence = match source.as_deref() {
            Some("user") => Whence::Scope { is_personal: true, aliases },
            Some("project") => Whence::Scope { is_personal: false, aliases },
            _ => Whence::Elsewhere,
        };
        Listed { name, whence }
    };
    Some(Answer { loaded: commands.into_iter().map(listed).collect(), ..Answer::default() })
}

pub(super) fn opencode(stdout: &str) -> Option<Answer> {
    #[derive(Deserialize)]
    struct Skill {
        name: String,
        location: PathBuf,
    }
    let skills: Vec<Skill> = json_in(stdout, '[')?;
    let mut answer = Answer::default();
    for Skill { name, location } in skills {
        answer.add(name, &location, true);
    }
    Some(answer)
}

/// The JSON that starts a line with `first`. A plugin may print lines of its own around it.
fn json_in<T: DeserializeOwned>(stdout: &str, first: char) -> Option<T> {
    let lines = stdout.match_indices('\n').map(|(index, _)| index + 1);
    [0].into_iter().chain(lines).find_map(|start| {
        let rest = Some(&stdout[start..]).filter(|rest| rest.starts_with(first))?;
        T::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()
    })
}

/// `folder` is where it was started.
pub(super) fn copilot(stdout: &str, stderr: &str, folder: &Path) -> Option<Answer> {
    #[derive(Deserialize)]
    struct Skill {
        name: String,
        path: PathBuf,
        enabled: bool,
    }
    let mut answer = Answer::default();
    for Skill { name, path, enabled } in json_in::<Vec<_>>(stdout, '[')? {
        answer.add(name, &path.join(FILE_NAME), enabled);
    }
    let refusals = stderr.lines().filter_map(|it| it.trim().strip_prefix("\u{2022} "));
    for (path, cause) in refusals.filter_map(|it| it.split_once(&format!("{FILE_NAME}: "))) {
        let file = folder.join(path).join(FILE_NAME);
        answer.refused.push((real_folder(&file), format!("the agent says: {cause}")));
    }
    Some(answer)
}

pub(super) fn qwen(reply: &Value) -> Option<Answer> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Skill {
        name: String,
        status: String,
        #[serde(default)]
        installed_path: PathBuf,
    }
    let (result, mut answer) = (&reply["result"], Answer::default());
    let skills =
        Vec::deserialize(&result["skills"]).ok().filter(|_| result["initialized"] == true)?;
    for Skill { name, status, installed_path } in skills {
        answer.add(name, &installed_path, status != "disabled");
    }
    Some(answer)
}

/// `roots` are those that it searches, in the order of its rules.
pub(super) fn openclaw(stdout: &str, roots: &[ScannedRoot]) -> Option<Answer> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Listing {
        workspace_dir: PathBuf,
        skills: Vec<Skill>,
    }
    #[derive(Deserialize)]
    struct Skill {
        name: String,
        source: String,
        eligible: bool,
        disabled: bool,
    }
    let Listing { workspace_dir, skills } = json_in(stdout, '{')?;
    let of_scope = |is_personal, index| {
        roots.iter().filter(|it| it.is_personal == is_personal).nth(index).map(|it| &it.path)
    };
    // Its settings may name a workspace, which wins over the one that we name.
    let is_here = of_scope(false, 0).map(|it| real_folder(it))
        == Some(real_folder(&workspace_dir.join("skills")));
    let mut answer = Answer { workspace: (!is_here).then_some(workspace_dir), ..Answer::default() };
    for Skill { name, source, eligible, disabled } in skills {
        let root = match &*source {
            "agents-skills-personal" => of_scope(true, 0),
            "openclaw-managed" => of_scope(true, 1),
            "openclaw-workspace" if is_here => of_scope(false, 0),
            "agents-skills-project" if is_here => of_scope(false, 1),
            _ => None,
        };
        let cause = if disabled { DISABLED } else { "the agent lacks something that it requires" };
        match root {
            _ if eligible => {
                let whence = root.cloned().map_or(Whence::Elsewhere, Whence::Root);
                answer.loaded.push(Listed { name, whence });
            }
            Some(root) => {
                answer.refused.push((real_folder(&root.join(name).join(FILE_NAME)), cause.into()));
            }
            None => {}
        }
    }
    Some(answer)
}

pub(super) fn gemini(stdout: &str, stderr: &str) -> Option<Answer> {
    let mut answer =
        Answer { distrusts_project: stderr.contains("untrusted folder"), ..Answer::default() };
    let (mut heading, mut is_listing) = (None, stdout.contains("No skills discovered"));
    for line in stdout.lines() {
        // The lines of a description may look like a heading, so the first one counts.
        if heading.is_none() {
            let with = |mark, is_enabled| Some((line.split_once(mark)?.0, is_enabled));
            heading = with(" [Enabled]", true).or(with(" [Disabled]", false));
        } else if let Some(file) = line.strip_prefix("  Location:") {
            let (name, is_enabled) = heading.take()?;
            answer.add(name.to_owned(), Path::new(file.trim()), is_enabled);
            is_listing = true;
        }
    }
    (is_listing && heading.is_none()).then_some(answer)
}
