//! The sink that puts what is read into a [`Document`].

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::document::{Document, Node};
use super::mark::Container;
use super::reader::{Scalar, Sink};
use super::step::{Grow, Step};
use super::{Path, Repair, RepairKind, Segment};

struct Frame {
    container: Container,
    /// Where its children begin in `pending`.
    start: usize,
    /// Two bits of a hash of each key: only where both are set already can a key be a repeat.
    key_bits: u128,
    may_repeat: bool,
    has_comment: bool,
}

pub(crate) struct Builder<'d, 'a> {
    pub document: &'d mut Document<'a>,
    frames: Vec<Frame>,
    /// The children of all open containers.
    pending: Vec<Node>,
    repairs: Vec<Repair>,
    conflict: Option<Path>,
}

/// A value that was read to its end.
pub(crate) struct Built {
    pub node: Node,
    pub repairs: Vec<Repair>,
    /// A key that it has twice, with different values.
    pub conflict: Option<Path>,
}

impl<'d, 'a> Builder<'d, 'a> {
    pub fn new(document: &'d mut Document<'a>) -> Self {
        Self {
            document,
            frames: Vec::new(),
            pending: Vec::with_capacity(32),
            repairs: Vec::new(),
            conflict: None,
        }
    }

    /// Hands over the value, or whatever there is of it, and gets ready for the next.
    pub fn finish(&mut self) -> Built {
        let node = self.pending.pop().unwrap_or(Node::Null);
        self.pending.clear();
        self.frames.clear();
        Built {
            node,
            repairs: std::mem::take(&mut self.repairs),
            conflict: self.conflict.take(),
        }
    }

    /// The place that is being read.
    pub fn path(&self) -> Path {
        let ends = self
            .frames
            .iter()
            .skip(1)
            .map(|frame| Some(frame.start))
            .chain([None]);
        let segments = self.frames.iter().zip(ends).filter_map(|(frame, end)| {
            let children = &self.pending[frame.start..end.unwrap_or(self.pending.len())];
            match (frame.container, children) {
                (Container::List, _) => end.map(|_| Segment::Index(children.len())),
                (_, [.., key]) if children.len() % 2 == 1 => {
                    Some(Segment::Key(self.document.string(*key).into()))
                }
                _ => None,
            }
        });
        segments.collect()
    }

    fn drop_repeated_keys(&mut self, start: usize) {
        let members = self.pending[start..].as_chunks::<2>().0;
        let name = |member: &[Node; 2]| self.document.string(member[0]);
        let is_repeat = |at: usize| {
            members[..at]
                .iter()
                .any(|earlier| name(earlier) == name(&members[at]))
        };
        if members.len() <= 16 && !(1..members.len()).any(is_repeat) {
            return;
        }
        let mut seen = HashMap::with_capacity(members.len());
        let (mut kept, mut conflict) = (Vec::<Node>::with_capacity(members.len() * 2), None);
        for member in members {
            match seen.entry(name(member)) {
                Entry::Vacant(slot) => {
                    slot.insert(member[1]);
                    kept.extend(member);
                }
                Entry::Occupied(first)
                    if conflict.is_some() || self.document.equal(*first.get(), member[1]) => {}
                Entry::Occupied(_) => conflict = Some(Segment::Key(name(member).into())),
            }
        }
        if start + kept.len() < self.pending.len() {
            self.pending.truncate(start);
            self.pending.extend(kept);
            self.repaired(RepairKind::DuplicateKey);
        }
        if self.conflict.is_none() {
            self.conflict = conflict.map(|key| self.path().0.into_iter().chain([key]).collect());
        }
    }
}

impl Sink for Builder<'_, '_> {
    #[inline]
    fn open(&mut self, container: Container) {
        self.frames.push(Frame {
            container,
            start: self.pending.len(),
            key_bits: 0,
            may_repeat: false,
            has_comment: false,
        });
    }

    #[inline]
    fn close(&mut self) {
        let Some(&Frame {
            container,
            start,
            may_repeat,
            has_comment,
            ..
        }) = self.frames.last()
        else {
            return;
        };
        if may_repeat {
            self.drop_repeated_keys(start);
        }
        self.frames.pop();
        let children = self.document.add_nodes(&self.pending[start..]);
        if has_comment {
            self.document.mark_commented(children);
        }
        self.pending.truncate(start);
        self.pending.push(if container == Container::Object {
            Node::Object(children)
        } else {
            Node::List(children)
        });
    }

    #[inline(always)]
    fn key(&mut self, key: &str) {
        if let Some(frame) = self.frames.last_mut() {
            let bytes = key.as_bytes();
            let byte = |at: usize| bytes.get(at).map_or(0, |&byte| u32::from(byte));
            let sample =
                byte(0) | byte(bytes.len() / 2) << 8 | byte(bytes.len().wrapping_sub(1)) << 16;
            let hash = (sample | (bytes.len() as u32) << 24).wrapping_mul(0x9E37_79B1);
            let bits =
                u128::from(1u64 << (hash >> 26)) << 64 | u128::from(1u64 << (hash >> 20 & 63));
            frame.may_repeat |= frame.key_bits & bits == bits;
            frame.key_bits |= bits;
        }
        let node = Node::String(self.document.add_text(key));
        self.pending.push(node);
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: Scalar<'_>) {
        let node = match scalar {
            Scalar::Null => Node::Null,
            Scalar::Bool(flag) => Node::Bool(flag),
            Scalar::Integer(integer) => Node::Integer(integer),
            Scalar::Number(text) => Node::Number(self.document.add_text(text)),
            Scalar::String(text) => Node::String(self.document.add_text(text)),
        };
        self.pending.push(node);
    }

    fn comment(&mut self) {
        if let Some(frame) = self.frames.last_mut() {
            frame.has_comment = true;
        }
    }

    fn repaired(&mut self, kind: RepairKind) {
        match self.repairs.iter_mut().find(|repair| repair.kind == kind) {
            Some(repair) => repair.count += 1,
            None => self.repairs.push(Repair::new(kind, self.path())),
        }
    }
}

/// For the steps of a [`Walk`](super::Walk), in which each string is whole.
impl Grow for Builder<'_, '_> {
    fn grow(&mut self, step: Step<'_>) {
        match step {
            Step::Key(key) => self.key(&key),
            Step::Open(container) => self.open(container),
            Step::Close => self.close(),
            Step::Null => self.scalar(Scalar::Null),
            Step::Bool(flag) => self.scalar(Scalar::Bool(flag)),
            Step::Integer(integer) => self.scalar(Scalar::Integer(integer)),
            Step::Number(digits) => self.scalar(Scalar::Number(&digits)),
            Step::Text { piece, .. } => self.scalar(Scalar::String(&piece)),
            Step::Comment => self.comment(),
            Step::Reset => _ = self.finish(),
        }
    }
}
