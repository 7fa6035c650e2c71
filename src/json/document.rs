//! JSON values laid flat in one buffer, their text borrowed from the reply.
//!
//! Mending a value adds new nodes that share the rest, so trying one branch of a union and then
//! another costs nothing to undo.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

use super::{Path, Segment, clip, number};

/// A stretch of a document's text or nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slice {
    start: u32,
    len: u32,
}

impl Slice {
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

/// A value in a [`Document`]. `==` compares places, and [`Document::equal`] compares contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Null,
    Bool(bool),
    Integer(i64),
    /// Any number but a short plain integer, as it was written.
    Number(Slice),
    /// A number that serde is given as a string, so that a decimal type gets all its digits.
    Decimal(Slice),
    String(Slice),
    List(Slice),
    /// Its nodes are a key, a value, a key, and so on.
    Object(Slice),
    /// A value that every type refuses. If it replaces another and the type still succeeds, the
    /// type never reads that place.
    Poison,
}

impl Node {
    #[inline]
    pub fn is_container(self) -> bool {
        matches!(self, Self::Object(_) | Self::List(_))
    }
}

/// One step of a path through a [`Document`]. Unlike a [`Segment`], it costs nothing to make.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PathStep {
    Key(Node),
    Index(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Document<'a> {
    source: &'a str,
    /// Text that is not in the source as it is. Its places go on from the end of the source.
    added: String,
    nodes: Vec<Node>,
    /// The objects that had a comment in them.
    commented: BTreeSet<Slice>,
}

impl<'a> Document<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            added: String::new(),
            nodes: Vec::new(),
            commented: BTreeSet::new(),
        }
    }

    pub fn source(&self) -> &'a str {
        self.source
    }

    /// Makes room for as many nodes as JSON of this length usually has.
    pub fn reserve_for(&mut self, text: &str) {
        self.nodes.reserve(text.len() / 8 + 16);
    }

    #[inline(always)]
    pub fn text(&self, slice: Slice) -> &str {
        let Range { start, end } = slice.range();
        match start.checked_sub(self.source.len()) {
            None => &self.source[start..end],
            Some(start) => &self.added[start..start + slice.len()],
        }
    }

    /// As [`text`](Self::text), without the cost of checking for the ends of characters.
    #[inline(always)]
    fn bytes(&self, slice: Slice) -> &[u8] {
        match self.source.as_bytes().get(slice.range()) {
            Some(bytes) => bytes,
            None => self.text(slice).as_bytes(),
        }
    }

    /// The text, such that the document can be added to while it is held.
    pub fn detached_text(&self, slice: Slice) -> Cow<'a, str> {
        match self.source.get(slice.range()) {
            Some(text) => text.into(),
            None => self.text(slice).to_owned().into(),
        }
    }

    /// All the text that strings can lie in: the source, and what has been added.
    pub fn texts(&self) -> [&str; 2] {
        [self.source, &self.added]
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn nodes(&self, slice: Slice) -> &[Node] {
        &self.nodes[slice.range()]
    }

    /// The text of a string, or nothing for any other node.
    #[inline]
    pub fn string(&self, node: Node) -> &str {
        if let Node::String(slice) = node {
            self.text(slice)
        } else {
            ""
        }
    }

    /// The keys and values of an object.
    #[inline]
    pub fn pairs(&self, object: Slice) -> &[[Node; 2]] {
        self.nodes(object).as_chunks().0
    }

    #[inline]
    pub fn members(&self, object: Slice) -> impl ExactSizeIterator<Item = (&str, Node)> + Clone {
        self.pairs(object)
            .iter()
            .map(|&[key, value]| (self.string(key), value))
    }

    #[inline]
    pub fn member(&self, object: Node, name: &str) -> Option<Node> {
        let Node::Object(object) = object else {
            return None;
        };
        for &[key, value] in self.pairs(object) {
            if self.is_named(key, name) {
                return Some(value);
            }
        }
        None
    }

    /// Whether the key is this name. Most keys are told apart by their length alone.
    #[inline]
    pub fn is_named(&self, key: Node, name: &str) -> bool {
        let Node::String(key) = key else {
            return false;
        };
        key.len() == name.len() && self.bytes(key) == name.as_bytes()
    }

    pub fn child(&self, parent: Node, segment: &Segment) -> Option<Node> {
        self.position(parent, segment).map(|at| self.nodes[at])
    }

    /// Where a child lies among all nodes.
    fn position(&self, parent: Node, segment: &Segment) -> Option<usize> {
        match (parent, segment) {
            (Node::List(items), &Segment::Index(index)) => items.range().nth(index),
            (Node::Object(members), Segment::Key(name)) => {
                let index = self.members(members).position(|(key, _)| key == name)?;
                members.range().nth(index * 2 + 1)
            }
            _ => None,
        }
    }

    /// The value at this path below `root`.
    pub fn descendant(&self, root: Node, path: &[Segment]) -> Option<Node> {
        path.iter()
            .try_fold(root, |node, segment| self.child(node, segment))
    }

    /// Puts another value at this path, and returns the one that was there. Every value that shares
    /// the parent sees the change, so it is only for trying out what a type does.
    pub fn replace(&mut self, root: &mut Node, path: &Path, node: Node) -> Option<Node> {
        let Some((last, above)) = path.segments().split_last() else {
            return Some(std::mem::replace(root, node));
        };
        let at = self.position(self.descendant(*root, above)?, last)?;
        Some(std::mem::replace(&mut self.nodes[at], node))
    }

    /// Gives the member at this position another key. As with [`replace`](Self::replace), the
    /// change is shared.
    pub fn rename_key(&mut self, object: Slice, position: usize, name: &str) {
        let key = Node::String(self.add_text(name));
        self.nodes[object.range()][position * 2] = key;
    }

    pub fn path(&self, steps: &[PathStep]) -> Path {
        steps
            .iter()
            .map(|&step| match step {
                PathStep::Key(key) => Segment::Key(self.string(key).into()),
                PathStep::Index(index) => Segment::Index(index),
            })
            .collect()
    }

    /// The path with long keys cut short, for when there may be very many under the same key.
    pub fn clipped_path(&self, steps: &[PathStep]) -> Path {
        steps
            .iter()
            .map(|&step| match step {
                PathStep::Key(key) => Segment::Key(clip(self.string(key), 128).into()),
                PathStep::Index(index) => Segment::Index(index),
            })
            .collect()
    }

    pub fn mark_commented(&mut self, members: Slice) {
        self.commented.insert(members);
    }

    pub fn has_comments(&self) -> bool {
        !self.commented.is_empty()
    }

    pub fn is_commented(&self, node: Node) -> bool {
        matches!(node, Node::Object(members) if self.commented.contains(&members))
    }

    /// The key and value of an object that has exactly one of each.
    pub fn only_member(&self, object: Node) -> Option<(&str, Node)> {
        let Node::Object(object) = object else {
            return None;
        };
        match *self.pairs(object) {
            [[key, value]] => Some((self.string(key), value)),
            _ => None,
        }
    }

    /// A slice of the source is known by its address, and is not copied.
    #[inline(always)]
    pub fn add_text(&mut self, text: &str) -> Slice {
        let offset = text
            .as_ptr()
            .addr()
            .wrapping_sub(self.source.as_ptr().addr());
        if offset < self.source.len() {
            return Slice::new(offset, text.len());
        }
        self.copy_text(text)
    }

    fn copy_text(&mut self, text: &str) -> Slice {
        // A long text with escapes seldom comes alone, and all of them together fit in this.
        if self.added.is_empty() && text.len() > 256 {
            self.added.reserve(self.source.len());
        }
        let start = self.source.len() + self.added.len();
        self.added.push_str(text);
        Slice::new(start, text.len())
    }

    #[inline]
    pub fn add_nodes(&mut self, nodes: &[Node]) -> Slice {
        let start = self.nodes.len();
        self.nodes.extend_from_slice(nodes);
        Slice::new(start, nodes.len())
    }

    /// Adds the mended children of a container. Its comment goes with them.
    pub fn add_in_place_of(&mut self, original: Slice, nodes: &[Node]) -> Slice {
        let mended = self.add_nodes(nodes);
        if self.commented.contains(&original) {
            self.commented.insert(mended);
        }
        mended
    }

    /// The digits of a number, or `None` for any other node.
    pub fn digits(&self, node: Node) -> Option<Cow<'_, str>> {
        match node {
            Node::Integer(integer) => Some(integer.to_string().into()),
            Node::Number(slice) | Node::Decimal(slice) => Some(self.text(slice).into()),
            _ => None,
        }
    }

    /// The nearest `Value`, which may have fewer digits.
    pub fn to_value(&self, node: Node) -> Value {
        match node {
            Node::Null | Node::Poison => Value::Null,
            Node::Bool(flag) => flag.into(),
            Node::Integer(integer) => integer.into(),
            Node::Number(slice) | Node::Decimal(slice) => number::value(self.text(slice)).into(),
            Node::String(slice) => self.text(slice).into(),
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

    /// Whether two values are equal, whatever the order of their keys or the spelling of their
    /// numbers.
    pub fn equal(&self, left: Node, right: Node) -> bool {
        match (left, right) {
            _ if left == right => true,
            (Node::String(left), Node::String(right)) => self.text(left) == self.text(right),
            (Node::List(left), Node::List(right)) if left.len() == right.len() => {
                let mut pairs = self.nodes(left).iter().zip(self.nodes(right));
                pairs.all(|(&left, &right)| self.equal(left, right))
            }
            (Node::Object(left), Node::Object(right)) if left.len() == right.len() => {
                let mut pairs = self
                    .sorted_members(left)
                    .into_iter()
                    .zip(self.sorted_members(right));
                pairs.all(|((left_key, left), (right_key, right))| {
                    left_key == right_key && self.equal(left, right)
                })
            }
            _ => match (self.digits(left), self.digits(right)) {
                (Some(left), Some(right)) => number::equal(&left, &right),
                _ => false,
            },
        }
    }

    fn sorted_members(&self, object: Slice) -> Vec<(&str, Node)> {
        let mut members: Vec<_> = self.members(object).collect();
        members.sort_unstable_by_key(|&(key, _)| key);
        members
    }
}
