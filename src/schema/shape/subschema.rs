//! A part of the user's schema, with all that it takes to follow its references.

use ahash::AHashSet;
use jsonschema::{Draft, Registry};
use referencing::Resolver;
use serde_json::Value;

use super::keywords::{self, COMBINATORS};

#[derive(Clone)]
pub(super) struct Subschema<'r> {
    pub json: &'r Value,
    resolver: Resolver<'r>,
    draft: Draft,
    /// For each of the [`COMBINATORS`], whether it has been expanded and so no longer counts.
    is_expanded: [bool; COMBINATORS.len()],
    /// Whether it stood beside a union, and has been handed down to one of the branches.
    pub is_inherited: bool,
}

/// Equal for two subschemas that are the same part of the schema, in the same state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    json: *const Value,
    is_expanded: [bool; COMBINATORS.len()],
    is_inherited: bool,
}

impl<'r> Subschema<'r> {
    /// Does the work on the whole schema, or returns `None` if its references cannot be resolved.
    pub fn with_root<R>(
        source: &Value,
        draft: Draft,
        work: impl FnOnce(Subschema<'_>) -> R,
    ) -> Option<R> {
        const BASE: &str = "json-schema:///";
        let registry = Registry::new()
            .draft(draft)
            .add(BASE, draft.create_resource_ref(source))
            .and_then(|registry| registry.prepare())
            .ok()?;
        let resolver = registry.resolver(jsonschema::uri::from_str(BASE).ok()?);
        // Entering the root as a child applies its `$id`.
        Some(work(Subschema::new(source, resolver, draft).enter(source)))
    }

    fn new(json: &'r Value, resolver: Resolver<'r>, draft: Draft) -> Self {
        Self {
            json,
            resolver,
            draft,
            is_expanded: Default::default(),
            is_inherited: false,
        }
    }

    pub fn identity(&self) -> Identity {
        Identity {
            json: self.json,
            is_expanded: self.is_expanded,
            is_inherited: self.is_inherited,
        }
    }

    /// The subschema for some JSON inside this one.
    pub fn enter(&self, json: &'r Value) -> Self {
        let resource = self.draft.create_resource_ref(json);
        let resolver = match self.resolver.in_subresource(resource) {
            Ok(resolver) => resolver,
            Err(_) => self.resolver.clone(),
        };
        Self::new(json, resolver, self.draft)
    }

    /// The keyword's value, if the keyword counts.
    pub fn get(&self, keyword: &str) -> Option<&'r Value> {
        let value = self.written(keyword)?;
        let is_expanded = combinator_index(keyword).is_some_and(|index| self.is_expanded[index]);
        // Up to draft 7, all that stands beside a `$ref` is ignored.
        let is_ignored =
            self.draft <= Draft::Draft7 && keyword != "$ref" && self.written("$ref").is_some();
        if is_expanded || is_ignored {
            return None;
        }
        Some(value)
    }

    /// The keyword's value, whether it counts or not.
    pub fn written(&self, keyword: &str) -> Option<&'r Value> {
        let members = self.json.as_object()?;
        // A subschema has few keywords and is asked for dozens, so a scan is quicker than a hash.
        if members.len() > 12 {
            return members.get(keyword);
        }
        let (_, value) = members.iter().find(|(key, _)| *key == keyword)?;
        Some(value)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.get(keyword).is_some()
    }

    /// All the keywords that are written, whether they count or not.
    pub fn keywords(&self) -> impl Iterator<Item = &'r str> + use<'r> {
        let members = self.json.as_object().into_iter().flatten();
        members.map(|(keyword, _)| keyword.as_str())
    }

    /// The subschema under a keyword such as `not`.
    pub fn child(&self, keyword: &str) -> Option<Self> {
        match self.get(keyword)? {
            Value::Array(_) => None,
            json => Some(self.enter(json)),
        }
    }

    /// The subschemas under a keyword such as `anyOf`.
    pub fn children(&self, keyword: &str) -> Vec<Self> {
        match self.get(keyword) {
            Some(Value::Array(items)) => items.iter().map(|json| self.enter(json)).collect(),
            _ => Vec::new(),
        }
    }

    /// The subschemas under a keyword such as `properties`, with their names.
    pub fn named_children(&self, keyword: &str) -> impl Iterator<Item = (&'r str, Self)> {
        let members = self.get(keyword).and_then(Value::as_object);
        let members = members.into_iter().flatten();
        members.map(|(name, json)| (name.as_str(), self.enter(json)))
    }

    /// The subschema that the reference under a keyword such as `$ref` points to.
    pub fn follow(&self, keyword: &str) -> Option<Self> {
        let reference = self.get(keyword)?.as_str()?;
        let (json, resolver, draft) = self.resolver.lookup(reference).ok()?.into_inner();
        Some(Self::new(json, resolver, draft))
    }

    /// Notes that the subschemas under this combinator are accounted for elsewhere.
    pub fn mark_expanded(&mut self, combinator: &str) {
        if let Some(index) = combinator_index(combinator) {
            self.is_expanded[index] = true;
        }
    }

    pub fn has_constraints(&self) -> bool {
        self.constraints().next().is_some()
    }

    fn constraints(&self) -> impl Iterator<Item = &'r str> {
        self.keywords()
            .filter(|keyword| keywords::is_constraint(keyword) && self.has(keyword))
    }

    /// The one other subschema that this one only points to, as `{"$ref": ..}` and
    /// `{"allOf": [..]}` do. A description may stand beside the pointer.
    pub fn alias_target(&self) -> Option<Self> {
        let mut constraints = self.constraints();
        let keyword = constraints.next()?;
        if constraints.next().is_some() {
            return None;
        }
        match (keyword, self.get(keyword)?) {
            ("$ref", _) => self.follow(keyword),
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) if branches.len() == 1 => {
                Some(self.enter(&branches[0]))
            }
            _ => None,
        }
    }
}

/// The subschemas, each followed by all that its `$ref` and `allOf` bring in. Each comes only once.
pub(super) fn expand(subschemas: Vec<Subschema<'_>>) -> Vec<Subschema<'_>> {
    let mut expanded = Vec::new();
    let mut seen = AHashSet::new();
    // This is a stack, so whatever is to come first goes on last.
    let mut waiting = subschemas;
    waiting.reverse();
    while let Some(mut subschema) = waiting.pop() {
        if !seen.insert(std::ptr::from_ref(subschema.json)) {
            continue;
        }
        waiting.extend(subschema.children("allOf").into_iter().rev());
        waiting.extend(subschema.follow("$ref"));
        subschema.mark_expanded("$ref");
        subschema.mark_expanded("allOf");
        expanded.push(subschema);
    }
    expanded
}

fn combinator_index(keyword: &str) -> Option<usize> {
    COMBINATORS.iter().position(|&name| name == keyword)
}
