//! Finds the items of which nobody can tell whether two parts saw the same one.
//!
//! Both parts list one "fig" as bought, and their overlap has the word. But so do "sell fig" before
//! the overlap and "buy fig" after it. That may be one fig or two, so the later part is read again.

use std::collections::HashMap;

use super::pair;
use crate::json::Segment;
use crate::source::cursor::ShapeCursor;
use crate::source::locate::Span;
use crate::source::node::{Json, Node};

/// If a list has such an item, where the text of its last item in the overlap ends. A part that
/// starts there cannot raise the doubt again. `theirs` is the answer of `their_part`.
pub(super) fn end_of_doubt(
    ours: &Node,
    theirs: &Node,
    their_part: &Span,
    cursor: ShapeCursor<'_>,
) -> Option<usize> {
    match (&ours.value, &theirs.value) {
        (Json::Object(our_members), Json::Object(their_members)) => {
            let cursor = cursor.narrowed(theirs);
            let ends = their_members.iter().filter_map(|(key, their_member)| {
                let cursor = cursor.child(&Segment::Key(key.clone()));
                end_of_doubt(our_members.get(key)?, their_member, their_part, cursor)
            });
            ends.max()
        }
        // In a set, equal items are one wherever they stand.
        (Json::List(our_items), Json::List(their_items)) if !cursor.wants_unique_items() => {
            let overlap = their_part.start..ours.part.end;
            let recent = &our_items[pair::first_recent(our_items, &overlap)..];
            let our_groups = equal_items(recent.iter().rev());
            let mut has_doubt = false;
            for (identity, their_group) in equal_items(their_items.iter()) {
                if let Some(our_group) = our_groups.get(&identity) {
                    let our_places = pair::fewest_places(our_group[0], &ours.part);
                    let their_places = pair::fewest_places(their_group[0], their_part);
                    let every_place_is_taken = our_places.len() == our_group.len()
                        && their_places.len() == their_group.len();
                    let is_in_overlap = their_places.iter().any(|place| place.end <= overlap.end);
                    has_doubt |= is_in_overlap && !every_place_is_taken;
                }
            }
            if !has_doubt {
                return None;
            }
            let places = recent
                .iter()
                .flat_map(|item| pair::fewest_places(item, &overlap));
            places.map(|place| place.end.min(overlap.end)).max()
        }
        _ => None,
    }
}

fn equal_items<'n>(items: impl Iterator<Item = &'n Node>) -> HashMap<String, Vec<&'n Node>> {
    let mut groups: HashMap<String, Vec<&Node>> = HashMap::new();
    for item in items {
        groups.entry(item.identity()).or_default().push(item);
    }
    groups
}
