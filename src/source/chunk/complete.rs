//! Turns what the parts gave into a value of the user's schema, adding nothing that they did not.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::json::{Path, Segment};
use crate::schema::Problem;
use crate::schema::shape::{Id, Kind, NullField, Shapes};
use crate::source::cursor::ShapeCursor;
use crate::source::evidence::Places;
use crate::source::node::{Json, Members, Node};

pub(super) const IN_NO_PART: &str = "a required value was in no part of the text";

/// Writes what no part had as the schema wants it: as null, as an empty list, or not at all.
///
/// A required scalar that no part had stays missing, and is a problem.
pub(in crate::source) fn complete(node: &mut Node, cursor: ShapeCursor<'_>) {
    if !matches!(node.value, Json::List(_) | Json::Object(_)) {
        return;
    }
    let cursor = cursor.narrowed(node);
    for (segment, child) in node.children_mut() {
        let child_cursor = cursor.child(&segment);
        let is_optional = child_cursor.allows_null() || !cursor.requires(&segment);
        if is_optional && child.is_blank() && !can_be_blank(&child_cursor) {
            child.value = Json::Null;
        }
        complete(child, child_cursor);
    }
    match &mut node.value {
        Json::Object(members) => node.problems.extend(complete_members(members, &cursor)),
        Json::List(items) if cursor.wants_unique_items() => drop_repeats(items),
        _ => {}
    }
}

/// Whether an object with nothing in it can be a value here.
fn can_be_blank(cursor: &ShapeCursor<'_>) -> bool {
    cursor.objects().any(|object| {
        let mut required = object.fields.iter().filter(|field| field.is_required);
        required.all(|field| cursor.shapes.allows_null(field.shape))
    })
}

/// Returns a problem for each field that is still missing.
fn complete_members(members: &mut Members, cursor: &ShapeCursor<'_>) -> Vec<Problem> {
    members.retain(|key, member| {
        // From a part, null says "not here". To an `Option<Option<T>>` it would say "erase".
        let would_erase = cursor
            .objects()
            .filter_map(|object| object.field(key))
            .any(|field| {
                cursor.shapes.is_typed && !field.is_required && field.null == NullField::Distinct
            });
        !member.is_null()
            || (!would_erase && cursor.child(&Segment::Key(key.clone())).allows_null())
    });
    let fields = cursor.objects().take(1).flat_map(|object| &object.fields);
    let mut missing = Vec::new();
    for field in fields.filter(|field| field.is_required) {
        if members.contains_key(&field.name) {
            continue;
        }
        if let Some(empty) = empty(cursor.shapes, field.shape, &mut Vec::new()) {
            members.insert(field.name.clone(), empty.into());
        } else {
            let path = Path::from_iter([Segment::Key(field.name.clone())]);
            missing.push(Problem::new(path, IN_NO_PART, IN_NO_PART));
        }
    }
    missing
}

/// The value of this shape that says nothing, if it has one. `around` keeps recursion finite.
pub(in crate::source) fn empty(shapes: &Shapes, id: Id, around: &mut Vec<Id>) -> Option<Json> {
    const DEEPEST: usize = 8;
    if shapes.allows_null(id) {
        return Some(Json::Null);
    }
    match shapes.kind(id) {
        Kind::List(list) if list.required == 0 => Some(Json::List(Vec::new())),
        Kind::Object(object) if around.len() < DEEPEST && !around.contains(&id) => {
            around.push(id);
            let required = object.fields.iter().filter(|field| field.is_required);
            let members: Option<Members> = required
                .map(|field| {
                    Some((
                        field.name.clone(),
                        empty(shapes, field.shape, around)?.into(),
                    ))
                })
                .collect();
            around.pop();
            members.map(Json::Object)
        }
        _ => None,
    }
}

/// Keeps the first of equal items, with the places of all.
fn drop_repeats(items: &mut Vec<Node>) {
    let mut positions = HashMap::new();
    for item in std::mem::take(items) {
        match positions.entry(item.identity()) {
            Entry::Occupied(first) => take_places(&mut items[*first.get()], item),
            Entry::Vacant(slot) => {
                slot.insert(items.len());
                items.push(item);
            }
        }
    }
}

fn take_places(kept: &mut Node, mut repeat: Node) {
    Places::unite(&mut kept.places, repeat.places.take());
    for (segment, child) in repeat.children_mut() {
        if let Some(kept_child) = kept.child_mut(&segment) {
            take_places(kept_child, std::mem::take(child));
        }
    }
}
