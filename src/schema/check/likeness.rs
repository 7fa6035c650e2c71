//! How much a value looks like a shape on the surface, which tells the branches of a union apart.

use serde_json::Value;

use crate::json::{Document, Node, number};
use crate::schema::shape::{Choices, Id, Kind, Object, Precision, Shapes};
use crate::schema::validator;

/// From the closest to the furthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// It may fit, as far as can be told without looking inside its children.
    Alike,
    /// An object that lacks a required key.
    Incomplete,
    /// An object whose tag names another branch.
    OtherTag,
    /// It has the right JSON type only: another string than an enum's, or 2.5 for an integer.
    OtherValue,
    /// It has another JSON type, such as `"7"` for an integer.
    OtherType,
}

#[inline]
pub(super) fn likeness(document: &Document<'_>, shapes: &Shapes, node: Node, leaf: Id) -> Likeness {
    let shape = &shapes[leaf];
    let is_decimal = shape.precision == Precision::Decimal;
    match (&shape.kind, node) {
        // A decimal is judged as a number however it is written, so that `"5000"` meets its bounds.
        (Kind::String, _) if is_decimal => Likeness::OtherType,
        (Kind::Number, Node::String(text))
            if is_decimal && number::spelling(document.text(text)).is_some() =>
        {
            Likeness::Alike
        }
        (Kind::Any, _)
        | (Kind::Null, Node::Null)
        | (Kind::Boolean, Node::Bool(_))
        | (Kind::Integer | Kind::Number, Node::Integer(_))
        | (Kind::Number, Node::Number(_) | Node::Decimal(_))
        | (Kind::String, Node::String(_))
        | (Kind::List(_), Node::List(_)) => Likeness::Alike,
        (Kind::Integer, Node::Number(digits)) if number::is_whole(document.text(digits)) => {
            Likeness::Alike
        }
        (Kind::Integer, Node::Number(_)) => Likeness::OtherValue,
        (Kind::Object(object), Node::Object(_)) => object_likeness(document, shapes, node, object),
        (Kind::Enum(choices), _) if is_among(document, node, choices) => Likeness::Alike,
        (Kind::Enum(choices), _) if has_the_type_of_any(node, &choices.values) => {
            Likeness::OtherValue
        }
        // `{"minLength": 3}` says nothing against a number.
        _ if shape.is_inferred => Likeness::Alike,
        _ => Likeness::OtherType,
    }
}

fn object_likeness(
    document: &Document<'_>,
    shapes: &Shapes,
    node: Node,
    object: &Object,
) -> Likeness {
    let mut has_every_tag = !object.tags.is_empty();
    for field in object.tags.iter().map(|&position| &object.fields[position]) {
        match (document.member(node, &field.name), shapes.kind(field.shape)) {
            (Some(tag), Kind::Enum(choices)) if !is_among(document, tag, choices) => {
                return Likeness::OtherTag;
            }
            (Some(_), _) => {}
            (None, _) => has_every_tag = false,
        }
    }
    if has_every_tag {
        return Likeness::Alike;
    }
    // A few are enough to tell branches apart, and looking each one up takes a pass over the keys.
    let mut required = object
        .fields
        .iter()
        .filter(|field| field.is_required)
        .take(16);
    if required.all(|field| document.member(node, &field.name).is_some()) {
        Likeness::Alike
    } else {
        Likeness::Incomplete
    }
}

/// The branch that the object's tag names, if the union is like an internally tagged enum: each
/// branch is an object with one tag field, and all those fields have the same name.
///
/// This looks the tag up once, where [`likeness`] would do so for each branch.
pub(super) fn branch_by_tag(
    document: &Document<'_>,
    shapes: &Shapes,
    node: Node,
    union: Id,
) -> Option<Id> {
    let (name, _) = only_tag(shapes, shapes.leaves(union).next()?)?;
    let Node::String(tag) = document.member(node, name)? else {
        return None;
    };
    let tag = document.text(tag);
    let mut branch = None;
    for leaf in shapes.leaves(union) {
        let (own_name, own_tag) = only_tag(shapes, leaf)?;
        if own_name != name {
            return None;
        }
        if own_tag == tag {
            if branch.is_some() {
                return None;
            }
            branch = Some(leaf);
        }
    }
    branch
}

/// The name and the value of an object's tag, if it has exactly one and that is a string.
#[inline]
fn only_tag(shapes: &Shapes, leaf: Id) -> Option<(&str, &str)> {
    let object = shapes[leaf].kind.as_object()?;
    let [position] = object.tags[..] else {
        return None;
    };
    let field = &object.fields[position];
    match shapes.kind(field.shape).values() {
        [Value::String(value)] => Some((&field.name, value)),
        _ => None,
    }
}

#[inline]
fn is_among(document: &Document<'_>, node: Node, choices: &Choices) -> bool {
    match node {
        Node::String(text) => choices.has_string(document.text(text)),
        _ => choices
            .values
            .iter()
            .any(|value| validator::equals(document, node, value)),
    }
}

fn has_the_type_of_any(node: Node, values: &[Value]) -> bool {
    values.iter().any(|value| match node {
        Node::Null | Node::Poison => value.is_null(),
        Node::Bool(_) => value.is_boolean(),
        Node::Integer(_) | Node::Number(_) | Node::Decimal(_) => value.is_number(),
        Node::String(_) => value.is_string(),
        Node::List(_) => value.is_array(),
        Node::Object(_) => value.is_object(),
    })
}
