//! Seeded values in a schema's natural form.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::exhibit::Exhibit;

/// Some of these look like other JSON values, or need escapes.
const STRINGS: [&str; 12] = [
    "",
    "x",
    "abc",
    "a-b",
    "7",
    "-12",
    "123-45",
    "null",
    "[1]",
    "{}",
    "say \"hi\"\\\n",
    "é😀",
];
/// Some of these are keys of the lowered form.
const KEYS: [&str; 10] = [
    "a",
    "key",
    "value",
    "json_text",
    "map_entries",
    "7",
    "42",
    "-3",
    "",
    "é \"k\"",
];

/// Up to `count` different values that both the schema and the type take.
pub fn samples(exhibit: &Exhibit, count: usize) -> Vec<Value> {
    let root = exhibit.schema.source();
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(root)
        .unwrap();
    let mut generator = Generator {
        root,
        rng: Rng::with_seed(1),
    };
    let mut samples = Vec::new();
    for _ in 0..count * 30 {
        let value = generator.value(root, 0);
        if !samples.contains(&value)
            && validator.is_valid(&value)
            && exhibit.schema.by_serde(&value).is_some()
        {
            samples.push(value);
        }
        if samples.len() == count {
            break;
        }
    }
    assert!(
        !samples.is_empty(),
        "no value was found for {}",
        exhibit.name
    );
    samples
}

/// It only makes a valid value likely: the validator has the last word.
struct Generator<'a> {
    root: &'a Value,
    rng: Rng,
}

impl Generator<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        let schema = self.flattened(schema, depth);
        if let Some(only) = schema.get("const") {
            return only.clone();
        }
        if let Some(choices) = schema["enum"].as_array() {
            return self.pick(choices).clone();
        }
        let kind = match &schema["type"] {
            Value::String(kind) => kind,
            Value::Array(kinds) => self.pick(kinds).as_str().unwrap(),
            _ => *self.pick(&[
                "object", "array", "object", "string", "number", "boolean", "null",
            ]),
        };
        match kind {
            "object" => self.object(&schema, depth + 1),
            "array" => self.array(&schema, depth + 1),
            "string" => self.string(&schema).into(),
            "integer" if schema["format"] == "uint64" && self.rng.bool() => u64::MAX.into(),
            "integer" => self
                .rng
                .i64(schema["minimum"].as_i64().unwrap_or(-9)..10)
                .into(),
            "number" => (f64::from(self.rng.i8(-4..12)) + 0.25).into(),
            "boolean" => self.rng.bool().into(),
            _ => Value::Null,
        }
    }

    /// The schema merged with all that it refers to, and with one branch of each union.
    fn flattened(&mut self, schema: &Value, depth: usize) -> Value {
        let mut flat = json!({"properties": {}, "required": []});
        let mut waiting = vec![schema];
        while let Some(part) = waiting.pop() {
            for (keyword, value) in part.as_object().into_iter().flatten() {
                match (keyword.as_str(), value) {
                    ("$ref", Value::String(target)) => {
                        waiting.push(self.root.pointer(&target[1..]).unwrap())
                    }
                    ("allOf", Value::Array(parts)) => waiting.extend(parts),
                    // The first branch of each recursive union is one that ends.
                    ("anyOf" | "oneOf", Value::Array(branches)) if depth > 6 => {
                        waiting.push(&branches[0])
                    }
                    ("anyOf" | "oneOf", Value::Array(branches)) => {
                        waiting.push(self.pick(branches))
                    }
                    ("required", Value::Array(names)) => {
                        flat[keyword].as_array_mut().unwrap().extend(names.clone())
                    }
                    ("properties", Value::Object(fields)) => {
                        for (name, field) in fields {
                            flat[keyword][name] = field.clone();
                        }
                    }
                    ("$defs", _) => {}
                    _ => flat[keyword] = value.clone(),
                }
            }
        }
        flat
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let fields = schema["properties"].as_object().unwrap();
        let required = schema["required"].as_array().unwrap();
        let mut members = Map::new();
        for (name, field) in fields.iter().filter(|(_, field)| **field != false) {
            if required.contains(&json!(name)) || self.few(depth) > 0 {
                members.insert(name.clone(), self.value(field, depth));
            }
        }
        let mut others: Vec<_> = schema["patternProperties"]
            .as_object()
            .into_iter()
            .flat_map(Map::values)
            .collect();
        others.extend(
            ["additionalProperties", "unevaluatedProperties"]
                .iter()
                .flat_map(|keyword| schema.get(keyword)),
        );
        // An empty Rust struct has a title, and no place for members.
        if others.is_empty() && fields.is_empty() && schema.get("title").is_none() {
            others.push(&Value::Bool(true));
        }
        others.retain(|other| **other != false);
        if others.is_empty() {
            return members.into();
        }
        for _ in 0..self.few(depth) {
            let other = *self.pick(&others);
            members.insert(self.pick(&KEYS).to_string(), self.value(other, depth));
        }
        members.into()
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        let (prefix, rest) = match &schema["items"] {
            Value::Array(prefix) => (Some(prefix), &schema["additionalItems"]),
            rest => (schema["prefixItems"].as_array(), rest),
        };
        let prefix = prefix.map_or(&[][..], Vec::as_slice);
        let least = schema["minItems"].as_u64().unwrap_or(0) as usize;
        let mut length = least + self.few(depth);
        if *rest == false {
            length = length.min(prefix.len());
        } else if let Some(most) = schema["maxItems"].as_u64() {
            length = length.min(most as usize);
        }
        (0..length)
            .map(|at| self.value(prefix.get(at).unwrap_or(rest), depth))
            .collect()
    }

    fn string(&mut self, schema: &Value) -> &'static str {
        match schema["format"].as_str() {
            Some("date") => "2024-02-29",
            Some("date-time") => "2024-02-29T12:30:00Z",
            Some("uuid") => "67e55044-10b1-426f-9247-bb680e5fe0c8",
            Some("uri") => "https://example.com/a?b=c",
            Some("email") => "ada@example.com",
            Some("ip") => "192.0.2.1",
            _ if schema.get("pattern").or(schema.get("maxLength")).is_none() => {
                self.pick::<&str>(&STRINGS)
            }
            _ => {
                let validator = jsonschema::validator_for(schema).unwrap();
                let fitting: Vec<_> = STRINGS
                    .into_iter()
                    .filter(|text| validator.is_valid(&json!(text)))
                    .collect();
                self.pick::<&str>(&fitting)
            }
        }
    }

    /// A count that shrinks with depth, so that recursion ends.
    fn few(&mut self, depth: usize) -> usize {
        self.rng.usize(..=4usize.saturating_sub(depth.div_ceil(2)))
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.rng.usize(..choices.len())]
    }
}
