//! JSON values laid flat in one buffer, their text borrowed from the reply.
//!
//! Nothing in a document is ever changed. Mending a value adds new nodes that share the rest, so
//! trying one branch of a union and then another costs nothing to undo.

use std::ops::Range;

use serde_json::{Number, Value};

use super::{Segment, number};

/// A run of a document's text or nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    start: u32,
    len: u32,
}

impl Span {
    /// The limit on a reply's size keeps every place within 32 bits.
    #[inline]
    pub fn new(start: usize, len: usize) -> Self {
        Self {
            start: start as u32,
            len: len as u32,
        }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Null,
    Bool(bool),
    Integer(i64),
    /// Any number but a short plain integer, as it was written.
    Number(Span),
    String(Span),
    List(Span),
    /// Its nodes are a key, a value, a key, and so on.
    Object(Span),
}

#[derive(Debug)]
pub(crate) struct Document<'a> {
    source: &'a str,
    /// Text that is not in the source as it is. Its places go on from the end of the source.
    added: String,
    nodes: Vec<Node>,
}

impl<'a> Document<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            added: String::new(),
            nodes: Vec::new(),
        }
    }

    pub fn source(&self) -> &'a str {
        self.source
    }

    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
    }

    #[inline]
    pub fn text(&self, span: Span) -> &str {
        let Range { start, end } = span.range();
        match start.checked_sub(self.source.len()) {
            None => &self.source[start..end],
            Some(start) => &self.added[start..start + span.len()],
        }
    }

    #[inline]
    pub fn nodes(&self, span: Span) -> &[Node] {
        &self.nodes[span.range()]
    }

    /// The text of a string, or nothing for any other node.
    #[inline]
    pub fn string(&self, node: Node) -> &str {
        if let Node::String(span) = node {
            self.text(span)
        } else {
            ""
        }
    }

    #[inline]
    pub fn members(&self, object: Span) -> impl ExactSizeIterator<Item = (&str, Node)> + Clone {
        self.nodes(object)
            .as_chunks()
            .0
            .iter()
            .map(|&[key, value]| (self.string(key), value))
    }

    #[inline]
    pub fn member(&self, object: Node, name: &str) -> Option<Node> {
        let Node::Object(object) = object else {
            return None;
        };
        self.find(self.nodes(object).as_chunks().0, name).copied()
    }

    /// The value under this name. Most keys are told apart by their length alone.
    #[inline]
    pub fn find<'n>(&self, members: &'n [[Node; 2]], name: &str) -> Option<&'n Node> {
        let is_it = |key: &Node| matches!(*key, Node::String(key) if key.len() == name.len() && self.text(key) == name);
        members
            .iter()
            .find(|[key, _]| is_it(key))
            .map(|[_, value]| value)
    }

    pub fn child(&self, parent: Node, segment: &Segment) -> Option<Node> {
        match (parent, segment) {
            (Node::List(items), &Segment::Index(index)) => self.nodes(items).get(index).copied(),
            (_, Segment::Key(name)) => self.member(parent, name),
            _ => None,
        }
    }

    /// The key and value of an object that has exactly one of each.
    pub fn only_member(&self, object: Node) -> Option<(&str, Node)> {
        let Node::Object(object) = object else {
            return None;
        };
        self.members(object).next().filter(|_| object.len() == 2)
    }

    pub fn add_text(&mut self, text: &str) -> Span {
        let start = self.source.len() + self.added.len();
        self.added.push_str(text);
        Span::new(start, text.len())
    }

    #[inline]
    pub fn add_nodes(&mut self, nodes: &[Node]) -> Span {
        let start = self.nodes.len();
        self.nodes.extend_from_slice(nodes);
        Span::new(start, nodes.len())
    }

    #[inline]
    pub fn at<'d>(&'d self, node: &'d Node) -> Cursor<'d> {
        Cursor {
            document: self,
            node,
        }
    }

    pub fn number(&self, node: Node) -> Option<Number> {
        match node {
            Node::Integer(integer) => Some(integer.into()),
            Node::Number(span) => Some(number::value(self.text(span))),
            _ => None,
        }
    }

    pub fn to_value(&self, node: Node) -> Value {
        match node {
            Node::Null => Value::Null,
            Node::Bool(flag) => flag.into(),
            Node::Integer(_) | Node::Number(_) => self.number(node).into(),
            Node::String(span) => self.text(span).into(),
            Node::List(items) => self
                .nodes(items)
                .iter()
                .map(|&item| self.to_value(item))
                .collect(),
            Node::Object(object) => self
                .members(object)
                .map(|(key, value)| (key, self.to_value(value)))
                .collect(),
        }
    }

    /// Whether two nodes say the same. It stops at the first difference.
    pub fn equal(&self, left: Node, right: Node) -> bool {
        match (left, right) {
            _ if left == right => true,
            (Node::String(left), Node::String(right)) => self.text(left) == self.text(right),
            (Node::List(left), Node::List(right)) => {
                left.len() == right.len()
                    && self
                        .nodes(left)
                        .iter()
                        .zip(self.nodes(right))
                        .all(|(&l, &r)| self.equal(l, r))
            }
            (Node::Object(left), Node::Object(right)) if left.len() == right.len() => {
                let [mut left, mut right] =
                    [left, right].map(|object| self.members(object).collect::<Vec<_>>());
                left.sort_unstable_by_key(|member| member.0);
                right.sort_unstable_by_key(|member| member.0);
                left.iter()
                    .zip(right)
                    .all(|(l, r)| l.0 == r.0 && self.equal(l.1, r.1))
            }
            // Reading a very long number again for each comparison would take quadratic time.
            (Node::Number(left), Node::Number(right)) if self.text(left) == self.text(right) => {
                true
            }
            (Node::Number(long), _) | (_, Node::Number(long)) if long.len() > 400 => false,
            _ => match (self.number(left), self.number(right)) {
                (Some(l), Some(r)) => {
                    self.whole(left) == self.whole(right) && l.as_f64() == r.as_f64()
                }
                _ => false,
            },
        }
    }

    pub fn is_deeper_than(&self, node: Node, depth: usize) -> bool {
        let (Node::List(children) | Node::Object(children)) = node else {
            return false;
        };
        depth == 0
            || self
                .nodes(children)
                .iter()
                .any(|&child| self.is_deeper_than(child, depth - 1))
    }

    /// The exact integer that a node means.
    pub fn whole(&self, node: Node) -> Option<i128> {
        match node {
            Node::Integer(integer) => Some(integer.into()),
            Node::Number(span) => number::whole(self.text(span)),
            _ => None,
        }
    }
}

/// A node with its document, for the validator and the deserializer to walk.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub document: &'a Document<'a>,
    pub node: &'a Node,
}
