//! Deserializes a user's type straight from a [`Document`], as serde_json would from text.

use std::cell::Cell;
use std::fmt;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::document::{Document, Node};
use super::{Path, Segment, number};

/// Why a type refused a value.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub(crate) struct Refusal(Box<Detail>);

#[derive(Debug)]
struct Detail {
    message: String,
    /// Innermost first, since it is gathered on the way out.
    segments: Vec<Segment>,
}

impl Refusal {
    pub fn path(&self) -> Path {
        self.0.segments.iter().rev().cloned().collect()
    }

    /// The message, with the middle left out if it quotes a long value: what is wanted comes last.
    pub fn summary(&self) -> String {
        let message = &self.0.message;
        match message
            .char_indices()
            .nth_back(200)
            .filter(|&(tail, _)| tail > 400)
        {
            Some((tail, _)) => format!("{}{}", super::clip(message, 100), &message[tail..]),
            None => message.clone(),
        }
    }

    #[cold]
    fn within(mut self, segment: Segment) -> Self {
        self.0.segments.push(segment);
        self
    }
}

impl de::Error for Refusal {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new(Detail {
            message: message.to_string(),
            segments: Vec::new(),
        }))
    }
}

impl Document<'_> {
    /// The node as a `T`, and whether `T` surely has a place for every key in it.
    pub fn deserialize<T: DeserializeOwned>(&self, node: Node) -> Result<(T, bool), Refusal> {
        let source = Source {
            document: self,
            took_every_key: Cell::new(true),
        };
        let value = T::deserialize(NodeReader {
            source: &source,
            node: &node,
        })?;
        Ok((value, source.took_every_key.get()))
    }
}

struct Source<'a> {
    document: &'a Document<'a>,
    took_every_key: Cell<bool>,
}

#[derive(Clone, Copy)]
struct NodeReader<'a> {
    source: &'a Source<'a>,
    node: &'a Node,
}

impl<'a> NodeReader<'a> {
    #[inline]
    fn visit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let document = self.source.document;
        match *self.node {
            Node::Null => visitor.visit_unit(),
            Node::Bool(flag) => visitor.visit_bool(flag),
            Node::Integer(integer @ 0..) => visitor.visit_u64(integer.unsigned_abs()),
            Node::Integer(integer) => visitor.visit_i64(integer),
            Node::Number(span) => number::value(document.text(span))
                .deserialize_any(visitor)
                .map_err(de::Error::custom),
            Node::String(span) => visitor.visit_borrowed_str(document.text(span)),
            Node::List(span) | Node::Object(span) => {
                let mut children = Children {
                    source: self.source,
                    nodes: document.nodes(span),
                    next: 0,
                };
                let is_list = matches!(self.node, Node::List(_));
                let value = if is_list {
                    visitor.visit_seq(&mut children)
                } else {
                    visitor.visit_map(&mut children)
                }?;
                if children.next < span.len() {
                    return Err(de::Error::invalid_length(span.len(), &"fewer items"));
                }
                Ok(value)
            }
        }
    }

    fn number_text(self) -> Option<&'a str> {
        if let Node::Number(span) = *self.node {
            Some(self.source.document.text(span))
        } else {
            None
        }
    }
}

macro_rules! visit_as_it_is {
    ($($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, Refusal> {
            self.visit(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for NodeReader<'a> {
    type Error = Refusal;

    visit_as_it_is! {
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string() deserialize_identifier()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_bytes() deserialize_byte_buf() deserialize_unit() deserialize_unit_struct(&'static str)
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
        deserialize_map() deserialize_struct(&'static str, &'static [&'static str])
    }

    /// Tagged, untagged and flattened types buffer a value this way, and drop keys out of our sight.
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.source.took_every_key.set(false);
        self.visit(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.source.took_every_key.set(false);
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.number_text() {
            Some(text) => visitor.visit_f64(number::float(text)),
            None => self.visit(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.number_text().map(number::float) {
            // serde would make infinity of it.
            Some(float) if (float as f32).is_infinite() => {
                Err(de::Error::invalid_value(Unexpected::Float(float), &visitor))
            }
            Some(float) => visitor.visit_f64(float),
            None => self.visit(visitor),
        }
    }

    fn deserialize_i128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.source.document.whole(*self.node) {
            Some(integer) => visitor.visit_i128(integer),
            None => self.visit(visitor),
        }
    }

    fn deserialize_u128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.number_text().and_then(|text| text.parse().ok()) {
            Some(integer) => visitor.visit_u128(integer),
            None => self.deserialize_i128(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if matches!(self.node, Node::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        // serde_json's `RawValue` asks by a private name, to which only serde_json can answer.
        if name.starts_with("$serde_json") {
            let value = self.source.document.to_value(*self.node);
            return value
                .deserialize_newtype_struct(name, visitor)
                .map_err(de::Error::custom);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        let document = self.source.document;
        match *self.node {
            Node::String(name) => {
                visitor.visit_enum(BorrowedStrDeserializer::new(document.text(name)))
            }
            Node::Object(span) if span.len() == 2 => {
                let variant = Children {
                    source: self.source,
                    nodes: document.nodes(span),
                    next: 0,
                };
                visitor.visit_enum(de::value::MapAccessDeserializer::new(variant))
            }
            _ => self.visit(visitor),
        }
    }
}

struct Children<'a> {
    source: &'a Source<'a>,
    nodes: &'a [Node],
    next: usize,
}

impl<'a> de::SeqAccess<'a> for Children<'a> {
    type Error = Refusal;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some(node) = self.nodes.get(self.next) else {
            return Ok(None);
        };
        self.next += 1;
        let item = seed.deserialize(NodeReader {
            source: self.source,
            node,
        });
        item.map(Some)
            .map_err(|refusal| refusal.within(Segment::Index(self.next - 1)))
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
        let key = self.source.document.string(key);
        seed.deserialize(KeyReader(key))
            .map(Some)
            .map_err(|refusal| refusal.within(Segment::Key(key.into())))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        let Some([key, node]) = self.nodes[self.next..].first_chunk() else {
            return Err(de::Error::custom("a value was asked for past the last key"));
        };
        self.next += 2;
        let value = seed.deserialize(NodeReader {
            source: self.source,
            node,
        });
        value.map_err(|refusal| {
            refusal.within(Segment::Key(self.source.document.string(*key).into()))
        })
    }

    fn size_hint(&self) -> Option<usize> {
        Some((self.nodes.len() - self.next) / 2)
    }
}

/// A key, which a map may want as a number or a boolean.
struct KeyReader<'a>(&'a str);

macro_rules! visit_as_json_text {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
            let mut text = serde_json::Deserializer::from_str(self.0);
            let key = (&mut text).$method(visitor).and_then(|key| text.end().map(|()| key));
            key.map_err(|_| de::Error::custom("this key is out of range or of the wrong type"))
        }
    )*};
}

impl<'a> Deserializer<'a> for KeyReader<'a> {
    type Error = Refusal;

    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    visit_as_json_text! {
        deserialize_bool deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
