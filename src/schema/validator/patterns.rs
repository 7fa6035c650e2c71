//! Patterns that take quadratic time, and the limit on the text that they are tried on.

use jsonschema::json::Node as _;
use jsonschema::{Keyword, ValidationError};
use serde_json::{Value, json};

use super::cursor::{Cursor, Flat};

/// The most characters that a slow pattern is tried on.
pub(in crate::schema) const LONGEST_TEXT: usize = 1000;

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
                    for (key, member) in members {
                        match (key.as_str(), member) {
                            ("pattern", Value::String(pattern)) => {
                                found.for_values |= is_slow(pattern);
                            }
                            ("patternProperties", Value::Object(patterns)) => {
                                found.for_keys |= patterns.keys().any(|key| is_slow(key));
                            }
                            _ => {}
                        }
                        waiting.push(member);
                    }
                }
                _ => {}
            }
        }
        found
    }
}

/// `(?=.*\d)` reads to the end of the text, from each place in it. `^(?=.*\d)` does so only once.
fn is_slow(pattern: &str) -> bool {
    let looks_around = ["(?=", "(?!", "(?<=", "(?<!"]
        .iter()
        .any(|mark| pattern.contains(mark));
    let refers_back = pattern.contains(r"\1") || pattern.contains(r"\k<");
    if !looks_around || refers_back {
        return refers_back;
    }
    let mut rest = pattern;
    if let Some(after_anchor) = pattern.strip_prefix('^') {
        rest = after_anchor;
        while rest.starts_with("(?=") || rest.starts_with("(?!") {
            rest = rest.split_once(')').map_or("", |(_, after)| after);
        }
    }
    rest.contains("(?=") || rest.contains("(?!") || rest.contains("(?<")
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
            return Err(ValidationError::custom(format!(
                "at most {LONGEST_TEXT} characters, the limit for a pattern that looks around"
            )));
        }
        self.pattern
            .validate(value)
            .map_err(ValidationError::to_owned)
    }

    fn is_valid(&self, value: Cursor<'i>) -> bool {
        !self.is_too_long(value) && self.pattern.is_valid(value)
    }
}
