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

fn refuse_twins(
    document: &Document<'_>,
    members: Span,
    canonical: fn(&str) -> Option<String>,
) -> Result<(), Refusal> {
    match find_twins(document, members, canonical) {
        Some([first, second]) => Err(de::Error::custom(format_args!(
            "{first:?} and {second:?} are the same key, and have different values"
        ))),
        None => Ok(()),
    }
}

/// Refuses an object with two spellings of one UUID, of which a map would keep only the last.
#[inline]
pub(super) fn check_identifiers(document: &Document<'_>, members: Span) -> Result<(), Refusal> {
    let mut keys = document.members(members);
    if keys.any(|(key, _)| key.len() >= 32 || key.bytes().any(|byte| byte == b':')) {
        return refuse_twins(document, members, canonical_identifier);
    }
    Ok(())
}

/// Refuses the keys that a decimal or a date would read loosely.
///
/// schemars says nothing of such keys, so the name of their type is all that there is to go by.
pub(super) fn check_parsed(
    document: &Document<'_>,
    members: Span,
    key_type: &str,
) -> Result<(), Refusal> {
    let mut keys = document.members(members).map(|(key, _)| key);
    if key_type.contains("Decimal") {
        if key_type.starts_with("rust_decimal")
            && keys.any(|key| key.contains('.') && number::width(key) > number::DECIMAL_DIGITS)
        {
            return Err(de::Error::custom("a key has more than 28 digits"));
        }
        return refuse_twins(document, members, |key| Some(number::canonical(key)));
    }
    // `2024-1-2` and `2024-01-02` are one date, and `01:00+01:00` and `00:00Z` one time.
    if key_type.starts_with("chrono::") || key_type.starts_with("jiff::") {
        let Some(first) = keys.next().filter(|key| key.contains(['-', ':'])) else {
            return Ok(());
        };
        let has_a_short_year = first
            .find('-')
            .is_some_and(|length| (1..4).contains(&length));
        if has_a_short_year || keys.any(|key| layout(key) != layout(first)) {
            return Err(de::Error::custom(
                "write every key in one way, with a four-digit year and one offset",
            ));
        }
    }
    Ok(())
}

/// A date or a time without its digits, but for those of its offset.
fn layout(key: &str) -> (String, &str) {
    let time = key.find(':').unwrap_or(key.len());
    let offset = key[time..]
        .find(['+', '-', 'Z', 'z'])
        .map_or(key.len(), |at| time + at);
    (
        key[..offset].replace(|c: char| c.is_ascii_digit(), "0"),
        &key[offset..],
    )
}

/// The one form of a UUID or an IP address, each of which has many spellings.
fn canonical_identifier(key: &str) -> Option<String> {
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
    if number::spelling(key).is_some() {
        return Some(number::canonical(key));
    }
    Some(key.trim().trim_end_matches('/').to_lowercase())
}
