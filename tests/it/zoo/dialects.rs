//! What each vendor takes, written from its documentation and not from the crate's own table.

use std::collections::HashSet;

use formwork::Dialect::{self, Anthropic, Gemini, LlamaCpp, OpenAi, OpenAiCompatible, Vllm};
use serde_json::Value;

const EVERYWHERE: &str =
    "type properties required additionalProperties items anyOf enum $ref $defs title description";
const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";

fn further_keywords(dialect: Dialect) -> &'static str {
    match dialect {
        OpenAi => {
            "const minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern \
             format minItems maxItems"
        }
        Anthropic => "const pattern format minItems default",
        Gemini => "minimum maximum format minItems maxItems prefixItems",
        LlamaCpp => {
            "const minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern format \
             minItems maxItems"
        }
        Vllm => {
            "const minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern format \
             minItems maxItems prefixItems"
        }
        _ => "const",
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// Each reason why the vendor would refuse the schema, or fail to enforce a part of it.
pub fn violations(root: &Value, dialect: Dialect) -> Vec<String> {
    let mut found = Vec::new();
    if root["type"] != "object" || root.get("anyOf").is_some() {
        found.push("the root is no plain object".to_owned());
    }
    let mut waiting: Vec<_> = members(&root["$defs"])
        .chain([root])
        .map(|schema| (schema, 0))
        .collect();
    while let Some((schema, outer)) = waiting.pop() {
        let depth = outer + usize::from(is_of(schema, "object"));
        let rules = structure_rules(root, schema, dialect, depth)
            .into_iter()
            .chain(value_rules(schema, dialect));
        found.extend(
            rules
                .filter(|(_, is_broken)| *is_broken)
                .map(|(rule, _)| format!("{rule}: {schema}")),
        );
        waiting.extend(children(schema).map(|child| (child, depth)));
    }
    if matches!(dialect, Anthropic | Gemini) && recurs(root, |schema| children(schema).collect()) {
        found.push("recursion".to_owned());
    }
    if recurs(root, |schema| items(&schema["anyOf"]).collect()) {
        found.push("left recursion, which no grammar can have".to_owned());
    }
    found
}

fn structure_rules(
    root: &Value,
    schema: &Value,
    dialect: Dialect,
    depth: usize,
) -> Vec<(&'static str, bool)> {
    let has = |keyword: &str| schema.get(keyword).is_some();
    let keywords = || {
        schema
            .as_object()
            .into_iter()
            .flat_map(|schema| schema.keys())
    };
    let is_openai = matches!(dialect, OpenAi | OpenAiCompatible);
    let is_known =
        |keyword: &String| lists(EVERYWHERE, keyword) || lists(further_keywords(dialect), keyword);
    let required: HashSet<_> = items(&schema["required"]).flat_map(Value::as_str).collect();
    let is_open = is_of(schema, "object") && schema["additionalProperties"] != false;
    let may_stand_by_a_ref =
        |keyword: &String| keyword == "$ref" || (dialect == Anthropic && keyword == "description");
    vec![
        ("unknown keyword", !keywords().all(is_known)),
        (
            "no type",
            dialect != Vllm && !["type", "anyOf", "$ref"].into_iter().any(has),
        ),
        (
            "open object",
            is_open && (is_openai || dialect == Anthropic),
        ),
        (
            "optional property",
            is_openai && required.len() != members(&schema["properties"]).count(),
        ),
        (
            "required twice",
            required.len() != items(&schema["required"]).count(),
        ),
        (
            "required but undeclared",
            required
                .iter()
                .any(|name| schema["properties"].get(name).is_none()),
        ),
        (
            "anyOf with siblings",
            has("anyOf") && (has("type") || has("properties")),
        ),
        (
            "$ref with siblings",
            has("$ref") && !keywords().all(may_stand_by_a_ref),
        ),
        (
            "$ref to no definition",
            has("$ref") && definition(root, schema).is_none(),
        ),
        (
            "no items",
            is_of(schema, "array") && !has("items") && !has("prefixItems"),
        ),
        (
            "property named $ref",
            dialect == LlamaCpp && schema["properties"].get("$ref").is_some(),
        ),
        ("too deep", is_openai && depth > 10),
    ]
}

fn value_rules(schema: &Value, dialect: Dialect) -> Vec<(&'static str, bool)> {
    let has = |keyword: &str| schema.get(keyword).is_some();
    let pattern = schema["pattern"].as_str();
    let pattern_has = |parts: &[&str]| {
        pattern.is_some_and(|pattern| parts.iter().any(|part| pattern.contains(part)))
    };
    let is_known_format = |format: &str| match dialect {
        LlamaCpp => lists("date-time time date uuid", format),
        _ => lists(FORMATS, format) || (dialect == Anthropic && format == "uri"),
    };
    let is_listable = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) => false,
        Value::Bool(_) | Value::Null => dialect != Gemini,
        _ => true,
    };
    let is_bounded = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
        .into_iter()
        .any(has);
    let is_unanchored =
        pattern.is_some_and(|pattern| !pattern.starts_with('^') || !pattern.ends_with('$'));
    vec![
        (
            "unknown format",
            !schema["format"].as_str().is_none_or(is_known_format),
        ),
        (
            "enum of the wrong kind",
            !items(&schema["enum"]).all(is_listable),
        ),
        ("lookaround", pattern_has(&["(?=", "(?!", "(?<"])),
        (
            "backreference or boundary",
            dialect == Anthropic && pattern_has(&[r"\b", r"\1"]),
        ),
        (
            "minItems above 1",
            dialect == Anthropic && schema["minItems"].as_u64() > Some(1),
        ),
        (
            "large maxItems",
            dialect == Gemini && schema["maxItems"].as_u64() > Some(100),
        ),
        (
            "bound on a float",
            dialect == LlamaCpp && is_bounded && !is_of(schema, "integer"),
        ),
        (
            "pattern that is no grammar",
            dialect == LlamaCpp && (is_unanchored || pattern_has(&[r"\d"])),
        ),
        (
            "length beside a pattern or format",
            dialect == Vllm
                && (has("pattern") || has("format"))
                && (has("minLength") || has("maxLength")),
        ),
    ]
}

/// Whether some definition leads back to itself by way of `inner`.
fn recurs(root: &Value, inner: fn(&Value) -> Vec<&Value>) -> bool {
    members(&root["$defs"]).any(|start| {
        let (mut waiting, mut seen) = (inner(start), HashSet::new());
        while let Some(schema) = waiting.pop() {
            if std::ptr::eq(schema, start) {
                return true;
            }
            if seen.insert(std::ptr::from_ref(schema)) {
                waiting.extend(inner(schema).into_iter().chain(definition(root, schema)));
            }
        }
        false
    })
}

fn definition<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root["$defs"].get(schema["$ref"].as_str()?.strip_prefix("#/$defs/")?)
}

fn children(schema: &Value) -> impl Iterator<Item = &Value> {
    members(&schema["properties"])
        .chain(items(&schema["anyOf"]))
        .chain(items(&schema["prefixItems"]))
        .chain(schema.get("items"))
        .chain(
            schema
                .get("additionalProperties")
                .filter(|others| others.is_object()),
        )
}

fn is_of(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || items(&schema["type"]).any(|one| one == kind)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn members(object: &Value) -> impl Iterator<Item = &Value> {
    object
        .as_object()
        .into_iter()
        .flat_map(|object| object.values())
}
