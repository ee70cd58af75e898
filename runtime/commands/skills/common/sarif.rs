//! An audit as SARIF 2.1.0, which code scanning services take.

use std::path::Path;

use loopx_installer::audit::{Finding, FindingKind};
use loopx_installer::skills::{Audit, Audited};
use serde_json::{Value, json};
use url::Url;

/// The rule for a source that the policy refuses.
const SOURCE_RULE: &str = "source";

fn meaning(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::HiddenText => "Characters that an agent reads and a person does not see",
        FindingKind::Hooks => {
            "A plugin manifest, hooks or MCP servers, which run without a request"
        }
        FindingKind::RemoteCode => "A download that is handed to a shell",
        FindingKind::Tools => "Tools that the agent may use without asking",
        _ => "A script or a program",
    }
}

/// Paths start from `top` where they lie in it.
pub(crate) fn of(audit: &Audit, top: &Path, lock_file: Option<&Path>) -> Value {
    let result = |rule: &str, level: &str, text: &str, path: &Path, line: usize| {
        let place =
            json!({"artifactLocation": {"uri": uri(path, top)}, "region": {"startLine": line}});
        // Braces and square brackets would be a placeholder and a link.
        let text =
            text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]");
        json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
    };
    let of_finding = |skill: &Audited, Finding { kind, file, line, evidence, .. }: &Finding| {
        let fails =
            audit.denials.iter().any(|it| it.digest == skill.digest && it.kinds.contains(kind));
        let is_mild = [FindingKind::Scripts, FindingKind::Tools].contains(kind);
        let level = if fails {
            "error"
        } else if is_mild {
            "note"
        } else {
            "warning"
        };
        result(kind.name(), level, evidence, &file.under(&skill.path), *line)
    };
    let findings =
        audit.skills.iter().flat_map(|skill| skill.findings.iter().map(|it| of_finding(skill, it)));
    let violations = audit.violations.iter().map(|it| {
        let path = lock_file.unwrap_or(Path::new(loopx_manifests::lockfile::FILE_NAME));
        result(SOURCE_RULE, "error", &format!("{}: {}", it.skill, it.message), path, 1)
    });
    let rules = FindingKind::ALL.map(|kind| (kind.name(), meaning(kind))).into_iter();
    let rules =
        rules.chain([(SOURCE_RULE, "A source that the policy does not allow, or wants pinned")]);
    let rules: Vec<_> =
        rules.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "loopx", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": findings.chain(violations).collect::<Vec<_>>(),
        }],
    })
}

fn uri(path: &Path, top: &Path) -> String {
    let whole = top.join(path);
    let address = Url::from_file_path(&whole).map(String::from).unwrap_or_default();
    let base = Url::from_directory_path(top).map(String::from).unwrap_or_default();
    // A URL may hold these characters, and a URI may not. A colon would end a scheme.
    let strict = |text: &str, more: &str| {
        text.chars()
            .map(|it| {
                if "[]|^".contains(it) || more.contains(it) {
                    format!("%{:02X}", u32::from(it))
                } else {
                    it.into()
                }
            })
            .collect()
    };
    address.strip_prefix(&base).map_or_else(|| strict(&address, ""), |inner| strict(inner, ":"))
}
