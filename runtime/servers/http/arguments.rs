//! A call's arguments, from a query or from a body. The facade judges them.

use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use loopx_lifecycle::facade::Operation;
use serde_json::{Map, Value};
use tokio::time::timeout;
use url::form_urlencoded;

use super::MOST_BODY_BYTES;
use super::access::only;
use super::refusal::Refusal;

pub(super) fn from_query(
    operation: &Operation,
    query: &str,
) -> Result<Map<String, Value>, Refusal> {
    let schema = Value::Object(operation.schema());
    let mut arguments = Map::new();
    for (name, text) in form_urlencoded::parse(query.as_bytes()) {
        let property = &schema["properties"][&*name];
        if property["type"] == "array" {
            if let Value::Array(items) = arguments.entry(name).or_insert(Value::Array(Vec::new())) {
                items.push(typed(&property["items"], &text));
            }
        } else if arguments.insert(name.into_owned(), typed(property, &text)).is_some() {
            return Err(Refusal::RepeatedKey);
        }
    }
    Ok(arguments)
}

/// Text that is not of its type stays text, and the facade then says what it expected.
fn typed(schema: &Value, text: &str) -> Value {
    let parsed = match schema["type"].as_str() {
        Some("boolean") => text.parse().ok().map(Value::Bool),
        Some("integer" | "number") => text.parse().ok().map(Value::Number),
        _ => None,
    };
    parsed.unwrap_or_else(|| text.into())
}

pub(super) async fn from_body(
    head: &Parts,
    body: Incoming,
    patience: Duration,
) -> Result<Map<String, Value>, Refusal> {
    // If the query were ignored, `?dry_run=true` would really write.
    if head.uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Refusal::QueryInPost);
    }
    let media_type = only(head, CONTENT_TYPE).and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Refusal::MediaType);
    }
    if body.size_hint().lower() > MOST_BODY_BYTES as u64 {
        return Err(Refusal::LargeBody);
    }
    let bytes = match timeout(patience, Limited::new(body, MOST_BODY_BYTES).collect()).await {
        Ok(Ok(collected)) => collected.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(Refusal::LargeBody),
        Ok(Err(_)) => return Err(Refusal::BrokenBody),
        Err(_) => return Err(Refusal::SlowBody),
    };
    match serde_json::from_slice(&bytes) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(_) => Err(Refusal::NotAnObject),
        Err(error) => Err(Refusal::NotJson { line: error.line(), column: error.column() }),
    }
}

#[cfg(test)]
mod tests {
    use loopx_lifecycle::facade::Operation;
    use serde_json::{Value, json};

    #[test]
    fn a_query_is_typed_by_the_schema() {
        let query = "todo_id=12&ttl_seconds=12&dry_run=true&write_scopes=a+b&write_scopes=%26";
        let arguments = super::from_query(Operation::find("task_lease_acquire").unwrap(), query);
        assert_eq!(
            Value::Object(arguments.unwrap()),
            json!({"todo_id": "12", "ttl_seconds": 12, "dry_run": true, "write_scopes": ["a b", "&"]})
        );
    }
}
