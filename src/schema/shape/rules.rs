//! The constraints on one shape, beyond its kind.

use std::sync::OnceLock;

use jsonschema::Draft;
use serde_json::{Map, Value};

use super::part::Part;
use crate::schema::validator::Validator;

/// The keywords that judge a value alone, for each JSON type.
pub(super) const SIMPLE: [(&str, &[&str]); 4] = [
    ("string", &["minLength", "maxLength", "pattern", "format"]),
    (
        "number",
        &[
            "minimum",
            "exclusiveMinimum",
            "maximum",
            "exclusiveMaximum",
            "multipleOf",
        ],
    ),
    ("array", &["minItems", "maxItems", "uniqueItems"]),
    ("object", &["minProperties", "maxProperties"]),
];

/// The keywords that no shape expresses. They are shown to the model, and left to a validator.
pub(super) const INTRICATE: [(&str, &[&str]); 4] = [
    ("", &["not", "if", "then", "else"]),
    ("string", &["contentEncoding", "contentMediaType"]),
    ("array", &["contains", "minContains", "maxContains"]),
    (
        "object",
        &["dependencies", "dependentRequired", "dependentSchemas"],
    ),
];

#[derive(Default)]
pub(crate) struct Rules {
    /// In the spelling of draft 2020-12.
    pub simple: Map<String, Value>,
    pub intricate: Vec<(&'static str, Value)>,
    validator: OnceLock<Option<Validator>>,
}

impl Rules {
    /// What all the parts together ask of a value of this JSON type.
    pub(super) fn gather(parts: &[Part<'_>], json_type: &str) -> Self {
        let keywords = |table: [(&'static str, &'static [&'static str]); 4]| {
            table
                .into_iter()
                .filter(|(of, _)| of.is_empty() || *of == json_type)
                .flat_map(|(_, keywords)| keywords)
        };
        let mut rules = Self::default();
        for part in parts {
            for &keyword in keywords(SIMPLE) {
                // Draft 4 makes a bound exclusive with a flag beside it.
                let exclusive = if keyword == "minimum" {
                    "exclusiveMinimum"
                } else {
                    "exclusiveMaximum"
                };
                let is_flagged =
                    matches!(keyword, "minimum" | "maximum") && part.schema[exclusive] == true;
                match part.get(keyword) {
                    None | Some(Value::Bool(false)) => {}
                    Some(Value::Bool(true)) if keyword != "uniqueItems" => {}
                    Some(value) => {
                        rules.tighten(if is_flagged { exclusive } else { keyword }, value)
                    }
                }
            }
            rules.intricate.extend(
                keywords(INTRICATE)
                    .filter_map(|&keyword| Some((keyword, part.get(keyword)?.clone()))),
            );
        }
        rules
    }

    pub(super) fn tighten(&mut self, keyword: &'static str, value: &Value) {
        let bound = |of: &str| {
            keyword.starts_with(of)
                || keyword
                    .strip_prefix("exclusiveM")
                    .is_some_and(|rest| rest.starts_with(&of[1..]))
        };
        let is_tighter = match self.simple.get(keyword) {
            None => true,
            Some(known) if bound("min") => value.as_f64() > known.as_f64(),
            Some(known) if bound("max") => value.as_f64() < known.as_f64(),
            Some(known) if known == value => false,
            Some(_) => return self.intricate.push((keyword, value.clone())),
        };
        if is_tighter {
            self.simple.insert(keyword.into(), value.clone());
        }
    }

    pub fn count(&self, keyword: &str) -> Option<usize> {
        self.simple.get(keyword)?.as_u64()?.try_into().ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        let simple = self
            .simple
            .iter()
            .map(|(keyword, value)| (keyword.as_str(), value));
        simple.chain(
            self.intricate
                .iter()
                .map(|(keyword, value)| (*keyword, value)),
        )
    }

    /// A validator for these rules alone, which tells which branch of a union a value meets.
    #[inline]
    pub(in crate::schema) fn validator(&self) -> Option<&Validator> {
        if self.simple.is_empty() && self.intricate.is_empty() {
            return None;
        }
        let compile =
            |schema: Map<_, _>| Validator::new(&schema.into(), Draft::Draft202012, true).ok();
        self.validator
            .get_or_init(|| {
                self.all_in_one()
                    .and_then(compile)
                    .or_else(|| compile(self.simple.clone()))
            })
            .as_ref()
    }

    /// Every rule in one schema, unless some refer to others or repeat a keyword.
    fn all_in_one(&self) -> Option<Map<String, Value>> {
        let all: Map<_, _> = self
            .iter()
            .map(|(keyword, value)| (keyword.to_owned(), value.clone()))
            .collect();
        let stands_alone = !self
            .intricate
            .iter()
            .any(|(_, value)| value.to_string().contains("\"$"));
        (stands_alone && all.len() == self.iter().count()).then_some(all)
    }
}
