//! Whether a value fits a shape as it stands, and if not, where it does not.
//!
//! The validator decides whether the schema is met. The matcher tells which branch of a union a
//! value is in, finds what a correction should name, and knows the losses that no schema forbids.

use std::cmp::Reverse;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::flaw::{Flaw, Flaws, Wanted};
use super::likeness::{Likeness, likeness};
use crate::json::{Document, Node, PathStep, Slice, number};
use crate::schema::shape::{Entry, Id, Kind, List, Object, Precision, Shape, Shapes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::schema) enum Strictness {
    /// The schema's rules hold, and a Rust type has no place for an undeclared key.
    Schema,
    /// As serde tries a variant: it knows no rules, and passes over undeclared keys.
    Serde,
}

pub(in crate::schema) struct Matcher<'s> {
    shapes: &'s Shapes,
    strictness: Strictness,
    /// Whether each container fits each shape. Nested unions would otherwise take exponential time.
    known: AHashMap<(Node, Id), bool>,
}

impl<'s> Matcher<'s> {
    pub fn new(shapes: &'s Shapes, strictness: Strictness) -> Self {
        Self {
            shapes,
            strictness,
            known: AHashMap::new(),
        }
    }

    pub fn fits(&mut self, document: &Document<'_>, node: Node, id: Id) -> bool {
        if node.is_container()
            && let Some(&fits) = self.known.get(&(node, id))
        {
            return fits;
        }
        let mut flaws = Flaws::yes_or_no();
        self.check(document, node, id, &mut flaws);
        let fits = flaws.total == 0;
        if node.is_container() {
            self.known.insert((node, id), fits);
        }
        fits
    }

    /// The `wanted` flaws of a value, of which the first `most_listed` come with their paths.
    pub(super) fn flaws(
        &mut self,
        document: &Document<'_>,
        node: Node,
        id: Id,
        wanted: Wanted,
        most_listed: usize,
    ) -> Flaws {
        let mut flaws = Flaws::new(wanted, most_listed);
        self.check(document, node, id, &mut flaws);
        flaws
    }

    /// The branch that the value is in: one that it fits, or else the one that was clearly meant.
    pub fn branch(&mut self, document: &Document<'_>, node: Node, id: Id) -> Option<Id> {
        let shapes = self.shapes;
        let mut closest = Likeness::Incomplete;
        let mut candidates = SmallVec::<Id, 4>::new();
        for leaf in shapes.leaves(id) {
            let likeness = likeness(document, shapes, node, leaf);
            if likeness < closest {
                closest = likeness;
                candidates.clear();
            }
            if likeness == closest {
                candidates.push(leaf);
            }
        }
        if let [only] = candidates[..] {
            return Some(only);
        }

        // `{"id": 1, "refund": 5}` is a `Full { id, refund }` rather than a `Brief { id }`.
        candidates
            .sort_by_cached_key(|&leaf| Reverse(count_known_keys(document, node, &shapes[leaf])));
        if let Some(&leaf) = candidates
            .iter()
            .find(|&&leaf| self.fits(document, node, leaf))
        {
            return Some(leaf);
        }
        let best = *candidates.first()?;
        let was_meant = match &shapes[best].kind {
            // Without its tag, an object does not say which tagged branch it is meant for.
            Kind::Object(object) if closest == Likeness::Incomplete && !object.tags.is_empty() => {
                false
            }
            Kind::Object(_) => count_known_keys(document, node, &shapes[best]) > 0,
            Kind::List(_) => true,
            _ => false,
        };
        if was_meant { Some(best) } else { None }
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

    fn check(&mut self, document: &Document<'_>, node: Node, id: Id, flaws: &mut Flaws) {
        let shapes = self.shapes;
        let id = shapes.target(id);
        let mut judged = node;
        match (&shapes[id].kind, node) {
            (Kind::Union(_), _) => return self.union(document, node, id, flaws),
            (Kind::Object(object), Node::Object(members)) => {
                self.object(document, members, object, id, flaws)
            }
            (Kind::List(list), Node::List(items)) => self.list(document, items, list, flaws),
            // Any value fits, but a comment inside it may stand for more.
            (Kind::Any, Node::List(_)) if document.has_comments() => {
                self.check(document, node, Id::ANY_LIST, flaws)
            }
            (Kind::Any, Node::Object(_)) if document.has_comments() => {
                self.check(document, node, Id::ANY_MAP, flaws)
            }
            _ if !self.is_of_the_kind(document, node, id) => {
                return flaws.add(document, Flaw::Mismatch(node, id));
            }
            // A decimal's bounds hold for `"5000"` too.
            (Kind::Number, Node::String(digits)) if shapes[id].precision == Precision::Decimal => {
                judged = Node::Decimal(digits);
            }
            _ => {}
        }
        if self.strictness == Strictness::Serde {
            return;
        }
        if !survives_rounding(document, node, &shapes[id]) {
            flaws.add(document, Flaw::OutOfRange(node));
        }
        if let Some(rules) = shapes[id].rules.validator()
            && !rules.is_valid(document, judged)
        {
            flaws.add(document, Flaw::Rule(judged, id));
        }
    }

    fn is_of_the_kind(&mut self, document: &Document<'_>, node: Node, leaf: Id) -> bool {
        if self.strictness == Strictness::Serde
            && let Some(verdict) = self.serdes_verdict(document, node, leaf)
        {
            return verdict;
        }
        likeness(document, self.shapes, node, leaf) == Likeness::Alike
    }

    /// Whether serde reads the value as this leaf, in the cases where it and the schema differ.
    fn serdes_verdict(&mut self, document: &Document<'_>, node: Node, leaf: Id) -> Option<bool> {
        let shape = &self.shapes[leaf];
        let is_decimal = shape.precision == Precision::Decimal;
        match (&shape.kind, node) {
            // serde is given a decimal as a string, which a `String` takes and an `f64` does not.
            (Kind::String, Node::Decimal(_)) => Some(!is_decimal),
            (Kind::Number, Node::Decimal(_)) => Some(is_decimal),
            // A decimal reads `"007"` as 7.
            (Kind::String, Node::String(text)) if is_decimal => {
                let text = document.text(text);
                Some(text.starts_with('0') && text.parse::<f64>().is_ok())
            }
            // `3.0` is no integer to serde.
            (Kind::Integer, Node::Number(digits)) => {
                Some(number::is_written_whole(document.text(digits)))
            }
            // serde reads `[1, 2]` as a `Point { x, y }` that a variant holds.
            (Kind::Object(object), Node::List(items)) if shape.name.is_some() => {
                let mut pairs = object.fields.iter().zip(document.nodes(items));
                Some(
                    object.entries.is_empty()
                        && object.fields.len() == items.len()
                        && pairs.all(|(field, &item)| self.fits(document, item, field.shape)),
                )
            }
            _ => None,
        }
    }

    fn union(&mut self, document: &Document<'_>, node: Node, id: Id, flaws: &mut Flaws) {
        let shapes = self.shapes;
        if self.strictness == Strictness::Serde {
            let mut leaves = shapes.leaves(id);
            if !leaves.any(|leaf| self.fits(document, node, leaf)) {
                flaws.add(document, Flaw::Mismatch(node, id));
            }
            return;
        }
        let branch = match self.branch(document, node, id) {
            Some(branch) if !self.has_a_foreign_tag(document, node, id, branch) => branch,
            _ => return flaws.add(document, self.no_branch(node, id)),
        };
        // Going through `fits` remembers the outcome, so each level of a deep value is checked
        // once.
        if flaws.is_yes_or_no() {
            if !self.fits(document, node, branch) {
                flaws.add(document, Flaw::Mismatch(node, id));
            }
        } else if self.known.get(&(node, branch)) != Some(&true) {
            self.check(document, node, branch, flaws);
        }
    }

    /// The flaw of a value that is in no branch of the union.
    fn no_branch(&self, node: Node, union: Id) -> Flaw {
        let tagged = self.shapes.leaves(union).find(|&leaf| {
            matches!(&self.shapes[leaf].kind, Kind::Object(object) if !object.tags.is_empty())
        });
        match (node, tagged) {
            (Node::Object(_), Some(branch)) => Flaw::Tag {
                object: node,
                union,
                branch,
            },
            _ => Flaw::Mismatch(node, union),
        }
    }

    /// Whether the object has another branch's tag field, for which its own has no place.
    ///
    /// A flattened `Option` of a tagged enum has a branch with no tag, which stands for `None`.
    /// `{"id": 1, "by": "Cheque"}` has an unknown tag, and must not be taken for that.
    fn has_a_foreign_tag(
        &self,
        document: &Document<'_>,
        node: Node,
        union: Id,
        branch: Id,
    ) -> bool {
        let shapes = self.shapes;
        let Kind::Object(own) = &shapes[branch].kind else {
            return false;
        };
        if !shapes.is_typed || !own.tags.is_empty() {
            return false;
        }
        for leaf in shapes.leaves(union) {
            if let Kind::Object(other) = &shapes[leaf].kind
                && let Some(&position) = other.tags.first()
            {
                let tag = &other.fields[position].name;
                if document.member(node, tag).is_some() && own.member(tag).next().is_none() {
                    return true;
                }
            }
        }
        false
    }

    fn list(&mut self, document: &Document<'_>, items: Slice, list: &List, flaws: &mut Flaws) {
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
        members: Slice,
        object: &Object,
        id: Id,
        flaws: &mut Flaws,
    ) {
        let mut is_present: SmallVec<bool, 32> = smallvec::from_elem(false, object.fields.len());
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
                // The key fits no entry. Checking it against one says which keys the map takes.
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
        // `{"name": "Ada" /* other fields */}` may stand for an email, and `{"ann": 3 // etc` for
        // anything.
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
        if !flaws.is_yes_or_no() {
            flaws.enter(step);
            self.check(document, node, id, flaws);
            flaws.leave();
        } else if flaws.total == 0 {
            self.check(document, node, id, flaws);
        }
    }
}

/// How many of the value's keys the shape has a place for.
fn count_known_keys(document: &Document<'_>, node: Node, shape: &Shape) -> usize {
    let (Kind::Object(object), Node::Object(members)) = (&shape.kind, node) else {
        return 0;
    };
    let keys = document.members(members).map(|(key, _)| key);
    keys.filter(|key| object.member(key).next().is_some())
        .count()
}

/// Whether the float that a number becomes is still in range: `1e39` is infinity as an `f32`, and
/// `0.999999999` is 1, which a bound may exclude.
#[inline]
pub(super) fn survives_rounding(document: &Document<'_>, node: Node, shape: &Shape) -> bool {
    let Node::Number(digits) = node else {
        return true;
    };
    let digits = document.text(digits);
    if digits.len() <= f32::DIGITS as usize && number::is_short(digits) {
        return true;
    }
    let rounded = match shape.precision {
        Precision::Single => f64::from(number::float(digits) as f32),
        Precision::Double if !number::is_short(digits) => number::float(digits),
        _ => return true,
    };
    let mut bounds = ["exclusiveMinimum", "exclusiveMaximum"]
        .into_iter()
        .filter_map(|rule| shape.rules.simple.get(rule));
    number::is_in_range(rounded, digits) && bounds.all(|bound| bound.as_f64() != Some(rounded))
}
