//! Writes shapes as JSON Schema, in any dialect.

mod annotations;
mod containers;
mod schemas;

use serde_json::{Map, Value, json};

use self::schemas::ClosedObject;
use super::form::Form;
use crate::schema::shape::{Definitions, Id, Kind, Shapes, Union};
use crate::schema::wording;

/// Some models never see `$defs`, so a shared shape is repeated unless it is heavier than this.
const HEAVIEST_REPEATED: usize = 24;

/// OpenAI takes ten levels of objects in one definition, and one shape can add two.
const DEEPEST_OBJECTS: usize = 7;
/// A deeper shape becomes a definition, so that a long chain of them needs no deep stack.
const DEEPEST_SHAPES: usize = 24;

pub(super) fn lower(form: &Form) -> Value {
    let mut writer = Writer {
        shapes: &form.shapes,
        form,
        definitions: Definitions::new(&form.shapes, HEAVIEST_REPEATED),
    };
    let mut schema = writer.root();
    let mut definitions = Map::new();
    // Writing one definition may name more.
    while let Some((id, name)) = writer.definitions.next_unwritten() {
        definitions.insert(name, writer.definition(id));
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    schema
}

/// Where a shape is written, within its definition.
#[derive(Clone, Copy)]
struct Place {
    parent: Id,
    enclosing_objects: usize,
    enclosing_shapes: usize,
}

impl Place {
    fn at_top_of(parent: Id) -> Self {
        Self {
            parent,
            enclosing_objects: 0,
            enclosing_shapes: 0,
        }
    }

    fn inside_object(mut self) -> Self {
        self.enclosing_objects += 1;
        self
    }

    fn inside_shape(mut self, parent: Id) -> Self {
        self.parent = parent;
        self.enclosing_shapes += 1;
        self
    }

    fn is_too_deep(self) -> bool {
        self.enclosing_objects >= DEEPEST_OBJECTS || self.enclosing_shapes >= DEEPEST_SHAPES
    }
}

/// Its methods take the `key` of the field that they write, or `""`. See [`Shapes::meaning`].
struct Writer<'a> {
    shapes: &'a Shapes,
    form: &'a Form,
    definitions: Definitions<'a>,
}

impl Writer<'_> {
    fn root(&mut self) -> Value {
        let root = self.shapes.root;
        if let Some(key) = self.form.wrapper {
            // The wrapper is no shape. `NEVER` stands in for it, since it is in no cycle.
            let place = Place::at_top_of(Id::NEVER).inside_object();
            return ClosedObject::with_field(key, self.child(root, "", place)).into();
        }
        // The root must be an object and not a `$ref`, so an alias is written as its target.
        let target = self.shapes.target(root);
        let mut schema = self.definition(target);
        if root != target
            && let Some(meaning) = self.shapes.meaning(root, "")
        {
            schemas::describe(&mut schema, meaning);
        }
        schema
    }

    fn definition(&mut self, id: Id) -> Value {
        if id == Id::ANY {
            return self.any_value();
        }
        self.inline(id, "", Place::at_top_of(id))
    }

    /// One use of a shape, which is written in place, as a reference or as JSON text.
    fn child(&mut self, id: Id, key: &str, place: Place) -> Value {
        let target = self.shapes.target(id);
        let mut schema = if self.form.is_text_in(place.parent, target) {
            schemas::json_text(&wording::recursion_as_text(self.definitions.name(target)))
        } else if self.needs_definition(target, place) {
            self.reference(target)
        } else {
            self.inline(target, key, place.inside_shape(target))
        };
        // An alias has a description of its own.
        if id != target {
            self.annotate(&mut schema, id, key);
        }
        schema
    }

    fn needs_definition(&self, id: Id, place: Place) -> bool {
        self.definitions.is_shared(id)
            || self.refers_to_itself(id)
            || (place.is_too_deep() && !self.shapes.children(id).is_empty())
    }

    fn refers_to_itself(&self, id: Id) -> bool {
        self.form.features.recursion && self.shapes.graph().is_recursive(id)
    }

    fn reference(&mut self, id: Id) -> Value {
        json!({"$ref": format!("#/$defs/{}", self.definitions.name(id))})
    }

    fn inline(&mut self, id: Id, key: &str, place: Place) -> Value {
        let mut schema = match &self.shapes[id].kind {
            Kind::Any if self.form.features.any_value => json!({}),
            Kind::Any => self.reference(Id::ANY),
            // No dialect can say "nothing". If a model writes the null, the check refuses it.
            Kind::Never | Kind::Null => schemas::of_type("null"),
            Kind::Boolean => schemas::of_type("boolean"),
            Kind::Integer => schemas::of_type("integer"),
            Kind::Number => schemas::of_type("number"),
            Kind::String => schemas::of_type("string"),
            Kind::Enum(choices) => self.choices(&choices.values),
            Kind::List(list) => self.list(id, list, place),
            Kind::Object(object) => self.object(id, object, place),
            Kind::Union(union) => {
                let branches = self.branches(id, union).into_iter();
                let branches = branches.map(|branch| self.child(branch, key, place));
                schemas::any_of(branches.collect())
            }
            &Kind::Alias(target) => self.child(target, key, place),
        };
        self.annotate(&mut schema, id, key);
        schema
    }

    fn branches(&self, id: Id, union: &Union) -> Vec<Id> {
        let shapes = self.shapes;
        let mut branches = union.branches.clone();
        // A union among its own branches, as in `A = string | A`, makes a left-recursive grammar.
        let has_inner_union = branches
            .iter()
            .any(|&branch| matches!(shapes.kind(branch), Kind::Union(_)));
        if has_inner_union && self.refers_to_itself(id) {
            return shapes.leaves(id).collect();
        }
        branches.retain(|&branch| !matches!(shapes.kind(branch), Kind::Never));
        branches
    }

    /// Any JSON value, for a dialect that does not take `{}`.
    fn any_value(&mut self) -> Value {
        let scalars = ["string", "number", "boolean", "null"];
        let mut branches = Vec::from(scalars.map(schemas::of_type));
        if self.form.features.recursion {
            branches.push(self.definition(Id::ANY_LIST));
            branches.push(self.definition(Id::ANY_MAP));
        } else {
            branches.push(schemas::json_text(wording::ANY_AS_TEXT));
        }
        schemas::any_of(branches)
    }

    /// Vendors want a `type` beside an `enum`, so `["a", 1]` becomes a union of two enums.
    fn choices(&self, values: &[Value]) -> Value {
        let features = self.form.features;
        let mut branches = Vec::new();
        if let Some(strings) = select(values, Value::is_string) {
            branches.push(schemas::enumeration("string", strings));
        }
        if let Some(numbers) = select(values, Value::is_number) {
            let has_fraction = values.iter().any(Value::is_f64);
            let json_type = if has_fraction { "number" } else { "integer" };
            branches.push(schemas::enumeration(json_type, numbers));
        }
        if let Some(booleans) = select(values, Value::is_boolean) {
            branches.push(if features.boolean_enums {
                schemas::enumeration("boolean", booleans)
            } else {
                json!({"type": "boolean", "description": wording::choices(&booleans)})
            });
        }
        if let Some(containers) = select(values, super::is_container) {
            branches.push(if features.everything {
                json!({"enum": containers})
            } else {
                schemas::json_text(&wording::choices_as_text(&containers))
            });
        }
        if values.contains(&Value::Null) {
            branches.push(schemas::of_type("null"));
        }
        schemas::any_of(branches)
    }
}

/// A list of the wanted values, if there are any.
fn select(values: &[Value], is_wanted: fn(&Value) -> bool) -> Option<Value> {
    let wanted = values.iter().filter(|value| is_wanted(value));
    let wanted: Vec<Value> = wanted.cloned().collect();
    if wanted.is_empty() {
        return None;
    }
    Some(wanted.into())
}
