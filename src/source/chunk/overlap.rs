//! Whether a schema lets parts overlap.

use std::collections::HashSet;

use crate::schema::shape::{Id, Kind, Mark, Shapes};
use crate::source::cursor::{has_free_values, reachable};

/// Whether an item that two parts both see can be told from an equal item at another place.
///
/// In a list of bare enums there is nothing to go by. In `{"Ann": [2, 2], "Bo": [2]}`, each number
/// fits the other list's places as well as its own. Such values are too short to be cut in two, so
/// their parts do better without an overlap.
pub(crate) fn can_overlap(shapes: &Shapes) -> bool {
    let mut in_an_item = HashSet::new();
    let mut in_a_map = HashSet::new();
    let mut number_lists = 0;
    for id in reachable(shapes, shapes.root) {
        match &shapes[id].kind {
            // A list of tags inside a row goes where its row does.
            _ if in_an_item.contains(&id) => {}
            Kind::Object(object) => {
                let values = object.entries.iter();
                in_a_map.extend(values.flat_map(|entry| reachable(shapes, entry.value)));
            }
            Kind::List(list) if list.prefix.is_empty() => {
                let inside: Vec<Id> = reachable(shapes, list.rest).collect();
                let is_unique = shapes[id].rules.simple.contains_key("uniqueItems");
                if !is_unique && !inside.iter().any(|&id| can_be_placed(shapes, id)) {
                    return false;
                }
                if !is_unique && inside.iter().all(|&id| is_a_bare_number(shapes, id)) {
                    number_lists += if in_a_map.contains(&id) { 2 } else { 1 };
                }
                in_an_item.extend(inside);
            }
            _ => {}
        }
    }
    number_lists < 2
}

fn can_be_placed(shapes: &Shapes, id: Id) -> bool {
    let is_scalar = matches!(
        shapes[id].kind,
        Kind::Any | Kind::String | Kind::Integer | Kind::Number
    );
    shapes[id].mark.is_some() || (is_scalar && has_free_values(shapes, id))
}

fn is_a_bare_number(shapes: &Shapes, id: Id) -> bool {
    shapes[id].mark != Some(Mark::Cited)
        && !shapes.can_be(id, |kind| {
            !matches!(kind, Kind::Integer | Kind::Number | Kind::Null)
        })
}
