//! Finds out whether the cut between two parts may have gone through an item.
//!
//! An item that is shorter than the overlap is whole in one of the parts. A longer one is not:
//!
//! ```text
//! earlier part   name: Ann ⏎ notes: a long line ⏎ town: Oslo
//! later part                                      town: Oslo ⏎ age: 22 ⏎ name: Bo
//! bridge         name: Ann ⏎ notes: a long line ⏎ town: Oslo ⏎ age: 22
//! ```
//!
//! The parts then give two halves, one half or nothing. So the text around the cut is read once
//! more, as a *bridge*, and [`mend`](super::mend) puts the item together.

use super::breaks::{self, Break};
use super::pair;
use super::split::{Part, Purpose};
use crate::source::cursor::ShapeCursor;
use crate::source::locate::Span;
use crate::source::node::{Json, Node};

/// How many items on each side of a cut show what the list's items look like.
const NEIGHBOURS: usize = 3;

/// Where one part ends and the next goes on.
pub(super) struct Seam<'d> {
    pub document: &'d str,
    /// Where the earlier part ends.
    pub cut: usize,
    /// Where the later part starts. If the parts overlap, that is before the cut.
    pub later_start: usize,
}

/// One list's items on both sides of a seam.
pub(super) struct Sides<'a> {
    pub before: &'a [Node],
    pub after: &'a [Node],
    /// The shapes of an item.
    pub cursor: ShapeCursor<'a>,
}

impl Seam<'_> {
    /// The text to read, if an item of this list may have been cut.
    pub fn bridge(&self, sides: &Sides<'_>, most_bytes: usize) -> Option<Part> {
        if !self.may_cut_an_item(sides, most_bytes) {
            return None;
        }
        // The bridge should have the item before the cut from the start of its line, and reach
        // past the cut: to the end of the second half if there is one, or else by a quarter.
        let start = match sides.extent_before() {
            Some(extent) => extent.start,
            None => self.later_start.min(self.cut),
        };
        let start = breaks::line_start(self.document, start, most_bytes / 8);
        let has_halves = sides.look_like_halves();
        let end = match sides.extent_after() {
            Some(extent) if has_halves => extent.end,
            _ => self.cut + most_bytes / 4,
        };
        let bridge = if end.saturating_sub(start) <= most_bytes {
            self.starting_at(start, end, most_bytes)
        } else if has_halves {
            self.without_the_middle(start..end, most_bytes)
        } else {
            let earliest = self.cut.saturating_sub(most_bytes / 2);
            self.starting_at(self.start_near(earliest, most_bytes), end, most_bytes)
        };
        // In parts of a few bytes, a long character or a run of blanks may leave nothing.
        let is_empty = bridge.span.is_empty() || bridge.header.as_ref().is_some_and(Span::is_empty);
        if is_empty { None } else { Some(bridge) }
    }

    fn may_cut_an_item(&self, sides: &Sides<'_>, most_bytes: usize) -> bool {
        let (before, after) = (sides.extent_before(), sides.extent_after());
        if (before.is_none() && after.is_none()) || self.is_covered_by_overlap(sides) {
            return false;
        }
        if sides.look_like_halves() {
            return true;
        }
        let reach = most_bytes / 2;
        let has_an_item_nearby = before.is_some_and(|extent| extent.end + reach > self.cut)
            || after.is_some_and(|extent| extent.start < self.cut + reach);
        has_an_item_nearby && (sides.lack_a_required_field() || self.items_span_such_a_break(sides))
    }

    /// Whether the later part saw enough of the item before the cut for merging to complete it.
    fn is_covered_by_overlap(&self, sides: &Sides<'_>) -> bool {
        let (Some(item), Some(extent)) = (sides.before.last(), sides.extent_before()) else {
            return false;
        };
        if extent.start >= self.later_start {
            return true;
        }
        let both_gave_some = sides
            .extent_after()
            .is_some_and(|after| after.start < extent.end);
        extent.end > self.later_start && (both_gave_some || !has_gaps(item, &sides.cursor))
    }

    /// Whether the items nearby run across breaks such as the one at the cut.
    ///
    /// Rows of one line each cannot be cut at a line's end, while records of three lines can.
    fn items_span_such_a_break(&self, sides: &Sides<'_>) -> bool {
        let at_the_cut = Break::at_start_of(&self.document[self.cut..]);
        let before = sides.before.iter().rev().take(NEIGHBOURS);
        before
            .chain(sides.after.iter().take(NEIGHBOURS))
            // A bare number is too short to be cut.
            .filter(|item| !matches!(item.value, Json::Number(_)))
            .filter_map(pair::extent_of_all_values)
            .any(|extent| Break::strongest_in(&self.document[extent]) >= at_the_cut)
    }

    /// A bridge with as many whole lines as fit, which ends no earlier than `least_end`.
    fn starting_at(&self, start: usize, least_end: usize, most_bytes: usize) -> Part {
        Part {
            span: start..breaks::last_in(self.document, least_end..start + most_bytes),
            header: None,
            purpose: Purpose::Bridge,
        }
    }

    /// A bridge of both ends of an item that is longer than a part. No part found anything between.
    fn without_the_middle(&self, item: Span, most_bytes: usize) -> Part {
        let head = self
            .starting_at(item.start, item.start + 1, most_bytes / 2)
            .span;
        // A line break joins the two ends.
        let room = most_bytes.saturating_sub(head.len() + 1);
        Part {
            span: self.start_near(item.end - room, most_bytes)..item.end,
            header: Some(head),
            purpose: Purpose::Bridge,
        }
    }

    /// A good place to start, within a quarter of a part after `earliest`.
    fn start_near(&self, earliest: usize, most_bytes: usize) -> usize {
        breaks::first_in(self.document, earliest..earliest + most_bytes / 4)
    }
}

impl Sides<'_> {
    fn extent_before(&self) -> Option<Span> {
        pair::extent(self.before.last()?)
    }

    fn extent_after(&self) -> Option<Span> {
        pair::extent(self.after.first()?)
    }

    /// `{"name": "Ann"}` and then `{"age": 22}` do. The second lacks a field that the first has,
    /// and no string, number or boolean at their top level differs.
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
pub(super) fn has_gaps(item: &Node, cursor: &ShapeCursor<'_>) -> bool {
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
