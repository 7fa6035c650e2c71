//! The limits on a schema, which keep checking a value quick and within the stack.

use std::collections::HashMap;

use jsonschema::Draft;
use serde_json::Value;

use super::part::Part;

const MOST_VALUES: usize = 1_000_000;
const DEEPEST_JSON: usize = 128;
/// The most `$ref`s, `allOf`s and the like that lead one into the next without entering the value.
const LONGEST_CHAIN: usize = 64;
/// The most subschemas that apply to one value, unless the schema itself has more.
const MOST_APPLIED: usize = 10_000;
/// Each link of a chain takes a few stack frames, at each level of the value.
const MOST_LINKS_ON_THE_STACK: usize = 1024;

/// What checking a value against a schema can cost.
#[derive(Clone, Copy, Default)]
pub(in crate::schema) struct Cost {
    longest_chain: usize,
}

impl Cost {
    /// The error says which limit the schema is past.
    pub fn of(source: &Value, draft: Draft) -> Result<Self, String> {
        let size = size(source)?;
        let measure = |root: Part<'_>| {
            let mut graph = Graph {
                known: HashMap::new(),
                inner: vec![root],
                most_applied: MOST_APPLIED.max(size),
            };
            let mut longest_chain = 0;
            while let Some(part) = graph.inner.pop() {
                longest_chain = longest_chain.max(graph.load(&part, 0)?.chain);
            }
            Ok(Self { longest_chain })
        };
        // A schema whose references are broken is refused when it is compiled.
        Part::with_root(source, draft, measure).unwrap_or(Ok(Self::default()))
    }

    /// The deepest value that can be checked.
    pub fn max_depth(self) -> usize {
        MOST_LINKS_ON_THE_STACK / self.longest_chain.max(1)
    }
}

/// The number of JSON values in the schema.
fn size(source: &Value) -> Result<usize, String> {
    let mut count = 0;
    let mut waiting = vec![(source, 0)];
    while let Some((value, depth)) = waiting.pop() {
        count += 1;
        if count > MOST_VALUES {
            return Err(format!(
                "it holds more than the limit of {MOST_VALUES} JSON values"
            ));
        }
        if depth > DEEPEST_JSON {
            return Err(format!(
                "it is nested deeper than the limit of {DEEPEST_JSON}"
            ));
        }
        match value {
            Value::Array(items) => waiting.extend(items.iter().map(|item| (item, depth + 1))),
            Value::Object(members) => waiting.extend(members.values().map(|of| (of, depth + 1))),
            _ => {}
        }
    }
    Ok(count)
}

/// What one subschema applies to the value that it is given.
#[derive(Clone, Copy)]
struct Load {
    chain: usize,
    applied: usize,
}

struct Graph<'r> {
    known: HashMap<*const Value, Load>,
    /// The subschemas for members and items, which are yet to be measured.
    inner: Vec<Part<'r>>,
    most_applied: usize,
}

impl<'r> Graph<'r> {
    fn load(&mut self, part: &Part<'r>, links_so_far: usize) -> Result<Load, String> {
        let too_long = || {
            format!(
                "its `$ref`s and combinators form a chain longer than the limit of {LONGEST_CHAIN}"
            )
        };
        let address = std::ptr::from_ref(part.schema);
        if let Some(&load) = self.known.get(&address) {
            return Ok(load);
        }
        if links_so_far > LONGEST_CHAIN {
            return Err(too_long());
        }
        let mut load = Load {
            chain: 1,
            applied: 1,
        };
        // The validator stops where a cycle closes, and so does this.
        self.known.insert(address, load);
        for link in self.links(part) {
            let linked = self.load(&link, links_so_far + 1)?;
            load.chain = load.chain.max(linked.chain + 1);
            load.applied = load.applied.saturating_add(linked.applied);
        }
        // These keywords apply their neighbours again, to learn what those have evaluated.
        if part
            .get("unevaluatedProperties")
            .or(part.get("unevaluatedItems"))
            .is_some()
        {
            load.applied = load.applied.saturating_mul(3);
        }
        if load.chain > LONGEST_CHAIN {
            return Err(too_long());
        }
        if load.applied > self.most_applied {
            return Err(format!(
                "its combinators apply more than the limit of {} subschemas to one value",
                self.most_applied
            ));
        }
        self.known.insert(address, load);
        Ok(load)
    }

    /// The subschemas that apply to the same value as this one. The others are queued.
    fn links(&mut self, part: &Part<'r>) -> Vec<Part<'r>> {
        let mut links = Vec::new();
        for keyword in part
            .schema
            .as_object()
            .into_iter()
            .flat_map(|schema| schema.keys())
        {
            let named = || part.named_subschemas(keyword).map(|(_, named)| named);
            match keyword.as_str() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => links.extend(part.follow(keyword)),
                "allOf" | "anyOf" | "oneOf" => links.extend(part.subschemas(keyword)),
                "not" | "if" | "then" | "else" => links.extend(part.subschema(keyword)),
                "dependencies" | "dependentSchemas" => links.extend(named()),
                "properties" | "patternProperties" => self.inner.extend(named()),
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames" => {
                    self.inner.extend(part.subschema(keyword));
                    self.inner.extend(part.subschemas(keyword));
                }
                _ => {}
            }
        }
        links
    }
}
