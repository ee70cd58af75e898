//! A `SKILL.md` against the specification of skills, and against what each host refuses.

use std::collections::BTreeSet;
use std::path::Path;

use loopx_manifests::skill_file::{self, Repair, SkillFile};
use loopx_manifests::{SkillId, text_of};
use serde_json::Value;

use super::Remark;
use super::Severity::{Error, Warning};
use crate::error::closest;
use crate::hosts::{Flaw, HOSTS, flaws_of};
use crate::tree::read_stored;

const SPEC_KEYS: [&str; 6] =
    ["allowed-tools", "compatibility", "description", "license", "metadata", "name"];
/// The keys that Claude Code, OpenClaw, Hermes or Cursor add.
const HOST_KEYS: &str = "agent argument-hint arguments author background command-arg-mode command-dispatch \
    command-tool context disable-model-invocation disallowed-tools effort homepage hooks model paths \
    platforms shell user-invocable version when_to_use";
const COMPATIBILITY_LIMIT: usize = 500;
/// The specification advises no more.
const LINES: usize = 500;

/// `real` is the real path of the skill's folder.
pub(super) fn check(path: &Path, real: &Path) -> Vec<Remark> {
    let bytes = read_stored(path).map_err(|error| error.to_string());
    let file = bytes
        .as_ref()
        .map_err(Clone::clone)
        .and_then(|it| skill_file::read(it).map_err(|it| it.to_string()));
    let mut remarks = Vec::new();
    for it in flaws_of(path, file.as_ref()) {
        let (severity, rule, advice) = match it.flaw {
            Flaw::BareReturns | Flaw::ByteOrderMark | Flaw::Encoding => {
                (Error, "encoding", "; save it as plain UTF-8 with LF or CRLF")
            }
            Flaw::FileName => (Error, "file-name", "; name it `SKILL.md`"),
            Flaw::Linked | Flaw::LinkedFolder => {
                (Error, "file-name", "; put the file itself there")
            }
            Flaw::FrontMatter | Flaw::LeadingBlanks | Flaw::LooseYaml => {
                (Error, "front-matter", "")
            }
            Flaw::LongDescription | Flaw::NoDescription => (Error, "description", ""),
            Flaw::LongName | Flaw::NoName | Flaw::SpacedName => (Error, "name", ""),
            Flaw::NonAsciiName => (Warning, "name", ""),
        };
        let refused_by =
            HOSTS.iter().filter(|host| host.rejects(it.flaw)).map(|host| host.id).collect();
        let message = format!("the file {}{advice}", it.words);
        remarks.push(Remark { refused_by, ..Remark::new(path, it.line, severity, rule, message) });
    }
    let Ok(file) = file else { return remarks };
    check_fields(&file, real, |line, severity, rule, message| {
        remarks.push(Remark::new(path, line, severity, rule, message))
    });
    if file.repairs.contains(&Repair::LeadingBlanks) {
        let text = text_of(bytes.as_deref().unwrap_or_default()).unwrap_or_default();
        let blank = text.lines().take_while(|line| line.trim().is_empty()).count();
        remarks.iter_mut().filter(|it| it.line > 1).for_each(|it| it.line += blank);
    }
    remarks
}

fn check_fields(
    file: &SkillFile,
    real: &Path,
    mut note: impl FnMut(usize, super::Severity, &'static str, String),
) {
    let (fields, mut seen) = (file.fields(), BTreeSet::new());
    let known = || SPEC_KEYS.into_iter().chain(HOST_KEYS.split(' '));
    let folder = real.file_name().unwrap_or_default().to_string_lossy();
    for (line, key) in file.keys() {
        if !seen.insert(key) {
            note(line, Error, "front-matter", format!("`{key}` stands twice"));
            continue;
        }
        match (key, &fields[key], file.name.as_deref()) {
            ("name", _, Some(name)) if name.contains(' ') || name.chars().count() > 64 => {}
            ("name", _, Some(name)) if name.parse::<SkillId>().is_err() => {
                let message =
                    "a `name` has only lowercase letters, digits and single hyphens between them";
                note(line, Error, "name", message.into());
            }
            ("name", _, Some(name)) if !is_spelled_alike(&folder, name) => {
                note(
                    line,
                    Error,
                    "name",
                    format!("the `name` is `{name}`, but its folder is `{folder}`"),
                );
            }
            ("compatibility", value, _)
                if value.as_str().is_none_or(|it| it.chars().count() > COMPATIBILITY_LIMIT) =>
            {
                let message = format!(
                    "`compatibility` must be a text of at most {COMPATIBILITY_LIMIT} characters"
                );
                note(line, Error, "value", message);
            }
            ("metadata", value, _) if !value.is_object() && !value.is_null() => {
                note(
                    line,
                    Warning,
                    "value",
                    "`metadata` should hold keys, each with a value".into(),
                );
            }
            ("disable-model-invocation" | "user-invocable", value, _) if !is_switch(value) => {
                note(line, Warning, "value", format!("`{key}` should be `true` or `false`"));
            }
            _ if known().any(|it| it == key) => {}
            _ => match closest(key, known()) {
                Some(meant) => note(
                    line,
                    Error,
                    "key",
                    format!("no agent reads `{key}`; did you mean `{meant}`?"),
                ),
                None => note(
                    line,
                    Warning,
                    "key",
                    format!("`{key}` is no key that loopx knows; your own belong under `metadata`"),
                ),
            },
        }
    }
    if file.text.lines().count() > LINES {
        let message =
            format!("the file has over {LINES} lines; move details into files that it links to");
        note(LINES + 1, Warning, "length", message);
    }
}

/// macOS may list a folder's accents apart from their letters.
fn is_spelled_alike(folder: &str, name: &str) -> bool {
    folder == name
        || !folder.is_ascii()
            && SkillId::from_any_name(folder).is_some_and(|it| it.as_str() == name)
}

fn is_switch(value: &Value) -> bool {
    value.is_boolean() || value == "true" || value == "false"
}
