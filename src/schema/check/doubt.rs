//! Valid JSON that fits its schema, and yet looks like an accident.
//!
//! Any of these may be just what the model meant, so a run asks once and accepts the same again.

use super::explain;
use super::matcher::{Matcher, Strictness, Visit};
use super::pipeline::{Pipeline, Reading};
use crate::json::{Document, Node, Observed, Path, Segment, Span, Step, Walk, has_call_markup};
use crate::schema::shape::{Kind, Object, is_typo};
use crate::schema::{Problem, Problems, wording};

pub(super) fn doubt(
    document: &Document<'_>,
    pipeline: &Pipeline<'_>,
    reading: &Reading,
    observed: &Observed,
) -> Option<Problems> {
    if is_an_echo(document, pipeline, reading.node) {
        return Some(Problems::whole(wording::ECHO));
    }
    let mut doubt = in_strings(document, pipeline, reading.node);
    if doubt.is_none() && !reading.is_plain && !pipeline.shapes.is_typed {
        let mut matcher = Matcher::new(pipeline.shapes, Strictness::Schema);
        matcher.visit(document, reading.node, &mut |_, visit| {
            if doubt.is_none() {
                doubt = in_undeclared_keys(document, pipeline, &visit);
            }
        });
    }
    if let (None, Some([first, second])) = (&doubt, &observed.similar_keys) {
        let message =
            format!("{first:?} and {second:?} look like one key, and have different values");
        doubt = Some(Problem::new(
            Path::default(),
            &message,
            "two keys of a map look like one",
        ));
    }
    doubt.map(Problems::one)
}

/// Whether the value is the schema, or the prompt's `{"name": string, "city": string}` with quotes put on.
pub(super) fn is_an_echo(document: &Document<'_>, pipeline: &Pipeline<'_>, node: Node) -> bool {
    let Node::Object(members) = node else {
        return false;
    };
    let (shapes, schema) = (pipeline.shapes, &pipeline.compiled.source);
    let names_only_types = document.pairs(members).len() > 1
        && document
            .members(members)
            .all(|(_, value)| document.string(value) == "string")
        && shapes.can_be(shapes.root, |kind| !kind.fields().is_empty());
    let has_the_same_keys = schema.as_object().is_some_and(|schema| {
        !schema.is_empty()
            && schema.len() == document.pairs(members).len()
            && document
                .members(members)
                .all(|(key, _)| schema.contains_key(key))
    });
    names_only_types
        || (has_the_same_keys && document.to_value(node) == *schema)
        || shapes.can_be(shapes.root, |kind| {
            kind.as_object()
                .is_some_and(|object| describes_the_fields(document, node, object))
        })
}

/// `{"properties": {"size": {"type": "integer"}}}` for an object that has a `size` and no `properties`.
fn describes_the_fields(document: &Document<'_>, node: Node, object: &Object) -> bool {
    const KEYWORDS: [&str; 7] = ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"];
    let Some(Node::Object(properties)) = document.member(node, "properties") else {
        return false;
    };
    object.field("properties").is_none()
        && document.members(properties).any(|(name, value)| {
            object.field(name).is_some()
                && KEYWORDS
                    .iter()
                    .any(|keyword| document.member(value, keyword).is_some())
        })
}

fn in_strings(document: &Document<'_>, pipeline: &Pipeline<'_>, root: Node) -> Option<Problem> {
    // A control character has been an escape, and so is among the decoded text.
    let [source, decoded] = document.texts().map(str::as_bytes);
    if memchr::memchr(b'<', source).is_none()
        && memchr::memchr3(b'<', BACKSPACE, FORM_FEED, decoded).is_none()
    {
        return None;
    }
    let mut walk = Walk::new(root);
    let mut latest_key = None;
    while let Some(step) = walk.next(document) {
        let own_key = latest_key.take();
        let message = match step {
            Step::Key(key) if has_call_markup(&key) => wording::CALL_MARKUP,
            Step::Key(key) => {
                latest_key = Some(key);
                continue;
            }
            Step::Text { piece, .. } if has_call_markup(&piece) => wording::CALL_MARKUP,
            Step::Text { piece, .. } if own_key.is_some_and(|key| closes_its_key(&piece, &key)) => {
                wording::CALL_MARKUP
            }
            Step::Text { piece, .. } if has_broken_latex(&piece) => wording::LATEX,
            _ => continue,
        };
        return Some(explain::problem(pipeline, walk.path(document), message));
    }
    None
}

/// `"body": "See you at noon.</body>"`, where the model slipped into a call written as elements.
fn closes_its_key(text: &str, key: &str) -> bool {
    text.contains("</") && text.contains(&format!("</{key}>")) && !text.contains(&format!("<{key}"))
}

const BACKSPACE: u8 = 0x08;
const FORM_FEED: u8 = 0x0C;

/// `"\frac{1}{2}"` is valid JSON for a form feed and `rac{1}{2}`, and `"\beta"` for a backspace and `eta`.
fn has_broken_latex(text: &str) -> bool {
    let mut pairs = text.as_bytes().windows(2);
    pairs.any(|pair| matches!(pair, [BACKSPACE | FORM_FEED, b'a'..=b'z']))
}

/// A `Value` keeps an undeclared key, but its reader will look for the field and find nothing.
fn in_undeclared_keys(
    document: &Document<'_>,
    pipeline: &Pipeline<'_>,
    visit: &Visit<'_>,
) -> Option<Problem> {
    let (Kind::Object(object), Node::Object(members)) =
        (&pipeline.shapes[visit.leaf].kind, visit.node)
    else {
        return None;
    };
    if object.fields.is_empty() || !object.entries.is_empty() || members.len() == 0 {
        return None;
    }
    let is_all_optional = object.fields.iter().all(|field| !field.is_required);
    let undeclared = document
        .members(members)
        .filter(|(key, _)| object.field(key).is_none());
    let is_absent =
        |name: &str| object.field(name).is_some() && document.member(visit.node, name).is_none();

    // A few keys tell enough, and keep the time linear.
    for (key, value) in undeclared.clone().take(32) {
        let message = if object.names.respelt(key).is_some() && pipeline.asked.parsing.coerce {
            // `{"first_name": "A", "firstName": "B"}`
            wording::CONFLICT.into()
        } else if !is_all_optional {
            continue;
        } else if object
            .fields
            .iter()
            .any(|field| is_typo(key, &field.name) && is_absent(&field.name))
        {
            // `{"color": "red"}` for `colour`
            explain::no_such_key(pipeline, key, visit.leaf)
        } else if matches!(value, Node::Object(inner) if has_only(document, inner, is_absent)) {
            // `{"filters": {"city": "Ghent"}}` for `city`
            "there is no such key; move what it holds up a level".into()
        } else {
            continue;
        };
        let mut path = document.path(visit.path);
        path.0.push(Segment::Key(key.into()));
        return Some(explain::problem(pipeline, path, &message));
    }
    // `{"reason": "I cannot tell."}`
    if visit.path.is_empty() && undeclared.count() == document.pairs(members).len() {
        let message = format!(
            "found none of the expected keys, which are {}",
            wording::names_of(&object.fields)
        );
        return Some(explain::problem(
            pipeline,
            document.path(visit.path),
            &message,
        ));
    }
    None
}

fn has_only(document: &Document<'_>, members: Span, is_wanted: impl Fn(&str) -> bool) -> bool {
    members.len() > 0 && document.members(members).all(|(key, _)| is_wanted(key))
}
