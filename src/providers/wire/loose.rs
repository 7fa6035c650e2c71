//! Fields of replies, which compatible servers fill in loosely.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A field that usually holds a string, and reads as an empty one when it holds anything else.
///
/// Unlike an untagged enum, it neither buffers nor copies the string.
#[derive(Default)]
pub enum LooseStr<'a> {
    #[default]
    Null,
    Text(Cow<'a, str>),
    /// Any other JSON value. It is skipped: where it matters, it is read again as [`Verbatim`].
    Other,
}

impl<'a> LooseStr<'a> {
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text,
            Self::Null | Self::Other => "".into(),
        }
    }

    pub fn is_other(&self) -> bool {
        matches!(self, Self::Other)
    }
}

impl Deref for LooseStr<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Null | Self::Other => "",
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for LooseStr<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LooseStrVisitor)
    }
}

struct LooseStrVisitor;

impl<'de> Visitor<'de> for LooseStrVisitor {
    type Value = LooseStr<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(LooseStr::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(LooseStr::Text(text.to_owned().into()))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(LooseStr::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(LooseStr::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(LooseStr::Other)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(LooseStr::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(LooseStr::Other)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| LooseStr::Other)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_map(fields).map(|_| LooseStr::Other)
    }
}

/// A field that usually holds a list, and reads as an empty one when it is null, a string or an
/// object.
///
/// A kind of item that we do not know may use a name that we do, as in `"content": "text"`.
#[derive(Default)]
pub struct LooseList<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for LooseList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LooseList(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for LooseList<T> {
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

/// What the model wrote: a string's content, or else the very text of the JSON that stands in its
/// place.
///
/// Servers send arguments as `{"ok": true}` and tokens as `1.50`. A `Value` would lose the digits
/// of numbers, and all but the last of a repeated key. A string is scanned twice, so this is not
/// for fields that are usually long strings.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Verbatim<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Verbatim<'a> {
    pub fn text(self) -> serde_json::Result<Cow<'a, str>> {
        let json = self.0.map_or("", RawValue::get);
        if json.starts_with('"') {
            serde_json::from_str(json).map(LooseStr::into_text)
        } else {
            Ok(json.into())
        }
    }
}

/// A number of tokens, which may be null, negative or written as a float.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Option<f64>")]
pub struct TokenCount(pub u64);

impl From<Option<f64>> for TokenCount {
    fn from(number: Option<f64>) -> Self {
        Self(number.map_or(0, |number| number as u64))
    }
}

/// A body as a tree, which is built only if some part of it is of an unknown type and must be kept.
pub fn lazy_tree(json: &str) -> impl Deref<Target = Value> {
    std::cell::LazyCell::new(|| serde_json::from_str(json).unwrap_or_default())
}
