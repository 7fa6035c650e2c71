//! Tells whether a list's places may be chance.
//!
//! A value with no mark need not be a copy of the text. "$10.01" gives 1001 cents, and that number
//! is then found in "Order 1001", some lines away from the item.

use std::collections::HashMap;

use crate::json::Segment;
use crate::source::evidence::Places;
use crate::source::node::{Json, Node};

/// Whether the places of either list may be chance, so that the two cannot be compared by them.
pub(super) fn in_either(ours: &[Node], theirs: &[Node]) -> bool {
    has_chance_places(ours) || has_chance_places(theirs)
}

/// Whether some field looks converted, so that its places do not show where the items stand.
fn has_chance_places(items: &[Node]) -> bool {
    let mut columns: HashMap<Vec<Segment>, Vec<Option<&Places>>> = HashMap::new();
    for item in items {
        let mut has_a_mark = false;
        item.walk(&mut |path, node| {
            let places = node.places.as_ref();
            has_a_mark |= places.is_some_and(|places| places.mark.is_some());
            let is_nested = path.iter().any(|step| matches!(step, Segment::Index(_)));
            if !is_nested && matches!(node.value, Json::String(_) | Json::Number(_)) {
                columns.entry(path.to_vec()).or_default().push(places);
            }
        });
        if has_a_mark {
            return false;
        }
    }
    // Records may share a place, such as their heading. Bare values each have their own.
    let may_share_places = columns.len() > 1;
    columns.values().any(|column| {
        column.iter().any(Option::is_some) && !is_copied_in_order(column, may_share_places)
    })
}

/// Whether each value has a place, and some choice among them puts the values in the text's order.
fn is_copied_in_order(column: &[Option<&Places>], may_share_places: bool) -> bool {
    let mut earliest = 0;
    for places in column {
        let Some(Places { all, .. }) = places else {
            return false;
        };
        let Some(place) = all.get(all.partition_point(|place| place.start < earliest)) else {
            return false;
        };
        earliest = if may_share_places {
            place.start
        } else {
            place.end
        };
    }
    true
}
