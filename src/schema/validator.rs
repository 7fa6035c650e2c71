//! Lets the `jsonschema` crate check a [`Document`] in place.

use std::borrow::Cow;

use jsonschema::json::{self, JsonNumber, NodeIdentity};
use jsonschema::{Draft, JsonType, ValidationError};
use serde_json::{Number, Value};

use crate::json::{Cursor, Document, Node, Span, number};

pub(super) type Validator = jsonschema::Validator<Flat>;

/// The integer formats of schemars and OpenAPI.
const RANGES: [(&str, i128, i128); 8] = [
    ("int8", i8::MIN as i128, i8::MAX as i128),
    ("int16", i16::MIN as i128, i16::MAX as i128),
    ("int32", i32::MIN as i128, i32::MAX as i128),
    ("int64", i64::MIN as i128, i64::MAX as i128),
    ("uint8", 0, u8::MAX as i128),
    ("uint16", 0, u16::MAX as i128),
    ("uint32", 0, u32::MAX as i128),
    ("uint64", 0, u64::MAX as i128),
];

/// A Rust type checks its integers' ranges itself, so they are left out where the schema `is_typed`.
pub(super) fn compile(
    schema: &Value,
    draft: Draft,
    is_typed: bool,
) -> Result<Validator, ValidationError<'static>> {
    let mut options = jsonschema::options_for::<Flat>()
        .offline()
        .with_draft(draft)
        .should_validate_formats(true);
    for (format, least, most) in RANGES.into_iter().filter(|_| !is_typed) {
        options = options.with_number_format(format, move |number| {
            let integer = number
                .as_i128()
                .or(number.as_f64().map(|float| float as i128));
            integer.is_some_and(|integer| (least..=most).contains(&integer))
        });
    }
    options.build(schema)
}

pub(crate) struct Flat;

impl json::Json for Flat {
    type Node<'a> = Cursor<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = ();

    // A lookup is itself a pass over the members, so one pass always wins.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>((): &mut (), string: &str, f: impl FnOnce(Cursor<'_>) -> T) -> T {
        f(Document::new(string).at(&Node::String(Span::new(0, string.len()))))
    }
}

impl<'a> json::Node<'a, Flat> for Cursor<'a> {
    type Object = Children<'a, [Node; 2]>;
    type Array = Children<'a, Node>;
    type Number = Numeral<'a>;

    #[inline]
    fn as_object(&self) -> Option<Self::Object> {
        let Node::Object(span) = *self.node else {
            return None;
        };
        Some(Children {
            document: self.document,
            rest: self.document.nodes(span).as_chunks().0.iter(),
        })
    }

    #[inline]
    fn as_array(&self) -> Option<Self::Array> {
        let Node::List(span) = *self.node else {
            return None;
        };
        Some(Children {
            document: self.document,
            rest: self.document.nodes(span).iter(),
        })
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        if let Node::String(span) = *self.node {
            Some(self.document.text(span).into())
        } else {
            None
        }
    }

    #[inline]
    fn as_number(&self) -> Option<Numeral<'a>> {
        match *self.node {
            Node::Integer(integer) => Some(Numeral::Integer(integer)),
            Node::Number(span) => Some(Numeral::Written(self.document.text(span))),
            _ => None,
        }
    }

    #[inline]
    fn is_number(&self) -> bool {
        matches!(self.node, Node::Integer(_) | Node::Number(_))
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
            Node::Null => JsonType::Null,
            Node::Bool(_) => JsonType::Boolean,
            Node::Integer(_) | Node::Number(_) => JsonType::Number,
            Node::String(_) => JsonType::String,
            Node::List(_) => JsonType::Array,
            Node::Object(_) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match (*self.node, expected) {
            (Node::String(span), _) => expected == self.document.text(span),
            (Node::List(span), _) if expected.as_array().map(Vec::len) != Some(span.len()) => false,
            (Node::Object(span), _)
                if expected.as_object().map(|object| object.len() * 2) != Some(span.len()) =>
            {
                false
            }
            _ => json::cmp::equal(&self.to_value(), expected),
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(self.document.to_value(*self.node))
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref(self.node).addr()))
    }
}

/// The items of a list, or the members of an object.
#[derive(Clone)]
pub(crate) struct Children<'a, T> {
    document: &'a Document<'a>,
    rest: std::slice::Iter<'a, T>,
}

impl<'a> Iterator for Children<'a, Node> {
    type Item = Cursor<'a>;

    #[inline]
    fn next(&mut self) -> Option<Cursor<'a>> {
        self.rest.next().map(|node| self.document.at(node))
    }
}

impl<'a> Iterator for Children<'a, [Node; 2]> {
    type Item = (&'a str, Cursor<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.rest
            .next()
            .map(|[key, value]| (self.document.string(*key), self.document.at(value)))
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
}

impl<'a> json::Object<'a, Flat> for Children<'a, [Node; 2]> {
    type Node = Cursor<'a>;
    type MemberName = &'a str;
    type MembersIter = Self;

    fn len(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    fn get(&self, name: &Box<str>) -> Option<Cursor<'a>> {
        self.document
            .find(self.rest.as_slice(), name)
            .map(|value| self.document.at(value))
    }

    fn members(&self) -> Self {
        self.clone()
    }
}

pub(crate) enum Numeral<'a> {
    Integer(i64),
    Written(&'a str),
}

impl JsonNumber for Numeral<'_> {
    #[inline]
    fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Integer(integer) => integer.try_into().ok(),
            Self::Written(text) => {
                number::is_written_whole(text).then(|| number::value(text).as_u64())?
            }
        }
    }

    #[inline]
    fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Integer(integer) => Some(integer),
            Self::Written(text) => {
                number::is_written_whole(text).then(|| number::value(text).as_i64())?
            }
        }
    }

    #[inline]
    fn as_f64(&self) -> Option<f64> {
        Some(match *self {
            Self::Integer(integer) => integer as f64,
            Self::Written(text) => number::float(text),
        })
    }

    fn as_str(&self) -> Cow<'_, str> {
        match *self {
            Self::Integer(integer) => integer.to_string().into(),
            Self::Written(text) => text.into(),
        }
    }

    fn to_number(&self) -> Cow<'_, Number> {
        Cow::Owned(match *self {
            Self::Integer(integer) => integer.into(),
            Self::Written(text) => number::value(text),
        })
    }

    #[inline]
    fn is_integer(&self) -> bool {
        match *self {
            Self::Integer(_) => true,
            Self::Written(text) => number::is_whole(text),
        }
    }
}
