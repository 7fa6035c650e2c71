//! Coercion: mends the types and spellings in a value, where that invents and loses nothing.
//!
//! It never fails. A value that it cannot mend with certainty is left as it is, and the check that
//! follows says what is wrong with it.

mod convert;
mod log;
mod object;
mod scalar;
mod union;

use ahash::AHashMap;
use smallvec::SmallVec;

use self::log::{Log, Notes};
use super::context::Context;
use super::likeness::{Likeness, likeness};
use super::matcher::{Matcher, Strictness};
use super::names::Names;
use crate::json::{Document, Node, PathStep, Repair, Slice};
use crate::schema::shape::{Id, Kind, List, Shapes};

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

impl Permissions {
    /// Those for a part of a valid value that the schema has not looked at.
    ///
    /// A schema with only optional fields passes `{"result": {"size": "2"}}`, so nothing in that
    /// may be converted. Once the wrapper is off, `"2"` may be.
    fn for_unvalidated_part(mut self) -> Self {
        self.convert = self.respell;
        if self.respell && self.nulls == Nulls::Kept {
            self.nulls = Nulls::Repaired;
        }
        self
    }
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
    /// Whether it has something that a schema passes and a type may lose, such as an undeclared
    /// key.
    pub may_lose_data: bool,
}

pub(super) fn coerce(
    document: &mut Document<'_>,
    context: &Context<'_>,
    node: Node,
    permissions: Permissions,
) -> Coerced {
    let mut coercer = Coercer {
        document,
        shapes: context.shapes,
        names: context.names,
        permissions,
        matcher: Matcher::new(context.shapes, Strictness::Schema),
        log: Log::default(),
        attempts: AHashMap::new(),
        decoded: AHashMap::new(),
        depth_left: context.max_depth(),
        may_lose_data: false,
    };
    let node = coercer.value(node, context.shapes.root);
    Coerced {
        node,
        repairs: coercer.log.into_repairs(coercer.document),
        may_lose_data: coercer.may_lose_data,
    }
}

struct Coercer<'c, 'a> {
    document: &'c mut Document<'a>,
    shapes: &'c Shapes,
    names: Names<'c>,
    permissions: Permissions,
    matcher: Matcher<'c>,
    log: Log,
    /// What came of each value under each shape. Nested unions would otherwise take exponential
    /// time.
    attempts: AHashMap<(Node, Id, Permissions), Attempt>,
    /// The JSON that each string holds.
    decoded: AHashMap<Node, Option<Node>>,
    /// How much deeper a value may still be nested.
    depth_left: usize,
    may_lose_data: bool,
}

/// One way to coerce a value. Its repairs are reported only if it is kept.
#[derive(Clone)]
struct Attempt {
    node: Node,
    notes: Notes,
}

type Attempts = SmallVec<Attempt, 2>;

impl Coercer<'_, '_> {
    /// The value as this shape wants it, or else as it was.
    fn value(&mut self, node: Node, id: Id) -> Node {
        let leaf = self.shapes.target(id);
        match (&self.shapes[leaf].kind, node) {
            (Kind::Union(_), _) => self.union(node, id),
            (Kind::Object(_), Node::Object(_)) | (Kind::List(_), Node::List(_)) => {
                self.as_leaf(node, leaf)
            }
            _ if self.needs_no_coercion(node, leaf) => node,
            _ => match likeness(self.document, self.shapes, node, leaf) {
                Likeness::OtherType => self.convert(node, id),
                Likeness::OtherValue => self.respell_enum(node, id),
                _ => self.as_leaf(node, leaf),
            },
        }
    }

    /// A quick test that most scalars of most answers pass.
    #[inline(always)]
    fn needs_no_coercion(&self, node: Node, id: Id) -> bool {
        match (self.shapes.kind(id), node) {
            (Kind::String, Node::String(_))
            | (Kind::Integer | Kind::Number, Node::Integer(_))
            | (Kind::Boolean, Node::Bool(_))
            | (Kind::Any, _) => true,
            (Kind::Enum(choices), Node::String(text)) => {
                choices.has_string(self.document.text(text))
            }
            _ => false,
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

    fn list(&mut self, items: Slice, list: &List) -> Node {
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

    /// Coerces an item or a member, and puts its repairs under its step.
    #[inline(always)]
    fn child(&mut self, step: PathStep, node: Node, id: Id) -> Node {
        if self.needs_no_coercion(node, id) {
            return node;
        }
        let checkpoint = self.log.checkpoint();
        let depth_left = self.depth_left;
        self.depth_left = depth_left.saturating_sub(1);
        let coerced = self.value(node, id);
        self.depth_left = depth_left;
        self.log.nest(checkpoint, step);
        coerced
    }

    /// Coerces the value under this shape, without keeping the result yet.
    fn attempt(&mut self, node: Node, id: Id, permissions: Permissions) -> Attempt {
        if let Some(known) = self.attempts.get(&(node, id, permissions)) {
            return known.clone();
        }
        let outer = std::mem::replace(&mut self.permissions, permissions);
        let attempt = self.tentatively(|this| this.value(node, id));
        self.permissions = outer;
        self.attempts
            .insert((node, id, permissions), attempt.clone());
        attempt
    }

    /// Does the work, and sets its repairs aside.
    fn tentatively(&mut self, work: impl FnOnce(&mut Self) -> Node) -> Attempt {
        let checkpoint = self.log.checkpoint();
        let node = work(self);
        Attempt {
            node,
            notes: self.log.set_aside(checkpoint),
        }
    }

    fn keep(&mut self, attempt: Attempt) -> Node {
        self.log.restore(attempt.notes);
        attempt.node
    }

    /// Keeps the one attempt that fits the shape. If several fit and differ, it keeps none.
    fn keep_only_fit(&mut self, mut attempts: Attempts, id: Id) -> Option<Node> {
        attempts.retain(|attempt| self.matcher.fits(self.document, attempt.node, id));
        let (first, others) = attempts.split_first()?;
        if !others
            .iter()
            .all(|other| self.document.equal(other.node, first.node))
        {
            return None;
        }
        Some(self.keep(first.clone()))
    }
}

/// The children of a container, which are copied only once one of them changes.
struct Rewritten {
    original: Slice,
    /// It is empty until then.
    copy: SmallVec<Node, 16>,
}

impl Rewritten {
    #[inline]
    fn new(original: Slice) -> Self {
        Self {
            original,
            copy: SmallVec::new(),
        }
    }

    fn set(&mut self, document: &Document<'_>, index: usize, node: Node) {
        if self.copy.is_empty() {
            self.copy
                .extend_from_slice_copy(document.nodes(self.original));
        }
        self.copy[index] = node;
    }

    #[inline]
    fn finish(&self, document: &mut Document<'_>) -> Slice {
        if self.copy.is_empty() {
            return self.original;
        }
        document.add_in_place_of(self.original, &self.copy)
    }
}
