//! A reply that is a lone string, number or label.

use super::context::Context;
use super::pipeline;
use super::reading::Reading;
use crate::json::{Candidate, Document, Found, Node, Place, Repair, RepairKind, bare_value};
use crate::schema::shape::{Kind, Shapes};
use crate::schema::{Problems, wording};

/// `Label: spam` announces its answer as well as `Answer: spam` does.
const ANNOUNCEMENTS: [&str; 3] = ["label", "category", "classification"];

/// The reply's reading, or `None` if the reply is no lone value.
pub(super) fn answer(
    document: &mut Document<'_>,
    context: &Context<'_>,
    found: &Found,
) -> Option<Result<Reading, Problems>> {
    let reply = document.source();
    // Brackets may still lie inside a quoted string.
    let has_unquoted_brackets = found
        .candidates
        .first()
        .is_some_and(|first| !reply[found.body_start..first.range.start].contains('"'));
    if has_unquoted_brackets || !found.broken.is_empty() || found.ends_in_reasoning {
        return None;
    }
    let (text, wrapping) = bare_value(&reply[found.body_start..], |name| {
        announces_the_answer(context, name)
    });
    let wrapping = wrapping.map(Repair::at_root);

    let as_json = read_as_json(document, context, text, wrapping.clone());
    let Some(label) = read_as_label(document, context, text, wrapping) else {
        return as_json;
    };
    match as_json {
        Some(Ok(json)) if pipeline::check(document, context, &json).is_ok() => {
            // `None` may be null, or a label of that name.
            if json.node == Node::Null && matches!(label.node, Node::String(_)) && text != "null" {
                return Some(Err(Problems::whole(wording::SEVERAL)));
            }
            Some(Ok(json))
        }
        _ => Some(Ok(label)),
    }
}

fn announces_the_answer(context: &Context<'_>, name: &str) -> bool {
    context.names.is_neutral(name, context.shapes.root)
        || ANNOUNCEMENTS
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
}

/// `42`, `True` or `'calm'`. `None` if the text is no JSON scalar.
fn read_as_json(
    document: &mut Document<'_>,
    context: &Context<'_>,
    text: &str,
    wrapping: Option<Repair>,
) -> Option<Result<Reading, Problems>> {
    let (json, repair) = match text.strip_suffix('.') {
        Some(sentence) => (sentence.into(), Some(RepairKind::SurroundingText)),
        // `{\"a\": 1}` was escaped for a string, and then written without the quotes.
        None if text.starts_with(['{', '[']) && text.contains("\\\"") => {
            (format!("\"{text}\""), Some(RepairKind::Escape))
        }
        None => (text.to_owned(), None),
    };
    let mut candidate = Candidate::read_scalar(document, &json)?;
    if let Some(wrapping) = wrapping {
        candidate.repairs.insert(0, wrapping);
    }
    candidate.repairs.extend(repair.map(Repair::at_root));
    Some(pipeline::read(document, context, &candidate))
}

/// The text as a string without its quotes, if that fits. Prose that does not is not worth quoting
/// back.
fn read_as_label(
    document: &mut Document<'_>,
    context: &Context<'_>,
    text: &str,
    wrapping: Option<Repair>,
) -> Option<Reading> {
    let mut repairs = Vec::from_iter(wrapping);
    repairs.push(Repair::at_root(RepairKind::BareValue));
    // `U.S.A.` keeps its full stop if it fits with it. `Calm.` does not.
    for label in [text].into_iter().chain(text.strip_suffix('.')) {
        if !could_be_a_label(context.shapes, label) {
            continue;
        }
        let candidate = Candidate {
            node: Node::String(document.add_text(label)),
            range: 0..label.len(),
            place: Place::Standalone,
            repairs: repairs.clone(),
            conflict: None,
        };
        if let Ok(reading) = pipeline::read(document, context, &candidate)
            && pipeline::check(document, context, &reading).is_ok()
        {
            return Some(reading);
        }
    }
    None
}

/// Where any text would fit, a label cannot be told from a remark such as `Sorry, I cannot.`
fn could_be_a_label(shapes: &Shapes, text: &str) -> bool {
    if text.is_empty() || text.starts_with(['{', '[', '"']) {
        return false;
    }
    shapes
        .leaves(shapes.root)
        .all(|leaf| match shapes[leaf].kind {
            Kind::String => {
                let rules = &shapes[leaf].rules.simple;
                !text.contains(' ')
                    && (rules.contains_key("pattern") || rules.contains_key("format"))
            }
            Kind::Any | Kind::List(_) => false,
            _ => !shapes[leaf].is_inferred,
        })
}
