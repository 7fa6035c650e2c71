//! Choosing the branch of a union: the one that fits exactly, or else the one that was meant.

use std::cmp::Reverse;

use super::Fitter;
use super::ledger::{Flaw, Hop, Trial};
use crate::json::Node;
use crate::schema::lower::Carrier;
use crate::schema::shape::{Field, Id, Kind, Shapes};

/// How much a value looks like a branch on the surface.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// It is of the branch's kind, and no tag says otherwise.
    Alike,
    OtherTag,
    OtherKind,
}

impl<'s> Fitter<'s, '_, '_> {
    pub(super) fn union(&mut self, node: Node, id: Id) -> Node {
        let shapes = self.terms.shapes;
        let is_container = matches!(node, Node::Object(_) | Node::List(_));
        let mut solid = shapes
            .leaves(id)
            .filter(|&leaf| !matches!(shapes[leaf].kind, Kind::Null));
        if let (true, Some(only), None) = (is_container, solid.next(), solid.next())
            && self.is_of(&shapes[only].kind, node)
        {
            return self.fit(node, only);
        }
        // A map could take the keys of another branch's lowered form as data, so that branch goes first.
        let carried: Vec<_> = shapes
            .leaves(id)
            .filter(|&leaf| self.has_keys_of_the_carrier(node, leaf))
            .collect();
        let others = shapes.leaves(id).filter(|leaf| !carried.contains(leaf));
        let mut trials = Vec::new();
        for leaf in carried.iter().copied().chain(others) {
            if self.likeness(node, leaf) == Likeness::Alike {
                let trial = self.attempt_fit(node, leaf);
                // Where a value fits both the form that was sent and its natural form, the first wins.
                if is_exact(&trial) && (trial.tally.strays == 0 || !self.terms.was_sent) {
                    return self.ledger.keep(trial);
                }
                trials.push((Likeness::Alike, leaf, trial));
            }
        }
        let alike = || trials.iter().map(|(.., trial)| trial);
        if let Some(exact) = alike()
            .filter(|trial| is_exact(trial))
            .min_by_key(|trial| trial.tally.strays)
        {
            // An open branch must not pass on, as an extra key, what was lowered for another branch.
            let meant = alike().find(|trial| trial.tally.strays < exact.tally.strays);
            return self.ledger.keep(
                meant
                    .filter(|_| self.is_left_lowered(exact.node))
                    .unwrap_or(exact)
                    .clone(),
            );
        }
        // Once a like branch fits, only one that passes any kind of value could fit better.
        let is_settled = alike().any(Trial::fits);
        for leaf in shapes
            .leaves(id)
            .filter(|&leaf| !is_settled || shapes[leaf].is_inferred)
        {
            let likeness = self.likeness(node, leaf);
            if likeness != Likeness::Alike {
                trials.push((likeness, leaf, self.attempt_fit(node, leaf)));
            }
        }
        let rank = |(likeness, _, trial): &(Likeness, Id, Trial<'_>)| {
            (
                !is_exact(trial),
                *likeness == Likeness::OtherKind,
                trial.tally.strays,
            )
        };
        match trials
            .iter()
            .filter(|(.., trial)| trial.fits())
            .map(rank)
            .min()
        {
            None if is_container => self.blame(node, id, trials),
            best => {
                trials.retain(|entry| entry.2.fits() && Some(rank(entry)) == best);
                self.only_reading(
                    trials.into_iter().map(|(.., trial)| trial).collect(),
                    node,
                    id,
                )
            }
        }
    }

    fn likeness(&self, node: Node, leaf: Id) -> Likeness {
        let shapes = self.terms.shapes;
        match (&shapes[leaf].kind, node) {
            (Kind::Object(object), Node::Object(_)) => {
                let contradicts = |field: &Field| {
                    is_tag(shapes, field)
                        && self
                            .document
                            .member(node, &field.name)
                            .is_some_and(|tag| !self.is_of(shapes.kind(field.shape), tag))
                };
                if object.fields.iter().any(contradicts) {
                    Likeness::OtherTag
                } else {
                    Likeness::Alike
                }
            }
            (Kind::Object(_), Node::List(_)) if self.carrier(leaf) == Carrier::Pairs => {
                Likeness::Alike
            }
            (Kind::List(_), Node::Object(_)) if self.carrier(leaf) == Carrier::Items => {
                Likeness::Alike
            }
            (kind, _) if self.is_of(kind, node) => Likeness::Alike,
            _ => Likeness::OtherKind,
        }
    }

    /// Keeps the problems of the branch that was meant or, if none stands out, says what all would take.
    fn blame(&mut self, node: Node, id: Id, trials: Vec<(Likeness, Id, Trial<'s>)>) -> Node {
        let shapes = self.terms.shapes;
        let fields = |leaf: Id| shapes[leaf].kind.fields();
        let shared_keys = |leaf: Id| {
            fields(leaf)
                .iter()
                .filter(|field| self.document.member(node, &field.name).is_some())
                .count()
        };
        let alike = trials
            .iter()
            .filter(|(likeness, ..)| *likeness == Likeness::Alike)
            .count();
        let closest = trials.into_iter().min_by_key(|(likeness, leaf, trial)| {
            (*likeness, Reverse(shared_keys(*leaf)), trial.tally.problems)
        });
        if let Some((likeness @ (Likeness::Alike | Likeness::OtherTag), leaf, trial)) = closest {
            let tag = fields(leaf).iter().find(|field| is_tag(shapes, field));
            let tag = tag.map(|field| (field, self.document.member(node, &field.name)));
            match tag {
                Some((field, value))
                    if likeness == Likeness::OtherTag || (value.is_none() && alike > 1) =>
                {
                    self.ledger.flaw_at(
                        Hop::name(&field.name),
                        Flaw::Tag(value.unwrap_or(Node::Null), id, &field.name),
                    );
                    return node;
                }
                _ if alike == 1 || fields(leaf).is_empty() || shared_keys(leaf) > 0 => {
                    return self.ledger.keep(trial);
                }
                _ => {}
            }
        }
        self.ledger.flaw(Flaw::Mismatch(node, id));
        node
    }
}

pub(super) fn is_exact(trial: &Trial<'_>) -> bool {
    trial.fits() && trial.tally.changes == 0
}

/// Whether the field can hold only one value, and so names its branch.
fn is_tag(shapes: &Shapes, field: &Field) -> bool {
    field.is_required && shapes.kind(field.shape).values().len() == 1
}
