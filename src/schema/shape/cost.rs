//! The limits on a schema, which keep checking a value quick and within the stack.

use ahash::AHashMap;
use jsonschema::Draft;
use serde_json::Value;

use super::subschema::Subschema;

const MOST_VALUES: usize = 1_000_000;
const DEEPEST_JSON: usize = 128;
/// A chain is made of the `$ref`s, `allOf`s and the like that lead one into the next, all for the
/// same value. The validator follows one by recursion.
const LONGEST_CHAIN: usize = 64;
/// The most subschemas that apply to one value, unless the schema itself has more. Thirty
/// definitions that each name the next twice in a `oneOf` would apply a billion.
const MOST_APPLIED: usize = 10_000;
/// Each link of a chain takes a few stack frames, at each level of the value.
const MOST_LINKS_ON_THE_STACK: usize = 1024;

/// The limit that a schema is past.
#[derive(Debug, thiserror::Error)]
pub(in crate::schema) enum PastLimit {
    #[error("it holds more than the limit of {MOST_VALUES} JSON values")]
    Values,
    #[error("it is nested deeper than the limit of {DEEPEST_JSON}")]
    Depth,
    #[error("its `$ref`s and combinators form a chain longer than the limit of {LONGEST_CHAIN}")]
    Chain,
    #[error("its combinators apply more than the limit of {0} subschemas to one value")]
    Applied(usize),
}

/// What checking a value against a schema can cost.
#[derive(Clone, Copy, Default)]
pub(in crate::schema) struct Cost {
    longest_chain: usize,
}

impl Cost {
    pub fn of(source: &Value, draft: Draft) -> Result<Self, PastLimit> {
        let most_applied = MOST_APPLIED.max(count_values(source)?);
        match Subschema::with_root(source, draft, |root| Self::measure(root, most_applied)) {
            Some(measured) => measured,
            // Its references are broken, which the validator will report.
            None => Ok(Self::default()),
        }
    }

    fn measure(root: Subschema<'_>, most_applied: usize) -> Result<Self, PastLimit> {
        let mut measurer = Measurer {
            known: AHashMap::new(),
            waiting: vec![root],
            most_applied,
        };
        let mut longest_chain = 0;
        while let Some(subschema) = measurer.waiting.pop() {
            let work = measurer.work(&subschema, 0)?;
            longest_chain = longest_chain.max(work.longest_chain);
        }
        Ok(Self { longest_chain })
    }

    /// The deepest value that can be checked.
    pub fn max_depth(self) -> usize {
        MOST_LINKS_ON_THE_STACK / self.longest_chain.max(1)
    }
}

/// The number of JSON values in the schema. It does not recurse, since the depth is not checked
/// yet.
fn count_values(source: &Value) -> Result<usize, PastLimit> {
    let mut count = 0;
    let mut waiting = vec![(source, 0)];
    while let Some((value, depth)) = waiting.pop() {
        count += 1;
        if count > MOST_VALUES {
            return Err(PastLimit::Values);
        }
        if depth > DEEPEST_JSON {
            return Err(PastLimit::Depth);
        }
        match value {
            Value::Array(items) => waiting.extend(items.iter().map(|item| (item, depth + 1))),
            Value::Object(members) => {
                waiting.extend(members.values().map(|member| (member, depth + 1)));
            }
            _ => {}
        }
    }
    Ok(count)
}

/// What the validator does for one subschema and one value, not counting the value's children.
#[derive(Clone, Copy)]
struct Work {
    longest_chain: usize,
    applied_subschemas: usize,
}

struct Measurer<'r> {
    known: AHashMap<*const Value, Work>,
    /// The subschemas for members and items, each of which starts a chain of its own.
    waiting: Vec<Subschema<'r>>,
    most_applied: usize,
}

impl<'r> Measurer<'r> {
    fn work(&mut self, subschema: &Subschema<'r>, links_so_far: usize) -> Result<Work, PastLimit> {
        let address = std::ptr::from_ref(subschema.json);
        if let Some(&work) = self.known.get(&address) {
            return Ok(work);
        }
        if links_so_far > LONGEST_CHAIN {
            return Err(PastLimit::Chain);
        }
        let mut work = Work {
            longest_chain: 1,
            applied_subschemas: 1,
        };
        // The validator stops where a cycle closes. With this entry, so does the measuring.
        self.known.insert(address, work);
        for link in self.links(subschema) {
            let linked = self.work(&link, links_so_far + 1)?;
            work.longest_chain = work.longest_chain.max(linked.longest_chain + 1);
            work.applied_subschemas = work
                .applied_subschemas
                .saturating_add(linked.applied_subschemas);
        }
        // These keywords apply their neighbours again, to learn what those have evaluated.
        if subschema.has("unevaluatedProperties") || subschema.has("unevaluatedItems") {
            work.applied_subschemas = work.applied_subschemas.saturating_mul(3);
        }
        if work.longest_chain > LONGEST_CHAIN {
            return Err(PastLimit::Chain);
        }
        if work.applied_subschemas > self.most_applied {
            return Err(PastLimit::Applied(self.most_applied));
        }
        self.known.insert(address, work);
        Ok(work)
    }

    /// The subschemas that apply to the same value as this one. Those for its children are queued.
    fn links(&mut self, subschema: &Subschema<'r>) -> Vec<Subschema<'r>> {
        let mut links = Vec::new();
        for keyword in subschema.keywords() {
            match keyword {
                "$ref" | "$dynamicRef" | "$recursiveRef" => links.extend(subschema.follow(keyword)),
                "allOf" | "anyOf" | "oneOf" => links.extend(subschema.children(keyword)),
                "not" | "if" | "then" | "else" => links.extend(subschema.child(keyword)),
                "dependencies" | "dependentSchemas" => {
                    links.extend(subschema.named_children(keyword).map(|(_, child)| child));
                }
                "properties" | "patternProperties" => {
                    let children = subschema.named_children(keyword);
                    self.waiting.extend(children.map(|(_, child)| child));
                }
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames" => {
                    self.waiting.extend(subschema.child(keyword));
                    self.waiting.extend(subschema.children(keyword));
                }
                _ => {}
            }
        }
        links
    }
}
