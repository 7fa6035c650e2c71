//! The one walker that writes shapes as JSON Schema, for every dialect.

use serde_json::{Map, Value, json};

use super::form::{
    ABSENT, Absence, Carrier, ENTRIES, Form, JSON_TEXT, KEY, MORE_ITEMS, NO_VALUE, NULL, VALUE,
    item_key,
};
use crate::schema::notation;
use crate::schema::shape::{Entry, Field, Id, Kind, Layout, List, Object, Shapes, Union};

/// Some models never see `$defs`, so a shared shape is repeated unless it is large.
const REPEATABLE: usize = 24;

/// OpenAI takes ten levels of objects in one definition, and a shape can add two.
const DEEPEST_OBJECTS: usize = 7;
const DEEPEST_SHAPES: usize = 24;

pub(super) fn lower(form: &Form) -> Value {
    let shapes = &*form.shapes;
    let mut writer = Writer {
        shapes,
        form,
        layout: Layout::new(shapes, REPEATABLE),
    };
    let root = shapes.target(shapes.root);
    let mut schema = match form.wrapper {
        Some(key) => closed([(
            key.into(),
            writer.child(
                shapes.root,
                "",
                Place {
                    parent: Id::NEVER,
                    objects: 1,
                    shapes: 0,
                },
            ),
        )]),
        None => described(
            writer.definition(root),
            shapes
                .meaning(shapes.root, "")
                .filter(|_| root != shapes.root),
        ),
    };
    let mut definitions = Map::new();
    while let Some((id, name)) = writer.layout.next_unwritten() {
        definitions.insert(name, writer.definition(id));
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    schema
}

#[derive(Clone, Copy)]
struct Place {
    parent: Id,
    /// How many objects, and how many shapes, enclose it in its definition.
    objects: usize,
    shapes: usize,
}

impl Place {
    fn inside_object(self) -> Self {
        Self {
            objects: self.objects + 1,
            ..self
        }
    }
}

struct Writer<'a> {
    shapes: &'a Shapes,
    form: &'a Form,
    layout: Layout,
}

impl Writer<'_> {
    fn definition(&mut self, id: Id) -> Value {
        if id == Id::ANY {
            return self.any_value();
        }
        self.body(
            id,
            "",
            Place {
                parent: id,
                objects: 0,
                shapes: 0,
            },
        )
    }

    /// A use of a shape under `key`: written in place, or as a reference.
    fn child(&mut self, id: Id, key: &str, place: Place) -> Value {
        let (target, features) = (self.shapes.target(id), self.form.features);
        let is_too_deep = place.objects >= DEEPEST_OBJECTS || place.shapes >= DEEPEST_SHAPES;
        let schema = if self.form.is_text_in(place.parent, target) {
            let name = self.layout.name(self.shapes, target);
            json_text(&format!(
                "Another {name}, in its natural form, written as JSON text."
            ))
        } else if self.layout.is_shared(target)
            || (features.recursion && self.layout.is_recursive(target))
            || (is_too_deep && !self.shapes.children(target).is_empty())
        {
            self.reference(target)
        } else {
            self.body(
                target,
                key,
                Place {
                    parent: target,
                    shapes: place.shapes + 1,
                    ..place
                },
            )
        };
        if id == target {
            schema
        } else {
            self.annotated(schema, id, key)
        }
    }

    fn reference(&mut self, id: Id) -> Value {
        json!({"$ref": format!("#/$defs/{}", self.layout.name(self.shapes, id))})
    }

    fn body(&mut self, id: Id, key: &str, place: Place) -> Value {
        let schema = match &self.shapes[id].kind {
            Kind::Any if self.form.features.any_value => json!({}),
            Kind::Any => self.reference(Id::ANY),
            Kind::Never | Kind::Null => json!({"type": "null"}),
            Kind::Boolean => json!({"type": "boolean"}),
            Kind::Integer => json!({"type": "integer"}),
            Kind::Number => json!({"type": "number"}),
            Kind::String => json!({"type": "string"}),
            Kind::Enum(choices) => self.choices(&choices.values),
            Kind::List(list) => self.list(id, list, place),
            Kind::Object(object) => self.object(id, object, place),
            Kind::Union(union) => {
                let branches = self.branches(id, union);
                any_of(
                    branches
                        .into_iter()
                        .map(|branch| self.child(branch, key, place))
                        .collect(),
                )
            }
            &Kind::Alias(target) => self.child(target, key, place),
        };
        self.annotated(schema, id, key)
    }

    fn branches(&self, id: Id, union: &Union) -> Vec<Id> {
        let shapes = self.shapes;
        // A union that is among its own branches would make a left-recursive grammar.
        if self.form.features.recursion
            && self.layout.is_recursive(id)
            && union
                .branches
                .iter()
                .any(|&branch| matches!(shapes.kind(branch), Kind::Union(_)))
        {
            return shapes.leaves(id).collect();
        }
        union
            .branches
            .iter()
            .copied()
            .filter(|&branch| !matches!(shapes.kind(branch), Kind::Never))
            .collect()
    }

    /// Adds the shape's description and rules. A rule that the dialect lacks joins the description.
    fn annotated(&self, mut schema: Value, id: Id, key: &str) -> Value {
        let (shape, mut unsaid) = (&self.shapes[id], Vec::new());
        for (keyword, value) in notation::rules_worth_saying(shape) {
            match self
                .rule(id, keyword, value)
                .filter(|_| schema.get(keyword).is_none())
            {
                Some(value) => schema[keyword] = value,
                None => unsaid.push(notation::rule(keyword, value)),
            }
        }
        let unsaid = (!unsaid.is_empty()).then(|| format!("({})", unsaid.join(", ")));
        let words: Vec<_> = self
            .shapes
            .meaning(id, key)
            .into_iter()
            .chain(unsaid.as_deref())
            .collect();
        if words.is_empty() {
            return schema;
        }
        if schema.get("$ref").is_some() && !self.form.features.described_refs {
            schema = json!({"anyOf": [schema]});
        }
        described(schema, Some(&words.join(" ")))
    }

    /// The rule as the dialect takes it, if it does.
    fn rule(&self, id: Id, keyword: &str, value: &Value) -> Option<Value> {
        let (shape, features) = (&self.shapes[id], self.form.features);
        let has = |keyword| shape.rules.simple.contains_key(keyword);
        let is_taken = match (&shape.kind, keyword) {
            _ if keyword != "default" && shape.rules.simple.get(keyword) != Some(value) => false,
            _ if features.everything => true,
            _ if self.form.carrier(id) != Carrier::Natural => false,
            (Kind::Integer, _) => features.integer_rules.contains(&keyword) && value.is_i64(),
            (Kind::Number, _) => features.number_rules.contains(&keyword),
            (_, "pattern") => {
                return features
                    .patterns
                    .translate(value.as_str()?)
                    .map(Value::from);
            }
            (_, "format") => features.formats.contains(&value.as_str()?),
            (Kind::String, _)
                if !features.mixed_string_rules && (has("pattern") || has("format")) =>
            {
                false
            }
            _ => features.count_rules.iter().any(|&(rule, most)| {
                rule == keyword && value.as_u64().is_some_and(|count| count <= most)
            }),
        };
        is_taken.then(|| value.clone())
    }

    fn any_value(&mut self) -> Value {
        let mut branches = ["string", "number", "boolean", "null"]
            .map(|name| json!({"type": name}))
            .to_vec();
        if self.form.features.recursion {
            branches.extend([Id::ANY_LIST, Id::ANY_MAP].map(|id| self.definition(id)));
        } else {
            branches.push(json_text("Any object or list, written as JSON text."));
        }
        json!({"anyOf": branches})
    }

    fn choices(&self, values: &[Value]) -> Value {
        let features = self.form.features;
        let those = |is_of_it: fn(&Value) -> bool| {
            Some(
                values
                    .iter()
                    .filter(|value| is_of_it(value))
                    .collect::<Vec<_>>(),
            )
            .filter(|some| !some.is_empty())
        };
        let listed = |json_type: &str, values| json!({"type": json_type, "enum": values});
        let numbers = if values.iter().any(Value::is_f64) {
            "number"
        } else {
            "integer"
        };
        let branches = [
            those(Value::is_string).map(|strings| listed("string", strings)),
            those(Value::is_number).map(|values| listed(numbers, values)),
            those(Value::is_boolean).map(|flags| match features.boolean_enums {
                true => listed("boolean", flags),
                false => {
                    json!({"type": "boolean", "description": format!("One of {}.", json!(flags))})
                }
            }),
            those(|value| value.is_array() || value.is_object()).map(|containers| {
                match features.everything {
                    true => json!({"enum": containers}),
                    false => json_text(&format!(
                        "One of {}, written as JSON text.",
                        json!(containers)
                    )),
                }
            }),
            those(Value::is_null).map(|_| json!({"type": "null"})),
        ];
        any_of(branches.into_iter().flatten().collect())
    }

    fn list(&mut self, id: Id, list: &List, place: Place) -> Value {
        let has_rest = list.rest != Id::NEVER;
        if self.form.carrier(id) == Carrier::Items {
            let place = place.inside_object();
            let mut schema = closed([]);
            for (position, &item) in list.prefix.iter().enumerate() {
                let key = item_key(position);
                let is_required = position < list.required || !self.form.features.optional_fields;
                let mut field = self.child(item, &key, place);
                if is_required && position >= list.required {
                    field = self.or_null(field, item);
                }
                add_field(&mut schema, key, field, is_required);
            }
            if has_rest {
                add_field(
                    &mut schema,
                    MORE_ITEMS.into(),
                    array(self.child(list.rest, "", place)),
                    true,
                );
            }
            return schema;
        }
        if list.prefix.is_empty() {
            return array(self.child(list.rest, "", place));
        }
        let prefix: Vec<_> = list
            .prefix
            .iter()
            .map(|&item| self.child(item, "", place))
            .collect();
        let mut schema = json!({"type": "array", "prefixItems": prefix});
        let (keyword, value) = if has_rest {
            ("items", self.child(list.rest, "", place))
        } else {
            ("maxItems", prefix.len().into())
        };
        schema[keyword] = value;
        schema
    }

    fn object(&mut self, id: Id, object: &Object, place: Place) -> Value {
        let carrier = self.form.carrier(id);
        if carrier == Carrier::Pairs {
            return self.pairs(&object.entries, place);
        }
        let place = place.inside_object();
        let mut schema = closed([]);
        for field in &object.fields {
            if !matches!(self.shapes.kind(field.shape), Kind::Never) {
                let is_required = field.is_required || !self.form.features.optional_fields;
                add_field(
                    &mut schema,
                    field.name.clone(),
                    self.field(field, place),
                    is_required,
                );
            }
        }
        if carrier == Carrier::Entries {
            add_field(
                &mut schema,
                ENTRIES.into(),
                self.pairs(&object.entries, place),
                true,
            );
        } else {
            self.add_natural_entries(&mut schema, object, place);
        }
        if self.form.features.ref_as_a_name {
            schema
        } else {
            without_ref_as_a_name(schema)
        }
    }

    fn add_natural_entries(&mut self, schema: &mut Value, object: &Object, place: Place) {
        for entry in &object.entries {
            let value = self.child(entry.value, "", place);
            match self.shapes[entry.key]
                .rules
                .simple
                .get("pattern")
                .and_then(Value::as_str)
            {
                Some(pattern) => schema["patternProperties"][pattern] = value,
                None => schema["additionalProperties"] = value,
            }
            if entry.key != Id::STRING && schema.get("patternProperties").is_none() {
                schema["propertyNames"] = self.child(entry.key, "", place);
            }
        }
        if object.is_open && self.form.features.everything {
            remove(schema, "additionalProperties");
        }
        if object.is_map() {
            remove(schema, "properties");
            remove(schema, "required");
        }
    }

    /// A field, with its way of saying that it is left out.
    fn field(&mut self, field: &Field, place: Place) -> Value {
        let (id, key) = (field.shape, field.name.as_str());
        match self.form.absence(field) {
            Absence::Natural | Absence::KeptNull => self.child(id, key, place),
            Absence::DroppedNull => {
                let schema = self.child(id, key, place);
                self.or_null(schema, id)
            }
            Absence::Marked => {
                let marker = no_value(
                    &[ABSENT],
                    "Leaves the field out, which is not the same as null.",
                );
                any_of(vec![self.child(id, key, place), marker])
            }
            Absence::MarkedLikeNull => {
                let shapes = self.shapes;
                let leaves = shapes.leaves(id);
                let mut branches: Vec<_> = leaves
                    .filter(|&leaf| !matches!(shapes[leaf].kind, Kind::Null))
                    .map(|leaf| self.child(leaf, key, place))
                    .collect();
                let meaning =
                    r#""absent" if nothing is said of the field, "null" to set it to null."#;
                branches.push(no_value(&[ABSENT, NULL], meaning));
                described(any_of(branches), shapes.meaning(id, key))
            }
        }
    }

    fn or_null(&self, schema: Value, id: Id) -> Value {
        if self.shapes.allows_null(id) {
            return schema;
        }
        any_of(vec![schema, json!({"type": "null"})])
    }

    fn pairs(&mut self, entries: &[Entry], place: Place) -> Value {
        let place = place.inside_object();
        let pair = |entry: &Entry| {
            closed(
                [(KEY, entry.key), (VALUE, entry.value)]
                    .map(|(name, id)| (name.into(), self.child(id, "", place))),
            )
        };
        array(any_of(entries.iter().map(pair).collect()))
    }
}

/// An object with just these fields, all required.
fn closed<const N: usize>(fields: [(String, Value); N]) -> Value {
    let mut schema =
        json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
    fields
        .into_iter()
        .for_each(|(name, field)| add_field(&mut schema, name, field, true));
    schema
}

fn add_field(object: &mut Value, name: String, field: Value, is_required: bool) {
    if is_required && let Some(required) = object["required"].as_array_mut() {
        required.push(name.as_str().into());
    }
    object["properties"][name] = field;
}

fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

/// Lets a property named `$ref` in among the undeclared members, and names it in the description.
fn without_ref_as_a_name(mut object: Value) -> Value {
    let Some(field) = object
        .get_mut("properties")
        .and_then(|fields| remove(fields, "$ref"))
    else {
        return object;
    };
    let mut verb = "may";
    if let Some(required) = object["required"].as_array_mut()
        && let Some(position) = required.iter().position(|name| name == "$ref")
    {
        required.remove(position);
        verb = "must";
    }
    let others = Some(object["additionalProperties"].take()).filter(Value::is_object);
    object["additionalProperties"] = any_of([field].into_iter().chain(others).collect());
    described(
        object,
        Some(&format!(r#"It {verb} also have the key "$ref"."#)),
    )
}

fn array(items: Value) -> Value {
    Value::from_iter([("type", "array".into()), ("items", items)])
}

fn json_text(description: &str) -> Value {
    closed([(
        JSON_TEXT.into(),
        json!({"type": "string", "description": description}),
    )])
}

fn no_value(choices: &[&str], description: &str) -> Value {
    let choice = json!({"type": "string", "enum": choices, "description": description});
    closed([(NO_VALUE.into(), choice)])
}

/// The shortest schema for any one of the branches.
fn any_of(mut branches: Vec<Value>) -> Value {
    let null = json!({"type": "null"});
    let is_simple = |schema: &Value| {
        schema.get("enum").is_none()
            && matches!(
                schema["type"].as_str(),
                Some("string" | "number" | "integer" | "boolean")
            )
    };
    match &mut branches[..] {
        [] => null,
        [only] => only.take(),
        [first, last] if *last == null && is_simple(first) => {
            first["type"] = json!([first["type"], "null"]);
            first.take()
        }
        [first, last] if *last == null && first["anyOf"].is_array() => {
            first["anyOf"]
                .as_array_mut()
                .into_iter()
                .for_each(|inner| inner.push(last.take()));
            first.take()
        }
        _ => Value::from_iter([("anyOf", branches)]),
    }
}

/// Puts `words` ahead of whatever description the schema has.
fn described(mut schema: Value, words: Option<&str>) -> Value {
    if let Some(words) = words {
        schema["description"] = match schema["description"].as_str() {
            Some(own) if own != words => format!("{words}\n{own}").into(),
            _ => words.into(),
        };
    }
    schema
}
