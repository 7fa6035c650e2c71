//! The sink that puts what is read into a [`Document`].

use std::collections::BTreeSet;

use super::chars::Container;
use super::document::{Document, Node};
use super::repeated::repeated_keys;
use super::sink::{Scalar, Sink};
use super::step::{Grow, Step};
use super::{Path, Repair, RepairKind, Segment};

/// An open object or list.
struct Frame {
    container: Container,
    /// Where its children begin in `pending`.
    start: usize,
    keys: KeyFilter,
    has_comment: bool,
}

/// A Bloom filter of an object's keys, which spares nearly all objects the search for repeats.
#[derive(Default)]
struct KeyFilter {
    bits: u128,
    may_have_a_repeat: bool,
}

impl KeyFilter {
    #[inline(always)]
    fn insert(&mut self, key: &str) {
        // The length and three of the bytes tell most keys apart, and cost less than a full hash.
        let sample = match key.as_bytes() {
            [] => [0; 4],
            bytes => [
                bytes[0],
                bytes[bytes.len() / 2],
                bytes[bytes.len() - 1],
                bytes.len() as u8,
            ],
        };
        let hash = u32::from_le_bytes(sample).wrapping_mul(0x9E37_79B1);
        let high = 1u64 << (hash >> 26);
        let low = 1u64 << ((hash >> 20) % 64);
        let bits = (u128::from(high) << 64) | u128::from(low);
        self.may_have_a_repeat |= self.bits & bits == bits;
        self.bits |= bits;
    }
}

pub(crate) struct Builder<'d, 'a> {
    pub document: &'d mut Document<'a>,
    frames: Vec<Frame>,
    /// The children of all open containers. Each moves its own to the document when it closes.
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
        let mut segments = Vec::new();
        for (depth, frame) in self.frames.iter().enumerate() {
            let inner = self.frames.get(depth + 1);
            let end = inner.map_or(self.pending.len(), |inner| inner.start);
            match (frame.container, &self.pending[frame.start..end]) {
                (Container::List, items) if inner.is_some() => {
                    segments.push(Segment::Index(items.len()));
                }
                // An odd count means that the last key has no value yet.
                (Container::Object, nodes @ [.., key]) if nodes.len() % 2 == 1 => {
                    segments.push(Segment::Key(self.document.string(*key).into()));
                }
                _ => {}
            }
        }
        Path(segments)
    }

    /// Keeps the first of each key of the open object, whose children begin at `start`.
    fn drop_repeated_keys(&mut self, start: usize) {
        let document = &*self.document;
        let (members, _) = self.pending[start..].as_chunks();
        let repeats = repeated_keys(document, members, |at| {
            Some(document.string(members[at][0]))
        });
        if repeats.is_empty() {
            return;
        }
        if self.conflict.is_none()
            && let Some(repeat) = repeats.iter().find(|repeat| repeat.is_conflict)
        {
            let [key, _] = members[repeat.again];
            let mut path = self.path();
            path.0.push(Segment::Key(document.string(key).into()));
            self.conflict = Some(path);
        }
        let dropped: BTreeSet<usize> = repeats.iter().map(|repeat| repeat.again).collect();
        let nodes = self.pending.split_off(start);
        for (position, member) in nodes.chunks(2).enumerate() {
            if !dropped.contains(&position) {
                self.pending.extend(member);
            }
        }
        self.repaired(RepairKind::DuplicateKey);
    }
}

impl Sink for Builder<'_, '_> {
    #[inline]
    fn open(&mut self, container: Container) {
        self.frames.push(Frame {
            container,
            start: self.pending.len(),
            keys: KeyFilter::default(),
            has_comment: false,
        });
    }

    #[inline]
    fn close(&mut self) {
        if let Some(frame) = self.frames.last()
            && frame.keys.may_have_a_repeat
        {
            self.drop_repeated_keys(frame.start);
        }
        let Some(frame) = self.frames.pop() else {
            return;
        };
        let children = self.document.add_nodes(&self.pending[frame.start..]);
        if frame.has_comment {
            self.document.mark_commented(children);
        }
        self.pending.truncate(frame.start);
        self.pending.push(match frame.container {
            Container::Object => Node::Object(children),
            Container::List => Node::List(children),
        });
    }

    #[inline(always)]
    fn key(&mut self, key: &str) {
        if let Some(frame) = self.frames.last_mut() {
            frame.keys.insert(key);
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
            Step::Reset => {
                self.finish();
            }
        }
    }
}
