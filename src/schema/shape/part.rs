//! One subschema among several that all apply to the same value.

use std::collections::HashSet;

use jsonschema::{Draft, Registry};
use referencing::Resolver;
use serde_json::Value;

use super::rules::{INTRICATE, SIMPLE};

/// The keywords that bring in other subschemas. A part remembers which of them it has spent.
const APPLICATORS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// The keywords that shape a value, and the JSON type that each hints at where none is stated.
pub(super) const STRUCTURAL: [(&str, &[&str]); 3] = [
    ("", &["type", "enum", "const"]),
    (
        "object",
        &[
            "properties",
            "required",
            "additionalProperties",
            "patternProperties",
            "propertyNames",
            "unevaluatedProperties",
        ],
    ),
    ("array", &["items", "prefixItems"]),
];

#[derive(Clone)]
pub(super) struct Part<'r> {
    pub schema: &'r Value,
    resolver: Resolver<'r>,
    draft: Draft,
    spent: u8,
    /// It came down from an enclosing union, which already has its description.
    pub is_carried: bool,
}

impl<'r> Part<'r> {
    /// Does the work on the whole schema, unless its references cannot be resolved.
    pub fn with_root<R>(
        source: &Value,
        draft: Draft,
        work: impl FnOnce(Part<'_>) -> R,
    ) -> Option<R> {
        const BASE: &str = "json-schema:///";
        let registry = Registry::new()
            .draft(draft)
            .add(BASE, draft.create_resource_ref(source))
            .and_then(|registry| registry.prepare())
            .ok()?;
        let resolver = registry.resolver(jsonschema::uri::from_str(BASE).ok()?);
        Some(work(Part::new(source, resolver, draft).child(source)))
    }

    fn new(schema: &'r Value, resolver: Resolver<'r>, draft: Draft) -> Self {
        Self {
            schema,
            resolver,
            draft,
            spent: 0,
            is_carried: false,
        }
    }

    /// What tells this part from every other.
    pub fn identity(&self) -> (usize, u8, bool) {
        (
            std::ptr::from_ref(self.schema).addr(),
            self.spent,
            self.is_carried,
        )
    }

    pub fn child(&self, schema: &'r Value) -> Self {
        let resolver = self
            .resolver
            .in_subresource(self.draft.create_resource_ref(schema));
        Self::new(
            schema,
            resolver.unwrap_or_else(|_| self.resolver.clone()),
            self.draft,
        )
    }

    /// The keyword's value, if it is still in force.
    pub fn get(&self, keyword: &str) -> Option<&'r Value> {
        let value = self.schema.get(keyword)?;
        let is_spent = APPLICATORS
            .iter()
            .position(|&name| name == keyword)
            .is_some_and(|bit| self.spent & 1 << bit != 0);
        let is_hidden =
            self.draft <= Draft::Draft7 && keyword != "$ref" && self.schema.get("$ref").is_some();
        (!is_spent && !is_hidden).then_some(value)
    }

    pub fn subschema(&self, keyword: &str) -> Option<Self> {
        self.get(keyword)
            .filter(|schema| !schema.is_array())
            .map(|schema| self.child(schema))
    }

    pub fn subschemas(&self, keyword: &str) -> Vec<Self> {
        self.get(keyword)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .map(|schema| self.child(schema))
            .collect()
    }

    pub fn named_subschemas(&self, keyword: &str) -> impl Iterator<Item = (&'r str, Self)> {
        let members = self
            .get(keyword)
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        members.map(|(name, schema)| (name.as_str(), self.child(schema)))
    }

    pub fn spend(&mut self, keyword: &str) {
        self.spent |= APPLICATORS
            .iter()
            .position(|&name| name == keyword)
            .map_or(0, |bit| 1 << bit);
    }

    /// The keywords in force that say something about a value.
    fn substance(&self) -> impl Iterator<Item = &'r str> {
        let says_something = |keyword: &str| {
            let mut tables = STRUCTURAL.iter().chain(&SIMPLE).chain(&INTRICATE);
            APPLICATORS.contains(&keyword)
                || tables.any(|(_, keywords)| keywords.contains(&keyword))
        };
        let keywords = self
            .schema
            .as_object()
            .into_iter()
            .flat_map(|schema| schema.keys().map(String::as_str));
        keywords.filter(move |keyword| says_something(keyword) && self.get(keyword).is_some())
    }

    pub fn has_substance(&self) -> bool {
        self.substance().next().is_some()
    }

    /// The one other subschema that this part does no more than point to.
    pub fn alias(&self) -> Option<Self> {
        let mut substance = self.substance();
        match (substance.next()?, substance.next()) {
            ("$ref", None) => self.referent(),
            (keyword @ ("allOf" | "anyOf" | "oneOf"), None) => {
                <[_; 1]>::try_from(self.subschemas(keyword))
                    .ok()
                    .map(|[only]| only)
            }
            _ => None,
        }
    }

    fn referent(&self) -> Option<Self> {
        self.follow("$ref")
    }

    /// The subschema that the reference under this keyword points to.
    pub fn follow(&self, keyword: &str) -> Option<Self> {
        let (schema, resolver, draft) = self
            .resolver
            .lookup(self.get(keyword)?.as_str()?)
            .ok()?
            .into_inner();
        Some(Self::new(schema, resolver, draft))
    }

    /// The parts, each followed by all that its `$ref` and `allOf` bring in.
    pub fn expand(mut waiting: Vec<Self>) -> Vec<Self> {
        let (mut flat, mut seen) = (Vec::new(), HashSet::new());
        waiting.reverse();
        while let Some(mut part) = waiting.pop() {
            if seen.insert(part.identity().0) {
                waiting.extend(
                    part.referent()
                        .into_iter()
                        .chain(part.subschemas("allOf"))
                        .rev(),
                );
                part.spend("$ref");
                part.spend("allOf");
                flat.push(part);
            }
        }
        flat
    }
}
