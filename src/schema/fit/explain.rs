//! Puts flaws into words.

use serde_json::Value;

use super::ledger::Flaw;
use super::{Fitter, Terms};
use crate::json::{Node, Path};
use crate::schema::lower::{Carrier, KEY, VALUE, item_key};
use crate::schema::shape::{Field, Id, Kind};
use crate::schema::wording::{CONFLICT, ECHO, broken_rule, found, listing};
use crate::schema::{Problem, Problems, notation};

impl Fitter<'_, '_, '_> {
    pub(super) fn problems(&self) -> Problems {
        let problems = self.ledger.flaws(self.document).map(|(mut path, flaw)| {
            let message = self.explain(flaw, &mut path);
            let summary = format!("{path} does not fit");
            Problem::new(path, &message, summary)
        });
        Problems::capped(problems, self.ledger.tally.problems)
    }

    /// A rule may be broken further in than where it stands, which lengthens the `path`.
    fn explain(&self, flaw: Flaw<'_>, path: &mut Path) -> String {
        let shapes = self.terms.shapes;
        let expected =
            |node, wanted: &str| format!("found {}, expected {wanted}", found(self.document, node));
        let keys = |id| match shapes.kind(id).fields() {
            [] => "none".into(),
            fields => names_of(fields),
        };
        match flaw {
            Flaw::Mismatch(node, id) => expected(node, &describe(self.terms, id)),
            Flaw::Rule(node, id) => {
                let error = shapes[id]
                    .rules
                    .validator()
                    .and_then(|rules| rules.validate(self.document.at(&node)).err());
                let (within, message) = error
                    .map(|error| broken_rule(self.document, node, &error))
                    .unwrap_or_default();
                path.0.extend(within.0);
                message
            }
            Flaw::Missing(id) => format!("missing, expected {}", describe(self.terms, id)),
            Flaw::UnknownKey(id) => {
                format!("this key is not allowed; the allowed keys are {}", keys(id))
            }
            Flaw::StrayKey => "this key is not allowed".into(),
            Flaw::Tag(node, union, name) => {
                let tags = shapes
                    .leaves(union)
                    .filter_map(|leaf| shapes[leaf].kind.as_object()?.field(name));
                let tags = tags.flat_map(|tag| shapes.kind(tag.shape).values());
                let wanted = format!("one of {}", listing(tags));
                if node == Node::Null {
                    format!("missing, expected {wanted}")
                } else {
                    expected(node, &wanted)
                }
            }
            Flaw::NotAPair(node) => expected(
                node,
                &format!(r#"an object with just a string "{KEY}" and a "{VALUE}""#),
            ),
            Flaw::NotJsonText(node) => expected(node, "valid JSON text"),
            Flaw::Misspelt(name) => {
                format!("there is no such key; did you mean {}?", Value::from(name))
            }
            Flaw::Wrapped => "there is no such key; move what it holds up a level".into(),
            Flaw::Conflict => CONFLICT.into(),
            Flaw::NoKnownKey(id) => {
                format!("found none of the expected keys, which are {}", keys(id))
            }
            Flaw::Echo => ECHO.into(),
            Flaw::Inexact(node, id) => expected(
                node,
                &format!("{} that fits in 64 bits", describe(self.terms, id)),
            ),
        }
    }
}

/// A few words for what a shape takes, in the form that the model was shown.
pub(in crate::schema) fn describe(terms: Terms<'_>, id: Id) -> String {
    let (shapes, mut values, mut kinds) = (terms.shapes, Vec::new(), Vec::new());
    for leaf in shapes.leaves(id) {
        let carrier = terms
            .form
            .filter(|_| terms.was_sent)
            .map_or(Carrier::Natural, |form| form.carrier(shapes, leaf));
        let kind = match (&shapes[leaf].kind, carrier) {
            (Kind::Enum(choices), _) => {
                values.extend(&choices.values);
                continue;
            }
            (Kind::Object(_), Carrier::Pairs) => {
                format!(r#"a list of objects with "{KEY}" and "{VALUE}""#)
            }
            (Kind::List(tuple), Carrier::Items) => {
                format!(
                    "an object with {}",
                    listing((0..tuple.prefix.len()).map(item_key))
                )
            }
            (Kind::Object(object), _) if !object.fields.is_empty() => {
                format!("an object with {}", names_of(&object.fields))
            }
            (Kind::Object(_), _) => "an object".into(),
            (Kind::List(_), _) => "a list".into(),
            (Kind::String, _) => "a string".into(),
            (Kind::Integer, _) => "an integer".into(),
            (Kind::Number, _) => "a number".into(),
            (Kind::Boolean, _) => "true or false".into(),
            (Kind::Null, _) => "null".into(),
            (Kind::Never, _) => continue,
            _ => "a JSON value".into(),
        };
        let rules: Vec<_> = shapes[leaf]
            .rules
            .iter()
            .map(|(keyword, value)| notation::rule(keyword, value))
            .collect();
        let kind = if rules.is_empty() {
            kind
        } else {
            format!("{kind} ({})", rules.join(", "))
        };
        if kinds.len() < 16 && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    match values[..] {
        [] if kinds.is_empty() => return "nothing here".into(),
        [] => {}
        [only] => kinds.insert(0, only.to_string()),
        _ => kinds.insert(0, format!("one of {}", listing(values))),
    }
    kinds.join(" or ")
}

fn names_of(fields: &[Field]) -> String {
    listing(fields.iter().map(|field| Value::from(&*field.name)))
}
