//! A tool's schema, in the few keywords that Ollama passes on to the model.
//!
//! Ollama turns a `$ref` into `{}`, and drops bounds, patterns and formats. It never enforces a
//! tool's schema, so what it would drop is said in the description.

use serde_json::{Map, Value, json};

use crate::providers::wire::wording;

/// The most schemas that references are replaced by. A shared definition can double at each level.
const MAX_INLINED: usize = 200;

pub fn parameters(schema: &Value) -> Value {
    let mut simplifier = Simplifier {
        root: schema,
        open: vec!["#"],
        inlined: 0,
        needs_definitions: false,
    };
    let mut written = simplifier.write(schema);
    // The root keeps its `$defs`, though nothing can refer to them but a description.
    if simplifier.needs_definitions
        && let Some(definitions) = schema.get("$defs")
    {
        written["$defs"] = definitions.clone();
    }
    written
}

struct Simplifier<'a> {
    root: &'a Value,
    /// The references that are being replaced.
    open: Vec<&'a str>,
    inlined: usize,
    needs_definitions: bool,
}

impl<'a> Simplifier<'a> {
    fn write(&mut self, schema: &'a Value) -> Value {
        let mut written = match schema["$ref"].as_str() {
            Some(reference) => self.inline(reference),
            None => json!({}),
        };
        let mut rules = Map::new();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("$ref" | "$defs" | "description", _) => {}
                ("additionalProperties", Value::Bool(false)) => {}
                ("type" | "enum" | "required", _) => written[keyword] = value.clone(),
                ("const", _) => written["enum"] = json!([value]),
                ("items", _) => written[keyword] = self.write(value),
                ("anyOf" | "oneOf", Value::Array(branches)) => {
                    written["anyOf"] = branches.iter().map(|branch| self.write(branch)).collect();
                }
                ("properties", Value::Object(properties)) => {
                    let properties = properties
                        .iter()
                        .map(|(name, property)| (name.clone(), self.write(property)));
                    written[keyword] = Value::Object(properties.collect());
                }
                ("additionalProperties", Value::Object(_)) => {
                    rules.insert(keyword.clone(), self.write(value));
                }
                _ => {
                    rules.insert(keyword.clone(), value.clone());
                }
            }
        }
        describe(
            &mut written,
            schema["description"].as_str().unwrap_or_default(),
        );
        if !rules.is_empty() {
            describe(&mut written, &Value::Object(rules).to_string());
        }
        written
    }

    fn inline(&mut self, reference: &'a str) -> Value {
        let target = reference
            .strip_prefix('#')
            .and_then(|pointer| self.root.pointer(pointer));
        match target {
            Some(target) if self.inlined < MAX_INLINED && !self.open.contains(&reference) => {
                self.inlined += 1;
                self.open.push(reference);
                let written = self.write(target);
                self.open.pop();
                written
            }
            _ if reference == "#" => {
                json!({"type": "object", "description": wording::LIKE_THE_ROOT})
            }
            _ => {
                self.needs_definitions = true;
                json!({"description": wording::like_definition(reference)})
            }
        }
    }
}

fn describe(schema: &mut Value, words: &str) {
    if !words.is_empty() {
        schema["description"] = match schema["description"].as_str() {
            Some(earlier) => format!("{earlier} {words}").into(),
            None => words.into(),
        };
    }
}
