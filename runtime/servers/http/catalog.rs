//! `GET /api`: what can be called, and what the operator allowed.

use loopx_lifecycle::facade::{Facade, Grant, OPERATIONS, Operation, WriteClass};
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Serialize)]
pub(super) struct Catalog {
    ok: bool,
    writes_allowed: bool,
    user_decisions_allowed: bool,
    operations: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    kind: Kind,
    write_class: Option<WriteClass>,
    preview_only: bool,
    summary: &'static str,
    cli_command: String,
    schema: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Read,
    Write,
}

impl Catalog {
    pub(super) fn of(facade: &Facade) -> Self {
        let entry = |operation: &Operation| Entry {
            name: operation.name,
            kind: operation.write.map_or(Kind::Read, |_| Kind::Write),
            write_class: operation.write.map(|write| write.class),
            preview_only: operation.write.is_some() && facade.only_reads(operation),
            summary: operation.summary,
            cli_command: format!("loopx {}", operation.words.join(" ")),
            schema: operation.schema(),
        };
        Self {
            ok: true,
            writes_allowed: facade.authority().writes != Grant::No,
            user_decisions_allowed: facade.authority().user_decisions,
            operations: OPERATIONS.iter().map(entry).collect(),
        }
    }
}
