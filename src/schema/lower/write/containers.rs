//! Writes lists, tuples, objects and maps.

use serde_json::Value;

use super::schemas::{self, ClosedObject};
use super::{Place, Writer};
use crate::schema::lower::{
    ABSENT, Absence, Carrier, ENTRIES, KEY, MORE_ITEMS, NULL, VALUE, item_key,
};
use crate::schema::shape::{Entry, Field, Id, Kind, List, Object};
use crate::schema::wording;

impl Writer<'_> {
    pub(super) fn list(&mut self, id: Id, list: &List, place: Place) -> Value {
        if self.form.carrier(id) == Carrier::Items {
            return self.tuple_as_object(list, place.inside_object());
        }
        if !list.is_tuple() {
            return schemas::array(self.child(list.rest, "", place));
        }
        let mut schema = schemas::of_type("array");
        let prefix = list.prefix.iter().map(|&item| self.child(item, "", place));
        schema["prefixItems"] = prefix.collect();
        if list.rest == Id::NEVER {
            schema["maxItems"] = list.prefix.len().into();
        } else {
            schema["items"] = self.child(list.rest, "", place);
        }
        schema
    }

    fn tuple_as_object(&mut self, tuple: &List, place: Place) -> Value {
        let mut object = ClosedObject::default();
        for (position, &item) in tuple.prefix.iter().enumerate() {
            let key = item_key(position);
            let schema = self.child(item, &key, place);
            if position < tuple.required {
                object.add_required(&key, schema);
            } else if self.form.features.optional_fields {
                object.add_optional(&key, schema);
            } else {
                object.add_required(&key, self.or_null(schema, item));
            }
        }
        if tuple.rest != Id::NEVER {
            let more_items = schemas::array(self.child(tuple.rest, "", place));
            object.add_required(MORE_ITEMS, more_items);
        }
        object.into()
    }

    pub(super) fn object(&mut self, id: Id, object: &Object, place: Place) -> Value {
        let carrier = self.form.carrier(id);
        if carrier == Carrier::Pairs {
            return self.pairs(&object.entries, place);
        }
        let place = place.inside_object();
        let mut fields = self.fields(&object.fields, place);
        if carrier == Carrier::Entries {
            fields.add_required(ENTRIES, self.pairs(&object.entries, place));
        }
        let mut schema = Value::from(fields);
        if carrier == Carrier::Natural {
            self.add_natural_entries(&mut schema, object, place);
        }
        if !self.form.features.ref_as_a_name && object.field("$ref").is_some() {
            undeclare_ref_key(&mut schema);
        }
        schema
    }

    fn fields(&mut self, fields: &[Field], place: Place) -> ClosedObject {
        let mut object = ClosedObject::default();
        for field in fields {
            if matches!(self.shapes.kind(field.shape), Kind::Never) {
                continue;
            }
            let schema = self.field(field, place);
            if field.is_expected || !self.form.features.optional_fields {
                object.add_required(&field.name, schema);
            } else {
                object.add_optional(&field.name, schema);
            }
        }
        object
    }

    /// A field, with its way of saying that it is left out.
    fn field(&mut self, field: &Field, place: Place) -> Value {
        match self.form.absence(field) {
            Absence::Natural | Absence::KeptNull => self.child(field.shape, &field.name, place),
            Absence::DroppedNull => {
                let schema = self.child(field.shape, &field.name, place);
                self.or_null(schema, field.shape)
            }
            Absence::Marked => {
                let schema = self.child(field.shape, &field.name, place);
                let marker = schemas::no_value(&[ABSENT], wording::ABSENT_MARKER);
                schemas::any_of(vec![schema, marker])
            }
            Absence::MarkedLikeNull => self.field_with_marker_for_null(field, place),
        }
    }

    fn field_with_marker_for_null(&mut self, field: &Field, place: Place) -> Value {
        let shapes = self.shapes;
        let mut branches = Vec::new();
        for leaf in shapes.leaves(field.shape) {
            if !matches!(shapes[leaf].kind, Kind::Null) {
                branches.push(self.child(leaf, &field.name, place));
            }
        }
        let marker = schemas::no_value(&[ABSENT, NULL], wording::ABSENT_OR_NULL_MARKER);
        branches.push(marker);
        let mut schema = schemas::any_of(branches);
        if let Some(meaning) = shapes.meaning(field.shape, &field.name) {
            schemas::describe(&mut schema, meaning);
        }
        schema
    }

    fn or_null(&self, schema: Value, id: Id) -> Value {
        if self.shapes.allows_null(id) {
            return schema;
        }
        schemas::any_of(vec![schema, schemas::of_type("null")])
    }

    /// Opens a closed object to its undeclared members, in JSON Schema's own way.
    fn add_natural_entries(&mut self, schema: &mut Value, object: &Object, place: Place) {
        for entry in &object.entries {
            let value = self.child(entry.value, "", place);
            match self.shapes[entry.key].rules.simple.get("pattern") {
                Some(Value::String(pattern)) => schema["patternProperties"][pattern] = value,
                _ => schema["additionalProperties"] = value,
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

    /// A map as `[{"key": .., "value": ..}]`.
    fn pairs(&mut self, entries: &[Entry], place: Place) -> Value {
        let place = place.inside_object();
        let mut pairs = Vec::new();
        for entry in entries {
            let mut pair = ClosedObject::with_field(KEY, self.child(entry.key, "", place));
            pair.add_required(VALUE, self.child(entry.value, "", place));
            pairs.push(pair.into());
        }
        schemas::array(schemas::any_of(pairs))
    }
}

/// Lets the property `$ref` in among the undeclared members, and names it only in the description.
fn undeclare_ref_key(object: &mut Value) {
    let Some(field) = remove(&mut object["properties"], "$ref") else {
        return;
    };
    let mut description = wording::MAY_HAVE_REF_KEY;
    if let Some(required) = object["required"].as_array_mut()
        && let Some(position) = required.iter().position(|name| name == "$ref")
    {
        required.remove(position);
        description = wording::MUST_HAVE_REF_KEY;
    }
    let mut branches = vec![field];
    let additional = object["additionalProperties"].take();
    if additional.is_object() {
        branches.push(additional);
    }
    object["additionalProperties"] = schemas::any_of(branches);
    schemas::describe(object, description);
}

fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}
