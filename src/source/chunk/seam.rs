//! Finds out whether the cut between two parts may have gone through an item.
//!
//! An item that is shorter than the overlap is whole in one of the parts. A longer one is not:
//!
//! ```text
//! first part    name: Ann ⏎ notes: a long line
//! second part                                    age: 22 ⏎ name: Bo
//! bridge        name: Ann ⏎ notes: a long line ⏎ age: 22
//! ```
//!
//! The parts then give two halves, one half or nothing. So the text around the cut is read once
//! more, as a *bridge*, and [`mend`](super::mend) puts the item together.

use super::breaks::{self, Break};
use super::pair;
use super::split::{Part, Purpose};
use crate::source::cursor::Cursor;
use crate::source::locate::Span;
use crate::source::node::{Json, Node};

/// How many items on each side of a cut show what the list's items look like.
const NEIGHBOURS: usize = 3;

/// Where one part ends and the next goes on.
pub(super) struct Seam<'d> {
    pub document: &'d str,
    pub first_end: usize,
    pub second_start: usize,
}

/// One list's items on both sides of a seam.
pub(super) struct Sides<'a> {
    pub before: &'a [Node],
    pub after: &'a [Node],
    /// The shapes of an item.
    pub cursor: Cursor<'a>,
}

impl Seam<'_> {
    /// The text to read, if an item of this list may have been cut.
    pub fn bridge(&self, sides: &Sides<'_>, most_bytes: usize) -> Option<Part> {
        let last = sides.before.last().and_then(pair::extent);
        let first = sides.after.first().and_then(pair::extent);
        let is_near = last
            .as_ref()
            .is_some_and(|last| last.end + most_bytes / 2 > self.first_end)
            || first
                .as_ref()
                .is_some_and(|first| first.start < self.first_end + most_bytes / 2);
        let has_halves = (last.is_some() || first.is_some()) && sides.look_like_halves();
        if !has_halves && !is_near || self.is_covered_by_overlap(sides) {
            return None;
        }
        if !has_halves && !sides.lack_a_required_field() && !self.is_where_items_go_on(sides) {
            return None;
        }

        let text = self.document;
        let start = last.map_or(self.second_start.min(self.first_end), |last| last.start);
        let start = breaks::line_start(text, start, most_bytes / 8);
        let end = match first {
            Some(first) if has_halves => first.end,
            _ => self.first_end + most_bytes / 4,
        };
        let (header, span) = if end.saturating_sub(start) <= most_bytes {
            (None, start..breaks::last_in(text, end..start + most_bytes))
        } else if has_halves {
            // The item is longer than a part. No part found anything in its middle.
            let head = start..breaks::last_in(text, start + 1..start + most_bytes / 2);
            let earliest = end - (most_bytes - head.len() - 1);
            (
                Some(head),
                breaks::first_in(text, earliest..earliest + most_bytes / 4)..end,
            )
        } else {
            let earliest = self.first_end.saturating_sub(most_bytes / 2);
            let start = breaks::first_in(text, earliest..earliest + most_bytes / 4);
            (None, start..breaks::last_in(text, end..start + most_bytes))
        };
        // In parts of a few bytes, a long character or a run of blanks may leave nothing.
        if span.is_empty() || header.as_ref().is_some_and(Span::is_empty) {
            return None;
        }
        Some(Part {
            span,
            header,
            purpose: Purpose::Bridge,
        })
    }

    /// Whether the overlap has enough of the last item for merging to put it together.
    fn is_covered_by_overlap(&self, sides: &Sides<'_>) -> bool {
        let Some(last) = sides.before.last() else {
            return false;
        };
        let Some(extent) = pair::extent(last) else {
            return false;
        };
        if extent.start >= self.second_start {
            return true;
        }
        let first = sides.after.first().and_then(pair::extent);
        let shares_a_place = first.is_some_and(|first| first.start < extent.end);
        extent.end > self.second_start && (shares_a_place || !has_gaps(last, &sides.cursor))
    }

    /// Whether the items nearby run across breaks such as the one at the cut.
    ///
    /// Rows of one line each cannot be cut at a line's end, while records of three lines can.
    fn is_where_items_go_on(&self, sides: &Sides<'_>) -> bool {
        let cut = Break::at_start_of(&self.document[self.first_end..]);
        let before = sides.before.iter().rev().take(NEIGHBOURS);
        before
            .chain(sides.after.iter().take(NEIGHBOURS))
            .filter(|item| !matches!(item.value, Json::Number(_)))
            .filter_map(pair::extent_of_all_values)
            .any(|extent| Break::strongest_in(&self.document[extent]) >= cut)
    }
}

impl Sides<'_> {
    /// `{"name": "Ann"}` and then `{"age": 22}` do. The second lacks what the first has, and they
    /// disagree on nothing.
    fn look_like_halves(&self) -> bool {
        let (Some(last), Some(first)) = (self.before.last(), self.after.first()) else {
            return false;
        };
        let mut lacks_something = false;
        for (segment, ours) in last.children() {
            let theirs = first.child(&segment).filter(|theirs| !theirs.is_blank());
            match (&ours.value, theirs) {
                (Json::Null | Json::List(_), _) | (Json::Object(_), Some(_)) => {}
                (_, None) => lacks_something = true,
                (_, Some(theirs)) if ours.equals(theirs) => {}
                (_, Some(_)) => return false,
            }
        }
        lacks_something
    }

    fn lack_a_required_field(&self) -> bool {
        let mut at_the_cut = self.before.last().into_iter().chain(self.after.first());
        at_the_cut.any(|item| {
            let cursor = self.cursor.clone().narrowed(item);
            let mut fields = cursor.objects().take(1).flat_map(|object| &object.fields);
            matches!(item.value, Json::Object(_))
                && fields.any(|field| {
                    field.is_required
                        && !cursor.shapes.allows_null(field.shape)
                        && item.member(&field.name).is_none_or(Node::is_null)
                })
        })
    }
}

/// Whether more text could add to an item, since it lacks a field or holds a list.
pub(super) fn has_gaps(item: &Node, cursor: &Cursor<'_>) -> bool {
    match &item.value {
        Json::Null | Json::List(_) => true,
        Json::Object(members) => {
            let cursor = cursor.clone().narrowed(item);
            let mut fields = cursor.objects().flat_map(|object| &object.fields);
            let mut children = item.children().into_iter();
            fields.any(|field| !members.contains_key(&field.name))
                || children.any(|(segment, child)| has_gaps(child, &cursor.child(&segment)))
        }
        Json::Bool(_) | Json::Number(_) | Json::String(_) => false,
    }
}
