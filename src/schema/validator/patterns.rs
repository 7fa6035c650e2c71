//! Patterns that take quadratic time, and the limit on the text that they are tried on.

use jsonschema::json::Node as _;
use jsonschema::{Keyword, ValidationError};
use serde_json::{Value, json};

use super::cursor::{Cursor, Flat};
use crate::schema::wording;

/// The most characters that a slow pattern is tried on.
pub(super) const LONGEST_TEXT: usize = 1000;

/// Where a schema has slow patterns.
#[derive(Clone, Copy, Default)]
pub(super) struct SlowPatterns {
    pub for_values: bool,
    pub for_keys: bool,
}

impl SlowPatterns {
    pub fn in_schema(schema: &Value) -> Self {
        let mut found = Self::default();
        let mut waiting = vec![schema];
        while let Some(value) = waiting.pop() {
            match value {
                Value::Array(items) => waiting.extend(items),
                Value::Object(members) => {
                    if let Some(Value::String(pattern)) = members.get("pattern") {
                        found.for_values |= is_slow(pattern);
                    }
                    if let Some(Value::Object(patterns)) = members.get("patternProperties") {
                        found.for_keys |= patterns.keys().any(|pattern| is_slow(pattern));
                    }
                    waiting.extend(members.values());
                }
                _ => {}
            }
        }
        found
    }
}

/// `(?=.*\d)` reads to the end of the text, from each place in it. `^(?=.*\d)` does so only once.
fn is_slow(pattern: &str) -> bool {
    let refers_back = pattern.contains(r"\1") || pattern.contains(r"\k<");
    if refers_back {
        return true;
    }
    let looks_around = ["(?=", "(?!", "(?<=", "(?<!"]
        .iter()
        .any(|mark| pattern.contains(mark));
    let rest = past_anchored_lookaheads(pattern);
    looks_around && ["(?=", "(?!", "(?<"].iter().any(|mark| rest.contains(mark))
}

/// `.{8,}` for `^(?=.*\d)(?!.*x).{8,}`.
fn past_anchored_lookaheads(pattern: &str) -> &str {
    let Some(mut rest) = pattern.strip_prefix('^') else {
        return pattern;
    };
    while rest.starts_with("(?=") || rest.starts_with("(?!") {
        rest = rest.split_once(')').map_or("", |(_, after)| after);
    }
    rest
}

/// The `pattern` keyword, with a limit on the length of the text if the pattern is slow.
pub(super) struct LimitedPattern {
    pattern: jsonschema::Validator<Flat>,
    is_slow: bool,
}

impl LimitedPattern {
    pub fn new(pattern: &Value) -> Result<Self, ValidationError<'static>> {
        Ok(Self {
            pattern: jsonschema::options_for::<Flat>().build(&json!({"pattern": pattern}))?,
            is_slow: pattern.as_str().is_some_and(is_slow),
        })
    }

    fn is_too_long(&self, value: Cursor<'_>) -> bool {
        let text = value.as_string().unwrap_or_default();
        self.is_slow && text.chars().nth(LONGEST_TEXT).is_some()
    }
}

impl<'i> Keyword<'i, Flat> for LimitedPattern {
    fn validate(&self, value: Cursor<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_too_long(value) {
            return Err(ValidationError::custom(wording::shorter_text(LONGEST_TEXT)));
        }
        self.pattern
            .validate(value)
            .map_err(ValidationError::to_owned)
    }

    fn is_valid(&self, value: Cursor<'i>) -> bool {
        !self.is_too_long(value) && self.pattern.is_valid(value)
    }
}
