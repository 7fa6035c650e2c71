//! Keys and items that differ as text but are equal to a map or a set, which would keep only one.

use std::collections::HashSet;
use std::net::IpAddr;

use crate::json::{Document, Node, Slice, number, repeated_keys, wording};

/// The key types that read several spellings as one value, but for UUIDs and IP addresses.
///
/// schemars says nothing of such keys, so the name of the type is all that there is to go by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeyType {
    RustDecimal,
    OtherDecimal,
    DateOrTime,
}

impl KeyType {
    pub fn named(type_name: &str) -> Option<Self> {
        if type_name.starts_with("rust_decimal") {
            Some(Self::RustDecimal)
        } else if type_name.contains("Decimal") {
            Some(Self::OtherDecimal)
        } else if type_name.starts_with("chrono::") || type_name.starts_with("jiff::") {
            Some(Self::DateOrTime)
        } else {
            None
        }
    }

    /// The type that a key of this form would be lost in, for where the real type cannot be seen.
    #[inline]
    fn suggested_by(key: &str) -> Option<Self> {
        if !key.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.')) {
            None
        } else if key.parse::<f64>().is_ok() {
            Some(Self::RustDecimal)
        } else if looks_like_a_date_or_time(key) {
            Some(Self::DateOrTime)
        } else {
            None
        }
    }
}

/// A key of an object that serde has buffered, as it does inside a tagged or flattened type.
///
/// The object is wrong if its keys are read as decimals or dates, and right if they stay text.
#[derive(Debug)]
pub(crate) struct SuspectKey {
    pub object: Slice,
    /// Its position in the object.
    pub position: usize,
    /// What to tell the model if the object is wrong.
    pub message: String,
}

/// A suspect for `{"1.0": 1, "1.00": 2}` or `{"2024-01-02": 1, "2024-1-2": 2}`.
#[inline]
pub(super) fn suspect_key(document: &Document<'_>, object: Slice) -> Option<SuspectKey> {
    let mut keys = document.members(object).map(|(key, _)| key).enumerate();
    let (position, key_type) =
        keys.find_map(|(position, key)| Some((position, KeyType::suggested_by(key)?)))?;
    // Beside a flattened map, the object has the struct's own fields too.
    let mut members = document.pairs(object).to_vec();
    members.retain(|&[key, _]| KeyType::suggested_by(document.string(key)) == Some(key_type));
    let message = check_keys(document, &members, key_type).err()?;
    Some(SuspectKey {
        object,
        position,
        message,
    })
}

/// Whether a list of strings has a UUID or an IP address twice, in any spellings.
#[inline]
pub(super) fn repeats_an_identifier(document: &Document<'_>, items: Slice) -> bool {
    let items = document.nodes(items);
    if !matches!(items, [Node::String(_), _, ..]) {
        return false;
    }
    let texts = items.iter().map(|&item| document.string(item));
    let mut identifiers = texts
        .filter(|text| may_be_an_identifier(text))
        .filter_map(canonical_identifier);
    let Some(first) = identifiers.next() else {
        return false;
    };
    let mut seen = HashSet::from([first]);
    identifiers.any(|identifier| !seen.insert(identifier))
}

/// Refuses two spellings of one UUID or IP address. The error is the message for the model.
#[inline]
pub(super) fn check_identifiers(
    document: &Document<'_>,
    members: &[[Node; 2]],
) -> Result<(), String> {
    if members
        .iter()
        .any(|&[key, _]| may_be_an_identifier(document.string(key)))
    {
        return refuse_collision(document, members, canonical_identifier);
    }
    Ok(())
}

/// Refuses the keys that a type of this kind would merge or round.
pub(super) fn check_keys(
    document: &Document<'_>,
    members: &[[Node; 2]],
    key_type: KeyType,
) -> Result<(), String> {
    let mut keys = members.iter().map(|&[key, _]| document.string(key));
    match key_type {
        KeyType::DateOrTime if has_mixed_layouts(keys.clone()) => {
            Err(wording::MIXED_DATE_KEYS.into())
        }
        KeyType::DateOrTime => Ok(()),
        KeyType::RustDecimal if keys.any(is_rounded_by_rust_decimal) => {
            Err(wording::KEY_TOO_PRECISE.into())
        }
        KeyType::RustDecimal | KeyType::OtherDecimal => {
            refuse_collision(document, members, |key| Some(number::canonical(key)))
        }
    }
}

/// Two keys that many types take for one: `1.0` and `1.00`, or `Example.com/` and `example.com`.
pub(super) fn similar_keys<'d>(
    document: &'d Document<'_>,
    members: &[[Node; 2]],
) -> Option<[&'d str; 2]> {
    find_collision(document, members, |key| match number::spelling(key) {
        Some(_) => Some(number::canonical(key)),
        None => Some(key.trim().trim_end_matches('/').to_lowercase()),
    })
}

/// Two keys of the object that have one `canonical` form and different values.
fn find_collision<'d>(
    document: &'d Document<'_>,
    members: &[[Node; 2]],
    canonical: fn(&str) -> Option<String>,
) -> Option<[&'d str; 2]> {
    let repeats = repeated_keys(document, members, |at| {
        canonical(document.string(members[at][0]))
    });
    let conflict = repeats.iter().find(|repeat| repeat.is_conflict)?;
    Some([conflict.first, conflict.again].map(|at| document.string(members[at][0])))
}

fn refuse_collision(
    document: &Document<'_>,
    members: &[[Node; 2]],
    canonical: fn(&str) -> Option<String>,
) -> Result<(), String> {
    match find_collision(document, members, canonical) {
        Some(keys) => Err(wording::colliding_keys(keys)),
        None => Ok(()),
    }
}

fn is_rounded_by_rust_decimal(key: &str) -> bool {
    key.contains('.') && number::width(key) > number::DECIMAL_DIGITS
}

/// `2024-1-2` and `2024-01-02` are one date, and `01:00+01:00` and `00:00Z` are one time. Keys that
/// all have the same layout and offset cannot collide.
fn has_mixed_layouts<'k>(mut keys: impl Iterator<Item = &'k str>) -> bool {
    // A weekday or a month has no layout.
    let Some(first) = keys.next().filter(|key| key.contains(['-', ':'])) else {
        return false;
    };
    // chrono reads `24-01-02` as a day in the year 24.
    let has_a_short_year = matches!(first.find('-'), Some(1..=3));
    let first_layout = layout(first);
    has_a_short_year || keys.any(|key| layout(key) != first_layout)
}

/// Whether it begins as `2024-1-2` or `9:30` does.
fn looks_like_a_date_or_time(key: &str) -> bool {
    let digit_groups = key.split(|c: char| !c.is_ascii_digit());
    let lengths: Vec<usize> = digit_groups.take(3).map(str::len).collect();
    match (key[lengths[0]..].chars().next(), &lengths[..]) {
        (Some('-'), [1..=4, 1..=2, 1..=2]) => true,
        (Some(':'), [1..=2, 1..=2, ..]) => !key.contains("::"),
        _ => false,
    }
}

/// The layout and the offset of a date or a time: `00:00` and `+01:00` for `09:30+01:00`.
fn layout(key: &str) -> (String, &str) {
    let time_start = key.find(':').unwrap_or(key.len());
    let (local, offset) = match key[time_start..].find(['+', '-', 'Z', 'z']) {
        Some(time_length) => key.split_at(time_start + time_length),
        None => (key, ""),
    };
    (local.replace(|c: char| c.is_ascii_digit(), "0"), offset)
}

/// A quick test for a UUID or an IPv6 address. An IPv4 address has only one spelling.
#[inline]
fn may_be_an_identifier(text: &str) -> bool {
    match text.len() {
        0..32 => text.bytes().any(|byte| byte == b':'),
        // From a UUID without hyphens to one that begins with `urn:uuid:`.
        32..=45 => true,
        _ => false,
    }
}

/// The one form of a UUID or an IP address, each of which has many spellings.
fn canonical_identifier(text: &str) -> Option<String> {
    if let Ok(address) = text.parse::<IpAddr>() {
        return Some(address.to_string());
    }
    let lowercase = text.to_ascii_lowercase();
    let digits = lowercase
        .trim_start_matches("urn:uuid:")
        .replace(['-', '{', '}'], "");
    if digits.len() != 32 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some(digits)
}
