//! Which part of a document is asked for next, and how parts shrink when one is too long.

use std::collections::{BTreeSet, VecDeque};

use super::split::{Part, Purpose, Splitter};
use crate::source::locate::Span;

/// A part of this many bytes that is still too long is not the cause.
const SMALLEST: usize = 128;

pub(crate) struct Schedule<'d> {
    document: &'d str,
    splitter: Splitter<'d>,
    most_bytes: usize,
    /// The room for a header at that size. Finding it takes a pass over all tables.
    header_bytes: usize,
    /// In the document's order.
    waiting: VecDeque<Part>,
    /// The ends and starts of the parts that have been taken, and are not yet done.
    running: BTreeSet<(usize, usize)>,
}

impl<'d> Schedule<'d> {
    pub fn new(document: &'d str, most_bytes: usize, overlaps: bool) -> Self {
        let splitter = Splitter::new(document, overlaps);
        Self {
            waiting: splitter.split(0..document.len(), most_bytes).into(),
            header_bytes: splitter.header_bytes(most_bytes),
            document,
            splitter,
            most_bytes,
            running: BTreeSet::new(),
        }
    }

    /// The size to try after this many bytes were too many, unless they were few already.
    ///
    /// It is more than half, so that two parts and their overlap can cover what one could not.
    pub fn smaller_than(bytes: usize) -> Option<usize> {
        (bytes > SMALLEST).then_some(bytes / 5 * 3)
    }

    /// How many parts are waiting or running.
    pub fn remaining(&self) -> usize {
        self.waiting.len() + self.running.len()
    }

    pub fn take(&mut self) -> Option<Part> {
        let part = self.waiting.pop_front()?;
        self.running.insert(part.order());
        Some(part)
    }

    pub fn done(&mut self, part: &Part) {
        self.running.remove(&part.order());
    }

    /// Whether every part before this one is done, so that it can be merged.
    pub fn is_next(&self, part: &Part) -> bool {
        let first_waiting = self.waiting.front().map(Part::order);
        let mut open = first_waiting.iter().chain(self.running.first());
        open.all(|other| part.order() < *other)
    }

    /// Where the first part that is not done starts.
    pub fn first_open_byte(&self) -> usize {
        let running = self.running.iter().map(|&(_, start)| start);
        let waiting = self.waiting.front().map(|part| part.span.start);
        running.chain(waiting).min().unwrap_or(self.document.len())
    }

    /// How much text a bridge can have, if it is to be at most this long with a header.
    pub fn without_header(&self, most_bytes: usize) -> usize {
        most_bytes
            .saturating_sub(self.header_bytes)
            .max(most_bytes / 2)
    }

    /// Has a bridge or an overlap read before any other part.
    pub fn put_first(&mut self, mut extra: Part) {
        // Rows make no sense without their table's header.
        if extra.header.is_none() {
            extra.header = self
                .splitter
                .header_before(extra.span.start, self.most_bytes);
        }
        self.waiting.push_front(extra);
    }

    /// Puts a part back in smaller ones.
    pub fn split_again(&mut self, part: &Part, most_bytes: usize) {
        let most_bytes = most_bytes.min(self.most_bytes);
        let position = self
            .waiting
            .partition_point(|other| other.order() < part.order());
        let smaller = self.splitter.split(part.span.clone(), most_bytes);
        for part in smaller.into_iter().rev() {
            self.waiting.insert(position, part);
        }
    }

    /// Splits all that is waiting anew, if `most_bytes` is less than it was split at.
    pub fn shrink(&mut self, most_bytes: usize) {
        if most_bytes >= self.most_bytes {
            return;
        }
        self.most_bytes = most_bytes;
        self.header_bytes = self.splitter.header_bytes(most_bytes);
        let mut stretches: Vec<Span> = Vec::new();
        for part in self.waiting.drain(..) {
            match stretches.last_mut() {
                // Merging asks for it again, at the new size.
                _ if part.purpose != Purpose::Whole => {}
                Some(last) if touches(self.document, last, &part.span) => {
                    *last = last.start.min(part.span.start)..last.end.max(part.span.end);
                }
                _ => stretches.push(part.span),
            }
        }
        for stretch in stretches {
            let parts = self.splitter.split(stretch, most_bytes);
            self.waiting.extend(parts);
        }
    }
}

fn touches(document: &str, first: &Span, second: &Span) -> bool {
    second.start <= first.end || document[first.end..second.start].trim().is_empty()
}
