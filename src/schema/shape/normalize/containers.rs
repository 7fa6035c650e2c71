//! Builds the shapes of lists and objects.

use std::collections::HashSet;

use indexmap::IndexSet;
use jsonschema::JsonType;
use serde_json::Value;

use super::Normalizer;
use crate::schema::shape::subschema::{self, Subschema};
use crate::schema::shape::{
    EXPECTED_KEYWORD, Entry, Field, Id, Kind, List, NullField, Object, Rules, Shape,
};

/// What one subschema asks of a list's items.
struct Items<'r> {
    prefix: Vec<Subschema<'r>>,
    rest: Option<Subschema<'r>>,
}

impl<'r> Items<'r> {
    fn of(subschema: &Subschema<'r>) -> Self {
        // Before draft 2020-12, a tuple was written `"items": [a, b], "additionalItems": c`.
        if subschema.get("items").is_some_and(Value::is_array) {
            return Self {
                prefix: subschema.children("items"),
                rest: subschema.child("additionalItems"),
            };
        }
        let rest = subschema.child("items");
        Self {
            prefix: subschema.children("prefixItems"),
            rest: rest.or_else(|| subschema.child("unevaluatedItems")),
        }
    }

    fn at(&self, position: usize) -> Option<Subschema<'r>> {
        self.prefix.get(position).or(self.rest.as_ref()).cloned()
    }
}

impl<'r> Normalizer<'_, 'r> {
    pub(super) fn list(&mut self, subschemas: &[Subschema<'r>], rules: &Rules) -> List {
        let all: Vec<_> = subschemas.iter().map(Items::of).collect();
        let prefix_lengths = all.iter().map(|items| items.prefix.len());
        let length = prefix_lengths.max().unwrap_or(0);
        let prefix = (0..length).map(|position| self.item(&all, position));
        let prefix = prefix.collect();
        // schemars ends a tuple with `maxItems`, and not with `"items": false`.
        let is_closed = length > 0 && rules.count("maxItems").is_some_and(|most| most <= length);
        let rest = if is_closed {
            Id::NEVER
        } else {
            self.item(&all, length)
        };
        List {
            prefix,
            required: rules.count("minItems").unwrap_or(0).min(length),
            rest,
        }
    }

    fn item(&mut self, all: &[Items<'r>], position: usize) -> Id {
        self.intern(all.iter().filter_map(|items| items.at(position)).collect())
    }

    pub(super) fn object(&mut self, subschemas: &[Subschema<'r>]) -> Object {
        let mut entries = self.pattern_entries(subschemas);
        let fields = self.fields(subschemas);

        let mut additional = children(subschemas, "additionalProperties");
        if additional.is_empty() {
            additional = children(subschemas, "unevaluatedProperties");
        }
        // A bare `{"type": "object"}` is a map of anything, unless it is an empty Rust struct.
        let is_bare = fields.is_empty() && entries.is_empty() && !self.shapes.is_typed;
        let is_open = additional.is_empty() && !is_bare;
        let value = self.intern(additional);
        if !is_open && value != Id::NEVER {
            let key = self.key(&subschema::expand(children(subschemas, "propertyNames")));
            entries.push(Entry { key, value });
        }
        Object::new(fields, entries, is_open)
    }

    fn pattern_entries(&mut self, subschemas: &[Subschema<'r>]) -> Vec<Entry> {
        let mut entries = Vec::new();
        for subschema in subschemas {
            for (pattern, value) in subschema.named_children("patternProperties") {
                let mut key = Shape::from(Kind::String);
                key.rules.add("pattern", &pattern.into());
                entries.push(Entry {
                    key: self.add(key),
                    value: self.intern(vec![value]),
                });
            }
        }
        entries
    }

    /// The shape of an object's keys. They are strings, whatever else their schema would admit.
    fn key(&mut self, subschemas: &[Subschema<'r>]) -> Id {
        let lists_choices = ["enum", "const", "anyOf", "oneOf"]
            .into_iter()
            .any(|keyword| subschemas.iter().any(|subschema| subschema.has(keyword)));
        let key = if lists_choices {
            self.merge(subschemas)
        } else {
            let is_inferred = false;
            self.of_type(subschemas, JsonType::String, is_inferred)
        };
        match key.kind {
            Kind::String if key.rules.is_empty() => Id::STRING,
            Kind::String | Kind::Enum(_) | Kind::Union(_) => self.add(key),
            _ => Id::STRING,
        }
    }

    fn fields(&mut self, subschemas: &[Subschema<'r>]) -> Vec<Field> {
        let required: HashSet<&str> = subschemas.iter().flat_map(required_names).collect();
        let expected: HashSet<&str> = subschemas.iter().flat_map(expected_names).collect();

        // A vendor is sent a closed object. So a name needs a field even if it is only required,
        // or is declared only under a condition, as in `"then": {"properties": {"vat": ..}}`.
        let mut names = IndexSet::<&str>::new();
        names.extend(subschemas.iter().flat_map(declared_names));
        names.extend(subschemas.iter().flat_map(required_names));
        names.extend(conditionals(subschemas).iter().flat_map(declared_names));

        let mut fields = Vec::with_capacity(names.len());
        for name in names {
            let set = subschemas.iter().filter_map(|object| member(object, name));
            fields.push(Field {
                name: name.into(),
                shape: self.intern(set.collect()),
                is_required: required.contains(name),
                is_expected: required.contains(name) || expected.contains(name),
                null: NullField::Unknown,
            });
        }
        fields
    }
}

/// What each of the subschemas has under this keyword.
fn children<'r>(subschemas: &[Subschema<'r>], keyword: &str) -> Vec<Subschema<'r>> {
    let subschemas = subschemas.iter();
    subschemas.filter_map(|one| one.child(keyword)).collect()
}

fn declared_names<'r>(object: &Subschema<'r>) -> impl Iterator<Item = &'r str> + use<'r> {
    let properties = object.get("properties").and_then(Value::as_object);
    let properties = properties.into_iter().flatten();
    properties.map(|(name, _)| name.as_str())
}

fn required_names<'r>(object: &Subschema<'r>) -> impl Iterator<Item = &'r str> + use<'r> {
    strings(object.get("required"))
}

fn expected_names<'r>(object: &Subschema<'r>) -> impl Iterator<Item = &'r str> + use<'r> {
    strings(object.get(EXPECTED_KEYWORD))
}

fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    let items = list.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str)
}

/// The subschemas that apply to an object only if it meets some condition.
fn conditionals<'r>(objects: &[Subschema<'r>]) -> Vec<Subschema<'r>> {
    let mut found = Vec::new();
    for object in objects {
        found.extend(object.child("then"));
        found.extend(object.child("else"));
    }
    for object in objects {
        for keyword in ["dependencies", "dependentSchemas"] {
            found.extend(object.named_children(keyword).map(|(_, child)| child));
        }
    }
    subschema::expand(found)
}

/// What one subschema of an object asks of the member with this name.
fn member<'r>(object: &Subschema<'r>, name: &str) -> Option<Subschema<'r>> {
    if let Some(properties) = object.get("properties")
        && let Some(json) = properties.get(name)
    {
        return Some(object.enter(json));
    }
    // The name may match a pattern, and then it is no additional property.
    if object.has("patternProperties") {
        return None;
    }
    object.child("additionalProperties")
}
