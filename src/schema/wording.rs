//! What the checks say to models and to programmers.

use std::fmt;

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::lower::{Carrier, Form, KEY, VALUE, item_key};
use super::notation;
use super::shape::{Field, Id, Kind, Precision, Shapes, is_typo};
use crate::json::{Document, Node, clip};

// Finding the answer.

pub(super) const SEVERAL: &str = "found more than one answer, expected exactly one";
pub(super) const ONLY_QUOTED: &str = "found JSON only inside a sentence, expected the answer alone";
pub(super) const NOT_ONE_LIST: &str =
    "found separate values, expected one complete JSON list of them";
pub(super) const NOT_JSON: &str = "the value is not JSON";
pub(super) const INSIDE_A_TAG: &str = "found JSON only inside a tag";
pub(super) const CALL_AS_TEXT: &str = "found a tool call written as text";
pub(super) const CALL_AS_ELEMENTS: &str = "found a call written as XML elements, expected JSON";

pub(super) fn too_long(bytes: usize, limit: usize) -> String {
    format!("the reply has {bytes} bytes, over the limit of {limit}")
}

pub(super) fn no_json(has_reasoning: bool, wanted: &str) -> String {
    if has_reasoning {
        format!("found no JSON after the reasoning, expected {wanted}")
    } else {
        format!("found no JSON, expected {wanted}")
    }
}

pub(super) fn invalid_json(excerpt: Option<&str>, reason: &str) -> String {
    match excerpt {
        Some(excerpt) => format!("invalid JSON at {excerpt:?}; {reason}"),
        None => format!("invalid JSON; {reason}"),
    }
}

pub(super) fn inside_tag(tag: &str) -> String {
    format!(
        "found JSON inside <{}>, expected the answer alone",
        clip(tag, 40)
    )
}

pub(super) fn another_call(name: &str) -> String {
    format!(
        "found a call of {:?} written as text, which is not run; make a real tool call to use a tool, or else give the answer itself",
        clip(name, 64)
    )
}

// Values that look like accidents.

pub(super) const ECHO: &str = "found the schema itself, expected the actual values";
pub(super) const CALL_MARKUP: &str = "found the markup of a tool call, expected only the content";
pub(super) const LATEX: &str =
    r"found \f or \b, which JSON reads as a control character; write a backslash as \\";
pub(super) const NEEDLESS_LEVEL: &str = "there is no such key; move what it holds up a level";
pub(super) const SIMILAR_KEYS: &str = "two keys of a map look like one";

pub(super) fn similar_keys(first: &str, second: &str) -> String {
    format!("{first:?} and {second:?} look like one key, and have different values")
}

pub(super) fn no_expected_keys(fields: &[Field]) -> String {
    format!(
        "found none of the expected keys, which are {}",
        names_of(fields)
    )
}

// Types that only the programmer can mend.

pub(super) const UNBUFFERABLE: &str = "serde cannot read a 128-bit integer, or a map with integer keys, inside `#[serde(flatten)]`, `#[serde(tag)]` or `#[serde(untagged)]`; use a 64-bit integer or `String` keys there";
pub(super) const SHADOWED: &str = "serde reads a right answer as an earlier variant of an untagged enum, which drops some of its keys or does not meet its rules; put the variant with more fields first, add `#[serde(deny_unknown_fields)]`, or give the enum a tag";

pub(super) fn hidden_field(name: &str) -> String {
    format!(
        "the type requires the field `{name}`, which its schema does not offer; add `#[serde(default)]` to it, or do not skip it in the schema"
    )
}

// Values that do not fit.

pub(super) const CONFLICT: &str = "this key is given twice, with different values";
pub(super) const COMMENT: &str = "found a comment, expected every key written out and no comment";
pub(super) const FLOAT_IN_RANGE: &str = "a number that is still in range as a float";
pub(super) const DECIMAL_IN_RANGE: &str = "a number of at most 28 digits";
pub(super) const UNIQUE_IN_ANY_SPELLING: &str = "no item to be repeated, in any spelling";
pub(super) const REFUSED_BY_TYPE: &str = "the type refuses this value";
pub(super) const TOO_INTRICATE: &str = "a value fits more than one alternative of a `oneOf`, breaks a conditional rule, or is nested too deeply to check";
pub(super) const UNIONS_TOO_DEEP: &str =
    "the alternatives are nested too deeply to be read; give a flatter answer";

pub(super) fn expected(wanted: &str) -> String {
    format!("expected {wanted}")
}

pub(super) fn unexpected(document: &Document<'_>, node: Node, wanted: &str) -> String {
    format!("found {}, expected {wanted}", found(document, node))
}

pub(super) fn missing(wanted: &str) -> String {
    format!("missing, expected {wanted}")
}

pub(super) fn breaks_rule(keyword: &str) -> String {
    format!("breaks the schema's `{keyword}` rule")
}

pub(super) fn no_such_key(key: &str, fields: &[Field]) -> String {
    match fields.iter().find(|field| is_typo(key, &field.name)) {
        Some(field) => format!(
            "there is no such key; did you mean {}?",
            Value::from(&*field.name)
        ),
        None => format!(
            "this key is not allowed; the allowed keys are {}",
            names_of(fields)
        ),
    }
}

pub(super) fn belongs_with(missing: &[&str]) -> String {
    let names: Vec<_> = missing.iter().map(|name| format!("{name:?}")).collect();
    format!(
        "this key belongs with {}, which is missing; give all of them, or none",
        names.join(" or ")
    )
}

pub(super) fn sets_a_hidden_field(field: &str) -> String {
    format!(
        "a key stands for the field {field:?}, which cannot be set that way; use only the listed keys"
    )
}

/// A few words for what stands in the reply.
pub(super) fn found(document: &Document<'_>, node: Node) -> String {
    match node {
        Node::String(text) => Value::from(clip(document.text(text), 40)).to_string(),
        Node::Number(text) | Node::Decimal(text) => clip(document.text(text), 40).into(),
        Node::List(items) => format!("a list of {}", items.len()),
        Node::Object(_) => "an object".into(),
        scalar => document.to_value(scalar).to_string(),
    }
}

/// A few words for what a shape takes, in the form that the model was `sent`.
///
/// Where there are many allowed values, those nearest to the `written` text come first.
pub(super) fn describe(shapes: &Shapes, sent: Option<&Form>, id: Id, written: &str) -> String {
    let mut values = Vec::new();
    let mut kinds = Vec::new();
    for leaf in shapes.leaves(id) {
        let carrier = sent.map_or(Carrier::Natural, |form| form.carrier(leaf));
        let mut kind = match (&shapes[leaf].kind, carrier) {
            (Kind::Enum(choices), _) => {
                values.extend(&choices.values);
                continue;
            }
            (Kind::Never, _) => continue,
            (Kind::String, _) if shapes[leaf].precision == Precision::Decimal => continue,
            (Kind::Object(_), Carrier::Pairs) => {
                format!(r#"a list of objects with "{KEY}" and "{VALUE}""#)
            }
            (Kind::List(tuple), Carrier::Items) => {
                let keys = (0..tuple.prefix.len()).map(item_key);
                format!("an object with {}", listing(keys))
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
            _ => "a JSON value".into(),
        };
        let rules = shapes[leaf].rules.iter();
        let rules: Vec<_> = rules.map(|(keyword, value)| rule(keyword, value)).collect();
        if !rules.is_empty() {
            kind = format!("{kind} ({})", rules.join(", "));
        }
        if kinds.len() < 16 && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    if !values.is_empty() {
        kinds.insert(0, one_of(values, written));
    }
    if kinds.is_empty() {
        return "nothing here".into();
    }
    kinds.join(" or ")
}

/// The allowed values. If a line cannot hold them all, it holds those nearest to the `written`
/// text.
pub(super) fn one_of(mut values: Vec<&Value>, written: &str) -> String {
    if let [only] = values[..] {
        return only.to_string();
    }
    let texts = values.iter().filter_map(|value| value.as_str());
    let length: usize = texts.map(|text| text.len() + r#""", "#.len()).sum();
    if length > LONGEST_LISTING && !written.is_empty() {
        let written = clip(written, 80).to_lowercase();
        values.sort_by_cached_key(|value| {
            let text = clip(value.as_str().unwrap_or_default(), 80).to_lowercase();
            let is_a_part = text.contains(&written) || written.contains(&text);
            let distance = 1.0 - strsim::normalized_levenshtein(&text, &written);
            (!is_a_part, (distance * 1000.0) as u32)
        });
    }
    format!("one of {}", listing(values))
}

pub(super) fn names_of(fields: &[Field]) -> String {
    if fields.is_empty() {
        return "none".into();
    }
    listing(fields.iter().map(|field| Value::from(&*field.name)))
}

const LONGEST_LISTING: usize = 400;

/// The items with commas between them, as many as make a readable line.
fn listing<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut line = String::new();
    let mut items = items.into_iter();
    for item in items.by_ref() {
        if !line.is_empty() {
            line += ", ";
        }
        line += &clip(&item.to_string(), 80);
        if line.len() > LONGEST_LISTING {
            break;
        }
    }
    match items.count() {
        0 => line,
        more => format!("{line} and {more} more"),
    }
}

/// What a rule asks for. `written` is the text that broke it, if that was a string.
pub(super) fn wanted_by(rule: &ValidationErrorKind, written: &str) -> String {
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
            "partial-date-time" => {
                "a date and time as YYYY-MM-DDTHH:MM:SS, with no Z or offset".into()
            }
            "partial-time" => "a time as HH:MM:SS, with no Z or offset".into(),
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
        Enum { options } => one_of(options.as_array().into_iter().flatten().collect(), written),
        Custom { message, .. } => message.clone(),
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

// Asking for a shape.

/// How the answer's JSON begins. Small models mostly go wrong at the very start, with prose or with
/// a key of their own.
pub(super) enum Opening<'a> {
    /// An object, with this required key first.
    Key(&'a str),
    Object,
    /// One of a union's objects. Unless told to choose, small models copy the whole union.
    OneOfTheObjects,
    List,
    Unknown,
}

/// `outermost` names a recursive root. Without it, small models give a tree as a map of its nodes.
pub(super) fn ask_for_type(
    notation: &str,
    outermost: Option<&str>,
    opening: Opening<'_>,
) -> String {
    let which = match outermost {
        Some(name) => format!(" with the outermost {name},"),
        None => String::new(),
    };
    let start = match opening {
        Opening::Key(key) => format!(", starting with {{{}:", Value::from(key)),
        Opening::Object => ", starting with {".into(),
        Opening::OneOfTheObjects => ", with one of these, starting with {".into(),
        Opening::List => ", starting with [".into(),
        Opening::Unknown => ".".into(),
    };
    format!("Type:\n{notation}\nReply{which} in JSON only{start}")
}

pub(super) fn remind_of_type(notation: &str) -> String {
    format!("Answer in JSON of this type:\n{notation}")
}

/// A rule in a few characters: `max 8 chars` for `"maxLength": 8`.
pub(super) fn rule(keyword: &str, value: &Value) -> String {
    let text = match value.as_str() {
        Some(text) => notation::one_line(text),
        None => value.to_string(),
    };
    match keyword {
        "minimum" => format!(">= {text}"),
        "maximum" => format!("<= {text}"),
        "exclusiveMinimum" => format!("> {text}"),
        "exclusiveMaximum" => format!("< {text}"),
        "multipleOf" => format!("multiple of {text}"),
        "minLength" => format!("min {text} chars"),
        "maxLength" => format!("max {text} chars"),
        "minItems" => format!("min {text} items"),
        "maxItems" => format!("max {text} items"),
        "minProperties" => format!("min {text} keys"),
        "maxProperties" => format!("max {text} keys"),
        "uniqueItems" => "unique".into(),
        "pattern" => {
            let pattern = value.as_str().unwrap_or_default();
            format!("/{}/", pattern.replace('\n', r"\n"))
        }
        "format" if text == "date" => "date, YYYY-MM-DD".into(),
        "format" if text == "partial-date-time" => "YYYY-MM-DDTHH:MM:SS".into(),
        "format" if text == "partial-time" => "HH:MM:SS".into(),
        "format" => text,
        _ => format!("{keyword} {value}"),
    }
}

// Descriptions in a lowered schema.

pub(super) const ANY_AS_TEXT: &str = "Any object or list, written as JSON text.";
pub(super) const ABSENT_MARKER: &str = "Leaves the field out, which is not the same as null.";
pub(super) const ABSENT_OR_NULL_MARKER: &str =
    r#""absent" if nothing is said of the field, "null" to set it to null."#;
pub(super) const MUST_HAVE_REF_KEY: &str = r#"It must also have the key "$ref"."#;
pub(super) const MAY_HAVE_REF_KEY: &str = r#"It may also have the key "$ref"."#;

pub(super) fn recursion_as_text(name: &str) -> String {
    format!("Another {name}, in its natural form, written as JSON text.")
}

pub(super) fn choices(values: &Value) -> String {
    format!("One of {values}.")
}

pub(super) fn choices_as_text(values: &Value) -> String {
    format!("One of {values}, written as JSON text.")
}

// Corrections of a reply that breaks the lowered form, or is past a limit of the validator.

pub(super) const STRAY_KEY: &str = "this key is not allowed";
pub(super) const NOT_A_PAIR: &str = r#"expected an object with just a string "key" and a "value""#;
pub(super) const NOT_JSON_TEXT: &str = r#"expected "json_text" to hold valid JSON text"#;
pub(super) const NOT_MORE_ITEMS: &str = r#"expected "more_items" to hold a list"#;

pub(super) fn missing_item(position: usize) -> String {
    format!(r#"the key "{}" is missing"#, item_key(position))
}

pub(super) fn shorter_keys(limit: usize) -> String {
    format!("no key to have more than {limit} characters")
}

pub(super) fn shorter_text(limit: usize) -> String {
    format!("at most {limit} characters, the limit for a pattern that looks around")
}
