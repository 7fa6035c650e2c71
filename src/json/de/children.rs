//! Hands the items of a list, or the members of an object, to serde.

use std::any::type_name;
use std::cell::Cell;

use serde::de::{self, DeserializeSeed};

use super::key::KeyReader;
use super::{NodeReader, Refusal, Source};
use crate::json::{Node, Segment, Span};

pub(super) struct Children<'a> {
    source: &'a Source<'a>,
    nodes: &'a [Node],
    next: usize,
    /// Whether the keys are taken for the names of a struct's fields.
    pub has_fields: Cell<bool>,
    /// The name of the type that the keys are read as.
    pub key_type: &'static str,
}

impl<'a> Children<'a> {
    #[inline]
    pub fn new(source: &'a Source<'a>, span: Span) -> Self {
        Self {
            source,
            nodes: source.document.nodes(span),
            next: 0,
            has_fields: Cell::new(false),
            key_type: "",
        }
    }

    /// Fails if the type has stopped before the last child.
    #[inline]
    pub fn end(&self) -> Result<(), Refusal> {
        if self.next < self.nodes.len() {
            return Err(de::Error::invalid_length(self.nodes.len(), &"fewer items"));
        }
        Ok(())
    }

    #[inline(always)]
    fn read<S: DeserializeSeed<'a>>(&self, seed: S, node: &'a Node) -> Result<S::Value, Refusal> {
        let source = self.source;
        let value = seed.deserialize(NodeReader { source, node })?;
        source.note_swallowed(*node);
        Ok(value)
    }
}

impl<'a> de::SeqAccess<'a> for Children<'a> {
    type Error = Refusal;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let index = self.next;
        let Some(node) = self.nodes.get(index) else {
            return Ok(None);
        };
        self.next += 1;
        match self.read(seed, node) {
            Ok(item) => Ok(Some(item)),
            Err(refusal) => Err(refusal.within(Segment::Index(index))),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.nodes.len() - self.next)
    }
}

impl<'a> de::MapAccess<'a> for Children<'a> {
    type Error = Refusal;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some(&key) = self.nodes.get(self.next) else {
            return Ok(None);
        };
        self.key_type = type_name::<S::Value>();
        let key = self.source.document.string(key);
        let is_a_field = &self.has_fields;
        match seed.deserialize(KeyReader { key, is_a_field }) {
            Ok(key) => Ok(Some(key)),
            Err(refusal) => Err(refusal.within(Segment::Key(key.into()))),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        let Some([key, node]) = self.nodes[self.next..].first_chunk() else {
            return Err(de::Error::custom("a value was asked for past the last key"));
        };
        self.next += 2;
        if matches!(node, Node::Poison) {
            self.source
                .note_poison(self.has_fields.get(), type_name::<S::Value>());
        }
        self.read(seed, node).map_err(|refusal| {
            refusal.within(Segment::Key(self.source.document.string(*key).into()))
        })
    }

    fn size_hint(&self) -> Option<usize> {
        Some((self.nodes.len() - self.next) / 2)
    }
}
