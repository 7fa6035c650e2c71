//! Tells which items two parts share, where their places cannot.
//!
//! Both parts list one "fig" as bought, and their overlap has the word. But so do "buy fig" before
//! the overlap and "buy fig" after it. That may be one fig or two. So the overlap is read on its
//! own, and the items of that answer are the *shared* ones.

use std::collections::{HashMap, HashSet};

use super::{chance, pair};
use crate::json::Segment;
use crate::source::cursor::ShapeCursor;
use crate::source::locate::Span;
use crate::source::node::{Json, Node};

/// Whether any list in the two answers [is in doubt](is_in_doubt).
pub(super) fn has_doubt(
    ours: &Node,
    theirs: &Node,
    overlap: &Span,
    cursor: ShapeCursor<'_>,
) -> bool {
    match (&ours.value, &theirs.value) {
        (Json::Object(our_members), Json::Object(their_members)) => {
            let cursor = cursor.narrowed(theirs);
            their_members.iter().any(|(key, their_member)| {
                let cursor = cursor.child(&Segment::Key(key.clone()));
                let our_member = our_members.get(key);
                our_member.is_some_and(|ours| has_doubt(ours, their_member, overlap, cursor))
            })
        }
        // In a set, equal items are one wherever they stand.
        (Json::List(our_items), Json::List(their_items)) if !cursor.wants_unique_items() => {
            is_in_doubt(our_items, their_items, overlap)
        }
        _ => false,
    }
}

/// Whether both lists have items that may be in the overlap, and one of those may be elsewhere.
pub(super) fn is_in_doubt(ours: &[Node], theirs: &[Node], overlap: &Span) -> bool {
    let recent = &ours[pair::first_recent(ours, overlap)..];
    if recent.is_empty() || theirs.is_empty() {
        return false;
    }
    if share_an_item(unplaced(recent), unplaced(theirs)) {
        return true;
    }
    if chance::in_either(recent, theirs) && share_an_item(recent, theirs) {
        return true;
    }
    let mut has_an_unsure_item = false;
    for items in [recent, theirs] {
        let mut reaches_the_overlap = false;
        for item in items {
            let places = pair::fewest_places(item);
            if places.iter().any(|place| pair::intersect(place, overlap)) {
                reaches_the_overlap = true;
                has_an_unsure_item |= places.len() > 1;
            }
        }
        if !reaches_the_overlap {
            return false;
        }
    }
    has_an_unsure_item
}

fn share_an_item<'n>(
    ours: impl IntoIterator<Item = &'n Node>,
    theirs: impl IntoIterator<Item = &'n Node>,
) -> bool {
    let ours: HashSet<String> = ours.into_iter().map(Node::identity).collect();
    !ours.is_empty()
        && theirs
            .into_iter()
            .any(|item| ours.contains(&item.identity()))
}

/// "paid 2 dollars" gives 200 cents, which has no place. So nothing says whether two parts that
/// both give it have read one payment or two.
fn unplaced(items: &[Node]) -> impl Iterator<Item = &Node> {
    items.iter().filter(|item| pair::place_of(item).is_none())
}

/// Whether our list ends with the shared items and theirs starts with them, as `[a, b, c]` and
/// `[b, c, d]` do with `[b, c]`. The first and the last of them may be halves.
pub(super) fn lines_up(ours: &[Node], theirs: &[Node], shared: &[Node]) -> bool {
    if shared.is_empty() || shared.len() > ours.len().min(theirs.len()) {
        return false;
    }
    let both = ours[ours.len() - shared.len()..].iter().zip(theirs);
    both.zip(shared)
        .all(|((ours, theirs), item)| may_be_part_of(item, ours) && may_be_part_of(item, theirs))
}

/// The positions in `ours` and in `theirs` of each shared item that both have.
pub(super) fn pairs(ours: &[Node], theirs: &[Node], shared: &[Node]) -> Vec<(usize, usize)> {
    if lines_up(ours, theirs, shared) {
        return (ours.len() - shared.len()..ours.len()).zip(0..).collect();
    }
    // The model has missed an item or changed the order. Of equal items, our last ones and their
    // first ones are still the shared ones.
    let (our_positions, their_positions) = (positions(ours), positions(theirs));
    let mut pairs = Vec::new();
    for (identity, in_overlap) in positions(shared) {
        if let (Some(ours), Some(theirs)) =
            (our_positions.get(&identity), their_positions.get(&identity))
        {
            let count = in_overlap.len().min(ours.len()).min(theirs.len());
            let last = ours[ours.len() - count..].iter().copied();
            pairs.extend(last.zip(theirs.iter().copied()));
        }
    }
    // The overlap has an item, but that answer has put it in other words than the parts did.
    if pairs.is_empty() && !shared.is_empty() {
        return pair::pairs_without_places(ours, theirs);
    }
    pairs
}

/// The positions of equal items, by their identity.
fn positions(items: &[Node]) -> HashMap<String, Vec<usize>> {
    let mut positions: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, item) in items.iter().enumerate() {
        positions.entry(item.identity()).or_default().push(position);
    }
    positions
}

/// A list inside the item is not compared, since the overlap has only a stretch of it.
fn may_be_part_of(piece: &Node, whole: &Node) -> bool {
    match (&piece.value, &whole.value) {
        (Json::Object(members), Json::Object(_)) => members.iter().all(|(key, member)| {
            let in_whole = whole.member(key);
            matches!(member.value, Json::List(_))
                || may_be_part_of(member, in_whole.unwrap_or(&Node::default()))
        }),
        _ => whole.includes(piece),
    }
}
