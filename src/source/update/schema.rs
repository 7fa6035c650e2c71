//! The schema of the changes that can be made to a record.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{ADD, CHANGE, CHANGES, INDEX, KEY, REMOVE, Target, VALUE};
use crate::json::Segment;
use crate::schema::Compiled;
use crate::schema::shape::{Id, Object, Shapes};
use crate::source::cursor::{ShapeCursor, Use};
use crate::source::form::{Completeness, Writer, any_of, closed_object, nullable, reference_to};

/// What is asked for in an update.
#[derive(Clone)]
pub(in crate::source) struct Changes {
    pub schema: Arc<Compiled>,
    /// Whether the record has lists or maps, whose changes need explaining.
    pub has_lists: bool,
    pub has_maps: bool,
}

pub(in crate::source) fn changes(shapes: &Shapes) -> Changes {
    let mut writer = ChangeWriter {
        shapes,
        values: Writer::new(shapes, Completeness::Whole),
        names: HashMap::new(),
        waiting: Vec::new(),
        has_lists: false,
        has_maps: false,
    };
    let root = Use {
        id: shapes.root,
        is_inside_quoted: false,
    };
    let change = writer.change(Slot {
        used: root,
        is_optional: false,
    });
    while let Some((slot, name)) = writer.waiting.pop() {
        let branches = writer.branches(slot);
        writer.values.define(name, any_of(branches));
    }
    let list = json!({"type": "array", "items": change});
    Changes {
        schema: writer
            .values
            .finish(closed_object([(CHANGES.into(), list)])),
        has_lists: writer.has_lists,
        has_maps: writer.has_maps,
    }
}

/// A place in the record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    used: Use,
    /// Whether it may be absent, which null then asks for.
    is_optional: bool,
}

struct ChangeWriter<'s> {
    shapes: &'s Shapes,
    values: Writer<'s>,
    names: HashMap<Slot, String>,
    waiting: Vec<(Slot, String)>,
    has_lists: bool,
    has_maps: bool,
}

impl ChangeWriter<'_> {
    /// The schema of one change to the value in this slot.
    fn change(&mut self, slot: Slot) -> Value {
        let id = slot.used.id;
        if let Target::Whole = Target::of(self.shapes, id) {
            let value = self.values.value(slot.used);
            if slot.is_optional && !self.shapes.allows_null(id) {
                return nullable(value);
            }
            return value;
        }
        if !self.names.contains_key(&slot) {
            let type_name = self.shapes[self.shapes.target(id)].name.as_deref();
            let name = self
                .values
                .reserve(&format!("{}Change", type_name.unwrap_or_default()));
            self.names.insert(slot, name.clone());
            self.waiting.push((slot, name));
        }
        let mut change = reference_to(&self.names[&slot]);
        if let Some(description) = &self.shapes[id].description {
            change["description"] = description.as_str().into();
        }
        change
    }

    fn branches(&mut self, slot: Slot) -> Vec<Value> {
        let cursor = ShapeCursor::new(self.shapes, vec![slot.used]);
        let target = Target::of(self.shapes, slot.used.id);
        let may_be_missing = slot.is_optional || cursor.allows_null();
        let mut branches = match target {
            Target::Struct(object) => self.field_changes(&cursor, object),
            Target::List(item) => self.list_changes(cursor.inner(item)),
            Target::Map(value) => self.map_changes(cursor.inner(value)),
            Target::Whole => Vec::new(),
        };
        // A struct that is always there is changed field by field, so that none is lost.
        if may_be_missing || !matches!(target, Target::Struct(_)) {
            let whole = self.values.value(slot.used);
            branches.push(closed_object([(target.set_key(), whole)]));
        }
        if may_be_missing {
            branches.push(json!({"type": "null"}));
        }
        branches
    }

    fn field_changes(&mut self, cursor: &ShapeCursor<'_>, object: &Object) -> Vec<Value> {
        let mut branches = Vec::new();
        for field in object
            .fields
            .iter()
            .filter(|field| field.shape != Id::NEVER)
        {
            let change = self.change(Slot {
                used: cursor.inner(field.shape),
                is_optional: !cursor.requires(&Segment::Key(field.name.clone())),
            });
            branches.push(closed_object([(field.name.clone(), change)]));
        }
        // The keys of a flattened map.
        if let [entry] = object.entries[..] {
            let value = nullable(self.values.value(cursor.inner(entry.value)));
            let key = json!({"type": "string"});
            branches.push(closed_object([(KEY.into(), key), (VALUE.into(), value)]));
            self.has_maps = true;
        }
        branches
    }

    fn list_changes(&mut self, item: Use) -> Vec<Value> {
        self.has_lists = true;
        let index = json!({"type": "integer", "minimum": 0});
        let change = self.change(Slot {
            used: item,
            is_optional: false,
        });
        vec![
            closed_object([(ADD.into(), self.values.value(item))]),
            closed_object([(REMOVE.into(), index.clone())]),
            closed_object([(INDEX.into(), index), (CHANGE.into(), change)]),
        ]
    }

    fn map_changes(&mut self, value: Use) -> Vec<Value> {
        self.has_maps = true;
        let key = json!({"type": "string"});
        let whole = self.values.value(value);
        let mut branches = vec![
            closed_object([(KEY.into(), key.clone()), (VALUE.into(), whole)]),
            closed_object([(REMOVE.into(), key.clone())]),
        ];
        if !matches!(Target::of(self.shapes, value.id), Target::Whole) {
            let change = self.change(Slot {
                used: value,
                is_optional: false,
            });
            branches.push(closed_object([(KEY.into(), key), (CHANGE.into(), change)]));
        }
        branches
    }
}
