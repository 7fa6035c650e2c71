//! The record of an update, which may hold fields that its schema hides from models.

use serde::de::DeserializeOwned;

use super::show::show;
use crate::json::{Path, Segment};
use crate::schema::{Compiled, Parsing, Problem, Problems};
use crate::source::cursor::ShapeCursor;
use crate::source::node::{Json, Node};
use crate::source::{extraction, wording};

/// What stands before the user's message. It has only what the schema declares.
///
/// A record that is longer than `most_bytes` is shown in part, with all that `focus` leads to.
pub(in crate::source) fn introduce(
    record: &Node,
    schema: &Compiled,
    most_bytes: usize,
    focus: &[&Path],
) -> String {
    let visible = without_hidden_fields(record, schema);
    wording::record(&show(visible.as_ref().unwrap_or(record), most_bytes, focus))
}

/// Checks the changed record. A field with `#[schemars(skip)]` keeps the value that it had.
pub(in crate::source) fn check<T: DeserializeOwned>(
    record: &Node,
    schema: &Compiled,
    parsing: Parsing,
) -> Result<T, Problems> {
    let Some(visible) = without_hidden_fields(record, schema) else {
        return extraction::check(record, schema, parsing);
    };
    schema.check_rules(&visible.to_json(), parsing)?;
    serde_json::from_str(&record.to_string()).map_err(|error| {
        let summary = "the type refuses the changed record";
        Problems::one(Problem::new(Path::default(), &error.to_string(), summary))
    })
}

/// `None` if the record has no such field.
fn without_hidden_fields(record: &Node, schema: &Compiled) -> Option<Node> {
    let mut visible = record.clone();
    remove_hidden_fields(&mut visible, ShapeCursor::root(&schema.shapes)).then_some(visible)
}

fn remove_hidden_fields(node: &mut Node, cursor: ShapeCursor<'_>) -> bool {
    let cursor = cursor.narrowed(node);
    let mut has_removed = false;
    if let Json::Object(members) = &mut node.value
        && cursor.shapes.is_typed
        && cursor.objects().next().is_some()
    {
        let count = members.len();
        members.retain(|key, _| !cursor.child(&Segment::Key(key.clone())).uses.is_empty());
        has_removed = members.len() < count;
    }
    for (segment, child) in node.children_mut() {
        if matches!(child.value, Json::List(_) | Json::Object(_)) {
            has_removed |= remove_hidden_fields(child, cursor.child(&segment));
        }
    }
    has_removed
}

/// Gives a value that replaces `old` the hidden fields that `old` had, since no model can.
///
/// Returns false if they are in the items of a list, where there is no telling which item is which.
pub(super) fn keep_hidden_fields(new: &mut Node, old: &Node, cursor: ShapeCursor<'_>) -> bool {
    let variant = cursor.clone().narrowed(old);
    if !cursor.shapes.is_typed || !variant.shares_a_shape_with(&cursor.narrowed(new)) {
        return true;
    }
    match (&mut new.value, &old.value) {
        (Json::Object(new_members), Json::Object(old_members)) => {
            old_members.iter().all(|(key, old_member)| {
                let member_cursor = variant.child(&Segment::Key(key.clone()));
                if member_cursor.uses.is_empty() {
                    new_members.insert(key.clone(), old_member.clone());
                    return true;
                }
                let new_member = new_members.get_mut(key);
                new_member.is_none_or(|new_member| {
                    keep_hidden_fields(new_member, old_member, member_cursor)
                })
            })
        }
        (Json::List(items), Json::List(_)) => {
            items.is_empty() || !remove_hidden_fields(&mut old.clone(), variant)
        }
        _ => true,
    }
}
