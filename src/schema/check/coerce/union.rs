//! A value under a union, which is coerced only if it is clear which branch it is meant for.

use smallvec::SmallVec;

use super::{Attempts, Coercer, Permissions};
use crate::json::{Node, Slice, number};
use crate::schema::check::likeness::{Likeness, branch_by_tag, likeness};
use crate::schema::shape::{Id, Kind, Precision, Shape};

impl Coercer<'_, '_> {
    pub(super) fn union(&mut self, node: Node, id: Id) -> Node {
        if let Some(leaf) = branch_by_tag(self.document, self.shapes, node, id) {
            return self.only_branch(node, id, leaf);
        }
        let mut closest = Likeness::OtherType;
        let mut closest_leaf = id;
        // How many branches the value may belong to, judging by its type and tags.
        let mut possible = 0;
        for leaf in self.shapes.leaves(id) {
            let likeness = likeness(self.document, self.shapes, node, leaf);
            if likeness <= Likeness::Incomplete {
                possible += 1;
            }
            if likeness < closest {
                closest = likeness;
                closest_leaf = leaf;
            }
        }
        self.may_lose_data |= self.serde_may_take_another_branch(node, id, closest_leaf);
        match closest {
            _ if possible == 1 => self.only_branch(node, id, closest_leaf),
            // A type changes only if no branch admits it: 11 for `integer <= 10 | string` stays 11.
            Likeness::OtherType => self.convert(node, id),
            Likeness::OtherValue => self.respell_enum(node, id),
            _ => self.among_branches(node, id),
        }
    }

    /// serde can read a struct out of the list `[1, 2]`, and a decimal out of the text `"007"`.
    #[inline]
    fn serde_may_take_another_branch(&self, node: Node, id: Id, meant: Id) -> bool {
        let shapes = self.shapes;
        match node {
            Node::List(_) => shapes.can_be(id, |kind| kind.as_object().is_some()),
            Node::String(_) if shapes[meant].precision != Precision::Decimal => shapes
                .leaves(id)
                .any(|leaf| shapes[leaf].precision == Precision::Decimal),
            _ => false,
        }
    }

    /// A value that only this `leaf` of the union can take as it stands.
    #[inline]
    fn only_branch(&mut self, node: Node, id: Id, leaf: Id) -> Node {
        let Node::Object(members) = node else {
            return self.as_leaf(node, leaf);
        };
        // For `map of integers | string`, `{"result": "7"}` may be a map or a wrapped string.
        if let Some(inner) = self.inside_wrapper(members, id)
            && !self.matcher.fits(self.document, node, leaf)
        {
            self.may_lose_data = true;
            let attempts = Attempts::from([
                self.attempt(node, leaf, self.permissions),
                self.without_wrapper(inner, id),
            ]);
            return self.keep_only_fit(attempts, id).unwrap_or(node);
        }

        let checkpoint = self.log.checkpoint();
        let coerced = self.as_leaf(node, leaf);
        let has_dropped_a_key = matches!(coerced, Node::Object(kept) if kept.len() < members.len());
        // In `{"action": "RefundAll", "amount": 5}`, the `amount` of `Refund` must not be dropped.
        if has_dropped_a_key && self.has_a_key_of_another_branch(members, id, leaf) {
            self.log.set_aside(checkpoint);
            return self.among_branches(node, id);
        }
        coerced
    }

    fn has_a_key_of_another_branch(&self, members: Slice, id: Id, leaf: Id) -> bool {
        let shapes = self.shapes;
        self.document.members(members).any(|(key, _)| {
            !has_field(&shapes[leaf], key)
                && shapes
                    .leaves(id)
                    .any(|other| has_field(&shapes[other], key))
        })
    }

    /// A value that may be meant for several branches.
    ///
    /// The first branch that it fits as it stands wins. If there is none, it is coerced under each,
    /// and the result is kept only if all those that fit agree.
    fn among_branches(&mut self, node: Node, id: Id) -> Node {
        self.may_lose_data = true;
        // A key that one branch has no place for may be a field of another.
        let permissions = Permissions {
            drop_keys: false,
            ..self.permissions
        };
        let branches = self.plausible_branches(node, id);
        for &leaf in &branches {
            if !self.matcher.fits(self.document, node, leaf) {
                continue;
            }
            if !self.shapes.is_typed {
                return node;
            }
            // A Rust type may still need `3.0` as `3`, or a number as a decimal.
            let attempt = self.attempt(node, leaf, permissions);
            return self.keep(attempt);
        }
        let mut attempts = Attempts::new();
        for leaf in branches {
            attempts.push(self.attempt(node, leaf, permissions));
        }
        self.keep_only_fit(attempts, id).unwrap_or(node)
    }

    /// The branches of the value's JSON type. One with another tag counts, since `"Bar"` may be
    /// `"bar"`.
    fn plausible_branches(&self, node: Node, id: Id) -> SmallVec<Id, 4> {
        let shapes = self.shapes;
        // `3.0` is a float and no integer, if a branch takes floats.
        let is_a_float = match node {
            Node::Number(digits) if !number::is_written_whole(self.document.text(digits)) => {
                shapes.can_be(id, |kind| matches!(kind, Kind::Number))
            }
            _ => false,
        };
        let mut branches = SmallVec::new();
        for leaf in shapes.leaves(id) {
            if is_a_float && matches!(shapes[leaf].kind, Kind::Integer) {
                continue;
            }
            if likeness(self.document, shapes, node, leaf) <= Likeness::OtherTag {
                branches.push(leaf);
            }
        }
        branches
    }
}

/// Whether the shape has a field of this name, in any letter case.
fn has_field(shape: &Shape, key: &str) -> bool {
    matches!(&shape.kind, Kind::Object(object) if object.names.respelt(key).is_some())
}
