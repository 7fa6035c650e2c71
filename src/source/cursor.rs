//! A position in a schema, for walking a value beside it.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::locate::Needle;
use super::node::{Json, Node};
use super::number::Number;
use crate::json::Segment;
use crate::schema::shape::{Id, Kind, List, Mark, Object, Shapes};

/// The shapes that one value can have. Below a union there may be several.
#[derive(Clone)]
pub(super) struct ShapeCursor<'s> {
    pub shapes: &'s Shapes,
    /// The shapes as the value's parent names them, with their descriptions and marks.
    pub uses: Vec<Use>,
    /// The same, with aliases followed and unions flattened.
    leaves: Vec<Leaf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Use {
    pub id: Id,
    /// Whether a container around it is `quoted`.
    pub is_inside_quoted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Leaf {
    id: Id,
    quoting: Quoting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    None,
    /// Free strings and numbers must stand in the text.
    OfFreeValues,
    /// The mark is on an enum or a date itself, so it can mean nothing else.
    OfAnyValue,
}

impl<'s> ShapeCursor<'s> {
    pub fn root(shapes: &'s Shapes) -> Self {
        Self::at(shapes, shapes.root)
    }

    /// At a shape, without the marks of the containers around it.
    pub fn at(shapes: &'s Shapes, id: Id) -> Self {
        let used = Use {
            id,
            is_inside_quoted: false,
        };
        Self::new(shapes, vec![used])
    }

    pub fn new(shapes: &'s Shapes, uses: Vec<Use>) -> Self {
        let mut waiting: Vec<Leaf> = uses.iter().rev().map(|used| used.as_leaf()).collect();
        let mut passed = Vec::new();
        let mut leaves = Vec::new();
        while let Some(Leaf { id, quoting }) = waiting.pop() {
            let quoting = match shapes[id].mark {
                Some(Mark::Quoted) if has_free_values(shapes, id) => Quoting::OfFreeValues,
                Some(Mark::Quoted) => Quoting::OfAnyValue,
                Some(Mark::Cited) => Quoting::None,
                None => quoting,
            };
            let here = Leaf { id, quoting };
            let branches = match &shapes[id].kind {
                Kind::Alias(target) => std::slice::from_ref(target),
                Kind::Union(union) => &union.branches,
                Kind::Never => &[],
                _ => {
                    leaves.push(here);
                    continue;
                }
            };
            if !passed.contains(&here) {
                passed.push(here);
                waiting.extend(branches.iter().rev().map(|&id| Leaf { id, quoting }));
            }
        }
        Self {
            shapes,
            uses,
            leaves,
        }
    }

    /// Leaves out the objects of a union that this value is not.
    pub fn narrowed(mut self, node: &Node) -> Self {
        let Json::Object(members) = &node.value else {
            return self;
        };
        let shapes = self.shapes;
        self.keep_objects(|object| {
            object.fields.iter().all(|field| {
                match (shapes.kind(field.shape), members.get(&field.name)) {
                    (Kind::Enum(tags), Some(tag)) => is_among(tag, &tags.values),
                    _ => true,
                }
            })
        });
        self.keep_objects(|object| {
            members
                .keys()
                .all(|key| object.member(key).next().is_some())
        });
        self.keep_objects(|object| {
            let mut required = object.fields.iter().filter(|field| field.is_required);
            required.all(|field| members.contains_key(&field.name))
        });
        self
    }

    /// Keeps only the objects that pass, unless none does.
    fn keep_objects(&mut self, passes: impl Fn(&Object) -> bool) {
        let shapes = self.shapes;
        let is_kept = |leaf: &Leaf| shapes[leaf.id].kind.as_object().is_some_and(&passes);
        if self.leaves.len() > 1 && self.leaves.iter().any(is_kept) {
            self.leaves.retain(is_kept);
        }
    }

    pub fn child(&self, segment: &Segment) -> Self {
        let mut uses = Vec::new();
        for leaf in &self.leaves {
            let ids = match (&self.shapes[leaf.id].kind, segment) {
                (Kind::Object(object), Segment::Key(key)) => object.member(key).collect(),
                (Kind::List(list), Segment::Index(index)) => vec![list.item(*index)],
                (Kind::Any, _) => vec![Id::ANY],
                _ => Vec::new(),
            };
            for id in ids {
                let used = Use {
                    id,
                    is_inside_quoted: leaf.quoting != Quoting::None,
                };
                if !uses.contains(&used) {
                    uses.push(used);
                }
            }
        }
        Self::new(self.shapes, uses)
    }

    /// The use of a field's, item's or entry's shape inside this value.
    pub fn inner(&self, id: Id) -> Use {
        Use {
            id,
            is_inside_quoted: self.has_quoted_mark(),
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'s Kind> {
        self.leaves.iter().map(|leaf| &self.shapes[leaf.id].kind)
    }

    pub fn objects(&self) -> impl Iterator<Item = &'s Object> {
        self.kinds().filter_map(Kind::as_object)
    }

    pub fn lists(&self) -> impl Iterator<Item = &'s List> {
        self.kinds().filter_map(|kind| match kind {
            Kind::List(list) => Some(list),
            _ => None,
        })
    }

    pub fn allows_null(&self) -> bool {
        let mut uses = self.uses.iter();
        uses.any(|used| self.shapes.allows_null(used.id))
    }

    /// Whether the value cannot do without this member or item.
    pub fn requires(&self, segment: &Segment) -> bool {
        match segment {
            Segment::Key(key) => self
                .objects()
                .any(|object| object.field(key).is_some_and(|field| field.is_required)),
            Segment::Index(index) => self.lists().any(|list| *index < list.prefix.len()),
        }
    }

    pub fn wants_unique_items(&self) -> bool {
        let mut leaves = self.leaves.iter();
        leaves.any(|leaf| {
            self.shapes[leaf.id]
                .rules
                .simple
                .contains_key("uniqueItems")
        })
    }

    /// Whether both cursors, narrowed to their values, can be the same variant.
    pub fn shares_a_shape_with(&self, other: &Self) -> bool {
        self.leaves.iter().any(|leaf| other.leaves.contains(leaf))
    }

    /// In a schema that was asked for, whether this is the pair of a `cited` value and its quote.
    pub fn is_citation(&self) -> bool {
        let mut leaves = self.leaves.iter();
        leaves.any(|leaf| self.shapes[leaf.id].mark == Some(Mark::Cited))
    }

    /// In the user's schema, whether this value is `cited`.
    pub fn is_cited(&self) -> bool {
        let ids = self
            .uses
            .iter()
            .flat_map(|used| [used.id, self.shapes.target(used.id)]);
        let mut marks = ids.map(|id| self.shapes[id].mark);
        marks.any(|mark| mark == Some(Mark::Cited)) || self.is_citation()
    }

    pub fn has_quoted_mark(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.quoting != Quoting::None)
    }

    /// Whether this string or number must stand in the text.
    pub fn is_quoted(&self, node: &Node) -> bool {
        let mut leaves = self.leaves.iter();
        leaves.any(|leaf| match leaf.quoting {
            Quoting::None => false,
            Quoting::OfFreeValues => self.is_free(node) && self.can_hold(leaf.id, node),
            Quoting::OfAnyValue => self.can_hold(leaf.id, node),
        })
    }

    fn can_hold(&self, leaf: Id, node: &Node) -> bool {
        match (&self.shapes[leaf].kind, &node.value) {
            (Kind::Enum(choices), _) => is_among(node, &choices.values),
            (Kind::Any | Kind::String, Json::String(_)) => true,
            (Kind::Any | Kind::Integer | Kind::Number, Json::Number(_)) => true,
            _ => false,
        }
    }

    /// Whether the text, not the schema, says how this string or number is written.
    pub fn is_free(&self, node: &Node) -> bool {
        let is_listed = self.kinds().any(|kind| is_among(node, kind.values()));
        let mut leaves = self.leaves.iter();
        !is_listed
            && leaves.any(|leaf| self.can_hold(leaf.id, node) && is_free(self.shapes, leaf.id))
    }

    /// What to look for, if the node is a string or a number.
    pub fn needle(&self, node: &Node) -> Option<Needle> {
        match &node.value {
            Json::Number(digits) => Some(match Number::parse(digits.get()) {
                Some(number) => Needle::Number(number),
                None => Needle::text(digits.get()),
            }),
            Json::String(text) => {
                // A `Decimal` comes as "1250.00" or as 1250.00, and both stand in "$1,250".
                let takes_numbers = self.kinds().any(|kind| matches!(kind, Kind::Number));
                Some(match Number::parse(text) {
                    Some(number) if takes_numbers => Needle::Number(number),
                    _ => Needle::text(text),
                })
            }
            _ => None,
        }
    }
}

impl Use {
    fn as_leaf(self) -> Leaf {
        let quoting = if self.is_inside_quoted {
            Quoting::OfFreeValues
        } else {
            Quoting::None
        };
        Leaf {
            id: self.id,
            quoting,
        }
    }
}

/// Whether `quoted` on a container would apply to a value of this shape, or to any inside it.
pub(super) fn has_free_values(shapes: &Shapes, id: Id) -> bool {
    shapes.leaves(id).any(|leaf| is_free(shapes, leaf))
}

fn is_free(shapes: &Shapes, leaf: Id) -> bool {
    let shape = &shapes[leaf];
    match shape.kind {
        // "1 March 2024" must be given as "2024-03-01", so it cannot be copied.
        Kind::String => {
            let format = shape.rules.simple.get("format").and_then(Value::as_str);
            !format.is_some_and(|format| {
                format.ends_with("date") || format.ends_with("time") || format == "duration"
            })
        }
        Kind::Any | Kind::Integer | Kind::Number | Kind::List(_) | Kind::Object(_) => true,
        _ => false,
    }
}

/// A shape and all inside it, each once, and the outer before the inner.
pub(super) fn reachable(shapes: &Shapes, start: Id) -> impl Iterator<Item = Id> {
    let mut seen = HashSet::from([start]);
    let mut waiting = VecDeque::from([start]);
    std::iter::from_fn(move || {
        let id = waiting.pop_front()?;
        let inner = match shapes[id].kind {
            Kind::Alias(target) => vec![target],
            _ => shapes.uses(id),
        };
        waiting.extend(inner.into_iter().filter(|&id| seen.insert(id)));
        Some(id)
    })
}

fn is_among(node: &Node, values: &[Value]) -> bool {
    values.iter().any(|value| match (&node.value, value) {
        (Json::Null, Value::Null) => true,
        (Json::Bool(ours), Value::Bool(theirs)) => ours == theirs,
        (Json::String(ours), Value::String(theirs)) => ours == theirs,
        (Json::Number(ours), Value::Number(theirs)) => {
            Number::parse(ours.get()) == Number::parse(&theirs.to_string())
        }
        _ => false,
    })
}
