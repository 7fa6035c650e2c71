//! Takes the quotes out of an answer that is still arriving, so that it has the user's shape.

use std::sync::Arc;

use super::cursor::{ShapeCursor, Use};
use super::form::VALUE;
use crate::json::{Container, Segment, Step};
use crate::schema::Compiled;

/// Passes on the steps of a reply, but for each `{"quote": .., "value": ..}` only the value's.
pub(crate) struct WithoutQuotes {
    asked: Arc<Compiled>,
    open: Vec<Open>,
}

/// A container that has not yet been closed.
struct Open {
    uses: Vec<Use>,
    /// Where its next value goes.
    next: Segment,
    is_citation: bool,
    /// Whether it is inside a quote, which a model may have written as a list.
    is_hidden: bool,
}

impl WithoutQuotes {
    pub fn new(asked: Arc<Compiled>) -> Self {
        Self {
            asked,
            open: Vec::new(),
        }
    }

    /// Whether the step belongs to the user's value.
    pub fn passes(&mut self, step: &Step<'_>) -> bool {
        let is_hidden = self.open.last().is_some_and(Open::hides_next);
        match step {
            Step::Reset => {
                self.open.clear();
                true
            }
            Step::Key(key) => self.open.last_mut().is_none_or(|open| {
                open.next = Segment::Key(key.to_string());
                !open.is_citation && !open.is_hidden
            }),
            Step::Open(container) => {
                let cursor = self.cursor();
                let open = Open {
                    is_citation: *container == Container::Object && cursor.is_citation(),
                    uses: cursor.uses,
                    next: Segment::Index(0),
                    is_hidden,
                };
                let passes = !open.is_citation && !is_hidden;
                self.open.push(open);
                passes
            }
            Step::Close => {
                let closed = self.open.pop();
                self.move_on();
                closed.is_none_or(|closed| !closed.is_citation && !closed.is_hidden)
            }
            Step::Text { is_last: false, .. } | Step::Comment => !is_hidden,
            _ => {
                self.move_on();
                !is_hidden
            }
        }
    }

    /// The shapes of the value that comes next.
    fn cursor(&self) -> ShapeCursor<'_> {
        let shapes = &self.asked.shapes;
        match self.open.last() {
            Some(open) => ShapeCursor::new(shapes, open.uses.clone()).child(&open.next),
            None => ShapeCursor::root(shapes),
        }
    }

    fn move_on(&mut self) {
        if let Some(Open {
            next: Segment::Index(index),
            ..
        }) = self.open.last_mut()
        {
            *index += 1;
        }
    }
}

impl Open {
    fn hides_next(&self) -> bool {
        let is_value = matches!(&self.next, Segment::Key(key) if key == VALUE);
        self.is_hidden || (self.is_citation && !is_value)
    }
}
