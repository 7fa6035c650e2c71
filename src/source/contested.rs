//! Fields that take their values from the same words.
//!
//! Asked for more than a text states, a small model fills the spare fields with words that belong
//! to others: from "a Goan restaurant for 5 people" come `"food": "Goan"` and `"people": 5`, and
//! then `"name": "Goan restaurant"` and `"time": "5 people"`. Each of those has a place.

use super::cursor::ShapeCursor;
use super::evidence::Places;
use super::locate::{Source, Span};
use super::node::{Json, Node};
use super::wording;
use crate::json::{Path, Segment};
use crate::schema::Problem;
use crate::schema::shape::Mark;

/// A longer text, such as an address or a sentence, may well hold another field's value.
const MOST_WORDS: usize = 3;
/// More fields than this are a map, whose values often repeat.
const MOST_FIELDS: usize = 100;

struct Field<'n> {
    path: Path,
    places: &'n Places,
    is_optional: bool,
}

/// A doubt for each optional field that has no words of its own.
///
/// Only the fields of one record are compared: the root, or one item of a list. A receipt's only
/// line may well share its price with the total.
pub(super) fn doubts(root: &Node, cursor: ShapeCursor<'_>, source: &Source) -> Vec<Problem> {
    let mut records = vec![Vec::new()];
    collect(root, cursor, &mut Vec::new(), 0, &mut records);
    let mut doubts = Vec::new();
    for fields in records.iter().filter(|fields| fields.len() <= MOST_FIELDS) {
        for (position, field) in fields.iter().enumerate() {
            if !field.is_optional || has_a_spare_place(field, fields) {
                continue;
            }
            let mut others = fields
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != position);
            let owner = others.find(|&(other_position, other)| {
                yields_to(field, other, position < other_position, source)
            });
            if let Some((_, owner)) = owner {
                let message = wording::borrowed_words(&owner.path);
                doubts.push(Problem::new(
                    field.path.clone(),
                    &message,
                    "two fields claim one place",
                ));
            }
        }
    }
    doubts
}

fn collect<'n>(
    node: &'n Node,
    cursor: ShapeCursor<'_>,
    path: &mut Vec<Segment>,
    record: usize,
    records: &mut Vec<Vec<Field<'n>>>,
) {
    let cursor = cursor.narrowed(node);
    for (segment, child) in node.children() {
        let child_cursor = cursor.child(&segment);
        let is_optional = !cursor.requires(&segment) || child_cursor.allows_null();
        let is_an_item = matches!(segment, Segment::Index(_));
        path.push(segment);
        match (&child.value, &child.places) {
            (Json::List(_) | Json::Object(_), _) if is_an_item => {
                records.push(Vec::new());
                collect(child, child_cursor, path, records.len() - 1, records);
            }
            (Json::List(_) | Json::Object(_), _) => {
                collect(child, child_cursor, path, record, records)
            }
            (_, Some(places)) if !is_an_item && places.mark == Some(Mark::Quoted) => {
                records[record].push(Field {
                    path: path.iter().cloned().collect(),
                    places,
                    is_optional,
                });
            }
            _ => {}
        }
        path.pop();
    }
}

fn has_a_spare_place(field: &Field<'_>, fields: &[Field<'_>]) -> bool {
    field.places.all.iter().any(|span| {
        let mut taken = fields.iter().map(|other| &other.places.likeliest);
        !taken.any(|taken| contains(span, taken))
    })
}

/// Whether `other` has the better claim to the words of `field`.
fn yields_to(field: &Field<'_>, other: &Field<'_>, is_first: bool, source: &Source) -> bool {
    let (own, theirs) = (&field.places.likeliest, &other.places.likeliest);
    if own != theirs {
        let words = source.text()[own.clone()].split_whitespace().count();
        return contains(own, theirs) && words <= MOST_WORDS && own.len() <= 40;
    }
    let is_named = |field: &Field<'_>| match field.path.segments().last() {
        Some(Segment::Key(key)) => source.names_the_field(own, key),
        _ => false,
    };
    match (is_named(field), is_named(other)) {
        (true, _) => false,
        (false, true) => true,
        // A model fills the first field that half fits, and then the one that does.
        (false, false) => other.is_optional && is_first,
    }
}

fn contains(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
