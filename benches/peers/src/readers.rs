//! Other ways to read a reply's text.

use std::hint::black_box;

use jiter::{JsonValue, PartialMode};
use llm_json::{RepairOptions, repair_json};
use serde_json::Value;

use crate::shared::Fallible;
use crate::shared::measure::Contender;
use crate::shared::workload::{Output, chunks};

/// Parses to a `Value`, checks that with a validator built beforehand, and moves it into a `T`.
pub fn through_value<'a, T: Output>(text: &'a str, expected: &T) -> Fallible<Contender<'a>> {
    let validator = jsonschema::validator_for(schemars::schema_for!(T).as_value())?;
    let read = move || {
        let value: Value = serde_json::from_str(black_box(text))?;
        if !validator.is_valid(&value) {
            return Err("the value does not fit its schema".into());
        }
        Ok(serde_json::from_value::<T>(value)?)
    };
    Ok(Contender::new(
        "`Value` and jsonschema",
        |value| value == expected,
        read,
    ))
}

/// At its fastest: `from_str` follows, so its own passes through a `Value` are off. It checks no
/// schema.
pub fn llm_json<'a, T: Output>(text: &'a str, expected: &T) -> Contender<'a> {
    let options = RepairOptions {
        skip_json_loads: true,
        ensure_ascii: false,
        ..RepairOptions::default()
    };
    let read = move || {
        let repaired = repair_json(black_box(text), &options)?;
        Ok(serde_json::from_str::<T>(&repaired)?)
    };
    Contender::new("llm_json", |value| value == expected, read)
}

/// jiter keeps nothing between chunks, so each one means parsing all the text so far.
pub fn jiter(text: &str) -> Fallible<Contender<'_>> {
    let chunks = chunks(text);
    let expected = JsonValue::parse(text.as_bytes(), false)?;
    let read = move || {
        let mut end = 0;
        let mut value = JsonValue::Null;
        for chunk in &chunks {
            end += chunk.len();
            let so_far = &text.as_bytes()[..end];
            value = black_box(JsonValue::parse_with_config(
                so_far,
                false,
                PartialMode::TrailingStrings,
            )?);
        }
        Ok(value)
    };
    Ok(Contender::new(
        "jiter re-parse",
        |value| *value == expected,
        read,
    ))
}
