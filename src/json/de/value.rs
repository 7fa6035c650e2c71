//! The `Deserializer` of a node, and of the children of a list or an object.

use std::any::type_name;
use std::cell::Cell;
use std::str::FromStr;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Visitor};
use serde_json::{Number, Value};

use super::collisions::{self, KeyType};
use super::error::SerdeError;
use super::key::KeyDeserializer;
use super::observer::{Observer, is_serdes_buffer};
use crate::json::{ExactJson, Node, Segment, Slice, number, wording};

#[inline]
fn is_a_json_value<T>() -> bool {
    type_name::<T>() == type_name::<Value>() || type_name::<T>() == type_name::<Number>()
}

/// serde_json takes an object with such a key for a number, or for JSON text to be parsed.
const PRIVATE_KEY: &str = "$serde_json::private";

#[derive(Clone, Copy)]
pub(super) struct NodeDeserializer<'a> {
    pub observer: &'a Observer<'a>,
    pub node: &'a Node,
}

impl<'a> NodeDeserializer<'a> {
    #[inline]
    fn visit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        let document = self.observer.document;
        match *self.node {
            Node::Null => visitor.visit_unit(),
            Node::Bool(flag) => visitor.visit_bool(flag),
            Node::Integer(integer @ 0..) => visitor.visit_u64(integer.unsigned_abs()),
            Node::Integer(integer) => visitor.visit_i64(integer),
            Node::Number(slice) => self.visit_number(document.text(slice), visitor),
            Node::String(slice) | Node::Decimal(slice) => {
                visitor.visit_borrowed_str(document.text(slice))
            }
            Node::List(slice) => {
                self.observer.note_list(slice);
                let mut items = Children::new(self.observer, slice);
                let list = visitor.visit_seq(&mut items)?;
                items.end()?;
                Ok(list)
            }
            Node::Object(slice) => {
                let mut members = Children::new(self.observer, slice);
                let object = visitor.visit_map(&mut members)?;
                members.end()?;
                Ok(object)
            }
            // serde can buffer bytes, but no type made for JSON takes any that are not UTF-8.
            Node::Poison => visitor.visit_bytes(&[0xFF]),
        }
    }

    /// A number for a type that has not asked for a float, and so must get all its digits.
    fn visit_number<V: Visitor<'a>>(
        self,
        digits: &str,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        if is_a_json_value::<V::Value>() {
            if number::fits_a_value(digits) {
                let number = number::value(digits);
                return number.deserialize_any(visitor).map_err(SerdeError::custom);
            }
        } else if let Ok(integer) = digits.parse() {
            return visitor.visit_u64(integer);
        } else if let Ok(integer) = digits.parse() {
            return visitor.visit_i64(integer);
        } else if number::fits_a_float(digits) {
            return visitor.visit_f64(number::float(digits));
        } else if is_serdes_buffer(type_name::<V::Value>()) {
            // Only the schema can tell whether it is bound for a float.
            self.observer.observed().rounded.push(*self.node);
            return visitor.visit_f64(number::float(digits));
        }
        Err(SerdeError::custom(wording::inexact_number(digits)))
    }

    fn long_integer<T: FromStr>(self) -> Option<T> {
        number::as_json(self.digits()?).parse().ok()
    }

    /// The digits of any number but a short plain integer.
    fn digits(self) -> Option<&'a str> {
        match *self.node {
            Node::Number(slice) => Some(self.observer.document.text(slice)),
            _ => None,
        }
    }
}

macro_rules! visit_as_it_is {
    ($($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, SerdeError> {
            self.visit(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for NodeDeserializer<'a> {
    type Error = SerdeError;

    visit_as_it_is! {
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_bytes() deserialize_byte_buf() deserialize_identifier()
        deserialize_unit() deserialize_unit_struct(&'static str)
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
    }

    /// `Value` reads itself this way, and so does serde's buffer.
    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        self.observer.note_buffering();
        if let Node::Object(members) = *self.node {
            let document = self.observer.document;
            let mut keys = document.members(members);
            if keys.any(|(key, _)| key.starts_with(PRIVATE_KEY)) {
                return Err(SerdeError::custom(wording::reserved_key(PRIVATE_KEY)));
            }
            if !is_a_json_value::<V::Value>() {
                collisions::check_identifiers(document, document.pairs(members))
                    .map_err(SerdeError::custom)?;
                self.observer.note_buffered_keys(members);
            }
        }
        self.visit(visitor)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        let Node::Object(slice) = *self.node else {
            return self.visit(visitor);
        };
        let mut members = Children::new(self.observer, slice);
        let map = visitor.visit_map(&mut members)?;
        members.end()?;
        // Keys that stay text cannot collide.
        if members.key_type == type_name::<String>() {
            return Ok(map);
        }
        let document = self.observer.document;
        collisions::check_identifiers(document, document.pairs(slice))
            .map_err(SerdeError::custom)?;
        if members.has_fields.get() {
            // This is a struct with a flattened field. If that is an `Option`, serde swallows its
            // error even where no key was left to buffer.
            self.observer.note_buffering();
            self.observer.note_buffered_keys(slice);
            return Ok(map);
        }
        if let Some(key_type) = KeyType::named(members.key_type) {
            collisions::check_keys(document, document.pairs(slice), key_type)
                .map_err(SerdeError::custom)?;
        }
        if let Some(keys) = collisions::similar_keys(document, document.pairs(slice)) {
            self.observer.observed().similar_keys = Some(keys.map(String::from));
        }
        Ok(map)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        self.observer.observed().has_ignored_a_key = true;
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        if matches!(self.node, Node::Poison) {
            self.observer.observed().poisoned_struct = Some(fields);
        }
        self.visit(visitor)
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        match self.digits() {
            Some(digits) => visitor.visit_f64(number::float(digits)),
            None => self.visit(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        let Some(digits) = self.digits() else {
            return self.visit(visitor);
        };
        let float = number::float(digits);
        if number::is_in_range((float as f32).into(), digits) {
            visitor.visit_f64(float)
        } else {
            Err(SerdeError::invalid_value(
                de::Unexpected::Float(float),
                &visitor,
            ))
        }
    }

    fn deserialize_i128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        match self.long_integer() {
            Some(integer) => visitor.visit_i128(integer),
            None => self.visit(visitor),
        }
    }

    fn deserialize_u128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        match self.long_integer() {
            Some(integer) => visitor.visit_u128(integer),
            None => self.visit(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        match self.node {
            Node::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        // `RawValue` asks by a private name, to which only serde_json can answer.
        if name.starts_with(PRIVATE_KEY) {
            let json = ExactJson::of(self.observer.document, *self.node);
            return serde_json::Deserializer::from_reader(json.as_str().as_bytes())
                .deserialize_newtype_struct(name, visitor)
                .map_err(SerdeError::custom);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        match *self.node {
            Node::String(name) => {
                let name = self.observer.document.text(name);
                visitor.visit_enum(BorrowedStrDeserializer::new(name))
            }
            Node::Object(variant) if variant.len() == 2 => {
                let variant = Children::new(self.observer, variant);
                visitor.visit_enum(MapAccessDeserializer::new(variant))
            }
            _ => self.visit(visitor),
        }
    }
}

/// The items of a list, or the members of an object.
struct Children<'a> {
    observer: &'a Observer<'a>,
    nodes: &'a [Node],
    next: usize,
    /// Whether the keys are taken for the names of a struct's fields.
    has_fields: Cell<bool>,
    /// The name of the type that the keys are read as.
    key_type: &'static str,
}

impl<'a> Children<'a> {
    #[inline]
    fn new(observer: &'a Observer<'a>, slice: Slice) -> Self {
        Self {
            observer,
            nodes: observer.document.nodes(slice),
            next: 0,
            has_fields: Cell::new(false),
            key_type: "",
        }
    }

    /// Fails if the type has stopped before the last child.
    #[inline]
    fn end(&self) -> Result<(), SerdeError> {
        if self.next < self.nodes.len() {
            return Err(SerdeError::invalid_length(self.nodes.len(), &"fewer items"));
        }
        Ok(())
    }

    #[inline(always)]
    fn read<S: DeserializeSeed<'a>>(
        &self,
        seed: S,
        node: &'a Node,
    ) -> Result<S::Value, SerdeError> {
        let observer = self.observer;
        let value = seed.deserialize(NodeDeserializer { observer, node })?;
        observer.note_success(*node);
        Ok(value)
    }
}

impl<'a> de::SeqAccess<'a> for Children<'a> {
    type Error = SerdeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, SerdeError> {
        let index = self.next;
        let Some(node) = self.nodes.get(index) else {
            return Ok(None);
        };
        self.next += 1;
        match self.read(seed, node) {
            Ok(item) => Ok(Some(item)),
            Err(error) => Err(error.within(Segment::Index(index))),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.nodes.len() - self.next)
    }
}

impl<'a> de::MapAccess<'a> for Children<'a> {
    type Error = SerdeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, SerdeError> {
        let Some(&key) = self.nodes.get(self.next) else {
            return Ok(None);
        };
        self.key_type = type_name::<S::Value>();
        let key = self.observer.document.string(key);
        let is_a_field = &self.has_fields;
        match seed.deserialize(KeyDeserializer { key, is_a_field }) {
            Ok(key) => Ok(Some(key)),
            Err(error) => Err(error.within(Segment::Key(key.into()))),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, SerdeError> {
        let Some([key, node]) = self.nodes[self.next..].first_chunk() else {
            return Err(SerdeError::custom(
                "a value was asked for past the last key",
            ));
        };
        self.next += 2;
        if matches!(node, Node::Poison) {
            self.observer
                .note_poison(self.has_fields.get(), type_name::<S::Value>());
        }
        self.read(seed, node)
            .map_err(|error| error.within(Segment::Key(self.observer.document.string(*key).into())))
    }

    fn size_hint(&self) -> Option<usize> {
        Some((self.nodes.len() - self.next) / 2)
    }
}
