//! The schema of a Rust type, with the bounds that schemars drops from newtypes.
//!
//! For `#[schemars(range(max = 100))] amount: Money`, schemars writes only `{"$ref": ..}`: it puts
//! a bound only beside a `type`. It does keep the bound when it inlines `Money`, so the two schemas
//! are compared. The inlined one is not used itself, since it can be vastly larger.

use std::collections::HashSet;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

const BOUNDS: [&str; 7] = [
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
];

pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let mut schema = schemars::schema_for!(T).to_value();
    if has_a_newtype(&schema) && InlinedSize::is_within_limits(&schema) {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let inlined = settings.into_generator().into_root_schema_for::<T>();
        restore_bounds(&mut schema, inlined.as_value());
    }
    schema
}

/// Whether any definition is neither a struct nor an enum, as that of `struct Money(Decimal)` is.
fn has_a_newtype(schema: &Value) -> bool {
    let mut definitions = schema["$defs"].as_object().into_iter().flatten();
    definitions.any(|(_, definition)| {
        definition.get("type").is_some_and(|kind| kind != "object")
            && definition.get("enum").is_none()
    })
}

/// The definition that a schema refers to, by itself or as an `Option`, and the pointer to it.
fn referent<'s>(schema: &'s Value, root: &'s Value) -> Option<(&'s str, &'s Value)> {
    let is_an_option = schema["anyOf"][1]["type"] == "null" && schema["anyOf"][2].is_null();
    let reference = if is_an_option {
        &schema["anyOf"][0]
    } else {
        schema
    };
    let pointer = reference["$ref"].as_str()?.strip_prefix('#')?;
    Some((pointer, root.pointer(pointer)?))
}

/// Counts the values that a schema would have if it were inlined, without inlining it.
struct InlinedSize<'s> {
    root: &'s Value,
    /// The definitions around the current place. schemars does not inline one inside itself.
    open: Vec<&'s str>,
    count: usize,
}

impl<'s> InlinedSize<'s> {
    const MOST_VALUES: usize = 200_000;
    const MOST_NESTED_DEFINITIONS: usize = 32;

    fn is_within_limits(root: &'s Value) -> bool {
        Self {
            root,
            open: Vec::new(),
            count: 0,
        }
        .add(root)
    }

    /// Returns `false` as soon as a limit is passed.
    fn add(&mut self, schema: &'s Value) -> bool {
        self.count += 1;
        if self.count > Self::MOST_VALUES || self.open.len() > Self::MOST_NESTED_DEFINITIONS {
            return false;
        }
        if let Some((pointer, definition)) = referent(schema, self.root)
            && !self.open.contains(&pointer)
        {
            self.open.push(pointer);
            let fits = self.add(definition);
            self.open.pop();
            return fits;
        }
        match schema {
            Value::Array(items) => items.iter().all(|item| self.add(item)),
            Value::Object(members) => members
                .iter()
                .all(|(key, member)| key == "$defs" || self.add(member)),
            _ => true,
        }
    }
}

/// Walks both schemas side by side, and copies each bound that only the inlined one has.
fn restore_bounds(root: &mut Value, inlined: &Value) {
    let mut dropped = Vec::new();
    let mut seen = HashSet::from([""]);
    let mut waiting = vec![(String::new(), &*root, inlined)];
    while let Some((pointer, schema, inlined)) = waiting.pop() {
        if let Some((target, definition)) = referent(schema, root) {
            for keyword in BOUNDS {
                if let Some(bound) = inlined.get(keyword)
                    && definition[keyword] != *bound
                {
                    dropped.push((pointer.clone(), keyword, bound));
                }
            }
            if seen.insert(target) {
                waiting.push((target.into(), definition, inlined));
            }
        } else if let Value::Array(items) = schema {
            for (index, item) in items.iter().enumerate() {
                waiting.push((format!("{pointer}/{index}"), item, &inlined[index]));
            }
        } else if let Value::Object(members) = schema {
            for (key, member) in members.iter().filter(|(key, _)| *key != "$defs") {
                let mut pointer = format!("{pointer}/");
                referencing::write_escaped_str(&mut pointer, key);
                waiting.push((pointer, member, &inlined[key]));
            }
        }
    }
    for (pointer, keyword, bound) in dropped {
        if let Some(Value::Object(schema)) = root.pointer_mut(&pointer) {
            schema.insert(keyword.into(), bound.clone());
        }
    }
}
