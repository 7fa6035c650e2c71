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
    let definitions = members(&root["$defs"]).chain([root]);
    let mut waiting: Vec<_> = definitions.map(|schema| (schema, 0)).collect();
    while let Some((schema, enclosing_objects)) = waiting.pop() {
        let depth = enclosing_objects + usize::from(is_of(schema, "object"));
        let mut check = Check {
            schema,
            dialect,
            found: &mut found,
        };
        check.keywords();
        check.reference(root);
        check.object(depth);
        check.list();
        check.scalar();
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

/// Checks one subschema, without its children.
struct Check<'a> {
    schema: &'a Value,
    dialect: Dialect,
    found: &'a mut Vec<String>,
}

impl Check<'_> {
    fn report(&mut self, violation: &str) {
        self.found.push(format!("{violation}: {}", self.schema));
    }

    fn has_any(&self, keywords: &str) -> bool {
        keys(self.schema).any(|keyword| lists(keywords, keyword))
    }

    fn keywords(&mut self) {
        for keyword in keys(self.schema) {
            if !lists(EVERYWHERE, keyword) && !lists(further_keywords(self.dialect), keyword) {
                self.report("unknown keyword");
            }
        }
        if self.dialect != Vllm && !self.has_any("type anyOf $ref") {
            self.report("no type");
        }
        if self.has_any("anyOf") && self.has_any("type properties") {
            self.report("anyOf with siblings");
        }
    }

    fn reference(&mut self, root: &Value) {
        if !self.has_any("$ref") {
            return;
        }
        let allowed = match self.dialect {
            Anthropic => "$ref description",
            _ => "$ref",
        };
        if !keys(self.schema).all(|keyword| lists(allowed, keyword)) {
            self.report("$ref with siblings");
        }
        if definition(root, self.schema).is_none() {
            self.report("$ref to no definition");
        }
    }

    fn object(&mut self, depth: usize) {
        let schema = self.schema;
        let is_openai = matches!(self.dialect, OpenAi | OpenAiCompatible);
        let declared: HashSet<_> = keys(&schema["properties"]).collect();
        let required: HashSet<_> = items(&schema["required"]).flat_map(Value::as_str).collect();
        let is_open = is_of(schema, "object") && schema["additionalProperties"] != false;
        if is_open && (is_openai || self.dialect == Anthropic) {
            self.report("open object");
        }
        if is_openai && required != declared {
            self.report("optional property");
        }
        if required.len() != items(&schema["required"]).count() {
            self.report("required twice");
        }
        if !required.is_subset(&declared) {
            self.report("required but undeclared");
        }
        if self.dialect == LlamaCpp && declared.contains("$ref") {
            self.report("property named $ref");
        }
        if is_openai && depth > 10 {
            self.report("too deep");
        }
    }

    fn list(&mut self) {
        if is_of(self.schema, "array") && !self.has_any("items prefixItems") {
            self.report("no items");
        }
        if self.dialect == Anthropic && self.schema["minItems"].as_u64() > Some(1) {
            self.report("minItems above 1");
        }
        if self.dialect == Gemini && self.schema["maxItems"].as_u64() > Some(100) {
            self.report("large maxItems");
        }
    }

    fn scalar(&mut self) {
        let dialect = self.dialect;
        if let Some(format) = self.schema["format"].as_str()
            && !has_format(dialect, format)
        {
            self.report("unknown format");
        }
        if let Some(pattern) = self.schema["pattern"].as_str() {
            self.pattern(pattern);
        }
        if !items(&self.schema["enum"]).all(|value| can_list(dialect, value)) {
            self.report("enum of the wrong kind");
        }
        let is_bounded = self.has_any("minimum maximum exclusiveMinimum exclusiveMaximum");
        if dialect == LlamaCpp && is_bounded && !is_of(self.schema, "integer") {
            self.report("bound on a float");
        }
        let has_length = self.has_any("minLength maxLength");
        if dialect == Vllm && has_length && self.has_any("pattern format") {
            self.report("length beside a pattern or format");
        }
    }

    fn pattern(&mut self, pattern: &str) {
        if pattern.contains("(?=") || pattern.contains("(?!") || pattern.contains("(?<") {
            self.report("lookaround");
        }
        if self.dialect == Anthropic && (pattern.contains(r"\b") || pattern.contains(r"\1")) {
            self.report("backreference or boundary");
        }
        let is_anchored = pattern.starts_with('^') && pattern.ends_with('$');
        if self.dialect == LlamaCpp && (!is_anchored || pattern.contains(r"\d")) {
            self.report("pattern that is no grammar");
        }
    }
}

fn has_format(dialect: Dialect, format: &str) -> bool {
    match dialect {
        LlamaCpp => lists("date-time time date uuid", format),
        Anthropic => lists(FORMATS, format) || format == "uri",
        _ => lists(FORMATS, format),
    }
}

/// Whether the value may be in an `enum`.
fn can_list(dialect: Dialect, value: &Value) -> bool {
    match value {
        Value::Array(_) | Value::Object(_) => false,
        Value::Bool(_) | Value::Null => dialect != Gemini,
        Value::Number(_) | Value::String(_) => true,
    }
}

/// Whether some definition leads back to itself by way of `inner`.
fn recurs(root: &Value, inner: fn(&Value) -> Vec<&Value>) -> bool {
    members(&root["$defs"]).any(|start| {
        let mut waiting = inner(start);
        let mut seen = HashSet::new();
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

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    let members = object.as_object().into_iter().flatten();
    members.map(|(key, _)| key.as_str())
}
