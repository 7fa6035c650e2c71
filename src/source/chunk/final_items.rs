//! The items of a streamed list that no later part can change.

use std::collections::HashSet;

use super::merged::Merged;
use super::{complete, pair, seam, settle};
use crate::json::Segment;
use crate::source::cursor::ShapeCursor;
use crate::source::node::{Json, Node};

/// Gives out the items of one list of a [`Merged`] value, as soon as no later part can change them.
#[derive(Default)]
pub(crate) struct FinalItems {
    passed: usize,
    /// The items so far, if the schema wants no repeats.
    seen: HashSet<String>,
}

impl FinalItems {
    /// The items that have become final, now that all parts before `open_byte` are merged.
    pub fn take(&mut self, merged: &Merged, steps: &[String], open_byte: usize) -> Vec<Node> {
        let mut cursor = ShapeCursor::root(&merged.schema.shapes);
        let mut list = &merged.value;
        for step in steps {
            let segment = match (&list.value, step.parse()) {
                (Json::List(_), Ok(index)) => Segment::Index(index),
                _ => Segment::Key(step.clone()),
            };
            cursor = cursor.narrowed(list).child(&segment);
            match list.child(&segment) {
                Some(child) if list.rivals.is_empty() => list = child,
                _ => return Vec::new(),
            }
        }
        let Json::List(items) = &list.value else {
            return Vec::new();
        };
        let mut taken = Vec::new();
        for item in items.iter().skip(self.passed) {
            let item_cursor = cursor.child(&Segment::Index(self.passed));
            let end = pair::extent(item).map_or(item.part.end, |extent| extent.end);
            let may_be_a_half = self.passed + 1 == items.len()
                && (seam::has_gaps(item, &item_cursor) || pair::touches_the_end_of_its_part(item));
            if end > open_byte || may_be_a_half || settle::has_disputes(item) {
                break;
            }
            let mut item = item.clone();
            complete::complete(&mut item, item_cursor);
            // It is left to the end, where it is salvaged or fails the run.
            if item.has_problems() {
                break;
            }
            self.passed += 1;
            if !cursor.wants_unique_items() || self.seen.insert(item.identity()) {
                taken.push(item);
            }
        }
        taken
    }
}
