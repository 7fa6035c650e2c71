//! Whether Ollama can make a grammar of a schema.
//!
//! It writes the grammar into a buffer of a size that it guesses from the schema's. A longer
//! grammar is cut off, fails to load, and takes the model's process with it.

use serde_json::Value;

use crate::schema::WireSchema;

/// The rules for strings, numbers, dates and the like.
const BUILT_IN_RULES: usize = 2500;

pub fn is_safe(schema: &WireSchema) -> bool {
    // A schema that is not strict is in no dialect, and may hold a pattern such as `\d` that fails
    // to load.
    if !schema.is_strict() {
        return false;
    }
    let buffer = (4 * schema.text().len()).clamp(32 << 10, 1 << 20);
    BUILT_IN_RULES + size(schema.as_value(), "root".len()) < buffer
}

/// A generous guess at the bytes of a schema's rules.
///
/// A rule is named after its whole path, as in `order-lines-item-price-kv`, so `name` is that long.
fn size(schema: &Value, name: usize) -> usize {
    let has_other_members = schema["additionalProperties"].is_object();

    let mut bytes = name + 40;
    for (key, property) in members(schema, "properties") {
        let name = name + 1 + key.len();
        bytes += 3 * name + 2 * key.len() + 50 + size(property, name);
        if !list(schema, "required")
            .iter()
            .any(|required| required == key)
        {
            // A rule for all that may follow it.
            bytes += 5 * name + 60;
        }
        if has_other_members {
            // Other keys are told from this one letter by letter.
            bytes += 30 * key.len();
        }
    }
    for (key, definition) in members(schema, "$defs") {
        bytes += size(definition, "ref-defs-".len() + key.len());
    }
    let inner = ["items", "additionalProperties"]
        .iter()
        .filter_map(|keyword| schema.get(keyword));
    for child in list(schema, "anyOf")
        .iter()
        .chain(inner)
        .filter(|child| child.is_object())
    {
        let name = name + "-additional-value".len();
        bytes += 3 * name + size(child, name);
    }
    if let Some(reference) = schema["$ref"].as_str() {
        bytes += 2 * reference.len();
    }
    if !list(schema, "type").is_empty() {
        // Each type is a rule of its own.
        bytes += 2 * name;
    }
    for value in list(schema, "enum") {
        bytes += 2 * value.to_string().len() + 8;
    }
    // A range of integers is spelled out digit by digit.
    for keyword in ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"] {
        if let Some(bound) = schema.get(keyword) {
            bytes += 100 * bound.to_string().len();
        }
    }
    if let Some(pattern) = schema["pattern"].as_str() {
        bytes += 4 * pattern.len() + pattern.matches('{').count() * 2 * name;
    }
    bytes
}

fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

fn members<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    schema[keyword].as_object().into_iter().flatten()
}
