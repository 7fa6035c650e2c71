//! Deserializes a user's type straight from a [`Document`], and observes what the type does.

mod children;
mod error;
mod key;

use std::any::type_name;
use std::cell::{Cell, RefCell};

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde_json::{Number, Value};

use self::children::Children;
pub(crate) use self::error::{Refusal, RefusalKind, Swallowed};
use super::{Document, ExactJson, Node, clip, number};

/// What was seen while a type was read, from which it can be told whether anything was lost.
#[derive(Debug, Default)]
pub(crate) struct Observed {
    /// The errors that serde dropped, each under the value that it had buffered.
    pub swallowed: Vec<(Node, Swallowed)>,
    /// The numbers that lost digits on their way into serde's buffer.
    pub rounded: Vec<Node>,
    /// Whether the type passed over any key.
    pub has_ignored_a_key: bool,
    /// Two keys of a map that its key type may well take for one.
    pub similar_keys: Option<[String; 2]>,
    pub poisoned: Poisoned,
    /// The names, aliases included, of the struct that was given [`Node::Poison`].
    pub poisoned_struct: Option<&'static [&'static str]>,
}

/// What the member that was given [`Node::Poison`] was read as.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Poisoned {
    /// It was buffered, or never reached.
    #[default]
    Unseen,
    /// A struct's field of the type `Option<_>`, with no `deserialize_with`.
    OptionField,
    Other,
}

impl Document<'_> {
    pub fn deserialize<T: DeserializeOwned>(&self, node: Node) -> (Result<T, Refusal>, Observed) {
        let source = Source {
            document: self,
            may_swallow: Cell::new(false),
            observed: RefCell::default(),
        };
        // A type may parse a reply of its own while it is being read.
        let outer = Swallowed::replace(Swallowed::default());
        let result = T::deserialize(NodeReader {
            source: &source,
            node: &node,
        });
        source.may_swallow.set(true);
        source.note_swallowed(node);
        Swallowed::replace(outer);
        (result, source.observed.into_inner())
    }
}

struct Source<'a> {
    document: &'a Document<'a>,
    /// Whether serde may have buffered a value. Until then it cannot have dropped an error.
    may_swallow: Cell<bool>,
    observed: RefCell<Observed>,
}

impl Source<'_> {
    /// Called when a value has been read, so any error on record was dropped inside it.
    #[inline(always)]
    fn note_swallowed(&self, node: Node) {
        if self.may_swallow.get() {
            self.take_swallowed(node);
        }
    }

    fn take_swallowed(&self, node: Node) {
        if !Swallowed::is_empty() {
            let swallowed = Swallowed::replace(Swallowed::default());
            self.observed.borrow_mut().swallowed.push((node, swallowed));
        }
    }

    #[cold]
    fn note_poison(&self, is_a_field: bool, value_type: &str) {
        self.observed.borrow_mut().poisoned = if is_a_buffer(value_type) {
            Poisoned::Unseen
        } else if is_a_field && value_type.contains("::option::Option<") {
            Poisoned::OptionField
        } else {
            Poisoned::Other
        };
    }
}

/// Whether this is the type in which serde holds a value for `tag`, `untagged` and `flatten`.
///
/// It is private, so only its name tells. Were it renamed, more would be refused, and nothing lost.
fn is_a_buffer(type_name: &str) -> bool {
    type_name.starts_with("serde") && type_name.contains("::Content")
}

#[inline]
fn is_a_json_value<T>() -> bool {
    type_name::<T>() == type_name::<Value>() || type_name::<T>() == type_name::<Number>()
}

/// serde_json takes an object with such a key for a number, or for JSON text to be parsed.
const PRIVATE_KEY: &str = "$serde_json::private";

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
            Node::Number(span) => self.visit_number(document.text(span), visitor),
            Node::String(span) | Node::Decimal(span) => {
                visitor.visit_borrowed_str(document.text(span))
            }
            Node::List(span) => {
                let mut items = Children::new(self.source, span);
                let list = visitor.visit_seq(&mut items)?;
                items.end().map(|()| list)
            }
            Node::Object(span) => {
                let mut members = Children::new(self.source, span);
                let object = visitor.visit_map(&mut members)?;
                members.end().map(|()| object)
            }
            // Bytes that are no UTF-8 can be buffered, and nothing that JSON can fill takes them.
            Node::Poison => visitor.visit_bytes(&[0xFF]),
        }
    }

    /// A number for a type that has not asked for a float, and so must get all its digits.
    fn visit_number<V: Visitor<'a>>(self, digits: &str, visitor: V) -> Result<V::Value, Refusal> {
        if is_a_json_value::<V::Value>() {
            if number::fits_a_value(digits) {
                let number = number::value(digits);
                return number.deserialize_any(visitor).map_err(de::Error::custom);
            }
        } else if let Ok(integer) = digits.parse() {
            return visitor.visit_u64(integer);
        } else if let Ok(integer) = digits.parse() {
            return visitor.visit_i64(integer);
        } else if number::fits_a_float(digits) {
            return visitor.visit_f64(number::float(digits));
        } else if is_a_buffer(type_name::<V::Value>()) {
            // Only the schema can tell whether it is bound for a float.
            self.source.observed.borrow_mut().rounded.push(*self.node);
            return visitor.visit_f64(number::float(digits));
        }
        Err(de::Error::custom(format_args!(
            "found {}, expected a number that can be held exactly: an integer of up to 64 bits, or 15 digits",
            clip(digits, 40)
        )))
    }

    fn digits(self) -> Option<&'a str> {
        match *self.node {
            Node::Number(span) => Some(self.source.document.text(span)),
            _ => None,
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
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_bytes() deserialize_byte_buf() deserialize_identifier()
        deserialize_unit() deserialize_unit_struct(&'static str)
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
    }

    /// `Value` reads itself this way, and so does serde's buffer.
    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.source.may_swallow.set(true);
        if let Node::Object(members) = *self.node {
            let mut keys = self.source.document.members(members);
            if keys.any(|(key, _)| key.starts_with(PRIVATE_KEY)) {
                return Err(de::Error::custom(format_args!(
                    "no key may begin with {PRIVATE_KEY:?}"
                )));
            }
            if !is_a_json_value::<V::Value>() {
                key::check_identifiers(self.source.document, members)?;
            }
        }
        self.visit(visitor)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let Node::Object(span) = *self.node else {
            return self.visit(visitor);
        };
        let mut members = Children::new(self.source, span);
        let map = visitor.visit_map(&mut members)?;
        members.end()?;
        if members.key_type == type_name::<String>() {
            return Ok(map);
        }
        let document = self.source.document;
        key::check_identifiers(document, span)?;
        if members.has_fields.get() {
            // A flattened `Option` drops its error even where no key was left to buffer.
            self.source.may_swallow.set(true);
            return Ok(map);
        }
        key::check_parsed(document, span, members.key_type)?;
        if let Some(keys) = key::find_twins(document, span, key::loose_form) {
            self.source.observed.borrow_mut().similar_keys = Some(keys.map(String::from));
        }
        Ok(map)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.source.observed.borrow_mut().has_ignored_a_key = true;
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        if matches!(self.node, Node::Poison) {
            self.source.observed.borrow_mut().poisoned_struct = Some(fields);
        }
        self.visit(visitor)
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.digits() {
            Some(digits) => visitor.visit_f64(number::float(digits)),
            None => self.visit(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let Some(digits) = self.digits() else {
            return self.visit(visitor);
        };
        let float = number::float(digits);
        if number::is_in_range((float as f32).into(), digits) {
            visitor.visit_f64(float)
        } else {
            Err(de::Error::invalid_value(
                de::Unexpected::Float(float),
                &visitor,
            ))
        }
    }

    fn deserialize_i128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self
            .digits()
            .and_then(|digits| number::as_json(digits).parse().ok())
        {
            Some(integer) => visitor.visit_i128(integer),
            None => self.visit(visitor),
        }
    }

    fn deserialize_u128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self
            .digits()
            .and_then(|digits| number::as_json(digits).parse().ok())
        {
            Some(integer) => visitor.visit_u128(integer),
            None => self.visit(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.node {
            Node::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        // `RawValue` asks by a private name, to which only serde_json can answer.
        if name.starts_with(PRIVATE_KEY) {
            let json = ExactJson::of(self.source.document, *self.node);
            return serde_json::Deserializer::from_reader(json.as_str().as_bytes())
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
        match *self.node {
            Node::String(name) => {
                let name = self.source.document.text(name);
                visitor.visit_enum(BorrowedStrDeserializer::new(name))
            }
            Node::Object(variant) if variant.len() == 2 => {
                let variant = Children::new(self.source, variant);
                visitor.visit_enum(MapAccessDeserializer::new(variant))
            }
            _ => self.visit(visitor),
        }
    }
}
