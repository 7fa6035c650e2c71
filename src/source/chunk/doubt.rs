//! Finds the items of which nobody can tell whether two parts saw the same one.
//!
//! Both parts list one "fig" as bought, and their overlap has the word. But so do "sell fig" before
//! the overlap and "buy fig" after it. That may be one fig or two, so the later part is read again.

use std::collections::HashMap;

use super::pair;
use crate::json::Segment;
use crate::source::cursor::Cursor;
use crate::source::locate::Span;
use crate::source::node::{Json, Node};

/// Where the last doubtful text in the overlap ends. `theirs` is the answer of `their_part`.
pub(super) fn end_of_doubt(
    ours: &Node,
    theirs: &Node,
    their_part: &Span,
    cursor: Cursor<'_>,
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
            let mut end = None;
            for (identity, their_group) in equal_items(their_items.iter()) {
                let Some(our_group) = our_groups.get(&identity) else {
                    continue;
                };
                let our_places = pair::fewest_places(our_group[0], &ours.part);
                let their_places = pair::fewest_places(their_group[0], their_part);
                let every_place_is_taken =
                    our_places.len() == our_group.len() && their_places.len() == their_group.len();
                if !every_place_is_taken {
                    let shared = their_places.iter().filter(|place| place.end <= overlap.end);
                    end = end.max(shared.map(|place| place.end).max());
                }
            }
            end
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
