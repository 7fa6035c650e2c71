//! The constraints on one shape, beyond its kind.

use std::sync::OnceLock;

use jsonschema::Draft;
use serde_json::{Map, Value};

use super::keywords::{FOR_ANY_TYPE, Keywords};
use super::subschema::Subschema;
use crate::schema::validator::Validator;

#[derive(Default)]
pub(crate) struct Rules {
    /// Rules such as `"maxLength": 8`, as draft 2020-12 spells them.
    pub simple: Map<String, Value>,
    /// Rules such as `not`. A second `pattern` or `format` is here too, since a map holds only one.
    complex: Vec<(&'static str, Value)>,
    validator: OnceLock<Option<Box<Validator>>>,
}

impl Rules {
    /// What all the subschemas together ask of a value, by the keywords of its type.
    pub(super) fn gather(subschemas: &[Subschema<'_>], keywords: &Keywords) -> Self {
        let mut rules = Self::default();
        for subschema in subschemas {
            for keyword in keywords.simple {
                rules.gather_simple(subschema, keyword);
            }
            for keyword in FOR_ANY_TYPE.complex.iter().chain(keywords.complex) {
                if let Some(value) = subschema.get(keyword) {
                    rules.complex.push((keyword, value.clone()));
                }
            }
        }
        rules
    }

    fn gather_simple(&mut self, subschema: &Subschema<'_>, keyword: &'static str) {
        let Some(value) = subschema.get(keyword) else {
            return;
        };
        // Draft 4 writes `"minimum": 0, "exclusiveMinimum": true` for `"exclusiveMinimum": 0`.
        match (keyword, value) {
            ("uniqueItems", Value::Bool(true)) => self.add(keyword, value),
            (_, Value::Bool(_)) => {}
            ("minimum", _) if subschema.json["exclusiveMinimum"] == true => {
                self.add("exclusiveMinimum", value);
            }
            ("maximum", _) if subschema.json["exclusiveMaximum"] == true => {
                self.add("exclusiveMaximum", value);
            }
            _ => self.add(keyword, value),
        }
    }

    /// Adds a simple rule. Of two bounds, the tighter is kept.
    pub(super) fn add(&mut self, keyword: &'static str, value: &Value) {
        let Some(known) = self.simple.get_mut(keyword) else {
            self.simple.insert(keyword.into(), value.clone());
            return;
        };
        if keyword.starts_with("min") || keyword == "exclusiveMinimum" {
            if value.as_f64() > known.as_f64() {
                *known = value.clone();
            }
        } else if keyword.starts_with("max") || keyword == "exclusiveMaximum" {
            if value.as_f64() < known.as_f64() {
                *known = value.clone();
            }
        } else if known != value {
            self.complex.push((keyword, value.clone()));
        }
    }

    /// The number under a keyword such as `minItems`.
    pub fn count(&self, keyword: &str) -> Option<usize> {
        self.simple.get(keyword)?.as_u64()?.try_into().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.simple.is_empty() && self.complex.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        let simple = self.simple.iter().map(|(key, value)| (key.as_str(), value));
        let complex = self.complex.iter().map(|(key, value)| (*key, value));
        simple.chain(complex)
    }

    /// A validator for these rules alone, which tells which branch of a union a value meets.
    #[inline]
    pub(in crate::schema) fn validator(&self) -> Option<&Validator> {
        if self.is_empty() {
            return None;
        }
        let validator = self.validator.get_or_init(|| {
            // The validator of the whole schema still checks whatever is left out here.
            self.as_one_schema()
                .and_then(compile)
                .or_else(|| compile(self.simple.clone()))
        });
        validator.as_deref()
    }

    /// Every rule in one schema, unless a keyword comes twice or a rule needs the schema around it,
    /// as `"not": {"$ref": "#/$defs/Draft"}` does.
    fn as_one_schema(&self) -> Option<Map<String, Value>> {
        let mut complex = self.complex.iter();
        if complex.any(|(_, value)| value.to_string().contains("\"$")) {
            return None;
        }
        let mut schema = self.simple.clone();
        for (keyword, value) in &self.complex {
            if schema.insert((*keyword).into(), value.clone()).is_some() {
                return None;
            }
        }
        Some(schema)
    }
}

fn compile(schema: Map<String, Value>) -> Option<Box<Validator>> {
    let is_typed = true;
    let validator = Validator::new(&schema.into(), Draft::Draft202012, is_typed).ok()?;
    Some(Box::new(validator))
}
