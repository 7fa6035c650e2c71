//! Writes a shape's rules and description.

use serde_json::Value;

use super::{Writer, schemas};
use crate::schema::lower::Carrier;
use crate::schema::shape::{Id, Kind};
use crate::schema::wording;

impl Writer<'_> {
    /// A rule that the dialect lacks joins the description: "The city. (max 40 chars)".
    pub(super) fn annotate(&self, schema: &mut Value, id: Id, key: &str) {
        let mut in_words = Vec::new();
        for (keyword, value) in self.shapes[id].rules_to_show() {
            match self.translate_rule(id, keyword, value) {
                Some(value) if schema.get(keyword).is_none() => schema[keyword] = value,
                _ => in_words.push(wording::rule(keyword, value)),
            }
        }
        let rules = in_words.join(", ");
        let description = match self.shapes.meaning(id, key) {
            None if in_words.is_empty() => return,
            None => format!("({rules})"),
            Some(meaning) if in_words.is_empty() => meaning.to_owned(),
            Some(meaning) => format!("{meaning} ({rules})"),
        };
        if !self.form.features.described_refs && schema.get("$ref").is_some() {
            *schema = Value::from_iter([("anyOf", vec![schema.take()])]);
        }
        schemas::describe(schema, &description);
    }

    /// The rule's value as the dialect takes it, if it takes the rule.
    fn translate_rule(&self, id: Id, keyword: &str, value: &Value) -> Option<Value> {
        let features = self.form.features;
        // A rule such as `not` may hold a `$ref` into the user's schema, which is not sent.
        let is_simple = self.shapes[id].rules.simple.get(keyword) == Some(value);
        if !is_simple && keyword != "default" {
            return None;
        }
        if features.everything {
            return Some(value.clone());
        }
        // A tuple that is sent as an object has no `minItems`.
        if self.form.carrier(id) != Carrier::Natural {
            return None;
        }
        if keyword == "pattern" {
            let pattern = features.patterns.translate(value.as_str()?)?;
            return Some(pattern.into());
        }
        self.is_enforced(id, keyword, value).then(|| value.clone())
    }

    fn is_enforced(&self, id: Id, keyword: &str, value: &Value) -> bool {
        let features = self.form.features;
        let shape = &self.shapes[id];
        match shape.kind {
            Kind::Integer => features.integer_rules.contains(&keyword) && value.is_i64(),
            Kind::Number => features.number_rules.contains(&keyword),
            Kind::String if keyword == "format" => features.has_format(value),
            Kind::String => {
                let rules = &shape.rules.simple;
                let is_mixed = rules.contains_key("pattern") || rules.contains_key("format");
                (features.mixed_string_rules || !is_mixed) && features.has_count(keyword, value)
            }
            _ => features.has_count(keyword, value),
        }
    }
}
