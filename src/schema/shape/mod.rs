//! A schema reduced to a small graph of shapes, with references followed and `allOf` merged.
//!
//! JSON Schema has many ways to say the same thing, and more with each draft. Coercing, lowering
//! and the prompt notation all walk this graph instead, so none of them has to know those ways.
//! The graph only guides them: whether a value is valid is decided by the full validator.

mod cost;
mod definitions;
mod graph;
mod id;
mod keywords;
mod kind;
mod mark;
mod names;
mod normalize;
mod probing;
mod rules;
mod subschema;

use std::collections::{HashSet, VecDeque};
use std::ops::Index;
use std::sync::OnceLock;

use serde_json::Value;

pub(super) use self::cost::{Cost, PastLimit};
pub(super) use self::definitions::Definitions;
use self::graph::Graph;
pub(crate) use self::id::Id;
pub(super) use self::id::PerShape;
pub(crate) use self::kind::{
    Choices, EXPECTED_KEYWORD, Entry, Field, Kind, List, NullField, Object, Precision, Shape, Union,
};
use self::mark::MarksFound;
pub(crate) use self::mark::{MARK_KEYWORD, Mark};
pub(crate) use self::names::{Names, fold, is_typo};
pub(super) use self::probing::Probe;
pub(crate) use self::rules::Rules;
use crate::json::Segment;

/// All the shapes of one schema. They refer to each other by [`Id`].
pub(crate) struct Shapes {
    all: PerShape<Shape>,
    pub root: Id,
    /// Whether a Rust type stands behind the schema.
    pub is_typed: bool,
    /// Whether serde either reads all of a valid value or refuses it. That is not so where the type
    /// has `flatten`, `untagged`, an alias or a skipped field, which can lose data silently.
    pub has_only_plain_types: bool,
    marks: MarksFound,
    field_names: OnceLock<HashSet<String>>,
    graph: OnceLock<Graph>,
}

impl Index<Id> for Shapes {
    type Output = Shape;

    #[inline]
    fn index(&self, id: Id) -> &Shape {
        &self.all[id]
    }
}

impl Shapes {
    /// The shape itself, or the one that it is an alias of.
    #[inline]
    pub fn target(&self, id: Id) -> Id {
        match self[id].kind {
            Kind::Alias(target) => target,
            _ => id,
        }
    }

    #[inline]
    pub fn kind(&self, id: Id) -> &Kind {
        &self[self.target(id)].kind
    }

    /// What a value of this shape can be, with aliases followed and unions flattened.
    ///
    /// The leaves of `Option<Vec<u8>>` are the list and null. Any other shape is its own one leaf.
    pub fn leaves(&self, id: Id) -> impl Iterator<Item = Id> + Clone {
        let id = self.target(id);
        let (itself, branches) = match &self[id].kind {
            Kind::Union(union) => {
                let leaves = union.leaves.get_or_init(|| self.flatten(id));
                (None, leaves.as_slice())
            }
            _ => (Some(id), [].as_slice()),
        };
        itself.into_iter().chain(branches.iter().copied())
    }

    fn flatten(&self, union: Id) -> Vec<Id> {
        let mut leaves = Vec::new();
        let mut seen = HashSet::new();
        let mut waiting = vec![union];
        while let Some(id) = waiting.pop() {
            let id = self.target(id);
            if !seen.insert(id) {
                continue;
            }
            match &self[id].kind {
                Kind::Union(union) => waiting.extend(union.branches.iter().rev()),
                Kind::Never => {}
                _ => leaves.push(id),
            }
        }
        leaves
    }

    /// Whether any leaf of the shape is of a wanted kind.
    pub fn can_be(&self, id: Id, is_wanted: impl Fn(&Kind) -> bool) -> bool {
        self.leaves(id).any(|leaf| is_wanted(&self[leaf].kind))
    }

    pub fn allows_null(&self, id: Id) -> bool {
        self.can_be(id, |kind| match kind {
            Kind::Null | Kind::Any => true,
            Kind::Enum(choices) => choices.values.contains(&Value::Null),
            _ => false,
        })
    }

    /// Whether any object has a field of this name. If so, the name comes from the programmer and
    /// not from a document, so it is safe to print.
    pub fn declares(&self, name: &str) -> bool {
        let names = self.field_names.get_or_init(|| {
            let fields = self.all.ids().flat_map(|id| self[id].kind.fields());
            fields.map(|field| field.name.clone()).collect()
        });
        names.contains(name)
    }

    /// The path of a value that must be there and that nothing can fit, such as an empty `enum`.
    pub fn impossible_value(&self) -> Option<Vec<&str>> {
        // For each shape that is required, the object that requires it and the field's name there.
        let mut required_by: PerShape<Option<(Id, &str)>> = self.per_shape(None);
        let root = self.target(self.root);
        let mut waiting = VecDeque::from([root]);
        while let Some(id) = waiting.pop_front() {
            if !self.can_be(id, |kind| !matches!(kind, Kind::Never)) {
                let steps = std::iter::successors(required_by[id], |step| required_by[step.0]);
                let mut path: Vec<&str> = steps.map(|(_, name)| name).collect();
                path.reverse();
                return Some(path);
            }
            // Without `"type": "object"`, a value of another type would pass.
            if self[id].is_inferred {
                continue;
            }
            for field in self[id].kind.fields() {
                let child = self.target(field.shape);
                if field.is_required && child != root && required_by[child].is_none() {
                    required_by[child] = Some((id, &field.name));
                    waiting.push_back(child);
                }
            }
        }
        None
    }

    /// The shape of the member or item that a value of this leaf has at this step of a path.
    pub fn child(&self, leaf: Id, segment: &Segment) -> Option<Id> {
        match (&self[leaf].kind, segment) {
            (Kind::Object(object), Segment::Key(key)) => object.member(key).next(),
            (Kind::List(list), &Segment::Index(index)) => Some(list.item(index)),
            _ => None,
        }
    }

    /// The shapes that this one is made of, with aliases followed.
    pub fn children(&self, id: Id) -> Vec<Id> {
        let uses = self.uses(id).into_iter();
        uses.map(|child| self.target(child)).collect()
    }

    /// The shapes that this one is made of, aliases included.
    pub fn uses(&self, id: Id) -> Vec<Id> {
        let mut uses = Vec::new();
        match &self[id].kind {
            Kind::List(list) => {
                uses.extend(&list.prefix);
                uses.push(list.rest);
            }
            Kind::Object(object) => {
                uses.extend(object.fields.iter().map(|field| field.shape));
                for entry in &object.entries {
                    uses.extend([entry.key, entry.value]);
                }
            }
            Kind::Union(union) => uses.extend(&union.branches),
            _ => {}
        }
        uses
    }

    /// The shape's description or, if it has none, a title that says more than the field's `key`.
    ///
    /// Pydantic gives `unit_price` the title "Unit Price", which would only waste tokens.
    pub fn meaning(&self, id: Id, key: &str) -> Option<&str> {
        let shape = &self[id];
        if let Some(description) = &shape.description {
            let is_blank = description.trim().is_empty();
            return if is_blank { None } else { Some(description) };
        }
        let title = shape.title.as_deref()?;
        let says_more = title.trim().contains(' ') && fold(title) != fold(key);
        says_more.then_some(title)
    }

    /// How the shapes that the root reaches are connected.
    pub(super) fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| Graph::new(self))
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        self.all.ids()
    }

    /// A table that has this value for every shape.
    pub(super) fn per_shape<T: Clone>(&self, value: T) -> PerShape<T> {
        self.all.ids().map(|_| value.clone()).collect()
    }
}
