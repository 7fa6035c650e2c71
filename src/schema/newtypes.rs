//! The schema of a Rust type, with the bounds that schemars drops from newtypes.
//!
//! For `#[schemars(range(max = 100))] amount: Money`, schemars writes only `{"$ref": ..}`: it puts a
//! bound only beside a `type`. It does keep the bound when it inlines `Money`, so the two schemas are
//! compared. The inlined one is not used itself, since it can be vastly larger.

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

/// The most JSON values that a schema may have once it is inlined.
const MOST_INLINED: usize = 200_000;

pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let mut schema = schemars::schema_for!(T).to_value();
    if has_a_newtype(&schema) && can_be_inlined(&schema, &schema, &mut Vec::new(), &mut 0) {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let inlined = settings.into_generator().into_root_schema_for::<T>();
        restore_bounds(&mut schema, inlined.as_value());
    }
    schema
}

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

/// Counts the values of the inlined schema, as far as the limit. `open` has the definitions around this one.
fn can_be_inlined<'s>(
    schema: &'s Value,
    root: &'s Value,
    open: &mut Vec<&'s str>,
    count: &mut usize,
) -> bool {
    *count += 1;
    if *count > MOST_INLINED || open.len() > 32 {
        return false;
    }
    if let Some((pointer, definition)) =
        referent(schema, root).filter(|(pointer, _)| !open.contains(pointer))
    {
        open.push(pointer);
        let fits = can_be_inlined(definition, root, open, count);
        open.pop();
        return fits;
    }
    match schema {
        Value::Array(items) => items
            .iter()
            .all(|item| can_be_inlined(item, root, open, count)),
        Value::Object(members) => members
            .iter()
            .all(|(key, member)| key == "$defs" || can_be_inlined(member, root, open, count)),
        _ => true,
    }
}

fn restore_bounds(root: &mut Value, inlined: &Value) {
    let mut dropped = Vec::new();
    let mut seen = HashSet::from([""]);
    let mut waiting = vec![(String::new(), &*root, inlined)];
    while let Some((pointer, schema, inlined)) = waiting.pop() {
        if let Some((target, definition)) = referent(schema, root) {
            for keyword in BOUNDS {
                if let Some(bound) = inlined
                    .get(keyword)
                    .filter(|&bound| definition[keyword] != *bound)
                {
                    dropped.push((pointer.clone(), keyword, bound));
                }
            }
            if seen.insert(target) {
                waiting.push((target.into(), definition, inlined));
            }
            continue;
        }
        for (index, item) in schema.as_array().into_iter().flatten().enumerate() {
            waiting.push((format!("{pointer}/{index}"), item, &inlined[index]));
        }
        for (key, member) in schema
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "$defs")
        {
            let step = key.replace('~', "~0").replace('/', "~1");
            waiting.push((format!("{pointer}/{step}"), member, &inlined[key]));
        }
    }
    for (pointer, keyword, bound) in dropped {
        if let Some(Value::Object(schema)) = root.pointer_mut(&pointer) {
            schema.insert(keyword.into(), bound.clone());
        }
    }
}
