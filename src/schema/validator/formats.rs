//! The formats that we check in another way than the `jsonschema` crate does.

use std::ops::RangeInclusive;

use serde_json::Number;

/// The integer formats of schemars and OpenAPI.
pub(super) const INTEGERS: [(&str, i128, i128); 8] = [
    ("int8", i8::MIN as i128, i8::MAX as i128),
    ("int16", i16::MIN as i128, i16::MAX as i128),
    ("int32", i32::MIN as i128, i32::MAX as i128),
    ("int64", i64::MIN as i128, i64::MAX as i128),
    ("uint8", 0, u8::MAX as i128),
    ("uint16", 0, u16::MAX as i128),
    ("uint32", 0, u32::MAX as i128),
    ("uint64", 0, u64::MAX as i128),
];

pub(super) fn is_in_range(number: &Number, range: RangeInclusive<i128>) -> bool {
    // `1e3` is an integer too, and is held as a float.
    let from_float = number.as_f64().map(|float| float as i128);
    let integer = number.as_i128().or(from_float);
    integer.is_some_and(|integer| range.contains(&integer))
}

type Check = fn(&str) -> bool;

/// The formats by which schemars describes Rust types, as those types understand them.
pub(super) const OF_RUST_TYPES: [(&str, Check); 4] = [
    ("duration", is_a_duration),
    ("uri", is_a_url),
    ("partial-date-time", is_a_civil_date_time),
    ("partial-time", is_a_civil_time),
];

/// ISO 8601 allows `PT1H30S`, `-P1D` and `PT0.5S`, and JSON Schema's own format does not.
fn is_a_duration(text: &str) -> bool {
    let text = text.trim_prefix(['-', '+']);
    let Some(rest) = text.strip_prefix('P').filter(|rest| !rest.is_empty()) else {
        return false;
    };
    let (date, time) = rest.split_once('T').unwrap_or((rest, ""));
    !rest.ends_with('T') && has_amounts(date, "YMWD") && has_amounts(time, "HMS")
}

/// Whether the text is numbers, each with one of these units, in their order: `1H30S`.
fn has_amounts(mut text: &str, units: &str) -> bool {
    for unit in units.chars() {
        if let Some((amount, rest)) = text.split_once(unit) {
            let (whole, fraction) = amount.split_once(['.', ',']).unwrap_or((amount, "0"));
            if !is_digits(whole) || !is_digits(fraction) {
                return false;
            }
            text = rest;
        }
    }
    text.is_empty()
}

/// A `Url` takes `https://de.wikipedia.org/wiki/Köln` and `?filter[]=a|b`, and encodes them itself.
///
/// It would also encode a space, and so make one address of `https://a.com or https://b.com`.
fn is_a_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once(':') else {
        return false;
    };
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        && !rest.contains(ends_a_url)
}

fn ends_a_url(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '<' | '>' | '"')
}

/// Some types would take `2027-03-01T09:30:00+02:00`, and drop its offset.
fn is_a_civil_date_time(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't', ' ']) else {
        return false;
    };
    has_widths(date.split('-'), &[4, 2, 2]) && is_a_civil_time(time)
}

fn is_a_civil_time(text: &str) -> bool {
    let (time, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_a_time = has_widths(time.split(':'), &[2, 2]) || has_widths(time.split(':'), &[2, 2, 2]);
    is_a_time && is_digits(fraction)
}

/// Whether the parts are numbers of just so many digits.
fn has_widths<'a>(mut numbers: impl Iterator<Item = &'a str> + Clone, widths: &[usize]) -> bool {
    numbers.clone().map(str::len).eq(widths.iter().copied()) && numbers.all(is_digits)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
