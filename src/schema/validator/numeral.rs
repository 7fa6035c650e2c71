//! Shows a number to the `jsonschema` crate, with all the digits that the model wrote.

use std::borrow::Cow;

use jsonschema::json::JsonNumber;
use serde_json::Number;

use crate::json::number;

pub(super) enum Numeral<'a> {
    Integer(i64),
    Written(&'a str),
}

impl JsonNumber for Numeral<'_> {
    #[inline]
    fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Integer(integer) => integer.try_into().ok(),
            Self::Written(text) if number::is_written_whole(text) => number::value(text).as_u64(),
            Self::Written(_) => None,
        }
    }

    #[inline]
    fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Integer(integer) => Some(integer),
            Self::Written(text) if number::is_written_whole(text) => number::value(text).as_i64(),
            Self::Written(_) => None,
        }
    }

    #[inline]
    fn as_f64(&self) -> Option<f64> {
        Some(match *self {
            Self::Integer(integer) => integer as f64,
            Self::Written(text) => number::comparable_float(text),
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
