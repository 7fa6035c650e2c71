//! Fields of replies, which compatible servers fill in loosely.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A field that usually holds a string, and reads as an empty one when it holds anything else.
///
/// Unlike an untagged enum, it neither buffers nor copies the string.
#[derive(Default)]
pub enum Field<'a> {
    #[default]
    Null,
    Text(Cow<'a, str>),
    Other(Box<Value>),
}

impl<'a> Field<'a> {
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text,
            Self::Null | Self::Other(_) => "".into(),
        }
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }
}

impl Deref for Field<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Null | Self::Other(_) => "",
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Field<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor)
    }
}

struct FieldVisitor;

fn other<'a>(value: impl Into<Value>) -> Field<'a> {
    Field::Other(Box::new(value.into()))
}

impl<'de> Visitor<'de> for FieldVisitor {
    type Value = Field<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Field::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Field::Text(text.to_owned().into()))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Field::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(other(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(other(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(other(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(other(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Value::deserialize(SeqAccessDeserializer::new(items)).map(other)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        Value::deserialize(MapAccessDeserializer::new(fields)).map(other)
    }
}

/// A field that usually holds a list, and reads as an empty one when it is null, a string or an object.
/// Items of unknown types give known names to other things.
#[derive(Default)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(List(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(fields).map(|_| self)
    }
}

/// What the model wrote: a string's content, or else the very text of the JSON that stands in its place.
///
/// Servers send arguments as `{"ok": true}` and tokens as `1.50`. A `Value` would lose the digits of
/// numbers, and all but the last of a repeated key.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Verbatim<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Verbatim<'a> {
    pub fn text(self) -> serde_json::Result<Cow<'a, str>> {
        let json = self.0.map_or("", RawValue::get);
        if json.starts_with('"') {
            serde_json::from_str(json).map(Field::into_text)
        } else {
            Ok(json.into())
        }
    }
}

/// A number of tokens, which may be null, negative or written as a float.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Option<f64>")]
pub struct Count(pub u64);

impl From<Option<f64>> for Count {
    fn from(number: Option<f64>) -> Self {
        Self(number.map_or(0, |number| number as u64))
    }
}

/// A body as a tree, which is built only if some part of it is of an unknown type and must be kept.
pub fn lazy_tree(json: &str) -> impl Deref<Target = Value> {
    std::cell::LazyCell::new(|| serde_json::from_str(json).unwrap_or_default())
}
