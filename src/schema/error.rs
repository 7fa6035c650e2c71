//! Why a JSON Schema is refused, and where in it.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use jsonschema::paths::Location;
use serde_json::Value;

use super::shape::PastLimit;
use crate::json::clip;

/// A JSON Schema is not valid, is past a limit, or has no value that fits it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid schema at #{pointer}: {reason}")]
#[non_exhaustive]
pub struct SchemaError {
    /// Where in the schema, as a JSON Pointer.
    pub pointer: String,
    /// What is wrong there.
    pub reason: String,
}

impl SchemaError {
    /// The `jsonschema` crate has refused to compile the schema.
    pub(super) fn invalid(source: &Value, error: &ValidationError<'_>) -> Self {
        let mut reason = clip(&error.to_string(), 300).into_owned();
        let mut pointer = error.instance_path().to_string();
        // Such an error names the target that it could not find, but not the `$ref` that led there.
        if let ValidationErrorKind::Referencing(_) = error.kind() {
            if let Some(location) = find_reference(source, &Location::new(), &reason) {
                pointer = location.to_string();
            }
            reason += "; a `$ref` must point into this schema, since files and the network are never read";
        }
        Self { pointer, reason }
    }

    pub(super) fn past_limit(limit: PastLimit) -> Self {
        Self {
            pointer: String::new(),
            reason: limit.to_string(),
        }
    }

    pub(super) fn misspelt_mark() -> Self {
        Self {
            pointer: String::new(),
            reason: r#"an `x-source` is misspelt; write "quoted" or "cited""#.into(),
        }
    }

    /// Nothing fits the required value that these field names lead to.
    pub(super) fn impossible_value(path: &[&str]) -> Self {
        let mut location = Location::new();
        for &name in path {
            location = location.join("properties").join(name);
        }
        Self {
            pointer: location.to_string(),
            reason: "no value can fit here, as where an `enum` is empty, so no answer could pass"
                .into(),
        }
    }
}

/// The first `$ref` whose target the message names. `here` is the location of `json`.
fn find_reference(json: &Value, here: &Location, message: &str) -> Option<Location> {
    match json {
        Value::Object(members) => {
            if let Some(Value::String(target)) = members.get("$ref")
                && names_target(message, target)
            {
                return Some(here.join("$ref"));
            }
            let mut members = members.iter();
            members.find_map(|(key, child)| find_reference(child, &here.join(key), message))
        }
        Value::Array(items) => {
            let mut items = items.iter().enumerate();
            items.find_map(|(index, child)| find_reference(child, &here.join(index), message))
        }
        _ => None,
    }
}

/// A message quotes `'other.json'` for `other.json#/a`, and `'/$defs/a'` for `#/$defs/a`.
fn names_target(message: &str, target: &str) -> bool {
    let name = match target.split_once('#') {
        Some(("", fragment)) => fragment,
        Some((document, _)) => document,
        None => target,
    };
    !name.is_empty() && message.contains(&format!("{name}'"))
}
