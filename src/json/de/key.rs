//! The keys of a map, which a type may want as numbers or booleans, and may take two of for one.

use std::cell::Cell;
use std::collections::HashMap;
use std::net::IpAddr;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::Refusal;
use crate::json::{Document, Span, number};

pub(super) struct KeyReader<'a, 'f> {
    pub key: &'a str,
    /// Set if the key is taken for the name of a struct's field.
    pub is_a_field: &'f Cell<bool>,
}

macro_rules! visit_as_json_text {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
            let mut text = serde_json::Deserializer::from_str(self.key);
            let key = (&mut text).$method(visitor).and_then(|key| text.end().map(|()| key));
            key.map_err(|_| de::Error::custom("this key is out of range or of the wrong type"))
        }
    )*};
}

impl<'a> Deserializer<'a> for KeyReader<'a, '_> {
    type Error = Refusal;

    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_borrowed_str(self.key)
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.is_a_field.set(true);
        visitor.visit_borrowed_str(self.key)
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
        visitor.visit_enum(BorrowedStrDeserializer::new(self.key))
    }

    visit_as_json_text! {
        deserialize_bool deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct ignored_any
    }
}

/// Two keys of the object that have one `canonical` form and different values.
pub(super) fn find_twins<'d>(
    document: &'d Document<'_>,
    members: Span,
    canonical: fn(&str) -> Option<String>,
) -> Option<[&'d str; 2]> {
    let mut seen = HashMap::new();
    for (key, value) in document.members(members) {
        let Some(form) = canonical(key) else {
            continue;
        };
        if let Some((twin, other)) = seen.insert(form, (key, value))
            && !document.equal(value, other)
        {
            return Some([twin, key]);
        }
    }
    None
}

/// Whether the key may be a UUID or an IPv6 address. It spares most keys the closer look.
#[inline]
pub(super) fn may_be_an_identifier(key: &str) -> bool {
    key.len() >= 32 || key.bytes().any(|byte| byte == b':')
}

/// The one form of a UUID or an IP address, each of which has many spellings.
pub(super) fn canonical_identifier(key: &str) -> Option<String> {
    if let Ok(address) = key.parse::<IpAddr>() {
        return Some(address.to_string());
    }
    let lowercase = key.to_ascii_lowercase();
    let digits = lowercase
        .trim_start_matches("urn:uuid:")
        .replace(['-', '{', '}'], "");
    (digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
}

/// The key without what types often normalize away: `1.0` and `1.00`, `Example.com/` and `example.com`.
pub(super) fn loose_form(key: &str) -> Option<String> {
    if number::spelling(key).is_some() && number::fits_a_float(key) {
        return Some(number::float(key).to_string());
    }
    Some(key.trim().trim_end_matches('/').to_lowercase())
}
