//! All that the checks say to models.

use std::fmt;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::json::{Document, Node, Path, Segment, clip};

pub(super) const CONFLICT: &str = "this key is given twice, with different values";
pub(super) const ECHO: &str = "found the schema itself, expected the actual values";

/// A few words for what stands in the reply.
pub(super) fn found(document: &Document<'_>, node: Node) -> String {
    match node {
        Node::String(text) => Value::from(clip(document.text(text), 40)).to_string(),
        Node::Number(text) => clip(document.text(text), 40).into(),
        Node::List(items) => format!("a list of {}", items.len()),
        Node::Object(_) => "an object".into(),
        scalar => document.to_value(scalar).to_string(),
    }
}

/// The items with commas between them, as many as make a readable line.
pub(super) fn listing<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let (mut line, mut items) = (String::new(), items.into_iter());
    for item in items.by_ref() {
        line += if line.is_empty() { "" } else { ", " };
        line += &clip(&item.to_string(), 80);
        if line.len() > 400 {
            break;
        }
    }
    match items.count() {
        0 => line,
        more => format!("{line} and {more} more"),
    }
}

/// Where in `root` a rule is broken, and what was found and is wanted there.
pub(super) fn broken_rule(
    document: &Document<'_>,
    root: Node,
    error: &ValidationError<'_>,
) -> (Path, String) {
    let (error, mut node) = (closest_branch(error), root);
    let path = error.instance_path().segments().map_while(|step| {
        let step = step.to_string();
        let segment = if let Node::List(_) = node {
            Segment::Index(step.parse().ok()?)
        } else {
            Segment::Key(step)
        };
        node = document.child(node, &segment)?;
        Some(segment)
    });
    (
        path.collect(),
        format!(
            "found {}, expected {}",
            found(document, node),
            wanted_by(error.kind())
        ),
    )
}

/// The error itself or, for a union, the first of the branch that came closest.
fn closest_branch<'e, 'i>(error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    use ValidationErrorKind::{AnyOf, OneOfNotValid};
    let (AnyOf { context } | OneOfNotValid { context }) = error.kind() else {
        return error;
    };
    let is_another_branch =
        |error: &ValidationError<'_>| matches!(error.kind().keyword(), "type" | "const" | "enum");
    let closest = context
        .iter()
        .min_by_key(|errors| (errors.iter().any(is_another_branch), errors.len()));
    closest
        .and_then(|errors| errors.first())
        .map_or(error, closest_branch)
}

fn wanted_by(rule: &ValidationErrorKind) -> String {
    use ValidationErrorKind::*;
    match rule {
        Minimum { limit } => format!("at least {limit}"),
        Maximum { limit } => format!("at most {limit}"),
        ExclusiveMinimum { limit } => format!("more than {limit}"),
        ExclusiveMaximum { limit } => format!("less than {limit}"),
        MultipleOf { multiple_of } => format!("a multiple of {multiple_of}"),
        MinLength { limit } => format!("at least {limit} characters"),
        MaxLength { limit } => format!("at most {limit} characters"),
        Pattern { pattern } => format!("text that matches the pattern {pattern}"),
        Format { format } => match format.as_str() {
            "date" => "a date as YYYY-MM-DD".into(),
            "time" => "a time as HH:MM:SSZ or HH:MM:SS+HH:MM".into(),
            "date-time" => {
                "a date and time as YYYY-MM-DDTHH:MM:SSZ, or with +HH:MM for the Z".into()
            }
            "duration" => "an ISO 8601 duration such as P1DT2H".into(),
            "uri" => "an absolute URI with its scheme".into(),
            _ => format!("a valid {format}"),
        },
        MinItems { limit } => format!("at least {limit} items"),
        MaxItems { limit } => format!("at most {limit} items"),
        UniqueItems => "no item to be repeated".into(),
        MinProperties { limit } => format!("at least {limit} keys"),
        MaxProperties { limit } => format!("at most {limit} keys"),
        Required { property } => format!("it to have the key {property}"),
        Enum { options } => format!(
            "one of {}",
            listing(options.as_array().into_iter().flatten())
        ),
        Constant { expected_value } => expected_value.to_string(),
        Not { schema } => format!("a value that does not match {schema}"),
        OneOfMultipleValid { .. } => {
            "a value that fits only one of the alternatives, not several".into()
        }
        AdditionalProperties { unexpected } | UnevaluatedProperties { unexpected } => {
            format!(
                "it not to have the keys {}",
                listing(unexpected.iter().map(|key| format!("{key:?}")))
            )
        }
        other => format!("a value that meets the schema's `{}` rule", other.keyword()),
    }
}
