//! Each host's list of skills, read into one form. A reader gives `None` for any other output.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Default)]
pub(super) struct Answer {
    pub(super) loaded: Vec<Listed>,
    /// The real folders that the host names but does not load, each with its reason.
    pub(super) refused: Vec<(PathBuf, String)>,
    pub(super) distrusts_project: bool,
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
    // A plugin may print lines of its own around the list.
    let lines = stdout.match_indices('\n').map(|(index, _)| index + 1);
    let skills = [0].into_iter().chain(lines).find_map(|start| {
        let rest = Some(&stdout[start..]).filter(|rest| rest.starts_with('['))?;
        Vec::<Skill>::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()
    })?;
    let mut answer = Answer::default();
    for Skill { name, location } in skills {
        answer.add(name, &location, true);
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
