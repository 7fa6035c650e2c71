//! Replies that are mended, and replies that must not be.

mod coercing;
mod doubts;
mod fidelity;
mod finding;
mod growth;
mod limits;
mod partial;
mod problems;
mod prompt;
mod properties;
mod reading;
mod typed;

use formwork::Schema;
use serde_json::{Map, Value, json};

fn schema(source: Value) -> Schema {
    Schema::from_value(source).unwrap()
}

/// An object whose fields are required unless their name ends in `?`. A string stands for that
/// type.
fn object(fields: Value) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, shape) in fields.as_object().unwrap() {
        properties.insert(name.trim_end_matches('?').into(), expand(shape.clone()));
        if !name.ends_with('?') {
            required.push(name);
        }
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn list(of: impl Into<Value>) -> Value {
    json!({"type": "array", "items": expand(of.into())})
}

/// `{"type": "string"}` for `"string"`. Any other schema stays as it is.
fn expand(of: Value) -> Value {
    if of.is_string() {
        json!({"type": of})
    } else {
        of
    }
}

/// Each reply gives this value, and reports a repair.
#[track_caller]
fn mends(source: &Value, replies: &[&str], expected: Value) {
    let schema = schema(source.clone());
    for reply in replies {
        let parsed = schema
            .parse(reply)
            .unwrap_or_else(|problems| panic!("{reply}\nwas refused: {problems}"));
        assert_eq!(parsed.value, expected, "{reply}");
        assert!(!parsed.repairs.is_empty(), "{reply}\nreported no repair");
    }
}

/// Each reply gives just what serde_json reads, and reports no repair.
#[track_caller]
fn keeps(source: &Value, replies: &[&str]) {
    let schema = schema(source.clone());
    for reply in replies {
        let parsed = schema
            .parse(reply)
            .unwrap_or_else(|problems| panic!("{reply}\nwas refused: {problems}"));
        let expected: Value = serde_json::from_str(reply).unwrap();
        assert_eq!(parsed.value, expected, "{reply}");
        assert_eq!(parsed.repairs, [], "{reply}");
    }
}

#[track_caller]
fn refuses(source: &Value, replies: &[&str]) {
    let schema = schema(source.clone());
    for reply in replies {
        if let Ok(parsed) = schema.parse(reply) {
            panic!("{reply}\nwas accepted as {}", parsed.value);
        }
    }
}
