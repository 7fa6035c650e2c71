//! Coercion: mends the types and spellings in a value, where that invents and loses nothing.
//!
//! It never complains. What has no single reading is left as it is, for the check to explain.

mod convert;
mod log;
mod object;
mod scalar;

use std::collections::HashMap;

use self::log::{Log, Notes};
use super::likeness::{Likeness, likeness};
use super::matcher::{Matcher, Strictness};
use super::names::Names;
use super::pipeline::Pipeline;
use crate::json::{Document, Node, PathStep, Repair, Span, number};
use crate::schema::shape::{Id, Kind, List, Precision, Shapes};

/// What coercion may do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Permissions {
    /// Match keys in another letter case, and take off a neutral wrapper.
    pub respell: bool,
    /// Change a value's type, or its spelling of an enum.
    pub convert: bool,
    /// Leave out the keys that a Rust type has no place for.
    pub drop_keys: bool,
    pub nulls: Nulls,
}

/// What becomes of null in an optional field that takes none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Nulls {
    Kept,
    /// The field is left out, and that is reported.
    Repaired,
    /// The field is left out. The model was told to say so in this way.
    AskedFor,
}

pub(super) struct Coerced {
    pub node: Node,
    pub repairs: Vec<Repair>,
    /// Whether it has nothing that a schema can pass and that is wrong all the same.
    pub is_plain: bool,
}

pub(super) fn coerce(
    document: &mut Document<'_>,
    node: Node,
    pipeline: &Pipeline<'_>,
    permissions: Permissions,
) -> Coerced {
    let mut coercer = Coercer {
        document,
        shapes: pipeline.shapes,
        names: pipeline.names,
        permissions,
        matcher: Matcher::new(pipeline.shapes, Strictness::Schema),
        log: Log::default(),
        tries: HashMap::new(),
        decoded: HashMap::new(),
        depth_left: pipeline.max_depth(),
        is_plain: true,
    };
    let node = coercer.value(node, pipeline.shapes.root);
    Coerced {
        node,
        repairs: coercer.log.into_repairs(coercer.document),
        is_plain: coercer.is_plain,
    }
}

struct Coercer<'c, 'a> {
    document: &'c mut Document<'a>,
    shapes: &'c Shapes,
    names: Names<'c>,
    permissions: Permissions,
    matcher: Matcher<'c>,
    log: Log,
    /// What came of each value under each shape. Nested unions would otherwise take exponential time.
    tries: HashMap<(Node, Id, Permissions), Try>,
    /// The JSON that each string holds.
    decoded: HashMap<Node, Option<Node>>,
    /// How much deeper a value may still be nested.
    depth_left: usize,
    is_plain: bool,
}

/// One reading of a value, whose repairs count only if it is kept.
#[derive(Clone)]
struct Try {
    node: Node,
    notes: Notes,
}

impl Coercer<'_, '_> {
    #[inline]
    fn value(&mut self, node: Node, id: Id) -> Node {
        let shapes = self.shapes;
        match (shapes.kind(id), node) {
            (Kind::String, Node::String(_))
            | (Kind::Integer | Kind::Number, Node::Integer(_))
            | (Kind::Boolean, Node::Bool(_))
            | (Kind::Any, _) => node,
            (Kind::Union(_), _) => self.union(node, id),
            _ => self.single(node, id),
        }
    }

    /// A value under a shape that is no union.
    fn single(&mut self, node: Node, id: Id) -> Node {
        let leaf = self.shapes.target(id);
        match (&self.shapes[leaf].kind, node) {
            (Kind::Object(_), Node::Object(_)) | (Kind::List(_), Node::List(_)) => {
                self.as_leaf(node, leaf)
            }
            _ => match likeness(self.document, self.shapes, node, leaf) {
                Likeness::OtherType => self.convert(node, id),
                Likeness::OtherValue => self.respell_enum(node, id),
                _ => self.as_leaf(node, leaf),
            },
        }
    }

    /// A value that has the JSON type of this leaf.
    #[inline]
    fn as_leaf(&mut self, node: Node, leaf: Id) -> Node {
        let shapes = self.shapes;
        match (&shapes[leaf].kind, node) {
            (Kind::Object(object), Node::Object(members)) => {
                self.object_or_wrapper(members, object, leaf)
            }
            (Kind::List(list), Node::List(items)) => self.list(items, list),
            (Kind::Integer, Node::Number(digits)) => self.integer(digits),
            (Kind::Number, _) => self.number(node, &shapes[leaf]),
            _ => node,
        }
    }

    fn union(&mut self, node: Node, id: Id) -> Node {
        let shapes = self.shapes;
        let mut closest = (Likeness::OtherType, id);
        // How many branches the value may belong to, for all that its type and tags tell.
        let mut possible = 0;
        for leaf in shapes.leaves(id) {
            let likeness = likeness(self.document, shapes, node, leaf);
            possible += usize::from(likeness <= Likeness::Incomplete);
            if likeness < closest.0 {
                closest = (likeness, leaf);
            }
        }
        // serde can read a struct out of a list, and a decimal out of the text `"007"`.
        self.is_plain &= !shapes.leaves(id).any(|leaf| match node {
            Node::List(_) => shapes[leaf].kind.as_object().is_some(),
            Node::String(_) => {
                shapes[leaf].precision == Precision::Decimal
                    && shapes[closest.1].precision != Precision::Decimal
            }
            _ => false,
        });
        match closest {
            (_, leaf) if possible == 1 => self.only_branch(node, id, leaf),
            // A type changes only if no branch admits it: 11 for `integer <= 10 | string` stays 11.
            (Likeness::OtherType, _) => self.convert(node, id),
            (Likeness::OtherValue, _) => self.respell_enum(node, id),
            _ => self.among_branches(node, id),
        }
    }

    /// `{"result": "7"}` for `map of integers | string` has two readings, though only one branch takes objects.
    #[inline]
    fn only_branch(&mut self, node: Node, id: Id, leaf: Id) -> Node {
        let Node::Object(members) = node else {
            return self.as_leaf(node, leaf);
        };
        if !self.is_a_wrapper(members, id) || self.matcher.fits(self.document, node, leaf) {
            return self.keeping_keys_of_other_branches(members, id, leaf);
        }
        self.is_plain = false;
        let inner = self.document.pairs(members)[0][1];
        let readings = vec![
            self.attempt(node, leaf, self.permissions),
            self.unwrap(inner, id),
        ];
        self.only_reading(readings, id).unwrap_or(node)
    }

    /// In `{"action": "RefundAll", "amount": 5}`, the `amount` of `Refund` is not dropped.
    #[inline]
    fn keeping_keys_of_other_branches(&mut self, members: Span, id: Id, leaf: Id) -> Node {
        let (node, mark) = (Node::Object(members), self.log.mark());
        let coerced = self.as_leaf(node, leaf);
        if !matches!(coerced, Node::Object(kept) if kept.len() < members.len()) {
            return coerced;
        }
        let shapes = self.shapes;
        let is_known = |leaf: Id, key| {
            shapes[leaf]
                .kind
                .as_object()
                .is_some_and(|object| object.names.respelt(key).is_some())
        };
        let has_lost_one = self.document.members(members).any(|(key, _)| {
            !is_known(leaf, key) && shapes.leaves(id).any(|other| is_known(other, key))
        });
        if has_lost_one {
            self.log.set_aside(mark);
            return self.among_branches(node, id);
        }
        coerced
    }

    /// A value that several branches may be meant for. An exact fit wins, and two readings are none.
    fn among_branches(&mut self, node: Node, id: Id) -> Node {
        self.is_plain = false;
        let shapes = self.shapes;
        // A key that one branch has no place for may be a field of another.
        let permissions = Permissions {
            drop_keys: false,
            ..self.permissions
        };
        // `3.0` is a float, if a branch takes floats.
        let has_a_point = matches!(node, Node::Number(digits) if !number::is_written_whole(self.document.text(digits)));
        let is_a_float = has_a_point && shapes.can_be(id, |kind| matches!(kind, Kind::Number));
        let mut branches: Vec<_> = shapes.leaves(id).collect();
        branches.retain(|&leaf| {
            likeness(self.document, shapes, node, leaf) <= Likeness::OtherTag
                && !(is_a_float && matches!(shapes[leaf].kind, Kind::Integer))
        });

        if let Some(&exact) = branches
            .iter()
            .find(|&&leaf| self.matcher.fits(self.document, node, leaf))
        {
            if !shapes.is_typed {
                return node;
            }
            let only = self.attempt(node, exact, permissions);
            return self.keep(only);
        }
        let readings = branches
            .into_iter()
            .map(|leaf| self.attempt(node, leaf, permissions));
        let readings = readings.collect();
        self.only_reading(readings, id).unwrap_or(node)
    }

    fn list(&mut self, items: Span, list: &List) -> Node {
        let mut rewritten = Rewritten::new(items);
        for index in 0..items.len() {
            let item = self.document.nodes(items)[index];
            let shape = list.item(index);
            // `[{..}, {..}]` for a list of lists could be one inner list, or two.
            if matches!(item, Node::Object(_)) && matches!(self.shapes.kind(shape), Kind::List(_)) {
                continue;
            }
            let coerced = self.child(PathStep::Index(index), item, shape);
            if coerced != item {
                rewritten.set(self.document, index, coerced);
            }
        }
        Node::List(rewritten.finish(self.document))
    }

    #[inline]
    fn child(&mut self, step: PathStep, node: Node, id: Id) -> Node {
        let mark = self.log.mark();
        let depth_left = self.depth_left;
        self.depth_left = depth_left.saturating_sub(1);
        let coerced = self.value(node, id);
        self.depth_left = depth_left;
        self.log.nest(mark, step);
        coerced
    }

    /// Coerces the value under this shape, without keeping the result yet.
    fn attempt(&mut self, node: Node, id: Id, permissions: Permissions) -> Try {
        if let Some(known) = self.tries.get(&(node, id, permissions)) {
            return known.clone();
        }
        let outer = std::mem::replace(&mut self.permissions, permissions);
        let attempt = self.tentatively(|this| this.value(node, id));
        self.permissions = outer;
        self.tries.insert((node, id, permissions), attempt.clone());
        attempt
    }

    fn tentatively(&mut self, work: impl FnOnce(&mut Self) -> Node) -> Try {
        let mark = self.log.mark();
        let node = work(self);
        Try {
            node,
            notes: self.log.set_aside(mark),
        }
    }

    fn keep(&mut self, attempt: Try) -> Node {
        self.log.restore(attempt.notes);
        attempt.node
    }

    /// Keeps the one reading that fits the shape. Several that differ are no better than none.
    fn only_reading(&mut self, mut readings: Vec<Try>, id: Id) -> Option<Node> {
        readings.retain(|reading| self.matcher.fits(self.document, reading.node, id));
        let first = readings.first()?.clone();
        let all_agree = readings
            .iter()
            .all(|other| self.document.equal(other.node, first.node));
        all_agree.then(|| self.keep(first))
    }
}

/// The children of a container, which are copied only once one of them changes.
struct Rewritten {
    original: Span,
    copy: Vec<Node>,
}

impl Rewritten {
    #[inline]
    fn new(original: Span) -> Self {
        Self {
            original,
            copy: Vec::new(),
        }
    }

    fn set(&mut self, document: &Document<'_>, index: usize, node: Node) {
        if self.copy.is_empty() {
            self.copy = document.nodes(self.original).to_vec();
        }
        self.copy[index] = node;
    }

    #[inline]
    fn finish(self, document: &mut Document<'_>) -> Span {
        if self.copy.is_empty() {
            return self.original;
        }
        document.add_in_place_of(self.original, &self.copy)
    }
}
