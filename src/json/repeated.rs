//! Keys that an object has more than once, in one spelling or in several.
//!
//! The rule is the same everywhere. A repeat with an equal value loses nothing and can be dropped.
//! A repeat with another value is a conflict, since keeping either value would be a guess.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use ahash::AHashMap;

use super::document::{Document, Node};

/// Two members with the same key, each by its position in the object.
pub(crate) struct Repeat {
    pub first: usize,
    pub again: usize,
    pub is_conflict: bool,
}

/// The repeats among these members, in order.
///
/// Two members have the same key if `identity` gives the same for their positions. It gives `None`
/// for a member that is not to be compared.
pub(crate) fn repeated_keys<K: Eq + Hash>(
    document: &Document<'_>,
    members: &[[Node; 2]],
    identity: impl Fn(usize) -> Option<K>,
) -> Vec<Repeat> {
    let mut first_positions = AHashMap::with_capacity(members.len());
    let mut repeats = Vec::new();
    for (position, &[_, value]) in members.iter().enumerate() {
        let Some(key) = identity(position) else {
            continue;
        };
        match first_positions.entry(key) {
            Entry::Vacant(slot) => {
                slot.insert(position);
            }
            Entry::Occupied(slot) => {
                let first = *slot.get();
                let [_, first_value] = members[first];
                repeats.push(Repeat {
                    first,
                    again: position,
                    is_conflict: !document.equal(first_value, value),
                });
            }
        }
    }
    repeats
}
