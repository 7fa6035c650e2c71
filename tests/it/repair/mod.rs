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
use serde_json::{Value, json};

fn schema(source: Value) -> Schema {
    Schema::from_value(source).unwrap()
}

/// An object whose fields are required unless their name ends in `?`. A string stands for that type.
fn object(fields: Value) -> Value {
    let fields = fields.as_object().unwrap();
    let properties: Value = fields
        .iter()
        .map(|(name, of)| (name.trim_end_matches('?'), typed(of.clone())))
        .collect();
    json!({"type": "object", "properties": properties, "required": fields.keys().filter(|name| !name.ends_with('?')).collect::<Vec<_>>()})
}

fn list(of: impl Into<Value>) -> Value {
    json!({"type": "array", "items": typed(of.into())})
}

fn typed(of: Value) -> Value {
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

#[track_caller]
fn keeps(source: &Value, replies: &[&str]) {
    let schema = schema(source.clone());
    for reply in replies {
        let parsed = schema
            .parse(reply)
            .unwrap_or_else(|problems| panic!("{reply}\nwas refused: {problems}"));
        assert_eq!(
            (parsed.value, parsed.repairs),
            (serde_json::from_str(reply).unwrap(), Vec::new()),
            "{reply}"
        );
    }
}

#[track_caller]
fn refuses(source: &Value, replies: &[&str]) {
    let schema = schema(source.clone());
    let accepted: Vec<_> = replies
        .iter()
        .filter_map(|reply| {
            Some(format!(
                "{reply}\n  gave {}",
                schema.parse(reply).ok()?.value
            ))
        })
        .collect();
    assert!(accepted.is_empty(), "{}", accepted.join("\n"));
}
