//! The notes that fitting takes. They are cheap, since most belong to branches that are not taken.

use std::rc::Rc;

use crate::json::{Document, Node, Path, Repair, RepairKind, Segment, clip};
use crate::schema::shape::Id;

/// Each note copies its path, so a huge key above many notes would take quadratic memory.
const LONGEST_KEY: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Flaw<'s> {
    Mismatch(Node, Id),
    Rule(Node, Id),
    Missing(Id),
    /// A key that this object does not allow.
    UnknownKey(Id),
    /// A key beside those that this part of the lowered form has.
    StrayKey,
    /// The tag field of this union names none of its branches.
    Tag(Node, Id, &'s str),
    NotAPair(Node),
    NotJsonText(Node),
    // The rest are accidents: the schema may well pass such a value.
    Misspelt(&'s str),
    /// A key under which some of the fields stand.
    Wrapped,
    Conflict,
    NoKnownKey(Id),
    Echo,
    Inexact(Node, Id),
}

#[derive(Clone, Copy)]
enum Step<'s> {
    Key(Node),
    Name(&'s str),
    Index(usize),
}

/// One step inwards. The model is told of the form that it wrote, and the user of their own.
#[derive(Clone, Copy)]
pub(super) struct Hop<'s> {
    for_model: Option<Step<'s>>,
    for_user: Option<Step<'s>>,
}

impl<'s> Hop<'s> {
    fn both(step: Step<'s>) -> Self {
        Self {
            for_model: Some(step),
            for_user: Some(step),
        }
    }

    pub fn key(key: Node) -> Self {
        Self::both(Step::Key(key))
    }

    pub fn name(name: &'s str) -> Self {
        Self::both(Step::Name(name))
    }

    pub fn index(index: usize) -> Self {
        Self::both(Step::Index(index))
    }

    pub fn for_model_only(self) -> Self {
        Self {
            for_user: None,
            ..self
        }
    }

    pub fn for_user_as(self, other: Self) -> Self {
        Self {
            for_user: other.for_user,
            ..self
        }
    }

    pub fn for_user_only(self) -> Self {
        Self {
            for_model: None,
            ..self
        }
    }
}

/// A place in the trail, counted from 1. The root is 0.
type Place = usize;

#[derive(Clone)]
enum Note<'s> {
    Repair(Place, RepairKind),
    Flaw(Place, Flaw<'s>),
    Kept(Rc<[Note<'s>]>),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub problems: usize,
    /// Repairs that changed the value.
    pub changes: usize,
    /// Keys that the shape has no place for, and values that are not in the form that was sent.
    pub strays: usize,
}

/// A value as one attempt left it, with the notes of that attempt.
#[derive(Clone)]
pub(super) struct Trial<'s> {
    pub node: Node,
    pub tally: Tally,
    notes: Option<Rc<[Note<'s>]>>,
}

impl Trial<'_> {
    pub fn fits(&self) -> bool {
        self.tally.problems == 0
    }
}

#[derive(Default)]
pub(super) struct Ledger<'s> {
    pub tally: Tally,
    /// Whether any attempt, kept or not, met an accident: it may be why the schema passes the value.
    pub saw_accident: bool,
    notes: Vec<Note<'s>>,
    /// Each hop with the place that it was made from.
    trail: Vec<(Place, Hop<'s>)>,
    here: Place,
    /// The trail up to this place is kept, because a note refers to it.
    pinned: Place,
}

impl<'s> Ledger<'s> {
    #[inline]
    pub fn enter(&mut self, hop: Hop<'s>) {
        self.trail.push((self.here, hop));
        self.here = self.trail.len();
    }

    #[inline]
    pub fn leave(&mut self) {
        let left = self.here;
        self.here = self.trail[left - 1].0;
        if left > self.pinned {
            self.trail.pop();
        }
    }

    /// The hops to a place, innermost first.
    fn hops(&self, place: Place) -> impl Iterator<Item = Hop<'s>> {
        let at = |place: Place| self.trail.get(place.wrapping_sub(1));
        std::iter::successors(at(place), move |(from, _)| at(*from)).map(|&(_, hop)| hop)
    }

    pub fn is_at_root(&self) -> bool {
        self.hops(self.here).all(|hop| hop.for_user.is_none())
    }

    pub fn is_at_an_item(&self) -> bool {
        matches!(
            self.hops(self.here).find_map(|hop| hop.for_user),
            Some(Step::Index(_))
        )
    }

    pub fn repair(&mut self, kind: RepairKind) {
        self.tally.changes += usize::from(!matches!(
            kind,
            RepairKind::ExtraKey | RepairKind::Lifted | RepairKind::WholeNumber
        ));
        self.notes.push(Note::Repair(self.here, kind));
        self.pinned = self.trail.len();
    }

    pub fn flaw(&mut self, flaw: Flaw<'s>) {
        use Flaw::*;
        self.tally.problems += 1;
        self.saw_accident |= matches!(
            flaw,
            Misspelt(_) | Wrapped | Conflict | NoKnownKey(_) | Echo | Inexact(..)
        );
        self.notes.push(Note::Flaw(self.here, flaw));
        self.pinned = self.trail.len();
    }

    pub fn flaw_at(&mut self, hop: Hop<'s>, flaw: Flaw<'s>) {
        self.enter(hop);
        self.flaw(flaw);
        self.leave();
    }

    pub fn repair_at(&mut self, hop: Hop<'s>, kind: RepairKind) {
        self.enter(hop);
        self.repair(kind);
        self.leave();
    }

    /// Starts a fresh tally for an attempt.
    pub fn mark(&mut self) -> (usize, Tally) {
        (self.notes.len(), std::mem::take(&mut self.tally))
    }

    pub fn set_aside(&mut self, (notes, tally): (usize, Tally), node: Node) -> Trial<'s> {
        let notes = (self.notes.len() > notes).then(|| self.notes.drain(notes..).collect());
        Trial {
            node,
            notes,
            tally: std::mem::replace(&mut self.tally, tally),
        }
    }

    pub fn keep(&mut self, trial: Trial<'s>) -> Node {
        self.tally.problems += trial.tally.problems;
        self.tally.changes += trial.tally.changes;
        self.tally.strays += trial.tally.strays;
        self.notes.extend(trial.notes.map(Note::Kept));
        trial.node
    }

    fn notes(&self) -> impl Iterator<Item = &Note<'s>> {
        let mut open = vec![self.notes.iter()];
        std::iter::from_fn(move || {
            loop {
                match open.last_mut()?.next() {
                    Some(Note::Kept(inner)) => open.push(inner.iter()),
                    Some(note) => return Some(note),
                    None => _ = open.pop(),
                }
            }
        })
    }

    fn path(steps: impl Iterator<Item = Step<'s>>, document: &Document<'_>) -> Path {
        let segment = |step| match step {
            Step::Key(key) => Segment::Key(clip(document.string(key), LONGEST_KEY).into()),
            Step::Name(name) => Segment::Key(name.into()),
            Step::Index(index) => Segment::Index(index),
        };
        let mut path: Path = steps.map(segment).collect();
        path.0.reverse();
        path
    }

    pub fn repairs(&self, document: &Document<'_>) -> Vec<Repair> {
        if self.notes.is_empty() {
            return Vec::new();
        }
        let repairs = self.notes().filter_map(|note| match *note {
            Note::Repair(place, kind) => Some(Repair::new(
                kind,
                Self::path(self.hops(place).filter_map(|hop| hop.for_user), document),
            )),
            _ => None,
        });
        repairs.collect()
    }

    pub fn flaws(&self, document: &Document<'_>) -> impl Iterator<Item = (Path, Flaw<'s>)> {
        self.notes().filter_map(|note| match *note {
            Note::Flaw(place, flaw) => Some((
                Self::path(self.hops(place).filter_map(|hop| hop.for_model), document),
                flaw,
            )),
            _ => None,
        })
    }
}
