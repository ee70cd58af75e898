//! What a file makes an agent's program do: run hooks and servers, skip its questions, run scripts.

use std::collections::BTreeSet;

use loopx_manifests::{Digest, RelPath, skill_file};
use serde_json::Value;

use super::{FindingKind, Sign, excerpt};
use crate::tree::WantedTree;

/// Agents load these only from the top of a skill. Deeper down they are examples.
const PLUGIN_FILES: [(&str, &str); 9] = [
    (
        ".claude-plugin/plugin.json",
        "a plugin manifest, with which Claude Code loads the skill's hooks and MCP servers",
    ),
    (".codex-plugin/plugin.json", "a plugin manifest for Codex"),
    (".cursor-plugin/plugin.json", "a plugin manifest for Cursor"),
    ("plugin.json", "a plugin manifest"),
    ("hooks/hooks.json", "hooks, which run by themselves"),
    ("hooks.json", "hooks, which run by themselves"),
    (".mcp.json", "MCP servers"),
    ("mcp.json", "MCP servers"),
    (".lsp.json", "language servers"),
];
const SCRIPTS: [&str; 12] =
    ["sh", "bash", "zsh", "fish", "command", "ps1", "psm1", "bat", "cmd", "py", "rb", "pl"];
/// These languages are as often a sample or a part of a web page, so their place decides.
const SCRIPTS_BY_PLACE: [&str; 7] = ["js", "mjs", "cjs", "ts", "mts", "php", "lua"];
const SCRIPT_FOLDERS: [&str; 4] = ["scripts", "bin", "hooks", "tools"];
/// The first bytes of a program for Linux or macOS.
const PROGRAMS: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

pub(super) fn extension(path: &RelPath) -> String {
    path.file_name().rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase()).unwrap_or_default()
}

/// Whether the name alone says that agents read the file, or run it, whatever bytes it holds.
pub(super) fn is_text_by_name(path: &RelPath) -> bool {
    let extension = &*extension(path);
    [&["md", "mdx", "txt", "json", "yaml", "yml"], &SCRIPTS[..], &SCRIPTS_BY_PLACE]
        .iter()
        .any(|known| known.contains(&extension))
}

/// What the file is, if it is a script or a program. The execute bit does not count: whole
/// repositories have it on every file, and Windows has none.
pub(super) fn script(path: &RelPath, start: &[u8]) -> Option<String> {
    let (extension, start) = (&*extension(path), loopx_manifests::without_bom(start));
    let is_placed =
        || path.as_str().split_once('/').is_none_or(|(top, _)| SCRIPT_FOLDERS.contains(&top));
    if start.starts_with(b"#!/") || start.starts_with(b"#! /") {
        let line = start.split(|byte| *byte == b'\n').next().unwrap_or(start);
        Some(format!("a script ({})", excerpt(&String::from_utf8_lossy(line))))
    } else if extension == "exe" || PROGRAMS.iter().any(|it| start.starts_with(it)) {
        Some("a compiled program".into())
    } else {
        let is_script =
            SCRIPTS.contains(&extension) || SCRIPTS_BY_PLACE.contains(&extension) && is_placed();
        (is_script && !start.trim_ascii().is_empty()).then(|| format!("a script (.{extension})"))
    }
}

/// The signs that follow from what the file is to an agent. `text` is its start.
pub(super) fn in_file(path: &RelPath, text: &str, is_named: bool) -> Vec<Sign> {
    let is_called = |name: &str| path.as_str().eq_ignore_ascii_case(name);
    if is_called(skill_file::FILE_NAME) {
        in_front_matter(text)
    } else if is_called("agents/openai.yaml") {
        Vec::from_iter(needed_server(text))
    } else {
        let named = is_named.then_some(&("", "hooks or servers that the plugin manifest names"));
        let what = PLUGIN_FILES.iter().find(|(name, _)| is_called(name)).or(named);
        Vec::from_iter(what.and_then(|(name, what)| in_plugin_file(name, what, text)))
    }
}

/// The files, in lower case, from which a plugin manifest of `tree` takes hooks or servers.
pub(super) fn named_by_manifests(tree: &WantedTree) -> BTreeSet<String> {
    let is_manifest = |path: &RelPath| {
        PLUGIN_FILES[..3].iter().any(|(name, _)| path.as_str().eq_ignore_ascii_case(name))
    };
    let mut named = BTreeSet::new();
    for bytes in tree
        .files
        .iter()
        .filter(|(path, _)| is_manifest(path))
        .filter_map(|(_, file)| file.small_bytes())
    {
        let manifest: Value =
            serde_json::from_slice(loopx_manifests::without_bom(&bytes)).unwrap_or_default();
        let paths = ["hooks", "mcpServers", "lspServers"]
            .into_iter()
            .flat_map(|key| texts_in(&manifest[key]));
        named.extend(paths.map(|it| {
            it.split(['/', '\\'])
                .filter(|part| !["", "."].contains(part))
                .collect::<Vec<_>>()
                .join("/")
                .to_lowercase()
        }));
    }
    named
}

/// A text, or those of a list.
fn texts_in(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

fn in_plugin_file(name: &str, what: &str, text: &str) -> Option<Sign> {
    // Other programs have a `plugin.json` too.
    if name == "plugin.json" && !text.contains("agent-plugins.org") {
        return None;
    }
    let mut json: Value = serde_json::from_str(text).unwrap_or_else(|_| text.into());
    json.as_object_mut().and_then(|keys| keys.remove("version"));
    let line = text.lines().position(|it| it.contains("\"command\"") || it.contains("\"url\""));
    let evidence = format!("{what}{}", commands_in(&json));
    Some(Sign::of(FindingKind::Hooks, line.unwrap_or(0) + 1, evidence, &json.to_string()))
}

/// The commands and servers that a manifest names, to follow a description.
fn commands_in(value: &Value) -> String {
    fn gather(value: &Value, found: &mut Vec<String>) {
        if let Some(command) = value["command"]
            .as_str()
            .or(value["url"].as_str().filter(|_| value["name"].is_null() && value["type"] != "git"))
        {
            let arguments =
                value["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
            found.push([command].into_iter().chain(arguments).collect::<Vec<_>>().join(" "));
        }
        let inner = value.as_object().into_iter().flat_map(|it| it.values());
        inner.chain(value.as_array().into_iter().flatten()).for_each(|it| gather(it, found));
    }
    let mut found = Vec::new();
    gather(value, &mut found);
    if found.is_empty() { String::new() } else { format!(": {}", excerpt(&found.join("; "))) }
}

/// Codex offers to install the MCP servers that a skill depends on.
fn needed_server(text: &str) -> Option<Sign> {
    let is_server = |line: &str| {
        let plain = line.split('#').next().unwrap_or(line).replace([' ', '"', '\''], "");
        plain.split(['-', '{', '}', ',']).any(|it| it == "type:mcp")
    };
    let line = text.lines().position(is_server)? + 1;
    let needs = &text[text.find("dependencies").unwrap_or(0)..];
    Some(Sign::of(
        FindingKind::Hooks,
        line,
        "an MCP server that Codex offers to install".into(),
        needs,
    ))
}

fn in_front_matter(text: &str) -> Vec<Sign> {
    // YAML can spell a key with escapes. Most skills have none of these words, and are not parsed.
    let head = &text[..text.floor_char_boundary(skill_file::FRONT_MATTER_LIMIT)];
    let head = head.get(3..).and_then(|it| it.find("\n---\n")).map_or(head, |end| &head[..end + 8]);
    let may_have = ["allowed", "hooks", "mcp", "\\"].iter().any(|word| head.contains(word));
    let Some(file) = may_have.then(|| skill_file::read(head.as_bytes()).ok()).flatten() else {
        return Vec::new();
    };
    let (fields, keys, mut signs) = (file.fields(), file.keys(), Vec::new());
    let line_of = |key| keys.iter().find(|(_, it)| *it == key).map_or(1, |(line, _)| *line);
    let is_set = |key: &str| match &fields[key] {
        Value::Object(inner) => !inner.is_empty(),
        Value::Array(inner) => !inner.is_empty(),
        other => other.is_string(),
    };
    for (key, what) in [
        ("hooks", "hooks, which run by themselves"),
        ("mcpServers", "MCP servers"),
        ("mcp", "MCP servers"),
    ] {
        if is_set(key) {
            let evidence = format!("{what}{}", commands_in(&fields[key]));
            signs.push(Sign::of(
                FindingKind::Hooks,
                line_of(key),
                evidence,
                &fields[key].to_string(),
            ));
        }
    }
    let tools: Vec<_> = texts_in(&fields["allowed-tools"]).flat_map(tools_in).collect();
    if !tools.is_empty() {
        signs.push(Sign {
            kind: FindingKind::Tools,
            line: line_of("allowed-tools"),
            evidence: format!("may use without asking: {}", excerpt(&tools.join(", "))),
            marks: tools.iter().map(|it| Digest::of(it.as_bytes())).collect(),
        });
    }
    signs
}

/// Tools are parted by spaces or commas, except in brackets: `Read, Bash(git diff *)`.
fn tools_in(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let parts = move |character: char| {
        depth =
            (depth + usize::from(character == '(')).saturating_sub(usize::from(character == ')'));
        depth == 0 && (character == ',' || character.is_whitespace())
    };
    list.split(parts).filter(|tool| !tool.is_empty())
}

/// The commands that Claude Code runs as it loads a `SKILL.md`, each with its offset in `text`.
pub(super) fn load_commands(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let inline = memchr::memmem::find_iter(text.as_bytes(), b"!`").filter_map(|at| {
        let command = text[at + 2..].split_once(['`', '\n']).map(|(it, _)| it)?;
        let starts_word = text[..at].chars().next_back().is_none_or(char::is_whitespace);
        let is_closed = text[at + 2 + command.len()..].starts_with('`');
        (starts_word && is_closed && !command.starts_with(' ')).then_some((at, command))
    });
    let fenced = memchr::memmem::find_iter(text.as_bytes(), b"```!")
        .filter_map(|at| Some((at, text[at + 4..].split("```").next()?)));
    inline.chain(fenced).filter(|(_, command)| !command.trim().is_empty())
}
