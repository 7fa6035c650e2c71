//! Whether a value fits a shape as it stands, and if not, where it does not.
//!
//! The validator has the last word on the schema. This tells which branch of a union a value is
//! in, finds what a correction should name, and knows the losses that no schema forbids.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::likeness::{Likeness, likeness};
use crate::json::{Document, Node, Path, PathStep, Span, number};
use crate::schema::shape::{Entry, Id, Kind, List, Object, Precision, Shape, Shapes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::schema) enum Strictness {
    /// The schema's rules hold, and a Rust type has no place for an undeclared key.
    Schema,
    /// As serde tries a variant: it knows no rules, and passes over undeclared keys.
    Serde,
}

#[derive(Clone, Copy)]
pub(super) enum Flaw {
    Mismatch(Node, Id),
    Rule(Node, Id),
    /// The object of this shape lacks the field at this position.
    Missing(Id, usize),
    /// A key that the object of this shape has no place for.
    UndeclaredKey(Node, Id),
    /// No branch of the union has the tag that this object has under the field of this branch.
    Tag {
        object: Node,
        union: Id,
        branch: Id,
    },
    /// A comment where something may be left out.
    Comment,
    /// A number that is out of range once it is rounded to a float.
    OutOfRange(Node),
}

impl Flaw {
    /// Whether it loses something even where the schema passes the value.
    pub fn is_a_loss(&self) -> bool {
        matches!(self, Self::Comment | Self::OutOfRange(_))
    }
}

/// The flaws of one value.
pub(super) struct Flaws {
    pub listed: Vec<(Path, Flaw)>,
    pub total: usize,
    counts: fn(&Flaw) -> bool,
    /// How many are listed. With none, the first ends the search.
    most: usize,
    path: Vec<PathStep>,
}

impl Flaws {
    fn new(counts: fn(&Flaw) -> bool, most: usize) -> Self {
        Self {
            listed: Vec::new(),
            total: 0,
            counts,
            most,
            path: Vec::new(),
        }
    }

    fn add(&mut self, document: &Document<'_>, flaw: Flaw) {
        if (self.counts)(&flaw) {
            self.total += 1;
            if self.listed.len() < self.most {
                self.listed.push((document.path(&self.path), flaw));
            }
        }
    }

    fn is_settled(&self) -> bool {
        self.most == 0 && self.total > 0
    }
}

/// A value that [`Matcher::visit`] has come to.
pub(super) struct Visit<'v> {
    pub node: Node,
    /// The shape of its place, and the branch of that which it is in.
    pub id: Id,
    pub leaf: Id,
    pub path: &'v [PathStep],
}

pub(in crate::schema) struct Matcher<'s> {
    shapes: &'s Shapes,
    strictness: Strictness,
    /// Whether each container fits each shape. Nested unions would otherwise take exponential time.
    known: HashMap<(Node, Id), bool>,
}

impl<'s> Matcher<'s> {
    pub fn new(shapes: &'s Shapes, strictness: Strictness) -> Self {
        Self {
            shapes,
            strictness,
            known: HashMap::new(),
        }
    }

    pub fn fits(&mut self, document: &Document<'_>, node: Node, id: Id) -> bool {
        let is_a_container = matches!(node, Node::Object(_) | Node::List(_));
        if is_a_container && let Some(&fits) = self.known.get(&(node, id)) {
            return fits;
        }
        let mut flaws = Flaws::new(|_| true, 0);
        self.check(document, node, id, &mut flaws);
        if is_a_container {
            self.known.insert((node, id), flaws.total == 0);
        }
        flaws.total == 0
    }

    /// The flaws of a whole answer that `counts` picks, of which the first `most` are listed.
    pub(super) fn flaws(
        &mut self,
        document: &Document<'_>,
        node: Node,
        counts: fn(&Flaw) -> bool,
        most: usize,
    ) -> Flaws {
        self.flaws_under(document, node, self.shapes.root, counts, most)
    }

    pub(super) fn flaws_under(
        &mut self,
        document: &Document<'_>,
        node: Node,
        id: Id,
        counts: fn(&Flaw) -> bool,
        most: usize,
    ) -> Flaws {
        let mut flaws = Flaws::new(counts, most);
        self.check(document, node, id, &mut flaws);
        flaws
    }

    /// The branch that the value is in: one that it fits, or else the one that was meant, if any stands out.
    pub fn branch(&mut self, document: &Document<'_>, node: Node, id: Id) -> Option<Id> {
        let shapes = self.shapes;
        let closest = shapes
            .leaves(id)
            .map(|leaf| likeness(document, shapes, node, leaf))
            .min()?;
        if closest > Likeness::Incomplete {
            return None;
        }
        let leaves = shapes.leaves(id);
        let candidates: Vec<_> = leaves
            .filter(|&leaf| likeness(document, shapes, node, leaf) == closest)
            .collect();
        if let [only] = candidates[..] {
            return Some(only);
        }
        let shared_keys = |leaf: Id| match (&shapes[leaf].kind, node) {
            (Kind::Object(object), Node::Object(members)) => document
                .members(members)
                .filter(|(key, _)| object.member(key).next().is_some())
                .count(),
            _ => 0,
        };
        let fitting = candidates
            .iter()
            .copied()
            .filter(|&leaf| self.fits(document, node, leaf));
        if let Some(leaf) = fitting.min_by_key(|&leaf| Reverse(shared_keys(leaf))) {
            return Some(leaf);
        }
        let meant = candidates
            .into_iter()
            .min_by_key(|&leaf| Reverse(shared_keys(leaf)))?;
        let stands_out = match &shapes[meant].kind {
            Kind::Object(object) => {
                shared_keys(meant) > 0 && (closest == Likeness::Alike || object.tags.is_empty())
            }
            kind => matches!(kind, Kind::List(_)),
        };
        stands_out.then_some(meant)
    }

    /// The entry that takes an undeclared key.
    pub fn entry_for(
        &mut self,
        document: &Document<'_>,
        key: Node,
        object: &Object,
    ) -> Option<Entry> {
        let mut entries = object.entries.iter().copied();
        entries.find(|entry| entry.key == Id::STRING || self.fits(document, key, entry.key))
    }

    /// Calls the visitor for each value of an answer that has a shape, parents first.
    pub(super) fn visit(
        &mut self,
        document: &Document<'_>,
        root: Node,
        visitor: &mut dyn FnMut(&mut Self, Visit<'_>),
    ) {
        self.visit_at(document, root, self.shapes.root, &mut Vec::new(), visitor);
    }

    fn visit_at(
        &mut self,
        document: &Document<'_>,
        node: Node,
        id: Id,
        path: &mut Vec<PathStep>,
        visitor: &mut dyn FnMut(&mut Self, Visit<'_>),
    ) {
        let Some(leaf) = self.branch(document, node, id) else {
            return;
        };
        visitor(
            self,
            Visit {
                node,
                id,
                leaf,
                path,
            },
        );
        let shapes = self.shapes;
        let kind = match (&shapes[leaf].kind, node) {
            (Kind::Any, Node::List(_)) => shapes.kind(Id::ANY_LIST),
            (Kind::Any, _) => shapes.kind(Id::ANY_MAP),
            (kind, _) => kind,
        };
        match (kind, node) {
            (Kind::List(list), Node::List(items)) => {
                for (index, &item) in document.nodes(items).iter().enumerate() {
                    path.push(PathStep::Index(index));
                    self.visit_at(document, item, list.item(index), path, visitor);
                    path.pop();
                }
            }
            (Kind::Object(object), Node::Object(members)) => {
                for &[key, value] in document.pairs(members) {
                    let shape = match object.field(document.string(key)) {
                        Some(field) => field.shape,
                        None => self
                            .entry_for(document, key, object)
                            .map_or(Id::ANY, |entry| entry.value),
                    };
                    path.push(PathStep::Key(key));
                    self.visit_at(document, value, shape, path, visitor);
                    path.pop();
                }
            }
            _ => {}
        }
    }

    fn check(&mut self, document: &Document<'_>, node: Node, id: Id, flaws: &mut Flaws) {
        let shapes = self.shapes;
        let id = shapes.target(id);
        let mut ruled = node;
        match (&shapes[id].kind, node) {
            (Kind::Union(_), _) => return self.union(document, node, id, flaws),
            (Kind::Object(object), Node::Object(members)) => {
                self.object(document, members, object, id, flaws)
            }
            (Kind::List(list), Node::List(items)) => self.list(document, items, list, flaws),
            (Kind::Any, Node::List(_)) if document.has_comments() => {
                self.check(document, node, Id::ANY_LIST, flaws)
            }
            (Kind::Any, Node::Object(_)) if document.has_comments() => {
                self.check(document, node, Id::ANY_MAP, flaws)
            }
            _ if !self.is_of_the_kind(document, node, id) => {
                return flaws.add(document, Flaw::Mismatch(node, id));
            }
            (Kind::Number, Node::String(digits)) if shapes[id].precision == Precision::Decimal => {
                ruled = Node::Decimal(digits);
            }
            _ => {}
        }
        if self.strictness == Strictness::Serde {
            return;
        }
        if !survives_rounding(document, node, &shapes[id]) {
            flaws.add(document, Flaw::OutOfRange(node));
        }
        if shapes[id]
            .rules
            .validator()
            .is_some_and(|rules| !rules.is_valid(document, ruled))
        {
            flaws.add(document, Flaw::Rule(ruled, id));
        }
    }

    fn is_of_the_kind(&mut self, document: &Document<'_>, node: Node, leaf: Id) -> bool {
        let shapes = self.shapes;
        if self.strictness == Strictness::Serde {
            match (&shapes[leaf].kind, node) {
                (Kind::String, Node::Decimal(_)) => {
                    return shapes[leaf].precision != Precision::Decimal;
                }
                // A decimal reads `"007"` as 7.
                (Kind::String, Node::String(text))
                    if shapes[leaf].precision == Precision::Decimal =>
                {
                    let text = document.text(text);
                    return text.starts_with('0') && text.parse::<f64>().is_ok();
                }
                (Kind::Number, Node::Decimal(_)) => {
                    return shapes[leaf].precision == Precision::Decimal;
                }
                (Kind::Integer, Node::Number(digits)) => {
                    return number::is_written_whole(document.text(digits));
                }
                // serde reads `[1, 2]` as a `Point { x, y }` that a variant holds.
                (Kind::Object(object), Node::List(items)) if shapes[leaf].name.is_some() => {
                    let mut pairs = object.fields.iter().zip(document.nodes(items));
                    return object.entries.is_empty()
                        && object.fields.len() == items.len()
                        && pairs.all(|(field, &item)| self.fits(document, item, field.shape));
                }
                _ => {}
            }
        }
        likeness(document, shapes, node, leaf) == Likeness::Alike
    }

    fn union(&mut self, document: &Document<'_>, node: Node, id: Id, flaws: &mut Flaws) {
        let shapes = self.shapes;
        if self.strictness == Strictness::Serde {
            if !shapes
                .leaves(id)
                .any(|leaf| self.fits(document, node, leaf))
            {
                flaws.add(document, Flaw::Mismatch(node, id));
            }
            return;
        }
        // A flattened `Option` of a tagged enum has a branch with no tag, which takes no other tag.
        let branch = self.branch(document, node, id).filter(|&branch| {
            let Kind::Object(object) = &shapes[branch].kind else {
                return true;
            };
            !shapes.is_typed
                || !object.tags.is_empty()
                || !self.has_a_foreign_tag(document, node, id, object)
        });
        let Some(branch) = branch else {
            let mut tagged = shapes.leaves(id).filter(|&leaf| {
                shapes[leaf]
                    .kind
                    .as_object()
                    .is_some_and(|object| !object.tags.is_empty())
            });
            let flaw = match (node, tagged.next()) {
                (Node::Object(_), Some(branch)) => Flaw::Tag {
                    object: node,
                    union: id,
                    branch,
                },
                _ => Flaw::Mismatch(node, id),
            };
            return flaws.add(document, flaw);
        };
        match self.known.get(&(node, branch)) {
            Some(true) => {}
            Some(false) if flaws.most == 0 => flaws.add(document, Flaw::Mismatch(node, id)),
            _ => self.check(document, node, branch, flaws),
        }
    }

    /// Whether the object has another branch's tag field, for which this one has no place.
    fn has_a_foreign_tag(
        &self,
        document: &Document<'_>,
        node: Node,
        union: Id,
        own: &Object,
    ) -> bool {
        let mut others = self
            .shapes
            .leaves(union)
            .filter_map(|leaf| self.shapes[leaf].kind.as_object());
        others.any(|other| {
            other.tags.first().is_some_and(|&position| {
                let name = &other.fields[position].name;
                document.member(node, name).is_some() && own.member(name).next().is_none()
            })
        })
    }

    fn list(&mut self, document: &Document<'_>, items: Span, list: &List, flaws: &mut Flaws) {
        for (index, &item) in document.nodes(items).iter().enumerate() {
            self.child(
                document,
                PathStep::Index(index),
                item,
                list.item(index),
                flaws,
            );
        }
    }

    fn object(
        &mut self,
        document: &Document<'_>,
        members: Span,
        object: &Object,
        id: Id,
        flaws: &mut Flaws,
    ) {
        let mut is_present = vec![false; object.fields.len()];
        let ignores_other_keys =
            object.is_open && (!self.shapes.is_typed || self.strictness == Strictness::Serde);
        for (index, &[key, value]) in document.pairs(members).iter().enumerate() {
            let step = PathStep::Key(key);
            if let Some(position) = object.position(document.string(key), index) {
                is_present[position] = true;
                self.child(document, step, value, object.fields[position].shape, flaws);
            } else if let Some(entry) = self.entry_for(document, key, object) {
                self.child(document, step, value, entry.value, flaws);
            } else if ignores_other_keys {
                self.child(document, step, value, Id::ANY, flaws);
            } else if let Some(entry) = object.entries.last() {
                // This says which keys the map takes.
                self.child(document, step, key, entry.key, flaws);
            } else {
                flaws.add(document, Flaw::UndeclaredKey(key, id));
            }
        }
        for (position, field) in object.fields.iter().enumerate() {
            if field.is_required && !is_present[position] {
                flaws.add(document, Flaw::Missing(id, position));
            }
        }
        // `{"name": "Ada" /* other fields */}` may stand for an email, and `{"ann": 3 // etc` for anything.
        let may_lack_something = !object.entries.is_empty() || is_present.contains(&false);
        if may_lack_something
            && self.strictness == Strictness::Schema
            && document.is_commented(Node::Object(members))
        {
            flaws.add(document, Flaw::Comment);
        }
    }

    fn child(
        &mut self,
        document: &Document<'_>,
        step: PathStep,
        node: Node,
        id: Id,
        flaws: &mut Flaws,
    ) {
        if flaws.is_settled() {
            return;
        }
        if flaws.most == 0 {
            return self.check(document, node, id, flaws);
        }
        flaws.path.push(step);
        self.check(document, node, id, flaws);
        flaws.path.pop();
    }
}

/// Whether the float that a number becomes is still in range: `1e39` is infinity as an `f32`, and
/// `0.999999999` is 1, which a bound may exclude.
#[inline]
pub(super) fn survives_rounding(document: &Document<'_>, node: Node, shape: &Shape) -> bool {
    let Node::Number(digits) = node else {
        return true;
    };
    let digits = document.text(digits);
    let rounded = match shape.precision {
        _ if digits.len() <= f32::DIGITS as usize && number::is_short(digits) => return true,
        Precision::Single => f64::from(number::float(digits) as f32),
        Precision::Double if !number::is_short(digits) => number::float(digits),
        _ => return true,
    };
    let mut bounds = ["exclusiveMinimum", "exclusiveMaximum"]
        .into_iter()
        .filter_map(|rule| shape.rules.simple.get(rule));
    number::is_in_range(rounded, digits) && bounds.all(|bound| bound.as_f64() != Some(rounded))
}
