//! Writes a natural value as a model would, going by nothing but the lowered schema.

use std::collections::HashMap;

use jsonschema::Validator;
use serde_json::{Map, Value, json};

pub struct Encoder<'a> {
    root: &'a Value,
    is_wrapped: bool,
    /// A validator for each subschema that has judged a scalar.
    scalars: HashMap<*const Value, Validator>,
    /// The unions that are being tried on a value, since one may contain itself.
    open: Vec<(*const Value, *const Value)>,
    /// How many nulls have been written for what was absent.
    nulls: usize,
}

impl<'a> Encoder<'a> {
    /// The schema `is_wrapped` if its one property stands for the whole value.
    pub fn new(root: &'a Value, is_wrapped: bool) -> Self {
        Self {
            root,
            is_wrapped,
            scalars: HashMap::new(),
            open: Vec::new(),
            nulls: 0,
        }
    }

    /// `None` if the lowered form has no way to say this value.
    pub fn encode(&mut self, natural: &Value) -> Option<Value> {
        if !self.is_wrapped {
            return self.value(self.root, natural);
        }
        let (key, schema) = self.root["properties"].as_object()?.iter().next()?;
        Some(json!({key: self.value(schema, natural)?}))
    }

    fn value(&mut self, schema: &'a Value, natural: &Value) -> Option<Value> {
        if let Some(target) = schema["$ref"].as_str() {
            return self.value(self.root.pointer(&target[1..])?, natural);
        }
        if let Some(branches) = schema["anyOf"].as_array() {
            return self.closest(branches, natural);
        }
        let fields = &schema["properties"];
        if fields["json_text"]["description"]
            .as_str()
            .is_some_and(|words| words.ends_with("as JSON text."))
        {
            return Some(json!({"json_text": natural.to_string()}));
        }
        match (schema["type"].as_str(), natural) {
            (Some("object"), Value::Object(members)) => self.object(schema, members.clone()),
            (Some("object"), Value::Array(items)) if fields.get("item_1").is_some() => {
                self.tuple(schema, items)
            }
            (Some("array"), Value::Array(items)) => self.list(schema, items),
            (Some("array"), Value::Object(members)) if is_pair(&schema["items"]) => {
                self.pairs(schema, members)
            }
            (Some("object" | "array"), _) => None,
            _ => {
                let validator = self.scalars.entry(schema).or_insert_with(|| {
                    let options = jsonschema::options().should_validate_formats(true);
                    options.build(schema).unwrap()
                });
                validator.is_valid(natural).then(|| natural.clone())
            }
        }
    }

    /// Prefers a branch that needs no JSON text, no other kind of value and the fewest added nulls.
    fn closest(&mut self, branches: &'a [Value], natural: &Value) -> Option<Value> {
        let attempt = (branches.as_ptr(), std::ptr::from_ref(natural));
        if self.open.contains(&attempt) {
            return None;
        }
        self.open.push(attempt);
        let before = self.nulls;
        let encodings = branches.iter().filter_map(|branch| {
            self.nulls = 0;
            self.value(branch, natural)
                .map(|encoded| (self.nulls, encoded))
        });
        let best = encodings.min_by_key(|(nulls, encoded)| {
            (
                encoded.get("json_text").is_some(),
                natural.is_object() && encoded.is_array(),
                *nulls,
            )
        });
        self.open.pop();
        let (nulls, encoded) = best?;
        self.nulls = before + nulls;
        Some(encoded)
    }

    fn object(&mut self, schema: &'a Value, mut members: Map<String, Value>) -> Option<Value> {
        let mut encoded = Map::new();
        let mut entries = None;
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            // The entries come last, which tells them from a field of that name.
            if name == "map_entries"
                && required.last() == Some(&json!(name))
                && is_pair(&field["items"])
            {
                entries = Some(field);
            } else if let Some(member) = members.shift_remove(name) {
                let marked = marker(field, "null").filter(|_| member.is_null());
                encoded.insert(name.clone(), marked.or_else(|| self.value(field, &member))?);
            } else if let Some(marked) = marker(field, "absent") {
                self.nulls += 1;
                encoded.insert(name.clone(), marked);
            } else if required.contains(&json!(name)) {
                self.nulls += 1;
                encoded.insert(
                    name.clone(),
                    self.value(field, &Value::Null).filter(Value::is_null)?,
                );
            }
        }
        if let Some(entries) = entries {
            encoded.insert("map_entries".into(), self.pairs(entries, &members)?);
            return Some(encoded.into());
        }
        for (name, member) in members {
            let other = Some(&schema["additionalProperties"]).filter(|other| **other != false);
            let mut patterned = schema["patternProperties"]
                .as_object()
                .into_iter()
                .flat_map(Map::values)
                .chain(other);
            encoded.insert(
                name,
                patterned.find_map(|schema| self.value_or_any(schema, &member))?,
            );
        }
        Some(encoded.into())
    }

    fn pairs(&mut self, schema: &'a Value, members: &Map<String, Value>) -> Option<Value> {
        members
            .iter()
            .map(|(key, value)| self.value(&schema["items"], &json!({"key": key, "value": value})))
            .collect()
    }

    fn tuple(&mut self, schema: &'a Value, items: &[Value]) -> Option<Value> {
        let keys = (1..)
            .map(|number| format!("item_{number}"))
            .take_while(|key| schema["properties"].get(key).is_some());
        let mut members: Map<_, _> = keys.zip(items.iter().cloned()).collect();
        let more = &items[members.len()..];
        if !more.is_empty() || schema["properties"].get("more_items").is_some() {
            members.insert("more_items".into(), more.into());
        }
        self.object(schema, members)
    }

    fn list(&mut self, schema: &'a Value, items: &[Value]) -> Option<Value> {
        let lengths = schema["minItems"].as_u64().unwrap_or(0)
            ..=schema["maxItems"].as_u64().unwrap_or(u64::MAX);
        if !lengths.contains(&(items.len() as u64)) {
            return None;
        }
        let mut encoded = Vec::new();
        for (position, item) in items.iter().enumerate() {
            let in_prefix = schema["prefixItems"].get(position);
            encoded.push(self.value_or_any(in_prefix.unwrap_or(&schema["items"]), item)?);
        }
        Some(encoded.into())
    }

    /// A keyword that is left out takes any value as it is.
    fn value_or_any(&mut self, schema: &'a Value, natural: &Value) -> Option<Value> {
        if schema.is_null() {
            Some(natural.clone())
        } else {
            self.value(schema, natural)
        }
    }
}

/// The way in which this field says that it is absent or null, if it has a special one.
fn marker(field: &Value, meaning: &str) -> Option<Value> {
    let meanings = &field["anyOf"].as_array()?.last()?["properties"]["no_value"]["enum"];
    meanings
        .as_array()?
        .contains(&json!(meaning))
        .then(|| json!({"no_value": meaning}))
}

fn is_pair(schema: &Value) -> bool {
    schema["required"] == json!(["key", "value"]) || schema["anyOf"].get(0).is_some_and(is_pair)
}

/// Whether the lowered root is an object that the user's schema knows nothing of.
pub fn is_wrapped(source: &Value, lowered: &Value) -> bool {
    ["value", "answer_value"].iter().any(|key| {
        lowered["required"] == json!([key])
            && lowered["properties"]
                .as_object()
                .is_some_and(|fields| fields.len() == 1)
            && source["properties"].get(key).is_none()
    })
}
