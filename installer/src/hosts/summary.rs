//! What a `SKILL.md` says of its skill, and what the skill costs of a model's context.

use std::io::Read;
use std::path::Path;

use loopx_manifests::skill_file::{self, FILE_NAME, FRONT_MATTER_LIMIT, SkillFile};
use serde::Serialize;
use serde_json::Value;

/// The estimate that Codex uses too.
const BYTES_PER_TOKEN: u64 = 4;

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub description: Option<String>,
    /// The version that the author declares.
    pub version: Option<String>,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Its name and description, which are in every chat.
    pub listed: u64,
    /// Its `SKILL.md`, once the skill is used.
    pub loaded: u64,
}

impl Summary {
    /// Empty for a skill that cannot be read.
    pub(crate) fn of_folder(folder: &Path) -> Self {
        let path = folder.join(FILE_NAME);
        let size = fs_err::metadata(&path).map_or(0, |found| found.len());
        read_head(&path).map(|file| Self::of(&file, size)).unwrap_or_default()
    }

    pub(crate) fn of(file: &SkillFile, size: u64) -> Self {
        let fields = if file.text.contains("version:") { file.fields() } else { Value::Null };
        let version =
            [&fields["metadata"]["version"], &fields["version"]].into_iter().find_map(|value| {
                match value {
                    Value::String(text) => Some(text.clone()),
                    Value::Number(number) => Some(number.to_string()),
                    _ => None,
                }
            });
        let listed: usize =
            [&file.name, &file.description].into_iter().flatten().map(String::len).sum();
        let [listed, loaded] = [listed as u64, size].map(|it| it.div_ceil(BYTES_PER_TOKEN));
        Self { description: file.description.clone(), version, tokens: Tokens { listed, loaded } }
    }
}

/// The front matter of the `SKILL.md` at `file`, and the start of its text.
pub(crate) fn read_head(file: &Path) -> Result<SkillFile, String> {
    const HEAD: usize = 2 * FRONT_MATTER_LIMIT;
    let mut head = Vec::new();
    loopx_platform::open(file)
        .and_then(|file| file.take(HEAD as u64).read_to_end(&mut head))
        .map_err(|error| error.to_string())?;
    let read = match skill_file::read(&head) {
        // The cut may fall inside a character.
        Err(_) if head.len() == HEAD => skill_file::read(String::from_utf8_lossy(&head).as_bytes()),
        read => read,
    };
    read.map_err(|unusable| unusable.to_string())
}
