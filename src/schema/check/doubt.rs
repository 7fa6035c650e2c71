//! Valid JSON that fits its schema, and yet looks like an accident.
//!
//! Any of these may be just what the model meant, so a run asks once and accepts the same again.

use serde_json::Value;

use super::context::Context;
use super::explain;
use super::reading::Reading;
use super::visit::{Visit, visit_all};
use crate::json::{Document, Node, Observed, Path, Segment, Slice, Step, Walk, has_call_markup};
use crate::schema::shape::{Kind, Object, is_typo};
use crate::schema::{Problem, Problems, wording};

pub(super) fn doubt(
    document: &Document<'_>,
    context: &Context<'_>,
    reading: &Reading,
    observed: &Observed,
) -> Option<Problems> {
    if is_an_echo(document, context, reading.node) {
        return Some(Problems::whole(wording::ECHO));
    }
    let problem = in_strings(document, context, reading.node)
        .or_else(|| in_undeclared_keys(document, context, reading))
        .or_else(|| in_similar_keys(observed))?;
    Some(Problems::one(problem))
}

/// Whether the model has given the schema back, in place of a value.
pub(super) fn is_an_echo(document: &Document<'_>, context: &Context<'_>, node: Node) -> bool {
    let Node::Object(members) = node else {
        return false;
    };
    let shapes = context.shapes;
    if has_only_type_names(document, members)
        && shapes.can_be(shapes.root, |kind| !kind.fields().is_empty())
    {
        return true;
    }
    is_the_schema(document, members, context.compiled.source())
        || shapes.can_be(shapes.root, |kind| match kind {
            Kind::Object(object) => describes_the_fields(document, node, object),
            _ => false,
        })
}

/// `{"name": "string", "city": "string"}`, which is the prompt's notation with quotes put on.
fn has_only_type_names(document: &Document<'_>, members: Slice) -> bool {
    let mut values = document.pairs(members).iter().map(|&[_, value]| value);
    values.len() > 1 && values.all(|value| document.string(value) == "string")
}

fn is_the_schema(document: &Document<'_>, members: Slice, schema: &Value) -> bool {
    let Value::Object(keywords) = schema else {
        return false;
    };
    // The keys are compared first, which spares most answers the copy into a `Value`.
    keywords.len() == document.pairs(members).len()
        && has_only_keys(document, members, |key| keywords.contains_key(key))
        && document.to_value(Node::Object(members)) == *schema
}

/// `{"properties": {"size": {"type": "integer"}}}` for an object that has a `size` and no
/// `properties`.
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

/// The markup of a tool call, or LaTeX with single backslashes.
fn in_strings(document: &Document<'_>, context: &Context<'_>, root: Node) -> Option<Problem> {
    // Most replies have none of these bytes. A control character comes from an escape, so it can
    // only be in the decoded text.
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
        return Some(explain::problem(context, walk.path(document), message));
    }
    None
}

/// `"body": "See you at noon.</body>"`, where the model slipped into a call written as elements.
fn closes_its_key(text: &str, key: &str) -> bool {
    text.contains("</") && text.contains(&format!("</{key}>")) && !text.contains(&format!("<{key}"))
}

const BACKSPACE: u8 = 0x08;
const FORM_FEED: u8 = 0x0C;

/// `"\frac{1}{2}"` is valid JSON for a form feed and `rac{1}{2}`, and `"\beta"` for a backspace and
/// `eta`.
fn has_broken_latex(text: &str) -> bool {
    let mut pairs = text.as_bytes().array_windows();
    pairs.any(|pair| matches!(pair, [BACKSPACE | FORM_FEED, b'a'..=b'z']))
}

fn in_similar_keys(observed: &Observed) -> Option<Problem> {
    let [first, second] = observed.similar_keys.as_ref()?;
    let message = wording::similar_keys(first, second);
    Some(Problem::new(
        Path::default(),
        &message,
        wording::SIMILAR_KEYS,
    ))
}

/// A `Value` keeps an undeclared key, but the user's code will look for the field and find nothing.
fn in_undeclared_keys(
    document: &Document<'_>,
    context: &Context<'_>,
    reading: &Reading,
) -> Option<Problem> {
    if !reading.may_lose_data || context.shapes.is_typed {
        return None;
    }
    let mut doubt = None;
    visit_all(document, context.shapes, reading.node, &mut |visit| {
        if doubt.is_none() {
            doubt = in_object(document, context, &visit);
        }
    });
    doubt
}

fn in_object(document: &Document<'_>, context: &Context<'_>, visit: &Visit<'_>) -> Option<Problem> {
    let (Kind::Object(object), Node::Object(members)) =
        (&context.shapes[visit.leaf].kind, visit.node)
    else {
        return None;
    };
    if object.fields.is_empty() || !object.entries.is_empty() {
        return None;
    }
    let undeclared = document
        .members(members)
        .filter(|(key, _)| object.field(key).is_none());
    // A few keys tell enough, and keep the time linear.
    for (key, value) in undeclared.take(32) {
        // `{"first_name": "A", "firstName": "B"}`
        let message = if context.asked.parsing.coerce && object.names.respelt(key).is_some() {
            Some(wording::CONFLICT.into())
        } else {
            why_meant_for_a_field(document, object, visit.node, key, value)
        };
        if let Some(message) = message {
            let mut path = document.path(visit.path);
            path.0.push(Segment::Key(key.into()));
            return Some(explain::problem(context, path, &message));
        }
    }
    // `{"reason": "I cannot tell."}`
    if visit.path.is_empty() && has_only_keys(document, members, |key| object.field(key).is_none())
    {
        let message = wording::no_expected_keys(&object.fields);
        return Some(explain::problem(context, Path::default(), &message));
    }
    None
}

/// What to say of an undeclared member of `parent`, if it seems to be meant for an absent field.
fn why_meant_for_a_field(
    document: &Document<'_>,
    object: &Object,
    parent: Node,
    key: &str,
    value: Node,
) -> Option<String> {
    // An object that has its required fields shows that the model knew the schema.
    if object.fields.iter().any(|field| field.is_required) {
        return None;
    }
    // `{"color": "red"}` for `colour`
    let mut names = object.fields.iter().map(|field| &field.name);
    if names.any(|name| is_typo(key, name) && document.member(parent, name).is_none()) {
        return Some(wording::no_such_key(key, &object.fields));
    }
    // `{"filters": {"city": "Ghent"}}` for `city`
    if let Node::Object(inner) = value
        && has_only_keys(document, inner, |name| {
            object.field(name).is_some() && document.member(parent, name).is_none()
        })
    {
        return Some(wording::NEEDLESS_LEVEL.into());
    }
    None
}

/// Whether the object has keys, and all of them are such.
fn has_only_keys(document: &Document<'_>, members: Slice, is_such: impl Fn(&str) -> bool) -> bool {
    members.len() > 0 && document.members(members).all(|(key, _)| is_such(key))
}
