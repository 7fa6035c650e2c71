//! Small pieces of JSON Schema.
//!
//! A subschema is moved into its parent. `json!` would copy it, once for each level above it.

use serde_json::{Map, Value, json};

use crate::schema::lower::{JSON_TEXT, NO_VALUE};

/// An object that takes no keys but its fields.
#[derive(Default)]
pub(super) struct ClosedObject {
    properties: Map<String, Value>,
    required: Vec<Value>,
}

impl ClosedObject {
    pub fn with_field(name: &str, schema: Value) -> Self {
        let mut object = Self::default();
        object.add_required(name, schema);
        object
    }

    pub fn add_required(&mut self, name: &str, schema: Value) {
        self.required.push(name.into());
        self.add_optional(name, schema);
    }

    pub fn add_optional(&mut self, name: &str, schema: Value) {
        self.properties.insert(name.into(), schema);
    }
}

impl From<ClosedObject> for Value {
    fn from(object: ClosedObject) -> Self {
        Self::from_iter([
            ("type", Self::from("object")),
            ("properties", object.properties.into()),
            ("required", object.required.into()),
            ("additionalProperties", false.into()),
        ])
    }
}

pub(super) fn of_type(json_type: &str) -> Value {
    json!({"type": json_type})
}

pub(super) fn enumeration(json_type: &str, values: Value) -> Value {
    Value::from_iter([("type", json_type.into()), ("enum", values)])
}

pub(super) fn array(items: Value) -> Value {
    Value::from_iter([("type", "array".into()), ("items", items)])
}

pub(super) fn json_text(description: &str) -> Value {
    let text = json!({"type": "string", "description": description});
    ClosedObject::with_field(JSON_TEXT, text).into()
}

pub(super) fn no_value(choices: &[&str], description: &str) -> Value {
    let choice = json!({"type": "string", "enum": choices, "description": description});
    ClosedObject::with_field(NO_VALUE, choice).into()
}

/// The shortest schema for any one of the branches.
pub(super) fn any_of(mut branches: Vec<Value>) -> Value {
    match &mut branches[..] {
        [] => return of_type("null"),
        [only] => return only.take(),
        [first, last] if is_null(last) => {
            if is_scalar(first) {
                first["type"] = json!([first["type"], "null"]);
                return first.take();
            }
            if let Some(Value::Array(inner_branches)) = first.get_mut("anyOf") {
                inner_branches.push(last.take());
                return first.take();
            }
        }
        _ => {}
    }
    Value::from_iter([("anyOf", branches)])
}

/// Whether it is `{"type": "null"}`, with not even a description.
fn is_null(schema: &Value) -> bool {
    schema["type"] == "null" && schema.as_object().is_some_and(|all| all.len() == 1)
}

/// Whether `"null"` can join its `type`. An `enum` would still refuse null.
fn is_scalar(schema: &Value) -> bool {
    let json_type = schema["type"].as_str().unwrap_or_default();
    matches!(json_type, "string" | "number" | "integer" | "boolean") && schema.get("enum").is_none()
}

/// Puts the words ahead of whatever description the schema has.
pub(super) fn describe(schema: &mut Value, words: &str) {
    let description = &mut schema["description"];
    *description = match description.as_str() {
        Some(own) if own != words => format!("{words}\n{own}").into(),
        _ => words.into(),
    };
}
