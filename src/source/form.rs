//! Writes the schemas that are asked for in place of the user's.
//!
//! They are written from the user's shapes, and may allow more than the user's schema does. That
//! is safe, since what comes of a reply is always checked against the user's own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::cursor::{Use, has_free_values, reachable};
use crate::schema::Compiled;
use crate::schema::shape::{
    EXPECTED_KEYWORD, Field, Id, Kind, List, MARK_KEYWORD, Mark, NullField, Object, Precision,
    Shape, Shapes,
};

/// The keys of a `cited` value as it is asked for. The quote is first, so that the value follows
/// from it.
pub(super) const QUOTE: &str = "quote";
pub(super) const VALUE: &str = "value";

/// How much of a value a reply must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Completeness {
    Whole,
    /// Any field may be null, and any list short: the rest may stand in another part.
    #[cfg_attr(not(feature = "chunking"), allow(dead_code))]
    Part,
}

/// The user's schema with a quote beside each `cited` value.
pub(super) fn answer(shapes: &Shapes, completeness: Completeness) -> Arc<Compiled> {
    let mut writer = Writer::new(shapes, completeness);
    let mut root = writer.reference(shapes.root);
    let is_container = |kind: &Kind| matches!(kind, Kind::Object(_) | Kind::List(_));
    let can_be_empty = is_container(shapes.kind(shapes.root)) && !writer.is_cited(shapes.root);
    if completeness == Completeness::Part && !can_be_empty {
        root = nullable(root);
    }
    writer.finish(root)
}

pub(super) struct Writer<'s> {
    shapes: &'s Shapes,
    completeness: Completeness,
    definitions: Map<String, Value>,
    names: HashMap<Id, String>,
    /// Shapes that are referred to, and not yet defined.
    waiting: Vec<Id>,
    /// Objects that share a union with others, and must stay distinct from them.
    variants: HashSet<Id>,
    /// For a part: the shapes of lists' items and maps' values, and all that is inside those.
    in_items: HashSet<Id>,
}

impl<'s> Writer<'s> {
    pub fn new(shapes: &'s Shapes, completeness: Completeness) -> Self {
        Self {
            shapes,
            completeness,
            definitions: Map::new(),
            names: HashMap::new(),
            waiting: Vec::new(),
            variants: HashSet::new(),
            in_items: match completeness {
                Completeness::Part => shapes_in_items(shapes),
                Completeness::Whole => HashSet::new(),
            },
        }
    }

    /// Compiles the schema that has this root.
    pub fn finish(mut self, root: Value) -> Arc<Compiled> {
        while let Some(id) = self.waiting.pop() {
            let definition = self.write(id);
            self.definitions.insert(self.names[&id].clone(), definition);
        }
        let mut schema = into_object(root);
        schema.insert("$defs".into(), self.definitions.into());
        Arc::new(Compiled::new(schema.into(), self.shapes.is_typed))
    }

    /// The schema of a value that is taken out of its container, with the container's mark.
    pub fn value(&mut self, used: Use) -> Value {
        let schema = self.reference(used.id);
        if !used.is_inside_quoted
            || self.is_cited(used.id)
            || !has_free_values(self.shapes, used.id)
        {
            return schema;
        }
        let mut schema = into_object(schema);
        schema.insert(MARK_KEYWORD.into(), "quoted".into());
        schema.into()
    }

    /// Sets a name aside, for a definition that is given later.
    pub fn reserve(&mut self, hint: &str) -> String {
        let stem: String = hint.chars().filter(char::is_ascii_alphanumeric).collect();
        let mut name = stem.clone();
        if name.is_empty() || self.definitions.contains_key(&name) {
            name = format!("{stem}_{}", self.definitions.len());
        }
        self.definitions.insert(name.clone(), Value::Null);
        name
    }

    pub fn define(&mut self, name: String, schema: Value) {
        self.definitions.insert(name, schema);
    }

    pub fn is_cited(&self, id: Id) -> bool {
        let mut marks = [id, self.shapes.target(id)].into_iter();
        marks.any(|id| self.shapes[id].mark == Some(Mark::Cited))
    }

    /// A scalar's schema, or else a `$ref`, so that recursion ends and what is shared stays shared.
    fn reference(&mut self, id: Id) -> Value {
        let shape = &self.shapes[id];
        if !matches!(shape.kind, Kind::List(_) | Kind::Object(_) | Kind::Union(_)) {
            return self.write(id);
        }
        if !self.names.contains_key(&id) {
            let name = self.reserve(shape.name.as_deref().unwrap_or("Value"));
            self.names.insert(id, name);
            self.waiting.push(id);
        }
        reference_to(&self.names[&id])
    }

    fn write(&mut self, id: Id) -> Value {
        let shape = &self.shapes[id];
        if matches!(shape.kind, Kind::Never) {
            return Value::Bool(false);
        }
        let mut schema = into_object(self.structure(id));
        self.add_rules(shape, &mut schema);
        match shape.mark {
            Some(Mark::Quoted) => {
                schema.insert(MARK_KEYWORD.into(), "quoted".into());
            }
            Some(Mark::Cited) if self.shapes.allows_null(id) => {
                schema = into_object(nullable(citation(schema.into())));
            }
            Some(Mark::Cited) => schema = into_object(citation(schema.into())),
            None => {}
        }
        for (keyword, text) in [("title", &shape.title), ("description", &shape.description)] {
            if let Some(text) = text {
                schema.insert(keyword.into(), text.as_str().into());
            }
        }
        schema.into()
    }

    fn add_rules(&self, shape: &Shape, schema: &mut Map<String, Value>) {
        let is_scalar = !matches!(shape.kind, Kind::List(_) | Kind::Object(_) | Kind::Any);
        for (keyword, value) in &shape.rules.simple {
            // A part may be short of a minimum, and merging takes out what is repeated.
            if self.completeness == Completeness::Whole || is_scalar || keyword.starts_with("max") {
                schema.insert(keyword.clone(), value.clone());
            }
        }
        // A part that gave a default would disagree with the part that has the value.
        if let (Some(default), Completeness::Whole) = (&shape.default, self.completeness) {
            schema.insert("default".into(), default.clone());
        }
    }

    fn structure(&mut self, id: Id) -> Value {
        let shapes = self.shapes;
        match &shapes[id].kind {
            Kind::Any => json!({}),
            Kind::Never => json!(false),
            Kind::Null => json!({"type": "null"}),
            Kind::Boolean => json!({"type": "boolean"}),
            Kind::Integer => json!({"type": "integer"}),
            Kind::Number => json!({"type": "number"}),
            Kind::String => json!({"type": "string"}),
            Kind::Enum(choices) => json!({"enum": choices.values}),
            Kind::List(list) => self.list(list),
            Kind::Object(object) => self.object(id, object),
            Kind::Alias(target) => json!({"allOf": [self.reference(*target)]}),
            Kind::Union(union) => {
                let is_object = |&leaf: &Id| matches!(shapes[leaf].kind, Kind::Object(_));
                let objects: Vec<Id> = shapes.leaves(id).filter(is_object).collect();
                if objects.len() > 1 {
                    self.variants.extend(objects);
                }
                // The null of a `cited` value stands outside its citation.
                let is_cited = shapes[id].mark == Some(Mark::Cited);
                let branches = union.branches.iter().copied();
                let branches = branches
                    .filter(|&branch| !(is_cited && matches!(shapes.kind(branch), Kind::Null)));
                self.union(branches)
            }
        }
    }

    fn union(&mut self, branches: impl Iterator<Item = Id>) -> Value {
        let mut schemas = Vec::new();
        let mut decimal = Map::new();
        for branch in branches {
            let shape = &self.shapes[branch];
            if shape.precision == Precision::Decimal {
                self.add_rules(shape, &mut decimal);
            } else {
                schemas.push(self.reference(branch));
            }
        }
        // A decimal is only known for one if its string and its number stay in one schema.
        if !decimal.is_empty() {
            decimal.insert("type".into(), json!(["string", "number"]));
            schemas.insert(0, decimal.into());
        }
        any_of(schemas)
    }

    fn list(&mut self, list: &List) -> Value {
        let mut schema = json!({"type": "array", "items": self.reference(list.rest)});
        if !list.prefix.is_empty() {
            let prefix: Vec<Value> = list.prefix.iter().map(|&id| self.member(id)).collect();
            schema["prefixItems"] = prefix.into();
            schema["minItems"] = list.required.into();
        }
        schema
    }

    fn object(&mut self, id: Id, object: &Object) -> Value {
        let mut properties = Map::new();
        let mut required = Vec::new();
        let mut expected = Vec::new();
        for field in &object.fields {
            // `{"kind": "card", ..}` and `{"Card": ..}` would be no variant without that key.
            let is_tag = self.variants.contains(&id)
                && (object.fields.len() == 1 || self.shapes.kind(field.shape).values().len() == 1);
            let schema = if is_tag {
                self.reference(field.shape)
            } else {
                self.member(field.shape)
            };
            properties.insert(field.name.clone(), self.with_null_default(field, schema));
            if field.is_required && (is_tag || self.completeness == Completeness::Whole) {
                required.push(field.name.as_str());
            } else if field.is_required && self.in_items.contains(&id) {
                // A cut may have gone through the item, so the field may be null. But a small model
                // that may also leave it out writes `{"name": "Ann"}` for every person.
                expected.push(field.name.as_str());
            }
        }
        let mut schema = json!({"type": "object", "properties": properties, "required": required});
        if !expected.is_empty() {
            schema[EXPECTED_KEYWORD] = expected.into();
        }
        if !object.is_open {
            schema["additionalProperties"] = false.into();
        }
        for (position, entry) in object.entries.iter().enumerate() {
            let value = self.reference(entry.value);
            let is_last = position + 1 == object.entries.len();
            match self.shapes[entry.key].rules.simple.get("pattern") {
                Some(Value::String(pattern)) if !is_last || object.entries.len() == 1 => {
                    schema["patternProperties"][pattern] = value;
                }
                _ => {
                    schema["additionalProperties"] = value;
                    if entry.key != Id::STRING && object.fields.is_empty() && position == 0 {
                        schema["propertyNames"] = self.reference(entry.key);
                    }
                }
            }
        }
        schema
    }

    /// Says again whether null differs from absent, which no type can be asked for a derived
    /// schema.
    ///
    /// A default of null says that it does for a Rust type, and that it does not for a bare schema.
    fn with_null_default(&self, field: &Field, schema: Value) -> Value {
        let has_default = match (self.shapes.is_typed, self.completeness) {
            (true, Completeness::Whole) => field.null == NullField::Distinct && !field.is_required,
            (true, Completeness::Part) => false,
            (false, Completeness::Whole) => field.null == NullField::SameAsAbsent,
            (false, Completeness::Part) => true,
        };
        let takes_null = self.shapes.allows_null(field.shape) || schema.get("anyOf").is_some();
        if !has_default || !takes_null {
            return schema;
        }
        let mut schema = into_object(schema);
        schema.entry("default").or_insert(Value::Null);
        schema.into()
    }

    /// A field of an object or a tuple, which a part may lack.
    fn member(&mut self, id: Id) -> Value {
        let schema = self.reference(id);
        let is_plain_list =
            matches!(self.shapes.kind(id), Kind::List(list) if list.prefix.is_empty());
        let can_be_empty = self.shapes.allows_null(id) || (is_plain_list && !self.is_cited(id));
        if self.completeness == Completeness::Whole || can_be_empty || id == Id::NEVER {
            return schema;
        }
        nullable(schema)
    }
}

fn shapes_in_items(shapes: &Shapes) -> HashSet<Id> {
    let mut waiting = Vec::new();
    for id in reachable(shapes, shapes.root) {
        match &shapes[id].kind {
            Kind::List(list) => waiting.push(list.rest),
            Kind::Object(object) => waiting.extend(object.entries.iter().map(|entry| entry.value)),
            _ => {}
        }
    }
    let mut in_items = HashSet::new();
    while let Some(id) = waiting.pop() {
        let id = shapes.target(id);
        if in_items.insert(id) {
            waiting.extend(shapes.uses(id));
        }
    }
    in_items
}

fn citation(value: Value) -> Value {
    let quote = json!({"type": "string", MARK_KEYWORD: "quoted"});
    let mut pair = closed_object([(QUOTE.into(), quote), (VALUE.into(), value)]);
    pair[MARK_KEYWORD] = "cited".into();
    pair
}

/// An object with exactly these fields.
pub(super) fn closed_object(fields: impl IntoIterator<Item = (String, Value)>) -> Value {
    let properties: Map<String, Value> = fields.into_iter().collect();
    let required: Vec<&String> = properties.keys().collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

pub(super) fn any_of(mut branches: Vec<Value>) -> Value {
    match branches.len() {
        0 => Value::Bool(false),
        1 => json!({"allOf": [branches.remove(0)]}),
        _ => json!({"anyOf": branches}),
    }
}

pub(super) fn nullable(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

pub(super) fn reference_to(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

fn into_object(schema: Value) -> Map<String, Value> {
    match schema {
        Value::Object(keywords) => keywords,
        boolean => Map::from_iter([("allOf".into(), json!([boolean]))]),
    }
}
