//! The floor and formwork as contenders for reading text, whole or in chunks.

use std::hint::black_box;

use formwork::{PartialParser, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::measure::Contender;
use super::workload::{Output, chunks};

/// `from_str` on the clean text.
pub fn floor<'a, T: DeserializeOwned + PartialEq>(clean: &'a str, expected: &T) -> Contender<'a> {
    Contender::new(
        "floor",
        |value| value == expected,
        move || Ok(serde_json::from_str::<T>(black_box(clean))?),
    )
}

pub fn parse<'a, T: Output>(text: &'a str, expected: &T) -> Contender<'a> {
    let schema = Schema::<T>::of();
    Contender::new(
        "formwork",
        |value| value == expected,
        move || Ok(schema.parse(black_box(text))?.value),
    )
}

/// Looks at the value after every chunk. Like the floor, it builds one `Value` and drops it.
pub fn partial<'a>(text: &'a str, expected: &Value) -> Contender<'a> {
    let chunks = chunks(text);
    let is_right = |parser: &PartialParser| parser.value() == Some(expected);
    Contender::new("formwork", is_right, move || {
        let mut parser = PartialParser::new();
        for chunk in &chunks {
            parser.push(chunk);
            black_box(parser.value());
        }
        Ok(parser)
    })
}
