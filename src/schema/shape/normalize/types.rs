//! The JSON types and values that a set of subschemas allows.

use jsonschema::JsonType;
use serde_json::Value;

use crate::schema::shape::keywords::Keywords;
use crate::schema::shape::subschema::Subschema;

/// In the order that a union of them is written in.
const ALL: [JsonType; 7] = [
    JsonType::Object,
    JsonType::Array,
    JsonType::String,
    JsonType::Number,
    JsonType::Integer,
    JsonType::Boolean,
    JsonType::Null,
];

/// The types that every `type` allows, or `None` if no subschema has a `type`.
pub(super) fn stated(subschemas: &[Subschema<'_>]) -> Option<Vec<JsonType>> {
    let mut allowed = None;
    for subschema in subschemas {
        if let Some(stated) = subschema.get("type") {
            let types = allowed.get_or_insert_with(|| ALL.to_vec());
            types.retain(|&json_type| allows(stated, json_type));
        }
    }
    let mut allowed = allowed?;
    // Numbers include the integers, which so need no branch of their own.
    if allowed.contains(&JsonType::Number) {
        allowed.retain(|&json_type| json_type != JsonType::Integer);
    }
    Some(allowed)
}

/// Whether a `type`, such as `"number"` or `["number", "null"]`, allows values of this type.
fn allows(stated: &Value, json_type: JsonType) -> bool {
    let names = match stated {
        Value::Array(names) => names,
        name => std::slice::from_ref(name),
    };
    names.iter().any(|name| {
        name == json_type.as_str() || (name == "number" && json_type == JsonType::Integer)
    })
}

/// The types that the keywords suggest where none is stated: an object for `{"properties": ..}`.
pub(super) fn inferred(subschemas: &[Subschema<'_>]) -> Vec<JsonType> {
    use JsonType::{Array, Number, Object, String};

    let mut types = vec![Object, Array, String, Number];
    types.retain(|&json_type| {
        let keywords = Keywords::of(json_type);
        let mut hints = keywords.structural.iter().chain(keywords.simple);
        hints.any(|keyword| subschemas.iter().any(|subschema| subschema.has(keyword)))
    });
    types
}

/// The values that every `enum` and `const` allows, and that are of the `stated` types. It is
/// `None` if no subschema has an `enum` or a `const`.
pub(super) fn listed_values(
    subschemas: &[Subschema<'_>],
    stated: Option<&[JsonType]>,
) -> Option<Vec<Value>> {
    let mut lists = Vec::new();
    for subschema in subschemas {
        if let Some(value) = subschema.get("const") {
            lists.push(std::slice::from_ref(value));
        }
        if let Some(Value::Array(values)) = subschema.get("enum") {
            lists.push(values);
        }
    }
    let (first, others) = lists.split_first()?;
    let allowed = first
        .iter()
        .filter(|value| stated.is_none_or(|types| has_type(value, types)))
        .filter(|value| others.iter().all(|list| list.contains(value)));
    Some(allowed.cloned().collect())
}

fn has_type(value: &Value, types: &[JsonType]) -> bool {
    let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    types.contains(&JsonType::from(value)) || (is_integer && types.contains(&JsonType::Integer))
}

/// Whether this is how schemars describes `rust_decimal::Decimal` and `bigdecimal::BigDecimal`.
/// Only the pattern gives them away.
pub(super) fn is_decimal(subschemas: &[Subschema<'_>]) -> bool {
    says(subschemas, "pattern", r"^-?\d+(\.\d+)?([eE]\d+)?$")
        && stated(subschemas).is_some_and(|types| types.contains(&JsonType::Number))
}

/// Whether any subschema has this text under this keyword.
pub(super) fn says(subschemas: &[Subschema<'_>], keyword: &str, text: &str) -> bool {
    let mut values = subschemas.iter().filter_map(|one| one.get(keyword));
    values.any(|value| value == text)
}
