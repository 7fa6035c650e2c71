//! The ways in which a value does not fit its shape.

use crate::json::{Document, Node, Path, PathStep};
use crate::schema::shape::Id;

#[derive(Clone, Copy)]
pub(super) enum Flaw {
    /// A value of another type than this shape's, or none of its allowed values.
    Mismatch(Node, Id),
    /// A value that breaks a rule of this shape, such as `minimum`.
    Rule(Node, Id),
    /// The object of this shape lacks the field at this position.
    Missing(Id, usize),
    /// A key that the object of this shape has no place for.
    UndeclaredKey(Node, Id),
    /// The object's tag names no branch of the union. `branch` is one that has a tag field.
    Tag { object: Node, union: Id, branch: Id },
    /// A comment where something may be left out.
    Comment,
    /// A number that is out of range once it is rounded to a float.
    OutOfRange(Node),
}

/// Which flaws a search is for.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    All,
    /// Those that lose data even where the schema passes the value.
    Losses,
    Comments,
}

/// The flaws of one value.
pub(super) struct Flaws {
    pub listed: Vec<(Path, Flaw)>,
    pub total: usize,
    wanted: Wanted,
    /// How many are listed. The rest are only counted.
    most_listed: usize,
    /// The place that the search has come to.
    path: Vec<PathStep>,
}

impl Flaws {
    pub fn new(wanted: Wanted, most_listed: usize) -> Self {
        Self {
            listed: Vec::new(),
            total: 0,
            wanted,
            most_listed,
            path: Vec::new(),
        }
    }

    /// For a search that only tells whether there is any flaw.
    pub fn yes_or_no() -> Self {
        Self::new(Wanted::All, 0)
    }

    pub fn is_yes_or_no(&self) -> bool {
        self.most_listed == 0
    }

    pub fn add(&mut self, document: &Document<'_>, flaw: Flaw) {
        let is_wanted = match self.wanted {
            Wanted::All => true,
            Wanted::Losses => matches!(flaw, Flaw::Comment | Flaw::OutOfRange(_)),
            Wanted::Comments => matches!(flaw, Flaw::Comment),
        };
        if !is_wanted {
            return;
        }
        self.total += 1;
        if self.listed.len() < self.most_listed {
            self.listed.push((document.path(&self.path), flaw));
        }
    }

    pub fn enter(&mut self, step: PathStep) {
        self.path.push(step);
    }

    pub fn leave(&mut self) {
        self.path.pop();
    }
}
