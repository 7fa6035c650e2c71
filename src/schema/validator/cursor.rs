//! Shows a [`Document`] to the `jsonschema` crate, which checks it in place.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;

use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity};
use serde_json::Value;

use super::numeral::Numeral;
use crate::json::{Document, Node, Slice, number};

/// A document, and how many more of its nodes the validator may look at.
///
/// Some recursive schemas take time that is exponential in a value's depth, and the validator
/// cannot be interrupted. So once the fuel is spent every container looks empty, and it soon ends.
pub(super) struct Meter<'a> {
    document: &'a Document<'a>,
    fuel: Cell<usize>,
}

impl<'a> Meter<'a> {
    #[inline]
    pub fn new(document: &'a Document<'a>, fuel: usize) -> Self {
        Self {
            document,
            fuel: Cell::new(fuel),
        }
    }

    /// Whether the fuel is spent. If so, whatever the validator has said is void.
    pub fn ran_out(&self) -> bool {
        self.fuel.get() == 0
    }

    #[inline]
    pub fn at(&'a self, node: &'a Node) -> Cursor<'a> {
        Cursor { meter: self, node }
    }

    #[inline]
    fn enter(&self, children: Slice) -> &'a [Node] {
        self.fuel
            .set(self.fuel.get().saturating_sub(children.len() + 1));
        if self.ran_out() {
            return &[];
        }
        self.document.nodes(children)
    }
}

/// One node of the document.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    meter: &'a Meter<'a>,
    node: &'a Node,
}

/// Names our representation of JSON to the validator, in place of `serde_json::Value`.
pub(super) struct Flat;

impl json::Json for Flat {
    type Node<'a> = Cursor<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = ();

    // A lookup in the order of the keys is one comparison, and any other is a pass over the
    // members. So `required` is checked by lookups, and `properties` by one pass.
    const KEYS_PER_LOOKUP: usize = 0;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>((): &mut (), string: &str, f: impl FnOnce(Cursor<'_>) -> T) -> T {
        let document = Document::new(string);
        let node = Node::String(Slice::new(0, string.len()));
        f(Meter::new(&document, usize::MAX).at(&node))
    }
}

impl<'a> json::Node<'a, Flat> for Cursor<'a> {
    type Object = Children<'a, [Node; 2]>;
    type Array = Children<'a, Node>;
    type Number = Numeral<'a>;

    #[inline]
    fn as_object(&self) -> Option<Self::Object> {
        let Node::Object(slice) = *self.node else {
            return None;
        };
        Some(Children {
            meter: self.meter,
            rest: self.meter.enter(slice).as_chunks().0.iter(),
            likely: Cell::new(0),
        })
    }

    #[inline]
    fn as_array(&self) -> Option<Self::Array> {
        let Node::List(slice) = *self.node else {
            return None;
        };
        Some(Children {
            meter: self.meter,
            rest: self.meter.enter(slice).iter(),
            likely: Cell::new(0),
        })
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        if let Node::String(slice) = *self.node {
            Some(self.meter.document.text(slice).into())
        } else {
            None
        }
    }

    #[inline]
    fn as_number(&self) -> Option<Numeral<'a>> {
        match *self.node {
            Node::Integer(integer) => Some(Numeral::Integer(integer)),
            Node::Number(slice) | Node::Decimal(slice) => {
                Some(Numeral::Written(self.meter.document.text(slice)))
            }
            _ => None,
        }
    }

    #[inline]
    fn is_number(&self) -> bool {
        matches!(
            self.node,
            Node::Integer(_) | Node::Number(_) | Node::Decimal(_)
        )
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        if let Node::Bool(flag) = *self.node {
            Some(flag)
        } else {
            None
        }
    }

    #[inline]
    fn is_null(&self) -> bool {
        matches!(self.node, Node::Null)
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        match self.node {
            Node::Null | Node::Poison => JsonType::Null,
            Node::Bool(_) => JsonType::Boolean,
            Node::Integer(_) | Node::Number(_) | Node::Decimal(_) => JsonType::Number,
            Node::String(_) => JsonType::String,
            Node::List(_) => JsonType::Array,
            Node::Object(_) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match (*self.node, expected) {
            (Node::String(slice), _) => expected == self.meter.document.text(slice),
            // A large container is not copied only to be compared with a small constant.
            (Node::List(slice), Value::Array(items)) if slice.len() == items.len() => {
                json::cmp::equal(&self.to_value(), expected)
            }
            (Node::Object(slice), Value::Object(members)) if slice.len() == members.len() * 2 => {
                json::cmp::equal(&self.to_value(), expected)
            }
            (Node::List(_) | Node::Object(_), _) => false,
            _ => json::cmp::equal(&self.to_value(), expected),
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(self.meter.document.to_value(*self.node))
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref(self.node).addr()))
    }
}

/// The items of a list, or the members of an object.
#[derive(Clone)]
pub(super) struct Children<'a, T> {
    meter: &'a Meter<'a>,
    rest: std::slice::Iter<'a, T>,
    /// The member after the latest that was looked up. Keys are mostly asked for in their order.
    likely: Cell<usize>,
}

impl Children<'_, [Node; 2]> {
    /// The search starts at the likely member, since an absent field leaves the rest in order.
    fn position(&self, name: &str) -> Option<usize> {
        let members = self.rest.as_slice();
        let likely = self.likely.get();
        let mut order = (likely..members.len()).chain(0..likely);
        order.find(|&at| self.meter.document.is_named(members[at][0], name))
    }
}

impl<'a> Iterator for Children<'a, Node> {
    type Item = Cursor<'a>;

    #[inline]
    fn next(&mut self) -> Option<Cursor<'a>> {
        self.rest.next().map(|node| self.meter.at(node))
    }
}

impl<'a> Iterator for Children<'a, [Node; 2]> {
    type Item = (&'a str, Cursor<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.rest
            .next()
            .map(|[key, value]| (self.meter.document.string(*key), self.meter.at(value)))
    }
}

impl<'a> json::Array<'a, Flat> for Children<'a, Node> {
    type Node = Cursor<'a>;
    type ElementsIter = Self;

    fn len(&self) -> usize {
        self.rest.len()
    }

    fn elements(&self) -> Self {
        self.clone()
    }

    /// The crate's own check would take two long numbers for one if they round to the same float.
    fn is_unique(&self) -> bool {
        let document = self.meter.document;
        let mut seen = HashSet::new();
        self.rest
            .clone()
            .all(|&item| seen.insert(canonical(document, item)))
    }
}

impl<'a> json::Object<'a, Flat> for Children<'a, [Node; 2]> {
    type Node = Cursor<'a>;
    type MemberName = &'a str;
    type MembersIter = Self;

    fn len(&self) -> usize {
        self.rest.len()
    }

    #[inline(always)]
    fn get(&self, name: &Box<str>) -> Option<Cursor<'a>> {
        let document = self.meter.document;
        let members = self.rest.as_slice();
        let likely = self.likely.get();
        let at = match members.get(likely) {
            Some(&[key, _]) if document.is_named(key, name) => likely,
            _ => self.position(name)?,
        };
        self.likely.set(at + 1);
        Some(self.meter.at(&members[at][1]))
    }

    fn members(&self) -> Self {
        self.clone()
    }
}

/// The same text for all values that are equal, such as `{"a": 1.0, "b": 2}` and
/// `{"b": 2, "a": 1}`.
fn canonical(document: &Document<'_>, node: Node) -> String {
    match node {
        Node::String(text) => format!("{:?}", document.text(text)),
        Node::List(items) => {
            let items = document.nodes(items).iter();
            let items: Vec<_> = items.map(|&item| canonical(document, item)).collect();
            format!("[{}]", items.join(","))
        }
        Node::Object(members) => {
            let members = document.members(members);
            let mut members: Vec<_> = members
                .map(|(key, value)| format!("{key:?}:{}", canonical(document, value)))
                .collect();
            members.sort_unstable();
            format!("{{{}}}", members.join(","))
        }
        _ => match document.digits(node) {
            Some(digits) => number::canonical(&digits),
            None => format!("{node:?}"),
        },
    }
}
